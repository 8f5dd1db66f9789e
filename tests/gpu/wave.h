#ifndef GPU_WAVE_H
#define GPU_WAVE_H

#include "executables.h"

enum {
    LANES = 64,
    VECTOR_REGISTERS = 256
};

typedef struct {
    running_kernel kernel;
    uint64_t address; /* of the next instruction */
    bool scc;
    uint32_t scalars[SCALAR_REGISTERS];
    uint32_t vectors[VECTOR_REGISTERS][LANES];
    char *group_memory;
    size_t group_size, private_size;
    char private_memory[]; /* that much for each lane */
} wave;

void set_scalar_pair(wave *own, unsigned first, uint64_t value);
/* Runs it to the end of its program, or to a barrier. True if it has more to run. */
bool run_wave(wave *own);

#endif
