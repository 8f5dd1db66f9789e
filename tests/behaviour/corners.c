/* Clean-ups that use their own arena, or end those around it, while an end, a reset or a release runs. */
#include "device.h"

static gpuscope_arena *scope, *parent;
static gpuscope_status result;
static int runs;

static void count_run(void *unused)
{
    (void)unused;
    runs++;
}

static void end_arena(void *arena)
{
    result = arena_end(*(gpuscope_arena **)arena);
}

static void reset_arena(void *arena)
{
    result = arena_reset(*(gpuscope_arena **)arena);
}

TEST(a_clean_up_that_a_reset_or_release_runs_ends_neither_its_arena_nor_an_ancestor)
{
    for (int way = 0; way < 4; way++) {
        gpuscope_arena **ended = way & 1 ? &parent : &scope;
        parent = arena_begin(app);
        scope = arena_begin(parent);
        arena_defer(scope, end_arena, ended);
        CHECK_EQUAL(way & 2 ? arena_release(scope, ended) : arena_reset(scope), GPUSCOPE_OK);
        if (ended == &parent) {
            CHECK_EQUAL(result, GPUSCOPE_INVALID);
            CHECK_FAILURE(parent, GPUSCOPE_INVALID, "a clean-up cannot end an ancestor");
        }
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    }
}

TEST(a_clean_up_cannot_reset_an_ancestor)
{
    runs = 0;
    parent = arena_begin(app);
    arena_defer(parent, count_run, NULL);
    scope = arena_begin(parent);
    arena_defer(scope, reset_arena, &parent);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(result, GPUSCOPE_INVALID);
    CHECK_FAILURE(parent, GPUSCOPE_INVALID, "a clean-up cannot reset");
    CHECK_EQUAL(runs, 0);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
}
