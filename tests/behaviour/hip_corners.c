/* Ties, and ends that meet a capture in an unusual way. */
#include "hip_device.h"

static gpuscope_arena *scope;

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
