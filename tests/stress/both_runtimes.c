/* Ends that meet an OpenCL user event and a HIP capture together. */
#include "stress.h"

TEST(a_reset_that_is_put_off_leaves_its_kept_children_to_a_collect)
{
    NEEDS_HIP();
    gpuscope_arena *root = quiet_root(), *scope = arena_begin(root), *child = arena_begin(scope);
    void *stream = hip->stream(root), *memory = make_memory(FIRST_HIP_TYPE, child, NULL, KiB);
    cl_context context = arena_cl_context(root, arena_cl_device(root));
    arena_cl_queue(scope, context, NULL, 0);
    hip->begin_capture(root, stream, true);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_OK);
    CHECK(hip->end_capture(root, stream));

    cl_event gate = arena_cl_user_event(root, context);
    arena_fail(scope, "early");
    CHECK_EQUAL(arena_reset(scope), GPUSCOPE_USER_ERROR);
    CHECK_EQUAL(claim_failures(), 1);
    clSetUserEventStatus(gate, CL_COMPLETE);
    sim_run_all();
    CHECK_EQUAL(arena_collect(scope), GPUSCOPE_OK);
    CHECK(memory && !sim_identity(memory));
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
}

/* Gives the scope a graph that has taken over a kept child, and holds up a queue of another tree. */
static cl_event tie_beside_user_event(gpuscope_arena *scope, gpuscope_arena *neighbour)
{
    gpuscope_arena *child = arena_begin(scope);
    void *stream = hip->stream(neighbour);
    make_memory(FIRST_HIP_TYPE, child, NULL, KiB);
    hip->begin_capture(scope, stream, true);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_OK);
    CHECK_EQUAL(hip->tie(scope, hip->end_capture(scope, stream)), GPUSCOPE_OK);
    cl_context context = arena_cl_context(neighbour, arena_cl_device(neighbour));
    cl_command_queue queue = arena_cl_queue(neighbour, context, NULL, 0);
    cl_event gate = arena_cl_user_event(neighbour, context);
    clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    return gate;
}

TEST(an_async_end_at_the_pending_limit_does_not_hang_on_a_siblings_tied_graph)
{
    NEEDS_HIP();
    gpuscope_arena *root = quiet_root(), *neighbour = quiet_root(), *scope = arena_begin(root);
    arena_set_pending_limit(root, 0);
    cl_event gate = tie_beside_user_event(scope, neighbour);
    CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
    gpuscope_arena *next = arena_begin(root);
    make_memory(FIRST_HIP_TYPE, next, NULL, KiB);
    CHECK_EQUAL(arena_end_async(next), GPUSCOPE_OK);
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK(arena_end(root) == GPUSCOPE_OK && arena_end(neighbour) == GPUSCOPE_OK);
}

TEST(a_failed_arena_does_not_hang_on_its_tied_graph)
{
    NEEDS_HIP();
    for (int resets = 0; resets < 2; resets++) {
        gpuscope_arena *root = quiet_root(), *neighbour = quiet_root(), *scope = arena_begin(root);
        cl_event gate = tie_beside_user_event(scope, neighbour);
        arena_fail(scope, "early");
        CHECK_EQUAL(resets ? arena_reset(scope) : arena_end(scope), GPUSCOPE_USER_ERROR);
        CHECK_EQUAL(claim_failures(), 1);
        clSetUserEventStatus(gate, CL_COMPLETE);
        CHECK(arena_end(root) == GPUSCOPE_OK && arena_end(neighbour) == GPUSCOPE_OK);
    }
}

TEST(a_tied_clean_up_waits_for_a_queue_that_only_its_own_scope_borrowed)
{
    NEEDS_HIP();
    static char used;
    gpuscope_arena *owner = quiet_root(), *root = quiet_root(), *child = arena_begin(root);
    cl_device_id device = arena_cl_device(owner);
    cl_command_queue queue = clCreateCommandQueue(arena_cl_context(owner, device), device, 0, NULL);
    void *stream = hip->stream(root);
    hip->begin_capture(root, stream, true);
    arena_cl_borrow(child, queue);
    arena_defer(child, check_idle, &used);
    sim_touch(queue, &used, 0);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_OK);
    CHECK_EQUAL(hip->tie(root, hip->end_capture(root, stream)), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    arena_cl_adopt_queue(owner, queue);
    CHECK_EQUAL(arena_end(owner), GPUSCOPE_OK);
}
