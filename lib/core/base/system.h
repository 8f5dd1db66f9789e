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

uint64_t gpuscope_nanoseconds(void);

/* Lets other threads run, and sleeps once `*rounds` shows that yielding is not enough. */
void gpuscope_pause(unsigned *rounds);

void *gpuscope_aligned_alloc(size_t alignment, size_t size);
void gpuscope_aligned_free(void *memory);

/* A function of a library that stays loaded for good: drivers do not survive being unloaded. */
gpuscope_symbol *gpuscope_load_symbol(const char *library, const char *name);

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
