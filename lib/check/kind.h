#ifndef CHECK_KIND_H
#define CHECK_KIND_H

typedef enum {
    KIND_NONE,
    KIND_PLATFORM,
    KIND_DEVICE,
    KIND_CONTEXT,
    KIND_QUEUE,
    KIND_MEM,
    KIND_SAMPLER,
    KIND_PROGRAM,
    KIND_KERNEL,
    KIND_EVENT,
    KIND_SVM,
    KIND_MAPPING,
    KIND_COUNT
} object_kind;

#endif
