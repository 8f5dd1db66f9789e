/* Rules of the pending list, the pools and the waits that show only where no other rule covers for them. */
#ifdef GPUSCOPE_HIP
#include "hip_device.h"
#else
#include "opencl_device.h"
#endif

TEST(a_busy_block_that_moves_is_safe_on_its_new_arenas_queues)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *first = arena_begin(app), *from = arena_begin(app), *to = arena_begin(app);
        void *second = new_queue(to), *block = type->make(first, queue, MiB);
        slow_write(queue, type, block, 1);
        arena_end(first);
        CHECK(type->make(from, queue, MiB) == block);
        CHECK_EQUAL(arena_move(from, to, block), GPUSCOPE_OK);
        check_value(second, type, block, 2);
        arena_end(from);
        arena_end(to);
    }
}

#ifdef GPUSCOPE_HIP

static void begin_raw_capture(void *stream)
{
    CHECK_EQUAL(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed), hipSuccess);
}

TEST(a_capture_that_a_clean_up_begins_does_not_draw_in_a_blocks_stream)
{
    void *second = new_queue(app);
    gpuscope_arena *scope = arena_begin(app);
    borrow(scope, second);
    arena_hip_scratch(scope, queue, KiB);
    arena_defer(scope, begin_raw_capture, second);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(capture_status(queue), hipStreamCaptureStatusNone);
    hipGraph_t graph = NULL;
    CHECK(!hipStreamEndCapture(second, &graph) && !hipGraphDestroy(graph));
}

TEST(beside_a_capture_the_limit_waits_for_no_neighbours_stream)
{
    gpuscope_arena *neighbour = arena_begin(app), *scope = arena_begin(app);
    void *older = new_queue(neighbour), *captured = new_queue(neighbour), *newer = new_queue(neighbour);
    const work started[] = {slow_work(older), slow_work(newer)};
    arena_set_pending_limit(scope, KiB);
    arena_hip_malloc(scope, MiB);
    begin_capture_elsewhere(neighbour, captured);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(!is_finished(started[0]) && !is_finished(started[1]));
    CHECK_EQUAL(live_objects("device memory"), 1);
    end_capture_elsewhere();
}

TEST(a_block_that_cannot_be_freed_beside_a_capture_stays_in_its_pool)
{
    gpuscope_arena *neighbour = arena_begin(app), *scope = arena_begin(app);
    void *captured = new_queue(neighbour);
    arena_hip_scratch(scope, queue, MiB);
    arena_end(scope);
    begin_capture_elsewhere(neighbour, captured);
    arena_trim(app);
    CHECK_EQUAL(counters().pool_bytes, MiB);
    end_capture_elsewhere();
}

TEST(a_tied_clean_up_waits_for_a_launch_on_a_neighbours_stream)
{
    void *launching = new_queue(arena_begin(app));
    gpuscope_arena *parent = arena_begin(app), *scope = arena_begin(parent);
    work started = 0;
    arena_hip_begin_capture(parent, queue, hipStreamCaptureModeGlobal);
    arena_defer(scope, check_finished, &started);
    arena_end(scope);
    CHECK_EQUAL(arena_hip_tie(parent, arena_hip_end_capture(parent, queue)), GPUSCOPE_OK);
    started = slow_work(launching);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
}

TEST(async_memory_of_another_threads_own_stream_is_freed_after_its_work)
{
    NEEDS_ASYNC_MEMORY();
    /* This root does not know the null stream, whose wait would cover that one too. */
    gpuscope_arena *root = quiet_root(), *scope = arena_begin(root);
    arena_hip_borrow(root, hipStreamPerThread);
    void *memory = arena_hip_malloc_async(scope, hipStreamPerThread, KiB);
    const work started = slow_write(hipStreamPerThread, DEVICE_MEMORY, memory, 1);
    on_new_thread(end_well, scope);
    CHECK(is_finished(started));
    end_well(root);
}

#else

TEST(an_end_of_a_buffer_over_an_ancestors_svm_waits_for_its_own_queue)
{
    void *svm = SVM->make(app, queue, 64 * KiB);
    gpuscope_arena *scope = arena_begin(app);
    cl_mem buffer = arena_cl_buffer(scope, queue, CL_MEM_USE_HOST_PTR, 64 * KiB, svm);
    const work started = slow_write(queue, BUFFER, buffer, 1);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(is_finished(started));
}

TEST(where_a_flush_blocks_a_fence_behind_a_user_event_is_flushed_once_that_is_set)
{
    end_app(GPUSCOPE_OK);
    sim_set_platform_name("Oclgrind");
    begin_app();
    gpuscope_arena *child = arena_begin(app);
    cl_event gate = arena_cl_user_event(app, context);
    SVM->make(child, queue, KiB);
    clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    mark();
    arena_end_async(child);
    CHECK_EQUAL(spy_count("clFlush"), 0);
    clSetUserEventStatus(gate, CL_COMPLETE);
    arena_collect(app);
    sim_run_all();
    arena_collect(app);
    CHECK_EQUAL(live_objects("SVM"), 0);
}

#endif
