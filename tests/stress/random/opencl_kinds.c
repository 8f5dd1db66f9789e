/* Every way to give an arena an OpenCL resource. User events are in work.c. */
#include "program.h"

static const char *source = "kernel void k() {}";
static const uint32_t il[] = {0x07230203, 0x00010000, 0, 1, 0};
static const cl_image_format bytes = {CL_R, CL_UNORM_INT8};
static const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};

#define SHAPE(it)                                                                                            \
    (&(cl_image_desc){                                                                                       \
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = (it)->size / 256, .image_height = 256})

enum {
    QUEUED_MEMORY = MEMORY | TAKES_QUEUE,
    NEW_MEMORY = QUEUED_MEMORY | BUDGETED,
    MAPPED = TAKES_QUEUE | SHARES_HANDLE
};

static cl_device_id sub_device(const request *it)
{
    cl_device_id parts[64];
    return arena_cl_sub_devices(it->arena, model.device, halves, parts, 64) ? parts[0] : NULL;
}

static cl_device_id raw_sub_device(void)
{
    cl_device_id parts[64];
    cl_uint count = 0;
    CHECK_EQUAL(clCreateSubDevices(model.device, halves, 64, parts, &count), CL_SUCCESS);
    while (count > 1)
        clReleaseDevice(parts[--count]);
    return parts[0];
}

static cl_command_queue_properties any_order(void)
{
    return below(4) ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
}

KIND(cl_sub_devices, HANDLE, 0, 0, sub_device(it))
KIND(cl_adopt_device, HANDLE, ADOPTED, 0, arena_cl_adopt_device(it->arena, raw_sub_device()))
KIND(cl_retain_device, HANDLE, SHARES_HANDLE, 0, arena_cl_retain_device(it->arena, model.device))
KIND(cl_context, HANDLE, 0, 0, arena_cl_context(it->arena, model.device))
KIND(cl_context_for, HANDLE, 0, 0, arena_cl_context_for(it->arena, &model.device, 1))
KIND(cl_adopt_context, HANDLE, ADOPTED, 0,
     arena_cl_adopt_context(it->arena, clCreateContext(NULL, 1, &model.device, NULL, NULL, NULL)))
KIND(cl_retain_context, CONTEXT, SHARES_HANDLE, 0, arena_cl_retain_context(it->arena, it->context))
KIND(cl_queue, QUEUE, 0, 0, arena_cl_queue(it->arena, it->context, NULL, any_order()))
KIND(cl_adopt_queue, QUEUE, ADOPTED, 0,
     arena_cl_adopt_queue(it->arena, clCreateCommandQueue(it->context, model.device, any_order(), NULL)))
KIND(cl_retain_queue, QUEUE, TAKES_QUEUE | SHARES_HANDLE, 0, arena_cl_retain_queue(it->arena, it->queue))

static cl_program program_from_binary(const request *it)
{
    unsigned char binary[256], *to = binary;
    size_t size = 0;
    cl_program built = clCreateProgramWithSource(it->context, 1, &source, NULL, NULL);
    clBuildProgram(built, 0, NULL, NULL, NULL, NULL);
    clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof to, &to, NULL);
    clReleaseProgram(built);
    return arena_cl_program_from_binary(it->arena, it->context, NULL, binary, size, NULL);
}

static cl_program raw_program(const request *it)
{
    cl_program made = clCreateProgramWithSource(it->context, 1, &source, NULL, NULL);
    clBuildProgram(made, 0, NULL, NULL, NULL, NULL);
    return made;
}

KIND(cl_program, HANDLE, CL_PROGRAM, 0, arena_cl_program(it->arena, it->context, source, NULL))
KIND(cl_program_from_file, HANDLE, 0, 0,
     arena_cl_program_from_file(it->arena, it->context, SOURCE_FILE, NULL))
KIND(cl_program_from_binary, HANDLE, 0, 0, program_from_binary(it))
KIND(cl_program_from_il, HANDLE, 0, 0, arena_cl_program_from_il(it->arena, it->context, il, sizeof il, NULL))
KIND(cl_adopt_program, HANDLE, ADOPTED | CL_PROGRAM, 0, arena_cl_adopt_program(it->arena, raw_program(it)))
KIND(cl_retain_program, HANDLE, SHARES_HANDLE, CL_PROGRAM, arena_cl_retain_program(it->arena, it->base))
KIND(cl_kernel, HANDLE, CL_KERNEL, CL_PROGRAM, arena_cl_kernel(it->arena, it->base, "k"))
KIND(cl_adopt_kernel, HANDLE, ADOPTED | CL_KERNEL, CL_PROGRAM,
     arena_cl_adopt_kernel(it->arena, clCreateKernel(it->base, "k", NULL)))
KIND(cl_retain_kernel, HANDLE, SHARES_HANDLE, CL_KERNEL, arena_cl_retain_kernel(it->arena, it->base))
KIND(cl_sampler, HANDLE, CL_SAMPLER, 0,
     arena_cl_sampler(it->arena, it->context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST))
KIND(cl_adopt_sampler, HANDLE, ADOPTED | CL_SAMPLER, 0,
     arena_cl_adopt_sampler(it->arena,
                            clCreateSampler(it->context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL)))
KIND(cl_retain_sampler, HANDLE, SHARES_HANDLE, CL_SAMPLER, arena_cl_retain_sampler(it->arena, it->base))

static cl_event *filled_slot(const request *it)
{
    cl_event *slot = arena_cl_event(it->arena);
    clEnqueueMarkerWithWaitList(model.queues[it->context == model.contexts[1]].handle, 0, NULL, slot);
    return slot;
}

static cl_event raw_marker(const request *it)
{
    cl_event marker = NULL;
    clEnqueueMarkerWithWaitList(model.queues[it->context == model.contexts[1]].handle, 0, NULL, &marker);
    return marker;
}

static cl_event *filled_row(const request *it)
{
    cl_event *row = arena_cl_events(it->arena, 3);
    for (int round = 0; round < 2; round++)
        *arena_cl_refill(it->arena, &row[1]) = raw_marker(it);
    return row;
}

KIND(cl_event, HANDLE, 0, 0, arena_status(it->arena) == GPUSCOPE_OK ? filled_slot(it) : NULL)
KIND(cl_events, HANDLE, HAS_BYTES, 0, arena_status(it->arena) == GPUSCOPE_OK ? filled_row(it) : NULL)
KIND(cl_adopt_event, HANDLE, ADOPTED | CL_EVENT, 0, arena_cl_adopt_event(it->arena, raw_marker(it)))
KIND(cl_retain_event, HANDLE, SHARES_HANDLE, CL_EVENT, arena_cl_retain_event(it->arena, it->base))

KIND(cl_buffer, BUFFER, NEW_MEMORY | CL_BUFFER, 0, arena_cl_buffer(it->arena, it->queue, 0, it->size, NULL))
KIND(cl_image, BUFFER, NEW_MEMORY | CL_IMAGE, 0,
     arena_cl_image(it->arena, it->queue, 0, &bytes, SHAPE(it), NULL))
KIND(cl_svm, SVM, NEW_MEMORY | CL_SVM, 0, arena_cl_svm(it->arena, it->queue, 0, it->size))
KIND(cl_host, SVM, NEW_MEMORY | CL_HOST, 0, arena_cl_host(it->arena, it->queue, it->size))
KIND(cl_scratch, SCRATCH, NEW_MEMORY | CL_BUFFER, 0, arena_cl_scratch(it->arena, it->queue, it->size))
KIND(cl_image_scratch, SCRATCH, NEW_MEMORY, 0,
     arena_cl_image_scratch(it->arena, it->queue, &bytes, SHAPE(it)))
KIND(cl_svm_scratch, SCRATCH, NEW_MEMORY, 0, arena_cl_svm_scratch(it->arena, it->queue, it->size))
KIND(cl_fine_svm_scratch, SCRATCH, NEW_MEMORY | HOST_TOUCHES, 0,
     arena_cl_fine_svm_scratch(it->arena, it->queue, it->size))
KIND(cl_adopt_mem, BUFFER, MEMORY | ADOPTED | CL_BUFFER, 0,
     arena_cl_adopt_mem(it->arena, clCreateBuffer(it->context, 0, it->size, NULL, NULL)))
KIND(cl_adopt_svm, SVM, QUEUED_MEMORY | ADOPTED | CL_SVM, 0,
     arena_cl_adopt_svm(it->arena, it->queue, clSVMAlloc(it->context, CL_MEM_READ_WRITE, it->size, 0),
                        it->size))
KIND(cl_buffer_over_programs_memory, PROGRAMS_MEMORY, QUEUED_MEMORY, 0,
     arena_cl_buffer(it->arena, it->queue, CL_MEM_USE_HOST_PTR, it->size, it->host))
KIND(cl_adopt_mem_over_programs_memory, PROGRAMS_MEMORY, MEMORY | ADOPTED, 0,
     arena_cl_adopt_mem(it->arena,
                        clCreateBuffer(it->context, CL_MEM_USE_HOST_PTR, it->size, it->host, NULL)))

KIND(cl_own, CUSTOM, QUEUED_MEMORY | ADOPTED, 0,
     arena_cl_own(it->arena, it->queue, it->host, check_idle, .size = it->size))
KIND(cl_own_for_all_queues, PROGRAMS_MEMORY, QUEUED_MEMORY | ADOPTED, 0,
     arena_cl_own(it->arena, it->queue, it->host, check_idle, .after = GPUSCOPE_AFTER_ALL_QUEUES))

static cl_mem retain_and_adopt(const request *it)
{
    gpuscope_arena *taker = arena_begin(it->arena);
    clRetainMemObject(it->base);
    cl_mem adopted = arena_cl_adopt_mem(taker, it->base);
    CHECK_EQUAL(arena_move_all(taker, it->arena), GPUSCOPE_OK);
    CHECK_EQUAL(arena_end(taker), GPUSCOPE_OK);
    return adopted;
}

KIND(cl_sub_buffer, BUFFER, QUEUED_MEMORY, CL_BUFFER,
     arena_cl_sub_buffer(it->arena, it->queue, it->base, 0, 0, 128))
KIND(cl_buffer_over_arenas_memory, BUFFER, QUEUED_MEMORY, CL_SVM | CL_HOST,
     arena_cl_buffer(it->arena, it->queue, CL_MEM_USE_HOST_PTR, 128, it->base))
KIND(cl_retain_mem, BUFFER, SHARES_HANDLE, CL_BUFFER | CL_IMAGE, arena_cl_retain_mem(it->arena, it->base))
KIND(cl_retain_and_adopt_mem, BUFFER, SHARES_HANDLE, CL_IMAGE, retain_and_adopt(it))

static void *map_image(const request *it)
{
    size_t pitch;
    return arena_cl_map_image(it->arena, it->queue, it->base, CL_MAP_READ, (size_t[]){0, 0, 0},
                              (size_t[]){1, 1, 1}, &pitch, NULL);
}

KIND(cl_map, MAPPING, MAPPED, CL_BUFFER, arena_cl_map(it->arena, it->queue, it->base, CL_MAP_READ, 0, 128))
KIND(cl_map_image, MAPPING, MAPPED, CL_IMAGE, map_image(it))
KIND(cl_map_svm, MAPPING, MAPPED, CL_SVM, arena_cl_map_svm(it->arena, it->queue, it->base, CL_MAP_READ, 128))
KIND(cl_adopt_mapping, MAPPING, MAPPED, CL_BUFFER,
     arena_cl_adopt_mapping(it->arena, it->queue, it->base,
                            clEnqueueMapBuffer(it->queue, it->base, CL_FALSE, CL_MAP_READ, 0, 128, 0, NULL,
                                               NULL, NULL)))
