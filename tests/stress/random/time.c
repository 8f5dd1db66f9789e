/* While a program runs, the library's time is the program's. So a seed always meets the same deadlines, a
 * poll costs no sleep, and seconds can pass between two steps. The linker sends the library's calls here. */
#include "program.h"

enum {
    READING_NS = 100,
    PAUSE_NS = 10000,
    MILLISECOND_NS = 1000000,
    BETWEEN_PROGRAMS_MS = 10000 /* more than the pools remember */
};

static bool is_simulated;
static uint64_t now;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
uint64_t __real_gpuscope_nanoseconds(void), __real_gpuscope_milliseconds(void);
uint64_t __wrap_gpuscope_nanoseconds(void), __wrap_gpuscope_milliseconds(void);
void __real_gpuscope_pause(unsigned *rounds), __wrap_gpuscope_pause(unsigned *rounds);

uint64_t __wrap_gpuscope_nanoseconds(void)
{
    return is_simulated ? now += READING_NS : __real_gpuscope_nanoseconds();
}

uint64_t __wrap_gpuscope_milliseconds(void)
{
    return is_simulated ? now / MILLISECOND_NS : __real_gpuscope_milliseconds();
}

void __wrap_gpuscope_pause(unsigned *rounds)
{
    if (is_simulated)
        now += PAUSE_NS;
    else
        __real_gpuscope_pause(rounds);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

void simulate_time(bool simulates)
{
    is_simulated = simulates;
    now = (now / MILLISECOND_NS + BETWEEN_PROGRAMS_MS) * MILLISECOND_NS;
}

void let_time_pass(int arena)
{
    (void)arena;
    const int milliseconds = below(2) ? 3 : below(2500);
    say("%d ms pass", milliseconds);
    now += (uint64_t)milliseconds * MILLISECOND_NS;
}
