#include "device.h"

#ifdef SIMULATED
const bool has_spy = true;
#else
const bool has_spy = false;
#endif
const char *const wait_call = "hipStreamSynchronize", *const fence_call = "hipEventRecord",
                  *const order_call = "hipStreamWaitEvent", *const poll_call = "hipEventQuery",
                  *const destroy_queue_call = "hipStreamDestroy";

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
    {"scratch memory", SCRATCH | DEVICE_ONLY, make_scratch, "hipFree", true, false},
    {"scratch pinned memory", SCRATCH | HOST_TOUCHES, make_pinned_scratch, "hipHostFree", true, false},
    {0},
};

const char *open_device(void)
{
    int count = 0;
    if (hipGetDeviceCount(&count) != hipSuccess || count == 0)
        return "there is no HIP device";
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

void finish(void *on)
{
    CHECK_EQUAL(hipStreamSynchronize(on), hipSuccess);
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
