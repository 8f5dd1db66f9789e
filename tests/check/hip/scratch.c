/* gpuscope's scratch, on HIP. */
#include <gpuscope.h>
#include <math.h>
#include <semaphore.h>

#include "subject.h"

SCENARIO(scratch_is_nan)
{
    ARENA_SCOPE(app, NULL);
    hipStream_t stream = arena_hip_stream(app, hipStreamNonBlocking);
    float *device = arena_hip_scratch(app, stream, BYTES);
    double *pinned = arena_hip_pinned_scratch(app, stream, BYTES);
    float last = 0;
    OK(hipMemcpyWithStream(&last, device + BYTES / sizeof last - 1, sizeof last, hipMemcpyDeviceToHost,
                           stream));
    EXPECT(isnan(last) && isnan(pinned[BYTES / sizeof *pinned - 1]));
}

/* A late fill would overwrite the program's data. The block is large, so that its fill takes a while. */
SCENARIO(scratch_in_a_capture)
{
    const size_t count = (size_t)1 << 20;
    ARENA_SCOPE(app, NULL);
    hipStream_t stream = arena_hip_stream(app, hipStreamNonBlocking);
    float *last = arena_hip_pinned(app, sizeof *last, hipHostMallocDefault);
    OK(arena_hip_begin_capture(app, stream, hipStreamCaptureModeGlobal));
    float *device = arena_hip_scratch(app, stream, count * sizeof *device);
    EXPECT(arena_hip_end_capture(app, stream) != NULL);
    *last = 0;
    OK(hipMemcpyWithStream(last, device + count - 1, sizeof *last, hipMemcpyDeviceToHost, stream));
    EXPECT(isnan(*last));
}

static void hold(hipStream_t stream, hipError_t status, void *gate)
{
    (void)stream;
    (void)status;
    OK(sem_wait(gate));
}

/* There are more of them than hardware queues. */
SCENARIO(scratch_beside_held_streams)
{
    enum {
        STREAMS = 8
    };
    static sem_t gate;
    OK(sem_init(&gate, 0, 0));
    ARENA_SCOPE(app, NULL);
    hipStream_t streams[STREAMS];
    void *block = arena_hip_malloc(app, BYTES);
    for (int i = 0; i < STREAMS; i++)
        OK(fill(block, streams[i] = arena_hip_stream(app, hipStreamNonBlocking)));
    OK(hipDeviceSynchronize());
    for (int i = 0; i < STREAMS; i++)
        OK(hipStreamAddCallback(streams[i], hold, &gate, 0));
    EXPECT(arena_hip_scratch(app, streams[0], BYTES) != NULL);
    for (int i = 0; i < STREAMS; i++)
        OK(sem_post(&gate));
}

SCENARIO(scratch_on_an_unknown_stream)
{
    hipStream_t unknown = new_stream(hipStreamNonBlocking);
    {
        ARENA_SCOPE(scope, NULL);
        void *block = arena_hip_scratch(scope, arena_hip_stream(scope, 0), BYTES); /* line: scratch */
        OK(fill(block, broken ? unknown : arena_hip_borrow(scope, unknown)));
    }
    OK(hipStreamDestroy(unknown));
}

/* The runtime orders the null stream and a blocking one. */
SCENARIO(scratch_on_the_null_stream)
{
    ARENA_SCOPE(app, NULL);
    OK(fill(arena_hip_scratch(app, arena_hip_stream(app, broken ? hipStreamNonBlocking : 0), BYTES), NULL));
    OK(fill(arena_hip_scratch(app, hipStreamPerThread, BYTES), hipStreamPerThread));
}

SCENARIO(scratch_in_a_tied_graph)
{
    ARENA_SCOPE(app, NULL);
    hipStream_t stream = arena_hip_stream(app, hipStreamNonBlocking), other = new_stream(0);
    gpuscope_arena *capture = arena_begin(app);
    arena_hip_begin_capture(capture, stream, hipStreamCaptureModeGlobal);
    OK(fill(arena_hip_scratch(capture, stream, BYTES), stream));
    hipGraph_t graph = arena_hip_end_capture(capture, stream);
    hipGraphExec_t exec = arena_hip_graph_exec(app, graph);
    if (!broken)
        arena_hip_tie(capture, exec);
    OK(arena_end(capture));
    EXPECT((hipGraphLaunch(exec, other) == hipSuccess) == !broken);
    OK(hipStreamDestroy(other));
}
