/* The bytes of an image, for budgets and counters. A driver may pad its rows. */
#include "image.h"

static size_t channel_count(cl_channel_order order)
{
    switch (order) {
    case CL_R:
    case CL_A:
    case CL_INTENSITY:
    case CL_LUMINANCE:
    case CL_DEPTH:
        return 1;
    case CL_RG:
    case CL_RA:
    case CL_Rx:
        return 2;
    case CL_RGB:
    case CL_RGx:
    case CL_sRGB:
        return 3;
    default:
        return 4;
    }
}

static size_t pixel_bytes(const cl_image_format *format)
{
    const size_t channels = channel_count(format->image_channel_order);
    switch (format->image_channel_data_type) {
    case CL_UNORM_SHORT_565:
    case CL_UNORM_SHORT_555:
        return 2;
    case CL_UNORM_INT_101010:
    case CL_UNORM_INT_101010_2:
        return 4;
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8:
        return channels;
    case CL_SNORM_INT16:
    case CL_UNORM_INT16:
    case CL_SIGNED_INT16:
    case CL_UNSIGNED_INT16:
    case CL_HALF_FLOAT:
        return channels * 2;
    default:
        return channels * 4;
    }
}

size_t gpuscope_cl_image_bytes(const cl_image_format *format, const cl_image_desc *shape)
{
    return saturated_product(saturated_product(pixel_bytes(format), shape->image_width),
                             saturated_product(height_of(shape), layers_of(shape)));
}
