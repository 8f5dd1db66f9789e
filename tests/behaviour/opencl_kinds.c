/* Making, adopting and retaining each kind of OpenCL object. */
#include "opencl_device.h"

#include <stdlib.h>

static const cl_image_format rgba = {CL_RGBA, CL_UNORM_INT8};

static cl_image_desc flat(size_t width, size_t height)
{
    return (cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
}

#define CHECK_NULL_REFUSED(call) CHECK_REFUSED(call, GPUSCOPE_INVALID, " is NULL")

TEST(null_handles_get_clear_errors)
{
    const cl_image_desc shape = flat(4, 4);
    size_t box[3] = {1, 1, 1};
    cl_device_id none = NULL;
    cl_mem buffer = BUFFER->make(app, queue, KiB);
    CHECK_REFUSED(arena_cl_queue(app, NULL, NULL, 0), GPUSCOPE_INVALID,
                  "arena_cl_queue: the context is NULL");
    FOR_EACH_TYPE (0)
        CHECK_NULL_REFUSED(type->make(app, NULL, KiB));
    CHECK_NULL_REFUSED(arena_cl_borrow(app, NULL));
    CHECK_NULL_REFUSED(arena_cl_context_for(app, NULL, 1));
    CHECK_NULL_REFUSED(arena_cl_context_for(app, &none, 1));
    CHECK_REFUSED(arena_cl_context_for(app, &device, 0), GPUSCOPE_INVALID, "empty");
    CHECK_NULL_REFUSED(arena_cl_sub_devices(app, NULL, NULL, NULL, 0));
    CHECK_NULL_REFUSED(arena_cl_sub_devices(app, device, NULL, NULL, 0));
    CHECK_NULL_REFUSED(arena_cl_sub_devices(app, device, (cl_device_partition_property[]){0}, NULL, 0));
    CHECK_NULL_REFUSED(arena_cl_program(app, NULL, "", NULL));
    CHECK_NULL_REFUSED(arena_cl_program(app, context, NULL, NULL));
    CHECK_NULL_REFUSED(arena_cl_program_from_file(app, NULL, "", NULL));
    CHECK_NULL_REFUSED(arena_cl_program_from_file(app, context, NULL, NULL));
    CHECK_NULL_REFUSED(arena_cl_program_from_binary(app, NULL, NULL, "", 1, NULL));
    CHECK_NULL_REFUSED(arena_cl_program_from_binary(app, context, NULL, NULL, 1, NULL));
    CHECK_NULL_REFUSED(arena_cl_program_from_il(app, NULL, "", 1, NULL));
    CHECK_REFUSED(arena_cl_program_from_il(app, context, "", 0, NULL), GPUSCOPE_INVALID,
                  "size of the IL is 0");
    CHECK_NULL_REFUSED(arena_cl_kernel(app, NULL, "k"));
    CHECK_NULL_REFUSED(arena_cl_kernel(app, arena_cl_program(app, context, kernel_source, NULL), NULL));
    CHECK_NULL_REFUSED(arena_cl_sampler(app, NULL, 0, 0, 0));
    CHECK_NULL_REFUSED(arena_cl_user_event(app, NULL));
    CHECK_NULL_REFUSED(arena_cl_host(app, NULL, 1));
    CHECK_NULL_REFUSED(arena_cl_sub_buffer(app, NULL, buffer, 0, 0, 1));
    CHECK_NULL_REFUSED(arena_cl_sub_buffer(app, queue, NULL, 0, 0, 1));
    CHECK_REFUSED(arena_cl_sub_buffer(app, queue, buffer, 0, 0, 0), GPUSCOPE_INVALID, "size is 0");
    spy_fail("clCreateSubBuffer", 1, false, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    CHECK_REFUSED(arena_cl_sub_buffer(app, queue, buffer, 0, 1, 64), GPUSCOPE_RUNTIME_ERROR,
                  "of 64 bytes at 1");
    CHECK_NULL_REFUSED(arena_cl_image(app, NULL, 0, &rgba, &shape, NULL));
    CHECK_NULL_REFUSED(arena_cl_image(app, queue, 0, NULL, &shape, NULL));
    CHECK_NULL_REFUSED(arena_cl_image_scratch(app, queue, &rgba, NULL));
    CHECK_NULL_REFUSED(arena_cl_map(app, NULL, buffer, CL_MAP_READ, 0, 1));
    CHECK_NULL_REFUSED(arena_cl_map(app, queue, NULL, CL_MAP_READ, 0, 1));
    CHECK_NULL_REFUSED(arena_cl_map_svm(app, NULL, box, CL_MAP_READ, 1));
    CHECK_NULL_REFUSED(arena_cl_map_svm(app, queue, NULL, CL_MAP_READ, 1));
    for (int missing = 0; missing < 5; missing++) {
        CHECK_NULL_REFUSED(arena_cl_map_image(app, missing == 0 ? NULL : queue, missing == 1 ? NULL : buffer,
                                              CL_MAP_READ, missing == 2 ? NULL : box,
                                              missing == 3 ? NULL : box, missing == 4 ? NULL : box, NULL));
    }
    CHECK_NULL_REFUSED(arena_cl_adopt_mem(app, NULL));
    CHECK_NULL_REFUSED(arena_cl_retain_kernel(app, NULL));
    CHECK_NULL_REFUSED(arena_cl_adopt_svm(app, NULL, box, 1));
    CHECK_NULL_REFUSED(arena_cl_adopt_mapping(app, queue, buffer, NULL));
    CHECK_NULL_REFUSED(arena_cl_adopt_mapping(app, NULL, buffer, box));
}

TEST(a_stale_arena_does_not_free_svm_that_another_has)
{
    NEEDS_SVM();
    gpuscope_arena *stale = arena_begin(app);
    arena_end(stale);
    void *owned[] = {arena_cl_svm(app, queue, 0, KiB), arena_cl_svm_scratch(app, queue, KiB)};
    mark();
    for (size_t i = 0; i < 2; i++)
        CHECK(owned[i] && !arena_cl_adopt_svm(stale, queue, owned[i], KiB));
    CHECK_EQUAL(spy_count("clSVMFree"), 0);
}

TEST(svm_on_a_device_without_it_is_a_clear_error)
{
    cl_command_queue on = queue;
#ifdef SIMULATED
    cl_platform_id platform;
    cl_device_id devices[2];
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL);
    cl_context old = arena_cl_context(app, devices[1]);
    on = arena_cl_queue(app, old, NULL, 0);
    CHECK(arena_cl_scratch(app, arena_cl_queue(app, arena_cl_context_for(app, devices, 2), devices[1], 0),
                           KiB));
    CHECK_REFUSED(arena_cl_program_from_il(app, old, "IL", 2, NULL), GPUSCOPE_UNSUPPORTED,
                  "no intermediate language");
#else
    SKIP_UNLESS(SVM->is_missing, "the device has SVM");
#endif
    CHECK_REFUSED(arena_cl_svm(app, on, 0, KiB), GPUSCOPE_UNSUPPORTED, "has no SVM");
    CHECK_REFUSED(arena_cl_svm_scratch(app, on, KiB), GPUSCOPE_UNSUPPORTED, "has no SVM");
    CHECK_REFUSED(arena_cl_map_svm(app, on, &on, CL_MAP_READ, 1), GPUSCOPE_UNSUPPORTED, "has no SVM");
    CHECK(arena_cl_scratch(app, on, KiB));
}

TEST(svm_flags_are_checked)
{
    NEEDS_SVM();
    CHECK(arena_cl_svm(app, queue, CL_MEM_READ_ONLY, KiB) &&
          arena_cl_svm(app, queue, CL_MEM_WRITE_ONLY, KiB) &&
          arena_cl_svm(app, queue, CL_MEM_READ_WRITE, KiB));
    CHECK_REFUSED(arena_cl_svm(app, queue, CL_MEM_USE_HOST_PTR, KiB), GPUSCOPE_INVALID, "SVM flags");
    CHECK_REFUSED(arena_cl_svm(app, queue, CL_MEM_SVM_ATOMICS, KiB), GPUSCOPE_INVALID, "SVM flags");
    if (!arena_cl_svm(app, queue, CL_MEM_SVM_ATOMICS | CL_MEM_SVM_FINE_GRAIN_BUFFER, KiB))
        CHECK_FAILURE(app, GPUSCOPE_UNSUPPORTED,
                      first_type(HOST_TOUCHES) ? "atomics" : "no fine-grained SVM");
}

TEST(a_build_failure_carries_the_compilers_log)
{
    const long before = spy_live();
    CHECK(!arena_cl_program(app, context, "#error the_words_of_the_log\n", "-DOPTION"));
    CHECK_EQUAL(arena_native_error(app), CL_BUILD_PROGRAM_FAILURE);
    CHECK_CONTAINS(arena_message(app), "-DOPTION");
    CHECK_FAILURE(app, GPUSCOPE_BUILD_FAILED, "the_words_of_the_log");
    CHECK_EQUAL(spy_live(), before);
    cl_program program = arena_cl_program(app, context, kernel_source, NULL);
    CHECK_REFUSED(arena_cl_kernel(app, program, "absent"), GPUSCOPE_RUNTIME_ERROR,
                  "\"absent\" failed with CL_INVALID_KERNEL_NAME");
}

static cl_program from_file(const char *path, const char *bytes, size_t size, size_t padding)
{
    FILE *file = fopen(path, "wb");
    fwrite(bytes, 1, size, file);
    for (size_t i = 0; i < padding; i++)
        fputc(' ', file);
    fclose(file);
    cl_program program = arena_cl_program_from_file(app, context, path, NULL);
    remove(path);
    return program;
}

TEST(a_source_file_builds_however_it_was_saved)
{
    static const char windows[] =
        "\xef\xbb\xbf#define ONE \\\r\n 1\r\nkernel void k(global int *p) { *p = ONE; } // \xc3\xa9";
    const char *path = scratch_path("my kernels.cl");
    for (size_t size = 64 * KiB - 1; size <= 64 * KiB + 2; size++)
        CHECK(arena_cl_kernel(app, from_file(path, windows, strlen(windows), size - strlen(windows)), "k"));
    CHECK_REFUSED(from_file(path, "\xff\xfek\0e\0", 6, 0), GPUSCOPE_BUILD_FAILED, "UTF-16");
    CHECK_REFUSED(from_file(path, "#error no\n", 10, 0), GPUSCOPE_BUILD_FAILED, path);
    CHECK_REFUSED(arena_cl_program_from_file(app, context, path, NULL), GPUSCOPE_BUILD_FAILED, path);
    CHECK_REFUSED(arena_cl_program_from_file(app, context, ".", NULL), GPUSCOPE_BUILD_FAILED,
                  "cannot read .");
}

TEST(a_program_builds_from_its_binary)
{
    cl_program original = arena_cl_program(app, context, kernel_source, NULL);
    size_t size = 0;
    arena_cl_try(app, clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = arena_cl_host(app, queue, size);
    arena_cl_try(app, clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    CHECK(arena_cl_kernel(app, arena_cl_program_from_binary(app, context, NULL, binary, size, NULL),
                          "write_late"));
    CHECK(arena_cl_program_from_binary(app, context, device, binary, size, ""));
}

TEST(a_program_builds_from_spir_v)
{
    /* clang-format off */
    static const uint32_t empty_kernel[] = {
        0x07230203, 0x00010000, 0, 5, 0,             /* SPIR-V 1.0, with ids below 5 */
        0x00020011, 4, 0x00020011, 6,                /* capabilities Addresses and Kernel */
        0x0003000e, 2, 2,                            /* 64-bit OpenCL memory model */
        0x0004000f, 6, 3, 'k',                       /* %3 is the kernel "k" */
        0x00020013, 1, 0x00030021, 2, 1,             /* %1 = void, %2 = void() */
        0x00050036, 1, 3, 0, 2,                      /* %3 = function */
        0x000200f8, 4, 0x000100fd, 0x00010038,       /* label, return, end */
    };
    /* clang-format on */
    cl_program program = arena_cl_program_from_il(app, context, empty_kernel, sizeof empty_kernel, NULL);
    const bool supported = arena_status(app) != GPUSCOPE_UNSUPPORTED;
    if (!supported)
        CHECK_FAILURE(app, GPUSCOPE_UNSUPPORTED, "no intermediate language");
    SKIP_UNLESS(supported, "the device takes no IL");
    CHECK(program);
}

TEST(sub_devices_outlive_their_context_and_queues)
{
    const cl_device_partition_property ones[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_device_id parts[512];
    gpuscope_arena *owner = arena_begin(app), *user = arena_begin(app);
    const cl_uint count = arena_cl_sub_devices(owner, device, ones, parts, 512);
    if (count == 0)
        CHECK_FAILURE(owner, GPUSCOPE_UNSUPPORTED, "cannot be partitioned");
    SKIP_UNLESS(count > 0, "the device cannot be partitioned");
    CHECK_REFUSED(arena_cl_sub_devices(app, device, ones, parts + count, 0), GPUSCOPE_INVALID,
                  "there is room for 0");
    arena_cl_queue(user, arena_cl_context(user, parts[0]), NULL, 0);
    mark();
    arena_end(owner);
    CHECK_EQUAL(spy_count("clReleaseDevice"), count - 1);
    arena_end(user);
    CHECK(came_before("clReleaseContext", NULL, "clReleaseDevice", parts[0]));
}

TEST(each_kind_can_be_retained_and_adopted_but_not_twice)
{
    gpuscope_arena *maker = arena_begin(app), *keeper = arena_begin(app), *adopter = arena_begin(app);
    cl_context own = arena_cl_context(maker, device);
    cl_command_queue on = arena_cl_queue(maker, own, NULL, 0);
    cl_program program = arena_cl_program(maker, own, kernel_source, NULL);
    cl_kernel kernel = arena_cl_kernel(maker, program, "write_late");
    cl_mem buffer = arena_cl_buffer(maker, on, 0, KiB, NULL);
    cl_sampler sampler =
        has_images ? arena_cl_sampler(maker, own, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST) : NULL;
    cl_event event = arena_cl_user_event(maker, own);
    clSetUserEventStatus(event, CL_COMPLETE);
#define EXERCISE(name, Type, handle)                                                                         \
    CHECK(arena_cl_retain_##name(keeper, handle) == (handle) && arena_cl_retain_##name(keeper, handle));     \
    CHECK(!arena_cl_adopt_##name(maker, handle));                                                            \
    CHECK_FAILURE(maker, GPUSCOPE_INVALID, "has an owner already");                                          \
    clRetain##Type(handle);                                                                                  \
    CHECK(arena_cl_retain_##name(adopter, handle) && arena_cl_adopt_##name(adopter, handle) == (handle));    \
    CHECK(!arena_cl_adopt_##name(adopter, handle));                                                          \
    CHECK_FAILURE(adopter, GPUSCOPE_INVALID, "has an owner already")
    EXERCISE(context, Context, own);
    EXERCISE(queue, CommandQueue, on);
    EXERCISE(program, Program, program);
    EXERCISE(kernel, Kernel, kernel);
    EXERCISE(mem, MemObject, buffer);
    EXERCISE(event, Event, event);
    if (sampler) {
        EXERCISE(sampler, Sampler, sampler);
    }
    CHECK(arena_cl_retain_device(keeper, device) && arena_cl_adopt_device(adopter, device));
    CHECK_EQUAL(counters().total.bytes, KiB);
    arena_end(maker);
    arena_end(adopter);
    CHECK(arena_cl_try(keeper, clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer)));
    CHECK_EQUAL(arena_release(keeper, buffer), GPUSCOPE_OK);
}

TEST(raw_handles_are_adopted_with_no_extra_reference)
{
    gpuscope_arena *root = quiet_root();
    const char *source = kernel_source;
    cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(own, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    mark();
    arena_cl_adopt_context(root, own);
    arena_cl_adopt_queue(root, clCreateCommandQueue(own, device, 0, NULL));
    arena_cl_adopt_kernel(root, clCreateKernel(program, "write_late", NULL));
    arena_cl_kernel(root, program, "write_late");
    arena_cl_adopt_program(root, program);
    cl_mem buffer = arena_cl_adopt_mem(root, clCreateBuffer(own, 0, KiB, NULL, NULL));
    arena_cl_adopt_mem(
        root, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 64}, NULL));
    CHECK(live_objects("sub-buffer") == 1 && counters().total.bytes == KiB);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK(spy_count("clRetainContext") + spy_count("clRetainCommandQueue") == 0);
}

TEST(a_detached_handle_that_others_depend_on_stays_valid_for_both)
{
    gpuscope_arena *scope = arena_begin(app);
    cl_context own = arena_cl_context(scope, device);
    cl_program program = arena_cl_program(scope, own, kernel_source, NULL);
    cl_kernel kernel = arena_cl_kernel(scope, program, "write_late");
    cl_event gate = arena_cl_user_event(scope, own);
    void *const handles[] = {own, program, kernel, gate};
    for (int i = 0; i < 4; i++)
        CHECK_EQUAL(arena_detach(scope, handles[i]), GPUSCOPE_OK);
    arena_end(scope);
    CHECK_EQUAL(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate), CL_SUCCESS);
    CHECK_EQUAL(clReleaseKernel(kernel) | clReleaseProgram(program) | clReleaseContext(own), CL_SUCCESS);
}

TEST(a_pipe_can_be_adopted)
{
    cl_bool has_pipes = CL_FALSE;
    clGetDeviceInfo(device, CL_DEVICE_PIPE_SUPPORT, sizeof has_pipes, &has_pipes, NULL);
    /* That query is from OpenCL 3.0. AMD's devices have 2.0, where pipes are a must. */
    SKIP_UNLESS(has_pipes || is_amd, "the device has no pipes");
    CHECK(arena_cl_adopt_mem(app, clCreatePipe(context, 0, 4, 16, NULL, NULL)));
    CHECK_EQUAL(live_objects("pipe"), 1);
}

TEST(scratch_images_are_reused_by_format_and_shape)
{
    SKIP_UNLESS(has_images, "the device has no images");
    const cl_image_format floats = {CL_RGBA, CL_FLOAT}, integers = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc wide = flat(32, 16), tall = flat(16, 32);
    gpuscope_arena *scope = arena_begin(app);
    cl_mem first = arena_cl_image_scratch(scope, queue, &rgba, &wide);
    arena_cl_image_scratch(scope, queue, &floats, &wide);
    CHECK_EQUAL(counters().pool_bytes, 32 * 16 * 20);
    arena_reset(scope);
    CHECK(arena_cl_image_scratch(scope, queue, &rgba, &tall) != first);
    CHECK(arena_cl_image_scratch(scope, queue, &integers, &wide) != first);
    wide.image_depth = 77;
    mark();
    CHECK(arena_cl_image_scratch(scope, queue, &rgba, &wide) == first);
    CHECK_EQUAL(calls_since_mark(), 0);
    for (int field = 0; field < 5; field++) {
        const cl_image_desc odd = {.image_row_pitch = field == 0,
                                   .image_slice_pitch = field == 1,
                                   .num_mip_levels = field == 2,
                                   .num_samples = field == 3,
                                   .buffer = field == 4 ? first : NULL};
        CHECK_REFUSED(arena_cl_image_scratch(app, queue, &rgba, &odd), GPUSCOPE_INVALID,
                      "use arena_cl_image");
    }
    wide = flat(SIZE_MAX, SIZE_MAX);
    CHECK_REFUSED(arena_cl_image_scratch(app, queue, &rgba, &wide), GPUSCOPE_OUT_OF_MEMORY, "more than");
}

TEST(an_images_bytes_follow_from_its_format_and_shape)
{
    SKIP_UNLESS(has_images, "the device has no images");
    static const struct {
        cl_image_format format;
        cl_mem_object_type type;
        size_t bytes;
    } cases[] = {
        {{CL_R, CL_FLOAT}, CL_MEM_OBJECT_IMAGE1D, 8 * 4},
        {{CL_RG, CL_HALF_FLOAT}, CL_MEM_OBJECT_IMAGE1D_ARRAY, 8 * 5 * 4},
        {{CL_RGB, CL_UNORM_SHORT_565}, CL_MEM_OBJECT_IMAGE2D, 8 * 2 * 2},
        {{CL_RGB, CL_UNORM_INT_101010}, CL_MEM_OBJECT_IMAGE2D_ARRAY, 8 * 2 * 5 * 4},
        {{CL_BGRA, CL_UNORM_INT8}, CL_MEM_OBJECT_IMAGE3D, 8 * 2 * 3 * 4},
    };
    arena_set_budget(app, 1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char words[40];
        const cl_image_desc shape = {.image_type = cases[i].type,
                                     .image_width = 8,
                                     .image_height = 2,
                                     .image_depth = 3,
                                     .image_array_size = 5};
        snprintf(words, sizeof words, ": %zu more bytes", cases[i].bytes);
        CHECK_REFUSED(arena_cl_image(app, queue, 0, &cases[i].format, &shape, NULL), GPUSCOPE_OVER_BUDGET,
                      words);
    }
}

TEST(no_view_or_reference_survives_into_a_blocks_next_use)
{
    for (int way = 0; way < 3; way++) {
        gpuscope_arena *scope = arena_begin(app), *viewer = arena_begin(app);
        cl_mem block = arena_cl_scratch(scope, queue, 8 * KiB);
        if (way == 2) {
            arena_cl_map(viewer, queue, block, CL_MAP_WRITE, 0, KiB);
        } else {
            arena_detach(viewer, way ? arena_cl_retain_mem(viewer, block)
                                     : arena_cl_sub_buffer(viewer, queue, block, 0, 0, KiB));
            CHECK_FAILURE(viewer, GPUSCOPE_INVALID, "it is over scratch");
        }
        arena_end(scope);
        ARENA_SCOPE(next, app);
        CHECK(arena_cl_scratch(next, queue, 8 * KiB) != block);
        arena_end(viewer);
        CHECK(arena_cl_scratch(next, queue, 8 * KiB) == block);
    }
}

static void check_read(void *host)
{
#ifdef SIMULATED
    CHECK(!sim_in_use(host));
#else
    CHECK_EQUAL(*(int *)host, 5);
#endif
    free(host);
}

TEST(a_deferred_free_waits_for_a_read_on_the_parents_queue)
{
    cl_mem buffer = BUFFER->make(app, queue, KiB);
    gpuscope_arena *scope = arena_begin(app);
    int *host = calloc(1, sizeof *host);
    arena_defer(scope, check_read, host);
    slow_write(queue, BUFFER, buffer, 5);
    arena_cl_try(scope, clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof *host, host, 0, NULL, NULL));
    /* After this, a bare clFinish returns at once on rusticl. */
    arena_cl_try(scope, clFlush(queue));
    arena_end(scope);
}

TEST(host_memory_outlives_the_devices_use_of_it)
{
    cl_mem buffer = BUFFER->make(app, queue, 64 * KiB);
    static _Alignas(4096) char foreign[64 * KiB];
    for (int way = 0; way < 4; way++) {
        gpuscope_arena *scope = arena_begin(app);
        void *host = way == 3 ? foreign : arena_cl_host(scope, queue, 64 * KiB);
        CHECK_EQUAL((uintptr_t)host % 4096, 0);
        cl_mem target = way == 0   ? buffer
                        : way == 2 ? arena_cl_adopt_mem(scope, clCreateBuffer(context, CL_MEM_USE_HOST_PTR,
                                                                              64 * KiB, host, NULL))
                                   : arena_cl_buffer(scope, queue, CL_MEM_USE_HOST_PTR, 64 * KiB, host);
        const work running = slow_write(queue, BUFFER, target, 1);
        if (way == 0)
            arena_cl_try(scope,
                         clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 64 * KiB, host, 0, NULL, NULL));
        arena_end(scope);
        CHECK(is_finished(running));
    }
    CHECK_EQUAL(arena_detach(app, arena_cl_host(app, queue, 1)), GPUSCOPE_INVALID);
    CHECK_FAILURE(app, GPUSCOPE_INVALID, "only an arena can release it");
}

TEST(host_memory_lasts_until_the_buffers_destructor)
{
    gpuscope_arena *scope = arena_begin(app);
    /* So large that malloc unmaps it when it is freed. */
    volatile char *host = arena_cl_host(scope, queue, 64 * MiB);
    cl_mem buffer = arena_cl_buffer(scope, queue, CL_MEM_USE_HOST_PTR, KiB, (char *)host);
    host[0] = 7;
    clRetainMemObject(buffer);
    arena_end(scope);
    CHECK_EQUAL(host[0], 7);
    clReleaseMemObject(buffer);
}

TEST(a_buffer_mapped_three_times_is_unmapped_three_times_before_its_release)
{
    gpuscope_arena *scope = arena_begin(app);
    cl_mem buffer = BUFFER->make(scope, queue, KiB);
    for (int i = 0; i < 3; i++)
        CHECK(arena_cl_map(scope, queue, buffer, CL_MAP_READ, 0, KiB));
    mark();
    arena_end(scope);
    CHECK_EQUAL(spy_count("clEnqueueUnmapMemObject"), 3);
    CHECK_EQUAL(spy_find("clEnqueueUnmapMemObject", NULL, spy_find("clEnqueueMarkerWithWaitList", NULL, 0)),
                -1);
    CHECK(spy_count("clFinish") == 1 && came_before("clFinish", queue, "clReleaseMemObject", buffer));
}

TEST(a_childs_wait_does_not_stand_in_for_the_one_after_an_unmap)
{
    gpuscope_arena *scope = arena_begin(app);
    arena_cl_map(scope, queue, BUFFER->make(scope, queue, KiB), CL_MAP_READ, 0, KiB);
    arena_cl_host(arena_begin(scope), queue, KiB);
    mark();
    arena_end(scope);
    CHECK(spy_find("clFinish", queue, spy_find("clEnqueueUnmapMemObject", NULL, 0)) >= 0);
}

TEST(an_image_over_the_callers_memory_is_waited_for)
{
    SKIP_UNLESS(has_images, "the device has no images");
    static _Alignas(4096) char pixels[64 * 64 * 4];
    const cl_image_desc shape = flat(64, 64);
    cl_mem image = arena_cl_image(app, queue, CL_MEM_USE_HOST_PTR, &rgba, &shape, pixels);
    const work running = slow_work(queue);
    arena_release(app, image);
    CHECK(is_finished(running));
}

TEST(svm_is_freed_after_an_unmap_that_is_still_queued)
{
    NEEDS_SVM();
    for (int early = 0; early < 2; early++) {
        gpuscope_arena *scope = arena_begin(app);
        char *svm = SVM->make(scope, queue, 8 * KiB);
        CHECK(arena_cl_map_svm(scope, queue, svm, CL_MAP_WRITE, KiB) == svm);
        slow_work(queue);
        mark();
        if (early)
            CHECK(arena_cl_unmap(scope, NULL, svm) == GPUSCOPE_OK && waits_since_mark() == 0);
        arena_end(scope);
        CHECK_EQUAL(spy_count("clEnqueueSVMUnmap"), 1);
        CHECK(came_before("clEnqueueSVMUnmap", NULL, "clFinish", NULL) &&
              came_before("clFinish", NULL, "clSVMFree", NULL));
    }
    void *foreign = raw_memory(KiB);
    arena_cl_map_svm(app, queue, foreign, CL_MAP_READ, KiB);
    end_app(GPUSCOPE_OK);
    free_raw_memory(foreign);
}

TEST(a_mapping_is_unmapped_by_its_buffer_and_pointer)
{
    void *on =
        has_out_of_order ? arena_cl_queue(app, context, NULL, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) : queue;
    cl_mem foreign = clCreateBuffer(context, 0, KiB, NULL, NULL), other = BUFFER->make(app, on, KiB);
    arena_cl_sub_buffer(app, on, foreign, 0, 0, 64);
    slow_write(on, BUFFER, foreign, 1);
    clEnqueueBarrierWithWaitList(on, 0, NULL, NULL);
    void *pointer = arena_cl_adopt_mapping(
        app, on, foreign,
        clEnqueueMapBuffer(on, foreign, CL_FALSE, CL_MAP_WRITE, 0, KiB, 0, NULL, NULL, NULL));
    CHECK_EQUAL(arena_release(app, pointer), GPUSCOPE_INVALID);
    CHECK_EQUAL(arena_cl_unmap(app, other, pointer), GPUSCOPE_INVALID);
    CHECK_FAILURE(app, GPUSCOPE_INVALID, "does not own");
    mark();
    CHECK_EQUAL(arena_cl_unmap(app, foreign, pointer), GPUSCOPE_OK);
    CHECK_EQUAL(spy_count("clEnqueueBarrierWithWaitList"), has_out_of_order ? 2 : 0);
    CHECK(!has_out_of_order ||
          came_before("clEnqueueBarrierWithWaitList", on, "clEnqueueUnmapMemObject", on));
    quick_write(on, BUFFER, foreign, 2);
    check_value(on, BUFFER, foreign, 2);
    clReleaseMemObject(foreign);
    CHECK_REFUSED(arena_cl_map(app, on, other, CL_MAP_READ, 0, MiB), GPUSCOPE_RUNTIME_ERROR,
                  "clEnqueueMapBuffer of");
}

TEST(a_mapped_image_is_unmapped_before_its_release)
{
    SKIP_UNLESS(has_images, "the device has no images");
    SKIP_UNLESS(!is_simulated_gpu, "AMD maps an image with image instructions, which are not simulated");
    const cl_image_desc shape = flat(64, 64);
    gpuscope_arena *scope = arena_begin(app);
    size_t pitch = 0;
    cl_mem image = arena_cl_image(scope, queue, CL_MEM_READ_WRITE, &rgba, &shape, NULL);
    CHECK(arena_cl_map_image(scope, queue, image, CL_MAP_WRITE, (size_t[]){0, 0, 0}, (size_t[]){64, 64, 1},
                             &pitch, NULL));
    CHECK(pitch >= 256);
    mark();
    arena_end(scope);
    CHECK(came_before("clEnqueueUnmapMemObject", NULL, "clReleaseMemObject", image));
}

TEST(images_are_adopted_and_made_over_other_memory)
{
    SKIP_UNLESS(has_images, "the device has no images");
    const cl_image_desc shape = flat(64, 64);
    gpuscope_arena *scope = arena_begin(app);
    CHECK(arena_cl_image(scope, queue, CL_MEM_READ_WRITE, &rgba, &shape, NULL));
    void *host = arena_cl_host(scope, queue, 32 * KiB);
    CHECK(arena_cl_image(scope, queue, CL_MEM_USE_HOST_PTR, &rgba, &shape, host));
    CHECK(arena_cl_adopt_mem(
        scope, clCreateImage(context, CL_MEM_USE_HOST_PTR, &rgba, &shape, (char *)host + 16 * KiB, NULL)));
    CHECK(arena_cl_adopt_mem(scope, clCreateImage(context, CL_MEM_READ_WRITE, &rgba, &shape, NULL, NULL)));
    cl_mem buffer = BUFFER->make(scope, queue, KiB);
    EXCUSE_REAL_DRIVER(true); /* PoCL 3.1 loses 4 bytes for each image over a buffer */
    cl_mem row = arena_cl_image(
        app, queue, 0, &rgba,
        &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 64, .buffer = buffer},
        NULL);
    EXCUSE_REAL_DRIVER(false);
    CHECK_EQUAL(live_objects("image"), 5);
    mark();
    arena_end(scope);
    arena_release(app, row);
    CHECK(came_before("clReleaseMemObject", row, "clReleaseMemObject", buffer));
}
