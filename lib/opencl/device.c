/* Devices and sub-devices. */
#include "opencl.h"

/* Before OpenCL 1.2 a device has no count, and the platform no such calls. */
static bool retain_device(const gpuscope_call *call, void *handle)
{
    return gpuscope_cl_usable_version(call, handle) && TRY(call, clRetainDevice, handle);
}

static void release_device(const gpuscope_call *call, const gpuscope_object *object)
{
    if (!predates(gpuscope_cl_version(call, object->handle), OPENCL_1_2))
        TRY(call, clReleaseDevice, object->handle);
}

/* A root device always answers 1, whatever was retained. */
static unsigned count_device(void *handle)
{
    cl_device_id parent = NULL;
    cl_uint count = 0;
    DRIVER(clGetDeviceInfo)(handle, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
    if (parent)
        DRIVER(clGetDeviceInfo)(handle, CL_DEVICE_REFERENCE_COUNT, sizeof count, &count, NULL);
    return count;
}

static const gpuscope_kind device_kind = {"sub-device", BACKEND, .traits = KIND_SAFE_IN_USE, COUNTED(device)};

bool gpuscope_cl_optional_info(const gpuscope_call *call, cl_device_id device, cl_device_info property,
                               size_t size, void *value, size_t *size_needed)
{
    const cl_int error = DRIVER(clGetDeviceInfo)(device, property, size, value, size_needed);
    return error == CL_INVALID_VALUE || core.check(call, BACKEND, error, "clGetDeviceInfo");
}

static void *adopt_device(const gpuscope_call *call, gpuscope_resource *resource)
{
    cl_device_id parent = NULL;
    if (gpuscope_cl_usable_version(call, resource->handle) &&
        GET(call, clGetDeviceInfo, resource->handle, CL_DEVICE_PARENT_DEVICE, cl_device_id, &parent) &&
        parent)
        resource->needs = core.hold(BACKEND, 0, parent, 0);
    return core.own(call, resource);
}

ADOPTERS(device, cl_device_id)

/* rusticl crashes instead of refusing, and the others' error does not say why. */
static bool can_partition(const gpuscope_call *call, cl_device_id device, cl_device_partition_property way)
{
    cl_device_partition_property ways[16] = {0};
    cl_uint most = 0;
    if (!GET(call, clGetDeviceInfo, device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES, cl_uint, &most) ||
        !TRY(call, clGetDeviceInfo, device, CL_DEVICE_PARTITION_PROPERTIES, sizeof ways, ways, NULL))
        return false;
    for (size_t i = 0; most > 1 && i < sizeof ways / sizeof *ways && ways[i]; i++) {
        if (ways[i] == way)
            return true;
    }
    core.raise(call, GPUSCOPE_UNSUPPORTED, CL_INVALID_VALUE, "the device cannot be partitioned in that way");
    return false;
}

cl_uint gpuscope_cl_sub_devices(const char *site, gpuscope_arena *arena, cl_device_id device,
                                const cl_device_partition_property *partition, cl_device_id *sub_devices,
                                cl_uint capacity)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_sub_devices");
    cl_uint count = 0;
    if (!can_make(call, device, "device") || !core.given(call, partition, "partition") ||
        !core.given(call, sub_devices, "array of sub-devices") || !gpuscope_cl_usable_version(call, device) ||
        !can_partition(call, device, partition[0]))
        return 0;

    if (!TRY(call, clCreateSubDevices, device, partition, 0, NULL, &count))
        return 0;
    if (count > capacity) {
        core.raise(call, GPUSCOPE_INVALID, 0, "the partition gives %u sub-devices, and there is room for %u",
                   count, capacity);
        return 0;
    }
    if (!TRY(call, clCreateSubDevices, device, partition, count, sub_devices, NULL))
        return 0;
    bool owned = true;
    for (cl_uint i = 0; i < count; i++) {
        sub_devices[i] = core.own(call, &(gpuscope_resource){&device_kind, sub_devices[i],
                                                             .needs = core.hold(BACKEND, 0, device, 0)});
        owned &= sub_devices[i] != NULL;
    }
    return owned ? count : 0;
}
