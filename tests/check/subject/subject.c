#include "subject.h"

#include <string.h>

enum {
    MOST_PLATFORMS = 16
};

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

void *new_svm(void)
{
    cl_device_svm_capabilities svm = 0;
    clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
    need(svm != 0, "SVM");
    void *block = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0); /* line: new_svm */
    EXPECT(block != NULL);
    return block;
}

cl_command_queue new_queue(cl_command_queue_properties properties)
{
    cl_command_queue made = clCreateCommandQueue(context, device, properties, NULL);
    need(made != NULL, "such queue");
    return made;
}

cl_mem new_buffer(void)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL); /* line: new_buffer */
    EXPECT(buffer != NULL);
    return buffer;
}

cl_program new_program(void)
{
    const char *source =
        "kernel void touch(global int *data) { if (data) data[get_global_id(0) * 1024] = 1; }"
        "kernel void count(ulong number) {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL); /* line: new_program */
    EXPECT(program != NULL);
    return program;
}

cl_kernel new_kernel(void)
{
    cl_program program = new_program();
    OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "touch", NULL);
    OK(clReleaseProgram(program));
    return kernel;
}

void fetch(const char *name, void *function)
{
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    need(address != NULL, name);
    memcpy(function, &address, sizeof address);
}

void *new_command_buffer(void)
{
    void *(CL_API_CALL * create)(cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
    fetch("clCreateCommandBufferKHR", &create);
    return create(1, &queue, NULL, NULL); /* line: new_command_buffer */
}

cl_int call_on_command_buffer(const char *name, void *commands)
{
    cl_int(CL_API_CALL * function)(void *);
    fetch(name, &function);
    return function(commands);
}

void record_launch(void *commands, cl_kernel kernel)
{
    cl_int(CL_API_CALL * record)(void *, cl_command_queue, const cl_ulong *, cl_kernel, cl_uint,
                                 const size_t *, const size_t *, const size_t *, cl_uint, const cl_uint *,
                                 cl_uint *, void *);
    fetch("clCommandNDRangeKernelKHR", &record);
    OK(record(commands, NULL, NULL, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL, NULL));
}

cl_int replay(void *commands)
{
    cl_int(CL_API_CALL * enqueue)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);
    fetch("clEnqueueCommandBufferKHR", &enqueue);
    return enqueue(0, NULL, commands, 0, NULL, NULL); /* line: replay */
}

cl_int launch(cl_command_queue target, cl_kernel kernel)
{
    const size_t one = 1;
    return clEnqueueNDRangeKernel(target, kernel, 1, NULL, &one, NULL, 0, NULL, NULL); /* line: launch */
}

void fill_svm(cl_command_queue target, void *svm, cl_event *event)
{
    const cl_int zero = 0;
    OK(clEnqueueSVMMemFill(target, svm, &zero, sizeof zero, sizeof zero, 0, NULL, event)); /* line: fill */
}

void finish_unless_broken(void)
{
    OK(broken ? clFlush(queue) : clFinish(queue));
}

void wait_and_release(cl_event event)
{
    OK(clWaitForEvents(1, &event));
    OK(clReleaseEvent(event));
}

void set_up(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS && !platform; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS)
            platform = platforms[i];
    need(platform != NULL, "OpenCL device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = new_queue(0);
}

void tear_down(void)
{
    if (queue) {
        OK(clFinish(queue));
        OK(clReleaseCommandQueue(queue));
    }
    if (context)
        OK(clReleaseContext(context));
}
