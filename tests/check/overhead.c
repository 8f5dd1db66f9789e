/* What the checker adds to a frame. Run `gpuscope-check check-overhead frames`; alone, it shows the noise.
 *
 * A frame launches a kernel on each of 16 blocks, which writes one word in each 4 KiB, and the queue is
 * finished every 8 frames. Short rounds through the loader and its layers alternate with rounds that call the
 * driver's own dispatch table.
 */
#include "subject/subject.h"

#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BLOCKS = 16,
    FRAMES_PER_FINISH = 8,
    FEWEST_PAIRS = 15,
    MOST_PAIRS = 4000,
    SECONDS_PER_CASE = 3,
};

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

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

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

static double seconds_per_frame(side *on, way how, size_t size)
{
    const size_t pages = size / BYTES;
    double start = now();
    for (int frame = 0; frame < FRAMES_PER_FINISH; frame++) {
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
    return (now() - start) / FRAMES_PER_FINISH;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

static void measure(side sides[2], way how, size_t size)
{
    static double times[2][MOST_PAIRS];
    static double ratios[MOST_PAIRS];
    for (size_t i = 0; i < 2; i++) {
        if (!how.allocates)
            take_blocks(&sides[i], how, size);
        seconds_per_frame(&sides[i], how, size);
    }
    size_t pairs = 0;
    for (double end = now() + SECONDS_PER_CASE; pairs < MOST_PAIRS && (pairs < FEWEST_PAIRS || now() < end);
         pairs++) {
        for (size_t turn = pairs; turn < pairs + 2; turn++)
            times[turn % 2][pairs] = seconds_per_frame(&sides[turn % 2], how, size);
        ratios[pairs] = times[1][pairs] / times[0][pairs];
    }
    for (size_t i = 0; i < 2 && !how.allocates; i++)
        free_blocks(&sides[i], how);
    EXPECT(printf("%-26s %5zu %10.1f %10.1f %7.3f %6zu\n", how.name, size >> 10,
                  median(times[0], pairs) * 1e6, median(times[1], pairs) * 1e6, median(ratios, pairs),
                  pairs) > 0);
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
    EXPECT(printf("%-26s %5s %10s %10s %7s %6s\n", "frame", "KiB", "direct us", "layers us", "ratio",
                  "pairs") > 0);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        for (size_t j = 0; j < sizeof sizes / sizeof *sizes && (svm || !ways[i].svm); j++)
            measure(sides, ways[i], sizes[j]);
    OK(clReleaseKernel(sides[0].kernel));
    OK(clReleaseKernel(sides[1].kernel));
}
