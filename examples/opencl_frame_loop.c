/* Sharpens a film in three passes a frame: blur the rows, blur the columns, and add the difference.
 *
 * Every frame takes its four images from scratch, and ends without waiting for the device. Only the first
 * frame allocates.
 *
 * Usage: opencl_frame_loop [FRAMES] */
#include "example.h"

enum {
    WIDTH = 160,
    HEIGHT = 120,
    PIXELS = WIDTH * HEIGHT,
    USUAL_FRAMES = 100,
    MOST_FRAMES = 1000
};

static const char source[] =
    "float pixel(global const float *image, int right, int down)\n"
    "{\n"
    "    const int width = get_global_size(0), height = get_global_size(1);\n"
    "    const int x = clamp((int)get_global_id(0) + right, 0, width - 1);\n"
    "    const int y = clamp((int)get_global_id(1) + down, 0, height - 1);\n"
    "    return image[y * width + x];\n"
    "}\n"
    "#define HERE (get_global_id(1) * get_global_size(0) + get_global_id(0))\n"
    "kernel void blur_rows(global const float *in, global float *out)\n"
    "{\n"
    "    out[HERE] = 0.25f * (pixel(in, -1, 0) + 2 * in[HERE] + pixel(in, 1, 0));\n"
    "}\n"
    "kernel void blur_columns(global const float *in, global float *out)\n"
    "{\n"
    "    out[HERE] = 0.25f * (pixel(in, 0, -1) + 2 * in[HERE] + pixel(in, 0, 1));\n"
    "}\n"
    "kernel void sharpen(global const float *blurred, global float *out, global const float *original)\n"
    "{\n"
    "    out[HERE] = 2 * original[HERE] - blurred[HERE];\n"
    "}\n";

typedef struct {
    cl_command_queue queue;
    cl_kernel blur_rows, blur_columns, sharpen;
} pipeline;

static gpuscope_status enqueue_frame(gpuscope_arena *app, const pipeline *filter, float *image)
{
    ARENA_SCOPE(frame, app);
    cl_command_queue queue = filter->queue;
    const size_t size = PIXELS * sizeof *image;
    cl_mem original = arena_cl_scratch(frame, queue, size);
    cl_mem half_blurred = arena_cl_scratch(frame, queue, size);
    cl_mem blurred = arena_cl_scratch(frame, queue, size);
    cl_mem sharpened = arena_cl_scratch(frame, queue, size);

    const gpuscope_cl_range pixels = arena_cl_2d(WIDTH, HEIGHT, 0, 0);
    arena_cl_try(frame, clEnqueueWriteBuffer(queue, original, CL_FALSE, 0, size, image, 0, NULL, NULL));
    arena_cl_launch(frame, queue, filter->blur_rows, pixels, original, half_blurred);
    arena_cl_launch(frame, queue, filter->blur_columns, pixels, half_blurred, blurred);
    arena_cl_launch(frame, queue, filter->sharpen, pixels, blurred, sharpened, original);
    arena_cl_try(frame, clEnqueueReadBuffer(queue, sharpened, CL_FALSE, 0, size, image, 0, NULL, NULL));
    return arena_end(frame);
}

static int clamp_index(int index, int length)
{
    if (index < 0)
        return 0;
    return index < length ? index : length - 1;
}

/* A pattern of rings that moves from frame to frame. */
static float scene(int frame, int x, int y)
{
    const int column = clamp_index(x, WIDTH) + frame;
    const int row = clamp_index(y, HEIGHT);
    return (float)((column * column + row * row) / 8 % 256);
}

static float sharpen_on_cpu(int frame, int x, int y)
{
    static const float weights[] = {0.25F, 0.5F, 0.25F};
    float blurred = 0;
    for (int down = -1; down <= 1; down++) {
        for (int right = -1; right <= 1; right++)
            blurred += weights[down + 1] * weights[right + 1] * scene(frame, x + right, y + down);
    }
    return 2 * scene(frame, x, y) - blurred;
}

int main(int argc, char **argv)
{
    ARENA_SCOPE(app, NULL);
    const long frames = argc > 1 ? strtol(argv[1], NULL, 10) : USUAL_FRAMES;
    if (frames < 1 || frames > MOST_FRAMES)
        return exit_status(arena_fail(app, "the number of frames must be from 1 to %d", MOST_FRAMES));

    cl_context context = arena_cl_context(app, NULL);
    pipeline filter = {.queue = arena_cl_queue(app, context, NULL, 0)};
    cl_program program = arena_cl_program(app, context, source, NULL);
    filter.blur_rows = arena_cl_kernel(app, program, "blur_rows");
    filter.blur_columns = arena_cl_kernel(app, program, "blur_columns");
    filter.sharpen = arena_cl_kernel(app, program, "sharpen");

    /* This memory outlives the transfers that use it, even if the loop stops halfway. */
    const size_t length = (size_t)frames * PIXELS;
    float *film = arena_cl_host(app, filter.queue, length * sizeof *film);
    float *expected = arena_cl_host(app, filter.queue, length * sizeof *expected);

    for (int frame = 0; frame < frames && arena_status(app) == GPUSCOPE_OK; frame++) {
        const size_t start = (size_t)frame * PIXELS;
        for (int i = 0; i < PIXELS; i++) {
            film[start + (size_t)i] = scene(frame, i % WIDTH, i / WIDTH);
            expected[start + (size_t)i] = sharpen_on_cpu(frame, i % WIDTH, i / WIDTH);
        }
        if (enqueue_frame(app, &filter, film + start) != GPUSCOPE_OK)
            arena_fail(app, "stopped at frame %d", frame);
    }
    arena_cl_try(app, clFinish(filter.queue));

    check_result(app, film, expected, length);
    return exit_status(arena_end(app));
}
