/* Memory that is allocated and freed in the order of a stream. */
#include "hip_device.h"

/* HIP 5.2's headers lack this name on NVIDIA. */
#if defined __HIP_PLATFORM_NVIDIA__ && !defined hipMemPoolAttrReleaseThreshold
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#endif

TEST(async_memory_is_freed_behind_all_own_streams_with_no_wait)
{
    NEEDS_ASYNC_MEMORY();
    void *second = new_queue(app);
    for (int adopted = 0; adopted < 2; adopted++) {
        gpuscope_arena *scope = arena_begin(app);
        void *memory = NULL;
        if (adopted)
            CHECK_EQUAL(hipMallocAsync(&memory, MiB, queue), hipSuccess);
        memory =
            adopted ? arena_hip_adopt_async(scope, queue, memory) : arena_hip_malloc_async(scope, queue, MiB);
        finish(queue);
        borrow(scope, second);
        const work running = slow_write(second, DEVICE_MEMORY, memory, 1);
        mark();
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK(waits_since_mark() == 0 && came_before("hipStreamWaitEvent", "hipFreeAsync"));
        finish(queue);
        CHECK(is_finished(running));
    }
}

TEST(async_memory_works_on_any_stream_of_any_runtime)
{
    gpuscope_arena *owner = arena_begin(app);
    void *streams[] = {new_queue(owner), NULL};
    for (int i = 0; i < 2; i++) {
        gpuscope_arena *scope = arena_begin(owner);
        void *memory = arena_hip_malloc_async(scope, streams[i], KiB);
        CHECK_EQUAL(live_objects(runtime.has_async_memory ? "async memory" : "device memory"), 1);
        slow_write(streams[i], DEVICE_MEMORY, memory, 1);
        check_value(streams[i], DEVICE_MEMORY, memory, 1);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    }
    void *adopted = NULL;
    CHECK_EQUAL(hipMallocAsync(&adopted, KiB, streams[0]), hipSuccess);
    slow_write(streams[0], DEVICE_MEMORY, arena_hip_adopt_async(owner, streams[0], adopted), 1);
    CHECK_EQUAL(arena_end(owner), GPUSCOPE_OK);
    CHECK_EQUAL(counters().total.bytes, 0);
}

TEST(async_memory_is_made_and_freed_beside_another_streams_capture)
{
    for (unsigned flags = hipStreamDefault; flags <= hipStreamNonBlocking; flags++) {
        gpuscope_arena *capturer = arena_begin(app), *before = arena_begin(app), *during = arena_begin(app);
        hipStream_t other = arena_hip_stream(capturer, flags);
        const work running = slow_write(queue, DEVICE_MEMORY, arena_hip_malloc_async(before, queue, MiB), 1);
        arena_hip_begin_capture(capturer, other, hipStreamCaptureModeGlobal);
        CHECK_EQUAL(arena_end(before), GPUSCOPE_OK);
        if (runtime.has_async_memory)
            CHECK_EQUAL(counters().total.bytes, 0);
        CHECK(arena_hip_malloc_async(during, queue, KiB) && arena_hip_malloc_async(during, NULL, KiB));
        CHECK(arena_hip_end_capture(capturer, other));
        CHECK_EQUAL(arena_end(during), GPUSCOPE_OK);
        finish(queue);
        CHECK(is_finished(running));
        arena_end(capturer);
    }
}

TEST(async_memory_is_plain_memory_while_its_stream_or_a_blocking_one_captures)
{
    for (int is_beside = 0; is_beside < 2; is_beside++) {
        gpuscope_arena *scope = arena_begin(app);
        hipStream_t captured = is_beside ? arena_hip_stream(scope, hipStreamDefault) : queue;
        arena_hip_begin_capture(scope, captured, hipStreamCaptureModeGlobal);
        void *memory = arena_hip_malloc_async(scope, queue, KiB);
        CHECK(live_objects("device memory") == 1 && live_objects("async memory") == 0);
        CHECK(arena_hip_end_capture(scope, captured));
        /* The graph never runs, so memory that belonged to it would not be there. */
        quick_write(queue, DEVICE_MEMORY, memory, 1);
        check_value(queue, DEVICE_MEMORY, memory, 1);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    }
}

TEST(async_memory_that_the_runtime_refuses_is_plain_memory)
{
    NEEDS_SPY();
    NEEDS_ASYNC_MEMORY();
    const hipError_t refusals[] = {hipErrorNotSupported, hipErrorOutOfMemory,
                                   hipErrorStreamCaptureUnsupported};
    for (int i = 0; i < 3; i++) {
        ARENA_SCOPE(scope, app);
        spy_fail("hipMallocAsync", 1, true, refusals[i]);
        slow_write(queue, DEVICE_MEMORY, arena_hip_malloc_async(scope, queue, KiB), 1);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    }
    CHECK_EQUAL(spy_count("hipMalloc"), 3);
}

/* It fits once, but not twice. */
static size_t most_of_the_device(void)
{
    size_t available = 0, total = 0;
#ifdef SIMULATED
    /* Valgrind cannot map the double's usual size. */
    sim_set_capacity(0, 512 * MiB);
#endif
    CHECK_EQUAL(hipMemGetInfo(&available, &total), hipSuccess);
    return available / 8 * 5;
}

static void queue_a_free(size_t size)
{
    ARENA_SCOPE(scope, app);
    slow_write(queue, DEVICE_MEMORY, arena_hip_malloc_async(scope, queue, size), 1);
}

TEST(an_allocation_waits_for_queued_frees_before_it_fails)
{
    NEEDS_ASYNC_MEMORY();
    const size_t most = most_of_the_device();
    void *second = new_queue(app), *captured = new_queue(app);
    for (int way = 0; way < 4; way++) {
        gpuscope_arena *next = arena_begin(app);
        queue_a_free(most);
        if (way == 3)
            arena_hip_begin_capture(next, captured, hipStreamCaptureModeGlobal);
        CHECK(way == 0   ? arena_hip_malloc_async(next, second, most)
              : way == 1 ? arena_hip_scratch(next, second, most)
                         : arena_hip_malloc(next, most));
        CHECK(way < 3 || arena_hip_end_capture(next, captured));
        CHECK_EQUAL(arena_end(next), GPUSCOPE_OK);
    }
}

static void set_release_threshold(uint64_t bytes)
{
    hipMemPool_t pool = NULL;
    CHECK_EQUAL(hipDeviceGetMemPool(&pool, 0), hipSuccess);
    CHECK_EQUAL(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &bytes), hipSuccess);
}

TEST(an_allocation_takes_back_what_the_runtimes_pool_keeps)
{
    NEEDS_ASYNC_MEMORY();
    SKIP_UNLESS(runtime.release < 700 || runtime.release == CUDA,
                "ROCm 7's hipMemPoolTrimTo stops at the first heap that the pool has never used");
    const size_t most = most_of_the_device();
    set_release_threshold(UINT64_MAX);
    queue_a_free(most);
    finish(queue);
    CHECK(arena_hip_malloc(app, most));
    set_release_threshold(0);
}

#ifdef SIMULATED
TEST(an_allocation_tries_again_for_frees_that_come_late)
{
    NEEDS_ASYNC_MEMORY();
    const size_t most = most_of_the_device();
    sim_delay_async_frees(8);
    queue_a_free(most);
    CHECK(arena_hip_malloc(app, most));
}
#endif
