/* Every HIP call that the library makes. DRIVER(hipFree) is the function itself, or its address as found at
 * run time. On NVIDIA the HIP calls are inline wrappers of CUDA's, so there is nothing to load. */
#ifndef GPUSCOPE_HIP_DRIVER_H
#define GPUSCOPE_HIP_DRIVER_H

/* A parent project may set these for all its code. In here, 0 is always the null stream. */
#undef HIP_API_PER_THREAD_DEFAULT_STREAM
#undef CUDA_API_PER_THREAD_DEFAULT_STREAM

#include <gpuscope/hip.h>

#include "backend.h"

#include <stdatomic.h>

#define core gpuscope_core_

#ifdef __HIP_PLATFORM_NVIDIA__
/* Older headers lack this wrapper. */
#define hipThreadExchangeStreamCaptureMode exchange_capture_mode
static inline hipError_t exchange_capture_mode(hipStreamCaptureMode *mode)
{
    return hipCUResultTohipError(cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode));
}
#endif

/* Some releases have these two only as C++ functions. */
#ifdef GPUSCOPE_CXX_SURFACES
#define CREATE_SURFACE_SYMBOL "_Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc"
#define DESTROY_SURFACE_SYMBOL "_Z23hipDestroySurfaceObjectP13__hip_surface"
hipError_t hipCreateSurfaceObject(hipSurfaceObject_t *,
                                  const hipResourceDesc *) __asm__(CREATE_SURFACE_SYMBOL);
hipError_t hipDestroySurfaceObject(hipSurfaceObject_t) __asm__(DESTROY_SURFACE_SYMBOL);
#else
#define CREATE_SURFACE_SYMBOL "hipCreateSurfaceObject"
#define DESTROY_SURFACE_SYMBOL "hipDestroySurfaceObject"
#endif

#ifdef __HIP_PLATFORM_NVIDIA__
#define IS_AMD false
#else
#define IS_AMD true
#endif

#ifdef GPUSCOPE_LOAD_RUNTIME
/* clang-format off */
#define HIP_CALLS(X) \
    X(hipCtxDestroy) X(hipCreateTextureObject) X(hipDestroyTextureObject) X(hipDeviceGetName) \
    X(hipDevicePrimaryCtxRelease) X(hipDevicePrimaryCtxRetain) X(hipDeviceSynchronize) X(hipDeviceTotalMem) \
    X(hipEventCreateWithFlags) X(hipEventDestroy) X(hipEventQuery) X(hipEventRecord) X(hipEventSynchronize) \
    X(hipFree) X(hipFreeArray) X(hipFreeAsync) X(hipGetDevice) X(hipGetDeviceCount) X(hipGetErrorName) \
    X(hipGetLastError) X(hipGetTextureObjectResourceDesc) X(hipGraphCreate) X(hipGraphDestroy) \
    X(hipGraphExecDestroy) X(hipGraphInstantiateWithFlags) X(hipHostFree) X(hipHostMalloc) X(hipHostRegister) \
    X(hipHostUnregister) X(hipMalloc) X(hipMallocArray) X(hipMallocAsync) X(hipMallocManaged) \
    X(hipMallocPitch) X(hipMemGetAddressRange) X(hipModuleGetFunction) X(hipModuleLoad) X(hipModuleLoadData) \
    X(hipModuleUnload) X(hipPeekAtLastError) X(hipPointerGetAttributes) X(hipSetDevice) \
    X(hipGetDeviceProperties) X(hipRuntimeGetVersion) \
    X(hipStreamBeginCapture) X(hipStreamCreateWithFlags) X(hipStreamDestroy) X(hipStreamEndCapture) \
    X(hipStreamIsCapturing) X(hipStreamQuery) X(hipStreamSynchronize) X(hipStreamWaitEvent) \
    X(hipThreadExchangeStreamCaptureMode) X(hipDeviceGetAttribute) X(hipDeviceGetMemPool) \
    X(hipGetStreamDeviceId) X(hipGraphGetNodes) \
    X(hipMemGetInfo) X(hipMemPoolTrimTo) X(hipStreamGetCaptureInfo_v2) \
    X(hipStreamUpdateCaptureDependencies) X(hipGetChannelDesc) X(hipGraphAddDependencies) \
    X(hipGraphAddEmptyNode) X(hipGraphGetRootNodes) X(hipGraphChildGraphNodeGetGraph)
/* clang-format on */

typedef struct {
#define X(name) __typeof__(name) *(name);
    HIP_CALLS(X) X(hipCreateSurfaceObject) X(hipDestroySurfaceObject)
#undef X
} gpuscope_hip_calls;

extern gpuscope_hip_calls gpuscope_hip_loaded;
#define DRIVER(name) gpuscope_hip_loaded.name

/* With no call, it reports nothing. */
bool gpuscope_hip_has_runtime(const gpuscope_call *call);
#else
#define DRIVER(name) name

static inline bool gpuscope_hip_has_runtime(const gpuscope_call *call)
{
    (void)call;
    return true;
}
#endif

#endif
