/* Every way to give an arena a HIP resource. Captures are in graphs.c. */
#include "program.h"

enum {
    NEW_MEMORY = HIP | MEMORY | BUDGETED,
    ADOPTED_MEMORY = HIP | MEMORY | ADOPTED,
    VIEW = HIP | MEMORY | SHARES_HANDLE
};

#ifdef GPUSCOPE_CXX_SURFACES
/* This release of HIP declares it for C++ only. */
hipError_t hipCreateSurfaceObject(hipSurfaceObject_t *, const hipResourceDesc *) __asm__(
    "_Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc");
#else
hipError_t hipCreateSurfaceObject(hipSurfaceObject_t *,
                                  const hipResourceDesc *); /* NOLINT(readability-redundant-declaration) */
#endif

static const hipChannelFormatDesc channel = {8, 0, 0, 0, hipChannelFormatKindUnsigned};
static const hipTextureDesc sampling;

/* Makes `call`, which stores a new handle in `made`, and gives that to the adopter. */
#define ADOPTER(name, rule, traits, base_traits, type, call)                                                 \
    static type raw_##name(const request *it)                                                                \
    {                                                                                                        \
        (void)it;                                                                                            \
        type made = 0;                                                                                       \
        CHECK_EQUAL(call, hipSuccess);                                                                       \
        return made;                                                                                         \
    }                                                                                                        \
    KIND(name, rule, HIP | ADOPTED | (traits), base_traits, arena_##name(it->arena, raw_##name(it)))

#define OVER_ARRAY(it) (&(hipResourceDesc){.resType = hipResourceTypeArray, .res.array.array = (it)->base})

KIND(hip_context, HANDLE, HIP | CHOOSES_DEVICE | SHARES_HANDLE, 0, arena_hip_context(it->arena, it->device))
KIND(hip_stream, QUEUE, HIP, 0, arena_hip_stream(it->arena, hipStreamNonBlocking))
KIND(hip_event, HANDLE, HIP, 0, arena_hip_event(it->arena, 0))
KIND(hip_module, DEVICE, HIP, 0, arena_hip_module(it->arena, CODE_OBJECT))
KIND(hip_graph, HANDLE, HIP | HIP_GRAPH, 0, arena_hip_graph(it->arena))
KIND(hip_graph_exec, DEVICE, HIP, HIP_GRAPH, arena_hip_graph_exec(it->arena, it->base))
ADOPTER(hip_adopt_context, HANDLE, CHOOSES_DEVICE | SHARES_HANDLE, 0, hipCtx_t,
        hipCtxCreate(&made, 0, it->device))
ADOPTER(hip_adopt_stream, QUEUE, 0, 0, hipStream_t, hipStreamCreateWithFlags(&made, hipStreamNonBlocking))
ADOPTER(hip_adopt_event, HANDLE, 0, 0, hipEvent_t, hipEventCreate(&made))
ADOPTER(hip_adopt_module, DEVICE, 0, 0, hipModule_t, hipModuleLoad(&made, CODE_OBJECT))
ADOPTER(hip_adopt_graph, HANDLE, HIP_GRAPH, 0, hipGraph_t, hipGraphCreate(&made, 0))
ADOPTER(hip_adopt_graph_exec, DEVICE, 0, HIP_GRAPH, hipGraphExec_t,
        hipGraphInstantiateWithFlags(&made, it->base, 0))

static const void *code_image(void)
{
    static _Alignas(16) char image[1 << 20];
    FILE *file = image[0] ? NULL : fopen(CODE_OBJECT, "rb");
    if (file) {
        CHECK(fread(image, 1, sizeof image, file) < sizeof image);
        fclose(file);
    }
    return image;
}

KIND(hip_module_from_memory, DEVICE, HIP, 0, arena_hip_module_from_memory(it->arena, code_image()))

static void *raw_async_memory(const request *it)
{
    void *made = NULL;
    CHECK_EQUAL(hipMallocAsync(&made, it->size, it->queue), hipSuccess);
    return made;
}

KIND(hip_malloc, DEVICE, NEW_MEMORY | HIP_LINEAR, 0, arena_hip_malloc(it->arena, it->size))
KIND(hip_managed, DEVICE, NEW_MEMORY, 0, arena_hip_managed(it->arena, it->size))
KIND(hip_pitched, DEVICE, NEW_MEMORY, 0, arena_hip_pitched(it->arena, &(size_t){0}, 256, it->size / 256))
KIND(hip_pinned, DEVICE, NEW_MEMORY, 0, arena_hip_pinned(it->arena, it->size, 0))
KIND(hip_array, DEVICE, NEW_MEMORY | HIP_ARRAY, 0, arena_hip_array(it->arena, &channel, it->size, 0, 0))
KIND(hip_register, PROGRAMS_MEMORY, HIP | MEMORY, 0, arena_hip_register(it->arena, it->host, it->size, 0))
KIND(hip_scratch, SCRATCH, NEW_MEMORY | TAKES_QUEUE, 0, arena_hip_scratch(it->arena, it->queue, it->size))
KIND(hip_pinned_scratch, SCRATCH, NEW_MEMORY | TAKES_QUEUE | HOST_TOUCHES, 0,
     arena_hip_pinned_scratch(it->arena, it->queue, it->size))
KIND(hip_malloc_async, SCRATCH, NEW_MEMORY | TAKES_QUEUE | STREAM_ORDERED, 0,
     arena_hip_malloc_async(it->arena, it->queue, it->size))
KIND(hip_adopt_async, SCRATCH, ADOPTED_MEMORY | TAKES_QUEUE | STREAM_ORDERED, 0,
     arena_hip_adopt_async(it->arena, it->queue, raw_async_memory(it)))
ADOPTER(hip_adopt_memory, DEVICE, MEMORY | HIP_LINEAR, 0, void *, hipMalloc(&made, it->size))
ADOPTER(hip_adopt_pinned, DEVICE, MEMORY, 0, void *, hipHostMalloc(&made, it->size, 0))
ADOPTER(hip_adopt_registered, PROGRAMS_MEMORY, MEMORY, 0, void *,
        hipHostRegister(made = it->host, it->size, 0))
ADOPTER(hip_adopt_array, DEVICE, MEMORY | HIP_ARRAY, 0, hipArray_t,
        hipMallocArray(&made, &channel, it->size, 0, 0))

KIND(hip_own, CUSTOM, ADOPTED_MEMORY, 0, arena_hip_own(it->arena, it->host, check_idle, .size = it->size))
KIND(hip_own_for_all_queues, PROGRAMS_MEMORY, ADOPTED_MEMORY, 0,
     arena_hip_own(it->arena, it->host, check_idle, .after = GPUSCOPE_AFTER_ALL_QUEUES))

static hipTextureObject_t linear_texture(const request *it)
{
    const hipResourceDesc resource = {.resType = hipResourceTypeLinear,
                                      .res.linear = {it->base, channel, 128}};
    return arena_hip_texture(it->arena, &resource, &sampling);
}

KIND(hip_texture, DEVICE, VIEW, HIP_ARRAY, arena_hip_texture(it->arena, OVER_ARRAY(it), &sampling))
KIND(hip_linear_texture, DEVICE, VIEW, HIP_LINEAR, linear_texture(it))
KIND(hip_surface, DEVICE, VIEW, HIP_ARRAY, arena_hip_surface(it->arena, OVER_ARRAY(it)))
ADOPTER(hip_adopt_texture, DEVICE, VIEW, HIP_ARRAY, hipTextureObject_t,
        hipCreateTextureObject(&made, OVER_ARRAY(it), &sampling, NULL))

/* It cannot tell its array, so the two stay together in a child of their own. */
static hipSurfaceObject_t adopt_surface(const request *it)
{
    gpuscope_arena *child = arena_begin(it->arena);
    const request over = {.base = arena_hip_array(child, &channel, it->size, 0, 0)};
    hipSurfaceObject_t made = 0;
    if (over.base && CHECK_EQUAL(hipCreateSurfaceObject(&made, OVER_ARRAY(&over)), hipSuccess)) {
        CHECK(arena_hip_adopt_surface(child, made));
        CHECK_EQUAL(arena_move_all(child, it->arena), GPUSCOPE_OK);
    }
    arena_end(child);
    return made;
}

KIND(hip_adopt_surface, DEVICE, ADOPTED_MEMORY | SHARES_HANDLE, 0, adopt_surface(it))
