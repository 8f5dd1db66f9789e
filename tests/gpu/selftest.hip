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

/* The builtins are of 64-lane waves, and not every architecture in a bundle has them. */
extern "C" __global__ void trade(unsigned *values, unsigned)
{
#ifdef __gfx906__
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const int lane = (int)__builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
    if (i >= WAVE)
        return;
    const int traded[TRADES] = {__builtin_amdgcn_update_dpp(NO_LANE, lane, 0x1b, 0xf, 0xf, false),
                                __builtin_amdgcn_update_dpp(NO_LANE, lane, 0x113, 0xf, 0xf, false),
                                __builtin_amdgcn_update_dpp(NO_LANE, lane, 0x113, 0xf, 0xf, true),
                                __builtin_amdgcn_update_dpp(NO_LANE, lane, 0x124, 0xf, 0x5, false),
                                __builtin_amdgcn_update_dpp(NO_LANE, lane, 0x142, 0xa, 0xf, false),
                                __builtin_amdgcn_update_dpp(NO_LANE, lane, 0x143, 0xc, 0xf, false),
                                __builtin_amdgcn_ds_bpermute(4 * (lane + 7), lane)};
    for (unsigned way = 0; way < TRADES; way++)
        values[way * WAVE + i] = (unsigned)traded[way];
#endif
}

extern "C" __global__ void add_atomically(unsigned *values, unsigned length)
{
    atomicAdd(values + threadIdx.x, length);
}
