/* Captures that do not end well. Afterwards the streams work, and memory is freed as before. */
#include "hip_device.h"

static const hipStreamCaptureMode modes[] = {hipStreamCaptureModeGlobal, hipStreamCaptureModeThreadLocal,
                                             hipStreamCaptureModeRelaxed};
#define FOR_EACH_MODE() for (const hipStreamCaptureMode *mode = modes; mode < modes + 3; mode++)

static void note_run(void *ran)
{
    *(bool *)ran = true;
}

static void check_ends_are_complete(void)
{
    const size_t before = counters().total.bytes;
    bool ran = false;
    gpuscope_arena *scope = arena_begin(app);
    arena_defer(scope, note_run, &ran);
    const work running = slow_write(queue, DEVICE_MEMORY, arena_hip_malloc(scope, MiB), 1);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(ran && is_finished(running) && counters().total.bytes == before);
}

static void check_stream_works(hipStream_t stream, void *memory)
{
    CHECK_EQUAL(capture_status(stream), hipStreamCaptureStatusNone);
    quick_write(stream, DEVICE_MEMORY, memory, 7);
    check_value(stream, DEVICE_MEMORY, memory, 7);
    free_raw_memory(raw_memory(KiB));
}

static void invalidate(hipStream_t stream)
{
    CHECK(hipStreamSynchronize(stream) != hipSuccess);
    CHECK_EQUAL(capture_status(stream), hipStreamCaptureStatusInvalidated);
    (void)hipGetLastError();
}

static void fail_to_end(hipStream_t stream)
{
    hipGraph_t graph = NULL;
    CHECK(hipStreamEndCapture(stream, &graph) != hipSuccess);
    (void)hipGetLastError();
}

TEST(an_early_return_between_a_fork_and_its_join_abandons_the_capture)
{
    void *memory = arena_hip_malloc(app, KiB);
    FOR_EACH_MODE () {
        hipStream_t fork = new_queue(app);
        gpuscope_arena *scope = arena_begin(app);
        arena_hip_malloc(scope, MiB);
        arena_hip_begin_capture(scope, queue, *mode);
        fork_capture(queue, fork, memory);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK_EQUAL(counters().total.bytes, KiB);
        check_stream_works(queue, memory);
        if (!runtime.end_keeps_forks)
            check_stream_works(fork, memory);
        check_ends_are_complete();
    }
}

TEST(a_fork_that_alone_has_work_is_abandoned_too)
{
    void *memory = arena_hip_malloc(app, KiB);
    gpuscope_arena *scope = arena_begin(app);
    hipStream_t fork = new_queue(scope);
    hipEvent_t event = arena_hip_event(scope, hipEventDisableTiming);
    arena_hip_begin_capture(scope, queue, hipStreamCaptureModeGlobal);
    CHECK(!hipMemsetAsync(memory, 1, KiB, queue) && !hipEventRecord(event, queue));
    CHECK(!hipStreamWaitEvent(fork, event, 0) && !hipMemsetAsync(memory, 2, KiB, fork));
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(live_objects("stream"), 1);
    check_stream_works(queue, memory);
}

TEST(a_joined_fork_gives_a_graph_and_holds_nothing_up)
{
    unsigned char *memory = arena_hip_malloc(app, KiB), found[KiB] = {0};
    hipStream_t fork = new_queue(app);
    hipEvent_t join = arena_hip_event(app, hipEventDisableTiming);
    /* A fork that its capture has kept would bring the old graph's nodes into the next. */
    for (int round = runtime.end_keeps_forks; round < 2; round++) {
        arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
        fork_capture(queue, fork, memory);
        CHECK(!hipEventRecord(join, fork) && !hipStreamWaitEvent(queue, join, 0));
        hipGraphExec_t exec = arena_hip_graph_exec(app, arena_hip_end_capture(app, queue));
        CHECK(arena_hip_try(app, hipMemsetAsync(memory, 0, KiB, queue)));
        CHECK(arena_hip_try(app, hipGraphLaunch(exec, queue)));
        check_ends_are_complete();
        CHECK(arena_hip_try(app, hipMemcpy(found, memory, KiB, hipMemcpyDeviceToHost)));
        CHECK(found[0] == 1 && found[HALF] == 2);
    }
}

TEST(an_end_with_a_fork_not_joined_leaves_the_stream_usable)
{
    void *memory = arena_hip_malloc(app, KiB);
    FOR_EACH_MODE () {
        arena_hip_begin_capture(app, queue, *mode);
        fork_capture(queue, new_queue(app), memory);
        /* Where the runtime could not recover from the error, the library lets the fork pass. */
        CHECK_EQUAL(!arena_hip_end_capture(app, queue), runtime.invalidates_captures);
        if (runtime.invalidates_captures)
            CHECK_FAILURE(app, GPUSCOPE_RUNTIME_ERROR, "Unjoined");
        check_stream_works(queue, memory);
        check_ends_are_complete();
    }
}

TEST(a_capture_that_was_invalidated_is_over_after_its_end_or_its_arenas)
{
    NEEDS_INVALIDATION();
    void *memory = arena_hip_malloc(app, KiB);
    FOR_EACH_MODE () {
        for (int way = 0; way < 3; way++) {
            gpuscope_arena *scope = arena_begin(app);
            arena_hip_malloc(scope, MiB);
            arena_hip_begin_capture(scope, queue, *mode);
            invalidate(queue);
            if (way == 0) {
                CHECK(!arena_hip_end_capture(scope, queue));
                CHECK_FAILURE(scope, GPUSCOPE_RUNTIME_ERROR, "Invalidated");
                check_stream_works(queue, memory);
            } else if (way == 1) {
                fail_to_end(queue);
            }
            CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
            CHECK_EQUAL(counters().total.bytes, KiB);
            check_stream_works(queue, memory);
        }
    }
    check_ends_are_complete();
}

TEST(the_programs_own_failed_end_of_an_unjoined_capture_is_not_repeated)
{
    SKIP_UNLESS(runtime.invalidates_captures, "ROCm before 6.2 cannot leave a capture whose end has failed");
    void *memory = arena_hip_malloc(app, KiB);
    FOR_EACH_MODE () {
        gpuscope_arena *scope = arena_begin(app);
        arena_hip_begin_capture(scope, queue, *mode);
        fork_capture(queue, new_queue(scope), memory);
        fail_to_end(queue);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        check_stream_works(queue, memory);
    }
}

TEST(a_raw_capture_that_was_invalidated_and_ended_holds_nothing_up)
{
    NEEDS_INVALIDATION();
    FOR_EACH_MODE () {
        for (unsigned flags = hipStreamDefault; flags <= hipStreamNonBlocking; flags++) {
            hipStream_t stream = arena_hip_stream(app, flags);
            CHECK_EQUAL(hipStreamBeginCapture(stream, *mode), hipSuccess);
            invalidate(stream);
            fail_to_end(stream);
            check_ends_are_complete();
            CHECK_EQUAL(arena_release(app, stream), GPUSCOPE_OK);
            CHECK_EQUAL(live_objects("stream"), 1);
        }
    }
}

TEST(a_scope_that_ends_in_an_invalidated_capture_loses_nothing)
{
    NEEDS_INVALIDATION();
    for (unsigned flags = hipStreamDefault; flags <= hipStreamNonBlocking; flags++) {
        gpuscope_arena *parent = arena_begin(app), *scope = arena_begin(parent);
        hipStream_t stream = arena_hip_stream(parent, flags);
        arena_hip_malloc(scope, MiB);
        CHECK_EQUAL(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal), hipSuccess);
        invalidate(stream);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        fail_to_end(stream);
        CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
        CHECK_EQUAL(counters().total.bytes, 0);
    }
}

TEST(a_root_abandons_a_raw_capture_in_any_state)
{
    FOR_EACH_MODE () {
        for (int way = 0; way < (runtime.invalidates_captures ? 3 : 1); way++) {
            gpuscope_arena *root = quiet_root();
            hipStream_t fork = arena_hip_stream(root, 0), stream = arena_hip_stream(root, 0);
            void *memory = arena_hip_malloc(root, MiB);
            CHECK_EQUAL(hipStreamBeginCapture(stream, *mode), hipSuccess);
            fork_capture(stream, fork, memory);
            if (way > 0)
                invalidate(stream);
            if (way > 1)
                fail_to_end(stream);
            CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
            CHECK(counters().total.bytes == 0 && live_objects("stream") == 1);
            check_stream_works(queue, arena_hip_malloc(app, KiB));
            end_app(GPUSCOPE_OK);
            begin_app();
        }
    }
}

TEST(a_root_that_abandons_one_capture_does_not_end_another_twice)
{
    NEEDS_INVALIDATION();
    FOR_EACH_MODE () {
        gpuscope_arena *root = quiet_root();
        hipStream_t ended = new_queue(root), active = new_queue(root);
        arena_hip_malloc(root, MiB);
        CHECK_EQUAL(hipStreamBeginCapture(ended, *mode), hipSuccess);
        invalidate(ended);
        fail_to_end(ended);
        CHECK_EQUAL(hipStreamBeginCapture(active, *mode), hipSuccess);
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
        CHECK(counters().total.bytes == 0 && live_objects("stream") == 1);
    }
}

#ifdef SIMULATED
TEST(a_wait_that_meets_a_new_capture_fails_and_records_nothing_in_it)
{
    SKIP_UNLESS(runtime.refuses_wait_in_capture, "ROCm before 5.5 waits for a capturing stream");
    gpuscope_arena *scope = arena_begin(app);
    bool ran = false;
    borrow(scope, queue);
    arena_defer(scope, note_run, &ran);
    slow_work(queue);
    mark();
    sim_capture_before_wait();
    CHECK(arena_end(scope) != GPUSCOPE_OK);
    CHECK(!ran && spy_find("hipEventRecord", queue, 0) < 0);
    CHECK_CONTAINS(failure_log(), "hipStreamSynchronize");
    CHECK(claim_failures() > 0);
    end_app(GPUSCOPE_OK);
}
#endif
