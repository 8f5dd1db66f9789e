/* Forks while another thread is inside the library. The library's locks and flushes are routed through
 * this file, where that thread stops once at each place until the child has come and gone. */
#include "child.h"
#include "harness.h"
#include "inherited.h"
#include "lock_hook.h"
#include "runtime.h"
#include "trace_file.h"
#include "tripwire.h"
#include "workload.h"

#include <pthread.h>
#include <semaphore.h>

enum {
    PATIENCE = 60,
    CHILD_PATIENCE = 5,
    MOST_PLACES = 1024
};

static _Thread_local bool is_worker;
static sem_t stopped, released;
static bool finished;
static const void *places[MOST_PLACES];
static size_t place_count;
static estate inherited;

static void stop_once_at(const void *place)
{
    if (!is_worker)
        return;
    for (size_t i = 0; i < place_count; i++) {
        if (places[i] == place)
            return;
    }
    REQUIRE(place_count < MOST_PLACES);
    places[place_count++] = place;
    sem_post(&stopped);
    sem_wait(&released);
}

void while_locked(const void *place)
{
    stop_once_at(place);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names. */
int __real_fflush(FILE *file);

int __wrap_fflush(FILE *file)
{
    stop_once_at(__builtin_return_address(0));
    return __real_fflush(file);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int use_a_new_root(void)
{
    gpuscope_arena *root = arena_begin(NULL);
    REQUIRE(run_workload(root, open_queue(root), 100));
    return arena_end(root) != GPUSCOPE_USER_ERROR;
}

static void *work(void *unused)
{
    is_worker = true;
    if (inherited.root) {
        REQUIRE(run_workload(inherited.child, inherited.queue, 100));
        REQUIRE(arena_reset(inherited.child) == GPUSCOPE_USER_ERROR);
    }
    REQUIRE(use_a_new_root() == 0);
    finished = true;
    sem_post(&stopped);
    return unused;
}

static void fork_at_every_stop(int (*body)(void))
{
    pthread_t worker;
    REQUIRE(sem_init(&stopped, 0, 0) == 0 && sem_init(&released, 0, 0) == 0);
    REQUIRE(pthread_create(&worker, NULL, work, NULL) == 0);
    while (sem_wait(&stopped) == 0 && !finished) {
        const int status = in_child(body, CHILD_PATIENCE);
        if (status != 0)
            printf("# the child of stop %zu ended with %d\n", place_count, status);
        REQUIRE(status == 0);
        sem_post(&released);
    }
    REQUIRE(pthread_join(worker, NULL) == 0 && place_count > 0);
    printf("# forked at %zu places\n", place_count);
}

static int use_old_and_new_arenas(void)
{
    arm_tripwire(true);
    try_every_call(&inherited);
    arm_tripwire(false);
    return use_a_new_root();
}

static int fork_with_arenas_alive(void)
{
    start_tracing();
    inherited = build_estate();
    fork_at_every_stop(use_old_and_new_arenas);
    return arena_end(inherited.root) != GPUSCOPE_USER_ERROR;
}

TEST(a_child_does_not_hang_on_a_lock_that_another_thread_held)
{
    CHECK_EQUAL(in_child(fork_with_arenas_alive, PATIENCE), 0);
}

static int fork_around_the_only_root(void)
{
    fork_at_every_stop(use_a_new_root);
    return 0;
}

TEST(a_child_survives_a_fork_while_the_only_root_begins_or_ends)
{
    CHECK_EQUAL(in_child(fork_around_the_only_root, PATIENCE), 0);
}

/* As `exit` does. */
static int flush_every_stream(void)
{
    return fflush(NULL);
}

static int fork_while_tracing(void)
{
    start_tracing();
    fork_at_every_stop(flush_every_stream);
    return !trace_is_intact();
}

TEST(a_child_does_not_repeat_an_event_that_another_thread_was_tracing)
{
    CHECK_EQUAL(in_child(fork_while_tracing, PATIENCE), 0);
}
