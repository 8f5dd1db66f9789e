/* Command queues, and what all enqueue calls have in common. */
#include "front.h"

static void submit(queue *target, command *added)
{
    ((command_queue *)target)->flushed_since_enqueue = false;
    engine_use(added, &context_of(&target->base)->base, 0);
    engine_submit(target, added);
}

const object_kind queue_kind = {.name = "command queue", .enqueue = submit};

cl_int enqueue(command_queue *target, command *added, request how)
{
    cl_int error = check_wait_list(context_of(&target->queue.base), how.wait_count, how.wait_list);
    if (error == CL_SUCCESS) {
        depend_on_events(added, how.wait_count, how.wait_list);
        submit(&target->queue, added);
        if (how.blocking)
            error = wait_for(added);
    }
    if (error == CL_SUCCESS && how.event_out)
        *how.event_out = event_for(added, target, how.type);
    engine_drop(added);
    return error;
}

static cl_int create_queue(void **made, cl_context context_handle, cl_device_id device_handle,
                           cl_command_queue_properties properties)
{
    LOOK_UP_CONTEXT(owner, context_handle);
    object *device = find_device(device_handle);
    REQUIRE(device && has_device(owner, device_handle), CL_INVALID_DEVICE);
    REQUIRE(!engine.devices[device->device].lost, CL_OUT_OF_RESOURCES);
    /* As on AMD, the old call makes on-device queues too. */
    const cl_bitfield on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT,
                      required = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    REQUIRE(!(properties & ~(on_device | QUEUE_PROPERTIES)), CL_INVALID_VALUE);
    REQUIRE(!(properties & on_device) || (properties & required) == required, CL_INVALID_VALUE);
    REQUIRE(!(properties & on_device) || device->device == GPU, CL_INVALID_QUEUE_PROPERTIES);
    if (properties & CL_QUEUE_ON_DEVICE_DEFAULT && owner->default_device_queue) {
        *made = owner->default_device_queue;
        engine_retain(engine_expect(*made, &queue_kind));
        return CL_SUCCESS;
    }
    command_queue *own = create_member(&queue_kind, sizeof *own, owner);
    engine_keep(&own->queue.base, device);
    own->queue.base.device = device->device;
    own->queue.needs_flush = true;
    own->queue.out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    own->properties = properties;
    *made = handle_of(&own->queue.base);
    if (properties & CL_QUEUE_ON_DEVICE_DEFAULT)
        owner->default_device_queue = *made;
    return CL_SUCCESS;
}

static cl_int create_queue_from_list(void **made, cl_context owner, cl_device_id device_handle,
                                     const cl_queue_properties *list)
{
    /* The call is newer than the CPU device. */
    REQUIRE((void *)device_handle != handle_of(root_device(CPU)), CL_INVALID_OPERATION);
    cl_command_queue_properties properties = 0;
    for (; list && list[0]; list += 2) {
        REQUIRE(list[0] == CL_QUEUE_PROPERTIES, CL_INVALID_VALUE);
        properties = list[1];
    }
    return create_queue(made, owner, device_handle, properties);
}

cl_command_queue clCreateCommandQueue(cl_context owner, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error, create_queue(&made, owner, device, properties));
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context owner, cl_device_id device,
                                                    const cl_queue_properties *properties, cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error, create_queue_from_list(&made, owner, device, properties));
}

DEFINE_RETAIN_AND_RELEASE(CommandQueue, cl_command_queue, &queue_kind, CL_INVALID_COMMAND_QUEUE)

cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP(command_queue, own, handle, &queue_kind, CL_INVALID_COMMAND_QUEUE);
    const object *base = &own->queue.base;
    switch (name) {
    case CL_QUEUE_CONTEXT:
        return ANSWER(cl_context, handle_of(&context_of(base)->base));
    case CL_QUEUE_DEVICE:
        return ANSWER(cl_device_id, handle_of(base->kept[1]));
    case CL_QUEUE_REFERENCE_COUNT:
        return ANSWER(cl_uint, reference_count(base));
    case CL_QUEUE_PROPERTIES:
        return ANSWER(cl_command_queue_properties, own->properties);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clFlush(cl_command_queue handle)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_QUEUE(own, handle);
    engine_flush(&own->queue);
    own->flushed_since_enqueue = true;
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue handle)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_QUEUE(own, handle);
    /* rusticl waits only for what this very call flushes. */
    if (own->flushed_since_enqueue || engine.flush_before_finish) {
        own->finished_early = true;
        return CL_SUCCESS;
    }
    engine_flush(&own->queue);
    REQUIRE(engine_run_users(&own->queue.base) == RUN_FINISHED, CL_OUT_OF_RESOURCES);
    engine_retire_users(&own->queue.base);
    return CL_SUCCESS;
}

static cl_int enqueue_marker(cl_command_queue handle, request how)
{
    LOOK_UP_QUEUE(own, handle);
    command *marker = engine_command(COMMAND_MARKER, NULL, 0);
    marker->covers_queue = how.wait_count == 0;
    marker->is_barrier = how.type == CL_COMMAND_BARRIER;
    return enqueue(own, marker, how);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue handle, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    return enqueue_marker(handle, REQUEST(CL_COMMAND_MARKER, CL_FALSE));
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue handle, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    return enqueue_marker(handle, REQUEST(CL_COMMAND_BARRIER, CL_FALSE));
}
