/* Overlaps copies and kernels: chunks of pinned memory take turns on several streams.
 *
 * Each chunk's scope ends while its work is still queued. Its scratch goes back to the stream's pool with no
 * wait, and the next chunk on that stream gets it again.
 *
 * Usage: hip_streams [CODE_OBJECT] */
#include "example.h"
#include "saxpy.h"

enum {
    STREAM_COUNT = 3,
    CHUNK_COUNT = 2 * STREAM_COUNT,
    CHUNK_LENGTH = 4096,
    LENGTH = CHUNK_COUNT * CHUNK_LENGTH
};

static const float a = 3;

static gpuscope_status enqueue_chunk(gpuscope_arena *app, hipStream_t stream, hipFunction_t saxpy,
                                     const float *x, float *y)
{
    ARENA_SCOPE(chunk, app);
    const size_t size = CHUNK_LENGTH * sizeof(float);
    float *device_x = arena_hip_scratch(chunk, stream, size);
    float *device_y = arena_hip_scratch(chunk, stream, size);
    arena_hip_try(chunk, hipMemcpyAsync(device_x, x, size, hipMemcpyHostToDevice, stream));
    arena_hip_try(chunk, hipMemcpyAsync(device_y, y, size, hipMemcpyHostToDevice, stream));
    arena_hip_try(chunk, launch_saxpy(saxpy, stream, device_y, a, device_x, device_y, CHUNK_LENGTH));
    arena_hip_try(chunk, hipMemcpyAsync(y, device_y, size, hipMemcpyDeviceToHost, stream));
    return arena_end(chunk);
}

int main(int argc, char **argv)
{
    ARENA_SCOPE(app, NULL);
    arena_hip_context(app, 0);
    hipModule_t module = arena_hip_module(app, argc > 1 ? argv[1] : CODE_OBJECT);
    hipFunction_t saxpy = arena_hip_function(app, module, "saxpy");
    hipStream_t streams[STREAM_COUNT];
    for (int i = 0; i < STREAM_COUNT; i++)
        streams[i] = arena_hip_stream(app, hipStreamNonBlocking);
    float *x = arena_hip_pinned(app, LENGTH * sizeof *x, hipHostMallocDefault);
    float *y = arena_hip_pinned(app, LENGTH * sizeof *y, hipHostMallocDefault);
    if (arena_status(app) != GPUSCOPE_OK)
        return exit_status(arena_end(app));

    static float expected[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        x[i] = (float)i;
        y[i] = (float)(i % 7);
        expected[i] = a * x[i] + y[i];
    }

    /* Stopping halfway is safe: the arena waits for the copies before the pinned memory goes. */
    for (size_t i = 0; i < CHUNK_COUNT && arena_status(app) == GPUSCOPE_OK; i++) {
        const size_t start = i * CHUNK_LENGTH;
        if (enqueue_chunk(app, streams[i % STREAM_COUNT], saxpy, x + start, y + start) != GPUSCOPE_OK)
            arena_fail(app, "stopped at chunk %zu", i);
    }
    for (int i = 0; i < STREAM_COUNT; i++)
        arena_hip_try(app, hipStreamSynchronize(streams[i]));

    check_result(app, y, expected, LENGTH);
    return exit_status(arena_end(app));
}
