/* One logical clock. Each flush, fence and wait takes a tick, and work that was queued by time t is complete
 * once something later than t is. So no wait is made twice, whoever needs it. Warm scopes only read it. */
#ifndef GPUSCOPE_CLOCK_H
#define GPUSCOPE_CLOCK_H

#include <stdatomic.h>
#include <stdint.h>

#define NEVER UINT64_MAX

typedef struct {
    _Alignas(128) _Atomic uint64_t time;
} gpuscope_clock;

extern gpuscope_clock gpuscope_the_clock;

static inline uint64_t clock_now(void)
{
    return gpuscope_the_clock.time;
}

static inline uint64_t clock_tick(void)
{
    return ++gpuscope_the_clock.time;
}

static inline uint64_t later_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t earlier_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline void advance_to(_Atomic uint64_t *time, uint64_t value)
{
    for (uint64_t seen = *time; seen < value && !atomic_compare_exchange_weak(time, &seen, value);) {
    }
}

#endif
