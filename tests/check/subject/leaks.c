#include "subject.h"

SCENARIO(nothing)
{
}

SCENARIO(program_leak)
{
    cl_program program = new_program(); /* line: program_leak */
    if (!broken)
        OK(clReleaseProgram(program));
}

SCENARIO(events_in_a_loop)
{
    for (int i = 0; i < 100; i++) {
        cl_event event;
        OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event)); /* line: events_in_a_loop */
        if (!broken)
            OK(clReleaseEvent(event));
    }
}

static bool make_pair(size_t second_size)
{
    cl_mem first = new_buffer(); /* line: error_path */
    cl_mem second = clCreateBuffer(context, CL_MEM_READ_WRITE, second_size, NULL, NULL);
    if (!second && broken)
        return false;
    OK(clReleaseMemObject(first));
    return second && clReleaseMemObject(second) == CL_SUCCESS;
}

SCENARIO(error_path)
{
    EXPECT(make_pair(BYTES));
    EXPECT(!make_pair(0));
}

SCENARIO(two_callers)
{
    for (int i = 0; i < 10; i++) {
        OK(clReleaseMemObject(new_buffer()));
        cl_mem buffer = new_buffer(); /* line: second_caller */
        if (!broken)
            OK(clReleaseMemObject(buffer));
    }
}

SCENARIO(extra_retain)
{
    cl_mem buffer = new_buffer();
    OK(clRetainMemObject(buffer));
    OK(clRetainMemObject(buffer)); /* line: extra_retain */
    for (int i = 0; i < (broken ? 1 : 3); i++)
        OK(clReleaseMemObject(buffer));
}

SCENARIO(context_leak)
{
    if (broken)
        context = NULL;
}

SCENARIO(queue_leak)
{
    cl_command_queue second = new_queue(0);
    if (!broken)
        OK(clReleaseCommandQueue(second));
}

SCENARIO(sampler_leak)
{
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL);
    need(sampler != NULL, "samplers");
    if (!broken)
        OK(clReleaseSampler(sampler));
}

SCENARIO(kernels_leak)
{
    cl_program program = new_program();
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernels[2];
    OK(clCreateKernelsInProgram(program, 2, kernels, NULL));
    for (int i = 0; !broken && i < 2; i++)
        OK(clReleaseKernel(kernels[i]));
    OK(clReleaseProgram(program));
}

SCENARIO(sub_device_leak)
{
    cl_uint most = 0;
    clGetDeviceInfo(device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof most, &most, NULL);
    need(most > 1, "sub-devices");
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    cl_device_id part;
    need(clCreateSubDevices(device, one_unit, 1, &part, NULL) == CL_SUCCESS, "partition by counts");
    if (!broken)
        OK(clReleaseDevice(part));
}

SCENARIO(svm_leak)
{
    void *svm = new_svm();
    if (!broken)
        clSVMFree(context, svm);
}

static void *map(cl_mem buffer)
{
    return clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
}

SCENARIO(mapping_leak)
{
    cl_mem buffer = new_buffer();
    void *first = map(buffer);
    void *second = map(buffer);
    OK(clEnqueueUnmapMemObject(queue, buffer, first, 0, NULL, NULL));
    if (!broken)
        OK(clEnqueueUnmapMemObject(queue, buffer, second, 0, NULL, NULL));
    OK(clFinish(queue));
    OK(clReleaseMemObject(buffer));
}

SCENARIO(double_unmap)
{
    cl_mem buffer = new_buffer();
    void *mapped = map(buffer);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    if (broken)
        EXPECT(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL) == CL_INVALID_VALUE);
    OK(clReleaseMemObject(buffer));
}

SCENARIO(svm_mapping_leak)
{
    void *svm = new_svm();
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, svm, BYTES, 0, NULL, NULL));
    if (!broken)
        OK(clEnqueueSVMUnmap(queue, svm, 0, NULL, NULL));
    OK(clFinish(queue));
    clSVMFree(context, svm);
}
