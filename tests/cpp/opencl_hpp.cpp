/* Khronos's cl::Buffer, on a real runtime. */
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "opencl_device.h"

namespace
{
const char *const source = "kernel void run(global int *out, int value) { *out = value; }";

cl_int first_of(const test_device &t, const cl::Buffer &buffer)
{
    cl_int value = -1;
    arena_cl_try(t.root,
                 cl::CommandQueue(t.queue, true).enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof value, &value));
    return value;
}
} // namespace

TEST(a_cl_buffer_is_an_argument_and_goes_back_to_the_pool)
{
    DEVICE(t);
    cl_kernel run = t.kernel(source);
    {
        const gpuscope::arena frame(t.root);
        const cl::Buffer &buffer = gpuscope::cl_scratch_as<cl::Buffer>(frame, t.queue, 256);
        CHECK(arena_cl_launch(frame, t.queue, run, arena_cl_1d(1, 0), buffer, 42));
        CHECK_EQUAL(first_of(t, buffer), 42);
    }
    /* With no command, whose reference a driver may count and be late to drop. */
    const size_t misses = total(t.root, &gpuscope_device_counters::pool_misses);
    for (int i = 0; i < 10; i++) {
        const gpuscope::arena frame(t.root);
        const std::vector<cl::Buffer> copies(3, gpuscope::cl_scratch_as<cl::Buffer>(frame, t.queue, 256));
        CHECK(copies[2]());
    }
    CHECK(total(t.root, &gpuscope_device_counters::pool_misses) <= misses + 1);
}

TEST(a_cl_buffer_that_outlives_its_arena_keeps_its_contents)
{
    DEVICE(t);
    cl_kernel run = t.kernel(source);
    std::vector<cl::Buffer> kept;
    for (cl_int i = 0; i < 5; i++) {
        const gpuscope::arena frame(t.root);
        kept.push_back(gpuscope::cl_scratch_as<cl::Buffer>(frame, t.queue, 256));
        arena_cl_launch(frame, t.queue, run, arena_cl_1d(1, 0), kept.back(), i);
    }
    for (size_t i = 0; i < kept.size(); i++)
        CHECK_EQUAL(first_of(t, kept[i]), i);
}
