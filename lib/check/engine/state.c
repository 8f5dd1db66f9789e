#include "state.h"

_Thread_local unsigned driver_depth;
_Thread_local bool holds_state_lock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void state_lock(void)
{
    pthread_mutex_lock(&lock);
    holds_state_lock = true;
}

void state_unlock(void)
{
    holds_state_lock = false;
    pthread_mutex_unlock(&lock);
}

uint64_t state_thread(void)
{
    static uint64_t last;
    static _Thread_local uint64_t number;
    return number ? number : (number = ++last);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(state_lock, state_unlock, state_unlock);
}
