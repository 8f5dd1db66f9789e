#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

__device__ float global_value;
__device__ float global_array[16];

extern "C" __global__ void copy(const float *a, float *b)
{
    b[threadIdx.x] = a[threadIdx.x];
}

extern "C" __global__ void add_globals(const float *a, float *b)
{
    const unsigned i = threadIdx.x;
    b[i] = a[i] + global_value + global_array[i % 16];
}
