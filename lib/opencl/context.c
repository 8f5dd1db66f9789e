/* Contexts. Each that any resource is in has a domain, which holds one reference to it. */
#include "opencl.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_ALIGNMENT = 512 /* more than the largest type has, which is what clSVMAlloc promises */
};

REFERENCE_CALLS(context, Context, CL_CONTEXT_REFERENCE_COUNT)

static void forget_domain(const gpuscope_call *call, const gpuscope_object *object)
{
    const known_context *domain = object->state;
    for (cl_uint i = 0; i < domain->device_count; i++)
        core.let_go(call, domain->sub_devices[i]);
}

static const gpuscope_kind domain_kind = {
    "context", BACKEND, NEED_QUIET, KIND_DOMAIN | KIND_SAFE_IN_USE, release_context, .forget = forget_domain};
/* Deleting a context may abort its unfinished commands. */
static const gpuscope_kind context_kind = {"context", BACKEND, NEED_QUIET | NEED_OWN, KIND_SAFE_IN_USE,
                                           COUNTED(context)};

cl_device_id *gpuscope_cl_devices_of(const gpuscope_call *call, cl_context context, cl_uint *count)
{
    size_t size = 0;
    if (!TRY(call, clGetContextInfo, context, CL_CONTEXT_DEVICES, 0, NULL, &size))
        return NULL;
    cl_device_id *devices = core.calloc(call, size + sizeof(cl_device_id));
    *count = (cl_uint)(size / sizeof(cl_device_id));
    if (devices && TRY(call, clGetContextInfo, context, CL_CONTEXT_DEVICES, size, devices, NULL))
        return devices;
    free(devices);
    return NULL;
}

static size_t clamp(cl_ulong size)
{
    return size < SIZE_MAX / 2 ? (size_t)size : SIZE_MAX / 2;
}

/* Sub-devices share the memory, and so the counters and pools, of the device at their root. */
static cl_device_id physical_device(const gpuscope_call *call, cl_device_id device)
{
    for (cl_device_id parent = device; parent;) {
        device = parent;
        if (!GET(call, clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE, cl_device_id, &parent))
            return NULL;
    }
    return device;
}

static bool is_mesa_before_25(cl_device_id device)
{
    char version[PLATFORM_TEXT_SIZE] = "";
    DRIVER(clGetDeviceInfo)(device, CL_DRIVER_VERSION, sizeof version - 1, version, NULL);
    return strtol(version, NULL, 10) < 25;
}

/* Without `retain`, the domain expects the caller's reference. */
static gpuscope_record *open_domain(const gpuscope_call *call, cl_context context,
                                    const cl_device_id *devices, cl_uint count, cl_version version,
                                    bool retain)
{
    cl_ulong memory = 0, max_allocation = 0;
    cl_uint alignment_bits = 0;
    char name[1024] = "", platform[PLATFORM_TEXT_SIZE] = "";
    cl_device_id device = physical_device(call, devices[0]);
    if (!device || !TRY(call, clGetDeviceInfo, device, CL_DEVICE_NAME, sizeof name - 1, name, NULL) ||
        !GET(call, clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong, &memory) ||
        !GET(call, clGetDeviceInfo, devices[0], CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong, &max_allocation) ||
        !GET(call, clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint, &alignment_bits) ||
        !gpuscope_cl_platform_text(call, device, CL_PLATFORM_NAME, platform))
        return NULL;
    const size_t size = sizeof(known_context) + count * sizeof(gpuscope_record *);
    known_context *state = core.calloc(call, size);
    if (!state)
        return NULL;
    state->first_device = devices[0];
    state->version = version;
    state->max_allocation = clamp(max_allocation);
    /* A buffer can live on any of the devices. */
    state->memory = count > 1 ? host_memory_limit() : clamp(memory);
    state->flush_hides_work = strcmp(platform, "rusticl") == 0 && is_mesa_before_25(device);
    state->markers_lag = strcmp(platform, "NVIDIA CUDA") == 0;
    state->misplaces_views = strncmp(platform, "AMD", 3) == 0;
    state->alignment = alignment_bits / 8 > LEAST_ALIGNMENT ? alignment_bits / 8 : LEAST_ALIGNMENT;
    state->device_count = count;
    for (cl_uint i = 0; i < count; i++)
        state->sub_devices[i] = core.hold(BACKEND, 0, devices[i], 0);
    /* On Oclgrind, clFlush itself runs the work. */
    const gpuscope_domain_facts facts = {device, name, clamp(memory), .spans_devices = count > 1,
                                         .flush_blocks = strcmp(platform, "Oclgrind") == 0};
    const gpuscope_opening opening = {
        &domain_kind, {context, 0}, state, size, .retain = retain ? retain_context : NULL};
    gpuscope_record *domain = core.open_domain(call, &opening, facts);
    free(state);
    return domain;
}

static gpuscope_record *hold_domain(const gpuscope_call *call, cl_context context, bool retain)
{
    gpuscope_record *domain = core.hold(BACKEND, KIND_DOMAIN, context, 0);
    if (domain)
        return domain;
    cl_uint count = 0;
    cl_device_id *devices = gpuscope_cl_devices_of(call, context, &count);
    const cl_version version = devices ? gpuscope_cl_usable_version(call, devices[0]) : 0;
    domain = version ? open_domain(call, context, devices, count, version, retain) : NULL;
    free(devices);
    return domain;
}

gpuscope_record *gpuscope_cl_hold_context(const gpuscope_call *call, cl_context context)
{
    return hold_domain(call, context, true);
}

static void *adopt_context(const gpuscope_call *call, gpuscope_resource *resource)
{
    resource->needs = hold_domain(call, resource->handle, false);
    return core.own_shared(call, resource);
}

ADOPTERS(context, cl_context)

static cl_context create_context(const gpuscope_call *call, const cl_device_id *devices, cl_uint count)
{
    cl_platform_id platform = NULL;
    for (cl_uint i = 0; i < count; i++) {
        if (!core.given(call, devices[i], "device"))
            return NULL;
    }
    const cl_version version = gpuscope_cl_usable_version(call, devices[0]);
    if (!version || !GET(call, clGetDeviceInfo, devices[0], CL_DEVICE_PLATFORM, cl_platform_id, &platform))
        return NULL;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int error = CL_SUCCESS;
    cl_context context = DRIVER(clCreateContext)(properties, count, devices, NULL, NULL, &error);
    if (!core.check(call, BACKEND, error, "clCreateContext"))
        return NULL;
    /* Asked for the devices, PoCL would name the root of a sub-device. */
    gpuscope_record *domain = open_domain(call, context, devices, count, version, false);
    return core.own_shared(call, &(gpuscope_resource){&context_kind, context, .needs = domain}) && domain
               ? context
               : NULL;
}

cl_context gpuscope_cl_context(const char *site, gpuscope_arena *arena, cl_device_id device)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_context");
    if (!can_make(call, arena, "arena") || (!device && !(device = gpuscope_cl_find_device(call, NULL))))
        return NULL;
    return create_context(call, &device, 1);
}

cl_context gpuscope_cl_context_for(const char *site, gpuscope_arena *arena, const cl_device_id *devices,
                                   cl_uint count)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_context_for");
    if (!can_make(call, devices, "list of devices"))
        return NULL;
    if (count > 0)
        return create_context(call, devices, count);
    core.raise(call, GPUSCOPE_INVALID, 0, "the list of devices is empty");
    return NULL;
}
