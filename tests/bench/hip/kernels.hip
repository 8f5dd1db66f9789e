#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

struct blocks {
    unsigned *at[16];
};

extern "C" __global__ void stamp(unsigned *block, unsigned value)
{
    *block = value;
}

extern "C" __global__ void stamp_all(blocks all, unsigned value)
{
    for (unsigned i = 0; i < 16; i++)
        *all.at[i] = value + i;
}

extern "C" __global__ void spin(unsigned *block, unsigned steps)
{
    unsigned x = *block | 1;
    while (steps--)
        x = x * x + 12345;
    *block = x;
}
