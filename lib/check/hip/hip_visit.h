/* One HIP call on its way through the checker. */
#ifndef CHECK_HIP_VISIT_H
#define CHECK_HIP_VISIT_H

#include <string.h>

#include "../engine/visit.h"
#include "call.h"
#include "metadata.h"

typedef struct {
    visit common;
    const hip_call *facts;
    hipError_t status; /* for a call that is not passed on */
    bool is_checked;
    bool waits; /* for its past, if it succeeds */
    bool is_held_back;
    bool retried;
    object *stream;      /* pinned. NULL if the call names none, or one that is not known. */
    object *released;    /* pinned, and kept until the runtime has agreed */
    signatures *kernels; /* of a module that it has loaded */
    void *callback;
} hip_visit;

static inline object *find_named(const hip_call *facts, size_t position)
{
    const hip_handle named = facts->uses[position];
    return named.handle ? object_find(named.kind, named.handle) : NULL;
}

static inline void *result_of(const hip_call *facts)
{
    void *handle = NULL;
    if (facts->result)
        memcpy(&handle, facts->result, sizeof handle);
    return handle;
}

#endif
