/* Ties, and ends that meet a capture in an unusual way. */
#include "hip_device.h"

#include <pthread.h>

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

static pthread_barrier_t turn;

static void *end_async_then_capture(void *runs)
{
    borrow(other, others_stream);
    gpuscope_arena *middle = arena_begin(scope), *inner = arena_begin(middle);
    arena_defer(inner, count_run, runs);
    CHECK_EQUAL(arena_end_async(middle), GPUSCOPE_OK);
    CHECK_EQUAL(arena_hip_begin_capture(other, others_stream, hipStreamCaptureModeGlobal), GPUSCOPE_OK);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    CHECK(arena_hip_end_capture(other, others_stream));
    return NULL;
}

/* Runs until the thread's first turn. */
static pthread_t start_thread(void *(*run)(void *), void *data)
{
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, run, data);
    pthread_barrier_wait(&turn);
    return thread;
}

static void finish_thread(pthread_t thread)
{
    pthread_barrier_wait(&turn);
    pthread_join(thread, NULL);
    pthread_barrier_destroy(&turn);
}

TEST(a_pending_scope_is_not_inside_the_capture_that_its_thread_begins_later)
{
    int runs = 0;
    others_stream = arena_hip_stream(app, hipStreamNonBlocking);
    other = arena_begin(app);
    scope = arena_begin(app);
    const pthread_t worker = start_thread(end_async_then_capture, &runs);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
    finish_thread(worker);
    end_app(GPUSCOPE_OK);
}

TEST(a_capture_around_a_pending_grandchild_loses_no_clean_up)
{
    int runs = 0;
    gpuscope_arena *parent = arena_begin(app), *middle = arena_begin(parent);
    arena_defer(arena_begin(middle), count_run, &runs);
    CHECK_EQUAL(arena_end_async(middle), GPUSCOPE_OK);
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK(arena_hip_end_capture(app, queue));
    end_app(GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
}

/* Leaves `scope` with a child that a capture on that stream has kept. The capture is over. */
static void keep_a_clean_up(hipStream_t captured, int *runs)
{
    arena_hip_begin_capture(app, captured, hipStreamCaptureModeGlobal);
    gpuscope_arena *child = arena_begin(scope);
    arena_defer(child, count_run, runs);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_OK);
    CHECK(arena_hip_end_capture(app, captured) && *runs == 0);
}

TEST(a_workers_capture_on_the_stream_that_once_kept_a_child_does_not_keep_the_parent)
{
    int runs = 0;
    scope = arena_begin(app);
    keep_a_clean_up(queue, &runs);
    begin_capture_elsewhere(arena_begin(app), queue);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
    end_capture_elsewhere();
    end_app(GPUSCOPE_OK);
}

#ifdef SIMULATED
static void *capture_and_end_by_hand(void *unused)
{
    hipGraph_t graph = NULL;
    CHECK_EQUAL(arena_hip_begin_capture(scope, queue, hipStreamCaptureModeGlobal), GPUSCOPE_OK);
    CHECK_EQUAL(hipMemsetAsync(arena_hip_malloc(scope, KiB), 1, KiB, queue), hipSuccess);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    CHECK_EQUAL(hipStreamEndCapture(queue, &graph), hipSuccess);
    CHECK(arena_hip_adopt_graph(app, graph));
    return unused;
}

TEST(an_end_on_another_thread_leaves_a_global_capture_running_and_keeps_its_memory)
{
    scope = arena_begin(app);
    const pthread_t worker = start_thread(capture_and_end_by_hand, NULL);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(capture_status(queue), hipStreamCaptureStatusActive);
    CHECK_EQUAL(live_objects("device memory"), 1);
    finish_thread(worker);
}

TEST(a_collect_does_not_wait_for_the_kept_child_of_a_pending_scope)
{
    int runs = 0;
    scope = arena_begin(app);
    keep_a_clean_up(queue, &runs);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    finish(queue);
    const work later = slow_work(queue);
    CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
    CHECK(runs == 1 && !is_finished(later));
}

TEST(an_async_end_does_not_wait_for_a_borrowed_stream_that_other_memory_relies_on)
{
    hipStream_t stream = raw_queue();
    static _Alignas(4096) char registered[4096];
    other = arena_begin(app);
    arena_hip_register(other, registered, sizeof registered, 0);
    scope = arena_begin(app);
    borrow(scope, stream);
    const work running = slow_write(stream, DEVICE_MEMORY, registered, 1);
    mark();
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    CHECK(waits_since_mark() == 0 && !is_finished(running));
    end_app(GPUSCOPE_OK);
    destroy_raw_queue(stream);
}

TEST(an_async_end_does_not_wait_for_a_stream_whose_other_borrower_has_ended_since)
{
    hipStream_t stream = raw_queue();
    arena_hip_register(app, callers_memory, sizeof callers_memory, 0);
    other = arena_begin(app);
    borrow(other, stream);
    scope = arena_begin(app);
    arena_hip_scratch(scope, stream, KiB);
    /* So that it is pending, with nothing to free. */
    try_and_fail(scope);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_RUNTIME_ERROR);
    CHECK_EQUAL(claim_failures(), 1);
    sim_run_all();
    arena_hip_scratch(other, stream, KiB);
    const work running = slow_work(stream);
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
    gpuscope_arena *next = arena_begin(app);
    arena_defer(next, do_nothing, NULL);
    CHECK_EQUAL(arena_end_async(next), GPUSCOPE_OK);
    CHECK(!is_finished(running));
    end_app(GPUSCOPE_OK);
    destroy_raw_queue(stream);
}

TEST(an_async_end_does_not_wait_for_a_stream_that_it_has_async_memory_on)
{
    hipStream_t stream = raw_queue();
    arena_defer(app, do_nothing, NULL);
    scope = arena_begin(app);
    arena_hip_malloc_async(scope, stream, KiB);
    const work running = slow_work(stream);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    CHECK(!is_finished(running));
    end_app(GPUSCOPE_OK);
    destroy_raw_queue(stream);
}

TEST(beside_a_capture_plain_memory_waits_for_a_stream_that_only_a_child_borrowed)
{
    hipStream_t stream = raw_queue();
    other = quiet_root();
    others_stream = arena_hip_stream(other, hipStreamNonBlocking);
    scope = arena_begin(app);
    void *memory = arena_hip_malloc(scope, KiB);
    borrow(arena_begin(scope), stream);
    const work running = slow_write(stream, DEVICE_MEMORY, memory, 1);
    begin_capture_elsewhere(other, others_stream);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(is_finished(running));
    end_capture_elsewhere();
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
    destroy_raw_queue(stream);
}

TEST(an_async_end_does_not_wait_for_a_stream_that_only_moved_scratch_keeps)
{
    hipStream_t stream = raw_queue();
    arena_hip_register(app, callers_memory, sizeof callers_memory, 0);
    other = arena_begin(app);
    scope = arena_begin(app);
    CHECK_EQUAL(arena_move(other, scope, arena_hip_scratch(other, stream, KiB)), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
    const work running = slow_work(stream);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    CHECK(!is_finished(running));
    end_app(GPUSCOPE_OK);
    destroy_raw_queue(stream);
}
#endif
