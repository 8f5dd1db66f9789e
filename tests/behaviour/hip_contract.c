/* What the library relies on HIP to do, in raw calls. These run on the double as each runtime, and on the
 * real ones, so the double cannot drift from them unseen. */
#include "hip_device.h"

#define SUCCEEDS(call) CHECK_EQUAL(call, hipSuccess)
#define NONE hipStreamCaptureStatusNone
#define ACTIVE hipStreamCaptureStatusActive
#define INVALIDATED hipStreamCaptureStatusInvalidated

static hipStream_t capturing_stream(unsigned flags, hipStreamCaptureMode mode)
{
    hipStream_t stream = NULL;
    SUCCEEDS(hipStreamCreateWithFlags(&stream, flags));
    SUCCEEDS(hipStreamBeginCapture(stream, mode));
    return stream;
}

/* Ends its capture, whatever has become of that, and destroys it. */
static hipError_t discard(hipStream_t stream)
{
    hipGraph_t graph = NULL;
    const hipError_t error = hipStreamEndCapture(stream, &graph);
    if (error == hipSuccess)
        SUCCEEDS(hipGraphDestroy(graph));
    SUCCEEDS(hipStreamDestroy(stream));
    (void)hipGetLastError();
    return error;
}

static void set_mode(hipStreamCaptureMode mode)
{
#ifdef __HIP_PLATFORM_NVIDIA__
    CHECK_EQUAL(cudaThreadExchangeStreamCaptureMode(&mode), cudaSuccess);
#else
    SUCCEEDS(hipThreadExchangeStreamCaptureMode(&mode));
#endif
}

static hipEvent_t recorded_on(hipStream_t stream)
{
    hipEvent_t event = NULL;
    SUCCEEDS(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    SUCCEEDS(hipEventRecord(event, stream));
    return event;
}

static bool null_stream_shows_a_capture(void)
{
    hipStreamCaptureStatus status = NONE;
    const hipError_t error = hipStreamIsCapturing(NULL, &status);
    CHECK(error == hipErrorStreamCaptureImplicit || (error == hipSuccess && status == NONE));
    return error != hipSuccess;
}

TEST(contract_a_success_may_erase_the_last_error)
{
    int device = 0;
    CHECK_EQUAL(hipSetDevice(99), hipErrorInvalidDevice);
    CHECK_EQUAL(hipPeekAtLastError(), hipErrorInvalidDevice);
    CHECK_EQUAL(hipPeekAtLastError(), hipErrorInvalidDevice);
    SUCCEEDS(hipGetDevice(&device));
    CHECK_EQUAL(hipGetLastError(), runtime.success_erases_error ? hipSuccess : hipErrorInvalidDevice);
    SUCCEEDS(hipGetLastError());
}

TEST(contract_an_event_is_complete_until_recorded_and_then_follows_its_stream)
{
    hipEvent_t event = NULL;
    SUCCEEDS(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    SUCCEEDS(hipEventQuery(event));
    hold(queue);
    const work held = quick_write(queue, DEVICE_MEMORY, arena_hip_malloc(app, KiB), 1);
    SUCCEEDS(hipEventRecord(event, queue));
    CHECK_EQUAL(hipEventQuery(event), hipErrorNotReady);
    CHECK_EQUAL(hipGetLastError(), runtime.success_erases_error ? hipErrorNotReady : hipSuccess);
    resume();
    SUCCEEDS(hipEventSynchronize(event));
    CHECK(is_finished(held));
    SUCCEEDS(hipEventDestroy(event));
}

TEST(contract_a_stream_that_waits_for_an_event_follows_its_work_on_any_device)
{
    for (int device = 0; device < device_count && device < 2; device++) {
        SUCCEEDS(hipSetDevice(device));
        hipStream_t follower = raw_queue();
        SUCCEEDS(hipSetDevice(0));
        const work earlier = slow_work(queue);
        hipEvent_t event = recorded_on(queue);
        SUCCEEDS(hipStreamWaitEvent(follower, event, 0));
        /* The library records its event again at once. */
        SUCCEEDS(hipEventRecord(event, NULL));
        destroy_raw_queue(follower);
        CHECK(is_finished(earlier));
        SUCCEEDS(hipEventDestroy(event));
    }
}

TEST(contract_the_null_stream_follows_only_blocking_streams_and_a_device_wait_follows_all)
{
    hipStream_t blocking = NULL;
    SUCCEEDS(hipStreamCreateWithFlags(&blocking, hipStreamDefault));
    const work followed = slow_work(blocking);
    finish(NULL);
    CHECK(is_finished(followed));
    hold(queue);
    const work held = slow_work(queue);
    hipEvent_t event = recorded_on(NULL);
    SUCCEEDS(hipEventSynchronize(event));
    CHECK(!is_finished(held));
    resume();
    SUCCEEDS(hipDeviceSynchronize());
    CHECK(is_finished(held));
    CHECK(!hipEventDestroy(event) && !hipStreamDestroy(blocking));
}

TEST(contract_handles_tell_their_device_and_a_context_changes_none)
{
    NEEDS_TWO_DEVICES();
    hipCtx_t context = NULL;
    int current = -1;
    SUCCEEDS(hipDevicePrimaryCtxRetain(&context, 1));
    CHECK(!hipGetDevice(&current) && current == 0);
    SUCCEEDS(hipSetDevice(1));
    hipStream_t stream = raw_queue();
    void *memory = raw_memory(KiB);
    SUCCEEDS(hipSetDevice(0));
    hipPointerAttribute_t attributes = {.device = -1};
    CHECK(!hipPointerGetAttributes(&attributes, memory) && attributes.device == 1);
#ifdef __HIP_PLATFORM_AMD__
    CHECK_EQUAL(hipGetStreamDeviceId(stream), 1);
#endif
    hipEvent_t of_device_0 = recorded_on(queue);
    CHECK_EQUAL(hipEventRecord(of_device_0, stream), hipErrorInvalidHandle);
    (void)hipGetLastError();
    SUCCEEDS(hipSetDevice(1));
    free_raw_memory(memory);
    destroy_raw_queue(stream);
    CHECK(!hipSetDevice(0) && !hipEventDestroy(of_device_0) && !hipDevicePrimaryCtxRelease(1));
}

TEST(contract_a_global_capture_forbids_allocation)
{
    hipStream_t stream = capturing_stream(hipStreamNonBlocking, hipStreamCaptureModeGlobal);
    void *memory = NULL;
    CHECK_EQUAL(hipMalloc(&memory, KiB), hipErrorStreamCaptureUnsupported);
    CHECK_EQUAL(capture_status(stream), runtime.invalidates_captures ? INVALIDATED : ACTIVE);
    discard(stream);
}

TEST(contract_relaxed_mode_allows_calls_beside_a_global_capture)
{
    hipStream_t stream = capturing_stream(hipStreamNonBlocking, hipStreamCaptureModeGlobal);
    set_mode(hipStreamCaptureModeRelaxed);
    void *memory = raw_memory(KiB), *pinned = NULL, *managed = NULL;
    SUCCEEDS(hipHostMalloc(&pinned, KiB, 0));
    hipModule_t module = NULL;
    SUCCEEDS(hipModuleLoad(&module, CODE_OBJECT));
    hipEvent_t event = recorded_on(queue);
    const hipError_t waited = runtime.refuses_relaxed_waits ? hipErrorStreamCaptureUnsupported : hipSuccess;
    CHECK_EQUAL(hipStreamSynchronize(queue), waited);
    CHECK_EQUAL(hipEventSynchronize(event), waited);
    const hipError_t progress = hipEventQuery(event);
    CHECK(progress == hipSuccess || (progress == hipErrorNotReady && waited != hipSuccess));
    SUCCEEDS(hipEventDestroy(event));
    if (runtime.release != CUDA) {
        free_raw_memory(memory);
        memory = NULL;
    }
    CHECK_EQUAL(hipMallocManaged(&managed, KiB, hipMemAttachGlobal),
                runtime.refuses_managed_memory ? hipErrorStreamCaptureUnsupported : hipSuccess);
    set_mode(hipStreamCaptureModeGlobal);
    SUCCEEDS(discard(stream));
    CHECK(!hipFree(memory) && !hipFree(managed) && !hipHostFree(pinned) && !hipModuleUnload(module));
}

TEST(contract_no_mode_allows_a_wait_for_a_capturing_stream_or_its_device)
{
    for (int for_device = 0; for_device < 2; for_device++) {
        hipStream_t stream = capturing_stream(hipStreamNonBlocking, hipStreamCaptureModeRelaxed);
        set_mode(hipStreamCaptureModeRelaxed);
        const bool refused = for_device ? runtime.invalidates_captures : runtime.refuses_wait_in_capture;
        CHECK_EQUAL(for_device ? hipDeviceSynchronize() : hipStreamSynchronize(stream),
                    refused ? hipErrorStreamCaptureUnsupported : hipSuccess);
        set_mode(hipStreamCaptureModeGlobal);
        CHECK_EQUAL(capture_status(stream), runtime.invalidates_captures ? INVALIDATED : ACTIVE);
        discard(stream);
    }
}

TEST(contract_an_earlier_event_of_a_capturing_stream_may_be_out_of_reach)
{
    hipStream_t stream = raw_queue();
    hipEvent_t event = recorded_on(stream);
    finish(stream);
    SUCCEEDS(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    CHECK_EQUAL(hipEventQuery(event), runtime.captures_earlier_events ? hipErrorCapturedEvent : hipSuccess);
    CHECK_EQUAL(capture_status(stream), runtime.captures_earlier_events ? INVALIDATED : ACTIVE);
    SUCCEEDS(hipEventDestroy(event));
    discard(stream);
}

TEST(contract_the_null_stream_shows_some_captures_of_blocking_streams)
{
    hipStream_t stream = capturing_stream(hipStreamNonBlocking, hipStreamCaptureModeRelaxed);
    CHECK(!null_stream_shows_a_capture());
    SUCCEEDS(discard(stream));
    stream = capturing_stream(hipStreamDefault, hipStreamCaptureModeRelaxed);
    CHECK_EQUAL(null_stream_shows_a_capture(), runtime.null_stream_shows_active);
    CHECK_EQUAL(capture_status(stream), ACTIVE);
    if (runtime.invalidates_captures) {
        CHECK(hipStreamSynchronize(stream) != hipSuccess);
        CHECK_EQUAL(null_stream_shows_a_capture(), runtime.null_stream_shows_invalidated);
        CHECK(hipDeviceSynchronize() != hipSuccess);
    }
    discard(stream);
}

TEST(contract_a_capture_of_a_blocking_stream_may_forbid_the_null_stream)
{
    hipStream_t stream = capturing_stream(hipStreamDefault, hipStreamCaptureModeRelaxed);
    CHECK_EQUAL(hipStreamSynchronize(NULL) != hipSuccess, runtime.captures_block_null_stream);
    CHECK_EQUAL(discard(stream) != hipSuccess, runtime.captures_block_null_stream);
}

TEST(contract_an_invalidated_capture_may_outlast_its_end_until_a_new_one_replaces_it)
{
    NEEDS_INVALIDATION();
    hipStream_t stream = capturing_stream(hipStreamDefault, hipStreamCaptureModeGlobal);
    hipGraph_t graph = NULL;
    CHECK(hipStreamSynchronize(stream) != hipSuccess);
    CHECK_EQUAL(hipStreamEndCapture(stream, &graph), hipErrorStreamCaptureInvalidated);
    CHECK_EQUAL(capture_status(stream), runtime.failed_end_keeps_capture ? INVALIDATED : NONE);
    CHECK_EQUAL(hipStreamSynchronize(stream) != hipSuccess, runtime.failed_end_keeps_capture);
    SUCCEEDS(hipDeviceSynchronize());
    free_raw_memory(raw_memory(KiB));
    SUCCEEDS(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    CHECK(!hipStreamEndCapture(stream, &graph) && !hipGraphDestroy(graph));
    (void)hipGetLastError();
    destroy_raw_queue(stream);
}

TEST(contract_an_unjoined_capture_may_outlast_its_end)
{
    void *memory = raw_memory(KiB);
    hipStream_t fork = raw_queue(),
                stream = capturing_stream(hipStreamNonBlocking, hipStreamCaptureModeGlobal);
    fork_capture(stream, fork, memory);
    CHECK_EQUAL(capture_status(fork), ACTIVE);
    hipGraph_t graph = NULL;
    CHECK_EQUAL(hipStreamEndCapture(fork, &graph) != hipSuccess, true);
    CHECK(hipStreamEndCapture(stream, &graph) != hipSuccess);
    CHECK_EQUAL(capture_status(stream), runtime.failed_end_keeps_capture ? ACTIVE : NONE);
    SUCCEEDS(hipStreamDestroy(fork));
    CHECK_EQUAL(discard(stream),
                runtime.failed_end_keeps_capture ? hipErrorStreamCaptureWrongThread : hipErrorIllegalState);
    free_raw_memory(memory);
}

#ifdef __HIP_PLATFORM_AMD__
TEST(contract_a_leaf_that_left_the_dependencies_excuses_every_fork)
{
    void *memory = raw_memory(KiB);
    hipStream_t fork = raw_queue(),
                stream = capturing_stream(hipStreamNonBlocking, hipStreamCaptureModeGlobal);
    fork_capture(stream, fork, memory);
    hipStreamCaptureStatus status = NONE;
    hipGraph_t graph = NULL;
    hipGraphNode_t nodes[2];
    size_t count = 2;
    SUCCEEDS(hipStreamGetCaptureInfo_v2(stream, &status, &(unsigned long long){0}, &graph, NULL, NULL));
    CHECK(!hipGraphGetNodes(graph, nodes, &count) && count == 2);
    SUCCEEDS(hipStreamUpdateCaptureDependencies(stream, &nodes[1], 1, hipStreamSetCaptureDependencies));
    SUCCEEDS(hipStreamUpdateCaptureDependencies(stream, NULL, 0, hipStreamSetCaptureDependencies));
    SUCCEEDS(discard(stream));
    SUCCEEDS(hipStreamDestroy(fork));
    free_raw_memory(memory);
}
#endif

TEST(contract_a_fork_may_outlast_the_end_of_a_joined_capture)
{
    void *memory = raw_memory(KiB);
    hipStream_t fork = raw_queue(),
                stream = capturing_stream(hipStreamNonBlocking, hipStreamCaptureModeGlobal);
    fork_capture(stream, fork, memory);
    hipEvent_t join = recorded_on(fork);
    CHECK(!hipStreamWaitEvent(stream, join, 0) && !hipMemsetAsync(memory, 0, KiB, stream));
    hipGraph_t graph = NULL;
    CHECK(!hipStreamEndCapture(stream, &graph) && !hipGraphDestroy(graph));
    CHECK_EQUAL(capture_status(stream), NONE);
    CHECK_EQUAL(capture_status(fork), runtime.end_keeps_forks ? ACTIVE : NONE);
    CHECK(!hipEventDestroy(join) && !hipStreamDestroy(fork) && !hipStreamDestroy(stream));
    free_raw_memory(memory);
}

TEST(contract_the_device_says_whether_it_has_async_memory)
{
    int has_pools = -1;
    SUCCEEDS(hipDeviceGetAttribute(&has_pools, hipDeviceAttributeMemoryPoolsSupported, 0));
    CHECK_EQUAL(has_pools, runtime.has_async_memory);
}

TEST(contract_async_calls_may_be_refused_beside_a_blocking_capture_and_hip_free_takes_that_memory)
{
    NEEDS_ASYNC_MEMORY();
    void *first = NULL, *second = NULL;
    SUCCEEDS(hipMallocAsync(&first, KiB, queue));
    hipStream_t stream = capturing_stream(hipStreamDefault, hipStreamCaptureModeGlobal);
    set_mode(hipStreamCaptureModeRelaxed);
    const hipError_t expected =
        runtime.refuses_async_beside_capture ? hipErrorStreamCaptureUnsupported : hipSuccess;
    CHECK_EQUAL(hipMallocAsync(&second, KiB, queue), expected);
    CHECK_EQUAL(hipFreeAsync(first, queue), expected);
    set_mode(hipStreamCaptureModeGlobal);
    SUCCEEDS(discard(stream));
    finish(queue);
    free_raw_memory(expected == hipSuccess ? second : first);
}

TEST(contract_an_async_free_takes_plain_memory_behind_its_work)
{
    NEEDS_ASYNC_MEMORY();
    void *memory = raw_memory(MiB);
    slow_write(queue, DEVICE_MEMORY, memory, 1);
    SUCCEEDS(hipFreeAsync(memory, queue));
    finish(queue);
}
