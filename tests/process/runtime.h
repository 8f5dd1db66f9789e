/* What these tests need of a back end. A program links runtime_opencl.c or runtime_hip.c. */
#ifndef RUNTIME_H
#define RUNTIME_H

#include <gpuscope/core.h>

enum {
    BLOCK_SIZE = 4096
};

/* A queue in a context of its own. */
void *open_queue(gpuscope_arena *arena);
/* A queue that outlives the library, for `close_foreign_queue`. */
void *open_foreign_queue(void);
void close_foreign_queue(void *queue);

void *plain_block(gpuscope_arena *arena, void *queue);
void *scratch_block(gpuscope_arena *arena, void *queue, size_t size);
/* Enqueues a write to the first BLOCK_SIZE bytes. */
void fill(gpuscope_arena *arena, void *queue, void *block);

/* Acquires each kind that the device has and that needs no compiler. */
void acquire_many_kinds(gpuscope_arena *arena, void *queue);
/* Loads a kernel, runs it once and waits. */
void run_kernel(gpuscope_arena *arena, void *queue);

/* Each leaks one resource, or returns false if the device has no such kind. leaks.sh looks for these names in
 * stacks. On HIP, SVM is managed memory; on OpenCL, a module is a program. */
bool leak_buffer(gpuscope_arena *arena, void *queue);
bool leak_svm(gpuscope_arena *arena, void *queue);
bool leak_module(gpuscope_arena *arena, void *queue);

#endif
