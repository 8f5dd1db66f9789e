#include "child.h"
#include "inherited.h"

#include <gpuscope/opencl.h>

/* A call that is refused never looks at a handle, so `any` stands for one of each type. */
static void try_constructors(gpuscope_arena *arena, cl_command_queue queue, void *any)
{
    const cl_device_partition_property partition[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_device_id device = any;
    REQUIRE(!arena_cl_device(arena));
    REQUIRE(!arena_cl_sub_devices(arena, device, partition, &device, 1));
    REQUIRE(!arena_cl_context(arena, NULL));
    REQUIRE(!arena_cl_context_for(arena, &device, 1));
    REQUIRE(!arena_cl_queue(arena, any, NULL, 0));
    REQUIRE(!arena_cl_program(arena, any, "", NULL));
    REQUIRE(!arena_cl_program_from_file(arena, any, "/dev/null", NULL));
    REQUIRE(!arena_cl_program_from_binary(arena, any, NULL, "x", 1, NULL));
    REQUIRE(!arena_cl_program_from_il(arena, any, "x", 1, NULL));
    REQUIRE(!arena_cl_kernel(arena, any, "name"));
    REQUIRE(!arena_cl_sampler(arena, any, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
    REQUIRE(!arena_cl_user_event(arena, any));
    REQUIRE(arena_cl_event(arena));
    REQUIRE(arena_cl_borrow(arena, queue) == queue);
    REQUIRE(!arena_cl_try(arena, clFinish(queue)));
}

static void try_memory(gpuscope_arena *arena, cl_command_queue queue, void *any)
{
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    const size_t origin[3] = {0}, region[3] = {1, 1, 1};
    size_t pitch;
    REQUIRE(!arena_cl_buffer(arena, queue, 0, 64, NULL));
    REQUIRE(!arena_cl_sub_buffer(arena, queue, any, 0, 0, 64));
    REQUIRE(!arena_cl_image(arena, queue, 0, &format, &shape, NULL));
    REQUIRE(!arena_cl_svm(arena, queue, 0, 64));
    REQUIRE(!arena_cl_host(arena, queue, 64));
    REQUIRE(!arena_cl_scratch(arena, queue, 64));
    REQUIRE(!arena_cl_image_scratch(arena, queue, &format, &shape));
    REQUIRE(!arena_cl_svm_scratch(arena, queue, 64));
    REQUIRE(!arena_cl_fine_svm_scratch(arena, queue, 64));
    REQUIRE(!arena_cl_map(arena, queue, any, CL_MAP_READ, 0, 64));
    REQUIRE(!arena_cl_map_image(arena, queue, any, CL_MAP_READ, origin, region, &pitch, NULL));
    REQUIRE(!arena_cl_map_svm(arena, queue, any, CL_MAP_READ, 64));
    REQUIRE(arena_cl_unmap(arena, any, any) == GPUSCOPE_INVALID);
}

static void try_adopting(gpuscope_arena *arena, cl_command_queue queue, void *any)
{
    REQUIRE(!arena_cl_adopt_device(arena, any));
    REQUIRE(!arena_cl_adopt_context(arena, any));
    REQUIRE(!arena_cl_adopt_queue(arena, queue));
    REQUIRE(!arena_cl_adopt_program(arena, any));
    REQUIRE(!arena_cl_adopt_kernel(arena, any));
    REQUIRE(!arena_cl_adopt_sampler(arena, any));
    REQUIRE(!arena_cl_adopt_mem(arena, any));
    REQUIRE(!arena_cl_adopt_event(arena, any));
    REQUIRE(!arena_cl_adopt_svm(arena, queue, any, 64));
    REQUIRE(!arena_cl_adopt_mapping(arena, queue, any, any));
}

static void try_retaining(gpuscope_arena *arena, cl_command_queue queue, void *any)
{
    REQUIRE(!arena_cl_retain_device(arena, any));
    REQUIRE(!arena_cl_retain_context(arena, any));
    REQUIRE(!arena_cl_retain_queue(arena, queue));
    REQUIRE(!arena_cl_retain_program(arena, any));
    REQUIRE(!arena_cl_retain_kernel(arena, any));
    REQUIRE(!arena_cl_retain_sampler(arena, any));
    REQUIRE(!arena_cl_retain_mem(arena, any));
    REQUIRE(!arena_cl_retain_event(arena, any));
}

void try_every_runtime_call(gpuscope_arena *arena, void *queue, void *block)
{
    try_constructors(arena, queue, block);
    try_memory(arena, queue, block);
    try_adopting(arena, queue, block);
    try_retaining(arena, queue, block);
}
