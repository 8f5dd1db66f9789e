/* Calls that the driver fails. */
#include "driver.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>

static char host[BYTES];

SCENARIO(failed_release)
{
    cl_kernel kernel = new_kernel();
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, host, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    OK(clRetainMemObject(buffer));
    for (int references = 2; references > 0; references--) {
        fail_once("clReleaseMemObject", CL_OUT_OF_RESOURCES);
        EXPECT(clReleaseMemObject(buffer) == CL_OUT_OF_RESOURCES);
        OK(launch(queue, kernel));
        if (!broken || references > 1)
            OK(clReleaseMemObject(buffer));
    }
    OK(clReleaseKernel(kernel));
}

SCENARIO(failed_enqueued_free)
{
    void *pointers[] = {new_svm(), NULL};
    fill_svm(queue, pointers[0], NULL);
    fail_once("clEnqueueSVMFree", CL_OUT_OF_RESOURCES);
    EXPECT(clEnqueueSVMFree(queue, 2, pointers, NULL, NULL, 0, NULL, NULL) == CL_OUT_OF_RESOURCES);
    if (!broken)
        OK(clFinish(queue));
    clSVMFree(context, pointers[0]);
}

SCENARIO(failed_argument)
{
    cl_kernel kernel = new_kernel();
    cl_mem buffer = new_buffer();
    void *svm = new_svm();
    fail_once("clSetKernelArg", CL_INVALID_ARG_VALUE);
    EXPECT(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer) == CL_INVALID_ARG_VALUE);
    fail_once("clSetKernelArg", CL_INVALID_ARG_INDEX);
    EXPECT(clSetKernelArg(kernel, CL_UINT_MAX, sizeof(cl_mem), &buffer) == CL_INVALID_ARG_INDEX);
    fail_once("clSetKernelArgSVMPointer", CL_INVALID_ARG_VALUE);
    EXPECT(clSetKernelArgSVMPointer(kernel, 1, svm) == CL_INVALID_ARG_VALUE);
    OK(clReleaseMemObject(buffer));
    clSVMFree(context, svm);
    OK(launch(queue, kernel));
    OK(clReleaseKernel(kernel));
}

SCENARIO(wait_for_failed_command)
{
    const cl_int error = broken ? CL_OUT_OF_HOST_MEMORY : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    void *svm = new_svm();
    cl_event event;
    fill_svm(queue, svm, &event);
    fail_once("clWaitForEvents", error);
    EXPECT(clWaitForEvents(1, &event) == error);
    clSVMFree(context, svm);
    OK(clReleaseEvent(event));
}

SCENARIO(copy_behind_failed_command)
{
    const cl_int error = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    void *svm = new_svm();
    cl_event event = NULL;
    fill_svm(queue, svm, NULL);
    fail_once("clEnqueueSVMMemcpy", error);
    EXPECT(clEnqueueSVMMemcpy(queue, !broken, host, svm, 1, 0, NULL, &event) == error);
    clSVMFree(context, svm);
}

static void CL_CALLBACK never_called(cl_event event, cl_int status, void *data)
{
    (void)event;
    (void)status;
    (void)data;
    EXPECT(false);
}

SCENARIO(failed_callback)
{
    cl_event event = clCreateUserEvent(context, NULL);
    fail_once("clSetEventCallback", CL_OUT_OF_RESOURCES);
    EXPECT(clSetEventCallback(event, CL_COMPLETE, never_called, NULL) == CL_OUT_OF_RESOURCES);
    OK(clReleaseEvent(event));
    if (broken)
        EXPECT(clSetUserEventStatus(event, CL_COMPLETE) == CL_INVALID_EVENT);
}

SCENARIO(memory_stays_short)
{
    cl_int error = CL_SUCCESS;
    OK(clReleaseMemObject(new_buffer()));
    cue = (script){.name = "clCreateBuffer", .error = CL_OUT_OF_HOST_MEMORY, .failures = 9};
    EXPECT(!clCreateBuffer(context, 0, BYTES, NULL, &error));
    EXPECT(error == CL_OUT_OF_HOST_MEMORY && cue.calls == 2);
    /* With nothing left to give back, there is no second try. */
    EXPECT(!clCreateBuffer(context, 0, BYTES, NULL, &error) && cue.calls == 3);
}

SCENARIO(map_without_error_code)
{
    cl_mem buffer = new_buffer();
    OK(clReleaseMemObject(new_buffer()));
    fail_once("clEnqueueMapBuffer", CL_MEM_OBJECT_ALLOCATION_FAILURE);
    void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    EXPECT(mapped != NULL);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));
}

SCENARIO(loader_interface)
{
    __typeof__(clGetLayerInfo) *ask;
    memcpy(&ask, &(void *){dlsym(layer_library, "clGetLayerInfo")}, sizeof ask);
    char name[32];
    size_t size = 0;
    OK(ask(CL_LAYER_NAME, 0, NULL, &size));
    EXPECT(size == sizeof "gpuscope-check" && ask(CL_LAYER_NAME, size - 1, name, NULL) == CL_INVALID_VALUE);
    OK(ask(CL_LAYER_NAME, size, name, NULL));
    EXPECT(strcmp(name, "gpuscope-check") == 0);
    EXPECT(ask(0, sizeof name, name, NULL) == CL_INVALID_VALUE);

    __typeof__(clInitLayer) *start;
    memcpy(&start, &(void *){dlsym(layer_library, "clInitLayer")}, sizeof start);
    cl_uint count = sizeof *layer / sizeof layer->clFinish;
    const cl_icd_dispatch *second = NULL;
    EXPECT(start(count, NULL, &count, &second) == CL_INVALID_VALUE);
    EXPECT(start(count, layer, NULL, &second) == CL_INVALID_VALUE);
    EXPECT(start(count, layer, &count, NULL) == CL_INVALID_VALUE);
    EXPECT(start(count - 1, layer, &count, &second) == CL_INVALID_VALUE);
    EXPECT(start(count, layer, &count, &second) == CL_INVALID_OPERATION && !second);
}
