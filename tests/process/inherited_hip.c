#include "child.h"
#include "inherited.h"

#include <gpuscope/hip.h>

/* A call that is refused never looks at a handle, so `any` stands for one of each type. */
static void try_constructors(gpuscope_arena *arena, hipStream_t stream, void *any)
{
    REQUIRE(!arena_hip_context(arena, 0));
    REQUIRE(arena_hip_device(arena, 0) == GPUSCOPE_INVALID);
    REQUIRE(!arena_hip_stream(arena, 0));
    REQUIRE(arena_hip_borrow(arena, stream) == stream);
    REQUIRE(!arena_hip_event(arena, 0));
    REQUIRE(!arena_hip_module(arena, CODE_OBJECT));
    REQUIRE(!arena_hip_module_from_memory(arena, any));
    REQUIRE(!arena_hip_function(arena, any, "name"));
    REQUIRE(arena_hip_begin_capture(arena, stream, hipStreamCaptureModeGlobal) == GPUSCOPE_INVALID);
    REQUIRE(!arena_hip_end_capture(arena, stream));
    REQUIRE(!arena_hip_graph(arena));
    REQUIRE(!arena_hip_graph_exec(arena, any));
    REQUIRE(arena_hip_tie(arena, any) == GPUSCOPE_INVALID);
    REQUIRE(!arena_hip_try(arena, hipStreamSynchronize(stream)));
}

static void try_memory(gpuscope_arena *arena, hipStream_t stream, void *any)
{
    const hipChannelFormatDesc format = {.x = 32, .f = hipChannelFormatKindFloat};
    const hipResourceDesc resource = {.resType = hipResourceTypeArray, .res.array.array = any};
    size_t pitch;
    REQUIRE(!arena_hip_malloc(arena, 64));
    REQUIRE(!arena_hip_managed(arena, 64));
    REQUIRE(!arena_hip_pitched(arena, &pitch, 8, 8));
    REQUIRE(!arena_hip_pinned(arena, 64, 0));
    REQUIRE(!arena_hip_register(arena, &pitch, sizeof pitch, 0));
    REQUIRE(!arena_hip_malloc_async(arena, stream, 64));
    REQUIRE(!arena_hip_scratch(arena, stream, 64));
    REQUIRE(!arena_hip_scratch(arena, NULL, 64));
    REQUIRE(!arena_hip_pinned_scratch(arena, stream, 64));
    REQUIRE(!arena_hip_array(arena, &format, 8, 8, 0));
    REQUIRE(!arena_hip_texture(arena, &resource, &(hipTextureDesc){0}));
    REQUIRE(!arena_hip_surface(arena, &resource));
    REQUIRE(arena_hip_release_texture(arena, (hipTextureObject_t)any) == GPUSCOPE_INVALID);
    REQUIRE(arena_hip_release_surface(arena, (hipSurfaceObject_t)any) == GPUSCOPE_INVALID);
}

static void try_adopting(gpuscope_arena *arena, hipStream_t stream, void *any)
{
    REQUIRE(!arena_hip_adopt_context(arena, any));
    REQUIRE(!arena_hip_adopt_stream(arena, stream));
    REQUIRE(!arena_hip_adopt_event(arena, any));
    REQUIRE(!arena_hip_adopt_module(arena, any));
    REQUIRE(!arena_hip_adopt_memory(arena, any));
    REQUIRE(!arena_hip_adopt_pinned(arena, any));
    REQUIRE(!arena_hip_adopt_registered(arena, any));
    REQUIRE(!arena_hip_adopt_async(arena, stream, any));
    REQUIRE(!arena_hip_adopt_array(arena, any));
    REQUIRE(!arena_hip_adopt_texture(arena, (hipTextureObject_t)any));
    REQUIRE(!arena_hip_adopt_surface(arena, (hipSurfaceObject_t)any));
    REQUIRE(!arena_hip_adopt_graph(arena, any));
    REQUIRE(!arena_hip_adopt_graph_exec(arena, any));
}

void try_every_runtime_call(gpuscope_arena *arena, void *queue, void *block)
{
    try_constructors(arena, queue, block);
    try_memory(arena, queue, block);
    try_adopting(arena, queue, block);
}
