/* Captures a step that takes scratch into a graph, and replays it.
 *
 * A graph holds raw pointers, so scratch that it captured must stay out of the pool. The step need not know:
 * a scope that ends during a capture keeps its contents, and arena_hip_tie hands them to the graph.
 *
 * Usage: hip_graph [CODE_OBJECT] */
#include "example.h"
#include "saxpy.h"

enum {
    LENGTH = 1000,
    REPLAY_COUNT = 4
};

/* y = 2 * (3 * x + y) + x */
static gpuscope_status enqueue_step(gpuscope_arena *app, hipStream_t stream, hipFunction_t saxpy,
                                    const float *x, float *y)
{
    ARENA_SCOPE(step, app);
    float *partial = arena_hip_scratch(step, stream, LENGTH * sizeof *partial);
    arena_hip_try(step, launch_saxpy(saxpy, stream, partial, 3, x, y, LENGTH));
    arena_hip_try(step, launch_saxpy(saxpy, stream, y, 2, partial, x, LENGTH));
    return arena_end(step);
}

int main(int argc, char **argv)
{
    ARENA_SCOPE(app, NULL);
    arena_hip_context(app, 0);
    hipModule_t module = arena_hip_module(app, argc > 1 ? argv[1] : CODE_OBJECT);
    hipFunction_t saxpy = arena_hip_function(app, module, "saxpy");
    hipStream_t stream = arena_hip_stream(app, hipStreamNonBlocking);
    const size_t size = LENGTH * sizeof(float);
    float *device_x = arena_hip_malloc(app, size);
    float *device_y = arena_hip_malloc(app, size);
    float *host = arena_hip_pinned(app, size, hipHostMallocDefault);
    if (arena_status(app) != GPUSCOPE_OK)
        return exit_status(arena_end(app));
    if (!can_capture_saxpy())
        return unsupported("ROCm before 5.3 does not capture hipModuleLaunchKernel");

    float expected[LENGTH] = {0};
    for (int i = 0; i < LENGTH; i++) {
        host[i] = (float)i;
        for (int replay = 0; replay < REPLAY_COUNT; replay++)
            expected[i] = 2 * (3 * host[i] + expected[i]) + host[i];
    }
    arena_hip_try(app, hipMemcpyAsync(device_x, host, size, hipMemcpyHostToDevice, stream));
    arena_hip_try(app, hipMemsetAsync(device_y, 0, size, stream));

    if (arena_hip_begin_capture(app, stream, hipStreamCaptureModeGlobal) == GPUSCOPE_OK &&
        enqueue_step(app, stream, saxpy, device_x, device_y) != GPUSCOPE_OK)
        arena_fail(app, "the step could not be captured");
    hipGraph_t graph = arena_hip_end_capture(app, stream);
    arena_hip_tie(app, graph);
    hipGraphExec_t steps = arena_hip_graph_exec(app, graph);

    for (int replay = 0; replay < REPLAY_COUNT; replay++)
        arena_hip_try(app, hipGraphLaunch(steps, stream));
    arena_hip_try(app, hipMemcpyAsync(host, device_y, size, hipMemcpyDeviceToHost, stream));
    arena_hip_try(app, hipStreamSynchronize(stream));

    check_result(app, host, expected, LENGTH);
    return exit_status(arena_end(app));
}
