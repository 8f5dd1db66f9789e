#ifndef OPENCL_DEVICE_H
#define OPENCL_DEVICE_H

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "device.h"

/* Made by hand, so to the library the context is foreign. */
extern cl_device_id device;
extern cl_context context;
extern bool has_images, has_out_of_order, has_slow_launches;
extern bool is_amd, is_old_rusticl, is_simulated_gpu;
extern const char kernel_source[];

#define BUFFER (&memory_types[0])
#define SVM (&memory_types[1])
#define SCRATCH_BUFFER (&memory_types[2])
#define NEEDS_SVM() SKIP_UNLESS(!SVM->is_missing, "the device has no SVM")
#define CHECK_REFUSED(call, status, part) (CHECK(!(call)), CHECK_FAILURE(app, status, part))

#if defined(__SANITIZE_ADDRESS__) && !defined(SIMULATED)
#include <sanitizer/lsan_interface.h>
#define EXCUSE_REAL_DRIVER(excused) ((excused) ? __lsan_disable() : __lsan_enable())
#else
#define EXCUSE_REAL_DRIVER(excused) (void)0
#endif

void close_work(void);

/* On rusticl a marker follows each flush, so that the program's next clFinish waits. It is no fence. */
bool is_marker_after_flush(size_t position);

/* Whether the first call was made, and before the second. */
bool came_before(const char *first, const void *its_subject, const char *second, const void *subject);

#endif
