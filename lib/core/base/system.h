/* All that differs between operating systems. */
#ifndef GPUSCOPE_SYSTEM_H
#define GPUSCOPE_SYSTEM_H

#include "backend.h"

uintptr_t gpuscope_number_thread(void);

#ifdef _WIN32
/* MinGW's thread-local variables would take one more DLL. */
static inline uintptr_t this_thread(void)
{
    return gpuscope_number_thread();
}
#else
extern _Thread_local uintptr_t gpuscope_thread_number;

/* Never 0, and unlike the system's ids never that of a thread that has exited. */
static inline uintptr_t this_thread(void)
{
    return gpuscope_thread_number ? gpuscope_thread_number : gpuscope_number_thread();
}
#endif

/* Cheaper in a shared library, but a new thread can get that of one that has exited. */
static inline uintptr_t running_thread(void)
{
#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__)) &&                                   \
    (__GNUC__ >= 11 || __clang_major__ >= 14)
    return (uintptr_t)__builtin_thread_pointer();
#else
    return this_thread();
#endif
}

/* The second acts as a full fence on every thread of the process. It can be used if the first is true. */
bool gpuscope_prepare_barriers(void);
void gpuscope_barrier_on_all_threads(void);

typedef struct {
    uintptr_t start, size;
} gpuscope_span;

/* Addresses whose contents can neither change nor go, or none: the program's own constants. */
gpuscope_span gpuscope_constant_span(void);

uint64_t gpuscope_nanoseconds(void);
/* Cheaper, and a few milliseconds coarse. */
uint64_t gpuscope_milliseconds(void);

/* Lets other threads run, and sleeps once `*rounds` shows that yielding is not enough. */
void gpuscope_pause(unsigned *rounds);

void *gpuscope_aligned_alloc(size_t alignment, size_t size);
void gpuscope_aligned_free(void *memory);

/* A function of a library that stays loaded for good: drivers do not survive being unloaded. */
gpuscope_symbol *gpuscope_load_symbol(const char *library, const char *name);
/* A function that the process has already, or NULL. */
gpuscope_symbol *gpuscope_find_symbol(const char *name);

enum {
    ALARM_LINE_SIZE = 1024
};

/* Writes a line to stderr unless it is stopped within so many seconds. NULL if it could not be started. */
typedef struct gpuscope_alarm gpuscope_alarm;
gpuscope_alarm *gpuscope_start_alarm(const char *line, unsigned seconds);
/* Returns whether it rang. */
bool gpuscope_stop_alarm(gpuscope_alarm *alarm);

bool gpuscope_on_fork(void (*in_child)(void));

#endif
