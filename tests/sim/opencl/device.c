/* The platform, its two devices, and sub-devices. */
#include "front.h"

#include <stdio.h>

enum {
    COMPUTE_UNITS = 4
};

typedef struct {
    object base; /* a sub-device keeps its parent */
    cl_uint compute_units;
} device;

static const object_kind root_kind = {.name = "device", .internal = true};
static const object_kind sub_device_kind = {.name = "sub-device", .kept_by_dependents = true};

/* Fixed addresses, so that these handles outlast sim_reset. */
static char platform_handle, root_handles[DEVICE_COUNT];
#define PLATFORM ((cl_platform_id)(void *)&platform_handle)

object *root_device(int number)
{
    device *root = engine_peek(&root_handles[number], &root_kind);
    if (!root) {
        root = engine_create(&root_kind, sizeof *root, number);
        root->compute_units = COMPUTE_UNITS;
        engine_place(&root->base, &root_handles[number], 1);
    }
    return &root->base;
}

object *find_device(cl_device_id handle)
{
    for (int number = 0; number < DEVICE_COUNT; number++)
        if ((void *)handle == &root_handles[number])
            return root_device(number);
    return engine_expect(handle, &sub_device_kind);
}

#define LOOK_UP_DEVICE(name, handle)                                                                         \
    device *name = (device *)find_device(handle);                                                            \
    REQUIRE(name, CL_INVALID_DEVICE);                                                                        \
    REQUIRE(!engine.devices[name->base.device].lost, CL_OUT_OF_RESOURCES)

bool is_of_type(int number, cl_device_type type)
{
    return type & (number == GPU ? CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT : CL_DEVICE_TYPE_CPU);
}

static const char *version_of(int number)
{
    return number == GPU ? "OpenCL 3.0 sim" : "OpenCL 1.2 sim";
}

static int platform_version(void)
{
    return engine.platform_version ? engine.platform_version : 30;
}

cl_int enter_call(const char *name, const void *subject, cl_int usual_error)
{
    static const struct {
        const char *part_of_name;
        int since;
    } newer[] = {{"WithWaitList", 12},
                 {"clCreateImage", 12},
                 {"clCreateSubDevices", 12},
                 {"clRetainDevice", 12},
                 {"clReleaseDevice", 12},
                 {"clEnqueueFill", 12},
                 {"ForPlatform", 12},
                 {"SVM", 20},
                 {"Pipe", 20},
                 {"WithProperties", 20},
                 {"clCreateProgramWithIL", 21}};
    const cl_int error = engine_enter(name, subject, usual_error);
    for (size_t i = 0; engine.platform_version && i < sizeof newer / sizeof *newer; i++) {
        if (engine.platform_version < newer[i].since && strstr(name, newer[i].part_of_name))
            engine_violation("the platform is too old to have %s, so a loader would jump to NULL", name);
    }
    return error;
}

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    ENTER(platforms, CL_OUT_OF_HOST_MEMORY);
    REQUIRE(platforms ? capacity > 0 : count != NULL, CL_INVALID_VALUE);
    if (platforms)
        *platforms = PLATFORM;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, INFO_PARAMETERS)
{
    ENTER(platform, CL_OUT_OF_HOST_MEMORY);
    REQUIRE(!platform || platform == PLATFORM, CL_INVALID_PLATFORM);
    switch (name) {
    case CL_PLATFORM_NAME:
        return ANSWER_TEXT(engine.platform_name ? engine.platform_name : "Simulated platform");
    case CL_PLATFORM_VENDOR:
        return ANSWER_TEXT("gpuscope");
    case CL_PLATFORM_VERSION: {
        if (engine.platform_version_text)
            return ANSWER_TEXT(engine.platform_version_text);
        char text[48];
        snprintf(text, sizeof text, "OpenCL %d.%d sim", platform_version() / 10, platform_version() % 10);
        return ANSWER_TEXT(text);
    }
    case CL_PLATFORM_PROFILE:
        return ANSWER_TEXT("FULL_PROFILE");
    case CL_PLATFORM_EXTENSIONS:
        return ANSWER_TEXT("");
    default:
        return CL_INVALID_VALUE;
    }
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    ENGINE_LOCKED;
    enter_call(__func__, platform, 0);
    /* It is there even if no device offers the extension. */
    const union {
        __typeof__(create_program_with_il_khr) *function;
        void *address;
    } il = {create_program_with_il_khr};
    return strcmp(name, "clCreateProgramWithILKHR") == 0 ? il.address : NULL;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id *devices,
                      cl_uint *count)
{
    ENTER(platform, CL_OUT_OF_HOST_MEMORY);
    REQUIRE(!platform || platform == PLATFORM, CL_INVALID_PLATFORM);
    REQUIRE(devices ? capacity > 0 : count != NULL, CL_INVALID_VALUE);
    cl_uint found = 0;
    for (int number = 0; number < DEVICE_COUNT; number++) {
        if (!is_of_type(number, type))
            continue;
        if (devices && found < capacity)
            devices[found] = handle_of(root_device(number));
        found++;
    }
    if (count)
        *count = found;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

/* The queries that an OpenCL 1.2 device does not know. */
static cl_int answer_for_version_3(cl_device_info name, INFO_PARAMETERS)
{
    switch (name) {
    case CL_DEVICE_SVM_CAPABILITIES:
        return ANSWER(cl_bitfield, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
    case CL_DEVICE_IL_VERSION:
        return ANSWER_TEXT("SPIR-V_1.2");
    case CL_DEVICE_NUMERIC_VERSION:
        return ANSWER(cl_version, CL_MAKE_VERSION(3, 0, 0));
    case CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES:
        return ANSWER(cl_bitfield, QUEUE_PROPERTIES);
    case CL_DEVICE_PIPE_SUPPORT:
        return ANSWER(cl_bool, CL_FALSE);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetDeviceInfo(cl_device_id handle, cl_device_info name, INFO_PARAMETERS)
{
    static const cl_device_partition_property partitions[] = {CL_DEVICE_PARTITION_EQUALLY,
                                                              CL_DEVICE_PARTITION_BY_COUNTS};
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_DEVICE(own, handle);
    bool gpu = own->base.device == GPU;
    switch (name) {
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    case CL_DEVICE_NAME:
        return ANSWER_TEXT(!gpu ? "Simulated CPU" : engine.gpu_name ? engine.gpu_name : "Simulated GPU");
    case CL_DEVICE_VENDOR:
        return ANSWER_TEXT("gpuscope");
    case CL_DEVICE_VERSION:
    case CL_DRIVER_VERSION:
        return ANSWER_TEXT(version_of(own->base.device));
    case CL_DEVICE_OPENCL_C_VERSION:
        return ANSWER_TEXT("OpenCL C 1.2 ");
    case CL_DEVICE_EXTENSIONS:
        return ANSWER_TEXT(gpu && engine.offer_il_extension ? "cl_khr_il_program_sim cl_khr_il_program"
                                                            : "cl_khr_il_program_sim");
    case CL_DEVICE_PLATFORM:
        return ANSWER(cl_platform_id, PLATFORM);
    case CL_DEVICE_PARENT_DEVICE:
        return ANSWER(cl_device_id, own->base.kept_count ? handle_of(own->base.kept[0]) : NULL);
    case CL_DEVICE_REFERENCE_COUNT:
        return ANSWER(cl_uint, (cl_uint)own->base.references);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
        return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_IMAGE_SUPPORT:
        return ANSWER(cl_bool, gpu);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, !gpu);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, own->compute_units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
        return ANSWER(cl_uint, 1000);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(size_t, 1024);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return ANSWER(cl_ulong, engine.devices[own->base.device].capacity);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong, LARGEST_ALLOCATION);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
        return ANSWER(cl_uint, BASE_ALIGNMENT * 8);
    case CL_DEVICE_QUEUE_PROPERTIES:
        return ANSWER(cl_bitfield, QUEUE_PROPERTIES);
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
        return ANSWER(cl_uint, gpu ? own->compute_units : 0);
    case CL_DEVICE_PARTITION_PROPERTIES:
        return gpu ? ANSWER_BYTES(partitions, sizeof partitions) : ANSWER(cl_device_partition_property, 0);
    default:
        return gpu ? answer_for_version_3(name, capacity, value, size_out) : CL_INVALID_VALUE;
    }
}

static cl_int plan_partition(const device *parent, const cl_device_partition_property *how, cl_uint *units,
                             cl_uint *count)
{
    REQUIRE(how && parent->base.device == GPU, CL_INVALID_VALUE);
    bool equally = how[0] == CL_DEVICE_PARTITION_EQUALLY;
    REQUIRE(equally || how[0] == CL_DEVICE_PARTITION_BY_COUNTS, CL_INVALID_VALUE);
    cl_device_partition_property left = parent->compute_units;
    for (*count = 0;; ++*count) {
        cl_device_partition_property wanted = how[equally ? 1 : 1 + *count];
        if (wanted <= 0 || (equally && wanted > left))
            return *count ? CL_SUCCESS : CL_DEVICE_PARTITION_FAILED;
        REQUIRE(wanted <= left, CL_INVALID_DEVICE_PARTITION_COUNT);
        units[*count] = (cl_uint)wanted;
        left -= wanted;
    }
}

cl_int clCreateSubDevices(cl_device_id handle, const cl_device_partition_property *how, cl_uint capacity,
                          cl_device_id *devices, cl_uint *count_out)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_DEVICE(parent, handle);
    cl_uint units[COMPUTE_UNITS], count = 0;
    TRY(plan_partition(parent, how, units, &count));
    REQUIRE(!devices || capacity >= count, CL_INVALID_VALUE);
    for (cl_uint i = 0; devices && i < count; i++) {
        device *part = engine_create(&sub_device_kind, sizeof *part, parent->base.device);
        part->compute_units = units[i];
        engine_keep(&part->base, &parent->base);
        devices[i] = handle_of(&part->base);
    }
    if (count_out)
        *count_out = count;
    return CL_SUCCESS;
}

cl_int clRetainDevice(cl_device_id handle)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_DEVICE(own, handle);
    if (own->base.kind == &sub_device_kind)
        engine_retain(&own->base);
    return CL_SUCCESS;
}

cl_int clReleaseDevice(cl_device_id handle)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_DEVICE(own, handle);
    if (own->base.kind == &root_kind)
        return CL_SUCCESS;
    return release_reference(&own->base, NULL) ? CL_SUCCESS : CL_INVALID_DEVICE;
}
