/* The system's mutex would be nearly half of a warm scope's time. No lock here is held across a wait, so one
 * that yields when it is taken will do, and its unlock is a plain store. */
#ifndef GPUSCOPE_MUTEX_H
#define GPUSCOPE_MUTEX_H

#include "system.h"

#include <stdatomic.h>

/* A test can watch each point at which a lock is held. */
#ifndef WHILE_LOCKED
#define WHILE_LOCKED() ((void)0)
#endif

/* All zero is unlocked. */
typedef struct {
    atomic_bool taken;
} gpuscope_mutex;

static inline void mutex_init(gpuscope_mutex *mutex)
{
    atomic_init(&mutex->taken, false);
}

static inline void mutex_lock(gpuscope_mutex *mutex)
{
    enum {
        SPINS_BEFORE_YIELD = 1000
    };
    while (atomic_exchange_explicit(&mutex->taken, true, memory_order_acquire)) {
        for (unsigned spins = 0, rounds = 0; atomic_load_explicit(&mutex->taken, memory_order_relaxed);
             spins++) {
            if (spins >= SPINS_BEFORE_YIELD)
                gpuscope_pause(&rounds);
        }
    }
    WHILE_LOCKED();
}

static inline void mutex_unlock(gpuscope_mutex *mutex)
{
    WHILE_LOCKED();
    atomic_store_explicit(&mutex->taken, false, memory_order_release);
}

#endif
