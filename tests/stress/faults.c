/* Fails each driver call and each allocation in turn. */
#include "stress.h"

#include <stdlib.h>

static void do_nothing(void)
{
}

static bool log_has_any(const char *const *words)
{
    while (*words && !strstr(failure_log(), *words))
        words++;
    return *words != NULL;
}

/* Returns the number of failures that were reported. */
static int run(program *uses, void (*step)(void), const char *what, size_t nth)
{
    static const char *const forces_a_leak[] = {"left alone",
                                                "Release",
                                                "Free",
                                                "Destroy",
                                                "Unload",
                                                "Unregister",
                                                "Unmap",
                                                "clFinish",
                                                "Synchronize",
                                                "clEnqueueMarker",
                                                "clEnqueueBarrier",
                                                "clGetCommandQueueInfo",
                                                NULL};
    const long blocks = heap_blocks();
    clear_failure_log();
    gpuscope_arena *root = quiet_root();
    const bool began = arena_status(root) == GPUSCOPE_OK;
    uses(root, step);
    arena_end(root);
    const int failures = claim_failures() + !began;
    const bool reported = log_has_any(forces_a_leak);
    const bool leaks_host_memory = strstr(failure_log(), "left alone") || sim_live() > 0;
    if (!CHECK(sim_live() == 0 || reported) ||
        !CHECK(heap_blocks() == blocks || (reported && leaks_host_memory)))
        printf("# after failing %s %zu (%s), with %zu objects live:\n%s", what, nth,
               spy_injected() ? spy_injected() : "", sim_live(), failure_log());
    return failures;
}

static void start_afresh(void)
{
    heap_free_abandoned();
    heap_fail(0, false);
    spy_reset();
    spy_stop_log();
    sim_reset();
}

/* The library makes room and tries again, or can do without the answer. */
static bool is_recoverable(const char *call)
{
    static const char *const calls[] = {
        "clCreateBuffer",        "clCreateImage",           "clSVMAlloc",           "hipMalloc",
        "hipHostMalloc",         "hipHostRegister",         "clGetDeviceInfo",      "clGetEventInfo",
        "clGetCommandQueueInfo", "clGetDeviceIDs",          "clGetMemObjectInfo",   "clGetProgramInfo",
        "hipMemGetAddressRange", "hipPointerGetAttributes", "hipStreamIsCapturing", "hipThreadExchange",
        "hipGetDevice",          "hipMemGetInfo",           "hipStreamQuery"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (strncmp(call, calls[i], strlen(calls[i])) == 0)
            return true;
    }
    return false;
}

static void sweep_driver_calls(program *uses, bool forever)
{
    const size_t stride = getenv("TEST_SMALL") ? 7 : 1;
    size_t nth = 1;
    for (bool injected = true; injected; nth += stride) {
        start_afresh();
        spy_fail(NULL, nth, forever, 0);
        const int failures = run(uses, do_nothing, "call", nth);
        injected = spy_injected() != NULL;
        if (!CHECK(injected ? failures > 0 || (!forever && is_recoverable(spy_injected())) : failures == 0))
            printf("# %d failures after call %zu (%s)\n%s", failures, nth, injected ? spy_injected() : "none",
                   failure_log());
    }
    printf("# %zu calls\n", nth);
    CHECK(nth > 200);
    start_afresh();
    heap_free_abandoned();
}

static void sweep_allocations(program *uses, bool forever)
{
    size_t nth = 1, unreported = 0;
    for (bool injected = true; injected; nth++) {
        start_afresh();
        heap_fail(nth, forever);
        const int failures = run(uses, do_nothing, "allocation", nth);
        injected = heap_has_failed();
        unreported += failures == 0;
        /* No allocation is needed to give anything back. */
        CHECK(sim_live() == 0 || strstr(failure_log(), "left alone"));
    }
    printf("# %zu allocations, of which the library did without %zu\n", nth, unreported);
    /* Most of those are copies of call sites. */
    CHECK(nth > 100 && unreported < nth / 2);
    start_afresh();
    heap_free_abandoned();
}

TEST(any_opencl_call_can_fail_once)
{
    sweep_driver_calls(use_all_of_opencl, false);
}

TEST(any_opencl_call_can_fail_with_all_after_it)
{
    sweep_driver_calls(use_all_of_opencl, true);
}

TEST(any_hip_call_can_fail_once)
{
    NEEDS_HIP();
    sweep_driver_calls(hip->use_all, false);
}

TEST(any_hip_call_can_fail_with_all_after_it)
{
    NEEDS_HIP();
    sweep_driver_calls(hip->use_all, true);
}

TEST(any_allocation_for_opencl_can_fail_once)
{
    sweep_allocations(use_all_of_opencl, false);
}

TEST(any_allocation_for_opencl_can_fail_with_all_after_it)
{
    sweep_allocations(use_all_of_opencl, true);
}

TEST(any_allocation_for_hip_can_fail_once)
{
    NEEDS_HIP();
    sweep_allocations(hip->use_all, false);
}

TEST(any_allocation_for_hip_can_fail_with_all_after_it)
{
    NEEDS_HIP();
    sweep_allocations(hip->use_all, true);
}

static int steps_left;
static bool loses_device;

static void strike(void)
{
    if (--steps_left == 0)
        loses_device ? sim_lose_device(0) : sim_fail_next_command();
}

static void sweep_steps(program *uses)
{
    for (int way = 0; way < 2; way++) {
        for (int step = 1; step <= 6; step++) {
            start_afresh();
            steps_left = step;
            loses_device = way;
            const int failures = run(uses, strike, "step", (size_t)step);
            CHECK(steps_left <= 0);
            /* OpenCL tells only the kernel's own event that it failed. */
            CHECK(failures > 0 || !loses_device);
        }
    }
    start_afresh();
    heap_free_abandoned();
}

TEST(an_opencl_device_can_be_lost_or_a_kernel_fail_at_any_step)
{
    sweep_steps(use_all_of_opencl);
}

TEST(a_hip_device_can_be_lost_or_a_kernel_fail_at_any_step)
{
    NEEDS_HIP();
    sweep_steps(hip->use_all);
}
