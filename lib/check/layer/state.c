#include "state.h"

#include <pthread.h>

#include "commands.h"
#include "objects.h"
#include "quarantine.h"
#include "ranges.h"
#include "record.h"
#include "stacks.h"

cl_icd_dispatch driver;
_Thread_local unsigned driver_depth;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void state_lock(void)
{
    pthread_mutex_lock(&lock);
}

void state_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A forked child answers only for what it makes itself. */
static void start_afresh(void)
{
    record_disown();
    stacks_disown();
    objects_disown();
    ranges_disown();
    commands_disown();
    quarantine_disown();
    state_unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(state_lock, state_unlock, start_afresh);
}

__attribute__((destructor)) static void note_exit(void)
{
    state_lock();
    record_exit();
    state_unlock();
}
