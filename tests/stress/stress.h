/* The stress tests run on both doubles at once, which abort on any use after free, double release, unordered
 * reuse or wait that would hang. */
#ifndef STRESS_H
#define STRESS_H

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "harness.h"
#include "heap.h"
#include "sim.h"
#include "spy.h"
#include "text.h"

#include <gpuscope.h>

enum {
    KiB = 1 << 10
};

typedef struct {
    bool is_hip, is_scratch, host_touches, is_buffer;
} memory_traits;

enum {
    MEMORY_TYPES = 15
};

extern const memory_traits memory_types[MEMORY_TYPES];
void *make_memory(int type, gpuscope_arena *arena, void *queue, size_t size);

/* Each uses every kind of its runtime, and goes on safely after any failure. `step` is called between its
 * parts. */
void use_all_of_opencl(gpuscope_arena *root, void (*step)(void));
void use_all_of_hip(gpuscope_arena *root, void (*step)(void));

#endif
