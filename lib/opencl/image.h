/* The size and identity of an image. */
#ifndef GPUSCOPE_IMAGE_H
#define GPUSCOPE_IMAGE_H

#include "driver.h"

size_t gpuscope_cl_image_bytes(const cl_image_format *format, const cl_image_desc *shape);

/* OpenCL ignores the extents that a type does not have, so they may hold anything. */
static inline size_t height_of(const cl_image_desc *shape)
{
    const cl_mem_object_type type = shape->image_type;
    return type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
                   type == CL_MEM_OBJECT_IMAGE3D
               ? shape->image_height
               : 1;
}

static inline size_t layers_of(const cl_image_desc *shape)
{
    const cl_mem_object_type type = shape->image_type;
    if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
        return shape->image_array_size;
    return type == CL_MEM_OBJECT_IMAGE3D ? shape->image_depth : 1;
}

static inline gpuscope_shape image_key(const cl_image_format *format, const cl_image_desc *shape)
{
    const uint64_t sort = (uint64_t)shape->image_type << 48 ^ (uint64_t)format->image_channel_order << 24 ^
                          format->image_channel_data_type;
    return (gpuscope_shape){{sort, shape->image_width, height_of(shape), layers_of(shape)}};
}

#endif
