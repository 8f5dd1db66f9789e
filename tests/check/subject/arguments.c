/* Kernels' arguments, between threads and in command buffers. */
#include "subject.h"

#include <pthread.h>
#include <string.h>

static cl_kernel shared;

static void set_buffer(cl_mem buffer)
{
    OK(clSetKernelArg(shared, 0, sizeof(cl_mem), &buffer)); /* line: set_buffer */
}

static void *set_and_launch(void *buffer)
{
    set_buffer(buffer); /* line: other_thread */
    OK(launch(queue, shared));
    return NULL;
}

static void on_another_thread(cl_mem buffer)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, set_and_launch, buffer));
    OK(pthread_join(thread, NULL));
}

SCENARIO(kernel_of_two_threads)
{
    cl_mem buffers[] = {new_buffer(), new_buffer()};
    shared = new_kernel();
    /* It has set nothing itself, and then another thread sets what it had. */
    on_another_thread(buffers[1]);
    OK(launch(queue, shared));
    set_buffer(buffers[0]);
    on_another_thread(buffers[0]);
    OK(launch(queue, shared));

    on_another_thread(buffers[1]);
    if (!broken)
        set_buffer(buffers[0]);
    OK(launch(queue, shared));
    OK(clReleaseKernel(shared));
    OK(clReleaseMemObject(buffers[0]));
    OK(clReleaseMemObject(buffers[1]));
}

/* The kernel's argument has been set. */
static void *record_and_release(cl_kernel kernel)
{
    /* Debian's PoCL 7.1 has the functions, and not the extension. */
    char extensions[8192] = "";
    OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
    need(strstr(extensions, "cl_khr_command_buffer") != NULL, "cl_khr_command_buffer");
    void *commands = new_command_buffer();
    record_launch(commands, kernel);
    OK(call_on_command_buffer("clFinalizeCommandBufferKHR", commands));
    OK(clReleaseKernel(kernel));
    return commands;
}

static void *record_on_svm(void *svm)
{
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArgSVMPointer(kernel, 0, svm));
    return record_and_release(kernel);
}

static void *record_on_buffer(cl_mem buffer)
{
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    return record_and_release(kernel);
}

static void finish_and_release(void *commands)
{
    OK(clFinish(queue));
    OK(call_on_command_buffer("clReleaseCommandBufferKHR", commands));
}

SCENARIO(svm_freed_under_a_replay)
{
    void *svm = new_svm();
    void *commands = record_on_svm(svm);
    OK(replay(commands));
    if (!broken)
        OK(clFinish(queue));
    clSVMFree(context, svm);
    finish_and_release(commands);
}

SCENARIO(svm_freed_before_a_replay)
{
    void *svm = new_svm();
    void *commands = record_on_svm(svm);
    if (broken)
        clSVMFree(context, svm);
    EXPECT(replay(commands) == (broken ? CL_INVALID_VALUE : CL_SUCCESS));
    finish_and_release(commands);
    if (!broken)
        clSVMFree(context, svm);
}

SCENARIO(buffer_released_before_a_replay)
{
    cl_mem buffer = new_buffer();
    void *commands = record_on_buffer(buffer);
    if (broken)
        OK(clReleaseMemObject(buffer));
    EXPECT(replay(commands) == (broken ? CL_INVALID_MEM_OBJECT : CL_SUCCESS));
    finish_and_release(commands);
    if (!broken)
        OK(clReleaseMemObject(buffer));
}

SCENARIO(buffer_released_under_a_replay)
{
    cl_mem buffer = new_buffer();
    void *commands = record_on_buffer(buffer);
    OK(replay(commands));
    if (!broken)
        OK(clFinish(queue));
    OK(clReleaseMemObject(buffer));
    finish_and_release(commands);
}
