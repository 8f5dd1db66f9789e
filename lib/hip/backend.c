/* Errors, waits and fences on HIP streams. */
#include "hip.h"

enum {
    LATE_FREES_NS = 200000000
};

static gpuscope_status status_of(int error)
{
    switch (error) {
    case hipErrorOutOfMemory:
        return GPUSCOPE_OUT_OF_MEMORY;
    case hipErrorNoDevice:
    case hipErrorInsufficientDriver:
        return GPUSCOPE_NO_DEVICE;
    case hipErrorNotSupported:
        return GPUSCOPE_UNSUPPORTED;
    case hipErrorFileNotFound:
    case hipErrorInvalidImage:
    case hipErrorInvalidKernelFile:
    case hipErrorNoBinaryForGpu:
    case hipErrorSharedObjectInitFailed:
        return GPUSCOPE_BUILD_FAILED;
    default:
        return GPUSCOPE_RUNTIME_ERROR;
    }
}

static int code_of(gpuscope_status status, const char *missing)
{
    (void)missing;
    switch (status) {
    case GPUSCOPE_OUT_OF_MEMORY:
    case GPUSCOPE_OVER_BUDGET:
        return hipErrorOutOfMemory;
    case GPUSCOPE_NO_DEVICE:
        return hipErrorNoDevice;
    case GPUSCOPE_UNSUPPORTED:
        return hipErrorNotSupported;
    case GPUSCOPE_INVALID:
        return hipErrorInvalidValue;
    case GPUSCOPE_BUILD_FAILED:
        return hipErrorInvalidImage;
    default:
        return hipErrorUnknown;
    }
}

static const char *error_name(int error)
{
    const char *name = gpuscope_hip_has_runtime(NULL) ? DRIVER(hipGetErrorName)((hipError_t)error) : NULL;
    return name ? name : "an unknown HIP error";
}

bool gpuscope_hip_tried_(const char *site, gpuscope_arena *arena, long long code, const char *text)
{
    return core.tried(GPUSCOPE_CALL("arena_hip_try"), code, text);
}

bool gpuscope_hip_launched_(const char *site, gpuscope_arena *arena, hipError_t error, const char *text)
{
    return core.tried(GPUSCOPE_CALL("arena_hip_launch"), error, text);
}

hipError_t gpuscope_hip_end(const char *site, gpuscope_arena *arena)
{
    return (hipError_t)core.end(GPUSCOPE_CALL("arena_hip_end"));
}

bool gpuscope_hip_wait_device(const gpuscope_call *call, const known_context *domain)
{
    gpuscope_hip_visit visit;
    return TRY(call, domain, hipDeviceSynchronize, ());
}

static gpuscope_progress finish_device(const gpuscope_call *call, void *domain)
{
    gpuscope_hip_visit visit;
    const int error = UNDER(call, domain, hipDeviceSynchronize, ());
    if (error == hipErrorStreamCaptureUnsupported || error == hipErrorStreamCaptureImplicit ||
        error == hipErrorStreamCaptureInvalidated)
        return FENCE_AHEAD;
    return succeeded(call, error, "hipDeviceSynchronize") ? FENCE_PASSED : FENCE_BROKEN;
}

/* On AMD a thread of the runtime gives the memory of queued frees up, some time after a wait has returned. */
static bool trim(const gpuscope_call *call, void *state)
{
    gpuscope_hip_visit visit;
    known_context *domain = state;
    hipMemPool_t pool = NULL;
    if (domain->has_async_memory && TRY(call, domain, hipDeviceGetMemPool, (&pool, domain->device)))
        TRY(call, domain, hipMemPoolTrimTo, (pool, 0));
    const uint64_t now = core.nanoseconds();
    uint64_t not_trimmed = UINT64_MAX;
    atomic_compare_exchange_strong(&domain->late_frees_until, &not_trimmed, now + LATE_FREES_NS);
    return now < domain->late_frees_until;
}

static void drop_fence(const gpuscope_call *call, void *state, void *fence)
{
    gpuscope_hip_visit visit;
    known_stream *queue = state;
    hipEvent_t surplus = atomic_exchange(&queue->spare_event, fence);
    if (surplus)
        TRY(call, queue->domain, hipEventDestroy, (surplus));
}

static void *set_fence(const gpuscope_call *call, void *state)
{
    gpuscope_hip_visit visit;
    known_stream *queue = state;
    /* An event of a stuck stream would draw each stream that waits for it into the old capture. */
    if (is_off_limits(call, queue) || gpuscope_hip_is_stuck(call, queue))
        return NULL;
    hipEvent_t event = atomic_exchange(&queue->spare_event, NULL);
    if (!event && !TRY(call, queue->domain, hipEventCreateWithFlags, (&event, hipEventDisableTiming)))
        return NULL;
    /* An event that was never recorded counts as complete. */
    if (TRY_LIGHTLY(call, queue->domain, hipEventRecord, (event, queue->stream)))
        return event;
    drop_fence(call, queue, event);
    return NULL;
}

static bool is_idle(const gpuscope_call *call, void *state)
{
    gpuscope_hip_visit visit;
    const known_stream *queue = state;
    return queue->stream && !gpuscope_hip_is_stuck(call, queue) &&
           UNDER(call, queue->domain, hipStreamQuery, (queue->stream)) == hipSuccess;
}

/* Beside a global capture, ROCm before 6.1 refuses waits even in relaxed mode, but not queries. */
static bool is_refused(int error)
{
    return error == hipErrorStreamCaptureUnsupported;
}

static gpuscope_progress poll_fence(const gpuscope_call *call, void *state, void *fence, bool block)
{
    gpuscope_hip_visit visit;
    const known_stream *queue = state;
    int error = block ? UNDER(call, queue->domain, hipEventSynchronize, (fence)) : hipSuccess;
    if (block && !is_refused(error))
        return succeeded(call, error, "hipEventSynchronize") ? FENCE_PASSED : FENCE_BROKEN;
    for (unsigned rounds = 0;
         (error = UNDER(call, queue->domain, hipEventQuery, (fence))) == hipErrorNotReady;
         core.pause(&rounds)) {
        if (!block)
            return FENCE_AHEAD;
    }
    return succeeded(call, error, "hipEventQuery") ? FENCE_PASSED : FENCE_BROKEN;
}

static bool wait_for_a_fence(const gpuscope_call *call, known_stream *queue)
{
    void *fence = set_fence(call, queue);
    const bool passed = fence && poll_fence(call, queue, fence, true) == FENCE_PASSED;
    if (fence)
        drop_fence(call, queue, fence);
    return passed;
}

/* An event on any blocking stream comes behind the null stream's earlier work. */
static bool wait_on_a_new_stream(const gpuscope_call *call, known_context *domain)
{
    gpuscope_hip_visit visit;
    known_stream blocking = {.domain = domain};
    if (!TRY(call, domain, hipStreamCreateWithFlags, (&blocking.stream, hipStreamDefault)))
        return false;
    const bool passed = wait_for_a_fence(call, &blocking);
    /* With no new spare, this destroys the event. */
    drop_fence(call, &blocking, NULL);
    TRY(call, domain, hipStreamDestroy, (blocking.stream));
    return passed;
}

bool gpuscope_hip_wait_stream(const gpuscope_call *call, known_stream *queue)
{
    gpuscope_hip_visit visit;
    if (gpuscope_hip_is_elsewhere(queue))
        return gpuscope_hip_wait_device(call, queue->domain);
    if (is_off_limits(call, queue))
        return wait_on_a_new_stream(call, queue->domain);
    const int error = UNDER(call, queue->domain, hipStreamSynchronize, (queue->stream));
    if (!is_refused(error) || gpuscope_hip_capture_of(call, queue) != CAPTURE_NONE)
        return succeeded(call, error, "hipStreamSynchronize");
    return wait_for_a_fence(call, queue);
}

static bool finish(const gpuscope_call *call, void *queue, bool after_termination)
{
    (void)after_termination;
    return gpuscope_hip_wait_stream(call, queue);
}

static bool order(const gpuscope_call *call, void *state, void *fence)
{
    gpuscope_hip_visit visit;
    const known_stream *queue = state;
    return !is_off_limits(call, queue) && !gpuscope_hip_is_stuck(call, queue) &&
           TRY_LIGHTLY(call, queue->domain, hipStreamWaitEvent, (queue->stream, fence, 0));
}

static void abandon_capture(const gpuscope_call *call, void *queue)
{
    gpuscope_hip_drop_capture(call, queue, NULL);
}

const gpuscope_backend gpuscope_hip_backend = {
    .has_peers = true,
    .status_of = status_of,
    .code_of = code_of,
    .error_name = error_name,
    .meet_queue = gpuscope_hip_meet_stream,
    .finish = finish,
    .fence = set_fence,
    .poll = poll_fence,
    .drop_fence = drop_fence,
    .order = order,
    .is_idle = is_idle,
    .finish_domain = finish_device,
    .trim = trim,
    .capture_of = gpuscope_hip_capture_of,
    .abandon_capture = abandon_capture,
    /* Its fences are out of reach too: on AMD an event reads its stream, which may have died with its thread.
     */
    .is_elsewhere = gpuscope_hip_is_elsewhere,
    .key_of = gpuscope_hip_key_of,
};
