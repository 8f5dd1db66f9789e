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

static void do_nothing(void *unused)
{
    (void)unused;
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
