/* Ties, and ends that meet a capture in an unusual way. */
#include "hip_device.h"

static gpuscope_arena *scope, *other;
static hipStream_t others_stream;
static _Alignas(4096) char callers_memory[4096];

/* Captures work on a KiB of a child that ends inside the capture. */
static hipGraph_t capture_in_child(gpuscope_arena *arena, hipStream_t stream)
{
    arena_hip_begin_capture(arena, stream, hipStreamCaptureModeRelaxed);
    {
        ARENA_SCOPE(pass, arena);
        borrow(pass, stream);
        arena_hip_try(pass, hipMemsetAsync(arena_hip_malloc(pass, KiB), 1, KiB, stream));
    }
    return arena_hip_end_capture(arena, stream);
}

TEST(a_tie_does_not_keep_the_stream_that_a_child_borrowed)
{
    hipStream_t stream = raw_queue();
    scope = arena_begin(app);
    hipGraph_t graph = capture_in_child(scope, stream);
    CHECK_EQUAL(arena_hip_tie(scope, graph), GPUSCOPE_OK);
    CHECK_EQUAL(arena_move(scope, app, graph), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    destroy_raw_queue(stream);
    CHECK_EQUAL(counters().total.bytes, KiB);
    CHECK_EQUAL(arena_release(app, graph), GPUSCOPE_OK);
    CHECK_EQUAL(counters().total.bytes, 0);
}

static void use_a_child(void *unused)
{
    (void)unused;
    ARENA_SCOPE(child, scope);
    arena_hip_try(child, hipMemsetAsync(arena_hip_scratch(child, queue, KiB), 1, KiB, queue));
}

TEST(a_child_that_a_clean_up_ends_inside_a_capture_is_kept)
{
    gpuscope_arena *capture = arena_begin(app);
    arena_hip_begin_capture(capture, queue, hipStreamCaptureModeRelaxed);
    scope = arena_begin(capture);
    arena_defer_nowait(scope, use_a_child, NULL);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(arena_hip_end_capture(capture, queue));
    CHECK_EQUAL(arena_end(capture), GPUSCOPE_OK);
    CHECK_EQUAL(counters().pool_in_use, 0);
}

static void *begin_and_invalidate(void *unused)
{
    others_stream = arena_hip_stream(other, hipStreamNonBlocking);
    arena_hip_begin_capture(other, others_stream, hipStreamCaptureModeRelaxed);
    CHECK(hipStreamSynchronize(others_stream) != hipSuccess);
    return unused;
}

TEST(a_neighbours_invalidated_capture_does_not_fail_the_end_of_registered_memory)
{
    NEEDS_INVALIDATION();
    other = quiet_root();
    scope = arena_begin(app);
    arena_hip_register(scope, callers_memory, sizeof callers_memory, 0);
    on_new_thread(begin_and_invalidate, NULL);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
}

TEST(a_neighbours_capture_does_not_fail_the_end_of_tied_registered_memory)
{
    other = quiet_root();
    others_stream = arena_hip_stream(other, hipStreamNonBlocking);
    scope = arena_begin(app);
    arena_hip_register(scope, callers_memory, sizeof callers_memory, 0);
    CHECK_EQUAL(arena_hip_tie(scope, arena_hip_graph(scope)), GPUSCOPE_OK);
    begin_capture_elsewhere(other, others_stream);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    end_capture_elsewhere();
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
}

static void count_run(void *count)
{
    ++*(int *)count;
}

TEST(a_workers_later_capture_does_not_cancel_a_pending_clean_up)
{
    static int runs;
    others_stream = arena_hip_stream(app, hipStreamNonBlocking);
    other = arena_begin(app);
    gpuscope_arena *parent = arena_begin(app);
    scope = arena_begin(parent);
    arena_defer(scope, count_run, &runs);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    begin_capture_elsewhere(other, others_stream);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
    end_capture_elsewhere();
}
