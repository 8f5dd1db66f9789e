/* A program with an arena_* of its own, as C or C++. */
#define GPUSCOPE_NO_SHORT_NAMES
#include <gpuscope.h>

#ifdef GPUSCOPE_OPENCL_H
#include <CL/opencl.h>
#endif
#ifdef GPUSCOPE_HIP_H
#include <hip/hip_runtime_api.h>
#endif

static int arena_begin(void)
{
    return 0;
}

int main(void)
{
    GPUSCOPE_SCOPE(arena, NULL);
#ifdef GPUSCOPE_OPENCL_H
    gpuscope_cl_try(arena, clFinish(gpuscope_cl_queue(GPUSCOPE_HERE, arena, NULL, NULL, 0)));
#endif
#ifdef GPUSCOPE_HIP_H
    gpuscope_hip_try(arena, hipStreamSynchronize(gpuscope_hip_stream(GPUSCOPE_HERE, arena, 0)));
#endif
    gpuscope_end(GPUSCOPE_HERE, arena);
    return arena_begin();
}
