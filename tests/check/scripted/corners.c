/* What OpenCL allows a driver or a program to do, and few do. */
#include "driver.h"

#include <stdlib.h>

static int callbacks;

static void CL_CALLBACK count_program(cl_program program, void *data)
{
    (void)program;
    EXPECT(data == &callbacks);
    callbacks++;
}

static void CL_CALLBACK count_event(cl_event event, cl_int status, void *data)
{
    (void)event;
    (void)status;
    count_program(NULL, data);
}

static void CL_CALLBACK count_mem(cl_mem mem, void *data)
{
    (void)mem;
    count_program(NULL, data);
}

static void call_back(cl_program program)
{
    if (cue.on_program)
        cue.on_program(program, cue.data);
}

static cl_program link_with(script part, cl_program input)
{
    cue = part;
    cue.name = "clLinkProgram";
    return clLinkProgram(context, 0, NULL, NULL, 1, &input, count_program, &callbacks, NULL);
}

SCENARIO(late_callbacks)
{
    cue.name = "clCompileProgram";
    cl_program input = new_program();
    OK(clCompileProgram(input, 0, NULL, NULL, 0, NULL, NULL, count_program, &callbacks));
    call_back(input);
    cl_program linked = link_with((script){0}, input);
    call_back(linked);
    EXPECT(callbacks == 2);
    OK(clReleaseProgram(input));
    if (!broken)
        OK(clReleaseProgram(linked));
}

static void show_result(void)
{
    call_back(cue.result);
    call_back(cue.result);
}

SCENARIO(failed_link)
{
    cl_program input = new_program();
    script failing = {.error = CL_LINK_PROGRAM_FAILURE, .failures = 1, .meanwhile = show_result};
    EXPECT(!link_with(failing, input));
    failing.result = new_address();
    EXPECT(!link_with(failing, input));
    EXPECT(callbacks == 4);
    OK(clReleaseProgram(input));
}

SCENARIO(callback_before_completion)
{
    const cl_int status = broken ? CL_RUNNING : CL_COMPLETE;
    void *svm = new_svm();
    cl_event event;
    fill_svm(queue, svm, &event);
    cue.name = "clSetEventCallback";
    OK(clSetEventCallback(event, status, count_event, &callbacks));
    cue.on_event(event, status, cue.data);
    EXPECT(callbacks == 1);
    clSVMFree(context, svm);
    OK(clReleaseEvent(event));
}

static void CL_CALLBACK free_source(cl_context gone, void *source)
{
    (void)gone;
    free(source);
}

/* The last command lets go of the context, so a thread of the driver calls back. */
SCENARIO(context_destructor)
{
    void *source = calloc(1, BYTES);
    cl_mem buffer = new_buffer();
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, source, 0, NULL, NULL));
    cue.name = "clSetContextDestructorCallback";
    OK(clSetContextDestructorCallback(context, free_source, source));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    if (broken)
        free(source);
    else
        cue.on_context(context, cue.data);
    queue = NULL;
    context = NULL;
}

/* As from an extension that the checker does not follow. */
SCENARIO(unseen_objects)
{
    cl_command_queue other = new_address();
    cl_kernel kernel = new_address();
    cl_mem buffer = new_address();
    cl_event event = new_address();
    void *svm = new_svm();
    void *foreign = new_address();

    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    OK(launch(other, kernel));
    OK(clReleaseKernel(clCloneKernel(kernel, NULL)));
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    cue.name = "clSetEventCallback";
    OK(clSetEventCallback(event, CL_COMPLETE, count_event, &callbacks));
    cue.on_event(event, CL_COMPLETE, cue.data);
    cue.name = "clSetMemObjectDestructorCallback";
    OK(clSetMemObjectDestructorCallback(buffer, count_mem, &callbacks));
    cue.on_mem(buffer, cue.data);
    EXPECT(callbacks == 2);
    OK(clEnqueueUnmapMemObject(queue, buffer, foreign, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, foreign, 1, 0, NULL, NULL));
    fill_svm(other, svm, &event);
    wait_and_release(event);
    OK(clReleaseMemObject(clCreateBuffer(new_address(), 0, BYTES, NULL, NULL)));

    cue = (script){.name = "clSVMFree"};
    clSVMFree(context, foreign);
    cl_context unknown = new_address();
    clSVMFree(unknown, clSVMAlloc(unknown, 0, BYTES, 0));
    EXPECT(cue.calls == 2);
    cue = (script){.name = "clEnqueueSVMFree"};
    OK(clEnqueueSVMFree(other, 2, (void *[]){foreign, svm}, NULL, NULL, 0, NULL, NULL));
    EXPECT(cue.calls == 1);
}

SCENARIO(unseen_event)
{
    void *svm = new_svm();
    cl_event event = new_address();
    fill_svm(queue, svm, NULL);
    if (!broken)
        OK(clWaitForEvents(1, &event));
    clSVMFree(context, svm);
}

SCENARIO(changed_order)
{
    void *svm = new_svm();
    queue_properties = broken ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    OK(clSetCommandQueueProperty(queue, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, broken, NULL));
    fill_svm(queue, svm, NULL);
    cl_int copy;
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &copy, &callbacks, sizeof copy, 0, NULL, NULL));
    clSVMFree(context, svm);
}

static void enqueue_through_the_loader(void)
{
    cl_event own;
    OK(clEnqueueMarker(queue, &own));
}

SCENARIO(drivers_own_event)
{
    cue = (script){.name = "clFlush", .meanwhile = enqueue_through_the_loader};
    OK(clFlush(queue));
    EXPECT(cue.calls == 1);
}

SCENARIO(same_object_again)
{
    cl_device_id parts[2];
    cl_uint count = 0;
    cue = (script){.name = "clCreateSubDevices", .result = new_address()};
    OK(clCreateSubDevices(device, NULL, 0, NULL, &count));
    for (size_t i = 0; i < 2; i++)
        OK(clCreateSubDevices(device, NULL, count, &parts[i], NULL));
    for (size_t i = 0; i < 2; i++)
        OK(clReleaseDevice(parts[i]));
    cue = (script){.name = "clCreateCommandQueue", .result = queue};
    cl_command_queue same = new_queue(CL_QUEUE_ON_DEVICE_DEFAULT);
    if (!broken)
        OK(clReleaseCommandQueue(same));
}

/* A driver may take SVM back with its context, and give out the addresses again. */
SCENARIO(addresses_taken_back)
{
    char *start = new_address();
    cue = (script){.name = "clSVMAlloc", .result = start};
    new_svm();
    void *svm = new_svm();
    fill_svm(queue, start + 1, NULL);
    if (!broken)
        OK(clFinish(queue));
    clSVMFree(context, svm);
}

SCENARIO(answers_are_alive)
{
    cl_device_id part;
    OK(clCreateSubDevices(device, NULL, 1, &part, NULL));
    cl_mem buffer = new_buffer();
    cl_program program = new_program();
    OK(clReleaseDevice(part));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseProgram(program));

    void *handle;
    cue = (script){.name = "clGetCommandQueueInfo", .answer = &part};
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof handle, &handle, NULL));
    OK(clRetainDevice(handle));
    cue = (script){.name = "clGetMemObjectInfo", .answer = &buffer};
    OK(clGetMemObjectInfo(new_address(), CL_MEM_ASSOCIATED_MEMOBJECT, sizeof handle, &handle, NULL));
    OK(clRetainMemObject(handle));
    cue = (script){.name = "clGetKernelInfo", .answer = &program};
    OK(clGetKernelInfo(new_address(), CL_KERNEL_PROGRAM, sizeof handle, broken ? NULL : &handle, NULL));
    EXPECT(clRetainProgram(program) == (broken ? CL_INVALID_PROGRAM : CL_SUCCESS));
}

SCENARIO(stale_sampler_argument)
{
    cl_kernel kernel = new_kernel();
    cl_sampler sampler = clCreateSamplerWithProperties(context, NULL, NULL);
    OK(clSetKernelArg(kernel, 2, sizeof(cl_sampler), &sampler));
    OK(launch(queue, kernel));
    OK(clReleaseSampler(sampler));
    if (broken)
        EXPECT(clSetKernelArg(kernel, 2, sizeof(cl_sampler), &sampler) == CL_INVALID_SAMPLER);
    OK(clReleaseKernel(kernel));
}

SCENARIO(clone_with_several_blocks)
{
    void *blocks[] = {new_svm(), new_svm()};
    cl_kernel kernel = new_kernel();
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof blocks, blocks));
    cl_kernel clone = clCloneKernel(kernel, NULL);
    OK(launch(queue, clone));
    if (broken)
        clSVMFree(context, blocks[1]);
    OK(clFinish(queue));
    clSVMFree(context, blocks[0]);
    if (!broken)
        clSVMFree(context, blocks[1]);
    OK(clReleaseKernel(clone));
    OK(clReleaseKernel(kernel));
}

SCENARIO(block_listed_twice)
{
    void *svm = new_svm();
    OK(clEnqueueSVMFree(queue, broken ? 2 : 1, (void *[]){svm, svm}, NULL, NULL, 0, NULL, NULL));
}

SCENARIO(unmaps_in_any_order)
{
    char *svm = new_svm();
    for (size_t i = 0; i < 3; i++)
        OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, svm + i, 1, 0, NULL, NULL));
    for (size_t i = broken; i < 3; i++)
        OK(clEnqueueSVMUnmap(queue, svm + i, 0, NULL, NULL));
    OK(clFinish(queue));
    clSVMFree(context, svm);
}

SCENARIO(transfer_from_a_mapping)
{
    cl_mem pinned = new_buffer(), buffer = new_buffer();
    cue = (script){.name = "clEnqueueMapBuffer", .result = calloc(1, BYTES)};
    char *mapped =
        clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_WRITE, 0, broken ? 1 : BYTES, 0, NULL, NULL, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 1, mapped + 1, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(queue, pinned, mapped, 0, NULL, NULL));
    /* As a thread of the driver does, once it has got to the unmap. */
    free(mapped);
    OK(clReleaseMemObject(pinned));
    OK(clReleaseMemObject(buffer));
}

SCENARIO(mapping_inside_a_mapping)
{
    cl_mem pinned = new_buffer(), buffer = new_buffer();
    cue = (script){.name = "clEnqueueMapBuffer", .result = calloc(1, BYTES)};
    char *whole = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    char *part = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ, 0, 1, 0, NULL, NULL, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 1, whole + 1, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(queue, pinned, part, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(queue, pinned, whole, 0, NULL, NULL));
    free(whole); /* as a thread of the driver does */
    OK(clReleaseMemObject(pinned));
    OK(clReleaseMemObject(buffer));
}

SCENARIO(second_platforms_extension)
{
    void *first;
    void *second;
    fetch("clImportMemoryARM", &first);
    cue = (script){.name = "clGetExtensionFunctionAddressForPlatform", .result = new_address()};
    fetch("clImportMemoryARM", &second);
    EXPECT(second == cue.result && second != first);

    /* The quarantine still vouches for what it holds. */
    cl_mem buffer = new_buffer();
    OK(clReleaseMemObject(buffer));
    if (broken)
        EXPECT(clRetainMemObject(buffer) == CL_INVALID_MEM_OBJECT);
}
