/* What a HIP end waits for, and what it leaves pending, with and without another thread's capture. */
#include "hip_device.h"

static work started[2];
static int runs;

static void run_after_work(void *count)
{
    CHECK(is_finished(started[0]) && is_finished(started[1]));
    count_run(count);
}

static void *own, *unknown;

static void *take_memory_behind_an_unknown_stream(gpuscope_arena *scope)
{
    void *memory = arena_hip_malloc(scope, KiB);
    started[0] = started[1] = slow_write(unknown, DEVICE_MEMORY, memory, 1);
    return memory;
}

static void *take_module_behind_an_unknown_stream(gpuscope_arena *scope)
{
    hipModule_t module = arena_hip_module(scope, CODE_OBJECT);
    started[0] = started[1] = slow_work(unknown);
    return module;
}

static void check_work_finished(void)
{
    CHECK(is_finished(started[0]) && is_finished(started[1]));
}

static void check_released(void)
{
    check_work_finished();
    CHECK(live_objects("device memory") == 0 && live_objects("module") == 0);
}

TEST(every_way_to_end_plain_memory_or_a_module_waits_for_the_device)
{
    unknown = raw_queue();
    end_in_every_way(take_memory_behind_an_unknown_stream, check_released);
    end_in_every_way(take_module_behind_an_unknown_stream, check_released);
    destroy_raw_queue(unknown);
}

static void start_own_and_surrounding_work(gpuscope_arena *scope)
{
    borrow(scope, own);
    started[0] = slow_work(own);
    started[1] = slow_work(queue);
}

static void *take_memory(gpuscope_arena *scope)
{
    void *memory = arena_hip_malloc(scope, KiB);
    start_own_and_surrounding_work(scope);
    return memory;
}

static void *take_module(gpuscope_arena *scope)
{
    hipModule_t module = arena_hip_module(scope, CODE_OBJECT);
    start_own_and_surrounding_work(scope);
    return module;
}

static void *take_memory_and_a_clean_up(gpuscope_arena *scope)
{
    runs = 0;
    take_memory(scope);
    arena_defer(scope, run_after_work, &runs);
    return &runs;
}

static void check_one_run(void)
{
    CHECK_EQUAL(runs, 1);
}

TEST(beside_another_threads_capture_an_end_waits_for_own_and_surrounding_streams)
{
    own = new_queue(arena_begin(app));
    for (int is_root = 0; is_root < 2; is_root++) {
        gpuscope_arena *neighbour = is_root ? quiet_root() : arena_begin(app);
        begin_capture_elsewhere(neighbour, new_queue(neighbour));
        end_in_every_way(take_memory, check_work_finished);
        end_in_every_way(take_module, check_work_finished);
        end_in_every_way(take_memory_and_a_clean_up, check_one_run);
        end_capture_elsewhere();
        COLLECT_UNTIL(live_objects("device memory") == 0 && live_objects("module") == 0);
        CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
    }
}

TEST(a_parents_stream_that_another_thread_captures_is_not_around_this_one)
{
    own = new_queue(arena_begin(app));
    begin_capture_elsewhere(arena_begin(app), new_queue(app));
    end_in_every_way(take_memory_and_a_clean_up, check_one_run);
    end_capture_elsewhere();
}

static _Alignas(4096) char callers_memory[4096];

static void *lend_the_callers_memory(gpuscope_arena *scope)
{
    CHECK(arena_hip_register(scope, callers_memory, sizeof callers_memory, 0));
    started[0] = slow_write(own, DEVICE_MEMORY, callers_memory, 1);
    started[1] = slow_work(unknown);
    return callers_memory;
}

static void check_unregistered(void)
{
    check_work_finished();
    CHECK_EQUAL(live_objects("registered memory"), 0);
}

TEST(beside_a_capture_an_end_of_registered_memory_waits_for_every_other_known_stream)
{
    gpuscope_arena *neighbour = quiet_root();
    own = new_queue(arena_begin(app));
    unknown = new_queue(neighbour);
    begin_capture_elsewhere(neighbour, new_queue(neighbour));
    end_in_every_way(lend_the_callers_memory, check_unregistered);
    end_capture_elsewhere();
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
}

static void end_memory(gpuscope_arena *parent)
{
    gpuscope_arena *scope = arena_begin(parent);
    CHECK(arena_hip_malloc(scope, MiB));
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
}

TEST(memory_that_ended_beside_a_capture_does_not_wait_for_its_parents_end)
{
    gpuscope_arena *neighbour = quiet_root();
    void *captured = new_queue(neighbour);
    for (int way = 0; way < 2; way++) {
        begin_capture_elsewhere(neighbour, captured);
        end_memory(app);
        end_capture_elsewhere();
        if (way == 0)
            COLLECT_UNTIL(live_objects("device memory") == 0);
        else
            arena_trim(app);
        CHECK_EQUAL(live_objects("device memory"), 0);
    }
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
}

TEST(beside_a_capture_neither_the_limit_nor_a_budget_waits_for_pending_memory)
{
    gpuscope_arena *neighbour = quiet_root(), *limited = arena_begin(app);
    arena_set_budget(limited, MiB);
    arena_set_pending_limit(limited, 2 * MiB);
    begin_capture_elsewhere(neighbour, new_queue(neighbour));
    for (int round = 0; round < 8; round++)
        end_memory(limited);
    CHECK_EQUAL(counters().pending_bytes, counters().total.bytes);
    end_capture_elsewhere();
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
}

TEST(no_call_that_must_not_block_frees_pending_memory)
{
    NEEDS_SPY();
    gpuscope_arena *neighbour = quiet_root();
    begin_capture_elsewhere(neighbour, new_queue(neighbour));
    end_memory(app);
    end_capture_elsewhere();
    mark();
    for (int round = 0; round < 40; round++) {
        gpuscope_arena *scope = arena_begin(app);
        arena_hip_scratch(scope, queue, KiB);
        arena_hip_event(scope, 0);
        CHECK_EQUAL(round % 2 ? arena_end(scope) : arena_end_async(scope), GPUSCOPE_OK);
        finish(queue);
    }
    CHECK(spy_count("hipFree") == 0 && spy_count("hipDeviceSynchronize") == 0);
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
}

TEST(a_root_that_ends_beside_another_threads_capture_runs_its_own_clean_ups)
{
    begin_capture_elsewhere(app, queue);
    gpuscope_arena *plugin = quiet_root();
    runs = 0;
    arena_hip_malloc(plugin, MiB);
    started[0] = started[1] = slow_work(new_queue(plugin));
    arena_defer(plugin, run_after_work, &runs);
    arena_defer_nowait(plugin, count_run, &runs);
    CHECK_EQUAL(arena_end(plugin), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 2);
    end_capture_elsewhere();
    COLLECT_UNTIL(counters().total.bytes == 0);
}

TEST(a_root_that_ends_inside_its_callers_capture_hands_over_no_clean_up)
{
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    gpuscope_arena *plugin = quiet_root();
    int prompt_runs = 0;
    runs = 0;
    arena_hip_malloc(plugin, MiB);
    arena_defer(plugin, count_run, &runs);
    arena_defer_nowait(plugin, count_run, &prompt_runs);
    const bool is_done = arena_end(plugin) == GPUSCOPE_OK;
    const int runs_at_its_end = runs;
    CHECK(prompt_runs == 1 && (is_done ? runs == 1 : claim_failures() > 0));
    CHECK(arena_hip_end_capture(app, queue));
    end_app(GPUSCOPE_OK);
    CHECK(prompt_runs == 1 && runs == runs_at_its_end);
}

/* On AMD an event reads its stream, and the double objects if that has been destroyed. */
TEST(no_fence_on_a_borrowed_stream_outlives_its_borrower)
{
    void *foreign = raw_queue();
    gpuscope_arena *borrower = arena_begin(app);
    arena_set_pending_limit(borrower, 16 * KiB);
    borrow(borrower, foreign);
    for (int round = 1; round <= 100; round++) {
        ARENA_SCOPE(frame, borrower);
        started[0] = quick_write(foreign, SCRATCH_MEMORY, arena_hip_scratch(frame, queue, KiB), round);
    }
    CHECK_EQUAL(arena_end(borrower), GPUSCOPE_OK);
    CHECK(is_finished(started[0]));
    CHECK_EQUAL(hipStreamDestroy(foreign), hipSuccess);
    for (int round = 101; round <= 200; round++) {
        ARENA_SCOPE(frame, app);
        quick_write(queue, SCRATCH_MEMORY, arena_hip_scratch(frame, queue, KiB), round);
    }
    arena_trim(app);
    CHECK_EQUAL(counters().total.bytes, 0);
}

TEST(scratch_is_safe_on_the_null_stream_once_an_ancestor_has_named_it)
{
    borrow(app, NULL);
    gpuscope_arena *first = arena_begin(app), *next = arena_begin(app);
    slow_write(NULL, SCRATCH_MEMORY, arena_hip_scratch(first, queue, KiB), 1);
    arena_end(first);
    void *block = arena_hip_scratch(next, queue, KiB);
    quick_write(queue, SCRATCH_MEMORY, block, 2);
    finish(NULL);
    check_value(queue, SCRATCH_MEMORY, block, 2);
}

#ifdef SIMULATED
TEST(a_full_device_takes_back_what_ended_beside_a_capture)
{
    gpuscope_arena *neighbour = quiet_root();
    void *captured = new_queue(neighbour);
    sim_set_capacity(0, 3 * MiB);
    for (int round = 0; round < 16; round++) {
        gpuscope_arena *scope = arena_begin(app);
        CHECK(arena_hip_malloc(scope, MiB));
        begin_capture_elsewhere(neighbour, captured);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        end_capture_elsewhere();
    }
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
}

TEST(blocks_that_rested_for_a_stream_whose_last_wait_failed_are_reused_and_freed)
{
    void *foreign = raw_queue(), *around = new_queue(app);
    arena_set_pending_limit(app, 4 * MiB);
    gpuscope_arena *borrower = arena_begin(app), *scope = arena_begin(borrower);
    borrow(borrower, foreign);
    slow_write(foreign, SCRATCH_MEMORY, arena_hip_scratch(scope, queue, MiB), 1);
    arena_end(scope);
    spy_fail(wait_call, 1, true, 0);
    CHECK(arena_end(borrower) != GPUSCOPE_OK && claim_failures() > 0);
    spy_reset();
    for (int round = 2; round < 100; round++) {
        ARENA_SCOPE(frame, app);
        quick_write(queue, SCRATCH_MEMORY, arena_hip_scratch(frame, queue, MiB), round);
        finish(around);
    }
    CHECK(counters().pool_bytes <= 32 * MiB);
    arena_trim(app);
    CHECK_EQUAL(counters().pool_bytes, 0);
    destroy_raw_queue(foreign);
}
#endif
