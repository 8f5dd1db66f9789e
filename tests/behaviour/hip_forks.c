/* Captures that reach a second stream, which ROCm 5 handles badly. */
#include "hip_device.h"

/* ROCm 5.2 takes a capture for joined only if work follows the join. */
static void fork_and_join(gpuscope_arena *arena, hipStream_t fork, void *memory)
{
    hipEvent_t join = arena_hip_event(arena, hipEventDisableTiming);
    fork_capture(queue, fork, memory);
    CHECK(!hipEventRecord(join, fork) && !hipStreamWaitEvent(queue, join, 0));
    CHECK_EQUAL(hipMemsetAsync(memory, 3, KiB, queue), hipSuccess);
}

TEST(scratch_beside_a_former_fork_draws_no_stream_into_its_capture)
{
    void *memory = arena_hip_malloc(app, KiB), *fork = new_queue(app);
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    fork_and_join(app, fork, memory);
    CHECK(arena_hip_end_capture(app, queue));
    gpuscope_arena *scope = arena_begin(app);
    arena_hip_scratch(scope, queue, KiB);
    arena_hip_scratch(scope, fork, KiB);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(capture_status(queue), hipStreamCaptureStatusNone);
    quick_write(queue, DEVICE_MEMORY, memory, 7);
    check_value(queue, DEVICE_MEMORY, memory, 7);
}

TEST(a_scope_in_a_capture_can_own_the_events_that_it_records)
{
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    gpuscope_arena *scope = arena_begin(app);
    CHECK_EQUAL(hipEventRecord(arena_hip_event(scope, hipEventDisableTiming), queue), hipSuccess);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(live_objects("event"), runtime.end_writes_to_events);
    CHECK(arena_hip_end_capture(app, queue));
}

TEST(a_root_ends_cleanly_after_the_programs_own_capture_with_a_fork)
{
    void *memory = arena_hip_malloc(app, KiB), *fork = new_queue(app);
    hipGraph_t graph = NULL;
    CHECK_EQUAL(hipStreamBeginCapture(queue, hipStreamCaptureModeGlobal), hipSuccess);
    fork_and_join(app, fork, memory);
    CHECK(!hipStreamEndCapture(queue, &graph) && !hipGraphDestroy(graph));
    end_app(GPUSCOPE_OK);
}

TEST(a_capture_that_could_not_begin_on_a_former_fork_can_be_ended)
{
    SKIP_UNLESS(runtime.end_keeps_forks, "a fork leaves its capture");
    void *memory = arena_hip_malloc(app, KiB), *fork = new_queue(app);
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    fork_and_join(app, fork, memory);
    CHECK_EQUAL(arena_release(app, arena_hip_end_capture(app, queue)), GPUSCOPE_OK);
    arena_hip_begin_capture(app, fork, hipStreamCaptureModeGlobal);
    CHECK(!arena_hip_end_capture(app, fork));
    CHECK_FAILURE(app, GPUSCOPE_RUNTIME_ERROR, "hipStreamBeginCapture");
}

/* The double's graphs have no edges, and on NVIDIA such an end invalidates the capture. */
#if defined(__HIP_PLATFORM_AMD__) && !defined(SIMULATED)
static void *end_on_the_wrong_thread(void *unused)
{
    CHECK(!arena_hip_end_capture(app, queue));
    CHECK_FAILURE(app, GPUSCOPE_RUNTIME_ERROR, "WrongThread");
    return unused;
}

TEST(an_end_that_is_refused_leaves_the_order_of_the_capture_alone)
{
    void *memory = arena_hip_malloc(app, KiB), *fork = new_queue(app);
    hipEvent_t join = arena_hip_event(app, hipEventDisableTiming);
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    /* With one root, the graph gets no empty nodes. */
    CHECK_EQUAL(hipMemsetAsync(memory, 0, KiB, queue), hipSuccess);
    fork_capture(queue, fork, memory);
    on_new_thread(end_on_the_wrong_thread, NULL);
    CHECK(!arena_hip_end_capture(app, fork));
    CHECK_FAILURE(app, GPUSCOPE_RUNTIME_ERROR, "Unmatched");
    CHECK(!hipEventRecord(join, fork) && !hipStreamWaitEvent(queue, join, 0));
    CHECK_EQUAL(hipMemsetAsync(memory, 3, KiB, queue), hipSuccess);
    size_t edges = 0;
    CHECK_EQUAL(hipGraphGetEdges(arena_hip_end_capture(app, queue), NULL, NULL, &edges), hipSuccess);
    CHECK_EQUAL(edges, 4);
}
#endif
