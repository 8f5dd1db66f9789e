/** OpenCL resources.
 *
 * Each constructor returns the runtime's own handle, which the arena now owns: do not release it yourself. On
 * failure it returns NULL, and the arena has failed. The platform must have OpenCL 1.2 or later.
 *
 * Memory calls take a queue instead of a context. The arena borrows that queue, and flushes it or waits for
 * it before the memory goes. So it must be a host queue: one with `CL_QUEUE_ON_DEVICE` gives
 * `GPUSCOPE_INVALID`. So does an allocation of 0 bytes, except for `arena_cl_host`. */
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

/** `arena_try` for a call that returns a `cl_int`. True on success; an error fails the arena, with the status
 * and name that fit it. A positive code is none of OpenCL's, so it gives `GPUSCOPE_LIBRARY_ERROR`. */
#define gpuscope_cl_try(arena, ...) GPUSCOPE_CL_TRY_(arena, #__VA_ARGS__, __VA_ARGS__)
#define GPUSCOPE_CL_TRY_(arena, text, ...)                                                                   \
    GPUSCOPE_TRY_(arena, gpuscope_cl_tried_(GPUSCOPE_HERE, arena, GPUSCOPE_CODE_(__VA_ARGS__), text))

/** `arena_end`, for a function that returns a `cl_int`. It gives the runtime's code for the failure, or else
 * the nearest one, such as `CL_INVALID_OPERATION` for another library's. Only OK is `CL_SUCCESS`. */
GPUSCOPE_API_ cl_int gpuscope_cl_end(const char *site, gpuscope_arena *arena);

/** The name of an error code, such as "CL_INVALID_VALUE". */
GPUSCOPE_API_ const char *gpuscope_cl_error_name(cl_int error);

/* # Devices, contexts and queues */

/** The best available device: a discrete GPU before an integrated one, then an accelerator, a CPU, and last a
 * software renderer such as llvmpipe. Among equals it is the one with the most compute units.
 * `GPUSCOPE_DEVICE` in the environment narrows the choice, as for `arena_cl_choose_device`. The device needs
 * no release. If there is none, that is `GPUSCOPE_NO_DEVICE`. */
GPUSCOPE_API_ cl_device_id gpuscope_cl_device(const char *site, gpuscope_arena *arena);

/** The best device that matches `choice`: an index of one or two digits, `gpu`, `cpu`, `accelerator`, or part
 * of the name of the device, its platform or the platform's vendor, in any case. If none does, that is
 * `GPUSCOPE_NO_DEVICE`, and the message lists the devices. With NULL or "" it is `arena_cl_device`. */
GPUSCOPE_API_ cl_device_id gpuscope_cl_choose_device(const char *site, gpuscope_arena *arena,
                                                     const char *choice);

/** Partitions a device. Stores the sub-devices, which the arena owns, and returns their number, or 0 on
 * failure. More than `capacity` of them is `GPUSCOPE_INVALID`, and a partition that the device does not offer
 * is `GPUSCOPE_UNSUPPORTED`. */
GPUSCOPE_API_ cl_uint gpuscope_cl_sub_devices(const char *site, gpuscope_arena *arena, cl_device_id device,
                                              const cl_device_partition_property *partition,
                                              cl_device_id *sub_devices, cl_uint capacity);

/** A context for one device, or for that of `arena_cl_device` if that is NULL. Its release waits for the
 * arena's own queues in it. It outlives whatever any arena has in it. */
GPUSCOPE_API_ cl_context gpuscope_cl_context(const char *site, gpuscope_arena *arena, cl_device_id device);

/** `arena_cl_context` for several devices of one platform. */
GPUSCOPE_API_ cl_context gpuscope_cl_context_for(const char *site, gpuscope_arena *arena,
                                                 const cl_device_id *devices, cl_uint count);

/** A queue on `device`, or on the context's first device if that is NULL. Its release waits for its work.
 *
 * The host cannot wait for a queue with `CL_QUEUE_ON_DEVICE`. An arena can make, adopt or retain one, but not
 * borrow it, and releases it after a wait on every known queue of the context. */
GPUSCOPE_API_ cl_command_queue gpuscope_cl_queue(const char *site, gpuscope_arena *arena, cl_context context,
                                                 cl_device_id device, cl_command_queue_properties properties);

/** Makes a queue one of the arena's own until the arena ends, so that the arena waits for it, and its pool of
 * scratch lasts that long. The caller's reference stays the caller's. Returns `queue`. Works on a failed
 * arena too. */
GPUSCOPE_API_ cl_command_queue gpuscope_cl_borrow(const char *site, gpuscope_arena *arena,
                                                  cl_command_queue queue);

/* # Programs */

/** Builds a program for all devices of the context, and blocks until that is done. `options` may be NULL. If
 * the source does not compile, that is `GPUSCOPE_BUILD_FAILED`, and the message has the compiler's log. */
GPUSCOPE_API_ cl_program gpuscope_cl_program(const char *site, gpuscope_arena *arena, cl_context context,
                                             const char *source, const char *options);

/** `arena_cl_program` on the text of a file, with or without a UTF-8 byte order mark. An `#include` also
 * looks beside the file. A file that cannot be read, is empty or is over 256 MiB gives
 * `GPUSCOPE_BUILD_FAILED`. */
GPUSCOPE_API_ cl_program gpuscope_cl_program_from_file(const char *site, gpuscope_arena *arena,
                                                       cl_context context, const char *path,
                                                       const char *options);

/** `arena_cl_program` on a binary for `device`, or for the context's first device if that is NULL. */
GPUSCOPE_API_ cl_program gpuscope_cl_program_from_binary(const char *site, gpuscope_arena *arena,
                                                         cl_context context, cl_device_id device,
                                                         const void *binary, size_t size,
                                                         const char *options);

/** `arena_cl_program` on SPIR-V or another intermediate language. It is `GPUSCOPE_UNSUPPORTED` if the
 * context's first device takes none. Before OpenCL 2.1 the device needs `cl_khr_il_program`. */
GPUSCOPE_API_ cl_program gpuscope_cl_program_from_il(const char *site, gpuscope_arena *arena,
                                                     cl_context context, const void *il, size_t size,
                                                     const char *options);

/** A kernel, as from `clCreateKernel`. Its program outlives it. Its release does not wait. */
GPUSCOPE_API_ cl_kernel gpuscope_cl_kernel(const char *site, gpuscope_arena *arena, cl_program program,
                                           const char *name);

/** A sampler, as from `clCreateSampler`. Its release does not wait. */
GPUSCOPE_API_ cl_sampler gpuscope_cl_sampler(const char *site, gpuscope_arena *arena, cl_context context,
                                             cl_bool normalized, cl_addressing_mode addressing,
                                             cl_filter_mode filter);

/* # Launches */

/** The work-items of a launch. A `local` size of 0 leaves that to the driver. Otherwise `global` is rounded
 * up to a multiple of it, so the kernel must check its index. A `global` size of 0 launches nothing.
 *
 * If `event` is set, it gets the launch's event. Make it a slot from `arena_cl_event`: the launch then
 * releases the slot's last event, so a loop can use one slot, and once that is filled also as the wait list.
 * An event in any other variable is the caller's to release. */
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
 * arguments, and enqueues it, with no wait. It is skipped and checked like a try, and true on success.
 *
 * Each argument must have the kernel's type, such as `(cl_int)count`. A pointer is taken as SVM, unless it is
 * a `cl_mem`, a `cl_sampler` or a `cl_command_queue`. An arena's `cl_mem` is known in a `void *` too.
 * `arena_cl_host` memory is `GPUSCOPE_INVALID` without fine-grained system SVM, and so is the wrong number of
 * arguments. In C it takes up to 32, and needs gcc or clang. As with `clSetKernelArg`, threads cannot share
 * the kernel. */
#define gpuscope_cl_launch(arena, queue, kernel, ...) GPUSCOPE_CL_LAUNCH_(arena, queue, kernel, __VA_ARGS__)

/* # Plain memory */

/** A buffer, as from `clCreateBuffer`. Its release follows a flush, and does not wait.
 *
 * With `CL_MEM_USE_HOST_PTR` over the program's memory, the end waits for the work so far on every known
 * queue, and the memory is then the program's again. Over SVM or `arena_cl_host` memory that an arena owns,
 * it is released like SVM, and that memory outlives it. */
GPUSCOPE_API_ cl_mem gpuscope_cl_buffer(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                        cl_mem_flags flags, size_t size, const void *host);

/** A view of part of a buffer, as from `clCreateSubBuffer`, released like a buffer. Until then the buffer
 * under it is not released, nor reused if it is scratch. */
GPUSCOPE_API_ cl_mem gpuscope_cl_sub_buffer(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                            cl_mem buffer, cl_mem_flags flags, size_t origin, size_t size);

/** An image, as from `clCreateImage`, released like a buffer. */
GPUSCOPE_API_ cl_mem gpuscope_cl_image(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                       cl_mem_flags flags, const cl_image_format *format,
                                       const cl_image_desc *shape, const void *host);

/** Shared virtual memory, as from `clSVMAlloc`; `flags` 0 is coarse and read-write. A device that lacks that
 * sort gives `GPUSCOPE_UNSUPPORTED`. The end waits for the arena's own queues. The memory is freed once the
 * other known queues of the context have done their earlier work too, which may be later, and after any
 * buffer over it. */
GPUSCOPE_API_ void *gpuscope_cl_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                    cl_bitfield flags, size_t size);

/** Uninitialised host memory for non-blocking transfers and `CL_MEM_USE_HOST_PTR`, freed like SVM. It is
 * aligned to 128 bytes, and to 4,096 from that size up. A size of 0 gives NULL and no failure. */
GPUSCOPE_API_ void *gpuscope_cl_host(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                     size_t size);

/* # Scratch */

/** A read-write buffer of at least `size` bytes from the queue's pool, with undefined contents. Use it on the
 * arena's own queues and those around it, and only until the arena ends. The end gives it back to the pool
 * with no wait: its next user comes behind the work on those queues. This call can wait at the pending
 * limit. */
GPUSCOPE_API_ cl_mem gpuscope_cl_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                         size_t size);

/** `arena_cl_scratch` for an image of exactly this format and shape. A shape with a buffer, pitches, mip
 * levels or samples is `GPUSCOPE_INVALID`. */
GPUSCOPE_API_ cl_mem gpuscope_cl_image_scratch(const char *site, gpuscope_arena *arena,
                                               cl_command_queue queue, const cl_image_format *format,
                                               const cl_image_desc *shape);

/** `arena_cl_image_scratch` for a 2D image, such as one of `CL_RGBA` and `CL_FLOAT`. */
GPUSCOPE_API_ cl_mem gpuscope_cl_image2d_scratch(const char *site, gpuscope_arena *arena,
                                                 cl_command_queue queue, cl_channel_order order,
                                                 cl_channel_type type, size_t width, size_t height);

/** `arena_cl_scratch` for coarse SVM, which the host reaches through a mapping. It is part of a larger
 * allocation, so it cannot be detached. After the pool has grown, an end can stall to merge those
 * allocations. */
GPUSCOPE_API_ void *gpuscope_cl_svm_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                            size_t size);

/** `arena_cl_svm_scratch` for fine-grained SVM, which the host may touch at once: its last user's work is
 * done. Blocks when the device is too far behind. */
GPUSCOPE_API_ void *gpuscope_cl_fine_svm_scratch(const char *site, gpuscope_arena *arena,
                                                 cl_command_queue queue, size_t size);

/* # Mappings */

/** Maps part of a buffer, and blocks until it is mapped. The arena owns the mapping: its end unmaps it, and
 * waits for the queue. The buffer outlives the mapping. */
GPUSCOPE_API_ void *gpuscope_cl_map(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                    cl_mem buffer, cl_map_flags flags, size_t offset, size_t size);

/** `arena_cl_map` for a region of an image. `slice_pitch` may be NULL, unless the image is 3D or an array. */
GPUSCOPE_API_ void *gpuscope_cl_map_image(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                          cl_mem image, cl_map_flags flags, const size_t *origin,
                                          const size_t *region, size_t *row_pitch, size_t *slice_pitch);

/** `arena_cl_map` for SVM. Returns `svm`. */
GPUSCOPE_API_ void *gpuscope_cl_map_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                        void *svm, cl_map_flags flags, size_t size);

/** Enqueues the unmap of one mapping now, on the queue that mapped it. `memory` is the buffer or image, or
 * NULL for SVM. A mapping that the arena does not own is `GPUSCOPE_INVALID`. It does not wait, except on
 * rusticl for a map that has not run yet. */
GPUSCOPE_API_ gpuscope_status gpuscope_cl_unmap(const char *site, gpuscope_arena *arena, cl_mem memory,
                                                const void *pointer);

/* # Events */

/** A *slot*: a place for one event, to pass as an enqueue's last argument. The end releases the event in it,
 * if there is one, with no wait. The slot starts empty and keeps its address, which is its handle for
 * `arena_release` and `arena_move`. Never returns NULL, even on a failed arena. */
GPUSCOPE_API_ cl_event *gpuscope_cl_event(const char *site, gpuscope_arena *arena);

/** A row of `count` empty slots, which can serve as a wait list once they are filled. The first one's address
 * is the row's handle, and its bytes count in budgets. Works on a failed arena too. NULL for a count of 0, or
 * without memory. */
GPUSCOPE_API_ cl_event *gpuscope_cl_events(const char *site, gpuscope_arena *arena, size_t count);

/** Releases the event in a slot of any arena, if it has one, and returns the empty slot. An enqueue
 * overwrites a slot and so loses the event in it: in a loop, pass it this. That enqueue cannot have the slot
 * in its wait list. An address that is no slot is `GPUSCOPE_INVALID`. */
GPUSCOPE_API_ cl_event *gpuscope_cl_refill(const char *site, gpuscope_arena *arena, cl_event *slot);

/** A user event, as from `clCreateUserEvent`. If it is still unset when its arena or an ancestor ends, that
 * end first sets it to an error, so that no wait hangs on it. This call waits only after commands in the
 * context were terminated in that way. */
GPUSCOPE_API_ cl_event gpuscope_cl_user_event(const char *site, gpuscope_arena *arena, cl_context context);

/* # Adopting */

/** Each takes over the caller's reference, and returns the handle. It is then released as if the arena had
 * made it. `arena_cl_adopt_mem` takes buffers, images and pipes. Works on a failed arena too.
 *
 * On failure the result is NULL. A handle that cannot be recorded is released at once. `GPUSCOPE_INVALID` is
 * for NULL, for a handle that this arena has made or adopted already, and for one whose references arenas all
 * hold: to share that one, use `arena_cl_retain_*`. */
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

/** Adopts SVM of `size` bytes that was allocated in the queue's context, and borrows the queue. With a NULL
 * queue it cannot be freed, so it stays the caller's. */
GPUSCOPE_API_ void *gpuscope_cl_adopt_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                          void *svm, size_t size);

/** Adopts one mapping, such as a non-blocking one, to unmap on `queue`. `memory` is the buffer or image, or
 * NULL for SVM. With a NULL queue it stays the caller's. */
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

/** Each adds a reference that the arena owns, and leaves the caller's alone. Returns the handle, or NULL on a
 * failed arena. The end does not set a user event that was only retained. */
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
