/* Images and samplers, which can be made and destroyed. No kernel can use one: those instructions are
 * lacking. */
#include "address_space.h"

#include <hsa/hsa_ext_image.h>

#include <stdlib.h>

enum {
    DESCRIPTOR_SIZE = 256, /* the runtimes copy a descriptor through the handle */
    IMAGE_ALIGNMENT = 256,
    LARGEST_PIXEL = 16
};

static hsa_status_t new_descriptor(uint64_t *handle)
{
    char *descriptor = allocate(DESCRIPTOR_SIZE);
    /* A kernel reads it first, and should stop at the lacking instruction and not at a false fault. */
    add_region((region){REGION_INTERNAL, descriptor, .size = DESCRIPTOR_SIZE});
    *handle = (uintptr_t)descriptor;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t free_descriptor(uint64_t handle)
{
    free(remove_region(REGION_INTERNAL, (void *)handle).base);
    return HSA_STATUS_SUCCESS;
}

static size_t at_least_one(size_t extent)
{
    return extent > 0 ? extent : 1;
}

hsa_status_t hsa_ext_image_data_get_info(hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape,
                                         hsa_access_permission_t access, hsa_ext_image_data_info_t *value)
{
    const size_t pixels = shape->width * at_least_one(shape->height) * at_least_one(shape->depth) *
                          at_least_one(shape->array_size);
    ANSWER(hsa_ext_image_data_info_t, pixels * LARGEST_PIXEL, IMAGE_ALIGNMENT);
}

hsa_status_t hsa_ext_image_create(hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape,
                                  const void *data, hsa_access_permission_t access, hsa_ext_image_t *image)
{
    return new_descriptor(&image->handle);
}

hsa_status_t hsa_ext_image_create_with_layout(hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape,
                                              const void *data, hsa_access_permission_t access,
                                              hsa_ext_image_data_layout_t layout, size_t row_pitch,
                                              size_t slice_pitch, hsa_ext_image_t *image)
{
    return new_descriptor(&image->handle);
}

hsa_status_t hsa_ext_image_destroy(hsa_agent_t agent, hsa_ext_image_t image)
{
    return free_descriptor(image.handle);
}

hsa_status_t hsa_ext_sampler_create(hsa_agent_t agent, const hsa_ext_sampler_descriptor_t *sampling,
                                    hsa_ext_sampler_t *sampler)
{
    return new_descriptor(&sampler->handle);
}

ENTRY_POINT(hsa_ext_sampler_create_v2, hsa_agent_t agent, const void *sampling, hsa_ext_sampler_t *sampler)
{
    return new_descriptor(&sampler->handle);
}

hsa_status_t hsa_ext_sampler_destroy(hsa_agent_t agent, hsa_ext_sampler_t sampler)
{
    return free_descriptor(sampler.handle);
}
