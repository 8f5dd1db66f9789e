/** OpenCL resources.
 *
 * Every call returns the runtime's own handle, which the arena now owns. On failure it returns NULL and the
 * failure sticks to the arena. Memory calls take a queue instead of a context: the arena borrows that queue,
 * and flushes it or waits for it before the memory goes. So it must be a host queue: one with
 * `CL_QUEUE_ON_DEVICE` gives `GPUSCOPE_INVALID`. The platform must have OpenCL 1.2 or later. */
#ifndef GPUSCOPE_OPENCL_H
#define GPUSCOPE_OPENCL_H

#include <gpuscope/core.h>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include <gpuscope/opencl_macros.h>

#ifdef __cplusplus
extern "C" {
#endif

/* # Calling OpenCL */

GPUSCOPE_API_ bool gpuscope_cl_tried_(const char *site, gpuscope_arena *arena, long long code,
                                      const char *text);
GPUSCOPE_API_ void gpuscope_cl_never_reuse_(cl_mem scratch);

/** Makes a call that returns a `cl_int`, unless the arena has failed. True on success; an error fails the
 * arena. Otherwise it is as `arena_try`, which it stands for if the code is positive, as none of OpenCL's is.
 */
#define gpuscope_cl_try(arena, ...) GPUSCOPE_CL_TRY_(arena, #__VA_ARGS__, __VA_ARGS__)
#define GPUSCOPE_CL_TRY_(arena, text, ...)                                                                   \
    GPUSCOPE_TRY_(arena, gpuscope_cl_tried_(GPUSCOPE_HERE, arena, GPUSCOPE_CODE_(__VA_ARGS__), text))

/** `arena_end`, for a function that returns a `cl_int`. It gives the runtime's code for the failure, or else
 * the nearest one, such as `CL_INVALID_OPERATION` for another library's. Only OK is `CL_SUCCESS`. */
GPUSCOPE_API_ cl_int gpuscope_cl_end(const char *site, gpuscope_arena *arena);

/** The name of an error code, such as "CL_INVALID_VALUE". */
GPUSCOPE_API_ const char *gpuscope_cl_error_name(cl_int error);

/* # Devices, contexts and queues */

/** The device that `GPUSCOPE_DEVICE` chooses, as for `arena_cl_choose_device`, or else the best available
 * one: a discrete GPU before an integrated one, then an accelerator, a CPU, and last a software renderer such
 * as llvmpipe. Among equals it is the one with the most compute units. It needs no release. */
GPUSCOPE_API_ cl_device_id gpuscope_cl_device(const char *site, gpuscope_arena *arena);

/** The best device that matches `choice`: an index of one or two digits, `gpu`, `cpu`, `accelerator`, or part
 * of the name of the device, its platform or the platform's vendor, in any case. If none does, that is
 * `GPUSCOPE_NO_DEVICE`, and the message lists the devices. With NULL or "" it is `arena_cl_device`. */
GPUSCOPE_API_ cl_device_id gpuscope_cl_choose_device(const char *site, gpuscope_arena *arena,
                                                     const char *choice);

/** Partitions a device. Stores up to `capacity` sub-devices and returns their number, or 0 on failure. */
GPUSCOPE_API_ cl_uint gpuscope_cl_sub_devices(const char *site, gpuscope_arena *arena, cl_device_id device,
                                              const cl_device_partition_property *partition,
                                              cl_device_id *sub_devices, cl_uint capacity);

/** A context for one device, or for that of `arena_cl_device` if that is NULL. */
GPUSCOPE_API_ cl_context gpuscope_cl_context(const char *site, gpuscope_arena *arena, cl_device_id device);

/** A context for several devices of one platform. */
GPUSCOPE_API_ cl_context gpuscope_cl_context_for(const char *site, gpuscope_arena *arena,
                                                 const cl_device_id *devices, cl_uint count);

/** A queue on `device`, or on the context's first device if that is NULL. Its release waits for its work.
 * An on-device queue, whether made, adopted or retained, is owned but never known, and cannot be borrowed. It
 * is released after a wait on every known queue of the context. */
GPUSCOPE_API_ cl_command_queue gpuscope_cl_queue(const char *site, gpuscope_arena *arena, cl_context context,
                                                 cl_device_id device, cl_command_queue_properties properties);

/** Makes a queue that someone else releases one of the arena's own queues, until the arena ends. Its pool
 * lasts that long too. Returns `queue`, also on a failed arena. */
GPUSCOPE_API_ cl_command_queue gpuscope_cl_borrow(const char *site, gpuscope_arena *arena,
                                                  cl_command_queue queue);

/* # Programs */

/** Compiles and builds a program for all devices of the context. A failure carries the compiler's log. */
GPUSCOPE_API_ cl_program gpuscope_cl_program(const char *site, gpuscope_arena *arena, cl_context context,
                                             const char *source, const char *options);

/** `arena_cl_program` on the text of a file, with or without a UTF-8 byte order mark. An `#include`
 * also looks beside the file. An empty file fails, and the limit is 256 MiB. */
GPUSCOPE_API_ cl_program gpuscope_cl_program_from_file(const char *site, gpuscope_arena *arena,
                                                       cl_context context, const char *path,
                                                       const char *options);

/** Builds a program from a binary for `device`, or for the context's first device if that is NULL. */
GPUSCOPE_API_ cl_program gpuscope_cl_program_from_binary(const char *site, gpuscope_arena *arena,
                                                         cl_context context, cl_device_id device,
                                                         const void *binary, size_t size,
                                                         const char *options);

/** Builds a program from SPIR-V or another intermediate language, where the device takes one. Before
 * OpenCL 2.1 that needs `cl_khr_il_program`. */
GPUSCOPE_API_ cl_program gpuscope_cl_program_from_il(const char *site, gpuscope_arena *arena,
                                                     cl_context context, const void *il, size_t size,
                                                     const char *options);

/** A kernel. It keeps its program from being released. */
GPUSCOPE_API_ cl_kernel gpuscope_cl_kernel(const char *site, gpuscope_arena *arena, cl_program program,
                                           const char *name);

/** A sampler. */
GPUSCOPE_API_ cl_sampler gpuscope_cl_sampler(const char *site, gpuscope_arena *arena, cl_context context,
                                             cl_bool normalized, cl_addressing_mode addressing,
                                             cl_filter_mode filter);

/* # Launches */

/** The work-items of a launch. A `local` size of 0 leaves that to the driver. Otherwise `global` is rounded
 * up to a multiple of it, so the kernel must check its index. A `global` size of 0 launches nothing. If
 * `event` is a slot of an arena's, its last event is released after the launch, so a loop can use one slot,
 * also as the wait list. */
typedef struct gpuscope_cl_range {
    cl_uint dimensions;
    size_t global[3], local[3], offset[3];
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event;
} gpuscope_cl_range;

/** Each gives a range with no offset and no events. */
GPUSCOPE_API_ gpuscope_cl_range gpuscope_cl_1d(size_t items, size_t local);
GPUSCOPE_API_ gpuscope_cl_range gpuscope_cl_2d(size_t width, size_t height, size_t local_width,
                                               size_t local_height);
GPUSCOPE_API_ gpuscope_cl_range gpuscope_cl_3d(size_t width, size_t height, size_t depth, size_t local_width,
                                               size_t local_height, size_t local_depth);

/** As an argument of a launch, that many bytes of local memory. */
GPUSCOPE_API_ gpuscope_cl_local_ gpuscope_cl_local(size_t bytes);

GPUSCOPE_API_ bool gpuscope_cl_launch_(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                       cl_kernel kernel, gpuscope_cl_range range,
                                       const gpuscope_cl_argument_ *arguments);

/** `arena_cl_launch(arena, queue, kernel, range, arguments...)` borrows the queue, sets all of the kernel's
 * arguments, and enqueues it. It is skipped and checked like a try. Each argument must have the
 * kernel's type, such as `(cl_int)count`. A pointer is taken as SVM, unless it is a `cl_mem`, a `cl_sampler`
 * or a `cl_command_queue`. In C it takes up to 32 arguments, and needs gcc or clang. As with
 * `clSetKernelArg`, threads cannot share the kernel. */
#define gpuscope_cl_launch(arena, queue, kernel, ...) GPUSCOPE_CL_LAUNCH_(arena, queue, kernel, __VA_ARGS__)

/* # Plain memory */

/** A buffer, as from `clCreateBuffer`. Its release follows a flush, and does not wait. With
 * `CL_MEM_USE_HOST_PTR` over the program's memory, the end waits for the work so far on every known queue,
 * and the memory is then the program's again. Over SVM or `arena_cl_host` memory that an arena owns, it is
 * released like SVM, and that memory outlives it. */
GPUSCOPE_API_ cl_mem gpuscope_cl_buffer(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                        cl_mem_flags flags, size_t size, const void *host);

/** A view of part of a buffer. It keeps that buffer from being released or recycled. */
GPUSCOPE_API_ cl_mem gpuscope_cl_sub_buffer(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                            cl_mem buffer, cl_mem_flags flags, size_t origin, size_t size);

/** An image, as from `clCreateImage`, released like a buffer. */
GPUSCOPE_API_ cl_mem gpuscope_cl_image(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                       cl_mem_flags flags, const cl_image_format *format,
                                       const cl_image_desc *shape, const void *host);

/** Shared virtual memory, as from `clSVMAlloc`; `flags` 0 is coarse and read-write. The end waits for the
 * arena's own queues. The memory is freed once every known queue of the context has passed a fence, which may
 * be later, and after any buffer over it. */
GPUSCOPE_API_ void *gpuscope_cl_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                    cl_bitfield flags, size_t size);

/** Uninitialised host memory for non-blocking transfers and `CL_MEM_USE_HOST_PTR`, freed like SVM. It is
 * aligned to 128 bytes, and to 4,096 from that size up. A size of 0 gives NULL and no failure. */
GPUSCOPE_API_ void *gpuscope_cl_host(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                     size_t size);

/* # Scratch */

/** A read-write buffer of at least `size` bytes from the queue's pool, with undefined contents. Use it on the
 * arena's own queues and those around it. The end does not wait: the pool hands it out again only behind the
 * work on those queues. */
GPUSCOPE_API_ cl_mem gpuscope_cl_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                         size_t size);

/** A read-write scratch image of exactly this format and shape. Pitches must be 0, with no buffer behind it.
 */
GPUSCOPE_API_ cl_mem gpuscope_cl_image_scratch(const char *site, gpuscope_arena *arena,
                                               cl_command_queue queue, const cl_image_format *format,
                                               const cl_image_desc *shape);

/** `arena_cl_image_scratch` for a 2D image, such as one of `CL_RGBA` and `CL_FLOAT`. */
GPUSCOPE_API_ cl_mem gpuscope_cl_image2d_scratch(const char *site, gpuscope_arena *arena,
                                                 cl_command_queue queue, cl_channel_order order,
                                                 cl_channel_type type, size_t width, size_t height);

/** Coarse SVM scratch. The host reaches it through a mapping. It is part of a larger allocation, so it
 * cannot be detached. An end after the pool has grown can stall to merge those. */
GPUSCOPE_API_ void *gpuscope_cl_svm_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                            size_t size);

/** Fine-grained SVM scratch, which the host may touch at once: its last user's work is done. Blocks when the
 * device is too far behind. */
GPUSCOPE_API_ void *gpuscope_cl_fine_svm_scratch(const char *site, gpuscope_arena *arena,
                                                 cl_command_queue queue, size_t size);

/* # Mappings */

/** Maps part of a buffer, and blocks until it is mapped. The end unmaps it, and waits for that. */
GPUSCOPE_API_ void *gpuscope_cl_map(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                    cl_mem buffer, cl_map_flags flags, size_t offset, size_t size);

/** `arena_cl_map` for a region of an image. `slice_pitch` may be NULL for a 1D or 2D image. */
GPUSCOPE_API_ void *gpuscope_cl_map_image(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                          cl_mem image, cl_map_flags flags, const size_t *origin,
                                          const size_t *region, size_t *row_pitch, size_t *slice_pitch);

/** `arena_cl_map` for SVM. Returns `svm`. */
GPUSCOPE_API_ void *gpuscope_cl_map_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                        void *svm, cl_map_flags flags, size_t size);

/** Enqueues the unmap of one mapping now, on the queue that mapped it, without waiting. `memory` is the
 * buffer or image, or NULL for SVM. */
GPUSCOPE_API_ gpuscope_status gpuscope_cl_unmap(const char *site, gpuscope_arena *arena, cl_mem memory,
                                                const void *pointer);

/* # Events */

/** A slot for one enqueue's last argument. It is never NULL, starts as NULL, may stay so, and keeps its
 * address. That address is its handle for `arena_release` and `arena_move`. */
GPUSCOPE_API_ cl_event *gpuscope_cl_event(const char *site, gpuscope_arena *arena);

/** `count` slots in a row, which can serve as a wait list. They start as NULL, and count as memory. The first
 * one's address is the row's handle. Works on a failed arena too. NULL for a count of 0, or without memory.
 */
GPUSCOPE_API_ cl_event *gpuscope_cl_events(const char *site, gpuscope_arena *arena, size_t count);

/** Releases the event in a slot of any arena, if it has one, and returns the empty slot. An enqueue
 * overwrites a slot, so in a loop pass it this. That enqueue cannot have the slot in its wait list. */
GPUSCOPE_API_ cl_event *gpuscope_cl_refill(const char *site, gpuscope_arena *arena, cl_event *slot);

/** A user event. If it is still unset when its arena or an ancestor ends, it is failed first of all, so that
 * no wait hangs on it. */
GPUSCOPE_API_ cl_event gpuscope_cl_user_event(const char *site, gpuscope_arena *arena, cl_context context);

/* # Adopting */

/** Each takes over the caller's reference and returns the handle, also on a failed arena. If it cannot be
 * recorded, it is released at once and the result is NULL. NULL fails the arena, and so does a handle that
 * the arena has adopted or made already, or whose references arenas all hold: retain that one first.
 * `arena_cl_adopt_mem` takes buffers, images and pipes. */
GPUSCOPE_API_ cl_device_id gpuscope_cl_adopt_device(const char *site, gpuscope_arena *arena,
                                                    cl_device_id device);
GPUSCOPE_API_ cl_context gpuscope_cl_adopt_context(const char *site, gpuscope_arena *arena,
                                                   cl_context context);
GPUSCOPE_API_ cl_command_queue gpuscope_cl_adopt_queue(const char *site, gpuscope_arena *arena,
                                                       cl_command_queue queue);
GPUSCOPE_API_ cl_program gpuscope_cl_adopt_program(const char *site, gpuscope_arena *arena,
                                                   cl_program program);
GPUSCOPE_API_ cl_kernel gpuscope_cl_adopt_kernel(const char *site, gpuscope_arena *arena, cl_kernel kernel);
GPUSCOPE_API_ cl_sampler gpuscope_cl_adopt_sampler(const char *site, gpuscope_arena *arena,
                                                   cl_sampler sampler);
GPUSCOPE_API_ cl_mem gpuscope_cl_adopt_mem(const char *site, gpuscope_arena *arena, cl_mem memory);
GPUSCOPE_API_ cl_event gpuscope_cl_adopt_event(const char *site, gpuscope_arena *arena, cl_event event);

/** Adopts SVM of `size` bytes that was allocated in the queue's context. */
GPUSCOPE_API_ void *gpuscope_cl_adopt_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                          void *svm, size_t size);

/** Adopts one mapping, such as a non-blocking one. `memory` is the buffer or image, or NULL for SVM. */
GPUSCOPE_API_ void *gpuscope_cl_adopt_mapping(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                              cl_mem memory, void *pointer);

GPUSCOPE_API_ void *gpuscope_cl_own_(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                     uintptr_t handle, gpuscope_destroyer_ destroy, const char *text,
                                     gpuscope_own_options options);

/** `arena_cl_own(arena, queue, handle, destroy, options...)` is `arena_own` for a resource in the queue's
 * context, such as USM or a command buffer. It borrows the queue, and keeps the context. `destroy` may also
 * take that context and the handle. */
#define gpuscope_cl_own(arena, queue, handle, ...) GPUSCOPE_CL_OWN_(arena, queue, handle, __VA_ARGS__, )
#define GPUSCOPE_CL_OWN_(arena, queue, ...)                                                                  \
    gpuscope_cl_own_(GPUSCOPE_HERE, arena, queue, GPUSCOPE_CUSTOM_(cl_context, __VA_ARGS__))

/* # Retaining */

/** Each adds a reference that the arena owns, and leaves the caller's alone. A retained user event is not
 * failed at the end. */
GPUSCOPE_API_ cl_device_id gpuscope_cl_retain_device(const char *site, gpuscope_arena *arena,
                                                     cl_device_id device);
GPUSCOPE_API_ cl_context gpuscope_cl_retain_context(const char *site, gpuscope_arena *arena,
                                                    cl_context context);
GPUSCOPE_API_ cl_command_queue gpuscope_cl_retain_queue(const char *site, gpuscope_arena *arena,
                                                        cl_command_queue queue);
GPUSCOPE_API_ cl_program gpuscope_cl_retain_program(const char *site, gpuscope_arena *arena,
                                                    cl_program program);
GPUSCOPE_API_ cl_kernel gpuscope_cl_retain_kernel(const char *site, gpuscope_arena *arena, cl_kernel kernel);
GPUSCOPE_API_ cl_sampler gpuscope_cl_retain_sampler(const char *site, gpuscope_arena *arena,
                                                    cl_sampler sampler);
GPUSCOPE_API_ cl_mem gpuscope_cl_retain_mem(const char *site, gpuscope_arena *arena, cl_mem memory);
GPUSCOPE_API_ cl_event gpuscope_cl_retain_event(const char *site, gpuscope_arena *arena, cl_event event);

#ifdef __cplusplus
}
#endif

#ifndef GPUSCOPE_NO_SHORT_NAMES
#define arena_cl_try(arena, ...) GPUSCOPE_CL_TRY_(arena, #__VA_ARGS__, __VA_ARGS__)
#define arena_cl_end(...) gpuscope_cl_end(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_device(...) gpuscope_cl_device(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_choose_device(...) gpuscope_cl_choose_device(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_sub_devices(...) gpuscope_cl_sub_devices(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_context(...) gpuscope_cl_context(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_context_for(...) gpuscope_cl_context_for(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_queue(...) gpuscope_cl_queue(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_borrow(...) gpuscope_cl_borrow(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_program(...) gpuscope_cl_program(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_program_from_file(...) gpuscope_cl_program_from_file(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_program_from_binary(...) gpuscope_cl_program_from_binary(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_program_from_il(...) gpuscope_cl_program_from_il(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_kernel(...) gpuscope_cl_kernel(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_sampler(...) gpuscope_cl_sampler(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_1d(...) gpuscope_cl_1d(__VA_ARGS__)
#define arena_cl_2d(...) gpuscope_cl_2d(__VA_ARGS__)
#define arena_cl_3d(...) gpuscope_cl_3d(__VA_ARGS__)
#define arena_cl_local(...) gpuscope_cl_local(__VA_ARGS__)
#define arena_cl_launch(arena, queue, kernel, ...) GPUSCOPE_CL_LAUNCH_(arena, queue, kernel, __VA_ARGS__)
#define arena_cl_buffer(...) gpuscope_cl_buffer(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_sub_buffer(...) gpuscope_cl_sub_buffer(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_image(...) gpuscope_cl_image(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_svm(...) gpuscope_cl_svm(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_host(...) gpuscope_cl_host(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_scratch(...) gpuscope_cl_scratch(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_image_scratch(...) gpuscope_cl_image_scratch(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_image2d_scratch(...) gpuscope_cl_image2d_scratch(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_svm_scratch(...) gpuscope_cl_svm_scratch(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_fine_svm_scratch(...) gpuscope_cl_fine_svm_scratch(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_map(...) gpuscope_cl_map(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_map_image(...) gpuscope_cl_map_image(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_map_svm(...) gpuscope_cl_map_svm(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_unmap(...) gpuscope_cl_unmap(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_event(...) gpuscope_cl_event(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_events(...) gpuscope_cl_events(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_refill(...) gpuscope_cl_refill(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_user_event(...) gpuscope_cl_user_event(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_device(...) gpuscope_cl_adopt_device(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_context(...) gpuscope_cl_adopt_context(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_queue(...) gpuscope_cl_adopt_queue(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_program(...) gpuscope_cl_adopt_program(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_kernel(...) gpuscope_cl_adopt_kernel(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_sampler(...) gpuscope_cl_adopt_sampler(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_mem(...) gpuscope_cl_adopt_mem(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_event(...) gpuscope_cl_adopt_event(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_svm(...) gpuscope_cl_adopt_svm(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_adopt_mapping(...) gpuscope_cl_adopt_mapping(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_own(arena, queue, handle, ...) GPUSCOPE_CL_OWN_(arena, queue, handle, __VA_ARGS__, )
#define arena_cl_retain_device(...) gpuscope_cl_retain_device(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_retain_context(...) gpuscope_cl_retain_context(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_retain_queue(...) gpuscope_cl_retain_queue(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_retain_program(...) gpuscope_cl_retain_program(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_retain_kernel(...) gpuscope_cl_retain_kernel(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_retain_sampler(...) gpuscope_cl_retain_sampler(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_retain_mem(...) gpuscope_cl_retain_mem(GPUSCOPE_HERE, __VA_ARGS__)
#define arena_cl_retain_event(...) gpuscope_cl_retain_event(GPUSCOPE_HERE, __VA_ARGS__)
#endif

#endif
