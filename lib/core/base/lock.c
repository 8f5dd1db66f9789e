#include "lock.h"

/* Builds for tests set a short one, so that biases come and go all the time. */
#ifndef STREAK_FOR_BIAS
#define STREAK_FOR_BIAS 256
#endif

enum {
    SPINS_BEFORE_YIELD = 1000,
    MOST_DOUBLINGS = 12,
    MOST_HELD = 80
};

static atomic_bool can_bias;

void gpuscope_allow_bias(void)
{
    if (!can_bias)
        can_bias = gpuscope_prepare_barriers();
}

static void await_clear(const atomic_bool *flag)
{
    for (unsigned spins = 0, rounds = 0; atomic_load_explicit(flag, memory_order_acquire); spins++) {
        if (spins >= SPINS_BEFORE_YIELD)
            gpuscope_pause(&rounds);
    }
}

void gpuscope_lock_by_exchange(gpuscope_lock *wanted)
{
    const uintptr_t thread = running_thread();
    while (atomic_exchange_explicit(&wanted->is_taken, true, memory_order_acquire))
        await_clear(&wanted->is_taken);
    if (wanted->bias) {
        wanted->bias = 0;
        gpuscope_barrier_on_all_threads();
        await_clear(&wanted->is_taken_by_bias);
        if (wanted->revocations < MOST_DOUBLINGS)
            wanted->revocations++;
    }
    wanted->is_by_exchange = true;
    wanted->streak = wanted->last == thread ? wanted->streak + 1 : 0;
    /* A thread that has lost the bias may yet write its flag, so no other can ever have it. */
    if (wanted->revocations == 0)
        wanted->last = thread;
    if (wanted->streak == (uint32_t)STREAK_FOR_BIAS << wanted->revocations && can_bias)
        PUBLISH(wanted->bias, thread);
}

#ifdef GPUSCOPE_ASSERTIONS
static _Thread_local struct {
    const gpuscope_lock *locks[MOST_HELD];
    gpuscope_rank ranks[MOST_HELD];
    size_t count;
} own;

bool gpuscope_holds(const gpuscope_lock *held)
{
    for (size_t i = 0; i < own.count; i++) {
        if (!held || own.locks[i] == held)
            return true;
    }
    return false;
}

void gpuscope_note_lock(const gpuscope_lock *taken, gpuscope_rank rank)
{
    for (size_t i = 0; i < own.count; i++)
        ASSERT(own.locks[i] != taken && (own.ranks[i] < rank || (own.ranks[i] == rank && rank == RANK_TREE)));
    ASSERT(own.count < MOST_HELD);
    own.locks[own.count] = taken;
    own.ranks[own.count++] = rank;
}

void gpuscope_note_unlock(const gpuscope_lock *held)
{
    ASSERT_LOCKED(held);
    size_t i = 0;
    while (own.locks[i] != held)
        i++;
    own.locks[i] = own.locks[--own.count];
    own.ranks[i] = own.ranks[own.count];
}
#endif
