/* Clean-ups that meet mappings and user events. */
#include "opencl_device.h"

static gpuscope_arena *scope;

static void map_buffer(void *buffer)
{
    CHECK(arena_cl_map(scope, queue, buffer, CL_MAP_READ, 0, KiB));
}

TEST(a_mapping_that_a_clean_up_makes_is_unmapped)
{
    scope = arena_begin(app);
    arena_defer(scope, map_buffer, BUFFER->make(scope, queue, KiB));
    mark();
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(spy_find("clEnqueueUnmapMemObject", NULL, 0) >= 0);
}

static void end_scope(void *unused)
{
    (void)unused;
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_INVALID);
}

TEST(a_refused_end_fails_no_user_event)
{
    scope = arena_begin(app);
    cl_event gate = arena_cl_user_event(scope, context);
    gpuscope_arena *child = arena_begin(scope);
    arena_defer_nowait(child, end_scope, NULL);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_OK);
    CHECK_FAILURE(scope, GPUSCOPE_INVALID, "a clean-up cannot end an ancestor");
    CHECK_EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
}

TEST(a_failed_arena_at_the_pending_limit_does_not_hang_in_a_siblings_end)
{
    NEEDS_HOLD();
    static _Alignas(4096) char callers_memory[4096];
    gpuscope_arena *parent = arena_begin(app);
    arena_set_pending_limit(parent, 0);
    scope = arena_begin(parent);
    arena_cl_buffer(scope, queue, CL_MEM_USE_HOST_PTR, sizeof callers_memory, callers_memory);
    arena_defer(scope, do_nothing, NULL);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    cl_event gate = arena_cl_user_event(app, context);
    clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    slow_work(queue);
    gpuscope_arena *failed = arena_begin(parent);
    arena_defer(failed, do_nothing, NULL);
    arena_set_handler(failed, NULL, NULL);
    arena_fail(failed, "early");
    CHECK_EQUAL(arena_end(failed), GPUSCOPE_USER_ERROR);
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
}

#ifdef SIMULATED
static _Alignas(4096) char programs_memory[4096];

TEST(a_pending_clean_up_that_runs_to_make_room_fails_no_user_event_of_an_ancestor)
{
    scope = arena_begin(app);
    arena_set_budget(scope, MiB);
    gpuscope_arena *middle = arena_begin(scope), *inner = arena_begin(middle);
    BUFFER->make(inner, queue, MiB);
    arena_defer(inner, end_scope, NULL);
    CHECK_EQUAL(arena_end_async(middle), GPUSCOPE_OK);
    cl_event gate = arena_cl_user_event(scope, context);
    BUFFER->make(arena_begin(scope), queue, MiB);
    CHECK_FAILURE(scope, GPUSCOPE_INVALID, "a clean-up cannot end an ancestor");
    CHECK_EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
}

TEST(a_slab_that_a_pending_scope_empties_outlives_the_later_work_on_its_other_blocks)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *parent = arena_begin(app);
        scope = arena_begin(parent);
        type->make(scope, queue, 8 * KiB);
        arena_end(scope);
        scope = arena_begin(parent);
        type->make(scope, queue, KiB);
        BUFFER->make(scope, queue, KiB);
        CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
        scope = arena_begin(parent);
        slow_write(queue, type, type->make(scope, queue, KiB), 1);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        /* The end fails it, and so recycles no scratch. */
        arena_cl_user_event(parent, arena_cl_context(parent, arena_cl_device(parent)));
        CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    }
}

static cl_event block(cl_command_queue blocked)
{
    cl_event gate = arena_cl_user_event(app, context);
    clEnqueueBarrierWithWaitList(blocked, 1, &gate, NULL);
    slow_work(blocked);
    return gate;
}

TEST(an_async_end_at_the_pending_limit_does_not_hang_after_a_siblings_clean_up)
{
    gpuscope_arena *parent = arena_begin(app);
    arena_set_pending_limit(parent, 0);
    scope = arena_begin(parent);
    arena_cl_buffer(scope, queue, CL_MEM_USE_HOST_PTR, sizeof programs_memory, programs_memory);
    arena_defer(scope, do_nothing, NULL);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    cl_event gate = block(queue);
    gpuscope_arena *next = arena_begin(parent);
    arena_defer(next, do_nothing, NULL);
    CHECK_EQUAL(arena_end_async(next), GPUSCOPE_OK);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

TEST(a_failed_arena_does_not_hang_on_a_user_event_that_only_its_child_meets)
{
    gpuscope_arena *root = quiet_root();
    scope = arena_begin(root);
    arena_cl_adopt_mem(arena_begin(scope), clCreateBuffer(context, CL_MEM_USE_HOST_PTR,
                                                          sizeof programs_memory, programs_memory, NULL));
    cl_event gate = block(queue);
    arena_fail(scope, "early");
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_USER_ERROR);
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_reset_that_is_put_off_takes_the_missed_call_along)
{
    scope = arena_begin(app);
    cl_event gate = block(queue);
    try_and_fail(scope);
    CHECK_EQUAL(arena_reset(scope), GPUSCOPE_RUNTIME_ERROR);
    CHECK_EQUAL(claim_failures(), 1);
    clSetUserEventStatus(gate, CL_COMPLETE);
    const work later = slow_work(new_queue(app));
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(!is_finished(later));
}

TEST(a_neighbours_failed_user_event_makes_no_end_wait_for_scratch)
{
    gpuscope_arena *parent = arena_begin(app), *pending = arena_begin(parent), *neighbour = arena_begin(app);
    cl_command_queue elsewhere = arena_cl_queue(app, arena_cl_context(app, device), NULL, 0);
    BUFFER->make(pending, queue, KiB);
    slow_work(queue);
    CHECK_EQUAL(arena_end_async(pending), GPUSCOPE_OK);
    arena_cl_user_event(neighbour, context);
    CHECK_EQUAL(arena_end_async(neighbour), GPUSCOPE_OK);
    const work running = slow_write(elsewhere, SVM, arena_cl_svm_scratch(parent, elsewhere, KiB), 1);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK(!is_finished(running));
}

TEST(a_queue_does_not_fail_behind_scratch_whose_own_queue_had_work_terminated)
{
    gpuscope_arena *neighbour = quiet_root();
    scope = arena_begin(app);
    void *block = SCRATCH_BUFFER->make(scope, queue, KiB);
    slow_write(queue, SCRATCH_BUFFER, block, 1);
    arena_release(scope, block);
    SCRATCH_BUFFER->make(scope, queue, KiB);
    cl_event unset = arena_cl_user_event(app, context), failed = arena_cl_user_event(neighbour, context);
    clEnqueueBarrierWithWaitList(queue, 1, &failed, NULL);
    slow_work(queue);
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
    cl_command_queue second = new_queue(scope);
    CHECK(arena_cl_map(scope, second, BUFFER->make(scope, second, KiB), CL_MAP_READ, 0, KiB));
    clSetUserEventStatus(unset, CL_COMPLETE);
}

TEST(a_queue_does_not_fail_behind_scratch_that_was_reused_after_work_was_terminated)
{
    scope = arena_begin(app);
    gpuscope_arena *sibling = arena_begin(app);
    SCRATCH_BUFFER->make(scope, queue, KiB);
    cl_event failed = arena_cl_user_event(sibling, context);
    clEnqueueBarrierWithWaitList(queue, 1, &failed, NULL);
    slow_work(queue);
    CHECK_EQUAL(arena_end_async(sibling), GPUSCOPE_OK);
    cl_event unset = arena_cl_user_event(app, context);
    for (int i = 0; i < 2; i++) {
        void *block = SCRATCH_BUFFER->make(scope, queue, KiB);
        slow_write(queue, SCRATCH_BUFFER, block, i);
        arena_release(scope, block);
    }
    cl_command_queue second = new_queue(scope);
    CHECK(arena_cl_map(scope, second, BUFFER->make(scope, second, KiB), CL_MAP_READ, 0, KiB));
    clSetUserEventStatus(unset, CL_COMPLETE);
}

TEST(the_last_user_of_a_failed_user_event_waits_for_nothing)
{
    gpuscope_arena *owner = arena_begin(app);
    scope = arena_begin(app);
    arena_cl_retain_event(scope, arena_cl_user_event(owner, context));
    CHECK_EQUAL(arena_end(owner), GPUSCOPE_OK);
    const work later = slow_work(queue);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    CHECK(!is_finished(later));
}

static void outlive_a_buffers_arena(gpuscope_arena *user)
{
    ARENA_SCOPE(owner, app);
    arena_cl_retain_mem(user, BUFFER->make(owner, queue, KiB));
}

TEST(a_collect_does_not_wait_for_work_that_came_after_a_failed_user_event)
{
    scope = arena_begin(app);
    arena_cl_user_event(scope, context);
    BUFFER->make(scope, queue, KiB);
    outlive_a_buffers_arena(scope);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    /* Its wait heals the queue. */
    gpuscope_arena *waiter = arena_begin(app);
    first_type(WAITS)->make(waiter, queue, KiB);
    CHECK_EQUAL(arena_end(waiter), GPUSCOPE_OK);
    const work later = slow_work(queue);
    outlive_a_buffers_arena(app);
    CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
    CHECK(!is_finished(later));
}

TEST(an_async_end_does_not_wait_while_it_completes_the_last_user_of_a_buffer)
{
    cl_command_queue foreign = raw_queue();
    scope = arena_begin(app);
    arena_cl_retain_queue(scope, foreign);
    outlive_a_buffers_arena(scope);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    sim_run_all();
    const work later = slow_work(foreign);
    outlive_a_buffers_arena(app);
    outlive_a_buffers_arena(app);
    scope = arena_begin(app);
    arena_defer(scope, do_nothing, NULL);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    CHECK(!is_finished(later));
    end_app(GPUSCOPE_OK);
    destroy_raw_queue(foreign);
}

TEST(a_root_does_not_drain_a_pending_queue_that_another_has_borrowed_again)
{
    cl_command_queue foreign = raw_queue();
    end_app(GPUSCOPE_OK);
    gpuscope_arena *root = quiet_root(), *neighbour = quiet_root();
    SVM->make(root, new_queue(root), KiB);
    {
        ARENA_SCOPE(borrower, neighbour);
        borrow(borrower, foreign);
        slow_work(foreign);
    }
    borrow(neighbour, foreign);
    const work running = slow_work(foreign);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK(!is_finished(running));
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
    destroy_raw_queue(foreign);
}

TEST(a_root_does_not_drain_a_queue_whose_scratch_it_had_a_reference_to)
{
    cl_command_queue foreign = raw_queue();
    end_app(GPUSCOPE_OK);
    gpuscope_arena *root = quiet_root(), *neighbour = quiet_root();
    arena_set_flags(root, GPUSCOPE_WAIT_FOR_BUFFERS);
    arena_cl_retain_mem(root, arena_cl_scratch(neighbour, foreign, KiB));
    const work running = slow_work(foreign);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK(!is_finished(running));
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
    destroy_raw_queue(foreign);
}

TEST(a_pending_reference_to_a_queue_does_not_wait_for_later_work)
{
    cl_command_queue foreign = raw_queue();
    end_app(GPUSCOPE_OK);
    gpuscope_arena *root = quiet_root(), *maker = arena_begin(root), *neighbour = quiet_root();
    cl_command_queue made = new_queue(maker);
    cl_event gate = arena_cl_user_event(root, context);
    borrow(neighbour, foreign);
    gpuscope_arena *holder = arena_begin(neighbour), *scope = arena_begin(neighbour);
    arena_cl_retain_queue(holder, foreign);
    arena_cl_retain_queue(holder, made);
    arena_cl_scratch(scope, made, KiB);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    slow_work(new_queue(maker));
    arena_defer_nowait(maker, free, malloc(1));
    CHECK_EQUAL(arena_end(holder), GPUSCOPE_OK);
    const work running = slow_work(foreign);
    CHECK_EQUAL(arena_end(maker), GPUSCOPE_OK);
    CHECK(!is_finished(running));
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    destroy_raw_queue(foreign);
}

static void write_svm(void *svm)
{
    slow_write(queue, SVM, svm, 1);
}

/* The double objects if the SVM goes under that work. */
TEST(pending_memory_outlives_the_work_of_a_clean_up_that_an_earlier_collect_ran)
{
    gpuscope_arena *neighbour = quiet_root();
    cl_command_queue slow = new_queue(neighbour);
    scope = arena_begin(app);
    void *svm = SVM->make(scope, queue, KiB);
    arena_cl_buffer(arena_begin(scope), queue, CL_MEM_USE_HOST_PTR, sizeof programs_memory, programs_memory);
    arena_defer(arena_begin(scope), write_svm, svm);
    slow_work(slow);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    finish(queue);
    CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
    finish(slow);
    CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(neighbour), GPUSCOPE_OK);
}
#endif

TEST(an_end_does_not_hang_to_merge_slabs_behind_a_user_event_that_no_arena_knows)
{
    NEEDS_HOLD();
    NEEDS_TYPE(WAITS);
    cl_event gate = clCreateUserEvent(context, NULL);
    for (int round = 0; round < 2; round++) {
        gpuscope_arena *scope = arena_begin(app);
        arena_cl_svm_scratch(scope, queue, round ? MiB : 4 * MiB);
        if (round) {
            arena_cl_svm_scratch(scope, queue, 4 * MiB);
            clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
        }
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    }
    clSetUserEventStatus(gate, CL_COMPLETE);
    finish(queue);
    clReleaseEvent(gate);
}

TEST(a_view_of_one_carved_block_keeps_that_block_and_no_other)
{
    NEEDS_TYPE(HOST_TOUCHES);
    const memory_type *type = first_type(HOST_TOUCHES);
    arena_release(app, type->make(app, queue, MiB));
    finish(queue);
    gpuscope_arena *scope = arena_begin(app), *viewer = arena_begin(app);
    char *blocks[3];
    for (int i = 0; i < 3; i++)
        blocks[i] = type->make(scope, queue, 2 * PAGE);
    CHECK(arena_cl_buffer(viewer, queue, CL_MEM_USE_HOST_PTR, PAGE, blocks[1] + PAGE));
    arena_end(scope);
    CHECK_EQUAL(counters().pool_in_use, 2 * PAGE);
    finish(queue);
    ARENA_SCOPE(next, app);
    for (int i = 0; i < 8; i++)
        CHECK(type->make(next, queue, 2 * PAGE) != blocks[1]);
    arena_end(viewer);
    CHECK_EQUAL(counters().pool_in_use, 8 * 2 * PAGE);
}
