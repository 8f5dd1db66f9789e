/* A layer under the checker that plays an awkward driver. It has room for one buffer and always reuses its
 * address, offers extensions that make buffers, and keeps an event that it made through the loader. */
#include "subject/subject.h"

#include <CL/cl_layer.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static cl_icd_dispatch next;
static cl_icd_dispatch own;
static cl_mem only_buffer;
static unsigned references;

static cl_mem CL_API_CALL create_buffer(cl_context owner, cl_mem_flags flags, size_t size, void *host,
                                        cl_int *error)
{
    if (error)
        *error = references ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_SUCCESS;
    if (references)
        return NULL;
    if (!only_buffer) {
        only_buffer = next.clCreateBuffer(owner, flags, size, host, error);
        clCreateUserEvent(owner, NULL);
    }
    references = 1;
    return only_buffer;
}

static cl_mem CL_API_CALL create_with_properties(cl_context owner, const cl_ulong *properties,
                                                 cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    (void)properties;
    return create_buffer(owner, flags, size, host, error);
}

static cl_int CL_API_CALL retain_buffer(cl_mem buffer)
{
    (void)buffer;
    references++;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL release_buffer(cl_mem buffer)
{
    (void)buffer;
    references--;
    return CL_SUCCESS;
}

static void *CL_API_CALL find_extension(cl_platform_id owner, const char *name)
{
    if (strcmp(name, "clCreateBufferWithPropertiesINTEL") != 0 && strcmp(name, "clCreateFromNowhere") != 0)
        return next.clGetExtensionFunctionAddressForPlatform(owner, name);
    __typeof__(create_with_properties) *function = create_with_properties;
    void *address;
    memcpy(&address, &function, sizeof address);
    return address;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *size_out)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (what != CL_LAYER_API_VERSION || (value && size < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size_out)
        *size_out = sizeof version;
    return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                        const cl_icd_dispatch **dispatch_out)
{
    *count_out = sizeof own / sizeof own.clFinish;
    if (count < *count_out)
        return CL_INVALID_VALUE;
    own = next = *target;
    own.clCreateBuffer = create_buffer;
    own.clRetainMemObject = retain_buffer;
    own.clReleaseMemObject = release_buffer;
    own.clGetExtensionFunctionAddressForPlatform = find_extension;
    *dispatch_out = &own;
    (void)puts("odd driver attached");
    return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target,
                                                      cl_uint *count_out,
                                                      const cl_icd_dispatch **dispatch_out,
                                                      const cl_ulong *properties)
{
    (void)properties;
    return clInitLayer(count, target, count_out, dispatch_out);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
