/* The OpenCL objects that every section shares. No arena owns them, so each measurement can have its own
 * root.
 */
#ifndef BENCH_OPENCL_RUNTIME_H
#define BENCH_OPENCL_RUNTIME_H

#include "backend.h"

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <gpuscope/opencl.h>

#define CHECK(call) check_cl(call, #call)

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_program program;
    cl_kernel stamp, stamp_image, stamp_all, spin, fill;
    cl_kernel stamp_svm, fill_svm; /* NVIDIA refuses a buffer for an argument that was last given SVM */
} opencl_runtime;

extern opencl_runtime cl;
extern const memory_kind buffer_kind, image_kind, coarse_svm_kind, fine_svm_kind;
extern const cl_image_format image_format;

static inline void check_cl(cl_int error, const char *call)
{
    if (error != CL_SUCCESS)
        die("%s: %s", call, gpuscope_cl_error_name(error));
}

static inline cl_image_desc image_shape(size_t size)
{
    return (cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D,
                           .image_width = image_width(size),
                           .image_height = image_height(size)};
}

void flush_queue(void *queue);
void finish_queue(void *queue);
/* Launches one work item, with `value` as the kernel's argument `position`. */
void launch(cl_command_queue queue, cl_kernel kernel, cl_uint position, uint32_t value);

#endif
