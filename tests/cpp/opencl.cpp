/* On the OpenCL double, which fails the program on a leak or a second release. */
#include "opencl_device.h"

#include "sim.h"
extern "C" {
#include "spy.h"
}

#include <utility>

namespace
{
/* Counts references as cl::Buffer does. */
struct counted {
    cl_mem memory = nullptr;

    counted() = default;
    counted(cl_mem given, bool retains) : memory(given)
    {
        if (retains && memory)
            clRetainMemObject(memory);
    }
    counted(const counted &other) : counted(other.memory, true)
    {
    }
    counted &operator=(counted other)
    {
        std::swap(memory, other.memory);
        return *this;
    }
    ~counted()
    {
        if (memory)
            clReleaseMemObject(memory);
    }
};

cl_mem wrapped_scratch(gpuscope_arena *arena, cl_command_queue queue)
{
    return gpuscope::cl_scratch_as<counted>(arena, queue, 4096).memory;
}
} // namespace

TEST(a_cl_try_takes_template_commas_and_enum_classes)
{
    const test_root t;
    CHECK(arena_cl_try(t.root, returns<library_status, 0>()));
    CHECK(!arena_cl_try(t.root, returns<library_status, 2>()));
    CHECK_FAILURE(t.root, GPUSCOPE_LIBRARY_ERROR, "returns<library_status, 2>() failed with status 2");
    const gpuscope::arena scope(t.root);
    CHECK(!arena_cl_try(scope, returns<cl_int, CL_INVALID_VALUE>()));
    CHECK_CONTAINS(arena_message(scope), "CL_INVALID_VALUE");
    CHECK_EQUAL(arena_cl_end(scope), CL_INVALID_VALUE);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_destroy_function_can_take_the_context)
{
    DEVICE(t);
    static cl_context given;
    const gpuscope::arena scope(t.root);
    void *first = clSVMAlloc(t.context, CL_MEM_READ_WRITE, 64, 0);
    auto *second = static_cast<float *>(clSVMAlloc(t.context, CL_MEM_READ_WRITE, 64, 0));
    const auto destroy = [](cl_context context, void *svm) {
        clSVMFree(given = context, svm);
        return library_status::busy;
    };
    arena_cl_own(scope, t.queue, first, clSVMFree, .name = "USM", .size = 64);
    arena_cl_own(scope, t.queue, second, destroy);
    cl_mem third = clCreateBuffer(t.context, CL_MEM_READ_WRITE, 64, nullptr, nullptr);
    arena_cl_own(scope, t.queue, third, clReleaseMemObject);
    sim_touch(t.queue, second, 0);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_LIBRARY_ERROR);
    CHECK_EQUAL(claim_failures(), 1);
    CHECK(given == t.context);
    CHECK(!sim_identity(first) && !sim_identity(second) && !sim_identity(third));
}

TEST(typed_calls_count_elements_and_refuse_an_overflow)
{
    DEVICE(t);
    CHECK_TYPED(t.root, 800, gpuscope::cl_buffer<double>(scope, t.queue, CL_MEM_READ_WRITE, count));
    CHECK_TYPED(t.root, 800, gpuscope::cl_scratch<double>(scope, t.queue, count));
    CHECK_TYPED(t.root, 800, gpuscope::cl_svm<double>(scope, t.queue, 0, count));
    CHECK_TYPED(t.root, 800, gpuscope::cl_host<double>(scope, t.queue, count));
    CHECK_TYPED(t.root, 800, gpuscope::cl_svm_scratch<double>(scope, t.queue, count));
    CHECK_TYPED(t.root, 800, gpuscope::cl_fine_svm_scratch<double>(scope, t.queue, count));
}

TEST(a_typed_mapping_counts_elements)
{
    DEVICE(t);
    const int values[] = {10, 11, 12, 13};
    cl_mem buffer = gpuscope::cl_buffer(t.root, t.queue, CL_MEM_COPY_HOST_PTR, 4, values);
    const int *mapped = gpuscope::cl_map<const int>(t.root, t.queue, buffer, CL_MAP_READ, 2, 2);
    CHECK(mapped && mapped[0] == 12 && mapped[1] == 13);
    CHECK(!gpuscope::cl_map<int>(t.root, t.queue, buffer, CL_MAP_READ, 2, 3));
    CHECK_FAILURE(t.root, GPUSCOPE_RUNTIME_ERROR, "12 bytes at 8");
}

TEST(wrapped_scratch_is_pooled_with_no_wait)
{
    DEVICE(t);
    for (int i = 0; i < 20; i++) {
        if (i == 2)
            spy_reset();
        const gpuscope::arena frame(t.root);
        const counted &buffer = gpuscope::cl_scratch_as<counted>(frame, t.queue, 4096);
        sim_touch(t.queue, counted(buffer).memory, i + 1);
        CHECK_EQUAL(arena_end(frame), GPUSCOPE_OK);
    }
    CHECK_EQUAL(spy_count("clCreateBuffer"), 0);
    CHECK_EQUAL(sim_pending(t.queue), 20);
}

TEST(a_copy_that_outlives_its_arena_is_never_handed_out_again)
{
    DEVICE(t);
    for (auto *end : {gpuscope_end, gpuscope_end_async, gpuscope_reset}) {
        const gpuscope::arena frame(t.root), next(t.root);
        counted copy = gpuscope::cl_scratch_as<counted>(frame, t.queue, 4096);
        cl_mem memory = copy.memory;
        CHECK_EQUAL(end(GPUSCOPE_HERE, frame), GPUSCOPE_OK);
        arena_cl_try(t.root, clFinish(t.queue));
        CHECK_EQUAL(arena_collect(t.root), GPUSCOPE_OK);
        CHECK(wrapped_scratch(next, t.queue) != memory);
        CHECK(sim_identity(memory));
        copy = counted();
        CHECK(!sim_identity(memory));
    }
}

TEST(a_copy_leaves_the_pool_of_a_failed_arena_too)
{
    DEVICE(t);
    const gpuscope::arena frame(t.root);
    const counted copy = gpuscope::cl_scratch_as<counted>(frame, t.queue, 4096);
    arena_fail(frame, "failed");
    CHECK(!wrapped_scratch(frame, t.queue));
    CHECK_EQUAL(arena_end(frame), GPUSCOPE_USER_ERROR);
    CHECK_EQUAL(claim_failures(), 1);
    CHECK(arena_cl_scratch(t.root, t.queue, 4096) != copy.memory);
}

TEST(a_copy_outlives_the_root)
{
    counted copy;
    {
        DEVICE(t);
        copy = gpuscope::cl_scratch_as<counted>(t.root, t.queue, 4096);
    }
    size_t size = 0;
    CHECK_EQUAL(clGetMemObjectInfo(copy.memory, CL_MEM_SIZE, sizeof size, &size, nullptr), CL_SUCCESS);
    CHECK_EQUAL(size, 4096);
}

TEST(wrapped_scratch_can_be_mapped_and_viewed)
{
    DEVICE(t);
    const gpuscope::arena frame(t.root);
    const counted copy = gpuscope::cl_scratch_as<counted>(frame, t.queue, 4096);
    CHECK(arena_cl_map(frame, t.queue, copy.memory, CL_MAP_WRITE, 0, 64));
    CHECK(arena_cl_sub_buffer(frame, t.queue, copy.memory, 0, 0, 64));
    CHECK_EQUAL(arena_end(frame), GPUSCOPE_OK);
    CHECK(sim_identity(copy.memory));
    arena_cl_try(t.root, clFinish(t.queue));
    CHECK(arena_cl_scratch(t.root, t.queue, 4096) != copy.memory);
}

TEST(wrapped_scratch_is_safe_on_a_queue_that_its_arena_gets_later)
{
    DEVICE(t);
    const gpuscope::arena frame(t.root);
    cl_mem memory = wrapped_scratch(frame, t.queue);
    cl_command_queue other =
        clCreateCommandQueueWithProperties(t.context, arena_cl_device(t.root), nullptr, nullptr);
    {
        const gpuscope::arena child(static_cast<gpuscope_arena *>(frame));
        arena_cl_borrow(child, other);
        sim_touch(other, memory, 1);
    }
    CHECK_EQUAL(arena_end(frame), GPUSCOPE_OK);
    sim_touch(t.queue, arena_cl_scratch(t.root, t.queue, 4096), 2);
    CHECK_EQUAL(clFinish(t.queue), CL_SUCCESS);
    CHECK_EQUAL(clFinish(other), CL_SUCCESS);
    CHECK_EQUAL(sim_violations(), 0);
    clReleaseCommandQueue(other);
}

TEST(wrapped_scratch_moves_with_all_else)
{
    DEVICE(t);
    const gpuscope::arena keeper(t.root), build(t.root);
    const counted &buffer = gpuscope::cl_scratch_as<counted>(build, t.queue, 4096);
    CHECK_EQUAL(arena_move_all(build, keeper), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(build), GPUSCOPE_OK);
    const counted copy = buffer;
    CHECK_EQUAL(arena_end(keeper), GPUSCOPE_OK);
    CHECK(arena_cl_scratch(t.root, t.queue, 4096) != copy.memory);
}

TEST(wrapped_scratch_that_is_refused_is_empty)
{
    DEVICE(t);
    const gpuscope::arena frame(t.root);
    arena_set_budget(frame, 4096);
    CHECK(wrapped_scratch(frame, t.queue));
    CHECK(!wrapped_scratch(frame, t.queue));
    CHECK_FAILURE(frame, GPUSCOPE_OVER_BUDGET, "opencl.cpp:");
}
