/* Controls the simulated devices behind the OpenCL and HIP doubles. Thread-safe.
 *
 * Work is as lazy as is legal: a command runs only when the host waits for something that depends on it,
 * or polls that hundreds of times.
 * Misuse is judged by what is ordered before what, never by what happened to run first.
 *
 * A `queue` is a cl_command_queue or a hipStream_t (NULL and hipStreamPerThread mean the calling thread's
 * current device). `memory` is a cl_mem, a HIP array, a pointer anywhere into SVM, device, pinned or
 * registered memory, or any other host pointer. A `device` is 0 or 1, and stands for the device of that
 * number in both runtimes; a sub-device counts as its root. */
#ifndef SIM_H
#define SIM_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Progress */

/* Lets every driver call run a few ready commands, chosen by this seed. 0 is lazy again. */
void sim_seed(unsigned seed);
/* Runs all that can run (unflushed OpenCL commands cannot), then any delayed destructor callbacks. The host
 * has not synchronised with that work until it waits or polls. */
void sim_run_all(void);
/* Earlier polls no longer count toward finishing a command. */
void sim_forget_polls(void);
/* Unfinished commands, other than markers and barriers. */
size_t sim_pending(const void *queue);

/* Ordering */

/* Enqueues a command that uses `memory` for the user `tag`; in stream capture it becomes a graph node. Two
 * touches of the same bytes under different non-zero tags must be ordered. It is not a driver call: the spy
 * neither logs nor fails it. */
void sim_touch(const void *queue, const void *memory, int tag);
/* Says how far touches at this address reach. Otherwise that of a pointer is of one byte. */
void sim_set_block(const void *start, size_t size);
/* A violation unless the host has synchronised with every command that used `memory` under another tag,
 * tag 0 included. */
void sim_host_touch(const void *memory, int tag);
/* True until the host has synchronised with every command that uses `memory`. */
bool sim_in_use(const void *memory);

/* Violations and leaks */

/* A violation prints what happened and aborts. While they are expected, they are only counted. */
void sim_expect_violations(bool expected);
size_t sim_violations(void);
/* The text of the latest violation, or "". The next one overwrites it. */
const char *sim_last_violation(void);
/* Objects that the program has not released. Any at exit are listed, and make the exit status non-zero,
 * except after sim_allow_leaks, with SIM_ALLOW_LEAKS in the environment, or in a forked child. */
size_t sim_live(void);
void sim_allow_leaks(void);
/* A number for the living object at this handle or address, or 0. Unlike an address, it never repeats. */
size_t sim_identity(const void *handle);
/* Discards all objects, pending work and settings, and the count of violations. */
void sim_reset(void);

/* Memory */

/* A released cl_mem counts until its commands have run. Pinned and registered host memory do not count. */
size_t sim_live_bytes(int device);
size_t sim_peak_bytes(int device);
/* Allocations beyond it fail with the runtime's out-of-memory error. The default is 64 GiB. */
void sim_set_capacity(int device, size_t bytes);

/* Faults */

/* Every later call on the device fails, and its work never completes. */
void sim_lose_device(int device);
/* The next touch or kernel to be enqueued terminates abnormally when it runs. On HIP every later call on
 * that device then fails; on OpenCL the markers that depend on it get a negative status. */
void sim_fail_next_command(void);

/* Driver quirks */

/* A new queue or stream gets the address of the one that was destroyed last. */
void sim_reuse_handles(bool reuse);
/* HIP: plays this runtime of hip/quirks.h until the next reset. Otherwise SIM_HIP_RELEASE chooses, as "507"
 * or "CUDA", and without that it is ROCm 6.4. Call it while no arena uses HIP. */
void sim_play_hip_release(int release);
/* HIP: whether any call has made the runtime set this device up. */
bool sim_device_initialised(int device);
/* HIP: as if another thread began a relaxed capture on the stream just before the next hipStreamSynchronize.
 */
void sim_capture_before_wait(void);
/* HIP: memory of hipFreeAsync is the device's again only after so many more allocations have failed, as when
 * a thread of AMD's runtime is late to give it up. */
void sim_delay_async_frees(unsigned failures);
/* OpenCL: as if another thread flushed the queue just before each clFinish. */
void sim_flush_before_finish(bool flush);
/* OpenCL: holds memory destructor callbacks until sim_run_all. */
void sim_delay_destructors(bool delay);
/* OpenCL: allows releases while a command of the context waits on an unset user event. */
void sim_tolerate_release_under_user_event(bool tolerate);
/* OpenCL: releasing a buffer that is in use is a violation, as on runtimes that do not defer it. */
void sim_free_buffers_at_once(bool at_once);
/* OpenCL: as on AMD, a buffer over the middle of SVM has a CL_MEM_OFFSET, which its CL_MEM_HOST_PTR and those
 * of its views include twice. */
void sim_double_svm_offsets(bool doubled);
/* OpenCL: the platform claims this version in place of 3.0, and a newer call is a violation. Its devices
 * answer as before. */
void sim_set_platform_version(int major, int minor);
/* OpenCL: CL_PLATFORM_VERSION is this, whatever calls the platform has. The text is not copied. */
void sim_set_platform_version_text(const char *text);
/* OpenCL: CL_PLATFORM_NAME is this. The text is not copied. */
void sim_set_platform_name(const char *name);
/* OpenCL: the GPU's CL_DEVICE_NAME is this. The text is not copied. */
void sim_set_gpu_name(const char *name);
/* OpenCL: the GPU offers cl_khr_il_program. */
void sim_offer_il_extension(bool offered);

#ifdef __cplusplus
}
#endif

#endif
