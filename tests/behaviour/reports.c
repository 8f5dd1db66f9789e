#include "device.h"

#include <stdlib.h>

TEST(counters_follow_objects_bytes_hits_and_waits)
{
    const memory_type *plain = first_type(PLAIN), *scratch = first_type(DEVICE_ONLY);
    for (int round = 0; round < 3; round++) {
        ARENA_SCOPE(scope, app);
        plain->make(scope, queue, 3 * PAGE);
        scratch->make(scope, queue, 4000);
        slow_work(new_queue(scope));
        CHECK_EQUAL(live_objects(plain->name), 1);
        CHECK(counters().total.bytes == 4 * PAGE && counters().pool_in_use == 4000);
    }
    const gpuscope_device_counters now = counters();
    CHECK(now.total.bytes == PAGE && now.total.peak_bytes == 4 * PAGE && now.pool_bytes == PAGE);
    CHECK(now.pool_hits == 2 && now.pool_misses == 1 && now.pool_in_use == 0);
    CHECK(now.waits == 3 && now.wait_nanoseconds > 0);
}

TEST(a_report_gives_kinds_sizes_and_labels)
{
    FOR_EACH_TYPE (0) {
        char line[100];
        for (int round = 0; round < 2; round++) {
            ARENA_SCOPE(scope, app);
            void *memory = type->make(scope, queue, 1234);
            if (round == 0)
                arena_label(scope, memory, "mask");
            snprintf(line, sizeof line, "\n    %s%s, 1234 bytes, from ", type->name,
                     round ? "" : " \"mask\"");
            CHECK_CONTAINS(report_of(app, GPUSCOPE_TEXT), line);
            for (int i = 0; i < 20; i++)
                type->make(scope, queue, 100);
            CHECK(is_json(report_of(app, GPUSCOPE_JSON)));
            snprintf(line, sizeof line, "{\"kind\":\"%s\",\"count\":21,\"label\":null,", type->name);
            CHECK_CONTAINS(report_of(app, GPUSCOPE_JSON), line);
            CHECK_CONTAINS(report_of(app, GPUSCOPE_JSON), "\"bytes\":3234}");
        }
    }
    CHECK_CONTAINS(report_of(app, GPUSCOPE_TEXT), "\n  pools: ");
}

static double number_after(const char *line, const char *key)
{
    const char *found = line ? strstr(line, key) : NULL;
    CHECK(found);
    return found ? strtod(found + strlen(key), NULL) : -1;
}

static const char *line_with(const char *text, const char *part)
{
    const char *at = strstr(text, part);
    while (at && at > text && at[-1] != '\n')
        at--;
    return at;
}

TEST(the_trace_shows_which_scope_stalls_and_where_the_peak_is)
{
    const char *path = scratch_path("trace.json");
    end_app(GPUSCOPE_OK);
    set_variable("GPUSCOPE_TRACE", path);
    begin_app();
    set_variable("GPUSCOPE_TRACE", NULL);
    {
        ARENA_SCOPE(stalls, app);
        first_type(PLAIN)->make(stalls, queue, 123456);
        slow_work(new_queue(stalls));
    }
    end_app(GPUSCOPE_OK);
    const char *trace = contents_of(path);
    CHECK(is_json(trace));
    CHECK_CONTAINS(trace, "\"args\":{\"all\":123456,");
    CHECK_CONTAINS(trace, "\"args\":{\"all\":0,");
    const char *scope = line_with(trace, "\"name\":\"stalls\""),
               *wait = line_with(trace, "\"name\":\"wait\"");
    if (CHECK(scope && wait)) {
        CHECK_EQUAL(number_after(scope, "\"bytes\":"), 123456);
        CHECK(number_after(wait, "\"ts\":") >= number_after(scope, "\"ts\":"));
        CHECK(number_after(wait, "\"ts\":") + number_after(wait, "\"dur\":") <=
              number_after(scope, "\"ts\":") + number_after(scope, "\"dur\":"));
    }
    remove(path);
}
