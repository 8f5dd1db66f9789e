/* Kernels that are launched with `<<<>>>`. */
#include <hip/hip_runtime.h>

#include "subject.h"

struct view {
    int *data;
    long size;
};

static __global__ void store(char, view, int value, int *target)
{
    *target = value;
}

static int *new_ints()
{
    return static_cast<int *>(new_block());
}

SCENARIO(compiled_argument_after_free)
{
    int *target = new_ints();
    if (broken)
        OK(hipFree(target));
    store<<<1, 1>>>(1, {}, 2, target); /* line: chevrons */
    OK(hipDeviceSynchronize());
    if (!broken)
        OK(hipFree(target));
}

SCENARIO(freed_pointer_in_a_struct)
{
    int *target = new_ints(), *freed = new_ints();
    OK(hipFree(freed));
    store<<<1, 1>>>(1, {freed, 1}, 2, target);
    OK(hipFree(target));
}
