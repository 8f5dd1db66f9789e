#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

extern "C" __global__ void write_late(volatile int *to, int value, int spins)
{
    for (volatile int spun = 0; spun < spins; spun = spun + 1) {
    }
    *to = value;
}

/* It gives up in the end, so that a wait which should not be there fails a test instead of hanging it. */
extern "C" __global__ void await_flag(volatile int *flag, int spins)
{
    for (int spun = 0; spun < spins && *flag == 0; spun++) {
    }
}
