#include "runtime.h"

#include <gpuscope/hip.h>

void *open_queue(gpuscope_arena *arena)
{
    arena_hip_context(arena, 0);
    return arena_hip_stream(arena, hipStreamNonBlocking);
}

void *open_foreign_queue(void)
{
    hipStream_t stream = NULL;
    return hipStreamCreate(&stream) == hipSuccess ? stream : NULL;
}

void close_foreign_queue(void *queue)
{
    (void)hipStreamDestroy(queue);
}

void *plain_block(gpuscope_arena *arena, void *queue)
{
    (void)queue;
    return arena_hip_malloc(arena, BLOCK_SIZE);
}

void *scratch_block(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_hip_scratch(arena, queue, size);
}

void fill(gpuscope_arena *arena, void *queue, void *block)
{
    arena_hip_try(arena, hipMemsetAsync(block, 0, BLOCK_SIZE, queue));
}

void acquire_many_kinds(gpuscope_arena *arena, void *queue)
{
    hipStream_t second = arena_hip_stream(arena, 0);
    fill(arena, second, scratch_block(arena, second, BLOCK_SIZE));
    scratch_block(arena, NULL, BLOCK_SIZE);
    scratch_block(arena, hipStreamPerThread, BLOCK_SIZE);
    arena_hip_event(arena, 0);
    arena_hip_managed(arena, BLOCK_SIZE);
    arena_hip_pinned(arena, BLOCK_SIZE, 0);
    arena_hip_pinned_scratch(arena, queue, BLOCK_SIZE);
    arena_hip_malloc_async(arena, queue, BLOCK_SIZE);
    const hipChannelFormatDesc format = {.x = 32, .f = hipChannelFormatKindFloat};
    const hipResourceDesc resource = {.resType = hipResourceTypeArray,
                                      .res.array.array = arena_hip_array(arena, &format, 8, 8, 0)};
    arena_hip_texture(arena, &resource, &(hipTextureDesc){0});

    arena_hip_begin_capture(arena, second, hipStreamCaptureModeRelaxed);
    gpuscope_arena *captured = arena_begin(arena);
    fill(captured, second, scratch_block(captured, second, BLOCK_SIZE));
    arena_end(captured);
    arena_hip_tie(arena, arena_hip_graph_exec(arena, arena_hip_end_capture(arena, second)));
}

void run_kernel(gpuscope_arena *arena, void *queue)
{
    hipFunction_t kernel = arena_hip_function(arena, arena_hip_module(arena, CODE_OBJECT), "mark");
    void *out = plain_block(arena, queue);
    arena_hip_try(arena, hipModuleLaunchKernel(kernel, 1, 1, 1, 16, 1, 1, 0, queue, (void *[]){&out}, NULL));
    arena_hip_try(arena, hipStreamSynchronize(queue));
}

bool leak_buffer(gpuscope_arena *arena, void *queue)
{
    (void)queue;
    void *memory;
    return arena_hip_try(arena, hipMalloc(&memory, BLOCK_SIZE));
}

bool leak_svm(gpuscope_arena *arena, void *queue)
{
    (void)queue;
    void *memory;
    return arena_hip_try(arena, hipMallocManaged(&memory, BLOCK_SIZE, hipMemAttachGlobal));
}

bool leak_module(gpuscope_arena *arena, void *queue)
{
    (void)queue;
    hipModule_t module;
    return arena_hip_try(arena, hipModuleLoad(&module, CODE_OBJECT));
}
