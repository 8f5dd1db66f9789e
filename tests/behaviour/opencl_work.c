/* Work on a real OpenCL device. */
#include "opencl_device.h"

#include <stdlib.h>
#include <time.h>

static cl_program program;
/* NVIDIA refuses a buffer for an argument that has been SVM. */
static cl_kernel kernels[2];
static cl_mem dump;
static int slow_spins;
static size_t slow_items = 1;
static bool status_lags;
static cl_event events[4096], gate;
static work event_count;

bool can_hold;

static work write_late(void *on, const memory_type *type, void *memory, int value, int spins)
{
    cl_kernel kernel = kernels[type->is_pointer];
    CHECK_EQUAL(type->is_pointer ? clSetKernelArgSVMPointer(kernel, 0, memory)
                                 : clSetKernelArg(kernel, 0, sizeof(cl_mem), &memory),
                CL_SUCCESS);
    clSetKernelArg(kernel, 1, sizeof value, &value);
    clSetKernelArg(kernel, 2, sizeof spins, &spins);
    CHECK_EQUAL(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){spins ? slow_items : 1}, NULL, 0, NULL,
                                       &events[event_count]),
                CL_SUCCESS);
    return event_count++;
}

work slow_write(void *on, const memory_type *type, void *memory, int value)
{
    return write_late(on, type, memory, value, slow_spins);
}

work quick_write(void *on, const memory_type *type, void *memory, int value)
{
    return write_late(on, type, memory, value, 0);
}

work slow_work(void *on)
{
    return slow_write(on, BUFFER, dump, 0);
}

bool is_finished(work started)
{
    cl_int state = CL_QUEUED;
    for (int tries = 0; state != CL_COMPLETE && tries < (status_lags ? 500 : 1); tries++) {
        if (tries > 0)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        clGetEventInfo(events[started], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    }
    return state == CL_COMPLETE;
}

void check_value(void *on, const memory_type *type, void *memory, int value)
{
    int found = -1;
    finish(on);
    if (type->is_pointer)
        clEnqueueSVMMemcpy(on, CL_TRUE, &found, memory, sizeof found, 0, NULL, NULL);
    else
        clEnqueueReadBuffer(on, memory, CL_TRUE, 0, sizeof found, &found, 0, NULL, NULL);
    CHECK_EQUAL(found, value);
}

void hold(void *on)
{
    if (!gate)
        gate = clCreateUserEvent(context, NULL);
    clEnqueueBarrierWithWaitList(on, 1, &gate, NULL);
}

void resume(void)
{
    if (!gate)
        return;
    clSetUserEventStatus(gate, CL_COMPLETE);
    clReleaseEvent(gate);
    gate = NULL;
}

void forget_work(void)
{
    while (event_count > 0)
        clReleaseEvent(events[--event_count]);
}

void close_work(void)
{
    clReleaseKernel(kernels[0]);
    clReleaseKernel(kernels[1]);
    clReleaseProgram(program);
    clReleaseMemObject(dump);
}

static double seconds_of_slow_work(void *on)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    slow_work(on);
    finish(on);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
}

/* Twice, since a first launch may compile. */
static bool is_slow(void *on)
{
    const double first = seconds_of_slow_work(on);
    return first >= 0.02 && seconds_of_slow_work(on) >= 0.02;
}

void prepare_work(void)
{
    char name[256] = "";
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    printf("# on %s\n", name);
    can_hold = !strstr(name, "Oclgrind");
    /* rusticl marks a command complete some time after a finish has returned. */
    status_lags = strstr(name, "llvmpipe");
    has_slow_launches = status_lags || !can_hold;
    const char *source = kernel_source;
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK_EQUAL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_SUCCESS);
    for (int i = 0; i < 2; i++)
        kernels[i] = clCreateKernel(program, "write_late", NULL);
    dump = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), NULL, NULL);

    void *on = raw_queue();
    for (slow_spins = 1000; slow_spins < 1 << 29 && !is_slow(on);)
        slow_spins *= 2;
    /* llvmpipe cuts long loops short. */
    while (slow_spins >= 1 << 29 && slow_items < 1 << 16 && !is_slow(on))
        slow_items *= 2;
    forget_work();
    destroy_raw_queue(on);
}
