/* What the stress tests do with HIP, but for the kinds in random/hip_kinds.c. */
#include "stress.h"

static void *make_hip_memory(int type, gpuscope_arena *arena, void *queue, size_t size)
{
    const hipChannelFormatDesc channel = {8, 0, 0, 0, hipChannelFormatKindUnsigned};
    switch (type) {
    case 8:
        return arena_hip_malloc(arena, size);
    case 9:
        return arena_hip_managed(arena, size);
    case 10:
        return arena_hip_pinned(arena, size, 0);
    case 11:
        return arena_hip_array(arena, &channel, size, 0, 0);
    case 12:
        return arena_hip_malloc_async(arena, queue, size);
    case HIP_SCRATCH_TYPE:
        return arena_hip_scratch(arena, queue, size);
    default:
        return arena_hip_pinned_scratch(arena, queue, size);
    }
}

static void use_textures(gpuscope_arena *root)
{
    static _Alignas(4096) char host[4096];
    ARENA_SCOPE(scope, root);
    const hipTextureDesc sampling = {0};
    hipResourceDesc resource = {.resType = hipResourceTypeArray};
    hipTextureObject_t texture = 0;
    size_t pitch;
    resource.res.array.array = make_memory(11, scope, NULL, KiB);
    arena_hip_texture(scope, &resource, &sampling);
    arena_hip_surface(scope, &resource);
    if (arena_hip_try(scope, hipCreateTextureObject(&texture, &resource, &sampling, NULL)))
        arena_hip_adopt_texture(scope, texture);
    touch(scope, NULL, arena_hip_pitched(scope, &pitch, 16, 16), 0);
    touch(scope, NULL, arena_hip_register(scope, host, sizeof host, 0), 0);
    arena_hip_function(scope, arena_hip_module(scope, CODE_OBJECT), "write_late");
    arena_hip_event(scope, 0);
}

static void adopt_hip(gpuscope_arena *root)
{
    ARENA_SCOPE(scope, root);
    void *memory = NULL;
    hipStream_t stream = NULL;
    hipModule_t module = NULL;
    hipCtx_t context = NULL;
    if (arena_hip_try(scope, hipCtxCreate(&context, 0, 0)))
        arena_hip_adopt_context(scope, context);
    if (arena_hip_try(scope, hipStreamCreate(&stream)))
        stream = arena_hip_adopt_stream(scope, stream);
    if (arena_hip_try(scope, hipMalloc(&memory, KiB))) {
        sim_touch(NULL, memory, 0);
        arena_hip_adopt_memory(scope, memory);
    }
    if (arena_hip_create(scope, memory, hipMalloc(&memory, KiB), hipFree, .size = KiB, .stream = stream))
        touch(scope, stream, memory, 0);
    if (arena_hip_try(scope, hipMallocAsync(&memory, KiB, stream)))
        arena_hip_adopt_async(scope, stream, memory);
    if (arena_hip_try(scope, hipModuleLoad(&module, CODE_OBJECT)))
        arena_hip_adopt_module(scope, module);
}

static void use_graphs(gpuscope_arena *root, hipStream_t stream)
{
    ARENA_SCOPE(owner, root);
    ARENA_SCOPE(capture, owner);
    if (arena_hip_begin_capture(capture, stream, hipStreamCaptureModeGlobal) == GPUSCOPE_OK) {
        ARENA_SCOPE(scope, capture);
        touch(scope, stream, arena_hip_scratch(scope, stream, KiB), 0);
    }
    hipGraph_t graph = arena_hip_end_capture(capture, stream);
    hipGraphExec_t exec = arena_hip_graph_exec(capture, graph);
    arena_hip_tie(capture, graph);
    arena_hip_try(capture, hipGraphLaunch(exec, stream));
    arena_hip_graph(capture);
    arena_move_all(capture, owner);
}

static void use_all_of_hip(gpuscope_arena *root, void (*step)(void))
{
    arena_hip_context(root, 0);
    void *streams[] = {arena_hip_stream(root, hipStreamNonBlocking), arena_hip_stream(root, 0)};
    if (arena_status(root) != GPUSCOPE_OK)
        return;
    use_textures(root);
    adopt_hip(root);
    step();
    run_frames(root, true, streams, step);
    use_graphs(root, streams[0]);
    step();
    ARENA_SCOPE(other, root);
    arena_hip_device(other, 1);
    touch(other, hipStreamPerThread, arena_hip_scratch(other, hipStreamPerThread, KiB), 0);
    touch(other, NULL, arena_hip_malloc(other, KiB), 0);
}

static void set_device(int device)
{
    hipSetDevice(device);
}

static void hold_device(gpuscope_arena *arena, int device)
{
    arena_hip_device(arena, device);
}

static void *make_stream(gpuscope_arena *arena)
{
    return arena_hip_stream(arena, hipStreamNonBlocking);
}

static void *make_foreign_stream(void)
{
    hipStream_t stream = NULL;
    hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
    return stream;
}

static void *borrow(gpuscope_arena *arena, void *stream)
{
    return arena_hip_borrow(arena, stream);
}

static void adopt_stream(gpuscope_arena *arena, void *stream)
{
    arena_hip_adopt_stream(arena, stream);
}

static void finish(void *stream)
{
    CHECK_EQUAL(hipStreamSynchronize(stream), hipSuccess);
}

static gpuscope_status begin_capture(gpuscope_arena *arena, void *stream, bool is_global)
{
    return arena_hip_begin_capture(arena, stream,
                                   is_global ? hipStreamCaptureModeGlobal : hipStreamCaptureModeThreadLocal);
}

static void *end_capture(gpuscope_arena *arena, void *stream)
{
    return arena_hip_end_capture(arena, stream);
}

static void *graph_exec(gpuscope_arena *arena, void *graph)
{
    return arena_hip_graph_exec(arena, graph);
}

static gpuscope_status tie(gpuscope_arena *arena, void *graph)
{
    return arena_hip_tie(arena, graph);
}

static bool launch(void *exec, void *stream)
{
    return hipGraphLaunch(exec, stream) == hipSuccess;
}

static bool try_failing_call(gpuscope_arena *arena)
{
    return arena_hip_try(arena, hipErrorOutOfMemory);
}

static void *adopt_memory(gpuscope_arena *arena, void *memory)
{
    return arena_hip_adopt_memory(arena, memory);
}

const hip_calls *const hip = &(const hip_calls){
    .use_all = use_all_of_hip,
    .memory = make_hip_memory,
    .set_device = set_device,
    .hold_device = hold_device,
    .stream = make_stream,
    .foreign_stream = make_foreign_stream,
    .per_thread_stream = hipStreamPerThread,
    .borrow = borrow,
    .adopt_stream = adopt_stream,
    .finish = finish,
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .graph_exec = graph_exec,
    .tie = tie,
    .launch = launch,
    .try_failing_call = try_failing_call,
    .adopt_memory = adopt_memory,
};
