/* Opens the best OpenCL device, and gives the sections its queues, kernels and fences. */
#include "runtime.h"

#include <string.h>

#define ALL_TYPES (1U << BUFFER | 1U << IMAGE | 1U << COARSE_SVM | 1U << FINE_SVM)
#define EACH_BLOCK(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define PARAMETER(i) "global uint *block" #i ", "
#define STORE(i) "*block" #i " = value + " #i ";"

/* clang-format off */
static const char source[] =
    "kernel void stamp(global uint *block, uint value) { *block = value; }\n"
    "kernel void stamp_all(" EACH_BLOCK(PARAMETER) "uint value) {" EACH_BLOCK(STORE) "}\n"
    "kernel void spin(global uint *block, uint steps) {\n"
    "    uint x = *block | 1;\n"
    "    while (steps--) x = x * x + 12345;\n"
    "    *block = x;\n"
    "}\n"
    "kernel void fill(global uint *block, uint words) {\n"
    "    for (size_t i = get_global_id(0); i < words; i += get_global_size(0)) block[i] = 1;\n"
    "}\n"
    "#ifdef __IMAGE_SUPPORT__\n"
    "kernel void stamp_image(write_only image2d_t image, uint value) {\n"
    "    write_imageui(image, (int2)(0, 0), convert_uint4(as_uchar4(value)));\n"
    "}\n"
    "#endif\n";
/* clang-format on */

opencl_runtime cl;

void flush_queue(void *queue)
{
    CHECK(clFlush(queue));
}

void finish_queue(void *queue)
{
    CHECK(clFinish(queue));
}

void launch(cl_command_queue queue, cl_kernel kernel, cl_uint position, uint32_t value)
{
    const size_t one = 1;
    CHECK(clSetKernelArg(kernel, position, sizeof value, &value));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
}

static void enter(gpuscope_arena *root)
{
    arena_cl_retain_context(root, cl.context);
    arena_cl_retain_program(root, cl.program);
}

static void *ordered_queue(gpuscope_arena *arena)
{
    return arena_cl_queue(arena, cl.context, cl.device, 0);
}

static void *unordered_queue(gpuscope_arena *arena)
{
    return arena_cl_queue(arena, cl.context, cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void borrow(gpuscope_arena *arena, void *queue)
{
    arena_cl_borrow(arena, queue);
}

static void *create_queue(void)
{
    return clCreateCommandQueue(cl.context, cl.device, 0, NULL);
}

static void destroy_queue(void *queue)
{
    CHECK(clReleaseCommandQueue(queue));
}

static void *host(gpuscope_arena *arena, void *queue, size_t size)
{
    return arena_cl_host(arena, queue, size);
}

static void *staging(gpuscope_arena *arena, void *queue, size_t size)
{
    cl_mem pinned = arena_cl_buffer(arena, queue, CL_MEM_ALLOC_HOST_PTR, size, NULL);
    return memset(arena_cl_map(arena, queue, pinned, CL_MAP_WRITE, 0, size), 1, size);
}

static void upload(void *queue, void *block, const void *source, size_t size)
{
    CHECK(clEnqueueWriteBuffer(queue, block, CL_FALSE, 0, size, source, 0, NULL, NULL));
}

/* Up to 100 by 100, in mixed order, so that the mean area does not grow with their number. */
static cl_image_desc numbered_shape(size_t number)
{
    const size_t mixed = number * 7919 % 10000;
    return (cl_image_desc){
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1 + mixed % 100, .image_height = 1 + mixed / 100};
}

static void unset_user_event(gpuscope_arena *arena)
{
    need(arena_cl_user_event(arena, cl.context));
}

static void *shaped_scratch(gpuscope_arena *arena, void *queue, size_t number)
{
    const cl_image_desc shape = numbered_shape(number);
    return arena_cl_image_scratch(arena, queue, &image_format, &shape);
}

static void *create_shaped(size_t number)
{
    const cl_image_desc shape = numbered_shape(number);
    return clCreateImage(cl.context, CL_MEM_READ_WRITE, &image_format, &shape, NULL, NULL);
}

static void kernel(gpuscope_arena *arena)
{
    arena_cl_kernel(arena, cl.program, "stamp");
}

static void *create_kernel(void)
{
    return clCreateKernel(cl.program, "stamp", NULL);
}

static void destroy_kernel(void *code)
{
    CHECK(clReleaseKernel(code));
}

static void *event_slot(gpuscope_arena *arena)
{
    return arena_cl_event(arena);
}

static void *fence(void *queue)
{
    cl_event marker;
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    flush_queue(queue);
    return marker;
}

static bool has_passed(void *marker)
{
    cl_int status;
    CHECK(clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status == CL_COMPLETE;
}

static void await(void *marker)
{
    CHECK(clWaitForEvents(1, (cl_event[]){marker}));
    CHECK(clReleaseEvent(marker));
}

static void stamp_all(void *queue, void *const *blocks, uint32_t value)
{
    for (cl_uint i = 0; i < BLOCKS; i++)
        CHECK(clSetKernelArg(cl.stamp_all, i, sizeof(cl_mem), &blocks[i]));
    launch(queue, cl.stamp_all, BLOCKS, value);
}

static void spin(void *queue, void *block, uint32_t steps)
{
    CHECK(clSetKernelArg(cl.spin, 0, sizeof(cl_mem), &block));
    launch(queue, cl.spin, 1, steps);
}

static void (*on_free)(void);

static void CL_CALLBACK tell_of_free(cl_mem buffer, void *data)
{
    (void)buffer, (void)data;
    on_free();
}

static void watch(void *buffer, void (*freed)(void))
{
    if (on_free != freed)
        on_free = freed;
    CHECK(clSetMemObjectDestructorCallback(buffer, tell_of_free, NULL));
}

bench_backend backend = {
    .name = "OpenCL",
    .is_double = ON_DOUBLE,
    .workload_kinds = {&coarse_svm_kind, &buffer_kind},
    .peers = {{"PyOpenCL", "pyopencl", 1U << BUFFER, true, NULL},
              {"opencl.hpp", "opencl-hpp", ALL_TYPES, false, NULL},
              {"Boost.Compute", "boost-compute", ALL_TYPES, false, NULL}},
    .enter = enter,
    .queue = ordered_queue,
    .borrow = borrow,
    .create_queue = create_queue,
    .destroy_queue = destroy_queue,
    .flush = flush_queue,
    .finish = finish_queue,
    .host = host,
    .staging = staging,
    .upload = upload,
    .unset_user_event = unset_user_event,
    .shaped_scratch = shaped_scratch,
    .create_shaped = create_shaped,
    .code = kernel,
    .create_code = create_kernel,
    .destroy_code = destroy_kernel,
    .event = event_slot,
    .fence = fence,
    .has_passed = has_passed,
    .await = await,
    .stamp_all = stamp_all,
    .spin = spin,
    .watch = watch,
};

/* 0 if the device does not know the query. */
static cl_ulong device_number(cl_device_info name)
{
    cl_ulong wide = 0;
    cl_uint narrow = 0;
    if (name == CL_DEVICE_IMAGE_SUPPORT)
        clGetDeviceInfo(cl.device, name, sizeof narrow, &narrow, NULL);
    else
        clGetDeviceInfo(cl.device, name, sizeof wide, &wide, NULL);
    return wide | narrow;
}

static void describe_device(void)
{
    char name[128] = "", driver[96] = "";
    clGetDeviceInfo(cl.device, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(cl.device, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    snprintf(backend.device, sizeof backend.device, "%s, driver %s", name, driver);
    backend.is_gpu = !backend.is_double && device_number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    backend.memory = device_number(CL_DEVICE_GLOBAL_MEM_SIZE);
    if (device_number(CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        backend.unordered_queue = unordered_queue;

    const cl_ulong svm = device_number(CL_DEVICE_SVM_CAPABILITIES);
    backend.kinds[backend.kind_count++] = &buffer_kind;
    if (device_number(CL_DEVICE_IMAGE_SUPPORT))
        backend.kinds[backend.kind_count++] = &image_kind;
    if (svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)
        backend.kinds[backend.kind_count++] = &coarse_svm_kind;
    if (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
        backend.kinds[backend.kind_count++] = &fine_svm_kind;
}

bool open_backend(void)
{
    gpuscope_arena *finder = arena_begin(NULL);
    arena_set_handler(finder, NULL, NULL);
    cl.device = arena_cl_device(finder);
    if (arena_end(finder) != GPUSCOPE_OK)
        return false;
    describe_device();
    backend.context = cl.context = need(clCreateContext(NULL, 1, &cl.device, NULL, NULL, NULL));
    cl.program = need(clCreateProgramWithSource(cl.context, 1, (const char *[]){source}, NULL, NULL));
    CHECK(clBuildProgram(cl.program, 0, NULL, NULL, NULL, NULL));
    cl.stamp = need(create_kernel());
    cl.stamp_svm = need(create_kernel());
    cl.stamp_all = need(clCreateKernel(cl.program, "stamp_all", NULL));
    cl.spin = need(clCreateKernel(cl.program, "spin", NULL));
    cl.fill = need(clCreateKernel(cl.program, "fill", NULL));
    cl.fill_svm = need(clCreateKernel(cl.program, "fill", NULL));
    if (find_kind(IMAGE))
        cl.stamp_image = need(clCreateKernel(cl.program, "stamp_image", NULL));
    return true;
}

void close_backend(void)
{
    if (cl.stamp_image)
        destroy_kernel(cl.stamp_image);
    destroy_kernel(cl.fill_svm);
    destroy_kernel(cl.fill);
    destroy_kernel(cl.spin);
    destroy_kernel(cl.stamp_all);
    destroy_kernel(cl.stamp_svm);
    destroy_kernel(cl.stamp);
    CHECK(clReleaseProgram(cl.program));
    CHECK(clReleaseContext(cl.context));
}
