/* Exiting with arenas alive. Each test runs in a child, and this process never starts a driver. */
#include "child.h"
#include "harness.h"
#include "runtime.h"
#include "tripwire.h"
#include "workload.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CHOSEN_STATUS = 42,
    PATIENCE = 30
};

static gpuscope_arena *root;
static void *queue;
static atomic_bool worker_is_busy;

static void fill_root(void)
{
    root = arena_begin(NULL);
    queue = open_queue(root);
    REQUIRE(run_workload(root, queue, 100));
    REQUIRE(tripwire_is_connected());
    arena_defer(root, guarded_clean_up, NULL);
    arena_defer_nowait(root, guarded_clean_up, &root);
}

static _Noreturn void leave(void)
{
    ARENA_SCOPE(scope, root);
    fill(scope, queue, plain_block(scope, queue));
    arm_tripwire(true);
    exit(CHOSEN_STATUS);
}

static void start_worker(void *(*work)(void *))
{
    pthread_t worker;
    REQUIRE(pthread_create(&worker, NULL, work, NULL) == 0 && pthread_detach(worker) == 0);
    while (!worker_is_busy)
        sched_yield();
}

/* Gives a worker time to trip over whatever the exit has torn down before. */
static void linger(void)
{
    usleep(20000);
}

/* Needs no driver, which could not be called safely during an exit. */
static void *run_scopes(void *unused)
{
    FILE *sink = fopen("/dev/null", "w");
    REQUIRE(sink);
    for (;; worker_is_busy = true) {
        ARENA_SCOPE(scope, root);
        arena_defer_nowait(scope, free, NULL);
        arena_label(scope, NULL, "worker");
        arena_report(scope, sink, GPUSCOPE_TEXT);
        REQUIRE(arena_end(scope) == GPUSCOPE_OK);
    }
    return unused;
}

static int exit_beside_scopes(void)
{
    atexit(linger);
    fill_root();
    start_worker(run_scopes);
    leave();
}

TEST(exit_beside_a_busy_worker_calls_no_driver_and_keeps_its_status)
{
    CHECK_EQUAL(in_child(exit_beside_scopes, PATIENCE), CHOSEN_STATUS);
}

static void never_return(void *data)
{
    (void)data;
    worker_is_busy = true;
    for (;;)
        pause();
}

static void *stop_inside_an_end(void *unused)
{
    /* A root of its own, so that the end waits for none of the workload's queues. */
    ARENA_SCOPE(scope, NULL);
    void *own_queue = open_queue(scope);
    fill(scope, own_queue, plain_block(scope, own_queue));
    arena_defer(scope, never_return, NULL);
    return unused;
}

static int exit_beside_an_end(void)
{
    fill_root();
    start_worker(stop_inside_an_end);
    leave();
}

TEST(exit_does_not_wait_for_a_worker_inside_an_end)
{
    CHECK_EQUAL(in_child(exit_beside_an_end, PATIENCE), CHOSEN_STATUS);
}

static void exit_now(void *data)
{
    (void)data;
    arm_tripwire(true);
    exit(CHOSEN_STATUS);
}

static int exit_from_a_clean_up(void)
{
    fill_root();
    arena_defer(root, exit_now, &queue);
    return (int)arena_end(root);
}

TEST(a_clean_up_may_exit)
{
    CHECK_EQUAL(in_child(exit_from_a_clean_up, PATIENCE), CHOSEN_STATUS);
}

static void exit_on_failure(gpuscope_status status, int native_error, const char *message, void *data)
{
    (void)status, (void)native_error, (void)message;
    exit_now(data);
}

static int exit_from_a_handler(void)
{
    fill_root();
    arena_set_handler(root, exit_on_failure, NULL);
    return (int)arena_fail(root, "%s", "fatal");
}

TEST(a_handler_may_exit)
{
    CHECK_EQUAL(in_child(exit_from_a_handler, PATIENCE), CHOSEN_STATUS);
}
