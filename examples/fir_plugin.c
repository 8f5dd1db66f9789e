/* A plugin that applies an FIR filter with OpenCL. Each instance keeps a root arena in its struct.
 *
 * So `create` needs no ladder of clean-ups for the steps that can fail, and `destroy` is one call. */
#include "plugin.h"

#include <gpuscope.h>

#include <stdlib.h>

struct plugin_instance {
    gpuscope_arena *arena;
    cl_command_queue queue;
    cl_kernel filter;
    cl_mem taps;
    cl_uint tap_count;
};

static const char source[] =
    "kernel void filter(global const float *in, global float *out, constant float *taps, uint tap_count)\n"
    "{\n"
    "    const size_t i = get_global_id(0);\n"
    "    float sum = 0;\n"
    "    for (uint tap = 0; tap < tap_count && tap <= i; tap++)\n"
    "        sum += taps[tap] * in[i - tap];\n"
    "    out[i] = sum;\n"
    "}\n";

static plugin_status translate(gpuscope_status status)
{
    if (status == GPUSCOPE_NO_DEVICE || status == GPUSCOPE_UNSUPPORTED)
        return PLUGIN_UNAVAILABLE;
    return status == GPUSCOPE_OK ? PLUGIN_OK : PLUGIN_FAILED;
}

static plugin_status create(plugin_instance **instance, const float *taps, unsigned tap_count)
{
    *instance = NULL;
    gpuscope_arena *arena = arena_begin(NULL);
    cl_context context = arena_cl_context(arena, NULL);
    cl_command_queue queue = arena_cl_queue(arena, context, NULL, 0);
    cl_kernel filter = arena_cl_kernel(arena, arena_cl_program(arena, context, source, NULL), "filter");
    cl_mem device_taps = arena_cl_buffer(arena, queue, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                         tap_count * sizeof *taps, taps);

    /* The arena owns even the struct that holds it. */
    plugin_instance *made = malloc(sizeof *made);
    if (made)
        arena_defer_nowait(arena, free, made);
    else
        arena_fail(arena, "out of host memory");
    if (!made || arena_status(arena) != GPUSCOPE_OK)
        return translate(arena_end(arena));
    *made = (plugin_instance){arena, queue, filter, device_taps, tap_count};
    *instance = made;
    return PLUGIN_OK;
}

static plugin_status process(plugin_instance *instance, float *samples, size_t length)
{
    ARENA_SCOPE(block, instance->arena);
    cl_command_queue queue = instance->queue;
    const size_t size = length * sizeof *samples;
    cl_mem in = arena_cl_scratch(block, queue, size);
    cl_mem out = arena_cl_scratch(block, queue, size);
    arena_cl_try(block, clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, size, samples, 0, NULL, NULL));
    arena_cl_launch(block, queue, instance->filter, arena_cl_1d(length, 0), in, out, instance->taps,
                    instance->tap_count);
    arena_cl_try(block, clEnqueueReadBuffer(queue, out, CL_TRUE, 0, size, samples, 0, NULL, NULL));
    return translate(arena_end(block));
}

static plugin_status destroy(plugin_instance *instance)
{
    return translate(arena_end(instance->arena));
}

const plugin_interface plugin = {create, process, destroy};
