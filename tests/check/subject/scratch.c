/* gpuscope's scratch, on OpenCL. */
#include "subject.h"

#include <gpuscope.h>
#include <math.h>

static void fill(cl_command_queue target, cl_mem buffer)
{
    OK(clEnqueueFillBuffer(target, buffer, "", 1, 0, 1, 0, NULL, NULL)); /* line: fill_buffer */
}

static void finish_and_release(cl_command_queue other)
{
    OK(clFinish(other));
    OK(clReleaseCommandQueue(other));
}

SCENARIO(scratch_is_nan)
{
    ARENA_SCOPE(app, NULL);
    /* The fill must not wait for the program's queue. */
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    cl_mem buffer = arena_cl_scratch(app, queue, BYTES);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    double last = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, BYTES - sizeof last, sizeof last, &last, 0, NULL, NULL));
    EXPECT(isnan(last));

    float pixel = 0;
    cl_mem image = arena_cl_image2d_scratch(app, queue, CL_R, CL_FLOAT, 5, 3);
    need(image != NULL, "images");
    OK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){4, 2, 0}, (size_t[]){1, 1, 1}, 0, 0, &pixel, 0,
                          NULL, NULL));
    EXPECT(isnan(pixel));

    char *svm = arena_cl_svm_scratch(app, queue, BYTES);
    need(svm != NULL, "SVM");
    last = 0;
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &last, svm + BYTES - sizeof last, sizeof last, 0, NULL, NULL));
    EXPECT(isnan(last));
}

SCENARIO(scratch_on_an_unknown_queue)
{
    cl_command_queue unknown = new_queue(0);
    {
        ARENA_SCOPE(scope, NULL);
        cl_mem buffer = arena_cl_scratch(scope, queue, BYTES); /* line: scratch */
        fill(broken ? unknown : arena_cl_borrow(scope, unknown), buffer);
        fill(unknown, arena_cl_buffer(scope, queue, 0, BYTES, NULL));
    }
    finish_and_release(unknown);
}

SCENARIO(scratch_on_a_queue_around)
{
    ARENA_SCOPE(app, NULL);
    cl_command_queue around = arena_cl_queue(app, context, device, 0);
    arena_set_flags(app, broken ? GPUSCOPE_CONFINE_SCRATCH : 0);
    ARENA_SCOPE(scope, app);
    fill(around, arena_cl_scratch(scope, queue, BYTES));
}

SCENARIO(moved_scratch)
{
    ARENA_SCOPE(app, NULL);
    ARENA_SCOPE(taker, app);
    ARENA_SCOPE(sibling, app);
    cl_command_queue siblings = arena_cl_queue(sibling, context, device, 0);
    cl_mem buffer = arena_cl_scratch(taker, queue, BYTES);
    if (!broken)
        OK(arena_move(taker, sibling, buffer));
    fill(siblings, buffer);
}

static const cl_buffer_region start = {0, 64};

SCENARIO(raw_view)
{
    ARENA_SCOPE(app, NULL);
    gpuscope_arena *scope = arena_begin(app);
    cl_mem buffer = arena_cl_scratch(scope, queue, BYTES);
    cl_mem view = broken ? clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &start, NULL)
                         : arena_cl_sub_buffer(app, queue, buffer, 0, start.origin, start.size);
    OK(arena_end(scope)); /* line: end_of_scope */
    fill(queue, view);
    if (broken)
        OK(clReleaseMemObject(view));
}

/* The library has gone by then, as a plugin's may have. */
SCENARIO(raw_reference)
{
    gpuscope_arena *root = arena_begin(NULL);
    cl_mem buffer = arena_cl_scratch(root, queue, BYTES);
    OK(clRetainMemObject(buffer));
    fill(queue, buffer);
    OK(arena_end(root));
    if (broken)
        fill(queue, buffer);
    OK(clReleaseMemObject(buffer));
}

/* What cl_scratch_as does for a copy. */
SCENARIO(scratch_left_to_a_copy)
{
    gpuscope_arena *root = arena_begin(NULL);
    cl_mem buffer = arena_cl_scratch(root, queue, BYTES);
    OK(clRetainMemObject(buffer));
    gpuscope_cl_never_reuse_(buffer);
    OK(arena_end(root));
    fill(queue, buffer);
    OK(clReleaseMemObject(buffer));
}

static void fill_on_the_queue(void *buffer)
{
    fill(queue, buffer);
}

static void leak_a_buffer(void *unused)
{
    (void)unused;
    EXPECT(clCreateBuffer(context, 0, BYTES, NULL, NULL) != NULL);
}

SCENARIO(faults_inside_an_end)
{
    gpuscope_arena *root = arena_begin(NULL);
    gpuscope_arena *child = arena_begin(root);
    OK(clReleaseMemObject(arena_cl_scratch(child, queue, BYTES)));
    arena_defer(child, leak_a_buffer, NULL);
    EXPECT(arena_end(root) != GPUSCOPE_OK); /* line: faulty_end */
}

static void ignore_handle(void *handle)
{
    (void)handle;
}

SCENARIO(scratch_that_lives_on)
{
    ARENA_SCOPE(app, NULL);
    cl_mem buffer = arena_cl_scratch(app, queue, BYTES);
    {
        ARENA_SCOPE(sharer, app);
        arena_cl_retain_mem(sharer, buffer);
        arena_cl_own(sharer, queue, buffer, ignore_handle, .size = 1);
    }
    fill(queue, buffer);

    cl_mem detached = arena_cl_scratch(app, queue, BYTES);
    OK(arena_detach(app, detached));
    arena_cl_map(app, queue, arena_cl_scratch(app, queue, BYTES), CL_MAP_WRITE, 0, BYTES);
    arena_defer(app, fill_on_the_queue, buffer);
    OK(arena_reset(app));
    fill(queue, detached);
    OK(clReleaseMemObject(detached));
}

/* The clean-up keeps the scope pending, and so its block from the driver. */
SCENARIO(scratch_after_an_async_end)
{
    ARENA_SCOPE(app, NULL);
    arena_cl_borrow(app, queue);
    gpuscope_arena *scope = arena_begin(app);
    void *block = arena_cl_svm_scratch(scope, queue, BYTES);
    need(block != NULL, "SVM");
    OK(clEnqueueSVMMemFill(queue, block, "", 1, 1, 0, NULL, NULL));
    OK(arena_end_async(scope));
    if (broken)
        OK(clEnqueueSVMMemFill(queue, block, "", 1, 1, 0, NULL, NULL));
    OK(clFinish(queue));
}

SCENARIO(scratch_until_its_clean_up)
{
    ARENA_SCOPE(app, NULL);
    arena_cl_borrow(app, queue);
    gpuscope_arena *scope = arena_begin(app);
    cl_mem buffer = arena_cl_scratch(scope, queue, BYTES);
    arena_defer(scope, ignore_handle, buffer);
    OK(arena_end_async(scope));
    fill(queue, buffer);
}
