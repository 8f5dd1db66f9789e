/* A forked child and its parent's arenas. Each test's parent is itself a child of the runner. */
#include "child.h"
#include "harness.h"
#include "inherited.h"
#include "runtime.h"
#include "trace_file.h"
#include "tripwire.h"
#include "workload.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE = 30
};

static estate inherited;
static int (*heir)(void);

static int bequeath(void)
{
    start_tracing();
    inherited = build_estate();
    REQUIRE(in_child(heir, PATIENCE / 2) == 0);
    fill(inherited.child, inherited.queue, inherited.block);
    REQUIRE(arena_end(inherited.child) == GPUSCOPE_OK);
    REQUIRE(arena_end(inherited.root) == GPUSCOPE_USER_ERROR);
    return !trace_is_intact();
}

/* Also checks that the parent's arenas and trace are none the worse. */
static bool child_succeeds(int (*body)(void))
{
    heir = body;
    return in_child(bequeath, PATIENCE) == 0;
}

static int make_every_call(void)
{
    arm_tripwire(true);
    try_every_call(&inherited);
    return fflush(NULL);
}

TEST(every_call_on_an_inherited_arena_is_refused_without_a_driver_call)
{
    CHECK(child_succeeds(make_every_call));
}

static int fork_inside_a_scope(void)
{
    const estate own = build_estate();
    pid_t child;
    {
        ARENA_SCOPE(scope, own.child);
        fill(scope, own.queue, plain_block(scope, own.queue));
        arena_defer(scope, guarded_clean_up, NULL);
        child = fork();
        if (child == 0)
            alarm(PATIENCE / 2);
        arm_tripwire(child == 0);
    }
    if (child == 0)
        return 0;
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    return arena_end(own.root) != GPUSCOPE_USER_ERROR;
}

TEST(leaving_an_inherited_scope_releases_nothing)
{
    CHECK_EQUAL(in_child(fork_inside_a_scope, PATIENCE), 0);
}

static int exit_normally(void)
{
    arm_tripwire(true);
    exit(0);
}

TEST(the_exit_of_a_child_releases_nothing)
{
    SKIP_UNLESS(ON_DOUBLE, "a real driver's own exit handlers are undefined in a child");
    SKIP_UNLESS(!SANITIZED, "a sanitizer reports what the child inherited as leaked");
    CHECK(child_succeeds(exit_normally));
}

static void count(void *counter)
{
    ++*(int *)counter;
}

static int use_a_host_root(void)
{
    arm_tripwire(true);
    int steps = 0, other_steps = 0;
    gpuscope_arena *root = quiet_root();
    arena_defer(root, count, &steps);
    arena_defer(root, count, &other_steps);
    REQUIRE(arena_release(root, &other_steps) == GPUSCOPE_OK && other_steps == 1);
    arena_trim(root);

    /* Nothing crosses between the generations. */
    REQUIRE(arena_move(inherited.child, root, inherited.block) == GPUSCOPE_INVALID);
    REQUIRE(arena_move_all(inherited.child, root) == GPUSCOPE_INVALID);
    REQUIRE(arena_move(root, inherited.child, &steps) == GPUSCOPE_INVALID);
    arena_clear_error(root);
    REQUIRE(arena_move_all(root, inherited.child) == GPUSCOPE_INVALID);
    arena_clear_error(root);
    REQUIRE(arena_release(root, inherited.block) == GPUSCOPE_INVALID);
    arena_clear_error(root);

    REQUIRE(arena_end(root) == GPUSCOPE_OK && steps == 1);
    return fflush(NULL);
}

TEST(a_new_root_in_the_child_stays_apart_from_inherited_ones)
{
    CHECK(child_succeeds(use_a_host_root));
}

static int use_the_device(void)
{
    gpuscope_arena *root = arena_begin(NULL);
    REQUIRE(run_workload(root, open_queue(root), 100));
    REQUIRE(arena_end(root) == GPUSCOPE_USER_ERROR);
    return fflush(NULL);
}

TEST(a_new_root_in_the_child_can_use_a_driver_that_survives_the_fork)
{
    SKIP_UNLESS(ON_DOUBLE, "a real driver does not survive a fork");
    CHECK(child_succeeds(use_the_device));
}

static int fork_before_the_driver_starts(void)
{
    ARENA_SCOPE(root, NULL);
    arena_defer(root, free, NULL);
    return in_child(use_the_device, PATIENCE / 2);
}

TEST(a_new_root_in_the_child_can_start_a_driver)
{
    CHECK_EQUAL(in_child(fork_before_the_driver_starts, PATIENCE), 0);
}
