#include "selftest.h"

#include <hip/hip_runtime.h>

extern "C" __global__ void mix(unsigned *values, unsigned length)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length)
        values[i] = mixed(values[i], i);
}

extern "C" __global__ void count_steps(unsigned *values, unsigned length)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length)
        values[i] = collatz_steps(values[i], i);
}

extern "C" __global__ void evaluate(unsigned *values, unsigned length)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length)
        values[i] = polynomial(values[i], i);
}

extern "C" __global__ void add_atomically(unsigned *values, unsigned length)
{
    atomicAdd(values + threadIdx.x, length);
}
