/* OpenCL's kinds of memory. */
#include "runtime.h"

#define FINE (CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER)

const cl_image_format image_format = {CL_RGBA, CL_UNSIGNED_INT8};

static void release(void *memory)
{
    CHECK(clReleaseMemObject(memory));
}

static void *buffer_scratch(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_cl_scratch(arena, queue, size);
}

static void *plain_buffer(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_cl_buffer(arena, queue, CL_MEM_READ_WRITE, size, NULL);
}

static void *create_buffer(size_t size)
{
    return clCreateBuffer(cl.context, CL_MEM_READ_WRITE, size, NULL, NULL);
}

static void stamp_buffer(void *queue, void *buffer, uint32_t value)
{
    CHECK(clSetKernelArg(cl.stamp, 0, sizeof(cl_mem), &buffer));
    launch(queue, cl.stamp, 1, value);
}

static uint32_t read_buffer(void *queue, void *buffer)
{
    uint32_t value;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    return value;
}

/* The size of a group is fixed, since PoCL compiles a kernel again for each. */
static void launch_fill(void *queue, cl_kernel kernel, size_t size)
{
    const cl_uint words = (cl_uint)(size / sizeof(cl_uint));
    const size_t group = 256, items = round_up(words < MIB ? words : MIB, group);
    CHECK(clSetKernelArg(kernel, 1, sizeof words, &words));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
}

static void fill_buffer(void *queue, void *buffer, size_t size)
{
    CHECK(clSetKernelArg(cl.fill, 0, sizeof(cl_mem), &buffer));
    launch_fill(queue, cl.fill, size);
}

const memory_kind buffer_kind = {"buffers",    BUFFER,        false,       buffer_scratch,
                                 plain_buffer, create_buffer, flush_queue, release,
                                 stamp_buffer, read_buffer,   fill_buffer};

static void *image_scratch(gpuscope_arena *arena, void *queue, size_t size)
{
    /* Working out a shape takes about as long as the call that is timed. */
    static _Thread_local cl_image_desc shape;
    static _Thread_local size_t its_size;
    if (size != its_size)
        shape = image_shape(its_size = size);
    return arena_cl_image_scratch(arena, queue, &image_format, &shape);
}

static void *plain_image(gpuscope_arena *arena, void *queue, size_t size)
{
    const cl_image_desc shape = image_shape(size);
    return arena_cl_image(arena, queue, CL_MEM_READ_WRITE, &image_format, &shape, NULL);
}

static void *create_image(size_t size)
{
    const cl_image_desc shape = image_shape(size);
    return clCreateImage(cl.context, CL_MEM_READ_WRITE, &image_format, &shape, NULL, NULL);
}

static void stamp_image(void *queue, void *image, uint32_t value)
{
    CHECK(clSetKernelArg(cl.stamp_image, 0, sizeof(cl_mem), &image));
    launch(queue, cl.stamp_image, 1, value);
}

static uint32_t read_image(void *queue, void *image)
{
    const size_t origin[3] = {0}, pixel[3] = {1, 1, 1};
    uint32_t value;
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, origin, pixel, 0, 0, &value, 0, NULL, NULL));
    return value;
}

const memory_kind image_kind = {"images",    IMAGE,   false,       image_scratch, plain_image, create_image,
                                flush_queue, release, stamp_image, read_image,    NULL};

static void free_svm(void *svm)
{
    clSVMFree(cl.context, svm);
}

static void stamp_svm(void *queue, void *svm, uint32_t value)
{
    CHECK(clSetKernelArgSVMPointer(cl.stamp_svm, 0, svm));
    launch(queue, cl.stamp_svm, 1, value);
}

static uint32_t read_svm(void *queue, void *svm)
{
    uint32_t value;
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, &value, svm, sizeof value, 0, NULL, NULL));
    return value;
}

static void fill_svm(void *queue, void *svm, size_t size)
{
    CHECK(clSetKernelArgSVMPointer(cl.fill_svm, 0, svm));
    launch_fill(queue, cl.fill_svm, size);
}

static void *coarse_scratch(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_cl_svm_scratch(arena, queue, size);
}

static void *plain_coarse(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_cl_svm(arena, queue, 0, size);
}

static void *create_coarse(size_t size)
{
    return clSVMAlloc(cl.context, CL_MEM_READ_WRITE, size, 0);
}

const memory_kind coarse_svm_kind = {"coarse SVM", COARSE_SVM,    false,        coarse_scratch,
                                     plain_coarse, create_coarse, finish_queue, free_svm,
                                     stamp_svm,    read_svm,      fill_svm};

static void *fine_scratch(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_cl_fine_svm_scratch(arena, queue, size);
}

static void *plain_fine(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_cl_svm(arena, queue, FINE, size);
}

static void *create_fine(size_t size)
{
    return clSVMAlloc(cl.context, FINE, size, 0);
}

const memory_kind fine_svm_kind = {"fine SVM",   FINE_SVM, true,      fine_scratch, plain_fine, create_fine,
                                   finish_queue, free_svm, stamp_svm, read_svm,     NULL};
