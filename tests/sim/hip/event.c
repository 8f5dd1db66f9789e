#include "front.h"

typedef struct {
    object base;
    unsigned flags;
    stream *recorder; /* NULL until it is recorded */
    command *marker;  /* of a real record */
    capture *capture; /* of a captured one */
    uint64_t captured_steps;
    bool follows_node;
} event;

static void forget_record(object *base)
{
    event *own = (event *)base;
    engine_drop(own->marker);
    engine_unpin((object *)own->recorder);
    engine_unpin((object *)own->capture);
    own->marker = NULL;
    own->recorder = NULL;
    own->capture = NULL;
}

static const object_kind event_kind = {.name = "HIP event", .die = forget_record};

static hipError_t create_event(hipEvent_t *handle, unsigned flags)
{
    REQUIRE(handle, hipErrorInvalidValue);
    TRY(device_health(this_thread()->device));
    event *made = engine_create(&event_kind, sizeof *made, this_thread()->device);
    made->flags = flags;
    *handle = handle_of(&made->base);
    return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t *handle)
{
    ENTER(handle, hipErrorOutOfMemory);
    return create_event(handle, hipEventDefault);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *handle, unsigned flags)
{
    ENTER(handle, hipErrorOutOfMemory);
    return create_event(handle, flags);
}

hipError_t hipEventDestroy(hipEvent_t handle)
{
    ENTER(handle, hipErrorInvalidHandle);
    LOOK_UP(event, gone, handle, &event_kind);
    if (quirks()->end_writes_to_events && gone->capture && will_end(gone->capture, gone->recorder))
        engine_violation("event %p is destroyed, and the end of its capture will write to it",
                         (void *)handle);
    engine_release(&gone->base);
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t handle, hipStream_t stream_handle)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP(event, own, handle, &event_kind);
    LOOK_UP_STREAM(target, stream_handle);
    REQUIRE(own->base.device == target->queue.base.device, hipErrorInvalidHandle);

    command *marker = engine_command(COMMAND_MARKER, NULL, 0);
    hipError_t error = enqueue(target, marker);
    if (error == hipSuccess) {
        forget_record(&own->base);
        own->recorder = engine_pin(&target->queue.base);
        own->captured_steps = target->captured_steps;
        own->follows_node = target->follows_node;
        if (target->capture)
            own->capture = engine_pin((object *)target->capture);
        else
            own->marker = engine_hold(marker);
    }
    engine_drop(marker);
    return error;
}

/* AMD's runtime reads the recording stream without checking that it still exists. */
static hipError_t check_recorder(const event *own)
{
    if (!own->recorder || !own->recorder->queue.base.dead)
        return hipSuccess;
    engine_violation("event %p was recorded on stream %p, which is destroyed", handle_of(&own->base),
                     handle_of(&own->recorder->queue.base));
    return hipErrorInvalidHandle;
}

/* It also takes every event of a capturing stream for a captured one. */
static bool seems_captured(const event *own)
{
    return quirks()->captures_earlier_events && own->recorder &&
           capture_status_of(own->recorder) == hipStreamCaptureStatusActive;
}

static hipError_t check_host_may_ask(const event *own)
{
    TRY(check_recorder(own));
    if (own->capture || seems_captured(own))
        return invalidate(own->capture ? own->capture : own->recorder->capture, hipErrorCapturedEvent);
    return check_unsafe_call();
}

hipError_t hipEventQuery(hipEvent_t handle)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP(event, own, handle, &event_kind);
    TRY(check_host_may_ask(own));
    /* Where waits are refused, polls must get there in their place. */
    if (own->marker && waits_are_refused())
        engine_run_through(own->marker);
    return poll_for(own->marker);
}

hipError_t hipEventSynchronize(hipEvent_t handle)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP(event, own, handle, &event_kind);
    TRY(check_host_may_ask(own));
    TRY(check_host_wait());
    return wait_for(own->marker, own->base.device);
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start_handle, hipEvent_t stop_handle)
{
    ENTER(milliseconds, hipErrorUnknown);
    LOOK_UP(event, start, start_handle, &event_kind);
    LOOK_UP(event, stop, stop_handle, &event_kind);
    REQUIRE(milliseconds, hipErrorInvalidValue);
    REQUIRE(start->marker && stop->marker, hipErrorInvalidHandle);
    REQUIRE(!((start->flags | stop->flags) & hipEventDisableTiming), hipErrorInvalidHandle);
    REQUIRE(start->marker->finished && stop->marker->finished, hipErrorNotReady);
    /* Every command takes a microsecond. */
    *milliseconds = (float)((int64_t)stop->marker->serial - (int64_t)start->marker->serial) / 1000;
    return hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t stream_handle, hipEvent_t handle, unsigned flags)
{
    ENTER(stream_handle, hipErrorUnknown);
    LOOK_UP_STREAM(target, stream_handle);
    LOOK_UP(event, own, handle, &event_kind);
    REQUIRE(flags == 0, hipErrorInvalidValue);
    TRY(check_recorder(own));
    if (own->capture) {
        TRY(join_capture(target, own->capture, own->recorder, own->captured_steps));
        target->follows_node |= own->follows_node;
        return hipSuccess;
    }
    if (!own->marker)
        return hipSuccess;
    REQUIRE(!seems_captured(own), hipErrorStreamCaptureIsolation);
    if (target->capture)
        return invalidate(target->capture, hipErrorStreamCaptureIsolation);

    command *barrier = engine_command(COMMAND_MARKER, NULL, 0);
    engine_depend(barrier, own->marker);
    hipError_t error = enqueue(target, barrier);
    engine_drop(barrier);
    return error;
}
