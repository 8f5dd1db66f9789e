/* Every OpenCL call that the library makes. DRIVER(clFlush) is the function itself, or its address as found
 * at run time. */
#ifndef GPUSCOPE_OPENCL_DRIVER_H
#define GPUSCOPE_OPENCL_DRIVER_H

#define CL_TARGET_OPENCL_VERSION 300
/* These work on every version, and their successors do not. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <gpuscope/opencl.h>

#include "backend.h"

#include <stdatomic.h>

#define core gpuscope_core_

#ifdef GPUSCOPE_LOAD_RUNTIME
/* clang-format off */
#define OPENCL_1_2_CALLS(X) \
    X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext) X(clCreateImage) \
    X(clCreateKernel) X(clCreateProgramWithBinary) X(clCreateProgramWithSource) X(clCreateSampler) \
    X(clCreateSubBuffer) X(clCreateSubDevices) X(clCreateUserEvent) X(clEnqueueBarrierWithWaitList) \
    X(clEnqueueMapBuffer) X(clEnqueueMapImage) X(clEnqueueMarkerWithWaitList) X(clEnqueueUnmapMemObject) \
    X(clFinish) X(clFlush) X(clGetCommandQueueInfo) X(clGetContextInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) \
    X(clGetEventInfo) X(clGetExtensionFunctionAddressForPlatform) X(clGetKernelInfo) X(clGetMemObjectInfo) \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clGetSamplerInfo) \
    X(clReleaseCommandQueue) X(clReleaseContext) X(clReleaseDevice) X(clReleaseEvent) X(clReleaseKernel) \
    X(clReleaseMemObject) X(clReleaseProgram) X(clReleaseSampler) X(clRetainCommandQueue) X(clRetainContext) \
    X(clRetainDevice) X(clRetainEvent) X(clRetainKernel) X(clRetainMemObject) X(clRetainProgram) \
    X(clRetainSampler) X(clSetMemObjectDestructorCallback) X(clSetUserEventStatus) X(clWaitForEvents) \
    X(clEnqueueNDRangeKernel) X(clSetKernelArg)
/* An old loader lacks these, and so does an old platform: see platform.c. */
#define OPENCL_LATER_CALLS(X) \
    X(clCreateProgramWithIL) X(clEnqueueSVMMap) X(clEnqueueSVMUnmap) X(clSVMAlloc) X(clSVMFree) \
    X(clSetKernelArgSVMPointer)
/* clang-format on */

typedef struct {
#define X(name) __typeof__(name) *(name);
    OPENCL_1_2_CALLS(X) OPENCL_LATER_CALLS(X)
#undef X
} gpuscope_cl_calls;

extern gpuscope_cl_calls gpuscope_cl_loaded;
#define DRIVER(name) gpuscope_cl_loaded.name
#define DRIVER_HAS(name) (DRIVER(name) != NULL)

bool gpuscope_cl_has_runtime(const gpuscope_call *call);
#else
#define DRIVER(name) name
#define DRIVER_HAS(name) true

static inline bool gpuscope_cl_has_runtime(const gpuscope_call *call)
{
    (void)call;
    return true;
}
#endif

#endif
