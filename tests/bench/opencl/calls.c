/* OpenCL's calls. By hand has the same flush or wait before a release, on an idle queue. */
#include "calls.h"
#include "runtime.h"

#include <stdlib.h>
#include <unistd.h>

#define LARGEST (16 * MIB)
#define SOURCE "kernel void one(global int *out) { *out = 1; }"

static const cl_device_partition_property partition[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                         CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
static const size_t origin[3];

/* What the calls work on. The root owns the first three lines, and no arena knows the fourth. */
static cl_command_queue queue;
static cl_event *slot;
static void *buffer, *image, *svm;
static void *foreign_queue, *foreign_buffer, *foreign_sampler, *foreign_event;
static unsigned char *binary;
static size_t binary_size;
static char path[] = P_tmpdir "/gpuscope-source-XXXXXX";

static void find_device(void)
{
    cl_platform_id platforms[8];
    cl_uint count;
    cl_device_id device;
    CHECK(clGetPlatformIDs(COUNT(platforms), platforms, &count));
    for (cl_uint i = 0; i < count && i < COUNT(platforms); i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
}

static void cycle_sub_device(void)
{
    cl_device_id part;
    CHECK(clCreateSubDevices(cl.device, partition, 1, &part, NULL));
    CHECK(clReleaseDevice(part));
}

static void cycle_context(void)
{
    CHECK(clReleaseContext(clCreateContext(NULL, 1, &cl.device, NULL, NULL, NULL)));
}

static void drop_queue(cl_command_queue dropped)
{
    finish_queue(dropped);
    backend.destroy_queue(dropped);
}

static cl_program built(cl_program program)
{
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

static cl_program from_text(const char *text)
{
    return built(clCreateProgramWithSource(cl.context, 1, &text, NULL, NULL));
}

static cl_program from_file(void)
{
    char text[sizeof SOURCE] = "";
    FILE *file = need(fopen(path, "rb"));
    const size_t length = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    return length > 0 ? from_text(text) : NULL;
}

static cl_program from_binary(void)
{
    const unsigned char *bytes = binary;
    return built(clCreateProgramWithBinary(cl.context, 1, &cl.device, &binary_size, &bytes, NULL, NULL));
}

static cl_sampler create_sampler(void)
{
    return clCreateSampler(cl.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL);
}

static void drop(const memory_kind *kind, void *block)
{
    kind->settle(queue);
    kind->destroy(need(block));
}

static void cycle(const memory_kind *kind, size_t size)
{
    drop(kind, kind->create(size));
}

static cl_mem create_sub_buffer(size_t size)
{
    return clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, size}, NULL);
}

static void cycle_host(size_t size)
{
    void *volatile memory = need(aligned_alloc(size < 4096 ? 128 : 4096, size));
    finish_queue(queue);
    free(memory);
}

static void *map(size_t size)
{
    return need(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, size, 0, NULL, NULL, NULL));
}

/* With no scope, by hand. */
static void *map_image(gpuscope_arena *scope, size_t size)
{
    const size_t region[] = {image_width(size), image_height(size), 1};
    size_t pitch;
    return scope ? arena_cl_map_image(scope, queue, image, CL_MAP_READ, origin, region, &pitch, NULL)
                 : clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, origin, region, &pitch, NULL, 0,
                                     NULL, NULL, NULL);
}

static void unmap(cl_mem memory, void *pointer)
{
    CHECK(clEnqueueUnmapMemObject(queue, memory, pointer, 0, NULL, NULL));
    finish_queue(queue);
}

static void map_and_unmap(gpuscope_arena *scope, size_t size)
{
    arena_cl_unmap(scope, buffer, arena_cl_map(scope, queue, buffer, CL_MAP_READ, 0, size));
    finish_queue(queue);
}

static void cycle_svm_mapping(size_t size)
{
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, svm, size, 0, NULL, NULL));
    CHECK(clEnqueueSVMUnmap(queue, svm, 0, NULL, NULL));
    finish_queue(queue);
}

static cl_event *mark(cl_event *place)
{
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, place));
    finish_queue(queue);
    return place;
}

/* A frame on scratch, or with no scope on a buffer that was allocated once. */
static void stamp(gpuscope_arena *scope)
{
    if (scope) {
        cl_mem block = arena_cl_scratch(scope, queue, 256);
        arena_cl_launch(scope, queue, cl.stamp, arena_cl_1d(1, 0), block, 1U);
    } else {
        CHECK(clSetKernelArg(cl.stamp, 0, sizeof buffer, &buffer));
        launch(queue, cl.stamp, 1, 1);
    }
    finish_queue(queue);
}

static cl_event set(cl_event event)
{
    CHECK(clSetUserEventStatus(event, CL_COMPLETE));
    return event;
}

/* clang-format off */
/* The adopter takes over a second reference, so that making the object is not timed. */
#define OWNING(X, kind, handle, retain, release) \
    X(cl_adopt_##kind, UNSIZED, (retain(handle), arena_cl_adopt_##kind(scope, handle)), \
      (retain(handle), release(handle))) \
    X(cl_retain_##kind, UNSIZED, arena_cl_retain_##kind(scope, handle), (retain(handle), release(handle)))
#define DROP_BUFFER(handle) drop(&buffer_kind, handle)

#define BASIC_CALLS(X) \
    X(cl_try, UNSIZED, arena_cl_try(scope, clFlush(queue)), flush_queue(queue)) \
    X(cl_device, UNSIZED, arena_cl_device(scope), find_device()) \
    X(cl_choose_device, UNSIZED, arena_cl_choose_device(scope, "0"), find_device()) \
    X(cl_context, UNSIZED, arena_cl_context(scope, cl.device), cycle_context()) \
    X(cl_context_for, UNSIZED, arena_cl_context_for(scope, &cl.device, 1), cycle_context()) \
    X(cl_queue, UNSIZED, backend.queue(scope), drop_queue(backend.create_queue())) \
    X(cl_borrow, UNSIZED, arena_cl_borrow(scope, foreign_queue), \
      (clRetainCommandQueue(foreign_queue), clReleaseCommandQueue(foreign_queue))) \
    X(cl_program, UNSIZED, arena_cl_program(scope, cl.context, SOURCE, NULL), \
      clReleaseProgram(from_text(SOURCE))) \
    X(cl_program_from_file, UNSIZED, arena_cl_program_from_file(scope, cl.context, path, NULL), \
      clReleaseProgram(from_file())) \
    X(cl_program_from_binary, UNSIZED, \
      arena_cl_program_from_binary(scope, cl.context, cl.device, binary, binary_size, NULL), \
      clReleaseProgram(from_binary())) \
    X(cl_kernel, UNSIZED, backend.code(scope), backend.destroy_code(backend.create_code())) \
    X(cl_launch, UNSIZED, stamp(scope), stamp(NULL)) \
    X(cl_buffer, SIZED, buffer_kind.plain(scope, queue, size), cycle(&buffer_kind, size)) \
    X(cl_scratch, SIZED, buffer_kind.scratch(scope, queue, size), cycle(&buffer_kind, size)) \
    X(cl_sub_buffer, SIZED, arena_cl_sub_buffer(scope, queue, buffer, 0, 0, size), \
      DROP_BUFFER(create_sub_buffer(size))) \
    X(cl_host, SIZED, arena_cl_host(scope, queue, size), cycle_host(size)) \
    X(cl_map, SIZED, arena_cl_map(scope, queue, buffer, CL_MAP_READ, 0, size), unmap(buffer, map(size))) \
    X(cl_unmap, SIZED, map_and_unmap(scope, size), unmap(buffer, map(size))) \
    X(cl_adopt_mapping, SIZED, arena_cl_adopt_mapping(scope, queue, buffer, map(size)), \
      unmap(buffer, map(size))) \
    X(cl_event, UNSIZED, mark(arena_cl_event(scope)), clReleaseEvent(*mark(&(cl_event){NULL}))) \
    X(cl_events, UNSIZED, mark(arena_cl_events(scope, 8)), clReleaseEvent(*mark(&(cl_event){NULL}))) \
    X(cl_refill, UNSIZED, mark(arena_cl_refill(scope, slot)), clReleaseEvent(*mark(&(cl_event){NULL}))) \
    X(cl_own, UNSIZED, arena_cl_own(scope, queue, (cl_mem)buffer_kind.create(256), clReleaseMemObject), \
      (finish_queue(queue), buffer_kind.destroy(buffer_kind.create(256)))) \
    X(cl_user_event, UNSIZED, set(arena_cl_user_event(scope, cl.context)), \
      clReleaseEvent(set(clCreateUserEvent(cl.context, NULL)))) \
    OWNING(X, device, cl.device, clRetainDevice, clReleaseDevice) \
    OWNING(X, context, cl.context, clRetainContext, clReleaseContext) \
    OWNING(X, queue, foreign_queue, clRetainCommandQueue, drop_queue) \
    OWNING(X, program, cl.program, clRetainProgram, clReleaseProgram) \
    OWNING(X, kernel, cl.stamp, clRetainKernel, clReleaseKernel) \
    OWNING(X, mem, foreign_buffer, clRetainMemObject, DROP_BUFFER) \
    OWNING(X, event, foreign_event, clRetainEvent, clReleaseEvent)

#define IMAGE_CALLS(X) \
    X(cl_image, SIZED, image_kind.plain(scope, queue, size), cycle(&image_kind, size)) \
    X(cl_image_scratch, SIZED, image_kind.scratch(scope, queue, size), cycle(&image_kind, size)) \
    X(cl_image2d_scratch, SIZED, arena_cl_image2d_scratch(scope, queue, image_format.image_channel_order, \
      image_format.image_channel_data_type, image_width(size), image_height(size)), cycle(&image_kind, size)) \
    X(cl_map_image, SIZED, map_image(scope, size), unmap(image, map_image(NULL, size))) \
    X(cl_sampler, UNSIZED, arena_cl_sampler(scope, cl.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST), \
      clReleaseSampler(create_sampler())) \
    OWNING(X, sampler, foreign_sampler, clRetainSampler, clReleaseSampler)

#define SVM_CALLS(X) \
    X(cl_svm, SIZED, coarse_svm_kind.plain(scope, queue, size), cycle(&coarse_svm_kind, size)) \
    X(cl_svm_scratch, SIZED, coarse_svm_kind.scratch(scope, queue, size), cycle(&coarse_svm_kind, size)) \
    X(cl_adopt_svm, SIZED, arena_cl_adopt_svm(scope, queue, coarse_svm_kind.create(size), size), \
      cycle(&coarse_svm_kind, size)) \
    X(cl_map_svm, SIZED, arena_cl_map_svm(scope, queue, svm, CL_MAP_READ, size), cycle_svm_mapping(size))

#define FINE_SVM_CALLS(X) \
    X(cl_fine_svm_scratch, SIZED, fine_svm_kind.scratch(scope, queue, size), cycle(&fine_svm_kind, size))

#define PARTITION_CALLS(X) \
    X(cl_sub_devices, UNSIZED, arena_cl_sub_devices(scope, cl.device, partition, &(cl_device_id){NULL}, 1), \
      cycle_sub_device())

BASIC_CALLS(DEFINE_CALL)
IMAGE_CALLS(DEFINE_CALL)
SVM_CALLS(DEFINE_CALL)
FINE_SVM_CALLS(DEFINE_CALL)
PARTITION_CALLS(DEFINE_CALL)
/* clang-format on */

static void prepare_programs(void)
{
    const int file = mkstemp(path);
    if (file < 0 || write(file, SOURCE, sizeof SOURCE - 1) != sizeof SOURCE - 1)
        die("cannot write %s", path);
    close(file);
    cl_program program = from_text(SOURCE);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary_size, &binary_size, NULL));
    binary = need(malloc(binary_size));
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    CHECK(clReleaseProgram(program));
}

static bool partitions_by_counts(void)
{
    cl_device_partition_property ways[8] = {0};
    clGetDeviceInfo(cl.device, CL_DEVICE_PARTITION_PROPERTIES, sizeof ways, ways, NULL);
    for (size_t i = 0; i < COUNT(ways); i++) {
        if (ways[i] == CL_DEVICE_PARTITION_BY_COUNTS)
            return true;
    }
    return false;
}

static void time_basic_calls(gpuscope_arena *root)
{
    prepare_programs();
    buffer = buffer_kind.plain(root, queue, LARGEST);
    foreign_queue = need(backend.create_queue());
    foreign_buffer = need(buffer_kind.create(256));
    foreign_event = *mark(&(cl_event){NULL});
    slot = arena_cl_event(root);
    TIME_CALLS(root, BASIC_CALLS);
    CHECK(clReleaseEvent(foreign_event));
    buffer_kind.destroy(foreign_buffer);
    backend.destroy_queue(foreign_queue);
    free(binary);
    unlink(path);
}

void bench_calls(void)
{
    gpuscope_arena *root = begin_root();
    queue = backend.queue(root);
    time_basic_calls(root);
    if (find_kind(IMAGE)) {
        image = image_kind.plain(root, queue, LARGEST);
        foreign_sampler = need(create_sampler());
        TIME_CALLS(root, IMAGE_CALLS);
        CHECK(clReleaseSampler(foreign_sampler));
    }
    if (find_kind(COARSE_SVM)) {
        svm = coarse_svm_kind.plain(root, queue, LARGEST);
        TIME_CALLS(root, SVM_CALLS);
    }
    if (find_kind(FINE_SVM))
        TIME_CALLS(root, FINE_SVM_CALLS);
    if (partitions_by_counts())
        TIME_CALLS(root, PARTITION_CALLS);
    arena_end(root);
}
