/* HIP's types, as far as the checker reads them. They are the same from ROCm 5.2 to 7, so one build checks
 * programs of any release, and needs no HIP header. */
#ifndef CHECK_HIP_TYPES_H
#define CHECK_HIP_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    hipSuccess = 0,
    hipErrorInvalidValue = 1,
    hipErrorOutOfMemory = 2,
    hipErrorInvalidHandle = 400,
    hipErrorNotReady = 600,
    hipErrorNotSupported = 801,
    hipErrorStreamCaptureInvalidated = 901,
    hipErrorStreamCaptureUnjoined = 904
} hipError_t;

typedef enum {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault
} hipMemcpyKind;

enum {
    hipStreamNonBlocking = 1,
    hipStreamCaptureModeRelaxed = 2,
    hipEventRecordExternal = 1
};

typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipGraph *hipGraph_t;
typedef struct hipGraphExec *hipGraphExec_t;
typedef struct hipGraphNode *hipGraphNode_t;
typedef struct ihipMemPoolHandle_t *hipMemPool_t;
typedef struct hipArray *hipArray_t;
typedef struct hipMipmappedArray *hipMipmappedArray_t;
typedef struct hipTexture *hipTextureObject_t;
typedef struct hipSurface *hipSurfaceObject_t;

#define hipStreamLegacy ((hipStream_t)1)
#define hipStreamPerThread ((hipStream_t)2)

typedef void (*hipHostFn_t)(void *);
typedef void (*hipStreamCallback_t)(hipStream_t, hipError_t, void *);

typedef struct {
    uint32_t x, y, z;
} dim3;

typedef struct {
    size_t width, height, depth;
} hipExtent;

typedef struct {
    void *ptr;
    size_t pitch, xsize, ysize;
} hipPitchedPtr;

typedef struct {
    hipArray_t srcArray;
    size_t srcPos[3];
    hipPitchedPtr srcPtr;
    hipArray_t dstArray;
    size_t dstPos[3];
    hipPitchedPtr dstPtr;
    hipExtent extent;
    hipMemcpyKind kind;
} hipMemcpy3DParms;

typedef struct {
    dim3 blockDim;
    void **extra;
    void *func;
    dim3 gridDim;
    void **kernelParams;
} hipKernelNodeParams;

typedef struct {
    char reserved[64];
} hipIpcEventHandle_t;

/* Of these, only the first members. */

typedef struct {
    void *dst;
} hipMemsetParams;

typedef struct {
    enum {
        hipResourceTypeArray,
        hipResourceTypeMipmappedArray
    } resType;
    void *res; /* the array, or the device memory */
} hipResourceDesc;

#endif
