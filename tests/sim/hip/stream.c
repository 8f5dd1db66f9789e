/* Streams, the legacy ordering of the null stream, and waits. */
#include "front.h"

/* Commands use these two objects, which makes their lists of uses the lists of work to wait for. */
typedef struct {
    unsigned generation;
    object *all_work;
    object *blocking_work; /* of the null stream and of the streams that order against it */
    stream *null_stream;
} device_streams;

static void enqueue_touch(queue *target, command *touch);

static const object_kind stream_kind = {.name = "stream", .enqueue = enqueue_touch};
static const object_kind special_kind = {
    .name = "special stream", .internal = true, .enqueue = enqueue_touch};
static const object_kind work_list_kind = {.name = "device", .internal = true};

static stream *new_stream(const object_kind *kind, int device, unsigned flags)
{
    stream *made = engine_create(kind, sizeof *made, device);
    made->queue.faults_are_sticky = true;
    made->flags = flags;
    return made;
}

static device_streams *streams_of(int device)
{
    static device_streams devices[DEVICE_COUNT];
    device_streams *own = &devices[device];
    if (own->generation != engine_generation) {
        own->generation = engine_generation;
        own->all_work = engine_create(&work_list_kind, sizeof(object), device);
        own->blocking_work = engine_create(&work_list_kind, sizeof(object), device);
        own->null_stream = new_stream(&special_kind, device, hipStreamDefault);
        own->null_stream->is_null = true;
    }
    return own;
}

static queue *special_queue(const void *handle)
{
    thread_state *thread = this_thread();
    if (!handle)
        return &streams_of(thread->device)->null_stream->queue;
    if (handle != hipStreamPerThread)
        return NULL;
    stream *own = engine_peek(thread->streams[thread->device], &special_kind);
    if (!own) {
        own = new_stream(&special_kind, thread->device, hipStreamDefault);
        thread->streams[thread->device] = handle_of(&own->queue.base);
    }
    return &own->queue;
}

__attribute__((constructor)) static void announce_special_streams(void)
{
    engine_special_queue = special_queue;
}

stream *find_stream(hipStream_t handle)
{
    queue *special = special_queue(handle);
    return special ? (stream *)special : engine_expect(handle, &stream_kind);
}

static void destroy(stream *gone)
{
    abandon_capture(gone);
    engine_release(&gone->queue.base);
}

void release_thread_streams(thread_state *thread)
{
    for (int device = 0; device < DEVICE_COUNT; device++) {
        stream *own = engine_peek(thread->streams[device], &special_kind);
        if (own)
            destroy(own);
    }
}

static void order_against_null_stream(stream *target, command *added)
{
    device_streams *device = streams_of(target->queue.base.device);
    command *last_on_null = device->null_stream->queue.barrier;
    if (target->is_null) {
        list_node *node = device->blocking_work->untagged_uses.last;
        for (; user_at(node) != last_on_null; node = node->previous)
            engine_depend(added, user_at(node));
    } else {
        engine_depend(added, last_on_null);
    }
    engine_use(added, device->blocking_work, 0);
}

hipError_t enqueue(stream *target, command *added)
{
    int device = target->queue.base.device;
    if (target->capture)
        return capture_command(target, added);
    if (target->is_null)
        TRY(check_null_stream_use(device));
    if (!(target->flags & hipStreamNonBlocking))
        order_against_null_stream(target, added);
    engine_use(added, streams_of(device)->all_work, 0);
    engine_submit(&target->queue, added);
    return hipSuccess;
}

static void enqueue_touch(queue *target, command *touch)
{
    (void)enqueue((stream *)target, touch);
}

hipError_t poll_for(command *polled)
{
    if (!polled)
        return hipSuccess;
    engine_note_poll(polled);
    REQUIRE(polled->finished, hipErrorNotReady);
    REQUIRE(!polled->failed, hipErrorIllegalAddress);
    engine_retire(polled);
    return hipSuccess;
}

hipError_t wait_for(command *awaited, int device)
{
    REQUIRE(!awaited || engine_run_through(awaited) == RUN_FINISHED, hipErrorLaunchFailure);
    TRY(device_health(device));
    return poll_for(awaited);
}

static hipError_t create_stream(hipStream_t *handle, unsigned flags)
{
    REQUIRE(handle && flags <= hipStreamNonBlocking, hipErrorInvalidValue);
    TRY(device_health(this_thread()->device));
    *handle = handle_of(&new_stream(&stream_kind, this_thread()->device, flags)->queue.base);
    return hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t *handle)
{
    ENTER(handle, hipErrorOutOfMemory);
    return create_stream(handle, hipStreamDefault);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *handle, unsigned flags)
{
    ENTER(handle, hipErrorOutOfMemory);
    return create_stream(handle, flags);
}

hipError_t hipStreamCreateWithPriority(hipStream_t *handle, unsigned flags, int priority)
{
    (void)priority;
    ENTER(handle, hipErrorOutOfMemory);
    return create_stream(handle, flags);
}

hipError_t hipStreamDestroy(hipStream_t handle)
{
    ENTER(handle, hipErrorInvalidHandle);
    LOOK_UP(stream, gone, handle, &stream_kind);
    if (quirks()->async_free_hangs_destroy && async_pool_holds_memory(gone->queue.base.device))
        engine_violation("AMD's runtime never returns from this after a hipFreeAsync");
    destroy(gone);
    return hipSuccess;
}

int hipGetStreamDeviceId(hipStream_t handle)
{
    ENGINE_LOCKED;
    const stream *target = engine_enter(__func__, handle, hipErrorInvalidHandle) ? NULL : find_stream(handle);
    return target ? target->queue.base.device : -1;
}

hipError_t hipStreamGetFlags(hipStream_t handle, unsigned *flags)
{
    ENTER(handle, hipErrorInvalidHandle);
    LOOK_UP_STREAM(target, handle);
    REQUIRE(flags, hipErrorInvalidValue);
    *flags = target->flags;
    return hipSuccess;
}

/* The null stream is busy while any blocking stream is, which a marker on it expresses. */
static hipError_t prepare_wait(stream *target)
{
    TRY(check_stream_wait(target));
    list *blocking = &streams_of(target->queue.base.device)->blocking_work->untagged_uses;
    if (!target->is_null || user_at(blocking->last) == target->queue.barrier)
        return hipSuccess;
    command *marker = engine_command(COMMAND_MARKER, NULL, 0);
    hipError_t error = enqueue(target, marker);
    engine_drop(marker);
    return error;
}

hipError_t hipStreamSynchronize(hipStream_t handle)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP_STREAM(target, handle);
    if (engine.capture_before_wait) {
        engine.capture_before_wait = false;
        TRY(begin_capture(target, hipStreamCaptureModeRelaxed));
    }
    TRY(prepare_wait(target));
    return wait_for(target->queue.barrier, target->queue.base.device);
}

hipError_t hipStreamQuery(hipStream_t handle)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP_STREAM(target, handle);
    TRY(prepare_wait(target));
    return poll_for(target->queue.barrier);
}

hipError_t hipDeviceSynchronize(void)
{
    ENTER(NULL, hipErrorUnknown);
    int device = this_thread()->device;
    TRY(device_health(device));
    TRY(check_device_wait(device));
    object *work = streams_of(device)->all_work;
    REQUIRE(engine_run_users(work) == RUN_FINISHED, hipErrorLaunchFailure);
    TRY(device_health(device));
    engine_retire_users(work);
    return hipSuccess;
}
