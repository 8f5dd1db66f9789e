/* The order and number of calls, as the driver sees them. */
#include "opencl_device.h"

static void check_calls(const char *const *names, size_t count)
{
    size_t seen = 0;
    for (size_t i = 0; i < spy_length(); i++) {
        if (!is_marker_after_flush(i) && seen++ < count)
            CHECK_CONTAINS(spy_at(i).name, names[seen - 1]);
    }
    CHECK_EQUAL(seen, count);
}

#define CHECK_CALLS(...)                                                                                     \
    check_calls((const char *const[]){__VA_ARGS__},                                                          \
                sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))

TEST(buffers_cost_one_flush_and_no_wait_or_retain)
{
    gpuscope_arena *scope = arena_begin(app);
    mark();
    cl_mem first = BUFFER->make(scope, queue, KiB), second = BUFFER->make(scope, queue, KiB);
    arena_end(scope);
    CHECK_CALLS("clCreateBuffer", "clCreateBuffer", "clFlush", "clReleaseMemObject", "clReleaseMemObject");
    CHECK(came_before("clReleaseMemObject", second, "clReleaseMemObject", first));
}

TEST(each_own_queue_is_flushed_or_with_none_the_ancestors)
{
    void *second = new_queue(app), *third = new_queue(arena_begin(app));
    gpuscope_arena *scope = arena_begin(app);
    BUFFER->make(scope, queue, KiB);
    borrow(scope, third);
    mark();
    arena_end(scope);
    CHECK(spy_count("clFlush") == 2 && spy_find("clFlush", second, 0) < 0);

    scope = arena_begin(arena_begin(app));
    arena_cl_adopt_mem(scope, clCreateBuffer(context, CL_MEM_READ_WRITE, KiB, NULL, NULL));
    mark();
    arena_end(scope);
    CHECK_CALLS("clFlush", "clFlush", "clReleaseMemObject");
    CHECK(spy_find("clFlush", third, 0) < 0);
}

TEST(svm_goes_after_the_finish_and_after_the_buffer_over_it)
{
    NEEDS_SVM();
    gpuscope_arena *scope = arena_begin(app);
    void *svm = SVM->make(scope, queue, 64 * KiB);
    slow_write(queue, BUFFER, arena_cl_buffer(scope, queue, CL_MEM_USE_HOST_PTR, 64 * KiB, svm), 1);
    CHECK_EQUAL(counters().total.bytes, 64 * KiB);
    mark();
    arena_end(scope);
    CHECK_CALLS("clEnqueueMarkerWithWaitList", "clFinish", "clGetEventInfo", "clReleaseEvent",
                "clReleaseMemObject", "clSVMFree");
}

static void check_buffer_over_middle(cl_svm_mem_flags flags)
{
    /* AMD writes a buffer that the program made over the middle of SVM at twice its
     * offset. Seen in ROCm 5.7, 6.4 and 7.2. Its OpenCL does not say which release it is from. */
    for (int adopted = 0; adopted < (is_amd ? 1 : 2); adopted++) {
        gpuscope_arena *under = arena_begin(app), *over = arena_begin(app);
        char *middle = (char *)arena_cl_svm(under, queue, flags, 100 * KiB) + 96 * KiB;
        cl_mem view =
            adopted
                ? arena_cl_adopt_mem(over, clCreateBuffer(context, CL_MEM_USE_HOST_PTR, KiB, middle, NULL))
                : arena_cl_buffer(over, queue, CL_MEM_USE_HOST_PTR, KiB, middle);
        CHECK_EQUAL(arena_detach(under, middle - 96 * KiB), GPUSCOPE_INVALID);
        CHECK_FAILURE(under, GPUSCOPE_INVALID, "depends on it");
        mark();
        arena_end(under);
        CHECK_EQUAL(spy_count("clSVMFree"), 0);
        const work running = slow_write(queue, BUFFER, view, 1);
        arena_end(over);
        CHECK(is_finished(running) || spy_count("clSVMFree") == 0);
        finish(queue);
        COLLECT_UNTIL(spy_count("clSVMFree") == 1);
        CHECK(came_before("clReleaseMemObject", view, "clSVMFree", NULL));
    }
}

TEST(svm_outlives_a_buffer_over_its_middle_in_another_arena)
{
    NEEDS_SVM();
    check_buffer_over_middle(0);
}

TEST(fine_svm_outlives_a_buffer_over_its_middle_in_another_arena)
{
    NEEDS_TYPE(HOST_TOUCHES);
    check_buffer_over_middle(CL_MEM_SVM_FINE_GRAIN_BUFFER);
}

TEST(confined_svm_waits_for_own_queues_only)
{
    NEEDS_SVM();
    void *other = new_queue(app);
    gpuscope_arena *parent = arena_begin(app);
    arena_set_flags(parent, GPUSCOPE_CONFINE_SVM);
    gpuscope_arena *scope = arena_begin(parent);
    const work running = slow_write(queue, SVM, SVM->make(scope, queue, KiB), 1);
    mark();
    arena_end(scope);
    CHECK(is_finished(running));
    CHECK(spy_count("clFinish") == 1 && spy_find("clFinish", other, 0) < 0);
}

TEST(the_waiting_mode_frees_no_busy_buffer)
{
#ifdef SIMULATED
    sim_free_buffers_at_once(true);
#endif
    void *second = new_queue(app);
    arena_set_flags(app, GPUSCOPE_WAIT_FOR_BUFFERS);
    gpuscope_arena *scope = arena_begin(app);
    work running = slow_write(second, BUFFER, BUFFER->make(scope, queue, KiB), 1);
    arena_end(scope);
    CHECK(live_objects("buffer") == 1 || is_finished(running));

    scope = arena_begin(app);
    running = slow_write(queue, BUFFER, SCRATCH_BUFFER->make(scope, queue, MiB), 1);
    arena_end(scope);
    SCRATCH_BUFFER->make(app, queue, 2 * MiB - 1);
    SCRATCH_BUFFER->make(app, second, 1);
    arena_trim(app);
    CHECK(is_finished(running));
}

TEST(a_foreign_queue_is_retained_once_and_a_known_one_never)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *foreign = raw_queue();

    gpuscope_arena *parent = arena_begin(app);
    mark();
    for (int round = 0; round < 3; round++) {
        CHECK(arena_cl_borrow(parent, foreign) == foreign);
        ARENA_SCOPE(scope, parent);
        SCRATCH_BUFFER->make(scope, foreign, KiB);
        SCRATCH_BUFFER->make(scope, queue, KiB);
    }
    CHECK_EQUAL(spy_count("clRetainCommandQueue"), 1);
    mark();
    arena_end(parent);
    /* There the release must first see the queue idle. */
    if (is_old_rusticl)
        COLLECT_UNTIL(spy_count("clReleaseCommandQueue") == 1);
    else
        CHECK(spy_count("clReleaseCommandQueue") == 1 && waits_since_mark() == 0);

    destroy_raw_queue(foreign);
}

TEST(foreign_queues_that_are_kept_for_their_work_do_not_pile_up)
{
    NEEDS_SVM();
    SVM->make(app, queue, KiB);
    const long before = spy_live();
    for (int round = 0; round < 200; round++) {
        void *foreign = raw_queue();
        gpuscope_arena *scope = arena_begin(app);
        borrow(scope, foreign);
#ifdef SIMULATED
        slow_work(foreign);
#endif
        mark();
        arena_end(scope);
        CHECK_EQUAL(spy_count("clFinish"), 0);
        destroy_raw_queue(foreign);
#ifdef SIMULATED
        /* Two batches of queues, each with its fence. When a real fence passes is up to the scheduler. */
        CHECK(spy_live() - before <= 80);
#endif
    }
    COLLECT_UNTIL(spy_live() == before);
}

TEST(everything_goes_newest_first_and_the_context_last)
{
    gpuscope_arena *root = quiet_root();
    cl_context own = arena_cl_context(root, NULL);
    cl_command_queue on = arena_cl_queue(root, own, NULL, 0);
    arena_cl_kernel(root, arena_cl_program(root, own, kernel_source, NULL), "write_late");
    arena_cl_scratch(root, on, KiB);
    mark();
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_CALLS("clEnqueueMarkerWithWaitList", "clFinish", "clGetEventInfo", "clReleaseEvent",
                "clReleaseKernel", "clReleaseProgram", "clReleaseMemObject", "clReleaseCommandQueue",
                "clReleaseContext");
}

TEST(nothing_goes_before_what_depends_on_it_in_a_sibling)
{
    gpuscope_arena *arenas[6];
    for (int i = 0; i < 6; i++)
        arenas[i] = arena_begin(app);
    cl_context own = arena_cl_context_for(arenas[0], &device, 1);
    cl_command_queue on = arena_cl_queue(arenas[1], own, device, 0);
    cl_program program = arena_cl_program(arenas[2], own, kernel_source, NULL);
    cl_mem buffer = arena_cl_buffer(arenas[3], on, 0, 8 * KiB, NULL);
    cl_mem view = arena_cl_sub_buffer(arenas[4], on, buffer, 0, 4 * KiB, KiB);
    arena_cl_kernel(arenas[5], program, "write_late");
    mark();
    for (int i = 0; i < 6; i++)
        arena_end(arenas[i]);
    CHECK(came_before("clReleaseMemObject", view, "clReleaseMemObject", buffer));
    CHECK(came_before("clReleaseKernel", NULL, "clReleaseProgram", NULL));
    CHECK(came_before("clReleaseMemObject", view, "clReleaseCommandQueue", NULL));
    CHECK_CONTAINS(spy_at(spy_length() - 1).name, "clReleaseContext");
}

TEST(an_owned_context_waits_for_a_borrowed_queue_in_it)
{
    for (int by_child = 0; by_child < 2; by_child++) {
        gpuscope_arena *scope = arena_begin(app);
        cl_command_queue foreign = clCreateCommandQueue(arena_cl_context(scope, device), device, 0, NULL);
        arena_cl_borrow(by_child ? arena_begin(scope) : scope, foreign);
        clReleaseCommandQueue(foreign);
        mark();
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK_EQUAL(spy_count("clReleaseContext"), 1);
        CHECK(by_child || came_before("clFinish", foreign, "clReleaseContext", NULL));
    }
}

TEST(a_wait_does_not_hang_on_another_queue_that_nobody_flushed)
{
    NEEDS_SVM();
    void *siblings = new_queue(arena_begin(app));
    for (int way = 0; way < 3; way++) {
        gpuscope_arena *scope = arena_begin(app);
        void *leader = way == 0 ? new_queue(scope) : way == 1 ? queue : siblings;
        void *follower = way == 2 ? queue : new_queue(scope);
        if (way == 2)
            SVM->make(scope, queue, KiB);
        const work running = slow_work(leader);
        cl_event *marker = arena_cl_event(scope);
        arena_cl_try(scope, clEnqueueMarkerWithWaitList(leader, 0, NULL, marker));
        arena_cl_try(scope, clEnqueueBarrierWithWaitList(follower, 1, marker, NULL));
        arena_end(scope);
        CHECK(is_finished(running));
    }
}

TEST(an_out_of_order_queue_gets_one_barrier_for_any_number_of_blocks)
{
    SKIP_UNLESS(has_out_of_order, "the device has no out-of-order queues");
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *unordered = arena_cl_queue(app, context, NULL, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        void *block = NULL;
        for (int round = 0; round < 5; round++) {
            gpuscope_arena *scope = arena_begin(app);
            mark();
            for (int i = 0; i < (round < 3 ? 1000 : 1); i++)
                block = type->make(scope, unordered, 256);
            const size_t calls = calls_since_mark();
            (round == 3 ? slow_write : quick_write)(unordered, type, block, round + 1);
            mark();
            arena_end(scope);
            CHECK(round < 2 || calls == 0);
            CHECK_CALLS("clEnqueueBarrierWithWaitList");
        }
        check_value(unordered, type, block, 5);
    }
}

TEST(a_loop_of_plain_buffers_cannot_run_far_ahead_of_its_queue)
{
    void *foreign = raw_queue();
    arena_set_pending_limit(app, 32 * MiB);
    for (int way = 0; way < 3; way++) {
        void *on = way == 1 ? foreign : queue;
        work started[64];
        for (int round = 0; round < 64; round++) {
            ARENA_SCOPE(frame, app);
            cl_mem buffer = way == 2
                                ? arena_cl_adopt_mem(frame, clCreateBuffer(context, 0, 4 * MiB, NULL, NULL))
                                : BUFFER->make(frame, on, 4 * MiB);
            started[round] = (round % 16 ? quick_write : slow_write)(on, BUFFER, buffer, 1);
            CHECK(round < 11 || is_finished(started[round - 11]));
            /* There the foreign queue stays known while it is busy, so both queues count. */
            CHECK(counters().pending_bytes <= (is_old_rusticl ? 80 : 40) * (size_t)MiB);
        }
        finish(on);
    }
    destroy_raw_queue(foreign);
}

TEST(a_try_is_skipped_on_a_failed_arena_and_names_the_call)
{
    gpuscope_arena *scope = arena_begin(app);
    CHECK(arena_cl_try(scope, clFlush(queue)));
    CHECK(!arena_cl_try(scope, clGetDeviceInfo(device, 0, 0, NULL, NULL)));
    mark();
    CHECK(!arena_cl_try(scope, clFlush(queue)));
    CHECK_EQUAL(calls_since_mark(), 0);
    CHECK_EQUAL(arena_native_error(scope), CL_INVALID_VALUE);
    CHECK_FAILURE(
        scope, GPUSCOPE_RUNTIME_ERROR,
        "arena_cl_try: clGetDeviceInfo(device, 0, 0, NULL, NULL) failed with CL_INVALID_VALUE (-30)");
}

TEST(every_error_has_its_name_and_status)
{
    int named = 0;
    for (cl_int error = 0; error > -1100; error--) {
        named += strncmp(gpuscope_cl_error_name(error), "CL_", 3) == 0;
        CHECK_EQUAL(arena_cl_try(app, error), error == 0);
        const gpuscope_status status = arena_status(app);
        CHECK(error < -6 || error > -4 || status == GPUSCOPE_OUT_OF_MEMORY);
        CHECK(error != CL_BUILD_PROGRAM_FAILURE || status == GPUSCOPE_BUILD_FAILED);
        arena_clear_error(app);
    }
    CHECK_EQUAL(named, 64);
    claim_failures();
}
