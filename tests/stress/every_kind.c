/* A program that uses every OpenCL kind and every way of owning it. hip.c has its twin. */
#include "stress.h"

void touch(gpuscope_arena *arena, void *queue, void *memory, int tag)
{
    if (arena_status(arena) == GPUSCOPE_OK)
        sim_touch(queue, memory, tag);
}

void check_idle(void *memory)
{
    CHECK(!sim_in_use(memory));
}

/* Returns the newest memory. */
static void *fill_frame(gpuscope_arena *scope, bool is_hip, void *queues[2], int frame)
{
    void *home = queues[frame == 3], *last = NULL;
    for (int type = 0; type < MEMORY_TYPES; type++) {
        if (memory_types[type].is_hip != is_hip || (frame >= 2 && !memory_types[type].is_scratch))
            continue;
        last = make_memory(type, scope, home, frame == 2 ? 16 * KiB : KiB);
        touch(scope, frame == 1 && type != 12 ? queues[1] : home, last, frame + 1);
    }
    return last;
}

void run_frames(gpuscope_arena *root, bool is_hip, void *queues[2], void (*step)(void))
{
    static char hosts[2][4];
    for (int frame = 0; frame < 4 && arena_status(root) == GPUSCOPE_OK; frame++, step()) {
        gpuscope_arena *scope = arena_begin(root);
        void *home = queues[frame == 3];
        if (frame == 1)
            is_hip ? (void)hip->borrow(scope, queues[1]) : (void)arena_cl_borrow(scope, queues[1]);
        void *last = fill_frame(scope, is_hip, queues, frame);

        if (frame == 0 && last) {
            arena_label(scope, last, "kept");
            if (arena_move(scope, root, last) == GPUSCOPE_OK)
                arena_release(root, last);
        }
        if (frame < 2) {
            touch(scope, home, &hosts[is_hip][frame], 0);
            arena_defer(scope, check_idle, &hosts[is_hip][frame]);
        }
        frame == 1 ? arena_end_async(scope) : arena_end(scope);
        arena_collect(root);
    }
    arena_trim(root);
}

static void use_programs(gpuscope_arena *root, cl_context context, cl_command_queue queue)
{
    static const uint32_t il[] = {0x07230203, 0x00010000, 0, 1, 0};
    const char *source = "kernel void k() {}";
    ARENA_SCOPE(scope, root);
    cl_program program = arena_cl_program(scope, context, source, NULL);
    cl_kernel kernel = arena_cl_kernel(scope, program, "k");
    unsigned char binary[256], *to = binary;
    size_t size = 0;
    arena_cl_try(scope, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    arena_cl_try(scope, clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof to, &to, NULL));
    arena_cl_program_from_binary(scope, context, NULL, binary, size, NULL);
    arena_cl_program_from_il(scope, context, il, sizeof il, NULL);
    arena_cl_program_from_file(scope, context, SOURCE_FILE, NULL);
    arena_cl_retain_kernel(scope, kernel);
    gpuscope_cl_range range = arena_cl_1d(5, 4);
    range.event = arena_cl_events(scope, 2);
    for (int round = 0; round < 2; round++)
        arena_cl_launch(scope, queue, kernel, range);
    arena_cl_retain_sampler(scope,
                            arena_cl_sampler(scope, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
    if (arena_status(scope) == GPUSCOPE_OK) {
        arena_cl_adopt_kernel(scope, clCreateKernel(program, "k", NULL));
        arena_cl_adopt_program(scope, clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    }
    if (arena_status(scope) == GPUSCOPE_OK && arena_detach(scope, program) == GPUSCOPE_OK)
        arena_cl_adopt_program(scope, program);
    arena_move_all(scope, root);
}

static void use_views(gpuscope_arena *root, cl_context context, cl_command_queue queue)
{
    ARENA_SCOPE(under, root);
    ARENA_SCOPE(over, root);
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
    size_t pitch;
    cl_mem buffer = arena_cl_buffer(under, queue, 0, KiB, NULL);
    void *svm = arena_cl_svm(under, queue, 0, KiB), *host = arena_cl_host(under, queue, KiB);
    cl_mem image = arena_cl_image(under, queue, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, NULL);
    if (arena_status(under) != GPUSCOPE_OK)
        return;
    touch(over, queue, arena_cl_sub_buffer(over, queue, buffer, 0, 0, 128), 0);
    touch(over, queue, arena_cl_buffer(over, queue, CL_MEM_USE_HOST_PTR, KiB, host), 0);
    touch(over, queue, arena_cl_buffer(over, queue, CL_MEM_USE_HOST_PTR, KiB, svm), 0);
    arena_cl_map_image(over, queue, image, CL_MAP_READ, (size_t[]){0, 0, 0}, (size_t[]){4, 4, 1}, &pitch,
                       NULL);
    arena_cl_map_svm(over, queue, svm, CL_MAP_READ, KiB);
    void *mapped = arena_cl_map(over, queue, buffer, CL_MAP_READ, 0, KiB);
    if (mapped)
        arena_cl_unmap(over, buffer, mapped);
    if (arena_status(over) == GPUSCOPE_OK) {
        arena_cl_adopt_mapping(
            over, queue, buffer,
            clEnqueueMapBuffer(queue, buffer, CL_FALSE, CL_MAP_READ, 0, KiB, 0, NULL, NULL, NULL));
        cl_mem raw = clCreateBuffer(context, 0, KiB, NULL, NULL);
        if (raw)
            arena_cl_map(over, queue, raw, CL_MAP_READ, 0, KiB);
        arena_cl_adopt_mem(over, raw);
        touch(over, queue,
              arena_cl_adopt_svm(over, queue, clSVMAlloc(context, CL_MEM_READ_WRITE, KiB, 0), KiB), 0);
    }
    arena_end(under);
}

static void use_events(gpuscope_arena *root, cl_context context, cl_command_queue queue)
{
    ARENA_SCOPE(outer, root);
    cl_event gate = arena_cl_user_event(outer, context);
    if (gate)
        arena_cl_adopt_event(outer, clCreateUserEvent(context, NULL));
    arena_cl_try(outer, clEnqueueBarrierWithWaitList(queue, 1, &gate, arena_cl_event(outer)));
    arena_cl_try(outer, clEnqueueMarkerWithWaitList(queue, 0, NULL, arena_cl_event(outer)));
    {
        ARENA_SCOPE(inner, outer);
        touch(inner, queue, arena_cl_svm(inner, queue, 0, KiB), 0);
        /* A waiting end would block behind the user event. */
        arena_end_async(inner);
    }
    arena_reset(outer);
}

static void use_foreign_queue(gpuscope_arena *root, cl_context context, cl_device_id device, void *svm)
{
    cl_command_queue raw = clCreateCommandQueue(context, device, 0, NULL);
    if (raw) {
        ARENA_SCOPE(scope, root);
        touch(scope, arena_cl_borrow(scope, raw), svm, 0);
        arena_cl_scratch(scope, raw, KiB);
        void *custom = clSVMAlloc(context, CL_MEM_READ_WRITE, KiB, 0);
        if (arena_cl_own(scope, raw, custom, clSVMFree, .size = KiB))
            touch(scope, raw, custom, 0);
    }
    arena_cl_adopt_queue(root, raw);
}

void use_all_of_opencl(gpuscope_arena *root, void (*step)(void))
{
    cl_device_id device = arena_cl_device(root), parts[64];
    cl_context context = arena_cl_context(root, device);
    void *queues[] = {arena_cl_queue(root, context, NULL, 0),
                      arena_cl_queue(root, context, NULL, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    void *svm = arena_cl_svm(root, queues[0], 0, KiB);
    if (arena_cl_sub_devices(root, device,
                             (cl_device_partition_property[]){CL_DEVICE_PARTITION_EQUALLY, 1, 0}, parts, 64))
        arena_cl_queue(root, arena_cl_context_for(root, parts, 2), NULL, 0);
    if (arena_status(root) != GPUSCOPE_OK)
        return;
    arena_cl_adopt_context(root, clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    use_foreign_queue(root, context, device, svm);
    step();
    use_programs(root, context, queues[0]);
    use_views(root, context, queues[0]);
    step();
    run_frames(root, false, queues, step);
    use_events(root, context, queues[0]);
}
