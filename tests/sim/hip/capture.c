/* Stream capture, and the calls that it forbids. */
#include "front.h"

#include <stdlib.h>

struct capture {
    object base; /* dead once the capture has ended */
    list_node among_active;
    stream *origin;
    list members;
    size_t blocking_members;
    hipStreamCaptureMode mode;
    uint64_t thread;
    bool invalidated;
    vector nodes;
};

static list active;

static void finalise_capture(object *base)
{
    capture *own = (capture *)base;
    if (!base->dead)
        list_remove(&active, &own->among_active);
    free(own->nodes.items);
}

static const object_kind capture_kind = {.name = "capture", .internal = true, .finalise = finalise_capture};

hipError_t invalidate(capture *own, hipError_t why)
{
    own->invalidated = true;
    return remember(why);
}

static hipError_t invalidate_those(bool (*in_the_way)(const capture *, int), int device, hipError_t why)
{
    hipError_t error = hipSuccess;
    for (list_node *node = active.first; node; node = node->next) {
        capture *candidate = CONTAINER_OF(node, capture, among_active);
        if (in_the_way(candidate, device))
            error = invalidate(candidate, why);
    }
    return error;
}

static bool restricts_this_thread(const capture *own, int any_device)
{
    (void)any_device;
    const thread_state *thread = this_thread();
    if (thread->capture_mode == hipStreamCaptureModeRelaxed || own->mode == hipStreamCaptureModeRelaxed)
        return false;
    return own->thread == thread->id ||
           (own->mode == hipStreamCaptureModeGlobal && thread->capture_mode == hipStreamCaptureModeGlobal);
}

static bool is_on_device(const capture *own, int device)
{
    return own->base.device == device;
}

static bool blocks_null_stream(const capture *own, int device)
{
    return own->base.device == device && own->blocking_members;
}

hipError_t check_unsafe_call(void)
{
    return invalidate_those(restricts_this_thread, 0, hipErrorStreamCaptureUnsupported);
}

hipError_t check_device_wait(int device)
{
    TRY(invalidate_those(is_on_device, device, hipErrorStreamCaptureUnsupported));
    return check_unsafe_call();
}

hipError_t check_null_stream_use(int device)
{
    return invalidate_those(blocks_null_stream, device, hipErrorStreamCaptureImplicit);
}

hipError_t check_stream_wait(stream *target)
{
    if (target->capture)
        return invalidate(target->capture, hipErrorStreamCaptureUnsupported);
    if (target->is_null)
        TRY(check_null_stream_use(target->queue.base.device));
    return check_unsafe_call();
}

static void add_member(capture *own, stream *member)
{
    member->capture = own;
    member->joined_steps = member->captured_steps;
    own->blocking_members += !(member->flags & hipStreamNonBlocking);
    list_append(&own->members, &member->in_capture);
}

static void remove_member(capture *own, stream *member)
{
    member->capture = NULL;
    own->blocking_members -= !(member->flags & hipStreamNonBlocking);
    list_remove(&own->members, &member->in_capture);
}

static void end(capture *own)
{
    while (own->members.first)
        remove_member(own, CONTAINER_OF(own->members.first, stream, in_capture));
    drop_nodes(&own->nodes);
    list_remove(&active, &own->among_active);
    engine_release(&own->base);
}

void abandon_capture(stream *member)
{
    capture *own = member->capture;
    if (!own)
        return;
    own->invalidated |= member->joined_steps != member->captured_steps;
    if (member == own->origin)
        end(own);
    else
        remove_member(own, member);
}

hipError_t capture_command(stream *member, command *added)
{
    REQUIRE(!member->capture->invalidated, hipErrorStreamCaptureInvalidated);
    if (added->type == COMMAND_WORK) {
        vector_push(&member->capture->nodes, engine_hold(added));
        member->captured_steps++;
    }
    return hipSuccess;
}

hipError_t join_capture(stream *waiter, capture *own, stream *recorder, uint64_t steps)
{
    REQUIRE(!own->base.dead, hipErrorCapturedEvent);
    REQUIRE(!own->invalidated, hipErrorStreamCaptureInvalidated);
    if (waiter->is_null)
        return invalidate(own, hipErrorStreamCaptureImplicit);
    if (waiter->capture && waiter->capture != own) {
        own->invalidated = true;
        return invalidate(waiter->capture, hipErrorStreamCaptureMerge);
    }
    if (!waiter->capture)
        add_member(own, waiter);
    /* The waiter takes over the duty to lead this work back to the origin. */
    if (waiter != recorder && recorder != own->origin && steps > recorder->joined_steps) {
        recorder->joined_steps = steps;
        waiter->captured_steps++;
    }
    return hipSuccess;
}

static bool is_mode(hipStreamCaptureMode mode)
{
    return (unsigned)mode <= hipStreamCaptureModeRelaxed;
}

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP_STREAM(origin, handle);
    REQUIRE(is_mode(mode), hipErrorInvalidValue);
    REQUIRE(!origin->is_null, hipErrorStreamCaptureUnsupported);
    REQUIRE(!origin->capture, hipErrorIllegalState);
    capture *own = engine_create(&capture_kind, sizeof *own, origin->queue.base.device);
    own->origin = origin;
    own->mode = mode;
    own->thread = this_thread()->id;
    list_append(&active, &own->among_active);
    add_member(own, origin);
    return hipSuccess;
}

static hipError_t outcome(const capture *own)
{
    if (own->invalidated)
        return hipErrorStreamCaptureInvalidated;
    for (list_node *node = own->members.first; node; node = node->next) {
        const stream *member = CONTAINER_OF(node, stream, in_capture);
        if (member != own->origin && member->joined_steps != member->captured_steps)
            return hipErrorStreamCaptureUnjoined;
    }
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t *graph)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP_STREAM(origin, handle);
    capture *own = origin->capture;
    REQUIRE(graph, hipErrorInvalidValue);
    REQUIRE(own, hipErrorIllegalState);
    if (own->origin != origin)
        return invalidate(own, hipErrorStreamCaptureUnmatched);
    REQUIRE(own->mode == hipStreamCaptureModeRelaxed || own->thread == this_thread()->id,
            hipErrorStreamCaptureWrongThread);
    hipError_t error = outcome(own);
    *graph = error == hipSuccess ? graph_from(&own->nodes, own->base.device) : NULL;
    end(own);
    return remember(error);
}

hipError_t hipStreamIsCapturing(hipStream_t handle, hipStreamCaptureStatus *status)
{
    ENTER_LIGHTLY(handle, hipErrorUnknown);
    if (!handle || handle == hipStreamPerThread)
        engine.devices[this_thread()->device].hip_initialised = true;
    LOOK_UP_STREAM(target, handle);
    REQUIRE(status, hipErrorInvalidValue);
    /* Unlike a real use of the null stream, the question invalidates nothing. */
    for (list_node *node = target->is_null ? active.first : NULL; node; node = node->next)
        REQUIRE(!blocks_null_stream(CONTAINER_OF(node, capture, among_active), target->queue.base.device),
                hipErrorStreamCaptureImplicit);
    if (!target->capture)
        *status = hipStreamCaptureStatusNone;
    else
        *status =
            target->capture->invalidated ? hipStreamCaptureStatusInvalidated : hipStreamCaptureStatusActive;
    return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    ENTER_LIGHTLY(mode, hipErrorInvalidValue);
    REQUIRE(mode && is_mode(*mode), hipErrorInvalidValue);
    hipStreamCaptureMode previous = this_thread()->capture_mode;
    this_thread()->capture_mode = *mode;
    *mode = previous;
    return hipSuccess;
}
