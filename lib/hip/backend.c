/* Errors, waits and fences on HIP streams. */
#include "hip.h"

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

static const char *error_name(int error)
{
    const char *name = gpuscope_hip_has_runtime(NULL) ? DRIVER(hipGetErrorName)((hipError_t)error) : NULL;
    return name ? name : "an unknown HIP error";
}

bool gpuscope_hip_tried_(const char *site, gpuscope_arena *arena, int error, const char *text)
{
    return error == hipSuccess ||
           (error != GPUSCOPE_SKIPPED_ &&
            gpuscope_check(GPUSCOPE_CALL("arena_hip_try"), BACKEND, error, "%s", text));
}

static int wait_device(const gpuscope_call *call, gpuscope_domain *domain)
{
    gpuscope_hip_visit visit;
    return UNDER(call, domain, hipDeviceSynchronize, ());
}

bool gpuscope_hip_wait_device(const gpuscope_call *call, gpuscope_domain *domain)
{
    return succeeded(call, BACKEND, wait_device(call, domain), "hipDeviceSynchronize");
}

static void trim(const gpuscope_call *call, gpuscope_domain *domain)
{
    gpuscope_hip_visit visit;
    const gpuscope_hip_domain *own = (const gpuscope_hip_domain *)domain;
    hipMemPool_t pool = NULL;
    if (own->has_async_memory && TRY(call, domain, hipDeviceGetMemPool, (&pool, own->device)))
        TRY(call, domain, hipMemPoolTrimTo, (pool, 0));
}

static void drop_fence(const gpuscope_call *call, gpuscope_queue *queue, void *fence)
{
    gpuscope_hip_visit visit;
    hipEvent_t surplus = atomic_exchange(&((gpuscope_hip_queue *)queue)->spare_event, fence);
    if (surplus)
        TRY(call, queue->domain, hipEventDestroy, (surplus));
}

static void *set_fence(const gpuscope_call *call, gpuscope_queue *queue)
{
    gpuscope_hip_visit visit;
    /* An event of a stuck stream would draw each stream that waits for it into the old capture. */
    if (gpuscope_hip_is_elsewhere(queue) || gpuscope_hip_is_stuck(call, queue))
        return NULL;
    hipEvent_t event = atomic_exchange(&((gpuscope_hip_queue *)queue)->spare_event, NULL);
    if (!event && !TRY(call, queue->domain, hipEventCreateWithFlags, (&event, hipEventDisableTiming)))
        return NULL;
    /* An event that was never recorded counts as complete. */
    if (TRY_LIGHTLY(call, queue->domain, hipEventRecord, (event, stream_of(queue))))
        return event;
    drop_fence(call, queue, event);
    return NULL;
}

/* Beside a global capture, ROCm before 6.1 refuses waits even in relaxed mode, but not queries. */
static bool is_refused(int error)
{
    return error == hipErrorStreamCaptureUnsupported;
}

static gpuscope_progress poll_fence(const gpuscope_call *call, gpuscope_queue *queue, void *fence, bool block)
{
    gpuscope_hip_visit visit;
    /* On AMD an event reads its stream, which may have died with its thread. */
    if (gpuscope_hip_is_elsewhere(queue))
        return FENCE_BROKEN;
    int error = block ? UNDER(call, queue->domain, hipEventSynchronize, (fence)) : hipSuccess;
    if (block && !is_refused(error))
        return succeeded(call, BACKEND, error, "hipEventSynchronize") ? FENCE_PASSED : FENCE_BROKEN;
    for (unsigned rounds = 0;
         (error = UNDER(call, queue->domain, hipEventQuery, (fence))) == hipErrorNotReady;
         gpuscope_pause(&rounds)) {
        if (!block)
            return FENCE_AHEAD;
    }
    return succeeded(call, BACKEND, error, "hipEventQuery") ? FENCE_PASSED : FENCE_BROKEN;
}

bool gpuscope_hip_wait_stream(const gpuscope_call *call, gpuscope_queue *queue)
{
    gpuscope_hip_visit visit;
    if (gpuscope_hip_is_elsewhere(queue))
        return gpuscope_hip_wait_device(call, queue->domain);
    const int error = UNDER(call, queue->domain, hipStreamSynchronize, (stream_of(queue)));
    if (!is_refused(error) || gpuscope_hip_capture_of(call, queue) != CAPTURE_NONE)
        return succeeded(call, BACKEND, error, "hipStreamSynchronize");
    void *fence = set_fence(call, queue);
    const bool passed = fence && poll_fence(call, queue, fence, true) == FENCE_PASSED;
    if (fence)
        drop_fence(call, queue, fence);
    return passed;
}

static bool order(const gpuscope_call *call, gpuscope_queue *queue, void *fence)
{
    gpuscope_hip_visit visit;
    return !gpuscope_hip_is_elsewhere(queue) && !gpuscope_hip_is_stuck(call, queue) &&
           TRY_LIGHTLY(call, queue->domain, hipStreamWaitEvent, (stream_of(queue), fence, 0));
}

static void abandon_capture(const gpuscope_call *call, gpuscope_queue *queue)
{
    gpuscope_hip_drop_capture(call, queue, NULL);
}

const gpuscope_backend gpuscope_hip_backend = {
    .has_peers = true,
    .status_of = status_of,
    .error_name = error_name,
    .meet_queue = gpuscope_hip_meet_stream,
    .wait = gpuscope_hip_wait_stream,
    .fence = set_fence,
    .poll = poll_fence,
    .drop_fence = drop_fence,
    .order = order,
    .wait_domain = wait_device,
    .wait_domain_call = "hipDeviceSynchronize",
    .trim = trim,
    .capture_of = gpuscope_hip_capture_of,
    .abandon_capture = abandon_capture,
};
