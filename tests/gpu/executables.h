#ifndef GPU_EXECUTABLES_H
#define GPU_EXECUTABLES_H

#include "instruction.h"

typedef struct executable executable;

typedef struct {
    executable *code;
    const char *name; /* "the kernel saxpy" */
} running_kernel;

/* Between these two, unloading the kernel's code stops the device. */
running_kernel begin_kernel(uint64_t descriptor);
void end_kernel(running_kernel kernel);
const instruction *instruction_at(running_kernel kernel, uint64_t address);

#endif
