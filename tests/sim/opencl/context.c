/* Contexts, and the rules that hold for every release. */
#include "front.h"

static void context_dies(object *base)
{
    if (base->unfinished)
        engine_violation("context %p is destroyed with %zu unfinished commands", handle_of(base),
                         base->unfinished);
    else
        engine_retire_users(base);
}

const object_kind context_kind = {.name = "context", .kept_by_dependents = true, .die = context_dies};

void *create_member(const object_kind *kind, size_t size, context *owner)
{
    object *made = engine_create(kind, size, owner->base.device);
    engine_keep(made, &owner->base);
    return made;
}

bool release_reference(object *released, const context *owner)
{
    if (!released->references) {
        engine_violation("%s %p is released more often than it was retained", released->kind->name,
                         handle_of(released));
        return false;
    }
    if (owner && owner->awaited_user_events && released->kind != &event_kind &&
        !engine.tolerate_release_under_user_event)
        engine_violation("%s %p is released while a command waits on an unset user event",
                         released->kind->name, handle_of(released));
    if (released->kind == &queue_kind)
        engine_flush((queue *)released);
    if (released->references == 1 && owner && owner->default_device_queue == handle_of(released))
        context_of(released)->default_device_queue = NULL;
    if (released->kind == &memory_kind && released->references == 1)
        check_last_release((memory *)released);
    engine_release(released);
    return true;
}

bool has_device(const context *own, const void *device_handle)
{
    for (size_t i = 0; i < own->base.kept_count; i++)
        if (handle_of(own->base.kept[i]) == device_handle)
            return true;
    return false;
}

bool only_has_gpu(const context *own)
{
    for (size_t i = 0; i < own->base.kept_count; i++)
        if (own->base.kept[i]->device != GPU)
            return false;
    return true;
}

cl_int answer_devices(const context *own, INFO_PARAMETERS)
{
    cl_device_id devices[MAX_KEPT];
    for (size_t i = 0; i < own->base.kept_count; i++)
        devices[i] = handle_of(own->base.kept[i]);
    return ANSWER_BYTES(devices, own->base.kept_count * sizeof *devices);
}

static cl_int create_context(void **made, cl_uint count, const cl_device_id *handles)
{
    REQUIRE(handles && count && count <= MAX_KEPT, CL_INVALID_VALUE);
    object *devices[MAX_KEPT] = {0};
    for (cl_uint i = 0; i < count; i++) {
        devices[i] = find_device(handles[i]);
        REQUIRE(devices[i], CL_INVALID_DEVICE);
        REQUIRE(!engine.devices[devices[i]->device].lost, CL_DEVICE_NOT_AVAILABLE);
    }
    /* Its memory counts against its first device. */
    context *own = engine_create(&context_kind, sizeof *own, devices[0]->device);
    for (cl_uint i = 0; i < count; i++)
        if (!has_device(own, handles[i]))
            engine_keep(&own->base, devices[i]);
    *made = handle_of(&own->base);
    return CL_SUCCESS;
}

static cl_int create_context_of_type(void **made, cl_device_type type)
{
    cl_device_id devices[DEVICE_COUNT];
    cl_uint count = 0;
    for (int number = 0; number < DEVICE_COUNT; number++)
        if (is_of_type(number, type))
            devices[count++] = handle_of(root_device(number));
    return count ? create_context(made, count, devices) : CL_DEVICE_NOT_FOUND;
}

typedef void(CL_CALLBACK *context_notifier)(const char *, const void *, size_t, void *);

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices, context_notifier notify, void *data, cl_int *error)
{
    (void)notify, (void)data;
    CREATE(properties, CL_OUT_OF_HOST_MEMORY, error, create_context(&made, count, devices));
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   context_notifier notify, void *data, cl_int *error)
{
    (void)notify, (void)data;
    CREATE(properties, CL_OUT_OF_HOST_MEMORY, error, create_context_of_type(&made, type));
}

DEFINE_RETAIN_AND_RELEASE(Context, cl_context, &context_kind, CL_INVALID_CONTEXT)

cl_int clGetContextInfo(cl_context handle, cl_context_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_CONTEXT(own, handle);
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
        return ANSWER(cl_uint, reference_count(&own->base));
    case CL_CONTEXT_NUM_DEVICES:
        return ANSWER(cl_uint, (cl_uint)own->base.kept_count);
    case CL_CONTEXT_DEVICES:
        return answer_devices(own, capacity, value, size_out);
    case CL_CONTEXT_PROPERTIES:
        return ANSWER_BYTES("", 0);
    default:
        return CL_INVALID_VALUE;
    }
}
