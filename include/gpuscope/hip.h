/** HIP resources.
 *
 * Each constructor returns the runtime's own handle, which the arena now owns: do not release it yourself. On
 * failure it returns NULL or 0, and the arena has failed. An allocation of 0 bytes gives NULL and no failure,
 * but an empty array or registration is `GPUSCOPE_INVALID`.
 *
 * A resource is made on the device that `arena_hip_device` or `arena_hip_context` chose for the arena or an
 * ancestor, else on the thread's current one. Memory that is asked for with a stream is on that stream's
 * device. Each is released under its device, on any thread. The root borrows the device's null stream.
 *
 * The library's own calls leave no error behind for `hipGetLastError`. Before ROCm 7 they erase yours, as any
 * successful call does, so launch with `arena_hip_launch`.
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

/** `arena_try` for a call that returns a `hipError_t`. True on success; an error fails the arena, with the
 * status and name that fit it. A status of another enumeration, such as hipBLAS's, gives
 * `GPUSCOPE_LIBRARY_ERROR`. */
#define gpuscope_hip_try(arena, ...) GPUSCOPE_HIP_TRY_(arena, #__VA_ARGS__, __VA_ARGS__)

GPUSCOPE_API_ bool gpuscope_hip_launched_(const char *site, gpuscope_arena *arena, hipError_t error,
                                          const char *text);

/** `arena_hip_try` for a launch with `<<<>>>` or `hipLaunchKernelGGL`: it is skipped on a failed arena, and
 * checked with `hipGetLastError`. An earlier last error is dropped. It cannot see the stream, so launch on
 * one of the arena's own or around it. */
#define gpuscope_hip_launch(arena, ...) GPUSCOPE_HIP_LAUNCH_(arena, #__VA_ARGS__, __VA_ARGS__)

/** `arena_end`, for a function that returns a `hipError_t`. It gives the runtime's code for the failure, or
 * else the nearest one, such as `hipErrorUnknown` for another library's. Only OK is `hipSuccess`. */
GPUSCOPE_API_ hipError_t gpuscope_hip_end(const char *site, gpuscope_arena *arena);

/* # Devices and streams */

/** Returns the device's primary context. Makes the device current on this thread until the arena ends, and
 * makes the constructors of the arena and its descendants use it on any thread. A device that is not there is
 * `GPUSCOPE_NO_DEVICE`. */
GPUSCOPE_API_ hipCtx_t gpuscope_hip_context(const char *site, gpuscope_arena *arena, int device);

/** `arena_hip_context` for a program that wants only the switch of device. Returns the arena's status. */
GPUSCOPE_API_ gpuscope_status gpuscope_hip_device(const char *site, gpuscope_arena *arena, int device);

/** A stream, as from `hipStreamCreateWithFlags`. Its release waits for its work. */
GPUSCOPE_API_ hipStream_t gpuscope_hip_stream(const char *site, gpuscope_arena *arena, unsigned flags);

/** Makes a stream one of the arena's own until the arena ends, so that the arena waits for it, and its pool
 * of scratch lasts that long. Returns `stream`. Works on a failed arena too. The stream stays the caller's,
 * and must outlive the arena, and its end if that is pending.
 *
 * If the arena has scratch and the stream is capturing, this waits for the earlier users of that scratch. */
GPUSCOPE_API_ hipStream_t gpuscope_hip_borrow(const char *site, gpuscope_arena *arena, hipStream_t stream);

/** An event, as from `hipEventCreateWithFlags`. Its release does not wait, except before ROCm 5.7 for one
 * that was made during a capture. */
GPUSCOPE_API_ hipEvent_t gpuscope_hip_event(const char *site, gpuscope_arena *arena, unsigned flags);

/* # Modules */

/** Loads a code object from a file. Its release waits, as that of `arena_hip_malloc` memory does. A file that
 * is missing, cut short, not a code object or built for another architecture gives `GPUSCOPE_BUILD_FAILED`.
 *
 * On AMD the message names the file's architectures and the device's. There only headers and tables are
 * checked, so damage inside a section or a compressed bundle can still crash the runtime. A compressed bundle
 * needs ROCm 6.2, and its architectures are not named. */
GPUSCOPE_API_ hipModule_t gpuscope_hip_module(const char *site, gpuscope_arena *arena, const char *path);

/** Loads a code object from memory, which must stay valid while the module is loaded. It fails like
 * `arena_hip_module`, but the image has no size to check against: it must be as long as its headers say. */
GPUSCOPE_API_ hipModule_t gpuscope_hip_module_from_memory(const char *site, gpuscope_arena *arena,
                                                          const void *image);

/** Looks up a kernel, as `hipModuleGetFunction` does. It needs no release, and is valid as long as its
 * module. */
GPUSCOPE_API_ hipFunction_t gpuscope_hip_function(const char *site, gpuscope_arena *arena, hipModule_t module,
                                                  const char *name);

/* # Plain memory */

/** Device memory, as from `hipMalloc`. The end waits for the device; while another thread captures, only for
 * the arena's own streams and those around it. The memory is freed once no known stream of any device can be
 * using it, which may be later. Managed, pitched and pinned memory, arrays, textures and surfaces go in the
 * same way. */
GPUSCOPE_API_ void *gpuscope_hip_malloc(const char *site, gpuscope_arena *arena, size_t size);

/** Managed memory, HIP's counterpart of SVM. ROCm 7 refuses it during any capture. */
GPUSCOPE_API_ void *gpuscope_hip_managed(const char *site, gpuscope_arena *arena, size_t size);

/** Device memory for `height` rows of `width` bytes, as from `hipMallocPitch`. `*pitch` gets the bytes from
 * one row to the next. Budgets and counters take its size as `width * height`, without the padding. */
GPUSCOPE_API_ void *gpuscope_hip_pitched(const char *site, gpuscope_arena *arena, size_t *pitch, size_t width,
                                         size_t height);

/** Pinned host memory, as from `hipHostMalloc`. */
GPUSCOPE_API_ void *gpuscope_hip_pinned(const char *site, gpuscope_arena *arena, size_t size, unsigned flags);

/** Registers the caller's host memory until the end, and returns it. The end waits for the work so far on
 * every known stream that is not capturing, and the memory is then the caller's again. */
GPUSCOPE_API_ void *gpuscope_hip_register(const char *site, gpuscope_arena *arena, void *memory, size_t size,
                                          unsigned flags);

/** Memory from `hipMallocAsync`: another stream may use it only behind this one. It is freed behind the work
 * of the arena's own streams, with no wait.
 *
 * Before ROCm 6.2, and while this or any blocking stream captures, it is `arena_hip_malloc` memory instead.
 * Its free can also block if `hipMalloc` had to stand in, as on a nearly full device under ROCm 7, and from
 * ROCm 6.4 while a blocking stream captures. */
GPUSCOPE_API_ void *gpuscope_hip_malloc_async(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                              size_t size);

/** An array, as from `hipMallocArray`. */
GPUSCOPE_API_ hipArray_t gpuscope_hip_array(const char *site, gpuscope_arena *arena,
                                            const hipChannelFormatDesc *format, size_t width, size_t height,
                                            unsigned flags);

/** A texture object, as from `hipCreateTextureObject`. An arena's array or memory under it outlives it. */
GPUSCOPE_API_ hipTextureObject_t gpuscope_hip_texture(const char *site, gpuscope_arena *arena,
                                                      const hipResourceDesc *resource,
                                                      const hipTextureDesc *sampling);

/** A surface object, as from `hipCreateSurfaceObject`. An arena's array under it outlives it. */
GPUSCOPE_API_ hipSurfaceObject_t gpuscope_hip_surface(const char *site, gpuscope_arena *arena,
                                                      const hipResourceDesc *resource);

/** `arena_release` for these two kinds, whose handles can be small integers. */
GPUSCOPE_API_ gpuscope_status gpuscope_hip_release_texture(const char *site, gpuscope_arena *arena,
                                                           hipTextureObject_t texture);
GPUSCOPE_API_ gpuscope_status gpuscope_hip_release_surface(const char *site, gpuscope_arena *arena,
                                                           hipSurfaceObject_t surface);

/* # Scratch */

/** At least `size` bytes of device memory from the stream's pool, with undefined contents. It borrows the
 * stream, which may be the null or per-thread one. Use the memory on the arena's own streams and those around
 * it, and only until the arena ends. The end gives it back to the pool with no wait: its next user comes
 * behind the work on those streams. This call can wait at the pending limit.
 *
 * It is part of a larger allocation, so it cannot be detached. After the pool has grown, an end can stall to
 * merge those allocations. */
GPUSCOPE_API_ void *gpuscope_hip_scratch(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                         size_t size);

/** `arena_hip_scratch` for pinned host memory, which the host may touch at once: its last user's work is
 * done. Blocks when the device is too far behind. */
GPUSCOPE_API_ void *gpuscope_hip_pinned_scratch(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                                size_t size);

/* # Graphs */

/** Borrows the stream and begins a capture on it, which the arena abandons at its end, unless
 * `arena_hip_end_capture` came first. It first waits for work that may still use scratch given back on that
 * stream. Returns the arena's status. */
GPUSCOPE_API_ gpuscope_status gpuscope_hip_begin_capture(const char *site, gpuscope_arena *arena,
                                                         hipStream_t stream, hipStreamCaptureMode mode);

/** Ends the stream's capture, and returns the graph, which the arena owns. On a failed arena it still ends
 * the capture, and returns NULL.
 *
 * A capture that was invalidated, or has a forked stream that was not joined, fails the arena and is over
 * too. Before ROCm 6.2 such a fork passes, and before 5.5 any forked stream is unusable afterwards. */
GPUSCOPE_API_ hipGraph_t gpuscope_hip_end_capture(const char *site, gpuscope_arena *arena,
                                                  hipStream_t stream);

/** An empty graph, as from `hipGraphCreate`. */
GPUSCOPE_API_ hipGraph_t gpuscope_hip_graph(const char *site, gpuscope_arena *arena);

/** Instantiates a graph, which then outlives the result if an arena owns it. Its release waits for the
 * device.
 *
 * On ROCm 5.3 to 5.7 and from 7.2, a graph with several roots gets empty nodes ahead of them, here and in
 * `arena_hip_end_capture`. A launch would otherwise start some roots ahead of the stream's earlier work. */
GPUSCOPE_API_ hipGraphExec_t gpuscope_hip_graph_exec(const char *site, gpuscope_arena *arena,
                                                     hipGraph_t graph);

/** Keeps what a graph uses alive for as long as the graph: the memory, modules, textures and surfaces that
 * the arena has now, and the contents of its children that ended inside a capture. Each is released once its
 * arena and all graphs tied to it are done with it, so an arena can be tied to several. Without a tie, they
 * go when the arena ends. `graph` is a graph or an executable graph that any arena owns; anything else is
 * `GPUSCOPE_INVALID`. */
GPUSCOPE_API_ gpuscope_status gpuscope_hip_tie(const char *site, gpuscope_arena *arena, const void *graph);

/* # Adopting */

/** Each takes ownership, and returns the handle. It is then released as if the arena had made it.
 * `arena_hip_adopt_memory` takes what `hipFree` frees, and `arena_hip_adopt_context` what `hipCtxCreate`
 * made. Works on a failed arena too.
 *
 * On failure the result is NULL. A handle that cannot be recorded is released at once. NULL is
 * `GPUSCOPE_INVALID`, and so is a handle that any arena owns already. For textures and surfaces, and on AMD
 * for contexts, only this arena is searched, since equal handles can be different objects.
 *
 * An event, module, array, texture, surface or graph is taken to be on the device that constructors use. A
 * surface or executable graph cannot tell what it was made from, so adopt it after that, in the same arena or
 * a child. Before ROCm 5.4, adopting a texture over an array can wait for the device. */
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
 * and gives the result to `arena_hip_own`. True on success. Otherwise it sets `handle` to NULL, so that needs
 * no first value. `arena` and `handle` are evaluated several times. */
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
