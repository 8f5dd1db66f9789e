/* The stress tests run on both doubles at once, which abort on any use after free, double release, unordered
 * reuse or wait that would hang. Only two files name HIP's calls, so the rest also runs in a build without
 * HIP.
 */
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
    FIRST_HIP_TYPE = 8,
    HIP_SCRATCH_TYPE = 13,
    MEMORY_TYPES = 15
};

extern const memory_traits memory_types[MEMORY_TYPES];
void *make_memory(int type, gpuscope_arena *arena, void *queue, size_t size);

/* Uses every kind of one runtime, and goes on safely after any failure. `step` is called between its parts.
 */
typedef void program(gpuscope_arena *root, void (*step)(void));
program use_all_of_opencl;

/* As a program's own enqueues are, this is skipped once the arena has failed. */
/* A clean-up or destroy function. */
void check_idle(void *memory);
void touch(gpuscope_arena *arena, void *queue, void *memory, int tag);
/* Four scopes with every type of memory that the runtime has. */
void run_frames(gpuscope_arena *root, bool is_hip, void *queues[2], void (*step)(void));

typedef struct {
    program *use_all;
    void *(*memory)(int type, gpuscope_arena *arena, void *stream, size_t size);
    void (*set_device)(int device);
    void (*hold_device)(gpuscope_arena *arena, int device);
    void *(*stream)(gpuscope_arena *arena);
    void *(*foreign_stream)(void);
    void *per_thread_stream;
    void *(*borrow)(gpuscope_arena *arena, void *stream);
    void (*adopt_stream)(gpuscope_arena *arena, void *stream);
    void (*finish)(void *stream);
    gpuscope_status (*begin_capture)(gpuscope_arena *arena, void *stream, bool is_global);
    void *(*end_capture)(gpuscope_arena *arena, void *stream);
    void *(*graph_exec)(gpuscope_arena *arena, void *graph);
    gpuscope_status (*tie)(gpuscope_arena *arena, void *graph);
    bool (*launch)(void *exec, void *stream);
    bool (*try_failing_call)(gpuscope_arena *arena);
    void *(*adopt_memory)(gpuscope_arena *arena, void *memory);
} hip_calls;

/* NULL in a build without the HIP double. */
extern const hip_calls *const hip;

#define NEEDS_HIP() SKIP_UNLESS(hip, "this build has no HIP double")

#endif
