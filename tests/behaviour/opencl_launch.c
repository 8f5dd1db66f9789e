/* arena_cl_launch, and slots for events. */
#include "opencl_device.h"

static const char source[] =
    "kernel void fill(global int *to, int count, int2 terms, local int *shared, global int *absent) {\n"
    "    const int i = get_global_id(0) + get_global_size(0) * get_global_id(1);\n"
    "    shared[get_local_id(0)] = terms.x * i + terms.y;\n"
    "    if (i < count && !absent) to[i] = shared[get_local_id(0)];\n"
    "    if (i == 0) to[count] = get_global_size(0) * 1000 + get_global_size(1);\n"
    "}\n"
    "kernel void idle() {}\n";

static cl_kernel kernel_named(const char *name)
{
    return arena_cl_kernel(app, arena_cl_program(app, context, source, NULL), name);
}

static bool is_real(void)
{
#ifdef SIMULATED
    return false;
#else
    return !is_simulated_gpu;
#endif
}

#define NEEDS_KERNELS() SKIP_UNLESS(is_real(), "this device runs no such kernel")

TEST(a_launch_sets_its_arguments_and_rounds_its_range)
{
    NEEDS_KERNELS();
    enum {
        COUNT = 21
    };
    cl_kernel fill = kernel_named("fill");
    cl_mem buffer = arena_cl_scratch(app, queue, (COUNT + 1) * sizeof(cl_int));
    const gpuscope_cl_range ranges[] = {arena_cl_1d(COUNT, 8), arena_cl_1d(COUNT, 0), arena_cl_1d(24, 8),
                                        arena_cl_2d(7, 3, 4, 2), arena_cl_3d(COUNT, 1, 1, 16, 1, 1)};
    const cl_int sizes[] = {24001, 21001, 24001, 8004, 32001};
    for (cl_int round = 0, next = 0; round < 5; round++) {
        cl_int values[COUNT + 1] = {0};
        const cl_int2 terms = {{3, round}};
        CHECK(arena_cl_launch(app, queue, fill, ranges[round], buffer, COUNT + 0 * next++, terms,
                              arena_cl_local(KiB), NULL));
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
        CHECK(values[0] == round && values[COUNT - 1] == 60 + round && next == round + 1);
        CHECK_EQUAL(values[COUNT], sizes[round]);
    }
}

TEST(a_launch_takes_a_pointer_as_svm_and_makes_the_queue_the_arenas_own)
{
    NEEDS_SVM();
    SKIP_UNLESS(!is_simulated_gpu, "this device runs no such kernel");
    cl_kernel late = arena_cl_kernel(app, arena_cl_program(app, context, kernel_source, NULL), "write_late");
    cl_int *svm = arena_cl_svm(app, queue, 0, KiB);
    cl_command_queue foreign = raw_queue();
    gpuscope_arena *scope = arena_begin(app);
    gpuscope_cl_range range = arena_cl_1d(1, 1);
    range.event = arena_cl_event(app);
    CHECK(arena_cl_launch(scope, foreign, late, range, svm, 7, 100000));
    arena_defer(scope, do_nothing, NULL);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    cl_int state = CL_QUEUED;
    clGetEventInfo(*range.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    CHECK_EQUAL(state, CL_COMPLETE);
    if (is_real())
        check_value(queue, SVM, svm, 7);
    arena_release(app, range.event);
    destroy_raw_queue(foreign);
}

#define CHECK_NO_LAUNCH(call, code, part)                                                                    \
    (CHECK(!(call)), CHECK_EQUAL(arena_native_error(app), code),                                             \
     CHECK_FAILURE(app, arena_status(app), part), CHECK_EQUAL(spy_count("clEnqueueNDRangeKernel"), 0))

TEST(a_bad_launch_says_what_is_wrong_and_enqueues_nothing)
{
    cl_kernel fill = kernel_named("fill"), idle = kernel_named("idle");
    cl_mem buffer = arena_cl_scratch(app, queue, KiB);
    const gpuscope_cl_range one = arena_cl_1d(1, 0);
    mark();
    CHECK_NO_LAUNCH(arena_cl_launch(app, queue, fill, one, buffer), CL_INVALID_KERNEL_ARGS,
                    "takes 5 arguments, and was given 1");
    CHECK_NO_LAUNCH(arena_cl_launch(app, queue, idle, one, buffer), CL_INVALID_ARG_INDEX,
                    "takes 0 arguments");
    CHECK_NO_LAUNCH(arena_cl_launch(app, NULL, idle, one), CL_INVALID_COMMAND_QUEUE, "the queue is NULL");
    CHECK_NO_LAUNCH(arena_cl_launch(app, queue, NULL, one), CL_INVALID_KERNEL, "the kernel is NULL");
    CHECK_NO_LAUNCH(arena_cl_launch(app, queue, idle, (gpuscope_cl_range){0}), CL_INVALID_WORK_DIMENSION,
                    "1, 2 or 3");
    CHECK_NO_LAUNCH(arena_cl_launch(app, queue, idle, arena_cl_2d(4, 4, 0, 2)), CL_INVALID_WORK_GROUP_SIZE,
                    "only some");
    CHECK_NO_LAUNCH(arena_cl_launch(app, queue, idle, arena_cl_1d(SIZE_MAX, 2)), CL_INVALID_GLOBAL_WORK_SIZE,
                    "too large");
    if (is_real())
        CHECK_NO_LAUNCH(arena_cl_launch(app, queue, fill, one, buffer, (cl_long)1, 0, 0, 0),
                        CL_INVALID_ARG_SIZE, "argument 1, of 8 bytes");
    int evaluated = 0;
    arena_fail(app, "earlier");
    CHECK_NO_LAUNCH(arena_cl_launch(app, queue, idle, one, evaluated++), 0, "earlier");
    CHECK_EQUAL(evaluated, 0);
}

static cl_kernel late_writer(void)
{
    return arena_cl_kernel(app, arena_cl_program(app, context, kernel_source, NULL), "write_late");
}

TEST(a_launch_knows_an_arenas_buffer_in_a_void_pointer)
{
    SKIP_UNLESS(!is_simulated_gpu, "this device runs no such kernel");
    cl_kernel late = late_writer();
    void *const buffers[] = {
        BUFFER->make(app, queue, KiB), SCRATCH_BUFFER->make(app, queue, KiB),
        arena_cl_sub_buffer(app, queue, BUFFER->make(app, queue, KiB), 0, 0, 64),
        arena_cl_adopt_mem(app, clCreateBuffer(context, CL_MEM_READ_WRITE, KiB, NULL, NULL))};
    for (int i = 0; i < 4; i++) {
        mark();
        CHECK(arena_cl_launch(app, queue, late, arena_cl_1d(1, 1), buffers[i], 7 + i, 0));
        CHECK_EQUAL(spy_count("clSetKernelArgSVMPointer"), 0);
        if (is_real())
            check_value(queue, BUFFER, buffers[i], 7 + i);
    }
}

TEST(a_launch_refuses_host_memory_that_the_device_cannot_reach)
{
    cl_device_svm_capabilities has = 0;
    clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof has, &has, NULL);
    cl_kernel late = late_writer();
    /* The host memory may get the address that this had. */
    if (!SVM->is_missing) {
        arena_release(app, arena_cl_svm_scratch(app, queue, MiB));
        arena_trim(app);
    }
    cl_int *host = arena_cl_host(app, queue, MiB);
    mark();
    for (int i = 0; i <= 100; i += 100) {
        if (has & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)
            CHECK(arena_cl_launch(app, queue, late, arena_cl_1d(1, 1), host + i, 7, 0) &&
                  clFinish(queue) == CL_SUCCESS && host[i] == 7);
        else
            CHECK_NO_LAUNCH(arena_cl_launch(app, queue, late, arena_cl_1d(1, 1), host + i, 7, 0),
                            CL_INVALID_ARG_VALUE, "argument 0 is arena_cl_host memory");
    }
}

TEST(a_launch_takes_scratch_as_svm_however_many_pools_there_are)
{
    NEEDS_SVM();
    SKIP_UNLESS(!is_simulated_gpu, "this device runs no such kernel");
    cl_kernel late = late_writer();
    mark();
    for (int i = 0; i < 140; i++) {
        cl_command_queue on = new_queue(app);
        CHECK(arena_cl_launch(app, on, late, arena_cl_1d(1, 1), arena_cl_svm_scratch(app, on, KiB), 7, 0));
    }
    CHECK_EQUAL(spy_count("clSetKernelArgSVMPointer"), 140);
}

TEST(a_launch_that_the_driver_refuses_names_its_kernel_and_sizes)
{
    cl_kernel idle = kernel_named("idle");
    spy_fail("clEnqueueNDRangeKernel", 1, false, CL_INVALID_WORK_GROUP_SIZE);
    CHECK(!arena_cl_launch(app, queue, idle, arena_cl_2d(100, 3, 64, 1)));
    CHECK_FAILURE(app, arena_status(app),
                  "of idle, on 128 x 3 items in groups of 64 x 1, failed with CL_INVALID_WORK");
    spy_fail("clEnqueueNDRangeKernel", 1, false, CL_OUT_OF_RESOURCES);
    CHECK(!arena_cl_launch(app, queue, idle, arena_cl_1d(7, 0)));
    CHECK_FAILURE(app, arena_status(app), "on 7 items in groups of any size");
}

TEST(an_empty_range_launches_nothing_and_still_gives_an_event)
{
    cl_kernel idle = kernel_named("idle");
    gpuscope_cl_range range = arena_cl_2d(64, 0, 8, 8);
    range.event = arena_cl_event(app);
    mark();
    CHECK(arena_cl_launch(app, queue, idle, range) && spy_count("clEnqueueNDRangeKernel") == 0);
    CHECK_EQUAL(clWaitForEvents(1, range.event), CL_SUCCESS);
}

/* The fixture fails a test that leaves an event behind. */
TEST(a_loop_of_launches_can_chain_through_one_slot)
{
    cl_kernel idle = kernel_named("idle");
    cl_event *const slots[] = {arena_cl_event(app), arena_cl_events(app, 5) + 4};
    for (int way = 0; way < 2; way++) {
        gpuscope_cl_range range = arena_cl_1d(1, 0);
        range.wait_list = range.event = slots[way];
        mark();
        for (int round = 0; round < 10; round++, range.wait_count = 1)
            CHECK(arena_cl_launch(app, queue, idle, range));
        CHECK(spy_count("clReleaseEvent") == 9 && clWaitForEvents(1, slots[way]) == CL_SUCCESS);
    }
}

TEST(a_launch_only_overwrites_an_event_variable_of_the_programs)
{
    cl_event garbage = (cl_event)(void *)&device;
    gpuscope_cl_range range = arena_cl_1d(1, 0);
    range.event = &garbage;
    CHECK(arena_cl_launch(app, queue, kernel_named("idle"), range) && arena_cl_adopt_event(app, garbage));
}

TEST(a_row_of_slots_is_a_wait_list_that_can_be_refilled)
{
    gpuscope_arena *scope = arena_begin(app);
    cl_event *row = arena_cl_events(scope, 4), *single = arena_cl_event(app);
    CHECK(row && !row[0] && !row[3]);
    const long live = spy_live();
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < 3; i++)
            arena_cl_try(scope, clEnqueueMarkerWithWaitList(queue, 0, NULL, arena_cl_refill(scope, &row[i])));
        CHECK(
            arena_cl_try(scope, clEnqueueBarrierWithWaitList(queue, 3, row, arena_cl_refill(scope, single))));
        CHECK_EQUAL(spy_live(), live + 4);
    }
    CHECK(arena_cl_refill(scope, single) == single && !*single);
    CHECK(arena_move(scope, app, row) == GPUSCOPE_OK && arena_end(scope) == GPUSCOPE_OK);
    CHECK_EQUAL(clWaitForEvents(3, row), CL_SUCCESS);
    CHECK(arena_release(app, row) == GPUSCOPE_OK && spy_live() == live);
}

TEST(only_a_slot_is_refilled_and_a_row_has_limits)
{
    cl_event own = (cl_event)(void *)&device, *row = arena_cl_events(app, 2);
    cl_event *const others[] = {&own, row + 2, arena_cl_host(app, queue, KiB)};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        CHECK(arena_cl_refill(app, others[i]) == others[i] && own);
        CHECK_FAILURE(app, GPUSCOPE_INVALID, "is no slot");
    }
    CHECK(!arena_cl_refill(app, NULL) && !arena_cl_events(app, 0) && arena_status(app) == GPUSCOPE_OK);
    CHECK(!arena_cl_events(app, SIZE_MAX) && arena_cl_events(app, 1));
    CHECK_FAILURE(app, GPUSCOPE_INVALID, "more than a wait list can have");
}
