#include "hip_device.h"

#include <pthread.h>

#ifdef SIMULATED
const bool has_spy = true;
#else
const bool has_spy = false;
#endif
const char *const wait_call = "hipStreamSynchronize", *const fence_call = "hipEventRecord",
                  *const order_call = "hipStreamWaitEvent", *const poll_call = "hipEventQuery",
                  *const destroy_queue_call = "hipStreamDestroy";

hip_quirks runtime;
int device_count;
bool has_peer = true;

static uint64_t waits_at_mark;

static void *make_device(gpuscope_arena *arena, void *on, size_t size)
{
    (void)on;
    return arena_hip_malloc(arena, size);
}

static void *make_managed(gpuscope_arena *arena, void *on, size_t size)
{
    (void)on;
    return arena_hip_managed(arena, size);
}

static void *make_pinned(gpuscope_arena *arena, void *on, size_t size)
{
    (void)on;
    return arena_hip_pinned(arena, size, 0);
}

static void *make_scratch(gpuscope_arena *arena, void *on, size_t size)
{
    return arena_hip_scratch(arena, on, size);
}

static void *make_pinned_scratch(gpuscope_arena *arena, void *on, size_t size)
{
    return arena_hip_pinned_scratch(arena, on, size);
}

memory_type memory_types[] = {
    {"device memory", PLAIN | WAITS, make_device, "hipFree", true, false},
    {"managed memory", PLAIN | WAITS, make_managed, "hipFree", true, false},
    {"pinned memory", PLAIN | WAITS, make_pinned, "hipHostFree", true, false},
    {"scratch memory", SCRATCH | CARVED | DEVICE_ONLY, make_scratch, "hipFree", true, false},
    {"scratch pinned memory", SCRATCH | CARVED | HOST_TOUCHES, make_pinned_scratch, "hipHostFree", true,
     false},
    {0},
};

const char *open_device(void)
{
    if (hipGetDeviceCount(&device_count) != hipSuccess || device_count == 0)
        return "there is no HIP device";
#ifdef __HIP_PLATFORM_NVIDIA__
    runtime = quirks_of(CUDA);
#else
    int version = 0;
    CHECK_EQUAL(hipRuntimeGetVersion(&version), hipSuccess);
    runtime = quirks_of(version / 100000);
#endif
#ifndef SIMULATED
    prepare_work();
#endif
    return NULL;
}

void *new_queue(gpuscope_arena *arena)
{
    return arena_hip_stream(arena, hipStreamNonBlocking);
}

void *adopt_queue(gpuscope_arena *arena, void *raw)
{
    return arena_hip_adopt_stream(arena, raw);
}

void borrow(gpuscope_arena *arena, void *any_queue)
{
    arena_hip_borrow(arena, any_queue);
}

void *raw_queue(void)
{
    hipStream_t stream = NULL;
    CHECK_EQUAL(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), hipSuccess);
    return stream;
}

void destroy_raw_queue(void *raw)
{
    finish(raw);
    CHECK_EQUAL(hipStreamDestroy(raw), hipSuccess);
}

void *raw_memory(size_t size)
{
    void *memory = NULL;
    CHECK_EQUAL(hipMalloc(&memory, size), hipSuccess);
    return memory;
}

void free_raw_memory(void *memory)
{
    CHECK_EQUAL(hipFree(memory), hipSuccess);
}

void *adopt_memory(gpuscope_arena *arena, void *memory, size_t size)
{
    (void)size;
    return arena_hip_adopt_memory(arena, memory);
}

void make_memory_at(const char *site, gpuscope_arena *arena, void *on)
{
    CHECK(gpuscope_hip_malloc(site, arena, KiB) && gpuscope_hip_scratch(site, arena, on, KiB));
}

void finish(void *on)
{
    CHECK_EQUAL(hipStreamSynchronize(on), hipSuccess);
}

bool try_and_fail(gpuscope_arena *arena)
{
    return arena_hip_try(arena, hipErrorInvalidValue);
}

bool try_to_finish(gpuscope_arena *arena, void *on)
{
    return arena_hip_try(arena, hipStreamSynchronize(on));
}

void mark(void)
{
    spy_reset();
    waits_at_mark = counters().waits;
}

size_t waits_since_mark(void)
{
    if (!has_spy)
        return counters().waits - waits_at_mark;
    return spy_count("hipStreamSynchronize") + spy_count("hipDeviceSynchronize") +
           spy_count("hipEventSynchronize");
}

size_t calls_since_mark(void)
{
    return spy_count(NULL) - spy_count("hipStreamIsCapturing");
}

size_t fences_since_mark(void)
{
    return spy_count(fence_call);
}

hipStreamCaptureStatus capture_status(hipStream_t stream)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    CHECK_EQUAL(hipStreamIsCapturing(stream, &status), hipSuccess);
    return status;
}

void fork_capture(hipStream_t origin, hipStream_t fork, void *memory)
{
    /* AMD's runtime writes to a captured event when the capture ends, so each test's must outlive that. */
    hipEvent_t event = arena_hip_event(app, hipEventDisableTiming);
    CHECK(!hipEventRecord(event, origin) && !hipStreamWaitEvent(fork, event, 0));
    CHECK(!hipMemsetAsync(memory, 1, HALF, origin) && !hipMemsetAsync((char *)memory + HALF, 2, HALF, fork));
}

static struct {
    pthread_t thread;
    pthread_barrier_t turn;
    gpuscope_arena *arena;
    hipStream_t stream;
    hipGraph_t graph;
} elsewhere;

static void *capture_until_told(void *unused)
{
    CHECK_EQUAL(arena_hip_begin_capture(elsewhere.arena, elsewhere.stream, hipStreamCaptureModeGlobal),
                GPUSCOPE_OK);
    pthread_barrier_wait(&elsewhere.turn);
    pthread_barrier_wait(&elsewhere.turn);
    elsewhere.graph = arena_hip_end_capture(elsewhere.arena, elsewhere.stream);
    return unused;
}

void begin_capture_elsewhere(gpuscope_arena *arena, hipStream_t stream)
{
    elsewhere.arena = arena;
    elsewhere.stream = stream;
    pthread_barrier_init(&elsewhere.turn, NULL, 2);
    pthread_create(&elsewhere.thread, NULL, capture_until_told, NULL);
    pthread_barrier_wait(&elsewhere.turn);
}

hipGraph_t end_capture_elsewhere(void)
{
    pthread_barrier_wait(&elsewhere.turn);
    pthread_join(elsewhere.thread, NULL);
    pthread_barrier_destroy(&elsewhere.turn);
    CHECK(elsewhere.graph);
    return elsewhere.graph;
}

bool came_before(const char *first, const char *second)
{
    return !has_spy ||
           (spy_find(first, NULL, 0) >= 0 && spy_find(first, NULL, 0) < spy_find(second, NULL, 0));
}
