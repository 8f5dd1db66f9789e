/* Exits that interrupt the runtime, or the checker. */
#include "runtime.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void *block;

static void free_block(void)
{
    OK(hipFree(block));
}

SCENARIO(exit_inside_a_call)
{
    OK(hipMalloc(&block, BYTES));
    EXPECT(atexit(free_block) == 0);
    cue = (script){.name = "hipDeviceSynchronize", .exits = true};
    OK(hipDeviceSynchronize());
}

static atomic_bool is_calling;

static void *call_for_good(void *unused)
{
    for (;; is_calling = true)
        OK(hipStreamSynchronize(NULL));
    return unused;
}

/* The thread often stops with the checker's lock, as one does that waits for an interrupted free. */
SCENARIO(exit_beside_a_stopped_call)
{
    OK(hipMalloc(&block, BYTES));
    EXPECT(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stop_for_good}, NULL) == 0);
    pthread_t caller;
    EXPECT(pthread_create(&caller, NULL, call_for_good, NULL) == 0);
    while (!is_calling)
        usleep(100);
    EXPECT(pthread_kill(caller, SIGUSR1) == 0);
    await_stop();
}
