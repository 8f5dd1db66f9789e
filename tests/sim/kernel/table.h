/* How a code object for the HIP double describes its kernels. */
#ifndef SIM_KERNEL_TABLE_H
#define SIM_KERNEL_TABLE_H

#include <stdbool.h>
#include <stddef.h>

enum {
    SIM_MAX_PARAMETERS = 32
};

typedef struct {
    size_t size;
    bool is_pointer;
} sim_parameter;

typedef struct {
    unsigned grid[3], block[3];
} sim_launch_shape;

typedef struct {
    void *address; /* NULL ends the table */
    void (*launch)(void *address, const sim_launch_shape *, void *const *arguments);
    size_t parameter_count;
    sim_parameter parameters[SIM_MAX_PARAMETERS];
} sim_kernel;

/* The name of an exported `const sim_kernel *`. */
#define SIM_KERNEL_TABLE "sim_kernel_table"

#endif
