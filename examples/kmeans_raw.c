/* opencl_kmeans.c without gpuscope, kept for the comparison. Like that, it prefers a GPU, says which line
 * failed, shows the compiler's log, and leaks nothing on any path. Unlike that, it checks no release. */
#define CL_TARGET_OPENCL_VERSION 120
#include "kmeans.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                          \
    do {                                                                                                     \
        const cl_int code = (call);                                                                          \
        if (code != CL_SUCCESS) {                                                                            \
            (void)fprintf(stderr, "%s:%d: OpenCL error %d\n", __FILE__, __LINE__, code);                     \
            goto out;                                                                                        \
        }                                                                                                    \
    } while (0)

static cl_device_id find_device(cl_device_type type)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    if (clGetPlatformIDs(16, platforms, &count) != CL_SUCCESS)
        return NULL;
    for (cl_uint i = 0; i < count && i < 16; i++) {
        cl_device_id device = NULL;
        if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS)
            return device;
    }
    return NULL;
}

static cl_int build(cl_program program, cl_device_id device)
{
    const cl_int error = clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    size_t size = 0;
    if (error == CL_BUILD_PROGRAM_FAILURE &&
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) == CL_SUCCESS) {
        char *log = malloc(size);
        if (log &&
            clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL) == CL_SUCCESS)
            (void)fprintf(stderr, "%s\n", log);
        free(log);
    }
    return error;
}

int cluster(kmeans *k)
{
    cl_device_id device = find_device(CL_DEVICE_TYPE_GPU);
    if (!device)
        device = find_device(CL_DEVICE_TYPE_ALL);
    if (!device) {
        (void)fputs("There is no OpenCL device.\n", stderr);
        return 77;
    }

    int status = EXIT_FAILURE;
    cl_int error = CL_SUCCESS;
    cl_command_queue queue = NULL;
    cl_program program = NULL;
    cl_kernel transpose = NULL, assign = NULL;
    cl_mem rows = NULL, columns = NULL, centres = NULL, labels = NULL;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    CHECK(error);
    queue = clCreateCommandQueue(context, device, 0, &error);
    CHECK(error);
    program = clCreateProgramWithSource(context, 1, (const char *[]){kmeans_source}, NULL, &error);
    CHECK(error);
    CHECK(build(program, device));
    transpose = clCreateKernel(program, "transpose", &error);
    CHECK(error);
    assign = clCreateKernel(program, "assign", &error);
    CHECK(error);
    rows = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof k->points, k->points, &error);
    CHECK(error);
    columns = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof k->points, NULL, &error);
    CHECK(error);
    centres = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof k->centres, NULL, &error);
    CHECK(error);
    labels = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof k->labels, NULL, &error);
    CHECK(error);

    const size_t local = GROUP, global = (POINTS + local - 1) / local * local;
    const cl_int points = POINTS, features = FEATURES, clusters = CLUSTERS;
    CHECK(clSetKernelArg(transpose, 0, sizeof rows, &rows));
    CHECK(clSetKernelArg(transpose, 1, sizeof columns, &columns));
    CHECK(clSetKernelArg(transpose, 2, sizeof points, &points));
    CHECK(clSetKernelArg(transpose, 3, sizeof features, &features));
    CHECK(clEnqueueNDRangeKernel(queue, transpose, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clSetKernelArg(assign, 0, sizeof columns, &columns));
    CHECK(clSetKernelArg(assign, 1, sizeof centres, &centres));
    CHECK(clSetKernelArg(assign, 2, sizeof labels, &labels));
    CHECK(clSetKernelArg(assign, 3, sizeof k->centres, NULL));
    CHECK(clSetKernelArg(assign, 4, sizeof points, &points));
    CHECK(clSetKernelArg(assign, 5, sizeof features, &features));
    CHECK(clSetKernelArg(assign, 6, sizeof clusters, &clusters));
    do {
        CHECK(clEnqueueWriteBuffer(queue, centres, CL_TRUE, 0, sizeof k->centres, k->centres, 0, NULL, NULL));
        CHECK(clEnqueueNDRangeKernel(queue, assign, 1, NULL, &global, &local, 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(queue, labels, CL_TRUE, 0, sizeof k->labels, k->labels, 0, NULL, NULL));
    } while (move_centres(k));
    status = EXIT_SUCCESS;

out:
    if (queue)
        clFinish(queue);
    if (labels)
        clReleaseMemObject(labels);
    if (centres)
        clReleaseMemObject(centres);
    if (columns)
        clReleaseMemObject(columns);
    if (rows)
        clReleaseMemObject(rows);
    if (assign)
        clReleaseKernel(assign);
    if (transpose)
        clReleaseKernel(transpose);
    if (program)
        clReleaseProgram(program);
    if (queue)
        clReleaseCommandQueue(queue);
    if (context)
        clReleaseContext(context);
    return status;
}
