#include "steps.h"
#include "text.h"

#include <stdlib.h>

TEST(the_first_failure_sticks_with_its_call_site)
{
    gpuscope_arena *root = quiet_root();
    CHECK_EQUAL(strcmp(arena_message(root), ""), 0);
    const char *site = (arena_fail(root, "first %d", 1), GPUSCOPE_HERE);
    CHECK_EQUAL(arena_release(root, root), GPUSCOPE_INVALID);
    CHECK_EQUAL(arena_status(root), GPUSCOPE_USER_ERROR);
    CHECK_CONTAINS(arena_message(root), site);
    CHECK_CONTAINS(arena_message(root), ": arena_fail: first 1");
    CHECK_EQUAL(arena_native_error(root), 0);
    CHECK_EQUAL(claim_failures(), 2);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_USER_ERROR);
}

TEST(a_cleared_arena_goes_on_and_ends_well)
{
    gpuscope_arena *root = quiet_root();
    arena_fail(root, "passing");
    CHECK_FAILURE(root, GPUSCOPE_USER_ERROR, "passing");
    CHECK_EQUAL(arena_status(root), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
}

TEST(a_childs_failure_never_blocks_its_parent)
{
    gpuscope_arena *root = quiet_root(), *child = arena_begin(root);
    arena_fail(child, "child");
    CHECK_EQUAL(arena_status(root), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_USER_ERROR);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_child_of_a_failed_parent_begins_with_that_failure_and_no_second_message)
{
    gpuscope_arena *root = quiet_root(), *earlier = arena_begin(root);
    arena_fail(root, "the parent's");
    gpuscope_arena *child = arena_begin(root), *grandchild = arena_begin(child);
    CHECK_EQUAL(arena_status(earlier), GPUSCOPE_OK);
    CHECK_EQUAL(arena_status(grandchild), GPUSCOPE_USER_ERROR);
    CHECK_EQUAL(strcmp(arena_message(grandchild), arena_message(root)), 0);
    CHECK_EQUAL(claim_failures(), 1);
    arena_clear_error(root);
    CHECK_CONTAINS(arena_message(child), "the parent's");
    CHECK_EQUAL(arena_status(arena_begin(root)), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_USER_ERROR);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
}

TEST(an_inherited_failure_does_not_come_back_to_the_parent)
{
    gpuscope_arena *root = quiet_root();
    arena_fail(root, "the parent's");
    {
        ARENA_SCOPE(left, root);
        DEFER_STEP(left, 'l');
    }
    gpuscope_arena *pending = arena_begin(root);
    DEFER_STEP(pending, 'p');
    arena_end_async(pending);
    DEFER_STEP(arena_begin(root), 'c');
    CHECK_FAILURE(root, GPUSCOPE_USER_ERROR, "the parent's");
    CHECK_EQUAL(arena_collect(root) | arena_end(root), GPUSCOPE_OK);
    CHECK_STEPS("lpc");
}

TEST(a_child_that_clears_an_inherited_failure_answers_for_its_own)
{
    gpuscope_arena *root = quiet_root();
    arena_fail(root, "the parent's");
    {
        ARENA_SCOPE(fall_back, root);
        CHECK_FAILURE(fall_back, GPUSCOPE_USER_ERROR, "the parent's");
        CHECK(arena_status(fall_back) == GPUSCOPE_OK && arena_status(root) == GPUSCOPE_USER_ERROR);
        arena_release(fall_back, fall_back);
    }
    arena_clear_error(root);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_INVALID);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_failure_that_no_end_returned_is_returned_by_the_parents)
{
    gpuscope_arena *root = quiet_root(), *middle = arena_begin(root);
    {
        ARENA_SCOPE(scope, middle);
        arena_release(scope, scope);
    }
    CHECK_EQUAL(arena_status(middle), GPUSCOPE_OK);
    arena_fail(middle, "later");
    arena_clear_error(middle);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_INVALID);
    CHECK_EQUAL(claim_failures(), 2);
}

static void fail_arena(void *arena)
{
    arena_release(arena, arena);
}

TEST(a_failure_of_a_pending_end_reaches_collect_and_the_parents_end)
{
    gpuscope_arena *root = quiet_root(), *child = arena_begin(root);
    arena_defer(child, fail_arena, child);
    CHECK_EQUAL(arena_end_async(child), GPUSCOPE_OK);
    CHECK_EQUAL(arena_collect(root), GPUSCOPE_INVALID);
    CHECK_EQUAL(arena_status(root), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_INVALID);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(defer_takes_ownership_on_a_failed_arena)
{
    gpuscope_arena *root = quiet_root();
    arena_fail(root, "before");
    CHECK_EQUAL(DEFER_STEP(root, 'a'), GPUSCOPE_OK);
    CHECK_EQUAL(arena_defer_nowait(root, note_step, step('b')), GPUSCOPE_OK);
    CHECK_STEPS("");
    arena_end(root);
    CHECK_STEPS("ba");
    claim_failures();
}

static void keep_length(gpuscope_status status, int native_error, const char *message, void *length)
{
    CHECK(status == GPUSCOPE_USER_ERROR && native_error == 0);
    *(size_t *)length += strlen(message);
}

TEST(a_long_message_reaches_the_inherited_handler_whole_and_once)
{
    static char text[5001];
    size_t length = 0;
    memset(text, '%', sizeof text - 1);
    gpuscope_arena *root = arena_begin(NULL);
    arena_set_handler(root, keep_length, &length);
    gpuscope_arena *child = arena_begin(root);
    arena_fail(child, "%s", text);
    CHECK_CONTAINS(arena_message(child), text);
    const size_t expected = strlen(arena_message(child));
    arena_set_handler(child, NULL, NULL);
    arena_fail(child, "unheard");
    arena_end(root);
    CHECK_EQUAL(length, expected);
}

TEST(null_arguments_get_errors)
{
    gpuscope_arena *root = quiet_root();
    CHECK_EQUAL(arena_defer(root, NULL, NULL), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "arena_defer: the clean-up function is NULL");
    CHECK_EQUAL(arena_move(root, NULL, root), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "arena_move: the destination");
    CHECK_EQUAL(arena_label(root, NULL, NULL), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "the label is NULL");
    CHECK_EQUAL(arena_report(root, NULL, GPUSCOPE_TEXT), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "the file is NULL");
    CHECK_EQUAL(arena_report(root, stdout, (gpuscope_format)7), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "not a format");
    arena_end(root);

    CHECK_EQUAL(arena_status(NULL), GPUSCOPE_INVALID);
    CHECK_EQUAL(arena_native_error(NULL), 0);
    CHECK_CONTAINS(arena_message(NULL), "NULL");
    CHECK_EQUAL(arena_counters(NULL, NULL, 0), 0);
    arena_clear_error(NULL);
    arena_set_flags(NULL, 0);
    arena_set_handler(NULL, NULL, NULL);
    arena_set_pending_limit(NULL, 0);
    CHECK_EQUAL(DEFER_STEP(NULL, 'a'), GPUSCOPE_INVALID);
    CHECK_STEPS("a");
}

TEST(every_status_has_a_name_of_its_own)
{
    for (gpuscope_status a = GPUSCOPE_OK; a <= GPUSCOPE_USER_ERROR + 1; a++) {
        for (gpuscope_status b = GPUSCOPE_OK; b < a; b++)
            CHECK(strcmp(gpuscope_status_name(a), gpuscope_status_name(b)) != 0);
    }
}

TEST(a_pool_limit_that_is_no_size_fails_the_root)
{
    const char *const good[] = {"", "0", "4096", "512M", "2g", "1GiB", "3KB", "99999999999999999999T"};
    const char *const bad[] = {"-1", "M", "1.5G", "2 G", "12X", "1GiBs", "1B"};
    for (size_t i = 0; i < sizeof good / sizeof *good + sizeof bad / sizeof *bad; i++) {
        const bool is_good = i < sizeof good / sizeof *good;
        set_variable("GPUSCOPE_POOL_LIMIT", is_good ? good[i] : bad[i - sizeof good / sizeof *good]);
        gpuscope_arena *root = arena_begin(NULL);
        CHECK(is_good || strstr(arena_message(root), "GPUSCOPE_POOL_LIMIT"));
        CHECK_EQUAL(arena_end(root), is_good ? GPUSCOPE_OK : GPUSCOPE_INVALID);
    }
    set_variable("GPUSCOPE_POOL_LIMIT", NULL);
}
