/* Handles that are used after their release, and ones that only seem to be. */
#include "subject.h"

#include <sched.h>
#include <stdatomic.h>

/* Intel's runtime refuses a handle once the program's own references are gone. */
static void need_kept_handle(cl_int status)
{
    need(status == CL_SUCCESS, "use of a handle that only other objects keep alive");
}

static cl_int query_size(cl_mem buffer)
{
    size_t size;
    return clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL); /* line: query_size */
}

SCENARIO(double_release)
{
    cl_mem buffer = new_buffer();
    OK(clReleaseMemObject(buffer)); /* line: first_release */
    for (int i = 0; broken && i < 3; i++)
        EXPECT(clReleaseMemObject(buffer) == CL_INVALID_MEM_OBJECT); /* line: second_release */
}

SCENARIO(double_svm_free)
{
    void *svm = new_svm();
    clSVMFree(context, svm);
    if (broken)
        clSVMFree(context, svm);
}

/* Enough of them that malloc would give some addresses out again. */
SCENARIO(stale_buffer)
{
    enum {
        COUNT = 32
    };
    cl_mem stale[COUNT];
    cl_mem fresh[COUNT];
    for (int i = 0; i < COUNT; i++)
        stale[i] = new_buffer();
    for (int i = 0; i < COUNT; i++)
        OK(clReleaseMemObject(stale[i])); /* line: stale_release */
    for (int i = 0; i < COUNT; i++)
        fresh[i] = new_buffer();
    for (int i = 0; i < COUNT; i++)
        EXPECT(query_size(broken ? stale[i] : fresh[i]) == (broken ? CL_INVALID_MEM_OBJECT : CL_SUCCESS));
    for (int i = 0; i < COUNT; i++)
        OK(clReleaseMemObject(fresh[i]));
}

SCENARIO(stale_svm)
{
    char *stale = new_svm();
    clSVMFree(context, stale);
    char *fresh = new_svm();
    char copy[4];
    cl_int status = clEnqueueSVMMemcpy(queue, CL_TRUE, copy, (broken ? stale : fresh) + 64, 4, 0, NULL, NULL);
    EXPECT(status == (broken ? CL_INVALID_VALUE : CL_SUCCESS));
    clSVMFree(context, fresh);
}

SCENARIO(stale_event)
{
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    if (broken)
        OK(clReleaseEvent(event));
    EXPECT(clEnqueueBarrierWithWaitList(queue, 1, &event, NULL) == (broken ? CL_INVALID_EVENT_WAIT_LIST : 0));
    if (!broken)
        OK(clReleaseEvent(event));
}

SCENARIO(stale_argument)
{
    cl_kernel kernel = new_kernel();
    cl_mem buffer = new_buffer();
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    if (broken)
        OK(clReleaseMemObject(buffer));
    EXPECT(launch(queue, kernel) == (broken ? CL_INVALID_MEM_OBJECT : CL_SUCCESS));
    if (!broken)
        OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

SCENARIO(argument_of_a_wild_size)
{
    cl_kernel kernel = new_kernel();
    EXPECT(clSetKernelArg(kernel, 0, (size_t)1 << 30, &(cl_mem){NULL}) == CL_INVALID_ARG_SIZE);
    OK(clReleaseKernel(kernel));
}

SCENARIO(stale_handle_as_argument)
{
    cl_kernel kernel = new_kernel();
    cl_mem buffer = new_buffer();
    OK(clReleaseMemObject(buffer));
    if (broken)
        EXPECT(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer) == CL_INVALID_MEM_OBJECT);

    cl_program program = new_program();
    OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
    cl_kernel takes_number = clCreateKernel(program, "count", NULL);
    OK(clReleaseProgram(program));
    cl_ulong number = (uintptr_t)buffer;
    OK(clSetKernelArg(takes_number, 0, sizeof number, &number));
    OK(clReleaseKernel(takes_number));
    OK(clReleaseKernel(kernel));
}

SCENARIO(queried_context)
{
    OK(clReleaseContext(context));
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL));
    cl_uint devices;
    need_kept_handle(clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, sizeof devices, &devices, NULL));
    OK(clReleaseMemObject(new_buffer()));
    /* Without this, the release at the end takes the queue's reference. */
    if (!broken) {
        OK(clRetainContext(context));
        return;
    }
    EXPECT(clReleaseContext(context) == CL_INVALID_CONTEXT);
    context = NULL;
}

SCENARIO(parent_buffer)
{
    cl_mem parent = new_buffer();
    const cl_buffer_region region = {0, BYTES / 2};
    cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    need(part != NULL, "sub-buffers");
    OK(clReleaseMemObject(parent));
    need_kept_handle(query_size(parent));
    OK(clReleaseMemObject(part));
    if (broken)
        EXPECT(query_size(parent) == CL_INVALID_MEM_OBJECT);
}

SCENARIO(queue_of_an_event)
{
    cl_command_queue second = new_queue(0);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(second, 1, &gate, &event));
    OK(clReleaseCommandQueue(second));
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &second, NULL));
    cl_int status = clRetainCommandQueue(second);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    need_kept_handle(status);
    OK(clFinish(second));
    OK(clReleaseCommandQueue(second));
    OK(clReleaseEvent(event));
    OK(clReleaseEvent(gate));
}

SCENARIO(root_device)
{
    OK(clReleaseDevice(device));
    OK(clReleaseDevice(device));
    OK(clRetainDevice(device));
}

SCENARIO(reused_addresses)
{
    for (int i = 0; i < 1000; i++) {
        cl_mem buffer = new_buffer();
        cl_event event = clCreateUserEvent(context, NULL);
        OK(query_size(buffer));
        OK(clSetUserEventStatus(event, CL_COMPLETE));
        OK(clReleaseEvent(event));
        OK(clReleaseMemObject(buffer));
    }
}

static void await(atomic_bool *done)
{
    while (!atomic_load(done))
        sched_yield();
}

static cl_int inspection;

static void CL_CALLBACK inspect_event(cl_event event, cl_int status, void *done)
{
    OK(status);
    cl_command_type type;
    inspection = clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    cl_mem buffer = new_buffer();
    if (!broken)
        OK(clReleaseMemObject(buffer));
    atomic_store((atomic_bool *)done, true);
}

SCENARIO(event_in_its_callback)
{
    static atomic_bool done;
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, inspect_event, &done));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    await(&done);
    need_kept_handle(inspection);
    OK(clReleaseEvent(gate));
}

static void CL_CALLBACK retain_program(cl_program program, void *done)
{
    OK(clRetainProgram(program));
    atomic_store((atomic_bool *)done, true);
}

SCENARIO(link_callback)
{
    static atomic_bool done;
    cl_program compiled = new_program();
    need(clCompileProgram(compiled, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS, "linker");
    OK(clReleaseProgram(new_program()));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &compiled, retain_program, &done, NULL);
    EXPECT(linked != NULL);
    await(&done);
    OK(clReleaseProgram(linked));
    if (!broken)
        OK(clReleaseProgram(linked));
    OK(clReleaseProgram(compiled));
}

static void CL_CALLBACK note_destruction(cl_mem buffer, void *done)
{
    (void)buffer;
    atomic_store((atomic_bool *)done, true);
}

SCENARIO(destructor_callback)
{
    static atomic_bool done;
    cl_mem buffer = new_buffer();
    OK(clSetMemObjectDestructorCallback(buffer, note_destruction, &done));
    OK(clReleaseMemObject(buffer));
    await(&done);
}

static cl_uint context_references(void)
{
    cl_uint count = 0;
    OK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

SCENARIO(context_count)
{
    cl_uint before = context_references();
    OK(clReleaseMemObject(new_buffer()));
    EXPECT(context_references() == before);
}
