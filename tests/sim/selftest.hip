#include <hip/hip_runtime.h>

__device__ int bias = 100;

extern "C" __global__ void add(int *values, char amount, size_t count)
{
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] += amount + bias;
}

extern "C" __global__ void nothing()
{
}
