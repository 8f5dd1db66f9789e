/* What the checker adds to a frame. Run `gpuscope-check check-overhead frames`; alone, it shows the noise.
 *
 * A frame launches a kernel on each of 16 blocks, which writes one word in each 4 KiB, and the queue is
 * finished every 8 frames. Short rounds through the loader and its layers alternate with rounds that call the
 * driver's own dispatch table.
 */
#include "frames.h"
#include "subject/subject.h"

#include <CL/cl_icd.h>
#include <limits.h>
#include <malloc.h>

typedef struct {
    const char *name;
    bool svm;
    bool allocates; /* in every frame, as gpuscope's scratch does under the checker */
} way;

typedef struct {
    const cl_icd_dispatch *api;
    cl_kernel kernel;
    void *blocks[BLOCKS];
} side;

typedef struct {
    side *sides;
    way how;
    size_t size;
} work;

static void take_blocks(side *on, way how, size_t size)
{
    for (int i = 0; i < BLOCKS; i++) {
        on->blocks[i] = how.svm ? on->api->clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0)
                                : on->api->clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
        EXPECT(on->blocks[i] != NULL);
    }
}

static void free_blocks(side *on, way how)
{
    OK(how.svm ? on->api->clFinish(queue) : on->api->clFlush(queue));
    for (int i = 0; i < BLOCKS; i++) {
        if (how.svm)
            on->api->clSVMFree(context, on->blocks[i]);
        else
            OK(on->api->clReleaseMemObject(on->blocks[i]));
    }
}

static void run_frames(size_t which, void *data)
{
    const work *job = data;
    side *on = &job->sides[which];
    const way how = job->how;
    const size_t size = job->size, pages = size / BYTES;
    for (int frame = 0; frame < FRAMES_PER_WAIT; frame++) {
        if (how.allocates)
            take_blocks(on, how, size);
        for (int i = 0; i < BLOCKS; i++) {
            OK(how.svm ? on->api->clSetKernelArgSVMPointer(on->kernel, 0, on->blocks[i])
                       : on->api->clSetKernelArg(on->kernel, 0, sizeof(cl_mem), &on->blocks[i]));
            OK(on->api->clEnqueueNDRangeKernel(queue, on->kernel, 1, NULL, &pages, NULL, 0, NULL, NULL));
        }
        if (how.allocates)
            free_blocks(on, how);
    }
    OK(on->api->clFinish(queue));
}

static void measure_way(side sides[2], way how, size_t size)
{
    for (size_t i = 0; i < 2 && !how.allocates; i++)
        take_blocks(&sides[i], how, size);
    measure(how.name, size, run_frames, &(work){sides, how, size});
    for (size_t i = 0; i < 2 && !how.allocates; i++)
        free_blocks(&sides[i], how);
}

SCENARIO(frames)
{
    static const way ways[] = {
        {"buffers, allocated once", false, false},
        {"buffers, in each frame", false, true},
        {"SVM, allocated once", true, false},
        {"SVM, in each frame", true, true},
    };
    static const size_t sizes[] = {4 << 10, 256 << 10, 4 << 20};
    const cl_icd_dispatch loader = {
        .clCreateBuffer = clCreateBuffer,
        .clReleaseMemObject = clReleaseMemObject,
        .clSVMAlloc = clSVMAlloc,
        .clSVMFree = clSVMFree,
        .clSetKernelArg = clSetKernelArg,
        .clSetKernelArgSVMPointer = clSetKernelArgSVMPointer,
        .clEnqueueNDRangeKernel = clEnqueueNDRangeKernel,
        .clFlush = clFlush,
        .clFinish = clFinish,
    };
    /* Every object of an installable driver begins with its dispatch table. */
    side sides[2] = {{.api = *(const cl_icd_dispatch **)queue, .kernel = new_kernel()},
                     {.api = &loader, .kernel = new_kernel()}};
    cl_device_svm_capabilities svm = 0;
    clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
    /* A CPU driver's memory is malloc's, and whether that trims its heap in each frame is down to luck. */
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    print_header();
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        for (size_t j = 0; j < sizeof sizes / sizeof *sizes && (svm || !ways[i].svm); j++)
            measure_way(sides, ways[i], sizes[j]);
    OK(clReleaseKernel(sides[0].kernel));
    OK(clReleaseKernel(sides[1].kernel));
}
