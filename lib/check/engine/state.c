#include "state.h"

_Thread_local unsigned driver_depth;
_Thread_local volatile unsigned state_lock_depth;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void state_lock(void)
{
    if (state_lock_depth++ == 0)
        pthread_mutex_lock(&lock);
}

void state_unlock(void)
{
    if (state_lock_depth == 1)
        pthread_mutex_unlock(&lock);
    state_lock_depth--;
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
