/* HIP's calls. By hand has the same wait before a free, on an idle device. */
#include "calls.h"
#include "runtime.h"

#include <stdlib.h>

#define LARGEST (16 * MIB)

/* What the calls work on. The root owns all but the foreign stream and the host memory. */
static hipStream_t stream, foreign_stream;
static hipGraph_t graph;
static hipResourceDesc resource = {.resType = hipResourceTypeArray};
static void *host;

static const hipChannelFormatDesc format = {32, 0, 0, 0, hipChannelFormatKindFloat};
static const hipTextureDesc sampling;

/* Defines `name(size)`, which returns what `call` stores in `made`. */
#define MAKER(name, type, call)                                                                              \
    static type name(size_t size)                                                                            \
    {                                                                                                        \
        type made;                                                                                           \
        (void)size;                                                                                          \
        CHECK(call);                                                                                         \
        return made;                                                                                         \
    }

MAKER(new_event, hipEvent_t, hipEventCreateWithFlags(&made, hipEventDisableTiming))
MAKER(new_module, hipModule_t, hipModuleLoad(&made, CODE_OBJECT))
MAKER(new_function, hipFunction_t, hipModuleGetFunction(&made, hip.module, "stamp"))
MAKER(new_managed, void *, hipMallocManaged(&made, size, hipMemAttachGlobal))
MAKER(new_pitched, void *, hipMallocPitch(&made, &(size_t){0}, image_width(size) * 4, image_height(size)))
MAKER(new_async, void *, hipMallocAsync(&made, size, stream))
MAKER(new_array, hipArray_t, hipMallocArray(&made, &format, image_width(size), image_height(size), 0))
MAKER(new_texture, hipTextureObject_t, hipCreateTextureObject(&made, &resource, &sampling, NULL))
MAKER(new_graph, hipGraph_t, hipGraphCreate(&made, 0))
MAKER(new_exec, hipGraphExec_t, hipGraphInstantiateWithFlags(&made, graph, 0))
MAKER(end_capture, hipGraph_t, hipStreamEndCapture(stream, &made))

#define AFTER_WAIT(release, handle)                                                                          \
    __extension__({                                                                                          \
        __typeof__(handle) made = handle;                                                                    \
        CHECK(hipDeviceSynchronize());                                                                       \
        CHECK(release(made));                                                                                \
    })

static void *registered(size_t size)
{
    CHECK(hipHostRegister(host, size, hipHostRegisterDefault));
    return host;
}

static void switch_device(void)
{
    int before;
    CHECK(hipGetDevice(&before));
    CHECK(hipSetDevice(0));
    CHECK(hipSetDevice(before));
}

static void drop_stream(hipStream_t dropped)
{
    backend.finish(dropped);
    backend.destroy_queue(dropped);
}

static void capture(gpuscope_arena *scope, bool ties)
{
    arena_hip_begin_capture(scope, stream, hipStreamCaptureModeGlobal);
    hipGraph_t captured = arena_hip_end_capture(scope, stream);
    if (ties)
        arena_hip_tie(scope, captured);
}

static void capture_by_hand(void)
{
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    CHECK(hipGraphDestroy(end_capture(0)));
}

/* clang-format off */
/* A constructor, and the adopter of the same kind, against one cycle by hand. */
#define OWNING(X, name, adopter, sizes, construct, make, release) \
    X(hip_##name, sizes, construct, release(make)) \
    X(hip_adopt_##adopter, sizes, arena_hip_adopt_##adopter(scope, make), release(make))
#define UNLOAD(module) AFTER_WAIT(hipModuleUnload, module)
#define FREE(memory) AFTER_WAIT(hipFree, memory)
#define FREE_PINNED(memory) AFTER_WAIT(hipHostFree, memory)
#define UNREGISTER(memory) AFTER_WAIT(hipHostUnregister, memory)
#define FREE_ARRAY(array) AFTER_WAIT(hipFreeArray, array)
#define DESTROY_TEXTURE(texture) AFTER_WAIT(hipDestroyTextureObject, texture)
#define DESTROY_SURFACE(surface) AFTER_WAIT(hipDestroySurfaceObject, surface)
#define DESTROY_EXEC(exec) AFTER_WAIT(hipGraphExecDestroy, exec)

#define HIP_CALLS(X) \
    X(hip_try, UNSIZED, arena_hip_try(scope, hipGetDevice(&(int){0})), hipGetDevice(&(int){0})) \
    X(hip_launch, UNSIZED, arena_hip_launch(scope, (void)0), hipGetLastError()) \
    X(hip_own, UNSIZED, arena_hip_own(scope, new_event(0), hipEventDestroy, .stream = stream), \
      (hipStreamSynchronize(stream), hipEventDestroy(new_event(0)))) \
    X(hip_context, UNSIZED, arena_hip_context(scope, 0), switch_device()) \
    X(hip_device, UNSIZED, arena_hip_device(scope, 0), switch_device()) \
    OWNING(X, stream, stream, UNSIZED, backend.queue(scope), backend.create_queue(), drop_stream) \
    X(hip_borrow, UNSIZED, arena_hip_borrow(scope, foreign_stream), 0) \
    OWNING(X, event, event, UNSIZED, backend.event(scope), new_event(0), hipEventDestroy) \
    OWNING(X, module, module, UNSIZED, arena_hip_module(scope, CODE_OBJECT), new_module(0), UNLOAD) \
    X(hip_module_from_memory, UNSIZED, backend.code(scope), UNLOAD(backend.create_code())) \
    X(hip_function, UNSIZED, arena_hip_function(scope, hip.module, "stamp"), new_function(0)) \
    OWNING(X, malloc, memory, SIZED, arena_hip_malloc(scope, size), device_kind.create(size), FREE) \
    X(hip_scratch, SIZED, arena_hip_scratch(scope, stream, size), FREE(device_kind.create(size))) \
    X(hip_managed, SIZED, arena_hip_managed(scope, size), FREE(new_managed(size))) \
    X(hip_pitched, SIZED, arena_hip_pitched(scope, &(size_t){0}, image_width(size) * 4, image_height(size)), \
      FREE(new_pitched(size))) \
    OWNING(X, pinned, pinned, SIZED, pinned_kind.plain(scope, stream, size), pinned_kind.create(size), \
           FREE_PINNED) \
    X(hip_pinned_scratch, SIZED, arena_hip_pinned_scratch(scope, stream, size), \
      FREE_PINNED(pinned_kind.create(size))) \
    OWNING(X, register, registered, SIZED, arena_hip_register(scope, host, size, hipHostRegisterDefault), \
           registered(size), UNREGISTER) \
    X(hip_malloc_async, SIZED, arena_hip_malloc_async(scope, stream, size), \
      hipFreeAsync(new_async(size), stream)) \
    X(hip_adopt_async, SIZED, arena_hip_adopt_async(scope, stream, new_async(size)), \
      hipFreeAsync(new_async(size), stream)) \
    OWNING(X, array, array, SIZED, arena_hip_array(scope, &format, image_width(size), image_height(size), 0), \
           new_array(size), FREE_ARRAY) \
    OWNING(X, texture, texture, UNSIZED, arena_hip_texture(scope, &resource, &sampling), new_texture(0), \
           DESTROY_TEXTURE) \
    X(hip_release_texture, UNSIZED, \
      arena_hip_release_texture(scope, arena_hip_texture(scope, &resource, &sampling)), \
      DESTROY_TEXTURE(new_texture(0))) \
    SURFACE_CALLS(X) \
    X(hip_begin_capture, UNSIZED, capture(scope, false), capture_by_hand()) \
    X(hip_tie, UNSIZED, capture(scope, true), capture_by_hand()) \
    OWNING(X, graph, graph, UNSIZED, arena_hip_graph(scope), new_graph(0), hipGraphDestroy) \
    OWNING(X, graph_exec, graph_exec, UNSIZED, arena_hip_graph_exec(scope, graph), new_exec(0), DESTROY_EXEC)

/* Some releases give surfaces only to C++. */
#ifdef GPUSCOPE_CXX_SURFACES
#define SURFACE_CALLS(X)
#else
MAKER(new_surface, hipSurfaceObject_t, hipCreateSurfaceObject(&made, &resource))
#define SURFACE_CALLS(X) \
    OWNING(X, surface, surface, UNSIZED, arena_hip_surface(scope, &resource), new_surface(0), DESTROY_SURFACE) \
    X(hip_release_surface, UNSIZED, arena_hip_release_surface(scope, arena_hip_surface(scope, &resource)), \
      DESTROY_SURFACE(new_surface(0)))
#endif

HIP_CALLS(DEFINE_CALL)
/* clang-format on */

void bench_calls(void)
{
    gpuscope_arena *root = begin_root();
    stream = backend.queue(root);
    graph = arena_hip_graph(root);
    resource.res.array.array = arena_hip_array(root, &format, 64, 64, hipArraySurfaceLoadStore);
    foreign_stream = need(backend.create_queue());
    host = need(aligned_alloc(4096, LARGEST));
    TIME_CALLS(root, HIP_CALLS);
    arena_end(root);
    free(host);
    backend.destroy_queue(foreign_stream);
}
