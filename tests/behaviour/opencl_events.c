/* Event slots and user events. */
#include "opencl_device.h"

#include <stdlib.h>

TEST(event_slots_keep_their_address_and_may_stay_unfilled)
{
    gpuscope_arena *scope = arena_begin(app), *keeper = arena_begin(app);
    cl_command_queue profiled = arena_cl_queue(app, context, NULL, CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = BUFFER->make(app, profiled, KiB);
    cl_event *first = arena_cl_event(scope), *second = arena_cl_event(scope), *third = arena_cl_event(scope);
    CHECK(!*first);
    arena_cl_try(scope, clEnqueueWriteBuffer(profiled, buffer, CL_TRUE, 0, 4, "text", 0, NULL, first));
    arena_cl_try(scope, clEnqueueMarkerWithWaitList(profiled, 0, NULL, second));
    arena_cl_try(scope, clEnqueueMarkerWithWaitList(profiled, 0, NULL, third));
    for (int i = 0; i < 10000; i++)
        arena_cl_event(scope);
    arena_move(scope, keeper, first);
    cl_event kept = *third;
    arena_detach(scope, third);
    arena_cl_adopt_event(keeper, kept);
    mark();
    CHECK_EQUAL(arena_release(scope, second), GPUSCOPE_OK);
    arena_fail(scope, "a slot is there even now");
    CHECK(arena_cl_event(scope));
    arena_end(scope);
    CHECK(spy_count("clReleaseEvent") == 1 && calls_since_mark() == 1);
    cl_ulong end;
    finish(profiled);
    CHECK(arena_cl_try(keeper,
                       clGetEventProfilingInfo(*first, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL)));
    claim_failures();
}

TEST(a_timing_loop_of_100000_launches_keeps_few_events_alive)
{
    const int launches = has_slow_launches || getenv("TEST_SMALL") ? 2000 : 100000;
    cl_kernel kernel = arena_cl_kernel(
        app, arena_cl_program(app, context, "kernel void k(global int *p) { *p = 1; }", NULL), "k");
    cl_mem buffer = BUFFER->make(app, queue, KiB);
    arena_cl_try(app, clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    spy_stop_log();
    const long before = spy_live();
    long most = 0;
    for (int i = 1; i <= launches; i++) {
        ARENA_SCOPE(lap, app);
        cl_event *done = arena_cl_event(lap);
        arena_cl_try(lap, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, done));
        if (i % 500 == 0)
            arena_cl_try(lap, clWaitForEvents(1, done));
        most = spy_live() - before > most ? spy_live() - before : most;
    }
    CHECK_EQUAL(most, 1);
}

static cl_int state_of(cl_event event)
{
    cl_int state = CL_QUEUED;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state;
}

static void block_on(cl_event gate, cl_mem buffer)
{
    static const int value = 1;
    CHECK_EQUAL(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof value, &value, 1, &gate, NULL),
                CL_SUCCESS);
}

TEST(an_end_does_not_hang_on_a_user_event_that_was_never_set)
{
    for (int way = 0; way < 4; way++) {
        int runs = 0;
        gpuscope_arena *scope = arena_begin(app), *older = arena_begin(scope), *newer = arena_begin(scope);
        cl_event gate = way == 1 ? arena_cl_adopt_event(scope, clCreateUserEvent(context, NULL))
                                 : arena_cl_user_event(way == 2 ? older : scope, context);
        clRetainEvent(gate);
        cl_mem block = SCRATCH_BUFFER->make(newer, queue, KiB);
        const work earlier = slow_write(queue, BUFFER, block, 1);
        block_on(gate, block);
        arena_defer(newer, count_run, &runs);
        mark();
        CHECK_EQUAL(way == 3 ? arena_reset(scope) : arena_end(scope), GPUSCOPE_OK);
        CHECK(runs == 1 && state_of(gate) < 0 && is_finished(earlier));
        CHECK(came_before("clSetUserEventStatus", gate, "clFinish", NULL));
        CHECK_EQUAL(counters().pool_bytes, 0);
        clReleaseEvent(gate);
        end_app(GPUSCOPE_OK);
        begin_app();
    }
}

TEST(failing_a_user_event_is_followed_by_a_drain)
{
    cl_mem buffer = BUFFER->make(app, queue, KiB);
    cl_event gate = arena_cl_user_event(app, context);
    const work earlier = slow_write(queue, BUFFER, buffer, 1);
    block_on(gate, buffer);
    CHECK_EQUAL(arena_release(app, gate), GPUSCOPE_OK);
    CHECK(is_finished(earlier));
}

TEST(after_a_failed_user_event_no_fence_is_trusted)
{
    int runs = 0;
    cl_mem buffer = BUFFER->make(app, queue, KiB);
    gpuscope_arena *scope = arena_begin(app);
    const work earlier = slow_write(queue, BUFFER, buffer, 1);
    block_on(arena_cl_user_event(scope, context), buffer);
    arena_defer(scope, count_run, &runs);
    arena_end_async(scope);
    mark();
    arena_collect(app);
    CHECK(runs == 1 && is_finished(earlier) && spy_count("clFinish") > 0);
}

TEST(a_childs_async_end_does_not_hang_on_its_parents_user_event)
{
    for (int set = 0; set < 2; set++) {
        int runs = 0;
        gpuscope_arena *parent = arena_begin(app), *child = arena_begin(parent);
        cl_event gate = arena_cl_user_event(parent, context);
        arena_cl_program(child, context, kernel_source, NULL);
        block_on(gate, BUFFER->make(child, queue, KiB));
        if (!SVM->is_missing)
            SVM->make(child, queue, KiB);
        arena_defer(child, count_run, &runs);
        mark();
        CHECK_EQUAL(arena_end_async(child), GPUSCOPE_OK);
        CHECK_EQUAL(arena_collect(parent), GPUSCOPE_OK);
        CHECK(runs == 0 && spy_count("clReleaseMemObject") == 0);
        if (set) {
            clSetUserEventStatus(gate, CL_COMPLETE);
            finish(queue);
            arena_collect(parent);
            CHECK_EQUAL(runs, 1);
        }
        CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
        CHECK_EQUAL(runs, 1);
    }
}

TEST(only_events_and_scratch_go_while_a_command_waits_on_a_user_event)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *second = new_queue(app);
    cl_mem buffer = BUFFER->make(app, queue, KiB);
    cl_program program = arena_cl_program(app, context, kernel_source, NULL);
    cl_event gate = arena_cl_user_event(app, context);
    block_on(gate, buffer);
    mark();
    arena_release(app, program);
    {
        ARENA_SCOPE(one_queue, app);
        SCRATCH_BUFFER->make(one_queue, queue, KiB);
        arena_cl_event(one_queue);
    }
    CHECK_EQUAL(counters().pool_in_use, 0);
    {
        /* Ordering would make the second queue wait for the user event too. */
        ARENA_SCOPE(two_queues, app);
        borrow(two_queues, second);
        SCRATCH_BUFFER->make(two_queues, queue, KiB);
        SCRATCH_BUFFER->make(two_queues, second, 4 * KiB);
    }
    arena_trim(app);
    CHECK(spy_count("clReleaseProgram") == 0 && spy_count("clReleaseMemObject") == 0);
    CHECK_EQUAL(spy_count("clEnqueueBarrierWithWaitList"), 0);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

TEST(a_queue_that_joins_a_scope_does_not_wait_for_its_user_event)
{
    NEEDS_HOLD();
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *second = new_queue(app);
    gpuscope_arena *scope = arena_begin(app);
    const work earlier = slow_write(queue, BUFFER, SCRATCH_BUFFER->make(scope, queue, KiB), 1);
    arena_end(scope);
    scope = arena_begin(app);
    cl_mem block = SCRATCH_BUFFER->make(scope, queue, KiB);
    cl_event gate = arena_cl_user_event(scope, context);
    block_on(gate, BUFFER->make(scope, queue, KiB));
    borrow(scope, second);
    quick_write(second, BUFFER, block, 2);
    finish(second);
    CHECK(is_finished(earlier));
    clSetUserEventStatus(gate, CL_COMPLETE);
}

TEST(an_unset_user_event_does_not_stop_the_host_from_reusing_its_blocks)
{
    NEEDS_TYPE(HOST_TOUCHES);
    arena_cl_user_event(app, context);
    for (int round = 0; round < 50; round++) {
        gpuscope_arena *frame = arena_begin(app);
        first_type(HOST_TOUCHES)->make(frame, queue, MiB);
        arena_end(frame);
        finish(queue);
    }
    CHECK_EQUAL(counters().pool_bytes, MiB);
}

TEST(collect_does_not_wait_for_later_work_on_account_of_a_buffer)
{
    int runs = 0;
    gpuscope_arena *scope = arena_begin(app);
    BUFFER->make(scope, queue, KiB);
    arena_defer_nowait(scope, count_run, &runs);
    arena_end_async(scope);
    finish(queue);
    mark();
    arena_collect(app);
    CHECK(runs == 1 && spy_count("clFinish") == 0 && live_objects("buffer") == 0);
}

TEST(memory_stays_bounded_though_some_user_event_is_always_unset)
{
    NEEDS_HOLD();
    arena_cl_user_event(app, context);
    arena_set_pending_limit(app, 4 * MiB);
    for (int round = 0; round < 40; round++) {
        ARENA_SCOPE(frame, app);
        quick_write(queue, BUFFER, BUFFER->make(frame, queue, MiB), 1);
        finish(queue);
    }
    CHECK(counters().total.peak_bytes <= 8 * MiB);
}

TEST(a_retained_or_set_user_event_is_left_as_it_is)
{
    cl_event foreign = clCreateUserEvent(context, NULL);
    gpuscope_arena *scope = arena_begin(app);
    arena_cl_retain_event(scope, foreign);
    clSetUserEventStatus(arena_cl_user_event(scope, context), CL_COMPLETE);
    mark();
    arena_end(scope);
    CHECK(state_of(foreign) > CL_COMPLETE && waits_since_mark() == 0);
    clSetUserEventStatus(foreign, CL_COMPLETE);
    clReleaseEvent(foreign);
}

#ifdef SIMULATED
TEST(a_fence_that_was_set_behind_a_user_event_is_flushed_by_collect)
{
    gpuscope_arena *child = arena_begin(app);
    cl_event gate = arena_cl_user_event(app, context);
    SVM->make(child, queue, KiB);
    clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    arena_end_async(child);
    clSetUserEventStatus(gate, CL_COMPLETE);
    arena_collect(app);
    sim_run_all();
    arena_collect(app);
    CHECK_EQUAL(live_objects("SVM"), 0);
}

TEST(a_lazy_driver_gets_room_before_the_first_use)
{
    cl_ulong memory = 0, most = 0;
    clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof most, &most, NULL);
    SKIP_UNLESS(!getenv("TEST_SMALL"), "it needs too much address space");
    const size_t eighth = memory / 8;
    CHECK(eighth <= most);
    {
        ARENA_SCOPE(scope, app);
        SCRATCH_BUFFER->make(scope, queue, eighth);
    }
    arena_cl_host(app, queue, KiB);
    for (int i = 0; i < 8; i++) {
        CHECK_EQUAL(counters().pool_bytes, i < 7 ? eighth : 0);
        CHECK(BUFFER->make(app, queue, eighth));
    }
}

TEST(a_finish_that_reports_a_terminated_command_is_repeated)
{
    gpuscope_arena *scope = arena_begin(app);
    const work running = slow_work(new_queue(scope));
    spy_fail("clFinish", 1, false, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(is_finished(running));
}

TEST(a_finish_that_returns_early_is_followed_by_a_wait_for_its_marker)
{
    gpuscope_arena *scope = arena_begin(app);
    const work running = slow_work(new_queue(scope));
    sim_flush_before_finish(true);
    arena_end(scope);
    CHECK(is_finished(running));
}

TEST(an_unmap_that_is_refused_is_tried_again_after_a_finish)
{
    cl_mem buffer = BUFFER->make(app, queue, KiB);
    void *pointer = arena_cl_map(app, queue, buffer, CL_MAP_READ, 0, KiB);
    mark();
    spy_fail("clEnqueueUnmapMemObject", 1, false, CL_INVALID_VALUE);
    CHECK_EQUAL(arena_cl_unmap(app, buffer, pointer), GPUSCOPE_OK);
    CHECK_EQUAL(spy_count("clFinish"), 1);
}

TEST(a_block_whose_unmap_failed_is_not_recycled)
{
    gpuscope_arena *scope = arena_begin(app);
    arena_cl_map(scope, queue, arena_cl_scratch(scope, queue, KiB), CL_MAP_READ, 0, KiB);
    spy_fail("clEnqueueUnmapMemObject", 1, true, 0);

    CHECK(arena_end(scope) != GPUSCOPE_OK);
    CHECK_EQUAL(counters().pool_bytes, 0);
    claim_failures();
    end_app(GPUSCOPE_OK);
    sim_reset();
}

TEST(without_a_platform_or_device_the_message_says_what_to_install)
{
    spy_fail("clGetPlatformIDs", 1, false, -1001);
    CHECK(!arena_cl_context(app, NULL));
    CHECK_FAILURE(app, GPUSCOPE_NO_DEVICE, "pocl-opencl-icd");
    spy_fail("clGetDeviceIDs", 1, false, CL_DEVICE_NOT_FOUND);
    CHECK(!arena_cl_device(app));
    CHECK_FAILURE(app, GPUSCOPE_NO_DEVICE, "OCL_ICD_VENDORS");
}
#endif
