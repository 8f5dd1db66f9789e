#ifndef CHECK_KIND_H
#define CHECK_KIND_H

#include <stdbool.h>

typedef enum {
    KIND_NONE,

    /* OpenCL */
    KIND_PLATFORM,
    KIND_DEVICE,
    KIND_CONTEXT,
    KIND_QUEUE,
    KIND_MEM,
    KIND_SAMPLER,
    KIND_PROGRAM,
    KIND_KERNEL,
    KIND_EVENT,
    KIND_COMMAND_BUFFER,
    KIND_SVM,
    KIND_USM,
    KIND_MAPPING,

    /* HIP */
    KIND_HIP_DEVICE,
    KIND_STREAM,
    KIND_HIP_EVENT,
    KIND_MODULE,
    KIND_GRAPH,
    KIND_GRAPH_EXEC,
    KIND_CAPTURE,
    KIND_TEXTURE,
    KIND_SURFACE,
    KIND_ARRAY,
    KIND_MIPMAP,
    KIND_MEMORY_POOL,
    KIND_DEVICE_BLOCK,
    KIND_PINNED_BLOCK,
    KIND_REGISTRATION,

    KIND_HOST_MEMORY,
    KIND_COUNT
} object_kind;

static inline bool is_hip_kind(object_kind kind)
{
    return kind >= KIND_HIP_DEVICE && kind < KIND_HOST_MEMORY;
}

static inline bool is_hip_block(object_kind kind)
{
    return kind == KIND_DEVICE_BLOCK || kind == KIND_PINNED_BLOCK;
}

#endif
