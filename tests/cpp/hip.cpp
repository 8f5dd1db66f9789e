/* On the HIP double, which fails the program on a leak, or on a block that reaches a new user unordered. */
#include "common.h"

#include "sim.h"
extern "C" {
#include "spy.h"
}

#include <atomic>
#include <memory>
#include <thread>

extern char *(*per_thread_scratch)(gpuscope_arena *, hipStream_t, size_t, gpuscope::site);

namespace
{
constexpr size_t MiB = 1 << 20;

struct test_stream : test_root {
    hipStream_t stream = arena_hip_stream(root, hipStreamNonBlocking);
};

bool is_refused(const gpuscope::hip_allocator &allocator, size_t size)
{
    try {
        allocator.deallocate(allocator.allocate(size), size);
        return false;
    } catch (const std::bad_alloc &) {
        return true;
    }
}

template <class Event, int status>
library_status create(Event *made)
{
    return status == 0 && hipEventCreate(made) == hipSuccess ? library_status::success
                                                             : library_status::broken;
}
} // namespace

TEST(a_hip_try_tells_its_own_errors_from_foreign_ones)
{
    enum plain_status {
        NOT_IMPLEMENTED = hipErrorOutOfMemory
    };
    const test_root t;
    CHECK(arena_hip_try(t.root, returns<hipError_t, hipSuccess>()));
    CHECK(arena_hip_try(t.root, returns<library_status, 0>()));
    CHECK(!arena_hip_try(t.root, returns<hipError_t, 2>()));
    CHECK_FAILURE(t.root, GPUSCOPE_OUT_OF_MEMORY, "returns<hipError_t, 2>() failed with hipErrorOutOfMemory");
    CHECK(!arena_hip_try(t.root, returns<int, 2>()));
    CHECK_FAILURE(t.root, GPUSCOPE_OUT_OF_MEMORY, "hipErrorOutOfMemory");
    CHECK(!arena_hip_try(t.root, returns<plain_status, 2>()));
    CHECK_FAILURE(t.root, GPUSCOPE_LIBRARY_ERROR, "failed with status 2");
    const gpuscope::arena scope(t.root);
    CHECK(!arena_hip_try(scope, returns<library_status, 2>()));
    CHECK_EQUAL(arena_status(scope), GPUSCOPE_LIBRARY_ERROR);
    CHECK_EQUAL(arena_hip_end(scope), hipErrorUnknown);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_handle_is_created_and_owned_or_else_null)
{
    const test_stream t;
    const gpuscope::arena scope(t.root);
    hipEvent_t made, failed, skipped;
    CHECK(arena_hip_create(scope, made, (create<hipEvent_t, 0>(&made)), hipEventDestroy, .name = "timer"));
    failed = skipped = made;
    CHECK(!arena_hip_create(scope, failed, (create<hipEvent_t, 1>(&failed)), hipEventDestroy));
    CHECK(!arena_hip_create(scope, skipped, hipEventCreate(&skipped), hipEventDestroy));
    CHECK(sim_identity(made) && !failed && !skipped);
    CHECK_REPORTED(scope, "timer");
    CHECK_FAILURE(scope, GPUSCOPE_LIBRARY_ERROR, "create<hipEvent_t, 1>");
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(!sim_identity(made));
}

TEST(owned_memory_is_freed_in_each_form_after_its_stream)
{
    const test_stream t;
    const gpuscope::arena scope(t.root);
    void *blocks[3] = {};
    for (void *&block : blocks) {
        arena_hip_try(scope, hipMalloc(&block, 64));
        sim_touch(t.stream, block, 0);
    }
    const auto sized = [](void *block, size_t size) {
        CHECK(size == 64 && !sim_in_use(block));
        return hipFree(block);
    };
    arena_hip_own(scope, blocks[0], hipFree);
    arena_hip_own(scope, blocks[1], [](void **block) { (void)hipFree(*block); });
    arena_hip_own(scope, blocks[2], sized, .size = 64, .stream = t.stream);
    CHECK_EQUAL(arena_hip_end(scope), hipSuccess);
    for (void *block : blocks)
        CHECK(!sim_identity(block));
}

TEST(typed_calls_count_elements_and_refuse_an_overflow)
{
    const test_stream t;
    size_t pitch = 0;
    CHECK_TYPED(t.root, 800, gpuscope::hip_malloc<double>(scope, count));
    CHECK_TYPED(t.root, 800, gpuscope::hip_managed<double>(scope, count));
    CHECK_TYPED(t.root, 800, gpuscope::hip_pinned<double>(scope, count));
    CHECK_TYPED(t.root, 800, gpuscope::hip_malloc_async<double>(scope, t.stream, count));
    CHECK_TYPED(t.root, 800, gpuscope::hip_scratch<double>(scope, t.stream, count));
    CHECK_TYPED(t.root, 800, gpuscope::hip_pinned_scratch<double>(scope, t.stream, count));
    CHECK(gpuscope::hip_pitched<double>(t.root, &pitch, 1000, 2) && pitch >= 8000);
    CHECK(!gpuscope::hip_pitched<double>(t.root, &pitch, SIZE_MAX / 8 + 2, 2));
    CHECK_FAILURE(t.root, GPUSCOPE_OUT_OF_MEMORY, "hip.cpp:");
    CHECK(!gpuscope::hip_scratch<double>(t.root, t.stream, 0));
}

/* The linker keeps one of two template instances with the same name. */
TEST(a_per_thread_file_has_its_own_instances)
{
    CHECK(per_thread_scratch != &gpuscope::hip_scratch<char>);
}

TEST(an_allocator_works_again_after_a_caught_bad_alloc)
{
    const test_stream t;
    const gpuscope::arena scope(t.root);
    arena_set_budget(scope, 2 * MiB);
    const gpuscope::hip_allocator allocator(scope, t.stream); /* the failures name this line */
    const std::string line = "hip.cpp:" + std::to_string(__LINE__ - 1) + ":";
    char *held = allocator.allocate(MiB);
    CHECK(is_refused(allocator, MiB + 1));
    CHECK(!is_refused(allocator, MiB));
    arena_set_budget(scope, SIZE_MAX);
    CHECK(is_refused(allocator, SIZE_MAX));
    spy_fail("hipMalloc", 1, true, hipErrorOutOfMemory);
    CHECK(is_refused(allocator, 64 * MiB));
    spy_reset();
    CHECK_EQUAL(hipGetLastError(), hipSuccess);
    CHECK(!is_refused(allocator, 64 * MiB));
    allocator.deallocate(held, MiB);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_CONTAINS(failure_log(), line.c_str());
    CHECK_EQUAL(claim_failures(), 3);
}

TEST(an_allocator_leaves_an_earlier_failure_alone)
{
    const test_stream t;
    const gpuscope::arena scope(t.root);
    const gpuscope::hip_allocator allocator(scope, t.stream);
    char *held = allocator.allocate(64);
    arena_hip_malloc(scope, SIZE_MAX);
    CHECK(is_refused(allocator, 64));
    allocator.deallocate(held, 64);
    CHECK_CONTAINS(arena_message(scope), "arena_hip_malloc");
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OUT_OF_MEMORY);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(an_allocator_passes_on_a_failure_that_is_no_lack_of_memory)
{
    const test_stream t;
    const gpuscope::arena scope(t.root);
    const gpuscope::hip_allocator allocator(scope, t.stream);
    spy_fail("hipMalloc", 1, true, hipErrorIllegalAddress);
    CHECK(is_refused(allocator, MiB));
    spy_reset();
    CHECK_EQUAL(arena_hip_end(scope), hipErrorIllegalAddress);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_refusal_on_one_thread_skips_no_call_on_another)
{
    const test_stream t;
    const gpuscope::hip_allocator allocator(t.root, t.stream);
    std::atomic<bool> is_done(false);
    std::thread refused([&] {
        for (int i = 0; i < 200; i++)
            CHECK(is_refused(allocator, SIZE_MAX));
        is_done = true;
    });
    int skipped = 0;
    while (!is_done)
        skipped += arena_try(t.root, 0) ? 0 : 1;
    refused.join();
    CHECK_EQUAL(skipped, 0);
    CHECK_EQUAL(claim_failures(), 200);
}

TEST(an_allocator_gives_distinct_blocks_for_0_bytes)
{
    const test_stream t;
    gpuscope::hip_allocator allocator(t.root, t.stream);
    using traits = std::allocator_traits<gpuscope::hip_allocator>;
    char *first = traits::allocate(allocator, 0), *second = traits::allocate(allocator, 0);
    CHECK(first && second && first != second);
    traits::deallocate(allocator, first, 0);
    traits::deallocate(allocator, second, 0);
    CHECK_EQUAL(total(t.root, &gpuscope_device_counters::pool_in_use), 0);
}

TEST(an_allocator_in_a_loop_neither_grows_nor_waits)
{
    hipStream_t foreign = nullptr;
    CHECK_EQUAL(hipStreamCreate(&foreign), hipSuccess);
    for (hipStream_t stream : {foreign, hipStream_t{}}) {
        const test_root t;
        const gpuscope::hip_allocator allocator(t.root, stream);
        size_t report_length = 0;
        for (int i = 1; i <= 500; i++) {
            char *keys = allocator.allocate(MiB), *values = allocator.allocate(2 * MiB);
            sim_touch(stream, keys, i);
            sim_touch(stream, values, i);
            allocator.deallocate(keys, MiB);
            allocator.deallocate(values, 2 * MiB);
            if (i == 10) {
                spy_reset();
                report_length = report_of(t.root).size();
            }
        }
        CHECK_EQUAL(spy_count("hipMalloc"), 0);
        CHECK(sim_pending(stream) >= 2 * 490);
        CHECK(total(t.root, &gpuscope_device_counters::pool_bytes) <= 6 * MiB);
        CHECK(report_of(t.root).size() < report_length + 20);
    }
    CHECK_EQUAL(hipStreamDestroy(foreign), hipSuccess);
}

TEST(an_allocator_beside_a_second_stream_stays_within_the_pending_limit)
{
    const test_stream t;
    hipStream_t other = arena_hip_stream(t.root, hipStreamNonBlocking);
    arena_set_pending_limit(t.root, 8 * MiB);
    const gpuscope::hip_allocator allocator(t.root, t.stream);
    for (int i = 1; i <= 300; i++) {
        char *block = allocator.allocate(MiB);
        sim_touch(i % 2 == 0 ? t.stream : other, block, i);
        allocator.deallocate(block, MiB);
    }
    CHECK(total(t.root, &gpuscope_device_counters::pool_bytes) <= 32 * MiB);
}

TEST(a_warm_allocator_beside_a_second_stream_neither_frees_nor_waits)
{
    const test_stream t;
    arena_hip_stream(t.root, hipStreamNonBlocking);
    const gpuscope::hip_allocator allocator(t.root, t.stream);
    for (int i = 1; i <= 100; i++) {
        char *block = allocator.allocate(MiB);
        sim_touch(t.stream, block, i);
        allocator.deallocate(block, MiB);
    }
    CHECK(total(t.root, &gpuscope_device_counters::pool_misses) <= 3);
    CHECK(sim_pending(t.stream) > 90);
}

TEST(a_captured_temporary_stays_out_of_the_pool)
{
    const test_stream t;
    const gpuscope::arena scope(t.root);
    const gpuscope::hip_allocator allocator(scope, t.stream);
    arena_hip_begin_capture(t.root, t.stream, hipStreamCaptureModeGlobal);
    char *captured = allocator.allocate(MiB);
    sim_touch(t.stream, captured, 1);
    allocator.deallocate(captured, MiB);
    CHECK(arena_hip_end_capture(t.root, t.stream));
    CHECK(allocator.allocate(MiB) != captured);
}

TEST(the_second_of_two_calls_gets_scratch_even_for_0_bytes)
{
    const test_stream t;
    const gpuscope::arena scope(t.root);
    arena_set_budget(scope, MiB);
    int queries = 0, runs = 0;
    for (const size_t wanted : {MiB, size_t{0}, MiB}) {
        CHECK(gpuscope::hip_with_scratch(scope, t.stream, [&](void *scratch, size_t &size) {
            if (scratch) {
                CHECK_EQUAL(size, wanted);
                sim_touch(t.stream, scratch, ++runs);
            } else {
                size = wanted;
                queries++;
            }
            return hipSuccess;
        }));
    }
    CHECK(queries == 3 && runs == 3);
    CHECK_EQUAL(sim_pending(t.stream), 3);
}

TEST(either_of_two_calls_or_their_scratch_can_fail)
{
    const test_stream t;
    int calls = 0;
    const auto fails = [&](int failing, size_t wanted) {
        calls = 0;
        return !gpuscope::hip_with_scratch(t.root, t.stream, [&](void *, size_t &size) {
            size = wanted;
            return ++calls == failing ? hipErrorInvalidValue : hipSuccess;
        });
    };
    CHECK(fails(1, 64) && calls == 1);
    CHECK(fails(0, 64) && calls == 0);
    CHECK_FAILURE(t.root, GPUSCOPE_RUNTIME_ERROR, "the query of the size failed with hipErrorInvalidValue");
    CHECK(fails(0, SIZE_MAX) && calls == 1);
    CHECK_FAILURE(t.root, GPUSCOPE_OUT_OF_MEMORY, "hip.cpp:");
    CHECK(fails(2, 64) && calls == 2);
    CHECK_FAILURE(t.root, GPUSCOPE_RUNTIME_ERROR, "the call on scratch");
    CHECK_EQUAL(total(t.root, &gpuscope_device_counters::pool_in_use), 0);
}
