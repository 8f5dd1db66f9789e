/* The OpenCL twin of module_api_global, with shared virtual memory for the globals.
 *
 * The arena flushes the queue before the buffers go, and finishes it before the SVM goes. */
#include "example.h"

enum {
    LENGTH = 64,
    ARRAY_LENGTH = 16
};

static const char source[] = "kernel void copy(global const float *a, global float *b)\n"
                             "{\n"
                             "    b[get_global_id(0)] = a[get_global_id(0)];\n"
                             "}\n"
                             "kernel void add_globals(global const float *a, global float *b,\n"
                             "                        global const float *value, global const float *array)\n"
                             "{\n"
                             "    const size_t i = get_global_id(0);\n"
                             "    b[i] = a[i] + *value + array[i % 16];\n"
                             "}\n";

static void *make_global(gpuscope_arena *arena, cl_command_queue queue, const void *value, size_t size)
{
    void *global = arena_cl_svm(arena, queue, 0, size);
    arena_cl_try(arena, clEnqueueSVMMemcpy(queue, CL_TRUE, global, value, size, 0, NULL, NULL));
    return global;
}

static void read_and_check(gpuscope_arena *arena, cl_command_queue queue, cl_mem device_b,
                           const float *expected)
{
    float b[LENGTH] = {0};
    arena_cl_try(arena, clEnqueueReadBuffer(queue, device_b, CL_TRUE, 0, sizeof b, b, 0, NULL, NULL));
    check_result(arena, b, expected, LENGTH);
}

int main(void)
{
    const float value = 42;
    float array[ARRAY_LENGTH];
    float a[LENGTH];
    float sums[LENGTH];
    for (int i = 0; i < ARRAY_LENGTH; i++)
        array[i] = (float)i * 1000;
    for (int i = 0; i < LENGTH; i++) {
        a[i] = (float)i;
        sums[i] = a[i] + value + array[i % ARRAY_LENGTH];
    }

    ARENA_SCOPE(app, NULL);
    cl_context context = arena_cl_context(app, NULL);
    cl_command_queue queue = arena_cl_queue(app, context, NULL, 0);
    cl_mem device_a = arena_cl_buffer(app, queue, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof a, a);
    cl_mem device_b = arena_cl_buffer(app, queue, CL_MEM_WRITE_ONLY, sizeof a, NULL);
    void *global_value = make_global(app, queue, &value, sizeof value);
    void *global_array = make_global(app, queue, array, sizeof array);

    cl_program program = arena_cl_program(app, context, source, NULL);
    cl_kernel copy = arena_cl_kernel(app, program, "copy");
    cl_kernel add_globals = arena_cl_kernel(app, program, "add_globals");

    const gpuscope_cl_range range = arena_cl_1d(LENGTH, 0);
    arena_cl_launch(app, queue, copy, range, device_a, device_b);
    read_and_check(app, queue, device_b, a);
    arena_cl_launch(app, queue, add_globals, range, device_a, device_b, global_value, global_array);
    read_and_check(app, queue, device_b, sums);
    return exit_status(arena_end(app));
}
