/* Images, which are stored without padding, and samplers. */
#include "front.h"

typedef struct {
    object base;
    cl_bool normalised;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
} sampler;

static const object_kind sampler_kind = {.name = "sampler"};

static size_t element_size_of(const cl_image_format *format)
{
    cl_channel_order order = format->image_channel_order;
    size_t channels = order == CL_R || order == CL_A         ? 1
                      : order == CL_RG                       ? 2
                      : order == CL_RGBA || order == CL_BGRA ? 4
                                                             : 0;
    switch (format->image_channel_data_type) {
    case CL_UNORM_INT8:
    case CL_SNORM_INT8:
    case CL_UNSIGNED_INT8:
    case CL_SIGNED_INT8:
        return channels;
    case CL_UNORM_INT16:
    case CL_SNORM_INT16:
    case CL_UNSIGNED_INT16:
    case CL_SIGNED_INT16:
    case CL_HALF_FLOAT:
        return channels * 2;
    case CL_UNSIGNED_INT32:
    case CL_SIGNED_INT32:
    case CL_FLOAT:
        return channels * 4;
    default:
        return 0;
    }
}

static cl_int measure(const cl_image_desc *shape, size_t extent[3])
{
    extent[0] = shape->image_width;
    extent[1] = extent[2] = 1;
    switch (shape->image_type) {
    case CL_MEM_OBJECT_IMAGE1D:
    case CL_MEM_OBJECT_IMAGE1D_BUFFER:
        break;
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
        extent[1] = shape->image_array_size;
        break;
    case CL_MEM_OBJECT_IMAGE2D:
        extent[1] = shape->image_height;
        break;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
    case CL_MEM_OBJECT_IMAGE3D:
        extent[1] = shape->image_height;
        extent[2] = shape->image_type == CL_MEM_OBJECT_IMAGE3D ? shape->image_depth : shape->image_array_size;
        break;
    default:
        return CL_INVALID_IMAGE_DESCRIPTOR;
    }
    for (int axis = 0; axis < 3; axis++)
        REQUIRE(extent[axis] && extent[axis] <= 65536, CL_INVALID_IMAGE_SIZE);
    return CL_SUCCESS;
}

static cl_int create_image(void **made, cl_context handle, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *shape, void *host_pointer)
{
    LOOK_UP_CONTEXT(owner, handle);
    REQUIRE(only_has_gpu(owner), CL_INVALID_OPERATION);
    REQUIRE(format, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    REQUIRE(shape, CL_INVALID_IMAGE_DESCRIPTOR);
    size_t element_size = element_size_of(format), extent[3];
    REQUIRE(element_size, CL_IMAGE_FORMAT_NOT_SUPPORTED);
    TRY(measure(shape, extent));
    size_t size = element_size * extent[0] * extent[1] * extent[2];

    memory *own;
    if (shape->buffer) {
        LOOK_UP_MEMORY(parent, shape->buffer);
        REQUIRE(holds_range(parent, 0, size), CL_INVALID_IMAGE_SIZE);
        own = create_view(parent, flags, 0, size);
        /* The specification gives it no host pointer, and AMD its buffer's. */
        if (!engine.double_svm_offsets)
            own->host_pointer = NULL;
    } else {
        TRY(create_memory(&own, owner, flags, size, host_pointer));
        own->excess = own->origin = 0;
    }
    own->type = shape->image_type;
    own->format = *format;
    own->element_size = element_size;
    memcpy(own->extent, extent, sizeof extent);
    *made = handle_of(&own->base);
    return CL_SUCCESS;
}

cl_mem clCreateImage(cl_context owner, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *shape, void *host_pointer, cl_int *error)
{
    CREATE(owner, CL_MEM_OBJECT_ALLOCATION_FAILURE, error,
           create_image(&made, owner, flags, format, shape, host_pointer));
}

cl_int clGetImageInfo(cl_mem handle, cl_image_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_MEMORY(own, handle);
    REQUIRE(own->type != CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT);
    bool is_3d = own->type == CL_MEM_OBJECT_IMAGE3D, is_2d_array = own->type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    switch (name) {
    case CL_IMAGE_FORMAT:
        return ANSWER_BYTES(&own->format, sizeof own->format);
    case CL_IMAGE_ELEMENT_SIZE:
        return ANSWER(size_t, own->element_size);
    case CL_IMAGE_ROW_PITCH:
        return ANSWER(size_t, own->element_size * own->extent[0]);
    case CL_IMAGE_SLICE_PITCH:
        return ANSWER(size_t, is_3d || is_2d_array ? own->base.size / own->extent[2] : 0);
    case CL_IMAGE_WIDTH:
        return ANSWER(size_t, own->extent[0]);
    case CL_IMAGE_HEIGHT:
        return ANSWER(size_t,
                      is_3d || is_2d_array || own->type == CL_MEM_OBJECT_IMAGE2D ? own->extent[1] : 0);
    case CL_IMAGE_DEPTH:
        return ANSWER(size_t, is_3d ? own->extent[2] : 0);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int create_sampler(void **made, cl_context handle, cl_bool normalised,
                             cl_addressing_mode addressing, cl_filter_mode filter)
{
    LOOK_UP_CONTEXT(owner, handle);
    REQUIRE(only_has_gpu(owner), CL_INVALID_OPERATION);
    REQUIRE(addressing >= CL_ADDRESS_NONE && addressing <= CL_ADDRESS_MIRRORED_REPEAT, CL_INVALID_VALUE);
    REQUIRE(filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR, CL_INVALID_VALUE);
    sampler *own = create_member(&sampler_kind, sizeof *own, owner);
    own->normalised = normalised;
    own->addressing = addressing;
    own->filter = filter;
    *made = handle_of(&own->base);
    return CL_SUCCESS;
}

cl_sampler clCreateSampler(cl_context owner, cl_bool normalised, cl_addressing_mode addressing,
                           cl_filter_mode filter, cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error, create_sampler(&made, owner, normalised, addressing, filter));
}

static cl_uint property(const cl_sampler_properties *list, cl_sampler_properties name, cl_uint otherwise)
{
    for (; list && list[0]; list += 2)
        if (list[0] == name)
            return (cl_uint)list[1];
    return otherwise;
}

cl_sampler clCreateSamplerWithProperties(cl_context owner, const cl_sampler_properties *list, cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error,
           create_sampler(&made, owner, property(list, CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
                          property(list, CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
                          property(list, CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST)));
}

DEFINE_RETAIN_AND_RELEASE(Sampler, cl_sampler, &sampler_kind, CL_INVALID_SAMPLER)

cl_int clGetSamplerInfo(cl_sampler handle, cl_sampler_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP(sampler, own, handle, &sampler_kind, CL_INVALID_SAMPLER);
    switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT:
        return ANSWER(cl_uint, reference_count(&own->base));
    case CL_SAMPLER_CONTEXT:
        return ANSWER(cl_context, handle_of(&context_of(&own->base)->base));
    case CL_SAMPLER_NORMALIZED_COORDS:
        return ANSWER(cl_bool, own->normalised);
    case CL_SAMPLER_ADDRESSING_MODE:
        return ANSWER(cl_addressing_mode, own->addressing);
    case CL_SAMPLER_FILTER_MODE:
        return ANSWER(cl_filter_mode, own->filter);
    default:
        return CL_INVALID_VALUE;
    }
}
