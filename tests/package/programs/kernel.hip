// A program with its own kernel. It prints its status, which is "no device" where there is no GPU.
#include <gpuscope.hpp>

#include <hip/hip_runtime.h>

template <class T, int factor>
__global__ void fill(T *values)
{
    values[threadIdx.x] = factor * static_cast<T>(threadIdx.x);
}

int main()
{
    gpuscope::arena app;
    hipStream_t stream = arena_hip_stream(app, 0);
    int *values = gpuscope::hip_scratch<int>(app, stream, 8);
    int last = 0;
    arena_hip_launch(app, fill<int, 6><<<1, 8, 0, stream>>>(values));
    if (arena_hip_try(app, hipMemcpy(&last, values + 7, sizeof last, hipMemcpyDeviceToHost)) && last != 42)
        arena_fail(app, "wrong result");
    printf("hip: %s\n", gpuscope_status_name(arena_end(app)));
}
