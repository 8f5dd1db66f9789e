#include "stress.h"

const memory_traits memory_types[MEMORY_TYPES] = {
    {.is_buffer = true},
    {0},
    {0},
    {0},
    {.is_scratch = true, .is_buffer = true},
    {.is_scratch = true},
    {.is_scratch = true},
    {.is_scratch = true, .host_touches = true},
    {.is_hip = true},
    {.is_hip = true},
    {.is_hip = true},
    {.is_hip = true},
    {.is_hip = true, .is_scratch = true},
    {.is_hip = true, .is_scratch = true},
    {.is_hip = true, .is_scratch = true, .host_touches = true},
};

void *make_memory(int type, gpuscope_arena *arena, void *queue, size_t size)
{
    const cl_image_format bytes = {CL_R, CL_UNORM_INT8};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = size / 256, .image_height = 256};
    switch (type) {
    case 0:
        return arena_cl_buffer(arena, queue, CL_MEM_READ_WRITE, size, NULL);
    case 1:
        return arena_cl_image(arena, queue, CL_MEM_READ_WRITE, &bytes, &shape, NULL);
    case 2:
        return arena_cl_svm(arena, queue, 0, size);
    case 3:
        return arena_cl_host(arena, queue, size);
    case 4:
        return arena_cl_scratch(arena, queue, size);
    case 5:
        return arena_cl_image_scratch(arena, queue, &bytes, &shape);
    case 6:
        return arena_cl_svm_scratch(arena, queue, size);
    case 7:
        return arena_cl_fine_svm_scratch(arena, queue, size);
    default:
        return hip->memory(type, arena, queue, size);
    }
}
