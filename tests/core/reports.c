#include "steps.h"
#include "text.h"

TEST(the_check_of_json_refuses_what_is_broken)
{
    CHECK(is_json("{\"a\":[1.5,null,\"\\u000a\"]}\n"));
    if (was_skipped())
        return;
    const char *const broken[] = {
        "",      "[{}",      "[{},]",       "[]]",        "[1.2.3]",          "[01]",
        "[nan]", "[\"\n\"]", "[\"\\u12\"]", "[\"\xff\"]", "{\"a\":1,\"a\":2}"};
    for (size_t i = 0; i < sizeof broken / sizeof *broken; i++)
        CHECK(!is_json(broken[i]));
}

TEST(a_report_shows_the_tree_with_labels_and_call_sites)
{
    gpuscope_arena *root = quiet_root();
    const char *site = (DEFER_STEP(root, 'a'), GPUSCOPE_HERE);
    arena_label(root, step('a'), "replaced");
    arena_label(root, step('a'), "the log");
    arena_label(root, NULL, "app");
    gpuscope_arena *pending = arena_begin(root), *failed = arena_begin(root);
    DEFER_STEP(arena_begin(pending), 'b');
    arena_end_async(pending);
    arena_fail(failed, "on purpose");
    {
        ARENA_SCOPE(frame, failed);
        const char *text = report_of(root, GPUSCOPE_TEXT);
        CHECK_EQUAL(strncmp(text, "arena \"app\", from ", 18), 0);
        CHECK_CONTAINS(text, "\n  clean-up \"the log\", from ");
        CHECK_CONTAINS(text, site);
        CHECK_CONTAINS(text, "\n    arena (pending), from ");
        CHECK_CONTAINS(text, "\n      clean-up, from ");
        CHECK_CONTAINS(text, "\n  arena (failed), from ");
        CHECK_CONTAINS(text, "\n    arena \"frame\" (failed), from ");
        const char *json = report_of(root, GPUSCOPE_JSON);
        CHECK(is_json(json));
        CHECK_EQUAL(occurrences(json, "\"children\":["), 5);
        CHECK_CONTAINS(json, "{\"kind\":\"clean-up\",\"count\":1,\"label\":\"the log\",");
    }
    arena_end(root);
    CHECK_STEPS("ba");
    claim_failures();
}

TEST(many_resources_are_grouped_by_call_site)
{
    size_t counts[40] = {0};
    gpuscope_arena *root = quiet_root();
    for (int i = 0; i < 20; i++) {
        arena_defer(root, count_step, &counts[i]);
        arena_defer(root, count_step, &counts[20 + i]);
        arena_label(root, &counts[i], "alike");
        arena_label(root, &counts[20 + i], i < 10 ? "one" : "another");
    }
    const char *text = report_of(root, GPUSCOPE_TEXT);
    CHECK_EQUAL(occurrences(text, "clean-up"), 2);
    CHECK_CONTAINS(text, "20 x clean-up \"alike\", from");
    CHECK_CONTAINS(text, "20 x clean-up, from");
    CHECK(is_json(report_of(root, GPUSCOPE_JSON)));
    arena_end(root);
}

TEST(json_nests_each_arena_in_its_parent)
{
    gpuscope_arena *root = gpuscope_begin("r", NULL);
    gpuscope_begin("c", gpuscope_begin("b", gpuscope_begin("a", root)));
    gpuscope_arena *last = gpuscope_begin("d", root);
    gpuscope_begin("e", last);
    gpuscope_begin("f", last);
    CHECK(strcmp(report_of(last, GPUSCOPE_TEXT), "arena, from d\n  arena, from e\n  arena, from f\n") == 0);
    const char *json = report_of(root, GPUSCOPE_JSON);
    CHECK(is_json(json));
    CHECK_CONTAINS(json, "[]}]}]},{\"label\":null,\"site\":\"d\"");
    CHECK_CONTAINS(json, "[]},{\"label\":null,\"site\":\"f\"");
    CHECK_CONTAINS(json, "[]}]}]},\"devices\":[");
    arena_end(root);
}

static const char awkward[] = "q\"b\\n\n%s\x1b[0m\x7f\xc2\x9b \xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80 "
                              "\xff\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82";
static const char escaped[] =
    "\"q\\\"b\\\\n\\u000a%s\\u001b[0m\\u007f\\u009b \xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80 "
    "\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\"";

TEST(labels_and_paths_stay_text)
{
    gpuscope_arena *root = gpuscope_begin("C:\\my \"files\"\\a\n.c:1", NULL);
    arena_label(root, NULL, awkward);
    gpuscope_begin(NULL, root);
    const char *json = report_of(root, GPUSCOPE_JSON);
    CHECK(is_json(json));
    CHECK_CONTAINS(json, escaped);
    CHECK_CONTAINS(json, "\"C:\\\\my \\\"files\\\"\\\\a\\u000a.c:1\"");
    const char *text = report_of(root, GPUSCOPE_TEXT);
    CHECK_CONTAINS(text, escaped);
    CHECK_CONTAINS(text, "from C:\\my \"files\"\\a\\u000a.c:1");
    CHECK_EQUAL(occurrences(text, "\n"), 2);
    arena_end(root);
}

TEST(a_report_that_cannot_be_written_is_an_error)
{
    const char *path = scratch_path("read only");
    fclose(fopen(path, "wb"));
    FILE *file = fopen(path, "rb");
    gpuscope_arena *root = quiet_root();
    CHECK_EQUAL(arena_report(root, file, GPUSCOPE_TEXT), GPUSCOPE_INVALID);
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "could not be written");
    arena_end(root);
    fclose(file);
    remove(path);
}

static void report_own_end(void *arena)
{
    CHECK_CONTAINS(report_of(arena, GPUSCOPE_TEXT), "(ending)");
}

TEST(a_clean_up_can_ask_for_a_report)
{
    gpuscope_arena *root = quiet_root();
    arena_defer(arena_begin(root), report_own_end, root);
    arena_end(root);
}

TEST(the_trace_is_json_with_a_span_for_each_scope_of_each_root)
{
    const char *path = scratch_path("trace.json");
    set_variable("GPUSCOPE_TRACE", path);
    for (int round = 0; round < 2; round++) {
        gpuscope_arena *root = quiet_root(), *first = arena_begin(root), *second = arena_begin(root);
        arena_label(first, NULL, awkward);
        arena_end(first);
        arena_end(second);
        {
            ARENA_SCOPE(frame, root);
        }
        arena_end(root);
    }
    set_variable("GPUSCOPE_TRACE", NULL);
    arena_end(arena_begin(NULL));
    const char *trace = contents_of(path);
    CHECK(is_json(trace));
    CHECK_EQUAL(occurrences(trace, "\"ph\":\"X\""), 6);
    CHECK_EQUAL(occurrences(trace, "\"name\":\"frame\",\"dur\":"), 2);
    /* `first` overlaps `second`, so it cannot be a span of the thread. */
    CHECK_EQUAL(occurrences(trace, "\"ph\":\"b\""), 2);
    CHECK_EQUAL(occurrences(trace, "\"ph\":\"e\""), 2);
    CHECK_EQUAL(occurrences(trace, escaped), 4);
    remove(path);
}

TEST(a_trace_that_cannot_be_opened_does_not_stop_the_program)
{
    set_variable("GPUSCOPE_TRACE", "no such folder/trace.json");
    gpuscope_arena *root = quiet_root();
    DEFER_STEP(root, 'a');
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_STEPS("a");
    set_variable("GPUSCOPE_TRACE", NULL);
}
