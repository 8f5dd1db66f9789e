/* All that differs between operating systems. */
#ifndef GPUSCOPE_SYSTEM_H
#define GPUSCOPE_SYSTEM_H

#include <gpuscope/core.h>

#include <stdatomic.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
typedef SRWLOCK gpuscope_mutex;
#define MUTEX_INITIALIZER SRWLOCK_INIT
#define mutex_lock AcquireSRWLockExclusive
#define mutex_unlock ReleaseSRWLockExclusive
#define this_thread() ((uintptr_t)GetCurrentThreadId())
#else
#include <pthread.h>
typedef pthread_mutex_t gpuscope_mutex;
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define mutex_lock pthread_mutex_lock
#define mutex_unlock pthread_mutex_unlock
#define this_thread() ((uintptr_t)pthread_self())
#endif

static inline void mutex_init(gpuscope_mutex *mutex)
{
    *mutex = (gpuscope_mutex)MUTEX_INITIALIZER;
}

GPUSCOPE_API_ uint64_t gpuscope_nanoseconds(void);

/* Lets other threads run, and sleeps once `*rounds` shows that yielding is not enough. */
GPUSCOPE_API_ void gpuscope_pause(unsigned *rounds);

GPUSCOPE_API_ void *gpuscope_aligned_alloc(size_t alignment, size_t size);
GPUSCOPE_API_ void gpuscope_aligned_free(void *memory);

/* A function of a library that stays loaded for good: drivers do not survive being unloaded. */
typedef void gpuscope_symbol(void);
GPUSCOPE_API_ gpuscope_symbol *gpuscope_load_symbol(const char *library, const char *name);

typedef struct {
    gpuscope_mutex lock;
    atomic_bool loaded;
    const char *(*load)(void); /* returns the name of a missing function, or NULL */
} gpuscope_loader;

/* Loads a runtime, unless that has succeeded before. Returns as `load` does. */
static inline const char *gpuscope_load_once(gpuscope_loader *loader)
{
    if (loader->loaded)
        return NULL;
    mutex_lock(&loader->lock);
    const char *missing = loader->loaded ? NULL : loader->load();
    loader->loaded = !missing;
    mutex_unlock(&loader->lock);
    return missing;
}

bool gpuscope_on_fork(void (*in_child)(void));
long gpuscope_process_id(void);

#endif
