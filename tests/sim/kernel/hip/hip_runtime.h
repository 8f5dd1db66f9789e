/* Stands in for HIP's header, so that a host C++ compiler takes simple kernels. Their threads run one after
 * another, so there is no __shared__ and no __syncthreads. */
#ifndef SIM_HIP_RUNTIME_H
#define SIM_HIP_RUNTIME_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)

struct dim3 {
    unsigned x, y, z;
};

static dim3 threadIdx, blockIdx, blockDim, gridDim;

template <typename T, typename U>
static inline T atomicAdd(T *target, U amount)
{
    T old = *target;
    *target += amount;
    return old;
}

template <typename T>
static inline T min(T a, T b)
{
    return b < a ? b : a;
}

template <typename T>
static inline T max(T a, T b)
{
    return a < b ? b : a;
}

#endif
