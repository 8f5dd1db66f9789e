#include "lock.h"

enum {
    SPINS_BEFORE_YIELD = 1000,
    MOST_HELD = 80
};

void gpuscope_await_lock(gpuscope_lock *wanted)
{
    for (unsigned spins = 0, rounds = 0; atomic_load_explicit(&wanted->taken, memory_order_relaxed);
         spins++) {
        if (spins >= SPINS_BEFORE_YIELD)
            gpuscope_pause(&rounds);
    }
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
