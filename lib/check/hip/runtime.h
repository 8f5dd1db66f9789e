/* The checker's own calls of the HIP runtime. None of these needs the lock. */
#ifndef CHECK_HIP_RUNTIME_H
#define CHECK_HIP_RUNTIME_H

#include <stdbool.h>

#include "types.h"

// clang-format off
#define RUNTIME_CALLS(X) \
    X(hipGetDevice, (int *)) X(hipSetDevice, (int)) X(hipDeviceSynchronize, (void)) \
    X(hipPeekAtLastError, (void)) X(hipGetLastError, (void)) X(hipRuntimeGetVersion, (int *)) \
    X(hipFree, (void *)) X(hipHostFree, (void *)) X(hipModuleUnload, (hipModule_t)) \
    X(hipMemGetAddressRange, (void **, size_t *, const void *)) \
    X(hipStreamCreateWithPriority, (hipStream_t *, unsigned, int)) X(hipEventCreate, (hipEvent_t *)) \
    X(hipEventRecord, (hipEvent_t, hipStream_t)) X(hipEventQuery, (hipEvent_t)) \
    X(hipEventDestroy, (hipEvent_t)) \
    X(hipMemsetAsync, (void *, int, size_t, hipStream_t)) X(hipThreadExchangeStreamCaptureMode, (int *))
// clang-format on

typedef struct {
#define X(name, parameters) hipError_t(*_Atomic name) parameters; // NOLINT(bugprone-macro-parentheses)
    RUNTIME_CALLS(X)
#undef X
} hip_runtime;

extern hip_runtime runtime;

/* False if the runtime lacks one of them. It opens libraries, so the lock must not be held. */
bool runtime_load(void);

int runtime_current_device(void);

/* What the thread's state was, before calls of the checker's. */
typedef struct {
    int device, entered;
    bool had_error;
} thread_state;

/* Makes the device current. Leaving clears an error that the checker's calls caused, unless it is told that
 * there was one before. */
thread_state runtime_enter(int device);
void runtime_leave(thread_state before);

#endif
