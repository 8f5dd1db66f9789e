/* The program's own memory, while the device has it. */
#include "subject.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void write_from(cl_mem buffer, const void *host, cl_event *event)
{
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 1, host, 0, NULL, event)); /* line: write_from */
}

static void finish_and_release(cl_mem buffer)
{
    OK(clFinish(queue));
    OK(clReleaseMemObject(buffer));
}

/* The write has not begun, so only the checker keeps its source intact. */
SCENARIO(freed_under_a_write)
{
    const bool is_early = broken;
    cl_mem buffer = new_buffer();
    cl_event gate = clCreateUserEvent(context, NULL);
    char *host = memset(malloc(BYTES), 'x', BYTES);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 1, &gate, NULL));
    if (is_early)
        free(host); /* line: free_host */
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    char first = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1, &first, 0, NULL, NULL));
    EXPECT(first == 'x');
    if (!is_early)
        free(host);
    OK(clReleaseEvent(gate));
    finish_and_release(buffer);
}

SCENARIO(freed_under_a_read_of_its_middle)
{
    enum {
        LARGE = 1 << 20
    };
    cl_mem buffer = new_buffer();
    char *host = malloc(LARGE);
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host + LARGE / 2, 0, NULL, NULL));
    finish_unless_broken();
    /* The compiler knows that free keeps it. */
    *(volatile int *)&errno = ENOSPC;
    free(host);
    EXPECT(*(volatile int *)&errno == ENOSPC);
    finish_and_release(buffer);
}

SCENARIO(reallocated_under_a_write)
{
    cl_mem buffer = new_buffer();
    char *host = memset(malloc(BYTES), 'x', BYTES);
    write_from(buffer, host, NULL);
    finish_unless_broken();
    char *larger = realloc(host, (size_t)2 * BYTES);
    if (!larger)
        abort();
    EXPECT(larger[BYTES - 1] == 'x');
    free(larger);
    finish_and_release(buffer);
}

SCENARIO(unmapped_under_a_write)
{
    cl_mem buffer = new_buffer();
    void *host = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    write_from(buffer, host, NULL);
    finish_unless_broken();
    OK(munmap(host, BYTES));
    finish_and_release(buffer);
}

SCENARIO(neighbour_of_a_transfer)
{
    cl_mem buffer = new_buffer();
    char *blocks[] = {calloc(1, 8), calloc(1, 8), calloc(1, 8)};
    write_from(buffer, blocks[1], NULL);
    free(blocks[0]);
    free(blocks[2]);
    finish_and_release(buffer);
    free(blocks[1]);
}

/* Each wait ends the watch on all before it. The first address must outlast the pruning of those. */
SCENARIO(many_addresses)
{
    static char others[BYTES];
    cl_mem buffer = new_buffer();
    cl_command_queue second = new_queue(0);
    void *host = calloc(1, 1);
    write_from(buffer, host, NULL);
    for (size_t i = 0; i < BYTES; i++) {
        OK(clEnqueueWriteBuffer(second, buffer, CL_FALSE, 1, 1, others + i, 0, NULL, NULL));
        if (i % 64 == 63)
            OK(clFinish(second));
    }
    finish_unless_broken();
    free(host);
    OK(clReleaseCommandQueue(second));
    finish_and_release(buffer);
}

SCENARIO(freed_under_its_buffer)
{
    const bool is_early = broken;
    void *host = calloc(1, BYTES);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, host, NULL); /* line: over_host */
    if (is_early)
        free(host);
    OK(clReleaseMemObject(buffer));
    if (!is_early)
        free(host);
}

SCENARIO(freed_under_a_released_buffer)
{
    void *host = calloc(1, BYTES);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, host, NULL);
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4}, NULL);
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &part));
    OK(launch(queue, kernel));
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(buffer));
    finish_unless_broken();
    free(host);
    OK(clReleaseKernel(kernel));
}

static void CL_CALLBACK free_storage(cl_mem mem, void *host)
{
    (void)mem;
    free(host);
}

static void CL_CALLBACK free_source(cl_event event, cl_int status, void *host)
{
    (void)event;
    (void)status;
    free(host);
}

SCENARIO(freed_in_callbacks)
{
    void *storage = calloc(1, BYTES);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, storage, NULL);
    OK(clSetMemObjectDestructorCallback(buffer, free_storage, storage));
    void *source = calloc(1, BYTES);
    cl_event written;
    write_from(buffer, source, &written);
    OK(clSetEventCallback(written, CL_COMPLETE, free_source, source));
    OK(clReleaseEvent(written));
    OK(clReleaseMemObject(buffer));
}

static void CL_CALLBACK free_all(cl_command_queue target, cl_uint count, void **pointers, void *host)
{
    (void)target;
    (void)count;
    clSVMFree(context, pointers[0]);
    free(host);
}

static void CL_CALLBACK free_natively(void *host)
{
    free(*(void **)host);
}

SCENARIO(freed_behind_its_transfer)
{
    void *svm = new_svm(), *hosts[] = {calloc(1, BYTES), calloc(1, BYTES), calloc(1, BYTES)};
    cl_mem buffer = new_buffer();
    write_from(buffer, hosts[0], NULL);
    OK(clSetMemObjectDestructorCallback(buffer, free_storage, hosts[0]));
    OK(clReleaseMemObject(buffer));
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, svm, hosts[1], BYTES, 0, NULL, NULL));
    OK(clEnqueueSVMFree(queue, 1, &svm, free_all, hosts[1], 0, NULL, NULL));
    OK(clFinish(queue));
    buffer = new_buffer();
    write_from(buffer, hosts[2], NULL);
    need(clEnqueueNativeKernel(queue, free_natively, &hosts[2], sizeof(void *), 0, NULL, NULL, 0, NULL,
                               NULL) == CL_SUCCESS,
         "native kernels");
    finish_and_release(buffer);
}
