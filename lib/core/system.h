/* All that differs between operating systems. */
#ifndef GPUSCOPE_SYSTEM_H
#define GPUSCOPE_SYSTEM_H

#include <gpuscope/core.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#define this_thread() ((uintptr_t)GetCurrentThreadId())
#define NOT_INHERITED "N"
#else
#include <pthread.h>
#define this_thread() ((uintptr_t)pthread_self())
#define NOT_INHERITED "e" /* for fopen */
#endif

GPUSCOPE_API_ uint64_t gpuscope_nanoseconds(void);

/* Lets other threads run, and sleeps once `*rounds` shows that yielding is not enough. */
GPUSCOPE_API_ void gpuscope_pause(unsigned *rounds);

GPUSCOPE_API_ void *gpuscope_aligned_alloc(size_t alignment, size_t size);
GPUSCOPE_API_ void gpuscope_aligned_free(void *memory);

/* A function of a library that stays loaded for good: drivers do not survive being unloaded. */
typedef void gpuscope_symbol(void);
GPUSCOPE_API_ gpuscope_symbol *gpuscope_load_symbol(const char *library, const char *name);

bool gpuscope_on_fork(void (*in_child)(void));
/* In a forked child: keeps what the parent had buffered from being written again at exit. */
void gpuscope_disown_file(FILE *file);
long gpuscope_process_id(void);

#endif
