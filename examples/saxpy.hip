#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

extern "C" __global__ void saxpy(float *result, float a, const float *x, const float *y, unsigned length)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length)
        result[i] = a * x[i] + y[i];
}
