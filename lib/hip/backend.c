/* Errors, waits, fences and captures on HIP streams. */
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

bool gpuscope_hip_wait_device(const gpuscope_call *call, gpuscope_domain *domain)
{
    gpuscope_hip_visit visit;
    return TRY(call, domain, hipDeviceSynchronize, ());
}

static bool wait_for(const gpuscope_call *call, gpuscope_queue *queue)
{
    gpuscope_hip_visit visit;
    if (gpuscope_hip_is_elsewhere(queue))
        return gpuscope_hip_wait_device(call, queue->domain);
    return TRY(call, queue->domain, hipStreamSynchronize, (stream_of(queue)));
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
    if (gpuscope_hip_is_elsewhere(queue))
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

static gpuscope_progress poll_fence(const gpuscope_call *call, gpuscope_queue *queue, void *fence, bool block)
{
    gpuscope_hip_visit visit;
    /* On AMD an event reads its stream, which may have died with its thread. */
    if (gpuscope_hip_is_elsewhere(queue))
        return FENCE_BROKEN;
    const int error = block ? UNDER(call, queue->domain, hipEventSynchronize, (fence))
                            : UNDER(call, queue->domain, hipEventQuery, (fence));
    if (error == hipErrorNotReady && !block)
        return FENCE_AHEAD;
    return gpuscope_check(call, BACKEND, error, block ? "hipEventSynchronize" : "hipEventQuery")
               ? FENCE_PASSED
               : FENCE_BROKEN;
}

static bool order(const gpuscope_call *call, gpuscope_queue *queue, void *fence)
{
    gpuscope_hip_visit visit;
    return !gpuscope_hip_is_elsewhere(queue) &&
           TRY_LIGHTLY(call, queue->domain, hipStreamWaitEvent, (stream_of(queue), fence, 0));
}

/* The one driver call of a warm scope, so it goes without a visit. */
static bool is_surely_answered(hipStream_t stream, bool *capturing)
{
#ifdef __HIP_PLATFORM_NVIDIA__
    /* Unlike the runtime's call, this never creates a context or sets the last error. */
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const bool answered = cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS;
    *capturing = status != CU_STREAM_CAPTURE_STATUS_NONE;
#else
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const bool answered = DRIVER(hipStreamIsCapturing)(stream, &status) == hipSuccess;
    if (!answered)
        (void)DRIVER(hipGetLastError)();
    *capturing = status != hipStreamCaptureStatusNone;
#endif
    return answered;
}

bool gpuscope_hip_is_capturing(const gpuscope_call *call, gpuscope_queue *queue)
{
    bool capturing = false;
    hipStream_t stream = stream_of(queue);
    if (gpuscope_hip_is_elsewhere(queue) ||
        ((void *)stream == queue->record.handle && is_surely_answered(stream, &capturing)))
        return capturing;
    gpuscope_hip_visit visit;
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const int error = UNDER(call, queue->domain, hipStreamIsCapturing, (stream, &status));
    /* While a blocking stream captures, any use of the null stream would join it. */
    if (error == hipErrorStreamCaptureImplicit)
        return true;
    return gpuscope_check(call, BACKEND, error, "hipStreamIsCapturing") &&
           status != hipStreamCaptureStatusNone;
}

void gpuscope_hip_abandon_capture(const gpuscope_call *call, gpuscope_queue *queue)
{
    gpuscope_hip_visit visit;
    hipGraph_t graph = NULL;
    /* A capture that was invalidated ends with an error, and with no graph. */
    if (UNDER(call, queue->domain, hipStreamEndCapture, (stream_of(queue), &graph)) == hipSuccess && graph)
        TRY(call, queue->domain, hipGraphDestroy, (graph));
}

const gpuscope_backend gpuscope_hip_backend = {
    .has_peers = true,
    .status_of = status_of,
    .error_name = error_name,
    .meet_queue = gpuscope_hip_meet_stream,
    .wait = wait_for,
    .fence = set_fence,
    .poll = poll_fence,
    .drop_fence = drop_fence,
    .order = order,
    .wait_domain = gpuscope_hip_wait_device,
    .capturing = gpuscope_hip_is_capturing,
    .abandon_capture = gpuscope_hip_abandon_capture,
};
