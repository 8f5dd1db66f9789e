/* Flushes, waits and fences on OpenCL queues. */
#include "opencl.h"

enum {
    FINISHES_AFTER_TERMINATION = 8
};

/* On rusticl, clFinish does not wait if nothing was enqueued since the last flush. So that the program's own
 * does wait, no flush of ours is the last call on a queue. */
static bool follow_flush(const gpuscope_call *call, const known_queue *queue)
{
    return !queue->domain->flush_hides_work ||
           TRY(call, clEnqueueMarkerWithWaitList, queue->id.handle, 0, NULL, NULL);
}

static bool flush(const gpuscope_call *call, void *state)
{
    const known_queue *queue = state;
    return TRY(call, clFlush, queue->id.handle) && follow_flush(call, queue);
}

/* With no wait list, a marker covers all earlier commands, even out of order. On NVIDIA it also lags behind
 * the other queues' kernels. In order, a barrier means the same, and does not. */
static cl_event mark(const gpuscope_call *call, cl_command_queue queue, const known_queue *known)
{
    cl_event marker = NULL;
    const bool is_marked = known && known->domain->markers_lag && !known->out_of_order
                               ? TRY(call, clEnqueueBarrierWithWaitList, queue, 0, NULL, &marker)
                               : TRY(call, clEnqueueMarkerWithWaitList, queue, 0, NULL, &marker);
    return is_marked ? marker : NULL;
}

/* The marker makes rusticl's clFinish wait. Another thread's flush can come even between the marker and the
 * finish, so the marker has the last word. */
static bool finish(const gpuscope_call *call, cl_command_queue queue, const known_queue *known,
                   bool *was_terminated)
{
    cl_event marker = mark(call, queue, known);
    if (!marker)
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
    const bool finished = *was_terminated || succeeded(call, error, last_call);
    TRY(call, clReleaseEvent, marker);
    return finished;
}

/* Once a command has been terminated, NVIDIA's next finish fails, and on Oclgrind each such command makes one
 * finish return early, with nothing to show for it. */
static bool drain(const gpuscope_call *call, cl_command_queue queue, const known_queue *known, bool suspect)
{
    bool was_terminated = false;
    for (int round = 0; round < (suspect ? FINISHES_AFTER_TERMINATION : 1); round++) {
        if (!finish(call, queue, known, &was_terminated))
            return false;
        suspect |= was_terminated;
    }
    return succeeded(call, was_terminated ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS,
                     "clFinish");
}

bool gpuscope_cl_drain(const gpuscope_call *call, cl_command_queue queue)
{
    return drain(call, queue, NULL, false);
}

static bool finish_queue(const gpuscope_call *call, void *state, bool after_termination)
{
    const known_queue *queue = state;
    return drain(call, queue->id.handle, queue, after_termination);
}

static void *set_fence(const gpuscope_call *call, void *state)
{
    const known_queue *queue = state;
    return mark(call, queue->id.handle, queue);
}

static gpuscope_progress poll_fence(const gpuscope_call *call, void *queue, void *fence, bool block)
{
    cl_event marker = fence;
    cl_int state = CL_COMPLETE;
    if (!block && !GET(call, clGetEventInfo, marker, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int, &state))
        return FENCE_BROKEN;
    if (state != CL_COMPLETE)
        return state < 0 ? FENCE_BROKEN : FENCE_AHEAD;
    /* Seeing CL_COMPLETE does not synchronise memory. Only a wait does. */
    const cl_int error = DRIVER(clWaitForEvents)(1, &marker);
    /* That wait has flushed the queue too. */
    follow_flush(call, queue);
    if (error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        return FENCE_BROKEN;
    return core.check(call, BACKEND, error, "clWaitForEvents") ? FENCE_PASSED : FENCE_BROKEN;
}

static void drop_fence(const gpuscope_call *call, void *queue, void *fence)
{
    (void)queue;
    TRY(call, clReleaseEvent, fence);
}

static bool order(const gpuscope_call *call, void *state, void *fence)
{
    const known_queue *queue = state;
    /* Out of order, only a barrier holds later commands back. */
    cl_event marker = fence;
    return TRY(call, clEnqueueBarrierWithWaitList, queue->id.handle, marker ? 1 : 0, marker ? &marker : NULL,
               NULL);
}

static bool is_set(void *user_event)
{
    cl_int state = CL_SUBMITTED;
    DRIVER(clGetEventInfo)(user_event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

const gpuscope_backend gpuscope_cl_backend = {
    .status_of = gpuscope_cl_status_of,
    .code_of = gpuscope_cl_code_of,
    .error_name = gpuscope_cl_error_name,
    .meet_queue = gpuscope_cl_meet_queue,
    .finish = finish_queue,
    .fence = set_fence,
    .poll = poll_fence,
    .drop_fence = drop_fence,
    .order = order,
    .flush = flush,
    .is_set = is_set,
};
