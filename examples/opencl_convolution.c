/* Splits a 3x3 convolution over two sub-devices, each with its own queue and sub-buffers, joined by events.
 * A device that cannot be partitioned gets both queues itself. */
#include "example.h"

#include <limits.h>

enum {
    PART_COUNT = 2,
    LEAST_WIDTH = 100,
    PART_HEIGHT = 40,
    HEIGHT = PART_COUNT * PART_HEIGHT,
    HALO = 2 /* the input has this many more rows than the output; columns wrap around */
};

static const float mask[3][3] = {{1, 2, 3}, {-4, 5, -6}, {7, 8, 9}};

static const char source[] =
    "kernel void convolve(global const float *in, global float *out, constant float *mask)\n"
    "{\n"
    "    const size_t x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);\n"
    "    float sum = 0;\n"
    "    for (int i = 0; i < 9; i++)\n"
    "        sum += mask[i] * in[(y + i / 3) * width + (x + i % 3) % width];\n"
    "    out[y * width + x] = sum;\n"
    "}\n";

/* Returns how many different devices there are in `devices`. */
static cl_uint split_device(gpuscope_arena *arena, cl_device_id whole, cl_device_id devices[PART_COUNT])
{
    cl_uint units = 0;
    arena_cl_try(arena, clGetDeviceInfo(whole, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_BY_COUNTS, units - units / 2,
                                                   units / 2, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    if (arena_cl_sub_devices(arena, whole, halves, devices, PART_COUNT) == PART_COUNT)
        return PART_COUNT;
    if (arena_status(arena) == GPUSCOPE_UNSUPPORTED) {
        arena_clear_error(arena);
        puts("Using two queues on the whole device instead of sub-devices.");
    }
    for (int part = 0; part < PART_COUNT; part++)
        devices[part] = whole;
    return 1;
}

/* A sub-buffer must start at an aligned address, so every row does. */
static size_t aligned_width(gpuscope_arena *arena, cl_device_id device)
{
    cl_uint bits = CHAR_BIT * sizeof(float);
    arena_cl_try(arena, clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits, &bits, NULL));
    const size_t step = bits / (CHAR_BIT * sizeof(float));
    return (LEAST_WIDTH + step - 1) / step * step;
}

static void convolve_on_cpu(const float *in, float *out, size_t width)
{
    for (size_t y = 0; y < HEIGHT; y++) {
        for (size_t x = 0; x < width; x++) {
            float sum = 0;
            for (size_t i = 0; i < 9; i++)
                sum += mask[i / 3][i % 3] * in[(y + i / 3) * width + (x + i % 3) % width];
            out[y * width + x] = sum;
        }
    }
}

int main(void)
{
    ARENA_SCOPE(app, NULL);
    cl_device_id whole = arena_cl_device(app);
    cl_device_id devices[PART_COUNT];
    const cl_uint device_count = split_device(app, whole, devices);
    cl_context context = arena_cl_context_for(app, devices, device_count);
    cl_command_queue queues[PART_COUNT];
    for (int part = 0; part < PART_COUNT; part++)
        queues[part] = arena_cl_queue(app, context, devices[part], 0);
    cl_kernel convolve = arena_cl_kernel(app, arena_cl_program(app, context, source, NULL), "convolve");

    const size_t width = aligned_width(app, whole);
    const size_t row_size = width * sizeof(float);
    const size_t input_size = (HEIGHT + HALO) * row_size;
    float *image = arena_cl_host(app, queues[0], input_size);
    float *result = arena_cl_host(app, queues[0], HEIGHT * row_size);
    float *expected = arena_cl_host(app, queues[0], HEIGHT * row_size);
    cl_mem input = arena_cl_buffer(app, queues[0], CL_MEM_READ_ONLY, input_size, NULL);
    cl_mem output = arena_cl_buffer(app, queues[0], CL_MEM_WRITE_ONLY, HEIGHT * row_size, NULL);
    cl_mem weights =
        arena_cl_buffer(app, queues[0], CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof mask, mask);
    cl_event *downloads = arena_cl_events(app, PART_COUNT);
    if (arena_status(app) != GPUSCOPE_OK)
        return exit_status(arena_end(app));

    for (size_t i = 0; i < input_size / sizeof *image; i++)
        image[i] = (float)(i * i % 251);
    convolve_on_cpu(image, expected, width);

    cl_event *uploaded = arena_cl_event(app);
    arena_cl_try(app,
                 clEnqueueWriteBuffer(queues[0], input, CL_FALSE, 0, input_size, image, 0, NULL, uploaded));
    arena_cl_try(app, clFlush(queues[0])); /* the other queue waits for this event */

    gpuscope_cl_range range = arena_cl_2d(width, PART_HEIGHT, 0, 0);
    range.wait_count = 1;
    range.wait_list = uploaded;
    for (size_t part = 0; part < PART_COUNT; part++) {
        cl_command_queue queue = queues[part];
        const size_t origin = part * PART_HEIGHT * row_size;
        /* The inputs overlap in the halo, which is fine while both are only read. */
        cl_mem in = arena_cl_sub_buffer(app, queue, input, 0, origin, (PART_HEIGHT + HALO) * row_size);
        cl_mem out = arena_cl_sub_buffer(app, queue, output, 0, origin, PART_HEIGHT * row_size);
        arena_cl_launch(app, queue, convolve, range, in, out, weights);

        float *rows = result + part * PART_HEIGHT * width;
        arena_cl_try(app, clEnqueueReadBuffer(queue, out, CL_FALSE, 0, PART_HEIGHT * row_size, rows, 0, NULL,
                                              &downloads[part]));
        arena_cl_try(app, clFlush(queue));
    }
    arena_cl_try(app, clWaitForEvents(PART_COUNT, downloads));

    check_result(app, result, expected, HEIGHT * width);
    return exit_status(arena_end(app));
}
