/* Calls on an arena that has ended. */
#include "steps.h"

enum {
    BY_ITS_END,
    BY_ITS_ASYNC_END,
    BY_AN_ANCESTORS_END,
    BY_AN_ANCESTORS_ASYNC_END,
    BY_AN_ANCESTORS_RESET,
    BY_ITS_ROOTS_END,
    AS_A_ROOT,
    WAYS
};

static gpuscope_arena *stale_arena(gpuscope_arena *root, int way)
{
    gpuscope_arena *ancestor = way >= BY_ITS_ROOTS_END ? quiet_root() : arena_begin(root);
    gpuscope_arena *arena = way == AS_A_ROOT ? ancestor : arena_begin(arena_begin(ancestor));
    gpuscope_arena *ended = way <= BY_ITS_ASYNC_END ? arena : ancestor;
    static size_t runs;
    arena_defer(arena, count_step, &runs);
    if (way == BY_ITS_ASYNC_END || way == BY_AN_ANCESTORS_ASYNC_END)
        arena_end_async(ended);
    else if (way == BY_AN_ANCESTORS_RESET)
        arena_reset(ended);
    else
        arena_end(ended);
    return arena;
}

static void check_refused(gpuscope_arena *stale)
{
    const gpuscope_status results[] = {arena_status(stale),
                                       arena_end(stale),
                                       arena_end_async(stale),
                                       arena_reset(stale),
                                       arena_collect(stale),
                                       arena_fail(stale, "x"),
                                       arena_release(stale, step('a')),
                                       arena_detach(stale, step('a')),
                                       arena_set_budget(stale, 1),
                                       arena_label(stale, NULL, "x"),
                                       arena_report(stale, stdout, GPUSCOPE_TEXT)};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        CHECK_EQUAL(results[i], GPUSCOPE_INVALID);
    CHECK(arena_message(stale) && arena_native_error(stale) == 0 && arena_counters(stale, NULL, 0) == 0);
    arena_clear_error(stale);
    arena_set_handler(stale, NULL, NULL);
    arena_set_flags(stale, 0);
    arena_set_pending_limit(stale, 0);
    arena_trim(stale);

    CHECK_EQUAL(DEFER_STEP(stale, 's'), GPUSCOPE_INVALID);
    CHECK_EQUAL(arena_defer_nowait(stale, note_step, step('n')), GPUSCOPE_INVALID);
    CHECK_STEPS("sn");
    gpuscope_arena *child = arena_begin(stale);
    CHECK(child && arena_status(child) == GPUSCOPE_INVALID);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_INVALID);
}

TEST(a_stale_arena_is_refused_and_its_successors_are_left_alone)
{
    for (int way = 0; way < WAYS; way++) {
        gpuscope_arena *root = quiet_root(), *stale = stale_arena(root, way), *successors[8];
        for (int i = 0; i < 8; i++) {
            DEFER_STEP(successors[i] = arena_begin(root), 'a');
            arena_fail(successors[i], "its own");
        }
        check_refused(stale);
        CHECK_EQUAL(arena_move(stale, root, step('a')), GPUSCOPE_INVALID);
        CHECK_EQUAL(arena_move_all(stale, root), GPUSCOPE_INVALID);
        claim_failures();
        for (int i = 0; i < 8; i++) {
            arena_fail(successors[i], "still heard");
            CHECK_FAILURE(successors[i], GPUSCOPE_USER_ERROR, "its own");
            CHECK_EQUAL(arena_end(successors[i]), GPUSCOPE_OK);
            CHECK_STEPS("a");
        }
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    }
}

TEST(a_stale_arena_is_refused_after_the_last_root_and_under_a_new_one)
{
    for (int way = 0; way < WAYS; way++) {
        gpuscope_arena *root = quiet_root(), *stale = stale_arena(root, way);
        arena_end(root);
        check_refused(stale);
        check_refused(root);
        gpuscope_arena *next = quiet_root();
        for (int i = 0; i < 4; i++)
            DEFER_STEP(arena_begin(next), 'a');
        check_refused(stale);
        check_refused(root);
        CHECK_EQUAL(arena_end(next), GPUSCOPE_OK);
        CHECK_STEPS("aaaa");
    }
    claim_failures();
}

TEST(nothing_moves_into_a_stale_arena)
{
    gpuscope_arena *root = quiet_root(), *stale = stale_arena(root, BY_ITS_END), *from = arena_begin(root);
    DEFER_STEP(from, 'a');
    CHECK_EQUAL(arena_move(from, stale, step('a')), GPUSCOPE_INVALID);
    CHECK_FAILURE(from, GPUSCOPE_INVALID, "arena_move");
    CHECK_EQUAL(arena_move_all(from, stale), GPUSCOPE_INVALID);
    CHECK_FAILURE(from, GPUSCOPE_INVALID, "arena_move_all");
    CHECK_STEPS("");
    CHECK_EQUAL(arena_end(from), GPUSCOPE_OK);
    CHECK_STEPS("a");
    arena_end(root);
}

TEST(an_arena_stays_stale_however_many_follow_it)
{
    gpuscope_arena *root = quiet_root(), *stale = stale_arena(root, BY_ITS_END);
    size_t revivals = 0;
    for (int i = 0; i < 1 << 17; i++) {
        ARENA_SCOPE(successor, root);
        revivals += arena_status(stale) != GPUSCOPE_INVALID;
    }
    CHECK_EQUAL(revivals, 0);
    arena_end(root);
}

TEST(a_scopes_error_outlives_its_root_until_its_block_is_left)
{
    gpuscope_arena *root = quiet_root(), *left = NULL;
    {
        ARENA_SCOPE(scope, root);
        left = scope;
        arena_fail(scope, "mine");
        CHECK_EQUAL(arena_end(root), GPUSCOPE_USER_ERROR);
        CHECK_EQUAL(arena_status(scope), GPUSCOPE_USER_ERROR);
        CHECK_CONTAINS(arena_message(scope), "mine");
    }
    check_refused(left);
    claim_failures();
}

static void use_own_arena(void *arena)
{
    CHECK_EQUAL(arena_status(arena), GPUSCOPE_OK);
    CHECK_EQUAL(DEFER_STEP(arena, 'm'), GPUSCOPE_OK);
    CHECK_EQUAL(DEFER_STEP(arena_begin(arena), 'c'), GPUSCOPE_OK);
    CHECK_EQUAL(arena_release(arena, step('b')), GPUSCOPE_OK);
}

TEST(a_clean_up_may_use_its_own_arena_after_an_async_end)
{
    for (int way = 0; way < 4; way++) {
        gpuscope_arena *root = quiet_root(), *parent = arena_begin(root), *arena = arena_begin(parent);
        DEFER_STEP(arena, 'b');
        DEFER_STEP(arena, 'a');
        arena_defer(arena, use_own_arena, arena);
        CHECK_EQUAL(arena_end_async(way / 2 ? parent : arena), GPUSCOPE_OK);
        if (way % 2) {
            CHECK_EQUAL(arena_collect(way / 2 ? root : parent), GPUSCOPE_OK);
            CHECK_STEPS("bmac");
        }
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
        CHECK_STEPS(way % 2 ? "" : "bmac");
    }
}

TEST(a_call_on_an_ended_scope_in_its_block_reaches_no_other_arena)
{
    for (int is_pending = 0; is_pending < 2; is_pending++) {
        gpuscope_arena *root = quiet_root();
        {
            ARENA_SCOPE(scope, root);
            if (is_pending)
                DEFER_STEP(scope, 'a');
            CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
            CHECK_EQUAL(arena_end(scope), GPUSCOPE_INVALID);
        }
        gpuscope_arena *successor = arena_begin(root);
        CHECK_EQUAL(arena_status(successor), GPUSCOPE_OK);
        CHECK_EQUAL(arena_end(successor), GPUSCOPE_OK);
        CHECK_EQUAL(arena_collect(root), GPUSCOPE_OK);
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
        CHECK_STEPS(is_pending ? "a" : "");
        CHECK_EQUAL(claim_failures(), 1);
    }
}
