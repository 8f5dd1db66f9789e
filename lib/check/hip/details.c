#include "details.h"

#include "../engine/spares.h"

static void drop_details(void *data)
{
    hip_details *details = data;
    object_unpin(details->capture);
    signatures_free(details->kernels);
    spare_give(details, sizeof *details);
}

hip_details *details_of(object *item)
{
    return object_details(item, sizeof(hip_details), drop_details);
}

object *device_at(int ordinal)
{
    const void *key = (const void *)(uintptr_t)ordinal;
    object *device = object_find(KIND_HIP_DEVICE, key);
    if (device)
        return device;
    device = object_create_implicit(KIND_HIP_DEVICE, key);
    /* No real stream has the address of this record. */
    object *null_stream = object_create_implicit(KIND_STREAM, device);
    null_stream->context = device;
    details_of(device)->ordinal = ordinal;
    details_of(device)->null_stream = null_stream;
    return device;
}
