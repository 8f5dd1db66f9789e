/* Sets a kernel's arguments and enqueues it, in one call. */
#include "opencl.h"

#include <stdio.h>
#include <string.h>

gpuscope_cl_range gpuscope_cl_1d(size_t items, size_t local)
{
    return (gpuscope_cl_range){1, .global = {items}, .local = {local}};
}

gpuscope_cl_range gpuscope_cl_2d(size_t width, size_t height, size_t local_width, size_t local_height)
{
    return (gpuscope_cl_range){2, .global = {width, height}, .local = {local_width, local_height}};
}

gpuscope_cl_range gpuscope_cl_3d(size_t width, size_t height, size_t depth, size_t local_width,
                                 size_t local_height, size_t local_depth)
{
    return (gpuscope_cl_range){3, .global = {width, height, depth},
                               .local = {local_width, local_height, local_depth}};
}

gpuscope_cl_local_ gpuscope_cl_local(size_t bytes)
{
    return (gpuscope_cl_local_){bytes};
}

/* The kind of a record, or NULL. Uses the hold up. */
static const gpuscope_kind *kind_of(const gpuscope_call *call, gpuscope_record *held)
{
    const gpuscope_kind *kind = core.describe(held).kind;
    core.let_go(call, held);
    return kind;
}

/* Drivers take any address for SVM, and some then run the kernel on other memory. */
static bool can_reach(const gpuscope_call *call, const known_queue *queue, cl_uint index, const void *address)
{
    cl_device_svm_capabilities has = 0;
    if (!gpuscope_cl_is_host(kind_of(call, core.hold_around(BACKEND, address))))
        return true;
    if (!gpuscope_cl_optional_info(call, queue->device, CL_DEVICE_SVM_CAPABILITIES, sizeof has, &has, NULL))
        return false;
    if (!(has & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM))
        core.raise(
            call, GPUSCOPE_INVALID, CL_INVALID_ARG_VALUE,
            "argument %u is arena_cl_host memory, which the device cannot reach: pass SVM, or a buffer "
            "made over it with CL_MEM_USE_HOST_PTR",
            index);
    return has & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
}

static bool set_argument(const gpuscope_call *call, const known_queue *queue, cl_kernel kernel, cl_uint index,
                         const gpuscope_cl_argument_ *argument)
{
    size_t size = argument->size;
    const void *value = argument->value;
    if (argument->sort == GPUSCOPE_CL_LOCAL_) {
        size = ((const gpuscope_cl_local_ *)value)->bytes;
        value = NULL;
    } else if (argument->sort == GPUSCOPE_CL_SVM_) {
        const void *pointer;
        memcpy((void *)&pointer, value, sizeof pointer);
        const bool is_sought = pointer && !gpuscope_cl_is_surely_scratch(pointer);
        const gpuscope_kind *kind = is_sought ? kind_of(call, core.hold(BACKEND, 0, pointer, 0)) : NULL;
        /* NULL is a legal buffer too, also where there is no SVM. */
        if (!pointer)
            value = NULL;
        else if (!gpuscope_cl_is_mem(kind))
            return (!is_sought || gpuscope_cl_is_svm(kind) || can_reach(call, queue, index, pointer)) &&
                   gpuscope_cl_has_svm_calls(call, queue->domain->version) &&
                   core.check(call, BACKEND, DRIVER(clSetKernelArgSVMPointer)(kernel, index, pointer),
                              "clSetKernelArgSVMPointer for argument %u", index);
    }
    const cl_int error = DRIVER(clSetKernelArg)(kernel, index, size, value);
    return error == CL_SUCCESS ||
           core.check(call, BACKEND, error, "clSetKernelArg for argument %u, of %zu bytes,", index, size);
}

/* One that is left out would keep its last value, which may be a buffer that has gone. */
static bool set_arguments(const gpuscope_call *call, const known_queue *queue, cl_kernel kernel,
                          const gpuscope_cl_argument_ *arguments)
{
    cl_uint count = 0, wanted = 0;
    while (arguments[count].sort != GPUSCOPE_CL_NO_MORE_)
        count++;
    if (!GET(call, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS, cl_uint, &wanted))
        return false;
    if (count != wanted) {
        core.raise(call, GPUSCOPE_INVALID, count < wanted ? CL_INVALID_KERNEL_ARGS : CL_INVALID_ARG_INDEX,
                   "the kernel takes %u arguments, and was given %u", wanted, count);
        return false;
    }
    for (cl_uint i = 0; i < count; i++) {
        if (!set_argument(call, queue, kernel, i, &arguments[i]))
            return false;
    }
    return true;
}

static bool refuse(const gpuscope_call *call, cl_int code, const char *reason)
{
    core.raise(call, GPUSCOPE_INVALID, code, "%s", reason);
    return false;
}

static bool round_up(const gpuscope_call *call, gpuscope_cl_range *range)
{
    if (range->dimensions < 1 || range->dimensions > 3)
        return refuse(call, CL_INVALID_WORK_DIMENSION, "a range has 1, 2 or 3 dimensions");
    for (cl_uint i = 0; i < range->dimensions; i++) {
        const size_t local = range->local[i], rest = local ? range->global[i] % local : 0;
        if ((local == 0) != (range->local[0] == 0))
            return refuse(call, CL_INVALID_WORK_GROUP_SIZE, "the local size is 0 in only some dimensions");
        if (rest > 0 && range->global[i] > SIZE_MAX - (local - rest))
            return refuse(call, CL_INVALID_GLOBAL_WORK_SIZE, "the global size is too large to round up");
        range->global[i] += rest > 0 ? local - rest : 0;
    }
    return true;
}

enum {
    SIZES_TEXT_SIZE = 3 * sizeof " x 18446744073709551615"
};

static const char *spell_sizes(char text[SIZES_TEXT_SIZE], const size_t *sizes, cl_uint count)
{
    size_t length = 0;
    for (cl_uint i = 0; i < count; i++)
        length +=
            (size_t)snprintf(text + length, SIZES_TEXT_SIZE - length, "%s%zu", i ? " x " : "", sizes[i]);
    return text;
}

static bool fail_launch(const gpuscope_call *call, cl_int error, cl_kernel kernel,
                        const gpuscope_cl_range *range)
{
    char name[256] = "the kernel", global[SIZES_TEXT_SIZE], local[SIZES_TEXT_SIZE];
    DRIVER(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, NULL);
    return core.check(call, BACKEND, error, "clEnqueueNDRangeKernel of %s, on %s items in groups of %s,",
                      name, spell_sizes(global, range->global, range->dimensions),
                      range->local[0] ? spell_sizes(local, range->local, range->dimensions) : "any size");
}

static bool enqueue(const gpuscope_call *call, cl_command_queue queue, cl_kernel kernel,
                    const gpuscope_cl_range *range, cl_event *event)
{
    const cl_event *wait_list = range->wait_count > 0 ? range->wait_list : NULL;
    for (cl_uint i = 0; i < range->dimensions; i++) {
        /* As from OpenCL 2.1 on. Earlier versions refuse it. */
        if (range->global[i] == 0)
            return TRY(call, clEnqueueMarkerWithWaitList, queue, range->wait_count, wait_list, event);
    }
    const cl_int error = DRIVER(clEnqueueNDRangeKernel)(queue, kernel, range->dimensions, range->offset,
                                                        range->global, range->local[0] ? range->local : NULL,
                                                        range->wait_count, wait_list, event);
    return error == CL_SUCCESS || fail_launch(call, error, kernel, range);
}

bool gpuscope_cl_launch_(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_kernel kernel,
                         gpuscope_cl_range range, const gpuscope_cl_argument_ *arguments)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_launch");
    const known_queue *known = gpuscope_cl_use(call, queue);
    cl_event event = NULL;
    if (!known || !core.given(call, kernel, "kernel") || !round_up(call, &range) ||
        !set_arguments(call, known, kernel, arguments) ||
        !enqueue(call, queue, kernel, &range, range.event ? &event : NULL))
        return false;
    if (range.event) {
        gpuscope_cl_empty_slot(call, range.event);
        *range.event = event;
    }
    return true;
}
