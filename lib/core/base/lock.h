/* The system's mutex would be nearly half of a warm scope's time. No lock here is held across a driver call,
 * file output or the user's code, so one that yields when it is taken will do. Its unlock is a plain store.
 */
#ifndef GPUSCOPE_LOCK_H
#define GPUSCOPE_LOCK_H

#include "check.h"
#include "system.h"

#include <stdatomic.h>

/* A test can watch each point at which a lock is held. */
#ifndef WHILE_LOCKED
#define WHILE_LOCKED() ((void)0)
#endif

/* Locks are taken in this order. Only those of the tree nest in their own rank, ancestors first. */
typedef enum {
    RANK_ENDS,
    RANK_RECORDS,
    RANK_TREE,
    RANK_BUDGET,
    RANK_POOLS,
    RANK_POOL,
    RANK_DOMAINS,
    RANK_QUEUE,
    RANK_LEAF
} gpuscope_rank;

/* All zero is unlocked. */
typedef struct {
    atomic_bool taken;
} gpuscope_lock;

void gpuscope_await_lock(gpuscope_lock *wanted);

/* For assertions: the locks of this thread. NULL is any. */
bool gpuscope_holds(const gpuscope_lock *held);
void gpuscope_note_lock(const gpuscope_lock *taken, gpuscope_rank rank);
void gpuscope_note_unlock(const gpuscope_lock *held);

#define ASSERT_LOCKED(held) ASSERT(gpuscope_holds(held))
#define ASSERT_UNLOCKED() ASSERT(!gpuscope_holds(NULL))

static inline void lock(gpuscope_lock *wanted, gpuscope_rank rank)
{
#ifdef GPUSCOPE_ASSERTIONS
    gpuscope_note_lock(wanted, rank);
#endif
    (void)rank;
    while (atomic_exchange_explicit(&wanted->taken, true, memory_order_acquire))
        gpuscope_await_lock(wanted);
    WHILE_LOCKED();
}

static inline void unlock(gpuscope_lock *held)
{
    WHILE_LOCKED();
#ifdef GPUSCOPE_ASSERTIONS
    gpuscope_note_unlock(held);
#endif
    atomic_store_explicit(&held->taken, false, memory_order_release);
}

/* For a forked child, where another thread may have had it. */
static inline void break_lock(gpuscope_lock *inherited)
{
    atomic_init(&inherited->taken, false);
}

/* A store that costs no more than a plain one, for a value with one writer at a time. */
#define PUBLISH(place, value) atomic_store_explicit(&(place), value, memory_order_release)

#endif
