#include "steps.h"

#include <stdlib.h>

TEST(children_end_first_and_all_goes_newest_first)
{
    gpuscope_arena *root = quiet_root();
    DEFER_STEP(root, 'a');
    gpuscope_arena *older = arena_begin(root), *newer = arena_begin(root);
    DEFER_STEP(older, 'b');
    DEFER_STEP(newer, 'c');
    DEFER_STEP(arena_begin(older), 'd');
    DEFER_STEP(newer, 'e');
    DEFER_STEP(root, 'f');
    CHECK_STEPS("");
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_STEPS("ecdbfa");
}

TEST(siblings_end_in_any_order)
{
    gpuscope_arena *root = quiet_root(), *siblings[3];
    for (int i = 0; i < 3; i++)
        DEFER_STEP(siblings[i] = arena_begin(root), (char)('a' + i));
    arena_end(siblings[1]);
    arena_end(siblings[0]);
    arena_end(root);
    CHECK_STEPS("bac");
}

TEST(ending_null_is_fine)
{
    CHECK_EQUAL(arena_end(NULL), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end_async(NULL), GPUSCOPE_OK);
}

static int leave_early(gpuscope_arena *parent, int way)
{
    ARENA_SCOPE(outer, parent);
    DEFER_STEP(outer, 'o');
    for (int i = 0; i < 2; i++) {
        ARENA_SCOPE(inner, outer);
        DEFER_STEP(inner, 'i');
        if (way == 0)
            return 0;
        if (way == 1)
            break;
        if (way == 2)
            continue;
        goto out;
    }
out:
    return 1;
}

TEST(a_scope_ends_on_every_way_out)
{
    const char *expected[] = {"io", "io", "iio", "io"};
    for (int way = 0; way < 4; way++) {
        leave_early(NULL, way);
        CHECK_STEPS(expected[way]);
    }
}

TEST(a_scope_ended_by_hand_or_by_its_parent_ends_once)
{
    gpuscope_arena *root = quiet_root();
    {
        ARENA_SCOPE(scope, root);
        DEFER_STEP(scope, 'a');
        arena_fail(scope, "mine");
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_USER_ERROR);
        CHECK_STEPS("a");
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_INVALID);
        CHECK_FAILURE(scope, GPUSCOPE_USER_ERROR, "mine");
    }
    {
        ARENA_SCOPE(scope, root);
        DEFER_STEP(scope, 'b');
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    }
    CHECK_STEPS("b");
}

TEST(an_ended_scope_refuses_more_and_loses_nothing)
{
    gpuscope_arena *root = quiet_root();
    ARENA_SCOPE(scope, root);
    arena_end(scope);
    CHECK_EQUAL(DEFER_STEP(scope, 'a'), GPUSCOPE_INVALID);
    CHECK_STEPS("a");
    const gpuscope_status results[] = {arena_release(scope, step('a')),
                                       arena_reset(scope),
                                       arena_collect(scope),
                                       arena_set_budget(scope, 1),
                                       arena_move_all(scope, root),
                                       arena_move(scope, root, step('a')),
                                       arena_label(scope, NULL, "x"),
                                       arena_report(scope, stdout, GPUSCOPE_TEXT),
                                       arena_fail(scope, "x")};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        CHECK_EQUAL(results[i], GPUSCOPE_INVALID);
    arena_trim(scope);
    gpuscope_arena *child = arena_begin(scope);
    CHECK_CONTAINS(arena_message(child), "the parent has ended");
    CHECK_EQUAL(arena_end(child), GPUSCOPE_INVALID);
    CHECK_EQUAL(arena_move_all(root, scope), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "not a live arena");
    arena_end(root);
}

TEST(nesting_100000_deep_does_not_overflow_the_stack)
{
    size_t count = 0;
    gpuscope_arena *root = quiet_root(), *top = arena_begin(root), *deepest = top;
    for (int i = 0; i < 100000; i++)
        arena_defer(deepest = arena_begin(deepest), count_step, &count);
    FILE *sink = tmpfile();
    CHECK_EQUAL(arena_report(root, sink, GPUSCOPE_TEXT), GPUSCOPE_OK);
    fclose(sink);
    CHECK_EQUAL(arena_end_async(top), GPUSCOPE_OK);
    CHECK_EQUAL(count, 0);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(count, 100000);
}

TEST(clean_ups_of_an_async_end_wait_for_collect_or_the_parents_end)
{
    gpuscope_arena *root = quiet_root();
    for (int i = 0; i < 3; i++) {
        gpuscope_arena *child = arena_begin(root);
        DEFER_STEP(child, (char)('a' + i));
        arena_end_async(child);
        CHECK_STEPS("");
        if (i == 1) {
            CHECK_EQUAL(arena_collect(root), GPUSCOPE_OK);
            CHECK_STEPS("ab");
        }
    }
    DEFER_STEP(root, 'r');
    DEFER_STEP(arena_begin(root), 'l');
    arena_end_async(root);
    CHECK_STEPS("clr");
}

TEST(pending_ends_are_bounded_in_number_too)
{
    size_t count = 0;
    gpuscope_arena *root = quiet_root();
    arena_set_pending_limit(root, 1 << 20);
    for (size_t ended = 1; ended <= 1000; ended++) {
        gpuscope_arena *child = arena_begin(root);
        arena_defer(child, count_step, &count);
        arena_end_async(child);
        CHECK(ended - count <= 16 && ended > count);
    }
    arena_end(root);
    CHECK_EQUAL(count, 1000);
}

static void add_more(void *arena)
{
    DEFER_STEP(arena, 'm');
    DEFER_STEP(arena_begin(arena), 'c');
    arena_release(arena, step('b'));
}

TEST(a_clean_up_may_use_its_own_arena)
{
    gpuscope_arena *root = quiet_root();
    DEFER_STEP(root, 'b');
    DEFER_STEP(root, 'a');
    arena_defer(root, add_more, root);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_STEPS("bmac");
}

static void end_arena(void *arena)
{
    arena_end(arena);
}

TEST(a_clean_up_may_end_a_sibling_or_itself)
{
    gpuscope_arena *root = quiet_root(), *older = arena_begin(root), *newer = arena_begin(root);
    DEFER_STEP(older, 'o');
    DEFER_STEP(newer, 'n');
    arena_defer(newer, end_arena, older);
    arena_defer(newer, end_arena, newer);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_STEPS("on");
}

TEST(a_clean_up_that_ends_an_ancestor_gets_an_error_instead_of_a_deadlock)
{
    gpuscope_arena *root = quiet_root(), *middle = arena_begin(root), *child = arena_begin(middle);
    DEFER_STEP(middle, 'm');
    arena_defer(child, end_arena, root);
    arena_end(child);
    CHECK_STEPS("");
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "cannot end an ancestor");
    DEFER_STEP(middle, 'n');
    arena_end(root);
    CHECK_STEPS("nm");
}

TEST(a_first_budget_must_come_before_the_children)
{
    gpuscope_arena *root = quiet_root(), *child = arena_begin(root);
    CHECK_EQUAL(arena_set_budget(root, 100), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "has children");
    CHECK_EQUAL(arena_set_budget(child, 100), GPUSCOPE_OK);
    arena_begin(child);
    CHECK_EQUAL(arena_set_budget(child, 200), GPUSCOPE_OK);
    arena_end(root);
}
