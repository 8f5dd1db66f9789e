/* What only a double can stage: a full device, a lost one, and waits that fail. */
#include "device.h"

TEST(memory_runs_out_only_when_the_request_truly_does_not_fit)
{
    const memory_type *plain = first_type(PLAIN), *scratch = first_type(DEVICE_ONLY);
    void *second = new_queue(app);
    sim_set_capacity(0, 10 * MiB + 1);
    for (int round = 0; round < 2; round++) {
        /* A third each: pooled, pending, and released under running work. */
        gpuscope_arena *pooled = arena_begin(app), *pending = arena_begin(arena_begin(app)),
                       *released = arena_begin(app);
        slow_write(second, scratch, scratch->make(pooled, second, 3 * MiB), 1);
        slow_write(queue, plain, plain->make(released, queue, 3 * MiB), 1);
        arena_end(released);
        slow_write(second, plain, plain->make(pending, second, 3 * MiB), 1);
        arena_end(pooled);
        arena_end_async(pending);
        /* Not even the size class's padding may be in the way. */
        ARENA_SCOPE(scope, app);
        const memory_type *type = round ? scratch : plain;
        CHECK(type->make(scope, queue, 10 * MiB + 1));
        CHECK(!type->make(scope, queue, 100));
        CHECK(arena_native_error(scope) != 0);
        CHECK_FAILURE(scope, GPUSCOPE_OUT_OF_MEMORY, " 100 bytes");
    }
}

TEST(a_wait_that_fails_once_is_reported_and_loses_nothing)
{
    gpuscope_arena *scope = arena_begin(app);
    const work running = slow_work(new_queue(scope));
    spy_fail(wait_call, 1, false, 0);
    CHECK(arena_end(scope) != GPUSCOPE_OK);
    CHECK(is_finished(running));
    CHECK_EQUAL(claim_failures(), 1);
}

static void must_not_run(void *data)
{
    CHECK(!data);
}

static void accept_leaks(void)
{
    CHECK_CONTAINS(failure_log(), "left alone");
    CHECK(claim_failures() > 0);
    spy_reset();
    sim_reset();
}

TEST(on_a_lost_device_nothing_in_use_is_freed_and_that_is_reported)
{
    int runs = 0;
    FOR_EACH_TYPE (0) {
        gpuscope_arena *scope = arena_begin(app);
        slow_write(queue, type, type->make(scope, queue, KiB), 1);
        if (type->traits & SCRATCH)
            arena_end(scope);
    }
    arena_defer_nowait(app, count_run, &runs);
    arena_defer(app, must_not_run, &runs);
    arena_own(app, &runs, must_not_run);
    sim_lose_device(0);
    mark();
    CHECK(arena_end(app) != GPUSCOPE_OK);
    app = NULL;
    FOR_EACH_TYPE (WAITS)
        CHECK_EQUAL(spy_count(type->free_call), 0);
    CHECK_EQUAL(runs, 1);
    accept_leaks();
}

TEST(a_block_whose_wait_failed_is_never_recycled)
{
    void *second = new_queue(app);
    FOR_EACH_TYPE (SCRATCH) {
        gpuscope_arena *scope = arena_begin(app);
        void *block = type->make(scope, queue, KiB);
        borrow(scope, second);
        slow_write(second, type, block, 1);
        /* With no fence it falls back on a wait, and on OpenCL that needs a fence too. */
        spy_fail(NULL, 1, true, 0);
        CHECK(arena_end(scope) != GPUSCOPE_OK);
        spy_reset();
        CHECK_EQUAL(counters().pool_bytes, 0);
    }
    end_app(GPUSCOPE_OK);
    accept_leaks();
}

TEST(without_a_fence_or_an_order_a_wait_takes_their_place)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    const memory_type *type = first_type(DEVICE_ONLY);
    const char *const calls[] = {fence_call, order_call};
    void *second = new_queue(app);
    for (int i = 0; i < 2; i++) {
        gpuscope_arena *scope = arena_begin(app);
        void *block = type->make(scope, queue, PAGE);
        borrow(scope, second);
        const work running = slow_write(second, type, block, i + 1);
        spy_fail(calls[i], 1, false, 0);
        CHECK(arena_end(scope) != GPUSCOPE_OK);
        CHECK(is_finished(running));
        CHECK_EQUAL(claim_failures(), 1);
        CHECK_EQUAL(counters().pool_bytes, PAGE);
    }
}

TEST(a_pending_end_with_a_broken_fence_waits_instead)
{
    const memory_type *type = first_type(WAITS);
    const char *const calls[] = {fence_call, poll_call};
    for (int i = 0; i < 2; i++) {
        gpuscope_arena *parent = arena_begin(app), *scope = arena_begin(parent);
        const work running = slow_write(queue, type, type->make(scope, queue, KiB), 1);
        spy_fail(calls[i], 1, false, 0);
        arena_end_async(scope);
        sim_run_all();
        arena_collect(parent);
        CHECK(is_finished(running));
        CHECK_EQUAL(live_objects(type->name), 0);
        CHECK_EQUAL(claim_failures(), 1);
        arena_end(parent);
    }
}

TEST(a_queue_that_went_with_a_failed_wait_keeps_memory_from_being_freed_under_it)
{
    const memory_type *type = first_type(WAITS);
    gpuscope_arena *parent = arena_begin(app), *child = arena_begin(parent);
    /* Not the parent's, since on HIP its wait for the device would prove the queue idle. */
    void *memory = type->make(app, queue, KiB);
    slow_write(new_queue(child), type, memory, 1);
    arena_defer(parent, must_not_run, parent);
    spy_fail(wait_call, 1, true, 0);
    CHECK(arena_end(child) != GPUSCOPE_OK);
    spy_reset();
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_IN_USE);
    arena_end(app);
    app = NULL;
    accept_leaks();
}

TEST(a_failed_kernel_ends_polling_and_recycles_nothing)
{
    const memory_type *type = first_type(DEVICE_ONLY);
    int runs = 0;
    gpuscope_arena *scope = arena_begin(app);
    void *block = type->make(scope, queue, KiB);
    arena_defer_nowait(scope, count_run, &runs);
    sim_fail_next_command();
    slow_write(queue, type, block, 1);
    arena_end_async(scope);
    sim_run_all();
    arena_collect(app);
    CHECK_EQUAL(runs, 1);
    CHECK_EQUAL(counters().pool_bytes, 0);
    arena_end(app);
    app = NULL;
    claim_failures();
    sim_reset();
}

TEST(an_end_goes_on_past_a_failed_release_and_names_it)
{
    const memory_type *type = first_type(PLAIN);
    gpuscope_arena *scope = arena_begin(app);
    for (int i = 0; i < 3; i++)
        type->make(scope, queue, KiB);
    mark();
    spy_fail(type->free_call, 2, false, 0);
    CHECK(arena_end(scope) != GPUSCOPE_OK);
    CHECK_EQUAL(spy_count(type->free_call), 3);
    CHECK_CONTAINS(failure_log(), "_device.c:");
    CHECK_CONTAINS(failure_log(), type->free_call);
    CHECK_EQUAL(claim_failures(), 1);
    end_app(GPUSCOPE_OK);
    sim_reset();
}

TEST(a_new_queue_at_an_old_address_gets_nothing_of_the_old_one)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    const memory_type *type = first_type(DEVICE_ONLY);
    sim_reuse_handles(true);
    void *first = NULL;
    for (int round = 1; round <= 4; round++) {
        gpuscope_arena *scope = arena_begin(app);
        void *on = round % 2 ? raw_queue() : new_queue(scope);
        CHECK(!first || on == first);
        first = on;
        slow_write(on, type, type->make(scope, on, KiB), round);
        arena_end(scope);
        if (round % 2)
            destroy_raw_queue(on);
    }
    CHECK_EQUAL(counters().pool_hits, 0);
}
