/* Where platforms differ: on-device queues, what they say of memory under an object, and their age. */
#include "opencl_device.h"

/* On-device queues */

enum {
    ON_DEVICE = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
};

static bool has_device_queues(void)
{
    cl_command_queue_properties properties = 0;
    clGetDeviceInfo(device, CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, sizeof properties, &properties, NULL);
    return properties != 0;
}

#define NEEDS_DEVICE_QUEUES()                                                                                \
    SKIP_UNLESS(has_device_queues() && !SVM->is_missing, "the device has no on-device queues")

static cl_command_queue raw_device_queue(void)
{
    return clCreateCommandQueueWithProperties(
        context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, ON_DEVICE, 0}, NULL);
}

static bool got_a_command(cl_command_queue on)
{
    for (size_t i = 0; i < spy_length(); i++) {
        if (spy_at(i).subject == on && !strstr(spy_at(i).name, "CommandQueue"))
            return true;
    }
    return false;
}

/* The owner's end releases the queue. */
static void check_owned_but_not_known(gpuscope_arena *owner, cl_command_queue on_device)
{
    CHECK(on_device);
    gpuscope_arena *scope = arena_begin(owner);
    SVM->make(scope, queue, KiB);
    SCRATCH_BUFFER->make(scope, queue, KiB);
    mark();
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(spy_count("clSVMFree"), 1);
    const work parent_kernel = slow_work(queue);
    CHECK_EQUAL(arena_end(owner), GPUSCOPE_OK);
    CHECK(is_finished(parent_kernel));
    CHECK(came_before("clFinish", queue, "clReleaseCommandQueue", on_device) && !got_a_command(on_device));
}

TEST(an_adopted_or_retained_on_device_queue_does_not_break_svm)
{
    NEEDS_DEVICE_QUEUES();
    cl_command_queue on_device = raw_device_queue();
    gpuscope_arena *owner = arena_begin(app);
    check_owned_but_not_known(owner, arena_cl_retain_queue(owner, on_device));
    owner = arena_begin(app);
    CHECK(arena_cl_adopt_queue(owner, on_device) && !arena_cl_adopt_queue(owner, on_device));
    CHECK_FAILURE(owner, GPUSCOPE_INVALID, "has an owner already");
    check_owned_but_not_known(owner, on_device);
}

TEST(an_on_device_queue_that_an_arena_made_does_not_break_svm)
{
    NEEDS_DEVICE_QUEUES();
    cl_command_queue probe = clCreateCommandQueue(context, device, ON_DEVICE, NULL);
    SKIP_UNLESS(probe, "clCreateCommandQueue makes no on-device queues");
    clReleaseCommandQueue(probe);
    gpuscope_arena *owner = arena_begin(app);
    check_owned_but_not_known(owner, arena_cl_queue(owner, context, NULL, ON_DEVICE));

    owner = arena_begin(app);
    cl_command_queue by_default =
        arena_cl_queue(owner, context, NULL, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT);
    gpuscope_arena *second = arena_begin(app);
    CHECK(arena_cl_queue(second, context, NULL, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) == by_default);
    CHECK_EQUAL(arena_release(second, by_default), GPUSCOPE_OK);
    check_owned_but_not_known(owner, by_default);
}

TEST(calls_that_need_a_host_queue_refuse_an_on_device_one)
{
    NEEDS_DEVICE_QUEUES();
    cl_command_queue on_device = raw_device_queue();
    cl_mem buffer = BUFFER->make(app, queue, KiB);
    void *mapped = arena_cl_map(app, queue, buffer, CL_MAP_READ, 0, KiB);
    for (int owned = 0; owned < 2; owned++) {
        if (owned)
            arena_cl_adopt_queue(app, on_device);
        mark();
        CHECK(arena_cl_borrow(app, on_device) == on_device);
        CHECK_FAILURE(app, GPUSCOPE_INVALID, "arena_cl_borrow: the queue has CL_QUEUE_ON_DEVICE");
        FOR_EACH_TYPE (0)
            CHECK_REFUSED(type->make(app, on_device, KiB), GPUSCOPE_INVALID, "name a host queue");
        CHECK_REFUSED(arena_cl_map(app, on_device, buffer, CL_MAP_READ, 0, KiB), GPUSCOPE_INVALID,
                      "name a host queue");
        CHECK_REFUSED(arena_cl_adopt_mapping(app, on_device, buffer, mapped), GPUSCOPE_INVALID,
                      "name a host queue");
        CHECK_REFUSED(arena_cl_adopt_svm(app, on_device, raw_memory(KiB), KiB), GPUSCOPE_INVALID,
                      "name a host queue");
        CHECK(came_before("clWaitForEvents", NULL, "clSVMFree", NULL) && !got_a_command(on_device));
    }
}

/* Memory under an object */

/* How an arena comes to hold an object over a buffer that is not its own. */
typedef enum {
    ADOPT_BUFFER,
    ADOPT_MAPPED_BUFFER,
    RETAIN_SUB_BUFFER,
    MAKE_SUB_BUFFER,
    ADOPT_IMAGE,
    MAKE_IMAGE,
    ADOPT_IMAGE_OF_SUB_BUFFER
} route;

static const cl_image_format rgba = {CL_RGBA, CL_UNORM_INT8};

static cl_image_desc row_of(cl_mem buffer)
{
    return (cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 64, .buffer = buffer};
}

static cl_mem raw_image_of(cl_mem buffer)
{
    const cl_image_desc row = row_of(buffer);
    EXCUSE_REAL_DRIVER(true); /* PoCL 3.1 loses 4 bytes for each image over a buffer */
    cl_mem image = clCreateImage(context, 0, &rgba, &row, NULL, NULL);
    EXCUSE_REAL_DRIVER(false);
    return image;
}

static cl_mem raw_part_of(cl_mem buffer)
{
    return clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4 * KiB, KiB},
                             NULL);
}

/* rusticl 22.3 makes no image of a buffer, and PoCL 3.1 none of a sub-buffer. Over SVM, Intel's sub-buffer
 * names neither its buffer nor an address. */
static bool is_open(route by, void *host)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 8 * KiB, host, NULL), parent = NULL;
    cl_mem part = raw_part_of(buffer);
    cl_mem image = by >= ADOPT_IMAGE && has_images
                       ? raw_image_of(by == ADOPT_IMAGE_OF_SUB_BUFFER ? part : buffer)
                       : NULL;
    clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL);
    if (image)
        clReleaseMemObject(image);
    clReleaseMemObject(part);
    clReleaseMemObject(buffer);
    return (by < ADOPT_IMAGE || image) &&
           (parent == buffer || (by != RETAIN_SUB_BUFFER && by != ADOPT_IMAGE_OF_SUB_BUFFER));
}

/* The routes that this runtime has over memory like `sample`. */
#define FOR_EACH_ROUTE(by, sample)                                                                           \
    for (route by = ADOPT_BUFFER; (by) <= ADOPT_IMAGE_OF_SUB_BUFFER; (by)++)                                 \
        if (!is_open(by, sample)) {                                                                          \
        } else

/* Afterwards only the arena keeps the buffer over `host` alive. */
static cl_mem hold_view(gpuscope_arena *arena, void *host, route by)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 8 * KiB, host, NULL), view = NULL;
    if (by == ADOPT_MAPPED_BUFFER)
        arena_cl_map(arena, queue, buffer, CL_MAP_READ, 0, KiB);
    if (by <= ADOPT_MAPPED_BUFFER)
        return arena_cl_adopt_mem(arena, buffer);
    cl_mem part = raw_part_of(buffer);
    if (by == RETAIN_SUB_BUFFER) {
        view = arena_cl_retain_mem(arena, part);
    } else if (by == MAKE_SUB_BUFFER) {
        view = arena_cl_sub_buffer(arena, queue, buffer, 0, 0, KiB);
    } else if (by == MAKE_IMAGE) {
        const cl_image_desc row = row_of(buffer);
        EXCUSE_REAL_DRIVER(true);
        view = arena_cl_image(arena, queue, 0, &rgba, &row, NULL);
        EXCUSE_REAL_DRIVER(false);
    } else {
        view = arena_cl_adopt_mem(arena, raw_image_of(by == ADOPT_IMAGE ? buffer : part));
    }
    clReleaseMemObject(part);
    clReleaseMemObject(buffer);
    return view;
}

static void answer_as_amd(bool as_amd)
{
#ifdef SIMULATED
    sim_double_svm_offsets(as_amd);
#else
    (void)as_amd;
#endif
}

TEST(svm_outlives_every_view_of_a_buffer_over_its_middle)
{
    NEEDS_SVM();
    void *sample = SVM->make(app, queue, 8 * KiB);
    for (int as_amd = 0; as_amd < 2; as_amd++) {
        answer_as_amd(as_amd);
        FOR_EACH_ROUTE (by, sample) {
            gpuscope_arena *under = arena_begin(app), *over = arena_begin(app);
            cl_mem view = hold_view(over, (char *)SVM->make(under, queue, 128 * KiB) + 96 * KiB, by);
            mark();
            CHECK_EQUAL(arena_end(under), GPUSCOPE_OK);
            CHECK_EQUAL(spy_count("clSVMFree"), 0);
            CHECK_EQUAL(arena_end(over), GPUSCOPE_OK);
            COLLECT_UNTIL(spy_count("clSVMFree") == 1);
            CHECK(came_before("clReleaseMemObject", view, "clSVMFree", NULL));
        }
    }
}

TEST(a_buffer_over_svm_does_not_hold_the_allocation_at_twice_its_offset)
{
    NEEDS_SVM();
    answer_as_amd(true);
    enum {
        COUNT = 8,
        SIZE = 2 * MiB
    };
    char *blocks[COUNT], *lower = NULL, *upper = NULL;
    size_t offset = SIZE;
    for (int i = 0; i < COUNT; i++)
        blocks[i] = SVM->make(app, queue, SIZE);
    for (int i = 0; i < COUNT * COUNT; i++) {
        const uintptr_t from = (uintptr_t)blocks[i / COUNT], to = (uintptr_t)blocks[i % COUNT];
        const size_t half_way = ((to - from) / 2 + 4095) / 4096 * 4096;
        if (from < to && half_way < offset) {
            lower = blocks[i / COUNT];
            upper = blocks[i % COUNT];
            offset = half_way;
        }
    }
    SKIP_UNLESS(offset + 8 * KiB <= SIZE, "no two allocations are close enough");
    gpuscope_arena *over = arena_begin(app);
    FOR_EACH_ROUTE (by, lower)
        hold_view(over, lower + offset, by);
    mark();
    arena_release(app, upper);
    arena_release(app, lower);
    CHECK(spy_count("clSVMFree") == 1 && spy_find("clSVMFree", lower, 0) < 0);
    arena_end(over);
    CHECK_EQUAL(spy_count("clSVMFree"), 2);
}

/* A queue on AMD's OpenCL if there is one, or on the double in that role. */
static cl_command_queue queue_as_amd(void)
{
#ifdef SIMULATED
    sim_set_platform_name("AMD Accelerated Parallel Processing");
    sim_double_svm_offsets(true);
    return arena_cl_queue(app, arena_cl_context(app, device), NULL, 0);
#else
    return is_amd ? queue : NULL;
#endif
}

/* A KiB of them, among ones. */
static void check_only_sevens_at(const char *bytes, size_t size, size_t offset)
{
    size_t wrong = 0;
    for (size_t i = 0; i < size; i++)
        wrong += bytes[i] != (i / KiB == offset / KiB ? 7 : 1);
    CHECK_EQUAL(wrong, 0);
}

TEST(a_buffer_over_the_middle_of_svm_changes_only_its_own_bytes_on_amd)
{
    cl_command_queue on = queue_as_amd();
    SKIP_UNLESS(on, "the platform is not AMD's");
    static char bytes[32 * KiB];
    const char seven = 7;
    for (const memory_type *type = memory_types; type->name; type++) {
        if (!type->is_pointer || type->is_missing)
            continue;
        type->make(app, on, sizeof bytes); /* so that carved scratch would not start its slab */
        char *svm = type->make(app, on, sizeof bytes), *address = NULL;
        memset(bytes, 1, sizeof bytes);
        clEnqueueSVMMemcpy(on, CL_TRUE, svm, bytes, sizeof bytes, 0, NULL, NULL);
        cl_mem middle = arena_cl_buffer(app, on, CL_MEM_USE_HOST_PTR, KiB, svm + 8 * KiB);
        clGetMemObjectInfo(middle, CL_MEM_HOST_PTR, sizeof address, (void *)&address, NULL);
        CHECK(address == svm + 8 * KiB);
        clEnqueueFillBuffer(on, middle, &seven, 1, 0, KiB, 0, NULL, NULL);
        CHECK_EQUAL(arena_release(app, middle), GPUSCOPE_OK);
        clEnqueueSVMMemcpy(on, CL_TRUE, bytes, svm, sizeof bytes, 0, NULL, NULL);
        check_only_sevens_at(bytes, sizeof bytes, 8 * KiB);
        CHECK_REFUSED(arena_cl_buffer(app, on, CL_MEM_USE_HOST_PTR, KiB, svm + 4), GPUSCOPE_UNSUPPORTED,
                      "at offset 4 of SVM: start it at a multiple of");
    }
}

/* It is a sub-buffer itself, which AMD allows and the standard does not. */
TEST(a_buffer_over_the_middle_of_svm_has_sub_buffers_on_amd)
{
    SKIP_UNLESS(is_amd, "the platform is not AMD's");
    static char bytes[32 * KiB];
    const char seven = 7;
    gpuscope_arena *under = arena_begin(app);
    char *svm = SVM->make(under, queue, sizeof bytes), *address = NULL;
    memset(bytes, 1, sizeof bytes);
    clEnqueueSVMMemcpy(queue, CL_TRUE, svm, bytes, sizeof bytes, 0, NULL, NULL);
    cl_mem middle = arena_cl_buffer(under, queue, CL_MEM_USE_HOST_PTR, 4 * KiB, svm + 8 * KiB);
    cl_mem part = arena_cl_sub_buffer(app, queue, middle, 0, KiB, KiB);
    if (!CHECK(part))
        return;
    clGetMemObjectInfo(part, CL_MEM_HOST_PTR, sizeof address, (void *)&address, NULL);
    CHECK(address == svm + 9 * KiB);
    clEnqueueFillBuffer(queue, part, &seven, 1, 0, KiB, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, middle, CL_TRUE, KiB, 1, bytes, 0, NULL, NULL);
    CHECK_EQUAL(bytes[0], 7);
    CHECK_EQUAL(arena_release(app, part), GPUSCOPE_OK);
    clEnqueueSVMMemcpy(queue, CL_TRUE, bytes, svm, sizeof bytes, 0, NULL, NULL);
    check_only_sevens_at(bytes, sizeof bytes, 9 * KiB);

    part = arena_cl_sub_buffer(app, queue, middle, CL_MEM_READ_ONLY, 0, 4 * KiB);
    CHECK_EQUAL(arena_end(under), GPUSCOPE_OK);
    CHECK_EQUAL(live_objects("SVM"), 1);
    CHECK_EQUAL(arena_release(app, part), GPUSCOPE_OK);
    COLLECT_UNTIL(live_objects("SVM") == 0);
}

TEST(host_memory_outlives_every_view_of_a_buffer_over_its_middle)
{
    answer_as_amd(true);
    static _Alignas(4096) char sample[8 * KiB];
    FOR_EACH_ROUTE (by, sample) {
        gpuscope_arena *under = arena_begin(app), *over = arena_begin(app);
        /* So large that malloc unmaps it when it is freed. */
        volatile char *host = arena_cl_host(under, queue, 64 * MiB);
        host[0] = 7;
        hold_view(over, (char *)host + 48 * MiB, by);
        arena_end(under);
        CHECK_EQUAL(live_objects("host memory"), 1);
        CHECK_EQUAL(host[0], 7);
        arena_end(over);
        COLLECT_UNTIL(live_objects("host memory") == 0);
    }
}

TEST(a_view_is_adopted_after_its_buffer_was_released)
{
    gpuscope_arena *under = arena_begin(app);
    cl_mem buffer =
        clCreateBuffer(context, CL_MEM_USE_HOST_PTR, KiB, arena_cl_host(under, queue, 4 * KiB), NULL);
    cl_mem part =
        clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 64}, NULL);
    clReleaseMemObject(buffer);
    CHECK(arena_cl_adopt_mem(app, part));
    arena_end(under);
    CHECK_EQUAL(live_objects("host memory"), 1);
}

/* Old platforms */

#ifdef SIMULATED
static cl_context context_of_version(int major, int minor)
{
    sim_set_platform_version(major, minor);
    return arena_cl_context(app, device);
}

TEST(il_before_opencl_2_1_is_built_through_the_extension_or_refused)
{
    static const uint32_t il[] = {0x07230203};
    static const int versions[] = {12, 20, 21};
    for (int i = 0; i < 3; i++) {
        cl_context old = context_of_version(versions[i] / 10, versions[i] % 10);
        sim_offer_il_extension(versions[i] < 21);
        CHECK(arena_cl_kernel(app, arena_cl_program_from_il(app, old, il, sizeof il, NULL), "k"));
        sim_offer_il_extension(false);
        if (versions[i] < 21)
            CHECK_REFUSED(arena_cl_program_from_il(app, old, il, sizeof il, NULL), GPUSCOPE_UNSUPPORTED,
                          "no intermediate language");
    }
}

TEST(no_svm_call_reaches_a_platform_before_opencl_2_0)
{
    cl_command_queue on = arena_cl_queue(app, context_of_version(1, 2), NULL, 0);
    int not_svm = 0;
    FOR_EACH_TYPE (0) {
        if (type->is_pointer)
            CHECK_REFUSED(type->make(app, on, KiB), GPUSCOPE_UNSUPPORTED, "older than OpenCL 2.0");
        else
            CHECK(type->make(app, on, KiB));
    }
    CHECK_REFUSED(arena_cl_map_svm(app, on, &not_svm, CL_MAP_READ, 1), GPUSCOPE_UNSUPPORTED, "has no SVM");
    CHECK_REFUSED(arena_cl_adopt_svm(app, on, &not_svm, 1), GPUSCOPE_UNSUPPORTED, "has no SVM");
    CHECK_REFUSED(arena_cl_adopt_mapping(app, on, NULL, &not_svm), GPUSCOPE_UNSUPPORTED, "has no SVM");
    CHECK(arena_cl_svm(app, arena_cl_queue(app, context_of_version(2, 0), NULL, 0), 0, KiB));
}

TEST(clover_is_used_though_it_reports_opencl_1_1)
{
    end_app(GPUSCOPE_OK);
    sim_set_platform_version(1, 2);
    sim_set_platform_version_text("OpenCL 1.1 Mesa 22.3.6");
    app = quiet_root();
    cl_command_queue on = arena_cl_queue(app, arena_cl_context(app, NULL), NULL, 0);
    CHECK(arena_cl_scratch(app, on, KiB) && arena_cl_host(app, on, KiB) &&
          arena_cl_retain_device(app, device));
    CHECK_REFUSED(arena_cl_svm(app, on, 0, KiB), GPUSCOPE_UNSUPPORTED, "older than OpenCL 2.0");
}

TEST(a_platform_before_opencl_1_2_is_refused_and_never_chosen)
{
    static const char *const why = "has OpenCL 1.1, and 1.2 is needed";
    end_app(GPUSCOPE_OK);
    cl_context old = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue on = clCreateCommandQueue(old, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(old, 0, KiB, NULL, NULL);
    cl_device_id part = NULL;
    sim_set_platform_version(1, 1);
    app = quiet_root();
    CHECK_REFUSED(arena_cl_device(app), GPUSCOPE_NO_DEVICE, "1.2 or later");
    CHECK_REFUSED(arena_cl_context(app, device), GPUSCOPE_UNSUPPORTED, why);
    CHECK_REFUSED(arena_cl_queue(app, old, NULL, 0), GPUSCOPE_UNSUPPORTED, why);
    CHECK_REFUSED(arena_cl_host(app, on, KiB), GPUSCOPE_UNSUPPORTED, why);
    CHECK_REFUSED(arena_cl_retain_device(app, device), GPUSCOPE_UNSUPPORTED, why);
    CHECK_REFUSED(arena_cl_sub_devices(app, device,
                                       (cl_device_partition_property[]){CL_DEVICE_PARTITION_EQUALLY, 4, 0},
                                       &part, 1),
                  GPUSCOPE_UNSUPPORTED, why);
    CHECK_REFUSED(arena_cl_adopt_svm(app, on, &part, 1), GPUSCOPE_UNSUPPORTED, why);
    CHECK_REFUSED(arena_cl_adopt_mapping(app, on, buffer, &part), GPUSCOPE_UNSUPPORTED, why);
    CHECK(arena_cl_adopt_device(app, device) && arena_cl_adopt_context(app, old) &&
          arena_cl_adopt_queue(app, on) && arena_cl_adopt_mem(app, buffer));
    CHECK_FAILURE(app, GPUSCOPE_UNSUPPORTED, why);
}
#endif
