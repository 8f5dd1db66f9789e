/** HIP resources.
 *
 * Every call returns the runtime's own handle, which the arena now owns. On failure it returns NULL or 0, and
 * the failure sticks to the arena. An allocation of 0 bytes gives NULL and no failure. A resource is made on
 * the device that `arena_hip_context` chose for the arena or an ancestor, else on the thread's current one,
 * and is released under that device on any thread. The library's own calls leave no error behind for
 * `hipGetLastError`. Before ROCm 7 they erase yours, as any successful call does, so launch with
 * `arena_hip_launch`.
 *
 * In a file compiled with `HIP_API_PER_THREAD_DEFAULT_STREAM` or `CUDA_API_PER_THREAD_DEFAULT_STREAM`, stream
 * 0 is the per-thread stream, under the short and the long names alike. */
#ifndef GPUSCOPE_HIP_H
#define GPUSCOPE_HIP_H

#include <gpuscope/core.h>

#include <hip/hip_runtime_api.h>

#include <gpuscope/hip_macros.h>

#ifdef __cplusplus
extern "C" {
#endif

/* On NVIDIA, HIP's header gives its graph calls only to nvcc. These are the ones that C code needs with an
 * arena. */
#if defined(__HIP_PLATFORM_NVIDIA__) && !defined(__CUDACC__)
#define hipStreamBeginCapture(...) hipCUDAErrorTohipError(cudaStreamBeginCapture(__VA_ARGS__))
#define hipStreamEndCapture(...) hipCUDAErrorTohipError(cudaStreamEndCapture(__VA_ARGS__))
#define hipStreamIsCapturing(...) hipCUDAErrorTohipError(cudaStreamIsCapturing(__VA_ARGS__))
#define hipGraphCreate(...) hipCUDAErrorTohipError(cudaGraphCreate(__VA_ARGS__))
#define hipGraphDestroy(...) hipCUDAErrorTohipError(cudaGraphDestroy(__VA_ARGS__))
#define hipGraphInstantiateWithFlags(...) hipCUDAErrorTohipError(cudaGraphInstantiateWithFlags(__VA_ARGS__))
#define hipGraphLaunch(...) hipCUDAErrorTohipError(cudaGraphLaunch(__VA_ARGS__))
#define hipGraphExecDestroy(...) hipCUDAErrorTohipError(cudaGraphExecDestroy(__VA_ARGS__))
#endif

/* # Calling HIP */

/** Makes a call that returns a `hipError_t`, unless the arena has failed. True on success; an error fails the
 * arena. Otherwise it is as `arena_try`, which it stands for if the call returns another enumeration. */
#define gpuscope_hip_try(arena, ...) GPUSCOPE_HIP_TRY_(arena, #__VA_ARGS__, __VA_ARGS__)

GPUSCOPE_API_ bool gpuscope_hip_launched_(const char *site, gpuscope_arena *arena, hipError_t error,
                                          const char *text);

/** `arena_hip_try` for a launch with `<<<>>>` or `hipLaunchKernelGGL`: it is skipped on a failed arena, and
 * checked with `hipGetLastError`. An earlier last error is dropped. It does not borrow the stream. */
#define gpuscope_hip_launch(arena, ...) GPUSCOPE_HIP_LAUNCH_(arena, #__VA_ARGS__, __VA_ARGS__)

/** `arena_end`, for a function that returns a `hipError_t`. It gives the runtime's code for the failure, or
 * else the nearest one, such as `hipErrorUnknown` for another library's. Only OK is `hipSuccess`. */
GPUSCOPE_API_ hipError_t gpuscope_hip_end(const char *site, gpuscope_arena *arena);

/* # Devices and streams */

/** The device's primary context. Makes the device current on this thread until the arena ends, and makes the
 * constructors of the arena and its descendants use it on any thread. */
GPUSCOPE_API_ hipCtx_t gpuscope_hip_context(const char *site, gpuscope_arena *arena, int device);

/** `arena_hip_context` for a program that wants only the switch of device. Returns the arena's status. */
GPUSCOPE_API_ gpuscope_status gpuscope_hip_device(const char *site, gpuscope_arena *arena, int device);

/** A stream, as from `hipStreamCreateWithFlags`. Its release waits for its work. */
GPUSCOPE_API_ hipStream_t gpuscope_hip_stream(const char *site, gpuscope_arena *arena, unsigned flags);

/** Makes a stream that someone else destroys one of the arena's own, until the arena ends. Its pool lasts
 * that long too. The stream must outlive the arena, and its end if that is pending. Returns `stream`. */
GPUSCOPE_API_ hipStream_t gpuscope_hip_borrow(const char *site, gpuscope_arena *arena, hipStream_t stream);

/** An event, as from `hipEventCreateWithFlags`. */
GPUSCOPE_API_ hipEvent_t gpuscope_hip_event(const char *site, gpuscope_arena *arena, unsigned flags);

/* # Modules */

/** Loads a code object from a file. It is unloaded as plain memory is freed. A file that is missing, cut
 * short, not a code object or built for another architecture gives `GPUSCOPE_BUILD_FAILED`. On AMD the
 * message names the file's architectures and the device's. There only headers and tables are checked, so
 * damage inside a section or a compressed bundle can still crash the runtime. A compressed bundle needs ROCm
 * 6.2, and its architectures are not named. */
GPUSCOPE_API_ hipModule_t gpuscope_hip_module(const char *site, gpuscope_arena *arena, const char *path);

/** Loads a code object from memory, which must stay valid while the module is loaded. It fails like
 * `arena_hip_module`, but the image has no size to check against: it must be as long as its headers say. */
GPUSCOPE_API_ hipModule_t gpuscope_hip_module_from_memory(const char *site, gpuscope_arena *arena,
                                                          const void *image);

/** Looks up a kernel. It needs no release, and is valid as long as its module. */
GPUSCOPE_API_ hipFunction_t gpuscope_hip_function(const char *site, gpuscope_arena *arena, hipModule_t module,
                                                  const char *name);

/* # Plain memory */

/** Device memory, as from `hipMalloc`. As for all plain memory, the end waits for the device; beside another
 * thread's capture, only for the arena's own streams and those around it. The memory is freed once no known
 * stream of any device can be using it, which may be later. */
GPUSCOPE_API_ void *gpuscope_hip_malloc(const char *site, gpuscope_arena *arena, size_t size);

/** Managed memory, HIP's counterpart of SVM. ROCm 7 refuses it during any capture. */
GPUSCOPE_API_ void *gpuscope_hip_managed(const char *site, gpuscope_arena *arena, size_t size);

/** Device memory for `height` rows of `width` bytes, as from `hipMallocPitch`. */
GPUSCOPE_API_ void *gpuscope_hip_pitched(const char *site, gpuscope_arena *arena, size_t *pitch, size_t width,
                                         size_t height);

/** Pinned host memory, as from `hipHostMalloc`. */
GPUSCOPE_API_ void *gpuscope_hip_pinned(const char *site, gpuscope_arena *arena, size_t size, unsigned flags);

/** Registers the caller's host memory until the end, and returns it. The end waits for the work so far on
 * every known stream that is not capturing, and the memory is then the caller's again. */
GPUSCOPE_API_ void *gpuscope_hip_register(const char *site, gpuscope_arena *arena, void *memory, size_t size,
                                          unsigned flags);

/** Memory from `hipMallocAsync`, and like that, usable on another stream only behind this one. It is freed
 * behind the work of the arena's own streams, with no wait. It is plain memory before ROCm 6.2, while this or
 * any blocking stream captures, when the runtime refuses, and on ROCm 7 when the device is nearly full. From
 * ROCm 6.4, its free blocks while a blocking stream captures. */
GPUSCOPE_API_ void *gpuscope_hip_malloc_async(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                              size_t size);

/** An array, as from `hipMallocArray`. */
GPUSCOPE_API_ hipArray_t gpuscope_hip_array(const char *site, gpuscope_arena *arena,
                                            const hipChannelFormatDesc *format, size_t width, size_t height,
                                            unsigned flags);

/** A texture object. It keeps the array or memory under it from being released. Before ROCm 5.4, its release
 * frees the image of an array under it, so do not use that array afterwards. */
GPUSCOPE_API_ hipTextureObject_t gpuscope_hip_texture(const char *site, gpuscope_arena *arena,
                                                      const hipResourceDesc *resource,
                                                      const hipTextureDesc *sampling);

/** A surface object. It keeps the array under it from being released. */
GPUSCOPE_API_ hipSurfaceObject_t gpuscope_hip_surface(const char *site, gpuscope_arena *arena,
                                                      const hipResourceDesc *resource);

/** `arena_release` for these two kinds, whose handles can be small integers. */
GPUSCOPE_API_ gpuscope_status gpuscope_hip_release_texture(const char *site, gpuscope_arena *arena,
                                                           hipTextureObject_t texture);
GPUSCOPE_API_ gpuscope_status gpuscope_hip_release_surface(const char *site, gpuscope_arena *arena,
                                                           hipSurfaceObject_t surface);

/* # Scratch */

/** At least `size` bytes of device memory from the stream's pool, with undefined contents. Use it on the
 * arena's own streams and those around it. The end does not wait: the pool hands it out again only behind the
 * work on those streams. The null and per-thread streams are fine. It is part of a larger allocation, so it
 * cannot be detached. An end after the pool has grown can stall to merge those. */
GPUSCOPE_API_ void *gpuscope_hip_scratch(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                         size_t size);

/** Pinned host scratch, which the host may touch at once: its last user's work is done. Blocks when the
 * device is too far behind. */
GPUSCOPE_API_ void *gpuscope_hip_pinned_scratch(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                                size_t size);

/* # Graphs */

/** Begins a capture that the arena abandons at its end, unless `arena_hip_end_capture` came first. It first
 * waits for work that may still use scratch given back on that stream. Returns the arena's status. */
GPUSCOPE_API_ gpuscope_status gpuscope_hip_begin_capture(const char *site, gpuscope_arena *arena,
                                                         hipStream_t stream, hipStreamCaptureMode mode);

/** Ends the stream's capture, and returns the graph. On a failed arena it drops the graph. A capture that was
 * invalidated, or has a fork that was not joined, fails the arena and is over too. Before ROCm 6.2 such a
 * fork passes, and before 5.5 any forked stream is unusable afterwards. */
GPUSCOPE_API_ hipGraph_t gpuscope_hip_end_capture(const char *site, gpuscope_arena *arena,
                                                  hipStream_t stream);

/** An empty graph. */
GPUSCOPE_API_ hipGraph_t gpuscope_hip_graph(const char *site, gpuscope_arena *arena);

/** Instantiates a graph, and keeps that graph from being released. Its release waits for the device. */
GPUSCOPE_API_ hipGraphExec_t gpuscope_hip_graph_exec(const char *site, gpuscope_arena *arena,
                                                     hipGraph_t graph);

/** Makes `graph` one more user of the memory, modules, textures and surfaces of the arena, and of its
 * children that ended inside a capture. Each is released once its arena and all graphs tied to it are done
 * with it, so an arena can be tied to several. Without a tie, those children keep their contents until the
 * arena ends. `graph` is a graph or an executable graph that any arena owns. */
GPUSCOPE_API_ gpuscope_status gpuscope_hip_tie(const char *site, gpuscope_arena *arena, const void *graph);

/* # Adopting */

/** Each takes ownership and returns the handle, also on a failed arena. If it cannot be recorded, it is
 * released at once and the result is NULL. NULL fails the arena, and so does a handle that any arena owns
 * already. `arena_hip_adopt_memory` takes what `hipFree` frees, and `arena_hip_adopt_context` what
 * `hipCtxCreate` made. An adopted surface or executable graph cannot tell what it was made from, so adopt it
 * after that, in the same arena or a child. */
GPUSCOPE_API_ hipCtx_t gpuscope_hip_adopt_context(const char *site, gpuscope_arena *arena, hipCtx_t context);
GPUSCOPE_API_ hipStream_t gpuscope_hip_adopt_stream(const char *site, gpuscope_arena *arena,
                                                    hipStream_t stream);
GPUSCOPE_API_ hipEvent_t gpuscope_hip_adopt_event(const char *site, gpuscope_arena *arena, hipEvent_t event);
GPUSCOPE_API_ hipModule_t gpuscope_hip_adopt_module(const char *site, gpuscope_arena *arena,
                                                    hipModule_t module);
GPUSCOPE_API_ void *gpuscope_hip_adopt_memory(const char *site, gpuscope_arena *arena, void *memory);
GPUSCOPE_API_ void *gpuscope_hip_adopt_pinned(const char *site, gpuscope_arena *arena, void *memory);
GPUSCOPE_API_ void *gpuscope_hip_adopt_registered(const char *site, gpuscope_arena *arena, void *memory);
GPUSCOPE_API_ void *gpuscope_hip_adopt_async(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                             void *memory);
GPUSCOPE_API_ hipArray_t gpuscope_hip_adopt_array(const char *site, gpuscope_arena *arena, hipArray_t array);
GPUSCOPE_API_ hipTextureObject_t gpuscope_hip_adopt_texture(const char *site, gpuscope_arena *arena,
                                                            hipTextureObject_t texture);
GPUSCOPE_API_ hipSurfaceObject_t gpuscope_hip_adopt_surface(const char *site, gpuscope_arena *arena,
                                                            hipSurfaceObject_t surface);
GPUSCOPE_API_ hipGraph_t gpuscope_hip_adopt_graph(const char *site, gpuscope_arena *arena, hipGraph_t graph);
GPUSCOPE_API_ hipGraphExec_t gpuscope_hip_adopt_graph_exec(const char *site, gpuscope_arena *arena,
                                                           hipGraphExec_t exec);

/* # Other libraries' resources */

GPUSCOPE_API_ void *gpuscope_hip_own_(const char *site, gpuscope_arena *arena, uintptr_t handle,
                                      gpuscope_destroyer_ destroy, const char *text,
                                      gpuscope_own_options options);

/** `arena_own` for a resource on the thread's current device, or on that of the option `stream`, which is
 * borrowed. `destroy` runs under that device, on any thread. */
#define gpuscope_hip_own(arena, handle, ...) GPUSCOPE_HIP_OWN_(arena, handle, __VA_ARGS__, )

/** `arena_hip_create(arena, handle, call, destroy, options...)` tries a call that sets the variable `handle`,
 * and owns the result. True on success. Otherwise `handle` is NULL, so it needs no first value. */
#define gpuscope_hip_create(arena, handle, call, ...)                                                        \
    GPUSCOPE_HIP_CREATE_(arena, handle, #call, call, __VA_ARGS__, )

/* In a per-thread build, 0 names another stream than it does inside the library. The names are replaced, as
 * HIP replaces its own, so that a call through a pointer agrees too. */
#if defined(HIP_API_PER_THREAD_DEFAULT_STREAM) || defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
static inline hipStream_t gpuscope_hip_per_thread_(hipStream_t stream)
{
    return stream ? stream : hipStreamPerThread;
}

static inline hipStream_t gpuscope_hip_borrow_spt_(const char *site, gpuscope_arena *arena,
                                                   hipStream_t stream)
{
    /* On a failed arena, NULL is more likely a stream that was never made, and the library ignores it. */
    gpuscope_hip_borrow(site, arena,
                        gpuscope_status_of(arena) == GPUSCOPE_OK ? gpuscope_hip_per_thread_(stream) : stream);
    return stream;
}

static inline void *gpuscope_hip_malloc_async_spt_(const char *site, gpuscope_arena *arena,
                                                   hipStream_t stream, size_t size)
{
    return gpuscope_hip_malloc_async(site, arena, gpuscope_hip_per_thread_(stream), size);
}

static inline void *gpuscope_hip_scratch_spt_(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                              size_t size)
{
    return gpuscope_hip_scratch(site, arena, gpuscope_hip_per_thread_(stream), size);
}

static inline void *gpuscope_hip_pinned_scratch_spt_(const char *site, gpuscope_arena *arena,
                                                     hipStream_t stream, size_t size)
{
    return gpuscope_hip_pinned_scratch(site, arena, gpuscope_hip_per_thread_(stream), size);
}

static inline gpuscope_status gpuscope_hip_begin_capture_spt_(const char *site, gpuscope_arena *arena,
                                                              hipStream_t stream, hipStreamCaptureMode mode)
{
    return gpuscope_hip_begin_capture(site, arena, gpuscope_hip_per_thread_(stream), mode);
}

static inline hipGraph_t gpuscope_hip_end_capture_spt_(const char *site, gpuscope_arena *arena,
                                                       hipStream_t stream)
{
    return gpuscope_hip_end_capture(site, arena, gpuscope_hip_per_thread_(stream));
}

static inline void *gpuscope_hip_adopt_async_spt_(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                                  void *memory)
{
    return gpuscope_hip_adopt_async(site, arena, gpuscope_hip_per_thread_(stream), memory);
}

#define gpuscope_hip_borrow gpuscope_hip_borrow_spt_
#define gpuscope_hip_malloc_async gpuscope_hip_malloc_async_spt_
#define gpuscope_hip_scratch gpuscope_hip_scratch_spt_
#define gpuscope_hip_pinned_scratch gpuscope_hip_pinned_scratch_spt_
#define gpuscope_hip_begin_capture gpuscope_hip_begin_capture_spt_
#define gpuscope_hip_end_capture gpuscope_hip_end_capture_spt_
#define gpuscope_hip_adopt_async gpuscope_hip_adopt_async_spt_
#endif

#ifdef __cplusplus
}
#endif

#ifndef GPUSCOPE_NO_SHORT_NAMES
#define arena_hip_try(arena, ...) GPUSCOPE_HIP_TRY_(arena, #__VA_ARGS__, __VA_ARGS__)
#define arena_hip_launch(arena, ...) GPUSCOPE_HIP_LAUNCH_(arena, #__VA_ARGS__, __VA_ARGS__)
#define arena_hip_end(...) gpuscope_hip_end(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_own(arena, handle, ...) GPUSCOPE_HIP_OWN_(arena, handle, __VA_ARGS__, )
#define arena_hip_create(arena, handle, call, ...)                                                           \
    GPUSCOPE_HIP_CREATE_(arena, handle, #call, call, __VA_ARGS__, )
#define arena_hip_context(...) gpuscope_hip_context(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_device(...) gpuscope_hip_device(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_stream(...) gpuscope_hip_stream(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_borrow(...) gpuscope_hip_borrow(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_event(...) gpuscope_hip_event(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_module(...) gpuscope_hip_module(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_module_from_memory(...) gpuscope_hip_module_from_memory(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_function(...) gpuscope_hip_function(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_malloc(...) gpuscope_hip_malloc(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_managed(...) gpuscope_hip_managed(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_pitched(...) gpuscope_hip_pitched(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_pinned(...) gpuscope_hip_pinned(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_register(...) gpuscope_hip_register(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_malloc_async(...) gpuscope_hip_malloc_async(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_array(...) gpuscope_hip_array(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_texture(...) gpuscope_hip_texture(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_surface(...) gpuscope_hip_surface(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_release_texture(...) gpuscope_hip_release_texture(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_release_surface(...) gpuscope_hip_release_surface(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_scratch(...) gpuscope_hip_scratch(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_pinned_scratch(...) gpuscope_hip_pinned_scratch(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_begin_capture(...) gpuscope_hip_begin_capture(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_end_capture(...) gpuscope_hip_end_capture(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_graph(...) gpuscope_hip_graph(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_graph_exec(...) gpuscope_hip_graph_exec(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_tie(...) gpuscope_hip_tie(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_context(...) gpuscope_hip_adopt_context(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_stream(...) gpuscope_hip_adopt_stream(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_event(...) gpuscope_hip_adopt_event(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_module(...) gpuscope_hip_adopt_module(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_memory(...) gpuscope_hip_adopt_memory(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_pinned(...) gpuscope_hip_adopt_pinned(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_registered(...) gpuscope_hip_adopt_registered(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_async(...) gpuscope_hip_adopt_async(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_array(...) gpuscope_hip_adopt_array(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_texture(...) gpuscope_hip_adopt_texture(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_surface(...) gpuscope_hip_adopt_surface(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_graph(...) gpuscope_hip_adopt_graph(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_hip_adopt_graph_exec(...) gpuscope_hip_adopt_graph_exec(GPUSCOPE_HERE, __VA_ARGS__)
#endif

#endif
