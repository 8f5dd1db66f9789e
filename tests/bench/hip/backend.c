/* Opens HIP's device 0, and gives the sections its memory, streams, modules and fences. */
#include "runtime.h"

#include <stdlib.h>

hip_runtime hip;

static void launch(hipStream_t stream, hipFunction_t kernel, void *first, uint32_t second)
{
    void *arguments[] = {first, &second};
    CHECK(hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
}

static void stamp(void *stream, void *block, uint32_t value)
{
    launch(stream, hip.stamp, &block, value);
}

static void stamp_all(void *stream, void *const *blocks, uint32_t value)
{
    launch(stream, hip.stamp_all, (void *)blocks, value);
}

static void spin(void *stream, void *block, uint32_t steps)
{
    launch(stream, hip.spin, &block, steps);
}

static void finish(void *stream)
{
    CHECK(hipStreamSynchronize(stream));
}

/* HIP submits work at once. */
static void flush(void *stream)
{
    (void)stream;
}

static void upload(void *stream, void *block, const void *source, size_t size)
{
    CHECK(hipMemcpyAsync(block, source, size, hipMemcpyHostToDevice, stream));
}

static void *device_scratch(gpuscope_arena *arena, void *stream, size_t size)
{
    return arena_hip_scratch(arena, stream, size);
}

static void *plain_device(gpuscope_arena *arena, void *stream, size_t size)
{
    (void)stream;
    return arena_hip_malloc(arena, size);
}

static void *create_device(size_t size)
{
    void *block;
    return hipMalloc(&block, size) == hipSuccess ? block : NULL;
}

static void free_device(void *block)
{
    CHECK(hipFree(block));
}

static uint32_t read_device(void *stream, void *block)
{
    uint32_t value;
    finish(stream);
    CHECK(hipMemcpy(&value, block, sizeof value, hipMemcpyDeviceToHost));
    return value;
}

static void fill(void *stream, void *block, size_t size)
{
    CHECK(hipMemsetAsync(block, 1, size, stream));
}

const memory_kind device_kind = {"device memory", DEVICE_MEMORY, false,  device_scratch,
                                 plain_device,    create_device, finish, free_device,
                                 stamp,           read_device,   fill};

static void *pinned_scratch(gpuscope_arena *arena, void *stream, size_t size)
{
    return arena_hip_pinned_scratch(arena, stream, size);
}

static void *plain_pinned(gpuscope_arena *arena, void *stream, size_t size)
{
    (void)stream;
    return arena_hip_pinned(arena, size, hipHostMallocDefault);
}

static void *create_pinned(size_t size)
{
    void *block;
    return hipHostMalloc(&block, size, hipHostMallocDefault) == hipSuccess ? block : NULL;
}

static void free_pinned(void *block)
{
    CHECK(hipHostFree(block));
}

static uint32_t read_pinned(void *stream, void *block)
{
    finish(stream);
    return *(uint32_t *)block;
}

const memory_kind pinned_kind = {"pinned memory", PINNED_MEMORY, true,   pinned_scratch,
                                 plain_pinned,    create_pinned, finish, free_pinned,
                                 stamp,           read_pinned,   NULL};

static void enter(gpuscope_arena *root)
{
    arena_hip_context(root, 0);
}

static unsigned stream_flags = hipStreamNonBlocking;

static void use_blocking_streams(bool blocking)
{
    stream_flags = blocking ? hipStreamDefault : hipStreamNonBlocking;
}

static void *own_stream(gpuscope_arena *arena)
{
    return arena_hip_stream(arena, stream_flags);
}

static void borrow(gpuscope_arena *arena, void *stream)
{
    arena_hip_borrow(arena, stream);
}

static void *create_stream(void)
{
    hipStream_t stream;
    return hipStreamCreateWithFlags(&stream, stream_flags) == hipSuccess ? stream : NULL;
}

static void destroy_stream(void *stream)
{
    CHECK(hipStreamDestroy(stream));
}

static void own_module(gpuscope_arena *arena)
{
    arena_hip_module_from_memory(arena, hip.image);
}

static void *create_module(void)
{
    hipModule_t module;
    return hipModuleLoadData(&module, hip.image) == hipSuccess ? module : NULL;
}

static void destroy_module(void *module)
{
    CHECK(hipModuleUnload(module));
}

static void *own_event(gpuscope_arena *arena)
{
    return arena_hip_event(arena, hipEventDisableTiming);
}

/* Careful code makes its events once. */
static hipEvent_t spare_events[64];
static size_t spare_count;

static void *fence(void *stream)
{
    hipEvent_t event;
    if (spare_count > 0)
        event = spare_events[--spare_count];
    else
        CHECK(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    CHECK(hipEventRecord(event, stream));
    return event;
}

static bool has_passed(void *event)
{
    return hipEventQuery(event) == hipSuccess;
}

static void await(void *event)
{
    CHECK(hipEventSynchronize(event));
    if (spare_count < COUNT(spare_events))
        spare_events[spare_count++] = event;
    else
        CHECK(hipEventDestroy(event));
}

static size_t used_memory(void)
{
    size_t free_bytes, total;
    CHECK(hipMemGetInfo(&free_bytes, &total));
    return total - free_bytes;
}

bench_backend backend = {
    .name = "HIP",
    .is_gpu = !ON_DOUBLE,
    .is_double = ON_DOUBLE,
    .kinds = {&device_kind, &pinned_kind},
    .kind_count = 2,
    .workload_kinds = {&device_kind},
    .peers = {{"PyTorch", "pytorch", 1U << DEVICE_MEMORY, true, NULL},
              {"PyTorch, expandable", "pytorch", 1U << DEVICE_MEMORY, true, "expandable_segments:True"},
              {"CUB", "cub", 1U << DEVICE_MEMORY, true, NULL},
              {"hipMallocAsync", "malloc-async", 1U << DEVICE_MEMORY, true, NULL}},
    .used_memory = used_memory,
    .enter = enter,
    .queue = own_stream,
    .borrow = borrow,
    .use_blocking_queues = use_blocking_streams,
    .create_queue = create_stream,
    .destroy_queue = destroy_stream,
    .flush = flush,
    .finish = finish,
    .host = plain_pinned,
    .staging = plain_pinned,
    .upload = upload,
    .code = own_module,
    .create_code = create_module,
    .destroy_code = destroy_module,
    .event = own_event,
    .fence = fence,
    .has_passed = has_passed,
    .await = await,
    .stamp_all = stamp_all,
    .spin = spin,
};

/* PTX is text, so the image ends with a zero. */
static void *read_code_object(void)
{
    FILE *file = fopen(CODE_OBJECT, "rb");
    const long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (size <= 0 || fseek(file, 0, SEEK_SET) != 0)
        die("cannot read %s", CODE_OBJECT);
    void *image = need(calloc((size_t)size + 1, 1));
    if (fread(image, (size_t)size, 1, file) != 1)
        die("cannot read %s", CODE_OBJECT);
    fclose(file);
    return image;
}

bool open_backend(void)
{
    int count = 0, version = 0;
    if (hipGetDeviceCount(&count) != hipSuccess || count == 0)
        return false;
    char name[128];
    size_t free_bytes;
    CHECK(hipSetDevice(0));
    CHECK(hipMemGetInfo(&free_bytes, &backend.memory));
    CHECK(hipDeviceGetName(name, sizeof name, 0));
    CHECK(hipRuntimeGetVersion(&version));
    snprintf(backend.device, sizeof backend.device, "%s, runtime %d", name, version);

    hip.image = read_code_object();
    CHECK(hipModuleLoadData(&hip.module, hip.image));
    CHECK(hipModuleGetFunction(&hip.stamp, hip.module, "stamp"));
    CHECK(hipModuleGetFunction(&hip.stamp_all, hip.module, "stamp_all"));
    CHECK(hipModuleGetFunction(&hip.spin, hip.module, "spin"));
    return true;
}

void close_backend(void)
{
    while (spare_count > 0)
        CHECK(hipEventDestroy(spare_events[--spare_count]));
    CHECK(hipDeviceSynchronize());
    destroy_module(hip.module);
    free(hip.image);
}
