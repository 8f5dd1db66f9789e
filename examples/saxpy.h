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

#endif
