#include "state.h"

_Thread_local unsigned driver_depth;
_Thread_local volatile unsigned state_lock_depth;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_forking;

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

bool state_is_reentered(void)
{
    return state_lock_depth > (is_forking ? 2U : 1U);
}

uint64_t state_thread(void)
{
    static uint64_t last;
    static _Thread_local uint64_t number;
    return number ? number : (number = ++last);
}

static void begin_fork(void)
{
    state_lock();
    is_forking = true;
}

static void end_fork(void)
{
    is_forking = false;
    state_unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(begin_fork, end_fork, end_fork);
}
