/* Ends that do not wait. */
#include "device.h"

/* A fence on an idle queue may take a moment to pass. */
static void collect_all(gpuscope_arena *parent)
{
    for (int tries = 0; tries < 100000 && strstr(report_of(parent, GPUSCOPE_TEXT), "(pending)"); tries++)
        CHECK_EQUAL(arena_collect(parent), GPUSCOPE_OK);
}

TEST(an_async_end_keeps_its_contents_until_their_work_is_done)
{
    NEEDS_HOLD();
    FOR_EACH_TYPE (PLAIN) {
        gpuscope_arena *scope = arena_begin(app);
        void *memory = type->make(arena_begin(scope), queue, MiB);
        for (int i = 0; i < 10; i++)
            type->make(scope, queue, KiB);
        hold(queue);
        const work held = slow_write(queue, type, memory, 1);
        mark();
        CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
        CHECK(!has_spy || spy_find(fence_call, NULL, 0) >= 0);
        CHECK(spy_count(fence_call) <= 2); /* HIP has the null stream too */
        CHECK_EQUAL(waits_since_mark(), 0);
        CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
        CHECK(!is_finished(held));
        CHECK_EQUAL(live_objects(type->name), 11);
        CHECK_EQUAL(counters().pending_bytes, MiB + 10 * KiB);
        resume();
        finish(queue);
        collect_all(app);
        CHECK_EQUAL(live_objects(type->name), 0);
        CHECK_EQUAL(counters().pending_bytes, 0);
    }
}

TEST(a_pending_end_waits_for_every_queue_that_may_use_it)
{
    NEEDS_HOLD();
    NEEDS_TYPE(WAITS);
    const memory_type *type = first_type(WAITS);
    void *second = new_queue(arena_begin(app));
    gpuscope_arena *parent = arena_begin(app), *scope = arena_begin(parent);
    void *memory = type->make(scope, queue, MiB);
    hold(second);
    const work held = slow_write(second, type, memory, 1);
    arena_end_async(scope);
    finish(queue);
    arena_collect(parent);
    CHECK_EQUAL(live_objects(type->name), 1);
    resume();
    arena_end(parent);
    CHECK(live_objects(type->name) == 1 || is_finished(held));
    finish(second);
    COLLECT_UNTIL(live_objects(type->name) == 0);
}

TEST(pending_scratch_and_queues_come_back_at_collect)
{
    NEEDS_HOLD();
    FOR_EACH_TYPE (SCRATCH) {
        int runs = 0;
        gpuscope_arena *scope = arena_begin(app);
        void *block = type->make(scope, queue, MiB), *own = new_queue(scope);
        type->make(scope, own, KiB);
        arena_defer(scope, count_run, &runs);
        hold(own);
        slow_write(own, type, block, 1);
        arena_end_async(scope);
        arena_collect(app);
        CHECK(runs == 0 && counters().pool_in_use == MiB + KiB);
        resume();
        finish(own);
        collect_all(app);
        CHECK(runs == 1 && counters().pool_in_use == 0);
    }
}

TEST(scratch_alone_is_never_pending)
{
    gpuscope_arena *scope = arena_begin(app);
    first_type(DEVICE_ONLY)->make(scope, queue, MiB);
    mark();
    arena_end_async(scope);
    CHECK_EQUAL(calls_since_mark(), 0);
    CHECK_EQUAL(counters().pool_in_use, 0);
}

TEST(later_async_ends_run_no_clean_up)
{
    int runs = 0;
    for (int round = 0; round < 10; round++) {
        gpuscope_arena *scope = arena_begin(app);
        arena_defer(scope, count_run, &runs);
        arena_end_async(scope);
        finish(queue);
    }
    CHECK_EQUAL(runs, 0);
    end_app(GPUSCOPE_OK);
    CHECK_EQUAL(runs, 10);
}

TEST(a_thousand_async_scopes_of_2_mb_stay_bounded)
{
    spy_stop_log();
    arena_set_pending_limit(app, 16 * MiB);
    FOR_EACH_TYPE (0) {
        /* A real driver needs a second for a thousand pinned blocks. */
        for (int round = 1; round <= (has_spy ? 1000 : 200); round++) {
            gpuscope_arena *scope = arena_begin(app);
            void *memory = type->make(scope, queue, 2000000);
            if (round % 10 == 1)
                (round == 1 ? slow_write : quick_write)(queue, type, memory, round);
            arena_end_async(scope);
        }
        CHECK(counters().total.peak_bytes <= 24 * MiB);
        finish(queue);
        collect_all(app);
        arena_trim(app);
    }
}

TEST(a_budget_waits_for_pending_ends_before_it_refuses)
{
    const memory_type *type = first_type(PLAIN);
    gpuscope_arena *outside = arena_begin(app), *limited = arena_begin(app);
    int runs = 0;
    arena_defer(outside, count_run, &runs);
    arena_end_async(outside);
    arena_set_budget(limited, MiB);
    for (int round = 0; round < 3; round++) {
        gpuscope_arena *scope = arena_begin(limited);
        slow_write(queue, type, type->make(scope, queue, MiB), round + 1);
        CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    }
    CHECK_EQUAL(runs, 0);
    end_app(GPUSCOPE_OK);
}

TEST(an_async_end_of_a_root_waits)
{
    const work running = slow_work(queue);
    CHECK_EQUAL(arena_end_async(app), GPUSCOPE_OK);
    app = NULL;
    CHECK(is_finished(running));
}
