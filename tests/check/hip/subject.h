/* What the HIP scenarios share. */
#ifndef HIP_SUBJECT_H
#define HIP_SUBJECT_H

#include <hip/hip_runtime_api.h>

#include "../subject/scenario.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A function of the runtime itself, past the checker. */
void *find_directly(const char *name);
#define DIRECT(function) (__extension__(__typeof__(function) *) find_directly(#function))
/* Whether the runtime has the block, whatever the program thinks. */
bool is_allocated(void *block);

void *new_block(void);
hipStream_t new_stream(unsigned flags);
hipEvent_t new_event(void);
/* Puts one stream behind the work that the other has so far. */
void follow(hipStream_t later, hipStream_t earlier);
hipError_t fill(void *block, hipStream_t stream);

/* That of the example module_api_global, whose path is in CODE_OBJECT. */
hipModule_t new_module(void);
hipFunction_t copy_kernel_of(hipModule_t module);
hipError_t launch_copy(hipFunction_t kernel, void *from, void *to, hipStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
