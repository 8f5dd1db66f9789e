/* No lock here is held across a driver call, file output or the user's code, so one that yields when it is
 * taken will do. Even its one atomic exchange would be most of a warm block's time, so a lock becomes biased
 * to a thread that takes it again and again. That thread then takes it with plain stores, and any other must
 * first revoke the bias, which costs a barrier on every processor. */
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
    _Atomic uintptr_t bias;
    atomic_bool is_taken_by_bias, is_taken;

    /* These are covered by the lock. */
    bool is_by_exchange;
    uint8_t revocations;
    uint32_t streak;
    uintptr_t last; /* to take it, or for good the one that has had the bias */
} gpuscope_lock;

/* Locks are biased only after this. It can take milliseconds, the first time. */
void gpuscope_allow_bias(void);
void gpuscope_lock_by_exchange(gpuscope_lock *wanted);

/* For assertions: the locks of this thread. NULL is any. */
bool gpuscope_holds(const gpuscope_lock *held);
void gpuscope_note_lock(const gpuscope_lock *taken, gpuscope_rank rank);
void gpuscope_note_unlock(const gpuscope_lock *held);

#define ASSERT_LOCKED(held) ASSERT(gpuscope_holds(held))
#define ASSERT_UNLOCKED() ASSERT(!gpuscope_holds(NULL))

static inline bool lock_by_bias(gpuscope_lock *wanted)
{
    const uintptr_t thread = running_thread();
    if (atomic_load_explicit(&wanted->bias, memory_order_relaxed) != thread)
        return false;
    atomic_store_explicit(&wanted->is_taken_by_bias, true, memory_order_relaxed);
    /* The revoker's barrier makes this a full fence. */
    atomic_signal_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&wanted->bias, memory_order_acquire) == thread)
        return true;
    atomic_store_explicit(&wanted->is_taken_by_bias, false, memory_order_release);
    return false;
}

/* Fails unless the lock is biased to this thread. */
static inline bool try_lock_by_bias(gpuscope_lock *wanted, gpuscope_rank rank)
{
    const bool is_locked = lock_by_bias(wanted);
#ifdef GPUSCOPE_ASSERTIONS
    if (is_locked)
        gpuscope_note_lock(wanted, rank);
#endif
    (void)rank;
    return is_locked;
}

static inline void unlock_by_bias(gpuscope_lock *held)
{
#ifdef GPUSCOPE_ASSERTIONS
    gpuscope_note_unlock(held);
#endif
    atomic_store_explicit(&held->is_taken_by_bias, false, memory_order_release);
}

static inline void lock(gpuscope_lock *wanted, gpuscope_rank rank)
{
#ifdef GPUSCOPE_ASSERTIONS
    gpuscope_note_lock(wanted, rank);
#endif
    (void)rank;
    if (__builtin_expect(!lock_by_bias(wanted), 0))
        gpuscope_lock_by_exchange(wanted);
    WHILE_LOCKED();
}

static inline void unlock(gpuscope_lock *held)
{
    WHILE_LOCKED();
    if (__builtin_expect(!held->is_by_exchange, 1)) {
        unlock_by_bias(held);
        return;
    }
#ifdef GPUSCOPE_ASSERTIONS
    gpuscope_note_unlock(held);
#endif
    held->is_by_exchange = false;
    atomic_store_explicit(&held->is_taken, false, memory_order_release);
}

/* For a forked child, where another thread may have had it. */
static inline void break_lock(gpuscope_lock *inherited)
{
    *inherited = (gpuscope_lock){0};
}

/* A store that costs no more than a plain one, for a value with one writer at a time. */
#define PUBLISH(place, value) atomic_store_explicit(&(place), value, memory_order_release)

#endif
