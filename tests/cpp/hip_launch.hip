/* arena_hip_launch, compiled by hipcc and run on AMD's runtime. */
#include "common.h"

#include <hip/hip_runtime.h>

namespace
{
constexpr unsigned length = 8, too_many_threads = 1 << 20;

template <class T, int step>
__global__ void add(T *values)
{
    values[threadIdx.x] += step;
}

struct test_device : test_root {
    hipStream_t stream = arena_hip_stream(root, 0);
    int *values = gpuscope::hip_scratch<int>(root, stream, length);

    test_device()
    {
        arena_hip_try(root, hipMemsetAsync(values, 0, length * sizeof *values, stream));
    }

    bool is_missing() const
    {
        if (arena_status(root) != GPUSCOPE_NO_DEVICE)
            return false;
        arena_clear_error(root);
        return claim_failures() > 0;
    }

    int last_value() const
    {
        int value = -1;
        arena_hip_try(root, hipMemcpy(&value, values + length - 1, sizeof value, hipMemcpyDeviceToHost));
        return value;
    }
};
} // namespace

#define DEVICE(name)                                                                                         \
    const test_device name;                                                                                  \
    SKIP_UNLESS(!name.is_missing(), "no HIP device")

TEST(both_forms_of_launch_run_once)
{
    DEVICE(t);
    const gpuscope::arena scope(t.root);
    CHECK(arena_hip_launch(scope, add<int, 1><<<1, length, 0, t.stream>>>(t.values)));
    CHECK(arena_hip_launch(scope,
                           hipLaunchKernelGGL((add<int, 20>), dim3(1, 1), length, 0, t.stream, t.values)));
    CHECK(gpuscope_hip_launch(
        scope, hipLaunchKernelGGL(HIP_KERNEL_NAME(add<int, 300>), 1, length, 0, t.stream, t.values)));
    CHECK_EQUAL(t.last_value(), 321);
}

TEST(a_failed_arena_skips_its_launches)
{
    DEVICE(t);
    const gpuscope::arena scope(t.root);
    CHECK(!gpuscope::hip_scratch<int>(scope, t.stream, SIZE_MAX));
    CHECK(!arena_hip_launch(scope, add<int, 1><<<1, length, 0, t.stream>>>(t.values)));
    CHECK(!arena_hip_launch(scope, hipLaunchKernelGGL((add<int, 20>), 1, length, 0, t.stream, t.values)));
    CHECK_FAILURE(scope, GPUSCOPE_OUT_OF_MEMORY, "hip_launch.hip:");
    CHECK_EQUAL(t.last_value(), 0);
}

TEST(a_bad_launch_is_reported_with_its_text)
{
    DEVICE(t);
    CHECK(!arena_hip_launch(t.root, add<int, 1><<<1, too_many_threads, 0, t.stream>>>(t.values)));
    CHECK_CONTAINS(arena_message(t.root),
                   "too_many_threads, 0, t.stream>>>(t.values) failed with hipErrorInvalid");
    arena_clear_error(t.root);
    CHECK(!arena_hip_launch(t.root,
                            hipLaunchKernelGGL((add<int, 1>), 1, too_many_threads, 0, t.stream, t.values)));
    CHECK_CONTAINS(arena_message(t.root), "hipLaunchKernelGGL((add<int, 1>), 1, too_many_threads");
    arena_clear_error(t.root);
    CHECK_EQUAL(claim_failures(), 2);
    CHECK_EQUAL(hipGetLastError(), hipSuccess);
}

TEST(an_old_last_error_is_not_blamed_on_a_launch)
{
    DEVICE(t);
    CHECK(hipSetDevice(-1) != hipSuccess);
    CHECK(arena_hip_launch(t.root, add<int, 1><<<1, length, 0, t.stream>>>(t.values)));
    CHECK_EQUAL(t.last_value(), 1);
    /* Before ROCm 7 a launch erases the error itself, and this statement does not. */
    CHECK(hipSetDevice(-1) != hipSuccess);
    CHECK(arena_hip_launch(t.root, (void)0));
}

TEST(an_allocator_recovers_on_the_real_runtime)
{
    DEVICE(t);
    const gpuscope::hip_allocator allocator(t.root, t.stream);
    size_t idle = 0, all = 0;
    arena_hip_try(t.root, hipMemGetInfo(&idle, &all));
    try {
        allocator.allocate(all + 1);
    } catch (const std::bad_alloc &) {
        CHECK_EQUAL(hipGetLastError(), hipSuccess);
    }
    CHECK_EQUAL(claim_failures(), 1);
    char *block = allocator.allocate(length * sizeof(int));
    CHECK(arena_hip_launch(t.root, add<int, 1><<<1, length, 0, t.stream>>>(reinterpret_cast<int *>(block))));
    allocator.deallocate(block, length * sizeof(int));
}
