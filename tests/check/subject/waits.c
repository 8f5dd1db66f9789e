/* The ways to wait for a command before freeing its SVM, each beside a near miss. */
#include "subject.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>

static void free_svm(void *svm)
{
    clSVMFree(context, svm); /* line: free_svm */
}

static void finish_and_release(cl_command_queue target)
{
    OK(clFinish(target));
    OK(clReleaseCommandQueue(target));
}

SCENARIO(flush_only)
{
    void *svm = new_svm();
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArgSVMPointer(kernel, 0, svm));
    OK(launch(queue, kernel));
    finish_unless_broken();
    free_svm(svm);
    OK(clReleaseKernel(kernel));
}

SCENARIO(lucky_timing)
{
    void *svm = new_svm();
    fill_svm(queue, svm, NULL);
    finish_unless_broken();
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    free_svm(svm);
}

SCENARIO(interior_pointer)
{
    char *svm = new_svm();
    fill_svm(queue, svm + BYTES - 4, NULL);
    finish_unless_broken();
    free_svm(svm);
}

SCENARIO(indirect_svm)
{
    void *svm = new_svm();
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL));
    need(!clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof svm, &svm), "indirect SVM");
    OK(launch(queue, kernel));
    finish_unless_broken();
    free_svm(svm);
    OK(clReleaseKernel(kernel));
}

SCENARIO(cloned_kernel)
{
    void *svm = new_svm();
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArgSVMPointer(kernel, 0, svm));
    cl_kernel clone = clCloneKernel(kernel, NULL);
    need(clone != NULL, "clCloneKernel");
    OK(clReleaseKernel(kernel));
    OK(launch(queue, clone));
    finish_unless_broken();
    free_svm(svm);
    OK(clReleaseKernel(clone));
}

static cl_mem used_buffer_over(void *svm)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, svm, NULL);
    const cl_int zero = 0;
    OK(clEnqueueFillBuffer(queue, buffer, &zero, sizeof zero, 0, BYTES, 0, NULL, NULL));
    return buffer;
}

SCENARIO(buffer_over_svm)
{
    void *svm = new_svm();
    OK(clReleaseMemObject(used_buffer_over(svm)));
    finish_unless_broken();
    free_svm(svm);
}

SCENARIO(svm_before_its_buffer)
{
    void *svm = new_svm();
    cl_mem buffer = used_buffer_over(svm);
    OK(clFinish(queue));
    if (broken)
        free_svm(svm);
    OK(clReleaseMemObject(buffer));
    if (!broken)
        free_svm(svm);
}

SCENARIO(wait_for_event)
{
    void *svm = new_svm();
    cl_event first;
    cl_event second;
    fill_svm(queue, svm, &first);
    fill_svm(queue, svm, &second);
    OK(clWaitForEvents(1, broken ? &first : &second));
    free_svm(svm);
    wait_and_release(first);
    wait_and_release(second);
}

SCENARIO(blocking_read)
{
    void *svm = new_svm();
    cl_mem buffer = new_buffer();
    static char copy[BYTES];
    fill_svm(queue, svm, NULL);
    OK(clEnqueueReadBuffer(queue, buffer, !broken, 0, BYTES, copy, 0, NULL, NULL));
    free_svm(svm);
    OK(clReleaseMemObject(buffer));
}

SCENARIO(poll_status)
{
    void *svm = new_svm();
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event event;
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    fill_svm(queue, svm, &event);
    if (!broken)
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFlush(queue));
    cl_int status;
    do
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    while (status != CL_COMPLETE && !broken);
    free_svm(svm);
    if (broken)
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
    wait_and_release(event);
    OK(clReleaseEvent(gate));
}

SCENARIO(other_queue)
{
    void *svm = new_svm();
    cl_command_queue second = new_queue(0);
    cl_event marker;
    fill_svm(queue, svm, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    OK(clFlush(queue));
    OK(clEnqueueBarrierWithWaitList(second, broken ? 0 : 1, broken ? NULL : &marker, NULL));
    OK(clReleaseEvent(marker));
    finish_and_release(second);
    free_svm(svm);
}

SCENARIO(two_queues)
{
    void *svm = new_svm();
    cl_command_queue second = new_queue(0);
    fill_svm(queue, svm, NULL);
    fill_svm(second, svm, NULL);
    finish_and_release(second);
    finish_unless_broken();
    free_svm(svm);
}

SCENARIO(out_of_order_marker)
{
    void *svm = new_svm();
    void *other = new_svm();
    cl_command_queue unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event later;
    cl_event marker;
    fill_svm(unordered, svm, NULL);
    fill_svm(unordered, other, &later);
    OK(clEnqueueMarkerWithWaitList(unordered, broken ? 1 : 0, broken ? &later : NULL, &marker));
    wait_and_release(marker);
    free_svm(svm);
    free_svm(other);
    OK(clReleaseEvent(later));
    finish_and_release(unordered);
}

SCENARIO(out_of_order_barrier)
{
    void *svm = new_svm();
    void *other = new_svm();
    cl_command_queue unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event later;
    fill_svm(unordered, svm, NULL);
    OK((broken ? clEnqueueMarkerWithWaitList : clEnqueueBarrierWithWaitList)(unordered, 0, NULL, NULL));
    fill_svm(unordered, other, &later);
    wait_and_release(later);
    free_svm(svm);
    free_svm(other);
    finish_and_release(unordered);
}

SCENARIO(many_unordered_commands)
{
    enum {
        BLOCKS = 500
    };
    void *blocks[BLOCKS];
    cl_event events[BLOCKS];
    cl_command_queue unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = new_svm();
        fill_svm(unordered, blocks[i], &events[i]);
    }
    for (int i = 0; i < BLOCKS; i++) {
        wait_and_release(events[i]);
        free_svm(blocks[i]);
    }
    finish_and_release(unordered);
}

static void CL_CALLBACK free_each(cl_command_queue source, cl_uint count, void **pointers, void *data)
{
    (void)source;
    (void)data;
    for (cl_uint i = 0; i < count; i++)
        free_svm(pointers[i]);
}

static void free_on_second_queue(bool by_callback)
{
    void *svm = new_svm();
    cl_command_queue second = new_queue(0);
    cl_event filled;
    cl_event freed;
    fill_svm(queue, svm, &filled);
    OK(clFlush(queue));
    OK(clEnqueueSVMFree(second, 1, &svm, by_callback ? free_each : NULL, NULL, broken ? 0 : 1,
                        broken ? NULL : &filled, &freed));
    wait_and_release(freed);
    wait_and_release(filled);
    finish_and_release(second);
}

SCENARIO(enqueued_free)
{
    free_on_second_queue(false);
}

SCENARIO(enqueued_free_callback)
{
    free_on_second_queue(true);
}

SCENARIO(gated_free)
{
    void *svm = new_svm();
    cl_command_queue second = new_queue(0);
    cl_event gate = clCreateUserEvent(context, NULL);
    fill_svm(queue, svm, NULL);
    OK(clEnqueueSVMFree(second, 1, &svm, NULL, NULL, 1, &gate, NULL));
    OK(clFinish(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    finish_and_release(second);
    OK(clReleaseEvent(gate));
}

static atomic_bool freed_by_callback;

static void free_and_tell(void *svm)
{
    free_svm(svm);
    atomic_store(&freed_by_callback, true);
}

static void await_callback(void)
{
    OK(clFlush(queue));
    while (!atomic_load(&freed_by_callback))
        sched_yield();
}

static void CL_CALLBACK free_after_event(cl_event event, cl_int status, void *svm)
{
    (void)event;
    (void)status;
    free_and_tell(svm);
}

SCENARIO(free_in_event_callback)
{
    void *svm = new_svm();
    cl_event event;
    fill_svm(queue, svm, &event);
    if (broken)
        fill_svm(queue, svm, NULL);
    OK(clSetEventCallback(event, CL_COMPLETE, free_after_event, svm));
    OK(clReleaseEvent(event));
    await_callback();
}

static void CL_CALLBACK free_after_buffer(cl_mem buffer, void *svm)
{
    (void)buffer;
    free_and_tell(svm);
}

SCENARIO(free_in_destructor_callback)
{
    void *svm = new_svm();
    cl_mem buffer = used_buffer_over(svm);
    OK(clSetMemObjectDestructorCallback(buffer, free_after_buffer, svm));
    OK(clReleaseMemObject(buffer));
    await_callback();
}
