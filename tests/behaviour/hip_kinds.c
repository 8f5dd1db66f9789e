/* Each kind of HIP resource, the special streams, and the thread's state. */
#include "hip_device.h"

#include <stdlib.h>

#define CHECK_REFUSED(call, status, part) (CHECK(!(call)), CHECK_FAILURE(app, status, part))
#define CHECK_NULL_REFUSED(call) CHECK_REFUSED(call, GPUSCOPE_INVALID, " is NULL")

static const hipChannelFormatDesc floats = {32, 0, 0, 0, hipChannelFormatKindFloat};

TEST(null_handles_get_clear_errors)
{
    CHECK_REFUSED(arena_hip_module(app, NULL), GPUSCOPE_INVALID, "arena_hip_module: the path is NULL");
    CHECK_NULL_REFUSED(arena_hip_module_from_memory(app, NULL));
    CHECK_NULL_REFUSED(arena_hip_function(app, NULL, "k"));
    CHECK_NULL_REFUSED(arena_hip_function(app, arena_hip_module(app, CODE_OBJECT), NULL));
    CHECK_NULL_REFUSED(arena_hip_pitched(app, NULL, 1, 1));
    CHECK_NULL_REFUSED(arena_hip_register(app, NULL, 1, 0));
    CHECK_NULL_REFUSED(arena_hip_array(app, NULL, 1, 1, 0));
    CHECK_NULL_REFUSED(arena_hip_texture(app, NULL, NULL));
    CHECK_NULL_REFUSED(
        arena_hip_texture(app, &(hipResourceDesc){.resType = hipResourceTypeMipmappedArray}, NULL));
    CHECK_NULL_REFUSED(arena_hip_surface(app, NULL));
    CHECK_NULL_REFUSED(arena_hip_graph_exec(app, NULL));
    CHECK_NULL_REFUSED(arena_hip_adopt_context(app, NULL));
    CHECK_NULL_REFUSED(arena_hip_adopt_stream(app, NULL));
    CHECK_NULL_REFUSED(arena_hip_adopt_module(app, NULL));
    CHECK_NULL_REFUSED(arena_hip_adopt_async(app, queue, NULL));
    CHECK_NULL_REFUSED(arena_hip_adopt_texture(app, 0));
    CHECK_REFUSED(arena_hip_adopt_stream(app, hipStreamPerThread), GPUSCOPE_INVALID, "borrow them");
    CHECK_REFUSED(arena_hip_context(app, 99), GPUSCOPE_NO_DEVICE, "there is no HIP device 99");
    CHECK_REFUSED(arena_hip_context(app, -1), GPUSCOPE_NO_DEVICE, "there is no HIP device -1");
    CHECK_REFUSED(arena_hip_context(app, 1000), GPUSCOPE_NO_DEVICE, "there is no HIP device 1000");
    CHECK_REFUSED(arena_hip_pitched(app, &(size_t){0}, SIZE_MAX, SIZE_MAX), GPUSCOPE_OUT_OF_MEMORY,
                  "more than");
    CHECK_EQUAL(arena_hip_tie(app, queue), GPUSCOPE_INVALID);
    CHECK_EQUAL(claim_failures(), 1);
    arena_clear_error(app);
    CHECK_EQUAL(hipGetLastError(), hipSuccess);
}

TEST(a_module_is_unloaded_after_its_kernels_and_before_its_context)
{
    static _Alignas(64) char image[1 << 20];
    FILE *file = fopen(CODE_OBJECT, "rb");
    CHECK(fread(image, 1, sizeof image, file) < sizeof image);
    fclose(file);
    end_app(GPUSCOPE_OK);
    void *unknown = raw_queue(), *memory = raw_memory(KiB);
    for (int way = 0; way < 3; way++) {
        gpuscope_arena *root = quiet_root(), *user = quiet_root();
        CHECK(arena_hip_context(root, 0));
        hipModule_t module = NULL;
        if (way == 2)
            hipModuleLoad(&module, CODE_OBJECT);
        module = way == 0   ? arena_hip_module(user, CODE_OBJECT)
                 : way == 1 ? arena_hip_module_from_memory(user, image)
                            : arena_hip_adopt_module(user, module);
        hipFunction_t kernel = arena_hip_function(user, module, "write_late");
        arena_hip_try(user, hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, unknown,
                                                  (void *[]){&memory, &way, &(int){1 << 20}}, NULL));
        const work running = slow_work(unknown);
        spy_reset();
        CHECK_EQUAL(arena_end(root) | arena_end(user), GPUSCOPE_OK);
        CHECK(is_finished(running));
        CHECK(came_before("hipModuleUnload", "hipDevicePrimaryCtxRelease"));
    }
    free_raw_memory(memory);
    destroy_raw_queue(unknown);
}

TEST(every_kind_of_memory_is_freed_by_its_own_call_after_its_work)
{
    static _Alignas(4096) char host[2][4096];
    for (int adopted = 0; adopted < 2; adopted++) {
        gpuscope_arena *scope = arena_begin(app);
        size_t pitch = 0;
        void *blocks[3] = {0};
        if (adopted) {
            hipArray_t array = NULL;
            hipEvent_t event = NULL;
            CHECK(!hipMallocPitch(&blocks[0], &pitch, 100, 10) && !hipHostMalloc(&blocks[1], KiB, 0) &&
                  !hipHostRegister(host[1], 4096, 0));
            CHECK(!hipMallocArray(&array, &floats, 16, 16, 0) && !hipEventCreate(&event));
            CHECK(arena_hip_adopt_memory(scope, blocks[0]) && arena_hip_adopt_pinned(scope, blocks[1]));
            CHECK(arena_hip_adopt_array(scope, array) && arena_hip_adopt_event(scope, event));
            blocks[2] = arena_hip_adopt_registered(scope, host[1]);
        } else {
            blocks[0] = arena_hip_pitched(scope, &pitch, 100, 10);
            blocks[1] = arena_hip_pinned(scope, KiB, 0);
            blocks[2] = arena_hip_register(scope, host[0], 4096, 0);
            CHECK(arena_hip_array(scope, &floats, 256, 0, 0));
            CHECK(arena_hip_try(scope, hipEventRecord(arena_hip_event(scope, hipEventDisableTiming), queue)));
        }
        CHECK(pitch >= 100);
        work last = 0;
        for (int i = 0; i < 3; i++)
            last = slow_write(queue, DEVICE_MEMORY, blocks[i], 1);
        mark();
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK(is_finished(last) && waits_since_mark() == 1);
    }
}

TEST(textures_and_surfaces_go_before_their_memory_in_any_arena)
{
    gpuscope_arena *under = arena_begin(app), *over = arena_begin(app);
    size_t pitch = 0;
    hipResourceDesc array = {.resType = hipResourceTypeArray}, linear = {.resType = hipResourceTypeLinear},
                    rows = {.resType = hipResourceTypePitch2D};
    /* ROCm 5.2 refuses the flag, and makes surfaces without it. */
    array.res.array.array =
        arena_hip_array(under, &floats, 16, 16, runtime.release < 600 ? 0 : hipArraySurfaceLoadStore);
    linear.res.linear.devPtr = (char *)arena_hip_malloc(under, 8 * KiB) + 4 * KiB;
    linear.res.linear.desc = rows.res.pitch2D.desc = floats;
    linear.res.linear.sizeInBytes = KiB;
    rows.res.pitch2D.devPtr = arena_hip_pitched(under, &pitch, 64, 16);
    rows.res.pitch2D.width = rows.res.pitch2D.height = 16;
    rows.res.pitch2D.pitchInBytes = pitch;
    const hipTextureDesc sampling = {.readMode = hipReadModeElementType};
    hipTextureObject_t textures[] = {arena_hip_texture(over, &rows, &sampling),
                                     arena_hip_texture(over, &linear, &sampling), 0};
    CHECK_EQUAL(hipCreateTextureObject(&textures[2], &rows, &sampling, NULL), hipSuccess);
    CHECK(arena_hip_adopt_texture(over, textures[2]) == textures[2]);
    CHECK(!arena_hip_adopt_texture(over, textures[2]));
    CHECK_FAILURE(over, GPUSCOPE_INVALID, "has an owner already");
    hipSurfaceObject_t surface = arena_hip_surface(over, &array);
    CHECK(textures[0] && textures[1] && surface);
    arena_end(under);
    CHECK(live_objects("array") == 1 && live_objects("device memory") == 2);
    work running = slow_work(queue);
    CHECK_EQUAL(arena_hip_release_texture(over, textures[0]), GPUSCOPE_OK);
    CHECK(is_finished(running));
    running = slow_work(queue);
    CHECK_EQUAL(arena_hip_release_surface(over, arena_hip_surface(over, &array)), GPUSCOPE_OK);
    CHECK(is_finished(running));
    CHECK_EQUAL(live_objects("array"), 1);
    CHECK_EQUAL(arena_hip_release_surface(over, surface), GPUSCOPE_OK);
    CHECK_EQUAL(live_objects("array"), 0);
    CHECK(!arena_hip_adopt_surface(over, 0));
    CHECK_FAILURE(over, GPUSCOPE_INVALID, "the surface is NULL");
    arena_end(over);
    CHECK_EQUAL(live_objects("device memory"), 0);
}

TEST(a_texture_over_the_last_rows_keeps_its_pitched_memory)
{
    gpuscope_arena *under = arena_begin(app);
    size_t pitch = 0;
    char *memory = arena_hip_pitched(under, &pitch, 64, 16);
    const hipResourceDesc rows = {.resType = hipResourceTypePitch2D,
                                  .res.pitch2D = {memory + 8 * pitch, floats, 16, 8, pitch}};
    hipTextureObject_t texture =
        arena_hip_texture(app, &rows, &(hipTextureDesc){.readMode = hipReadModeElementType});
    arena_end(under);
    CHECK(texture && live_objects("device memory") == 1);
    CHECK_EQUAL(arena_hip_release_texture(app, texture), GPUSCOPE_OK);
    CHECK_EQUAL(live_objects("device memory"), 0);
}

TEST(a_texture_keeps_its_array)
{
    gpuscope_arena *under = arena_begin(app);
    hipResourceDesc array = {.resType = hipResourceTypeArray};
    array.res.array.array = arena_hip_array(under, &floats, 16, 16, 0);
    hipTextureObject_t texture = arena_hip_texture(app, &array, &(hipTextureDesc){0});
    arena_end(under);
    CHECK_EQUAL(live_objects("array"), 1);
    CHECK_EQUAL(arena_hip_release_texture(app, texture), GPUSCOPE_OK);
    CHECK_EQUAL(live_objects("array"), 0);
}

TEST(an_array_outlives_the_textures_over_it)
{
    for (int adopts = 0; adopts < 2; adopts++) {
        hipResourceDesc array = {.resType = hipResourceTypeArray};
        array.res.array.array = arena_hip_array(app, &floats, 16, 16, 0);
        for (int frame = 0; frame < 3; frame++) {
            gpuscope_arena *scope = arena_begin(app);
            hipTextureObject_t texture = 0;
            if (adopts)
                CHECK(!hipCreateTextureObject(&texture, &array, &(hipTextureDesc){0}, NULL) &&
                      arena_hip_adopt_texture(scope, texture));
            else
                CHECK(arena_hip_texture(scope, &array, &(hipTextureDesc){0}));
            CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
            CHECK_EQUAL(live_objects("texture"), 0);
        }
        CHECK_EQUAL(arena_release(app, array.res.array.array), GPUSCOPE_OK);
    }
}

TEST(an_adopted_context_is_destroyed_after_what_was_made_in_it)
{
    hipCtx_t context = NULL;
    gpuscope_arena *scope = arena_begin(app);
    CHECK_EQUAL(hipCtxCreate(&context, 0, 0), hipSuccess);
    CHECK(arena_hip_adopt_context(scope, context) == context);
    CHECK(arena_hip_module(scope, CODE_OBJECT) && arena_hip_scratch(scope, NULL, KiB) &&
          arena_hip_malloc(scope, KiB));
    CHECK(arena_hip_scratch(scope, arena_hip_stream(scope, 0), KiB));
    mark();
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(came_before("hipModuleUnload", "hipCtxDestroy"));
}

TEST(adopted_registered_memory_outlives_work_on_the_null_stream)
{
    static _Alignas(PAGE) char host[PAGE];
    end_app(GPUSCOPE_OK);
    gpuscope_arena *root = arena_begin(NULL);
    CHECK(!hipHostRegister(host, sizeof host, 0) && arena_hip_adopt_registered(root, host));
    const work use = slow_write(NULL, DEVICE_MEMORY, host, 1);
    CHECK(arena_end(root) == GPUSCOPE_OK && is_finished(use));
}

TEST(the_root_borrows_the_null_stream_by_itself)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *blocks[2];
    for (int round = 0; round < 2; round++) {
        gpuscope_arena *scope = arena_begin(app);
        slow_write(NULL, SCRATCH_MEMORY, blocks[round] = arena_hip_scratch(scope, NULL, KiB), round + 1);
        CHECK(arena_hip_scratch(scope, NULL, KiB) != blocks[round]);
        mark();
        arena_end(scope);
        CHECK_EQUAL(waits_since_mark(), 0);
    }
    CHECK_EQUAL(counters().pool_hits, 2);
    end_app(GPUSCOPE_OK);
    begin_app();
    gpuscope_arena *scope = arena_begin(app);
    work started = slow_work(NULL);
    arena_defer(scope, check_finished, &started);
    arena_end(scope);
}

typedef struct {
    gpuscope_arena *arena;
    void *block;
    work started;
    int value;
} thread_job;

static void *use_per_thread_stream(void *data)
{
    thread_job *job = data;
    ARENA_SCOPE(scope, job->arena);
    arena_hip_borrow(job->arena, hipStreamPerThread);
    job->block = arena_hip_scratch(scope, hipStreamPerThread, KiB);
    job->started = slow_write(hipStreamPerThread, SCRATCH_MEMORY, job->block, job->value);
    arena_end(scope);
    ARENA_SCOPE(again, job->arena);
    CHECK(arena_hip_scratch(again, hipStreamPerThread, KiB) == job->block);
    arena_hip_malloc_async(job->arena, hipStreamPerThread, KiB);
    ARENA_SCOPE(pending, job->arena);
    arena_hip_pinned_scratch(pending, hipStreamPerThread, KiB);
#ifndef SIMULATED
    /* NVIDIA's driver can deadlock when a thread exits with work on its own stream. */
    arena_end(pending);
    finish(hipStreamPerThread);
#endif
    return NULL;
}

TEST(each_threads_own_stream_has_its_own_pool)
{
    gpuscope_arena *parent = arena_begin(app);
    thread_job first = {parent, .value = 1}, second = {parent, .value = 2};
    on_new_thread(use_per_thread_stream, &first);
    on_new_thread(use_per_thread_stream, &second);
    CHECK(first.block != second.block || is_finished(first.started));
    arena_hip_scratch(parent, queue, KiB);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK(is_finished(first.started) && is_finished(second.started));
}

TEST(another_threads_own_stream_is_waited_for_through_the_device)
{
    /* This root does not know the null stream, whose wait would cover that one too. */
    gpuscope_arena *root = quiet_root();
    work started = slow_work(arena_hip_borrow(root, hipStreamPerThread));
    arena_defer(root, check_finished, &started);
    on_new_thread(end_well, root);
}

TEST(the_librarys_calls_leave_no_stale_error)
{
    arena_hip_malloc(app, KiB);
    hold(queue);
    gpuscope_arena *scope = arena_begin(app);
    arena_hip_malloc(scope, KiB);
    arena_end_async(scope);
    arena_collect(app);
    CHECK_EQUAL(hipGetLastError(), hipSuccess);
    resume();
    size_t available = 0, total = 0;
    hipMemGetInfo(&available, &total);
    CHECK_REFUSED(arena_hip_malloc(app, total), GPUSCOPE_OUT_OF_MEMORY, "hipMalloc of ");
    CHECK_EQUAL(hipGetLastError(), hipSuccess);

    CHECK(!arena_hip_try(app, hipSetDevice(99)));
    CHECK(!arena_hip_try(app, hipSetDevice(98)));
    CHECK_EQUAL(arena_native_error(app), hipErrorInvalidDevice);
    CHECK_FAILURE(app, GPUSCOPE_RUNTIME_ERROR, "arena_hip_try: hipSetDevice(99) failed with ");
    CHECK_REFUSED(arena_hip_malloc(app, total), GPUSCOPE_OUT_OF_MEMORY, "hipMalloc of ");
    CHECK_EQUAL(hipGetLastError() == hipSuccess, runtime.success_erases_error);
    const hipError_t errors[] = {hipErrorNoDevice, hipErrorNotSupported, hipErrorNoBinaryForGpu};
    const gpuscope_status statuses[] = {GPUSCOPE_NO_DEVICE, GPUSCOPE_UNSUPPORTED, GPUSCOPE_BUILD_FAILED};
    for (int i = 0; i < 3; i++)
        CHECK_REFUSED(arena_hip_try(app, errors[i]), statuses[i], "failed with");
}

TEST(moving_plain_memory_does_not_prolong_a_borrow)
{
    void *foreign = raw_queue();
    gpuscope_arena *scope = arena_begin(app);
    borrow(scope, foreign);
    arena_move(scope, app, arena_hip_malloc(scope, KiB));
    arena_end(scope);
    destroy_raw_queue(foreign);
    end_app(GPUSCOPE_OK);
}

TEST(the_captures_of_n_streams_are_asked_about_in_linear_time)
{
    NEEDS_SPY();
    gpuscope_arena *scope = arena_begin(app);
    for (int i = 0; i < 100; i++)
        arena_hip_scratch(scope, new_queue(scope), KiB);
    mark();
    arena_end(scope);
    CHECK(spy_count("hipStreamIsCapturing") < 1000);
}

TEST(the_null_stream_answers_for_all_blocking_streams)
{
    NEEDS_SPY();
    SKIP_UNLESS(runtime.null_stream_shows_active, "before ROCm 5.5 the null stream shows no capture");
    for (int i = 0; i < 100; i++)
        arena_hip_stream(app, hipStreamDefault);
    void *memory = arena_hip_malloc(app, KiB);
    mark();
    arena_release(app, memory);
    CHECK_EQUAL(spy_count("hipStreamIsCapturing"), 2);
}
