/* Flushes, waits and fences on OpenCL queues. */
#include "opencl.h"

enum {
    FINISHES_AFTER_TERMINATION = 8
};

static bool flush(const gpuscope_call *call, gpuscope_queue *queue)
{
    return TRY(call, clFlush, queue->record.handle);
}

/* On rusticl, clFinish does not wait if nothing was enqueued since the last flush. Another thread's flush can
 * come even between the marker and the finish, so the marker has the last word. */
static bool finish(const gpuscope_call *call, cl_command_queue queue, bool *was_terminated)
{
    cl_event marker = NULL;
    if (!TRY(call, clEnqueueMarkerWithWaitList, queue, 0, NULL, &marker))
        return false;
    cl_int error = DRIVER(clFinish)(queue), state = CL_QUEUED;
    const char *last_call = "clFinish";
    if (error == CL_SUCCESS)
        DRIVER(clGetEventInfo)(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (error == CL_SUCCESS && state > CL_COMPLETE) {
        error = DRIVER(clWaitForEvents)(1, &marker);
        last_call = "clWaitForEvents";
    }
    *was_terminated = error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    const bool finished = *was_terminated || succeeded(call, BACKEND, error, last_call);
    TRY(call, clReleaseEvent, marker);
    return finished;
}

/* Once a command has been terminated, NVIDIA's next finish fails, and on Oclgrind each such command makes one
 * finish return early, with nothing to show for it. */
static bool drain(const gpuscope_call *call, cl_command_queue queue, bool suspect)
{
    bool was_terminated = false;
    for (int round = 0; round < (suspect ? FINISHES_AFTER_TERMINATION : 1); round++) {
        if (!finish(call, queue, &was_terminated))
            return false;
        suspect |= was_terminated;
    }
    return succeeded(call, BACKEND,
                     was_terminated ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS, "clFinish");
}

bool gpuscope_cl_drain(const gpuscope_call *call, cl_command_queue queue)
{
    return drain(call, queue, false);
}

static bool wait_for(const gpuscope_call *call, gpuscope_queue *queue)
{
    return drain(call, queue->record.handle, queue->broken >= queue->done);
}

static void *set_fence(const gpuscope_call *call, gpuscope_queue *queue)
{
    /* With no wait list, a marker covers all earlier commands, even out of order. */
    cl_event marker = NULL;
    return TRY(call, clEnqueueMarkerWithWaitList, queue->record.handle, 0, NULL, &marker) ? marker : NULL;
}

static gpuscope_progress poll_fence(const gpuscope_call *call, gpuscope_queue *queue, void *fence, bool block)
{
    (void)queue;
    cl_event marker = fence;
    cl_int state = CL_COMPLETE;
    if (!block && !GET(call, clGetEventInfo, marker, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int, &state))
        return FENCE_BROKEN;
    if (state != CL_COMPLETE)
        return state < 0 ? FENCE_BROKEN : FENCE_AHEAD;
    /* Seeing CL_COMPLETE does not synchronise memory. Only a wait does. */
    const cl_int error = DRIVER(clWaitForEvents)(1, &marker);
    if (error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        return FENCE_BROKEN;
    return gpuscope_check(call, BACKEND, error, "clWaitForEvents") ? FENCE_PASSED : FENCE_BROKEN;
}

static void drop_fence(const gpuscope_call *call, gpuscope_queue *queue, void *fence)
{
    (void)queue;
    TRY(call, clReleaseEvent, fence);
}

static bool order(const gpuscope_call *call, gpuscope_queue *queue, void *fence)
{
    /* Out of order, only a barrier holds later commands back. */
    cl_event marker = fence;
    return TRY(call, clEnqueueBarrierWithWaitList, queue->record.handle, marker ? 1 : 0,
               marker ? &marker : NULL, NULL);
}

const gpuscope_backend gpuscope_cl_backend = {
    .status_of = gpuscope_cl_status_of,
    .error_name = gpuscope_cl_error_name,
    .meet_queue = gpuscope_cl_meet_queue,
    .wait = wait_for,
    .fence = set_fence,
    .poll = poll_fence,
    .drop_fence = drop_fence,
    .order = order,
    .flush = flush,
};
