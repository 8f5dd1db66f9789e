#include <hip/hip_runtime.h>

extern "C" __global__ void mark(int *out)
{
    out[threadIdx.x] = 1;
}
