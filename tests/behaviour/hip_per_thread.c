/* In a per-thread-stream build, 0 is the per-thread stream however a function is named. */
#define HIP_API_PER_THREAD_DEFAULT_STREAM
#include "hip_device.h"

TEST(a_capture_on_stream_0_is_the_per_thread_streams)
{
    ARENA_SCOPE(scope, app);
    CHECK_EQUAL(gpuscope_hip_begin_capture(GPUSCOPE_HERE, scope, NULL, hipStreamCaptureModeRelaxed),
                GPUSCOPE_OK);
    CHECK(arena_hip_end_capture(scope, hipStreamPerThread));
    CHECK_EQUAL(arena_hip_begin_capture(scope, hipStreamPerThread, hipStreamCaptureModeRelaxed), GPUSCOPE_OK);
    CHECK(gpuscope_hip_end_capture(GPUSCOPE_HERE, scope, NULL));
}

/* Whether the end of an arena waits for the per-thread stream, after `use` has named stream 0. */
static bool is_waited_for_after(void (*use)(gpuscope_arena *))
{
    gpuscope_arena *root = quiet_root();
    arena_defer(root, do_nothing, NULL);
    use(root);
    mark();
    arena_end(root);
    return spy_find(wait_call, hipStreamPerThread, 0) >= 0;
}

static void borrow_0(gpuscope_arena *arena)
{
    CHECK(gpuscope_hip_borrow(GPUSCOPE_HERE, arena, NULL) == NULL);
}

static void take_scratch_on_0(gpuscope_arena *arena)
{
    CHECK(arena_hip_scratch(arena, NULL, KiB));
}

static void call_through_a_pointer(gpuscope_arena *arena)
{
    void *(*const take)(const char *, gpuscope_arena *, hipStream_t, size_t) = gpuscope_hip_pinned_scratch;
    CHECK(take(GPUSCOPE_HERE, arena, NULL, KiB));
}

static void allocate_on_0(gpuscope_arena *arena)
{
    CHECK(gpuscope_hip_malloc_async(GPUSCOPE_HERE, arena, NULL, KiB));
}

static void adopt_on_0(gpuscope_arena *arena)
{
    void *memory = NULL;
    CHECK_EQUAL(hipMallocAsync(&memory, KiB, hipStreamPerThread), hipSuccess);
    CHECK(gpuscope_hip_adopt_async(GPUSCOPE_HERE, arena, NULL, memory));
}

static void borrow_0_after_a_failure(gpuscope_arena *arena)
{
    arena_fail(arena, "no stream was made");
    CHECK(arena_hip_borrow(arena, NULL) == NULL);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(an_arena_that_is_told_of_stream_0_waits_for_the_per_thread_stream)
{
    NEEDS_SPY();
    CHECK(is_waited_for_after(borrow_0));
    CHECK(is_waited_for_after(take_scratch_on_0));
    CHECK(is_waited_for_after(call_through_a_pointer));
    /* Plain memory in its place makes the end wait for the whole device. */
    CHECK(!runtime.has_async_memory || is_waited_for_after(allocate_on_0));
    CHECK(!runtime.has_async_memory || is_waited_for_after(adopt_on_0));
    CHECK(!is_waited_for_after(borrow_0_after_a_failure));
}

TEST(a_borrow_returns_its_argument_in_a_per_thread_build)
{
    CHECK(arena_hip_borrow(app, NULL) == NULL);
    CHECK(arena_hip_borrow(app, hipStreamPerThread) == hipStreamPerThread);
    CHECK(arena_hip_borrow(app, queue) == queue);
}
