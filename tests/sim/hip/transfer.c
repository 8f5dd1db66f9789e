/* Copies and fills. The bytes move when the command runs, not when it is enqueued. */
#include "front.h"

static bool use_side(command *transfer, const void *pointer, size_t size, bool on_device)
{
    if (!pointer || engine_is_handle(pointer))
        return false;
    if (on_device && !engine_find_memory(pointer)) {
        engine_violation("%p is no device memory: it was freed, or never allocated", pointer);
        return false;
    }
    return engine_use_memory(transfer, pointer, size, 0);
}

static hipError_t submit(stream *target, command *transfer, bool valid, bool wait)
{
    hipError_t error = valid ? hipSuccess : hipErrorInvalidValue;
    if (error == hipSuccess && wait)
        error = check_stream_wait(target);
    if (error == hipSuccess)
        error = enqueue(target, transfer);
    if (error == hipSuccess && wait)
        error = wait_for(transfer, target->queue.base.device);
    engine_drop(transfer);
    return remember(error);
}

static hipError_t copy(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t handle,
                       bool wait)
{
    LOOK_UP_STREAM(target, handle);
    if (!size)
        return hipSuccess;
    bool to_device = kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice;
    bool from_device = kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice;
    command *transfer = engine_copy_command(to, from, size);
    bool valid = use_side(transfer, to, size, to_device) && use_side(transfer, from, size, from_device);
    return submit(target, transfer, valid, wait);
}

static hipError_t fill(void *to, int value, size_t size, hipStream_t handle, bool wait)
{
    LOOK_UP_STREAM(target, handle);
    if (!size)
        return hipSuccess;
    command *transfer = engine_fill_command(to, size, &(unsigned char){(unsigned char)value}, 1);
    return submit(target, transfer, use_side(transfer, to, size, true), wait);
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind)
{
    ENTER(to, hipErrorInvalidValue);
    return copy(to, from, size, kind, NULL, true);
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t handle)
{
    ENTER(to, hipErrorInvalidValue);
    return copy(to, from, size, kind, handle, false);
}

#if HIP_VERSION_MAJOR < 7
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void *from, size_t size)
#else
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, const void *from, size_t size)
#endif
{
    ENTER(to, hipErrorInvalidValue);
    return copy(to, from, size, hipMemcpyHostToDevice, NULL, true);
}

hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size)
{
    ENTER(to, hipErrorInvalidValue);
    return copy(to, from, size, hipMemcpyDeviceToHost, NULL, true);
}

/* Despite its name, this waits only for memory that the host can see. */
hipError_t hipMemset(void *to, int value, size_t size)
{
    ENTER(to, hipErrorInvalidValue);
    const object *memory = engine_find_memory(to);
    return fill(to, value, size, NULL, memory && is_host_visible(memory));
}

hipError_t hipMemsetAsync(void *to, int value, size_t size, hipStream_t handle)
{
    ENTER(to, hipErrorInvalidValue);
    return fill(to, value, size, handle, false);
}
