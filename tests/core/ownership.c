#include "steps.h"

#include <stdlib.h>

TEST(release_runs_one_now_and_detach_cancels_it)
{
    gpuscope_arena *root = quiet_root();
    for (int letter = 'a'; letter <= 'd'; letter++)
        DEFER_STEP(root, (char)letter);
    CHECK_EQUAL(arena_release(root, step('b')), GPUSCOPE_OK);
    CHECK_STEPS("b");
    CHECK_EQUAL(arena_detach(root, step('c')), GPUSCOPE_OK);
    arena_end(root);
    CHECK_STEPS("da");
}

TEST(a_handle_that_the_arena_does_not_own_is_left_alone)
{
    gpuscope_arena *root = quiet_root(), *child = arena_begin(root);
    DEFER_STEP(root, 'a');
    CHECK_EQUAL(arena_release(child, step('a')), GPUSCOPE_INVALID);
    CHECK_FAILURE(child, GPUSCOPE_INVALID, "arena_release: the arena does not own");
    CHECK_EQUAL(arena_detach(child, step('a')), GPUSCOPE_INVALID);
    CHECK_FAILURE(child, GPUSCOPE_INVALID, "arena_detach: the arena does not own");
    CHECK_EQUAL(arena_move(child, root, step('a')), GPUSCOPE_INVALID);
    CHECK_FAILURE(child, GPUSCOPE_INVALID, "arena_move: the arena does not own");
    CHECK_EQUAL(arena_label(child, step('a'), "x"), GPUSCOPE_INVALID);
    CHECK_FAILURE(child, GPUSCOPE_INVALID, "arena_label: the arena does not own");
    CHECK_STEPS("");
    arena_release(root, step('a'));
    CHECK_EQUAL(arena_release(root, step('a')), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "does not own");
    arena_end(root);
    CHECK_STEPS("a");
}

static void note_null(void *data)
{
    CHECK(!data);
    note_step(step('n'));
}

TEST(releasing_detaching_or_moving_null_does_nothing)
{
    gpuscope_arena *root = quiet_root(), *scope = arena_begin(root);
    for (int has_step = 0; has_step < 2; has_step++) {
        if (has_step)
            arena_defer(scope, note_null, NULL);
        CHECK_EQUAL(arena_move(scope, root, NULL), GPUSCOPE_OK);
        CHECK_EQUAL(arena_release(scope, NULL), GPUSCOPE_OK);
        CHECK_EQUAL(arena_detach(scope, NULL), GPUSCOPE_OK);
        CHECK_STEPS("");
    }
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_STEPS("n");
    arena_end(root);
}

TEST(a_moved_resource_is_the_newest_of_its_new_arena)
{
    gpuscope_arena *from = quiet_root(), *to = quiet_root();
    DEFER_STEP(from, 'a');
    DEFER_STEP(from, 'b');
    DEFER_STEP(from, 'c');
    DEFER_STEP(to, 't');
    CHECK_EQUAL(arena_move(from, to, step('a')), GPUSCOPE_OK);
    CHECK_EQUAL(arena_move(from, from, step('b')), GPUSCOPE_OK);
    arena_end(from);
    CHECK_STEPS("bc");
    CHECK_EQUAL(arena_label(to, step('a'), "found there"), GPUSCOPE_OK);
    arena_end(to);
    CHECK_STEPS("at");
}

static gpuscope_status build(gpuscope_arena *keeper, bool fails)
{
    ARENA_SCOPE(scope, keeper);
    DEFER_STEP(scope, 'a');
    DEFER_STEP(scope, 'b');
    if (fails)
        arena_fail(scope, "half built");
    return arena_move_all(scope, keeper);
}

TEST(a_scope_hands_everything_over_only_on_success)
{
    gpuscope_arena *keeper = quiet_root();
    CHECK_EQUAL(build(keeper, true), GPUSCOPE_USER_ERROR);
    CHECK_STEPS("ba");
    CHECK_EQUAL(build(keeper, false), GPUSCOPE_OK);
    CHECK_STEPS("");
    arena_end(keeper);
    CHECK_STEPS("ba");
    claim_failures();
}

TEST(handing_over_refuses_to_leave_a_live_child_behind)
{
    gpuscope_arena *keeper = quiet_root(), *scope = arena_begin(keeper), *child = arena_begin(scope);
    DEFER_STEP(scope, 'a');
    CHECK_EQUAL(arena_move_all(scope, keeper), GPUSCOPE_INVALID);
    CHECK_FAILURE(scope, GPUSCOPE_INVALID, "is live and would stay behind");
    CHECK_EQUAL(arena_move_all(scope, child), GPUSCOPE_OK);
    arena_end(child);
    CHECK_STEPS("a");
    arena_end(keeper);
}

TEST(a_reset_arena_is_empty_clean_and_live)
{
    gpuscope_arena *root = quiet_root(), *pending = arena_begin(root);
    DEFER_STEP(root, 'a');
    DEFER_STEP(pending, 'p');
    arena_end_async(pending);
    DEFER_STEP(arena_begin(root), 'c');
    arena_label(root, step('a'), "indexed");
    arena_fail(root, "before");
    CHECK_EQUAL(arena_reset(root), GPUSCOPE_USER_ERROR);
    CHECK_STEPS("pca");
    CHECK_EQUAL(arena_status(root), GPUSCOPE_OK);
    DEFER_STEP(root, 'b');
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_STEPS("b");
    claim_failures();
}

/* Anything worse than constant time per call would take hours. */
TEST(a_million_resources_leave_oldest_first)
{
    const size_t count = getenv("TEST_SMALL") ? 30000 : 1000000;
    size_t *runs = calloc(count, sizeof *runs), total = 0;
    gpuscope_arena *root = quiet_root(), *other = arena_begin(root);
    for (size_t i = 0; i < count; i++)
        arena_defer(root, count_step, &runs[i]);
    for (size_t i = 0; i < count; i++) {
        void *handle = &runs[i];
        CHECK_EQUAL(i % 3 == 0   ? arena_release(root, handle)
                    : i % 3 == 1 ? arena_move(root, other, handle)
                                 : arena_detach(root, handle),
                    GPUSCOPE_OK);
    }
    arena_end(root);
    for (size_t i = 0; i < count; i++)
        total += runs[i] == (i % 3 != 2);
    CHECK_EQUAL(total, count);
    free(runs);
}

TEST(one_handle_can_be_deferred_any_number_of_times)
{
    size_t count = 0;
    gpuscope_arena *root = quiet_root();
    for (int i = 0; i < 100000; i++)
        arena_defer(root, count_step, &count);
    for (int i = 0; i < 50000; i++)
        arena_release(root, &count);
    CHECK_EQUAL(count, 50000);
    gpuscope_arena *child = arena_begin(root);
    CHECK_EQUAL(arena_move_all(root, child), GPUSCOPE_OK);
    arena_release(child, &count);
    CHECK_EQUAL(arena_reset(child), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(count, 100000);
}
