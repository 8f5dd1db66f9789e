#include "runtime.h"

#include <gpuscope/opencl.h>

static cl_context context_of(gpuscope_arena *arena, cl_command_queue queue)
{
    cl_context context = NULL;
    arena_cl_try(arena, clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL));
    return context;
}

/* Zero where the device does not know the question. */
static cl_bitfield capability(cl_command_queue queue, cl_device_info question, size_t size)
{
    cl_device_id device = NULL;
    cl_bitfield answer = 0;
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    clGetDeviceInfo(device, question, size, &answer, NULL);
    return answer;
}

static bool has_svm(cl_command_queue queue)
{
    return capability(queue, CL_DEVICE_SVM_CAPABILITIES, sizeof(cl_bitfield)) != 0;
}

void *open_queue(gpuscope_arena *arena)
{
    return arena_cl_queue(arena, arena_cl_context(arena, NULL), NULL, 0);
}

void *open_foreign_queue(void)
{
    ARENA_SCOPE(root, NULL);
    cl_command_queue queue = open_queue(root);
    arena_cl_try(root, clRetainContext(context_of(root, queue)));
    arena_cl_try(root, clRetainCommandQueue(queue));
    return queue;
}

void close_foreign_queue(void *queue)
{
    ARENA_SCOPE(root, NULL);
    arena_cl_adopt_context(root, context_of(root, queue));
    arena_cl_adopt_queue(root, queue);
}

void *plain_block(gpuscope_arena *arena, void *queue)
{
    return arena_cl_buffer(arena, queue, CL_MEM_READ_WRITE, BLOCK_SIZE, NULL);
}

void *scratch_block(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_cl_scratch(arena, queue, size);
}

void fill(gpuscope_arena *arena, void *queue, void *block)
{
    static const char zeros[BLOCK_SIZE];
    arena_cl_try(arena, clEnqueueWriteBuffer(queue, block, CL_FALSE, 0, BLOCK_SIZE, zeros, 0, NULL,
                                             arena_cl_event(arena)));
}

void acquire_many_kinds(gpuscope_arena *arena, void *queue)
{
    cl_context context = context_of(arena, queue);
    cl_command_queue second = arena_cl_queue(arena, context, NULL, 0);
    fill(arena, second, scratch_block(arena, second, BLOCK_SIZE));
    arena_cl_user_event(arena, context);
    arena_cl_sub_buffer(arena, queue, plain_block(arena, queue), 0, 0, 128);
    arena_cl_map(arena, queue, plain_block(arena, queue), CL_MAP_WRITE, 0, BLOCK_SIZE);
    arena_cl_buffer(arena, queue, CL_MEM_USE_HOST_PTR, BLOCK_SIZE, arena_cl_host(arena, queue, BLOCK_SIZE));
    if (capability(queue, CL_DEVICE_IMAGE_SUPPORT, sizeof(cl_bool))) {
        const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
        const cl_image_desc shape = {
            .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
        arena_cl_image(arena, queue, CL_MEM_READ_WRITE, &format, &shape, NULL);
        arena_cl_image_scratch(arena, queue, &format, &shape);
        arena_cl_sampler(arena, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
    }
    if (has_svm(queue)) {
        arena_cl_svm(arena, queue, 0, BLOCK_SIZE);
        arena_cl_svm_scratch(arena, queue, BLOCK_SIZE);
    }
}

void run_kernel(gpuscope_arena *arena, void *queue)
{
    static const char source[] = "kernel void mark(global int *out) { out[get_global_id(0)] = 1; }";
    cl_kernel kernel =
        arena_cl_kernel(arena, arena_cl_program(arena, context_of(arena, queue), source, NULL), "mark");
    cl_mem out = plain_block(arena, queue);
    arena_cl_try(arena, clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    arena_cl_try(arena, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){16}, NULL, 0, NULL, NULL));
    arena_cl_try(arena, clFinish(queue));
}

bool leak_buffer(gpuscope_arena *arena, void *queue)
{
    return clCreateBuffer(context_of(arena, queue), CL_MEM_READ_WRITE, BLOCK_SIZE, NULL, NULL) != NULL;
}

bool leak_svm(gpuscope_arena *arena, void *queue)
{
    return has_svm(queue) && clSVMAlloc(context_of(arena, queue), CL_MEM_READ_WRITE, BLOCK_SIZE, 0) != NULL;
}

bool leak_module(gpuscope_arena *arena, void *queue)
{
    const char *source = "kernel void nothing(void) {}";
    return clCreateProgramWithSource(context_of(arena, queue), 1, &source, NULL, NULL) != NULL;
}
