/* The HIP objects that every section shares. No arena owns them, so each measurement can have its own root.
 */
#ifndef BENCH_HIP_RUNTIME_H
#define BENCH_HIP_RUNTIME_H

#include "backend.h"

#include <gpuscope/hip.h>

#define CHECK(call) check_hip(call, #call)

typedef struct {
    void *image; /* the file CODE_OBJECT */
    hipModule_t module;
    hipFunction_t stamp, stamp_all, spin;
} hip_runtime;

extern hip_runtime hip;
extern const memory_kind device_kind, pinned_kind;

static inline void check_hip(hipError_t error, const char *call)
{
    if (error != hipSuccess)
        die("%s: %s", call, hipGetErrorName(error));
}

#endif
