/* arena_cl_launch in C++, on a runtime that runs the kernels. */
#include "opencl_device.h"

namespace
{
struct pair {
    cl_int first, second;
};

cl_long first_of(const test_device &t, cl_mem buffer)
{
    cl_long value = -1;
    arena_cl_try(t.root,
                 clEnqueueReadBuffer(t.queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr));
    return value;
}
} // namespace

TEST(a_launch_passes_values_buffers_nullptr_and_local_memory)
{
    DEVICE(t);
    cl_kernel run =
        t.kernel("typedef struct { int first, second; } pair;\n"
                 "kernel void run(global long *out, char a, long b, float2 c, pair d, global int *none,\n"
                 "                global int *also_none, local int *shared)\n"
                 "{\n"
                 "    shared[get_local_id(0)] = get_global_size(0);\n"
                 "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                 "    if (get_global_id(0) == 0 && !none && !also_none)\n"
                 "        *out = a + b + (long)c.y + d.second + shared[1];\n"
                 "}\n");
    cl_mem out = gpuscope::cl_scratch<cl_long>(t.root, t.queue, 1);
    const cl_long big = cl_long{1} << 40;
    cl_char small = 10;
    CHECK(arena_cl_launch(t.root, t.queue, run, arena_cl_1d(3, 2), out, small++, big, cl_float2{{0, 200}},
                          pair{0, 3000}, nullptr, cl_mem{}, arena_cl_local(2 * sizeof(cl_int))));
    CHECK_EQUAL(first_of(t, out), big + 3214);
    CHECK_EQUAL(small, 11);
}

TEST(a_launch_passes_pointers_and_arrays_as_svm)
{
    DEVICE(t);
    struct table {
        cl_int head, values[2];
    };
    auto *svm = gpuscope::cl_svm<table>(t.root, t.queue, 0, 1);
    SKIP_UNLESS(!t.has_failed_with(GPUSCOPE_UNSUPPORTED), "no SVM");
    const table given = {100, {20, 3}};
    arena_cl_try(t.root,
                 clEnqueueSVMMemcpy(t.queue, CL_TRUE, svm, &given, sizeof given, 0, nullptr, nullptr));
    cl_kernel run =
        t.kernel("kernel void run(global long *out, global int *a, global int *b, global int *c)\n"
                 "{ *out = *a + *b + *c; }");
    cl_mem out = gpuscope::cl_scratch<cl_long>(t.root, t.queue, 1);
    const cl_int *last = &svm->values[1];
    CHECK(arena_cl_launch(t.root, t.queue, run, arena_cl_1d(1, 0), out, svm, svm->values, last));
    CHECK_EQUAL(first_of(t, out), 123);
}

TEST(a_launch_is_checked_and_then_skipped)
{
    DEVICE(t);
    cl_kernel run = t.kernel("kernel void run(int a) {}");
    const gpuscope::arena scope(t.root);
    cl_int evaluated = 0;
    CHECK(!arena_cl_launch(scope, t.queue, run, arena_cl_1d(1, 0)));
    CHECK(!arena_cl_launch(scope, t.queue, run, arena_cl_1d(1, 0), evaluated++));
    CHECK_EQUAL(evaluated, 0);
    CHECK_FAILURE(scope, GPUSCOPE_INVALID, "was given 0");
    CHECK(arena_cl_launch(scope, t.queue, run, arena_cl_1d(1, 0), returns<cl_int, 1>()));
}
