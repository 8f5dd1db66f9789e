/* Launches the kernel in saxpy.hip. */
#ifndef SAXPY_H
#define SAXPY_H

#include <gpuscope.h>

/* result = a * x + y */
static inline hipError_t launch_saxpy(hipFunction_t saxpy, hipStream_t stream, float *result, float a,
                                      const float *x, const float *y, unsigned length)
{
    const unsigned block = 256;
    const unsigned blocks = (length + block - 1) / block;
    void *arguments[] = {&result, &a, &x, &y, &length};
    return hipModuleLaunchKernel(saxpy, blocks, 1, 1, block, 1, 1, 0, stream, arguments, NULL);
}

/* ROCm before 5.3 runs such a launch at once, even during a capture. */
static inline bool can_capture_saxpy(void)
{
#ifdef __HIP_PLATFORM_AMD__
    int version = 0;
    return hipRuntimeGetVersion(&version) != hipSuccess || version >= 50300000;
#else
    return true;
#endif
}

#endif
