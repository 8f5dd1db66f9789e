/* Uses each sort of macro, as C or C++, and prints how each back end fared. It calls no runtime itself. */
#include <gpuscope.h>

#ifdef GPUSCOPE_OPENCL_H
#include <CL/opencl.h>

static cl_int opencl_success(void)
{
    return CL_SUCCESS;
}

static gpuscope_status use_opencl(gpuscope_arena *parent)
{
    ARENA_SCOPE(arena, parent);
    cl_context context = arena_cl_context(arena, NULL);
    cl_command_queue queue = arena_cl_queue(arena, context, NULL, 0);
    cl_program program = arena_cl_program(arena, context, "kernel void nothing(void) {}", NULL);
    arena_cl_kernel(arena, program, "nothing");
    arena_cl_buffer(arena, queue, CL_MEM_READ_WRITE, 64, NULL);
    arena_cl_try(arena, opencl_success());
    if (arena_cl_try(arena, opencl_success()))
        arena_cl_scratch(arena, queue, 64);
    return arena_end(arena);
}
#endif

#ifdef GPUSCOPE_HIP_H
#include <hip/hip_runtime_api.h>

static hipError_t hip_success(void)
{
    return hipSuccess;
}

static gpuscope_status use_hip(gpuscope_arena *parent)
{
    ARENA_SCOPE(arena, parent);
    arena_hip_context(arena, 0);
    hipStream_t stream = arena_hip_borrow(arena, NULL);
    arena_hip_malloc(arena, 64);
    arena_hip_try(arena, hip_success());
    if (arena_hip_try(arena, hip_success()))
        arena_hip_scratch(arena, stream, 64);
    return arena_end(arena);
}
#endif

static gpuscope_status use_core(gpuscope_arena *parent)
{
    ARENA_SCOPE(outer, parent);
    ARENA_SCOPE(inner, outer);
    arena_set_handler(inner, NULL, NULL);
    arena_fail(inner, "no arguments");
    arena_fail(inner, "%d argument", 1);
    arena_clear_error(inner);
    return arena_status(inner);
}

int main(void)
{
    gpuscope_arena *root = arena_begin(NULL);
    printf("core: %s\n", gpuscope_status_name(use_core(root)));
#ifdef GPUSCOPE_OPENCL_H
    printf("opencl: %s\n", gpuscope_status_name(use_opencl(root)));
#endif
#ifdef GPUSCOPE_HIP_H
    printf("hip: %s\n", gpuscope_status_name(use_hip(root)));
#endif
    return arena_end(root) == GPUSCOPE_OK ? 0 : 1;
}
