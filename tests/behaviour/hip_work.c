/* Work on a real HIP device. A flag in pinned memory tells when it is done, since an event must not outlive
 * its stream. */
#include "hip_device.h"

enum {
    SLOW_SPINS = 1 << 20,
    HOLD_SPINS = 1 << 22,
    MOST_WORK = 4096
};

static hipFunction_t write_kernels[2], hold_kernel; /* the former for each device */
static struct {
    volatile int resumed, dump, finished[MOST_WORK];
} * flags;
static work work_count;

bool can_hold = true;

static int device_of(void *stream)
{
#ifdef __HIP_PLATFORM_AMD__
    return (uintptr_t)stream > (uintptr_t)hipStreamPerThread ? hipGetStreamDeviceId(stream) : 0;
#else
    hipCtx_t context = NULL;
    hipDevice_t device = 0;
    if (device_count > 1 && !cuStreamGetCtx(stream, &context) && !hipCtxPushCurrent(context))
        CHECK(!hipCtxGetDevice(&device) && !hipCtxPopCurrent(&context));
    return device;
#endif
}

static void launch_write(void *on, volatile void *memory, int value, int spins)
{
    if (runtime.mishandles_module_launches &&
        (on == hipStreamPerThread || (on && capture_status(on) != hipStreamCaptureStatusNone))) {
        CHECK_EQUAL(hipMemsetD32Async((hipDeviceptr_t)memory, value, 1, on), hipSuccess);
        return;
    }
    const int device = device_of(on);
    CHECK(device == 0 || hipSetDevice(device) == hipSuccess);
    CHECK_EQUAL(hipModuleLaunchKernel(write_kernels[device], 1, 1, 1, 1, 1, 1, 0, on,
                                      (void *[]){&memory, &value, &spins}, NULL),
                hipSuccess);
    CHECK(device == 0 || hipSetDevice(0) == hipSuccess);
}

static work write_late(void *on, volatile void *memory, int value, int spins)
{
    flags->finished[work_count] = 0;
    launch_write(on, memory, value, spins);
    launch_write(on, &flags->finished[work_count], 1, 0);
    return work_count++;
}

work slow_write(void *on, const memory_type *type, void *memory, int value)
{
    (void)type;
    return write_late(on, memory, value, SLOW_SPINS);
}

work quick_write(void *on, const memory_type *type, void *memory, int value)
{
    (void)type;
    return write_late(on, memory, value, 0);
}

work slow_work(void *on)
{
    return write_late(on, &flags->dump, 0, SLOW_SPINS);
}

bool is_finished(work started)
{
    return flags->finished[started];
}

void check_value(void *on, const memory_type *type, void *memory, int value)
{
    (void)type;
    int found = -1;
    CHECK_EQUAL(hipMemcpyAsync(&found, memory, sizeof found, hipMemcpyDefault, on), hipSuccess);
    finish(on);
    CHECK_EQUAL(found, value);
}

void hold(void *on)
{
    volatile int *flag = &flags->resumed;
    *flag = 0;
    CHECK_EQUAL(hipModuleLaunchKernel(hold_kernel, 1, 1, 1, 1, 1, 1, 0, on,
                                      (void *[]){&flag, &(int){HOLD_SPINS}}, NULL),
                hipSuccess);
}

void resume(void)
{
    flags->resumed = 1;
}

void forget_work(void)
{
    CHECK_EQUAL(hipDeviceSynchronize(), hipSuccess);
    CHECK_EQUAL(hipGetLastError(), hipSuccess);
    work_count = 0;
}

void prepare_work(void)
{
    if (flags)
        return;
    CHECK_EQUAL(hipHostMalloc((void **)&flags, sizeof *flags, hipHostMallocPortable), hipSuccess);
    for (int device = device_count > 1; device >= 0; device--) {
        hipModule_t module = NULL;
        CHECK(!hipSetDevice(device) && !hipModuleLoad(&module, CODE_OBJECT));
        CHECK_EQUAL(hipModuleGetFunction(&write_kernels[device], module, "write_late"), hipSuccess);
        CHECK_EQUAL(hipModuleGetFunction(&hold_kernel, module, "await_flag"), hipSuccess);
        if (device == 1)
            has_peer = hipDeviceEnablePeerAccess(0, 0) == hipSuccess;
    }
    (void)hipGetLastError();
    /* A first launch may wait for the whole device. */
    hold(NULL);
    resume();
    slow_work(NULL);
    forget_work();
}
