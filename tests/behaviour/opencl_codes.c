/* A failure has the code that the raw call would give. */
#include "opencl_device.h"

#define CHECK_CODE(call, code)                                                                               \
    do {                                                                                                     \
        gpuscope_arena *scope = arena_begin(app);                                                            \
        call;                                                                                                \
        CHECK_EQUAL(arena_native_error(scope), code);                                                        \
        CHECK_EQUAL(arena_cl_end(scope), code);                                                              \
        CHECK_EQUAL(claim_failures(), (code) != CL_SUCCESS);                                                 \
    } while (0)

TEST(a_refusal_has_the_raw_calls_code)
{
    CHECK_CODE(arena_cl_scratch(scope, queue, KiB), CL_SUCCESS);
    CHECK_CODE(arena_cl_host(scope, queue, 0), CL_SUCCESS);
    CHECK_CODE(arena_cl_buffer(scope, queue, 0, 0, NULL), CL_INVALID_BUFFER_SIZE);
    CHECK_CODE(arena_cl_scratch(scope, queue, SIZE_MAX), CL_INVALID_BUFFER_SIZE);
    CHECK_CODE(arena_cl_host(scope, queue, SIZE_MAX), CL_OUT_OF_HOST_MEMORY);
    CHECK_CODE(arena_cl_image2d_scratch(scope, queue, CL_RGBA, CL_FLOAT, 0, 4), CL_INVALID_IMAGE_SIZE);
    CHECK_CODE((arena_set_budget(scope, KiB), arena_cl_scratch(scope, queue, MiB)),
               CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK_CODE(arena_cl_program_from_file(scope, context, "no such file.cl", NULL), CL_INVALID_VALUE);
    CHECK_CODE(arena_cl_choose_device(scope, "no such device"), CL_DEVICE_NOT_FOUND);
    CHECK_CODE(arena_cl_scratch(scope, NULL, KiB), CL_INVALID_COMMAND_QUEUE);
    CHECK_CODE(arena_cl_queue(scope, NULL, NULL, 0), CL_INVALID_CONTEXT);
    CHECK_CODE(arena_cl_kernel(scope, NULL, "k"), CL_INVALID_PROGRAM);
    CHECK_CODE(arena_cl_adopt_mem(scope, NULL), CL_INVALID_MEM_OBJECT);
    CHECK_CODE(arena_cl_try(scope, CL_INVALID_WORK_GROUP_SIZE), CL_INVALID_WORK_GROUP_SIZE);
}

TEST(an_opencl_end_never_gives_success_or_a_foreign_code_for_a_failure)
{
    gpuscope_arena *scopes[] = {arena_begin(app), arena_begin(app), arena_begin(app), arena_begin(app)};
    arena_fail(scopes[0], "on purpose");
    arena_try(scopes[1], CL_OUT_OF_RESOURCES);
    arena_cl_try(scopes[2], 2);
    CHECK_EQUAL(arena_status(scopes[2]), GPUSCOPE_LIBRARY_ERROR);
    arena_release(scopes[3], scopes);
    for (int i = 0; i < 4; i++)
        CHECK_EQUAL(arena_cl_end(scopes[i]), i < 3 ? CL_INVALID_OPERATION : CL_INVALID_VALUE);
    CHECK_EQUAL(claim_failures(), 4);
    CHECK_EQUAL(arena_cl_end(scopes[0]), CL_INVALID_VALUE);
    CHECK_EQUAL(arena_cl_end(NULL), CL_SUCCESS);
}

TEST(an_opencl_end_gives_the_code_of_a_child_a_parent_or_its_own_release)
{
    gpuscope_arena *parent = arena_begin(app);
    {
        ARENA_SCOPE(child, parent);
        arena_cl_try(child, CL_MAP_FAILURE);
        CHECK_EQUAL(arena_cl_end(arena_begin(child)), CL_MAP_FAILURE);
    }
    CHECK_EQUAL(arena_cl_end(parent), CL_MAP_FAILURE);

    gpuscope_arena *scope = arena_begin(app);
    cl_mem buffer = arena_cl_buffer(scope, queue, 0, KiB, NULL);
    spy_fail("clReleaseMemObject", 1, false, CL_INVALID_MEM_OBJECT);
    CHECK_EQUAL(arena_cl_end(scope), CL_INVALID_MEM_OBJECT);
    clReleaseMemObject(buffer);
    CHECK_EQUAL(claim_failures(), 2);
}

TEST(a_destroy_function_can_take_the_context)
{
    NEEDS_SVM();
    gpuscope_arena *scope = arena_begin(app);
    void *svm =
        arena_cl_own(scope, queue, clSVMAlloc(context, CL_MEM_READ_WRITE, KiB, 0), clSVMFree, .size = KiB);
    const work use = slow_write(queue, SVM, svm, 1);
    mark();
    CHECK(arena_end(scope) == GPUSCOPE_OK && is_finished(use) && spy_count("clSVMFree") == 1);
}

TEST(a_2d_scratch_image_is_the_long_forms)
{
    SKIP_UNLESS(has_images, "the device has no images");
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 24, .image_height = 8};
    gpuscope_arena *scope = arena_begin(app);
    cl_mem image = arena_cl_image_scratch(scope, queue, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape);
    arena_reset(scope);
    CHECK(image && arena_cl_image2d_scratch(scope, queue, CL_RGBA, CL_FLOAT, 24, 8) == image);
    CHECK_REFUSED(arena_cl_image2d_scratch(app, NULL, CL_RGBA, CL_FLOAT, 1, 1), GPUSCOPE_INVALID,
                  "arena_cl_image2d_scratch: the queue is NULL");
}

TEST(a_failed_arena_owns_a_handle_though_its_queue_was_never_made)
{
    int destroyed = 0;
    gpuscope_arena *scope = arena_begin(app);
    arena_fail(scope, "on purpose");
    CHECK(arena_cl_own(scope, new_queue(scope), &destroyed, count_run));
    CHECK(arena_end(scope) == GPUSCOPE_USER_ERROR && destroyed == 1 && claim_failures() == 1);
}
