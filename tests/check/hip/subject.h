/* What the HIP scenarios share. */
#ifndef HIP_SUBJECT_H
#define HIP_SUBJECT_H

#include <hip/hip_runtime_api.h>

#include "../subject/scenario.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Skips the scenario on an older ROCm, given as 100 * major + minor. */
void need_rocm(int release, const char *what);

void *new_block(void);
hipStream_t new_stream(unsigned flags);
hipEvent_t new_event(void);
/* Puts `stream` behind the work that `other` has so far. */
void follow(hipStream_t stream, hipStream_t other);
hipError_t fill(void *block, hipStream_t stream);

/* That of the example module_api_global, whose path is in CODE_OBJECT. */
hipModule_t new_module(void);
hipFunction_t copy_kernel_of(hipModule_t module);
hipError_t launch_copy(hipFunction_t kernel, void *from, void *to, hipStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
