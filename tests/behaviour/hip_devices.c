/* Several devices, and the thread's current one. */
#include "hip_device.h"

static int device_of(void *memory)
{
    hipPointerAttribute_t attributes = {.device = -1};
    CHECK_EQUAL(hipPointerGetAttributes(&attributes, memory), hipSuccess);
    return attributes.device;
}

static int current_device(void)
{
    int device = -1;
    CHECK_EQUAL(hipGetDevice(&device), hipSuccess);
    return device;
}

static void *end_on_this_thread(void *arena)
{
    end_well(arena);
#ifdef __HIP_PLATFORM_NVIDIA__
    hipCtx_t context = NULL;
    CHECK(hipCtxGetCurrent(&context) == hipSuccess && !context);
#endif
    CHECK_EQUAL(current_device(), 0);
    return NULL;
}

TEST(an_end_on_a_new_thread_leaves_that_thread_as_it_was)
{
    end_app(GPUSCOPE_OK);
#ifdef SIMULATED
    sim_reset();
#endif
    hipSetDevice(device_count - 1);
    gpuscope_arena *root = quiet_root();
    arena_hip_context(root, device_count - 1);
    hipStream_t stream = arena_hip_stream(root, 0);
    CHECK(arena_hip_malloc(root, KiB) && arena_hip_scratch(root, stream, KiB) &&
          arena_hip_module(root, CODE_OBJECT));
    on_new_thread(end_on_this_thread, root);
#ifdef SIMULATED
    CHECK(!sim_device_initialised(0));
#endif
    hipSetDevice(0);
}

static void *allocate_in_child(void *arena)
{
    CHECK(device_of(arena_hip_malloc(arena, MiB)) == 1 &&
          device_of(arena_hip_scratch(arena, NULL, MiB)) == 1);
    CHECK_EQUAL(current_device(), 0);
    return NULL;
}

TEST(a_chosen_device_is_current_until_the_end_and_holds_on_any_thread)
{
    NEEDS_TWO_DEVICES();
    gpuscope_arena *scope = arena_begin(app), *older_child = arena_begin(arena_begin(scope));
    hipCtx_t context = arena_hip_context(scope, 1);
    CHECK_EQUAL(current_device(), 1);
    on_new_thread(allocate_in_child, older_child);
    {
        ARENA_SCOPE(inner, scope);
        CHECK_EQUAL(arena_hip_device(inner, 0), GPUSCOPE_OK);
        CHECK(device_of(arena_hip_malloc(inner, KiB)) == 0 && current_device() == 0);
    }
    CHECK_EQUAL(current_device(), 1);
    arena_release(scope, context);
    CHECK(device_of(arena_hip_malloc(older_child, KiB)) == 0 && current_device() == 0);

    arena_hip_device(scope, 1);
    arena_reset(scope);
    CHECK_EQUAL(current_device(), 0);
    CHECK_EQUAL(device_of(arena_hip_malloc(scope, KiB)), 0);
    arena_hip_device(scope, 1);
    arena_end_async(scope);
    CHECK_EQUAL(current_device(), 0);
}

TEST(siblings_that_chose_devices_end_in_any_order)
{
    NEEDS_TWO_DEVICES();
    for (int second = 0; second < 2; second++) {
        gpuscope_arena *older = arena_begin(app), *newer = arena_begin(app);
        arena_hip_device(older, 1);
        arena_hip_device(newer, second);
        arena_end(older);
        CHECK_EQUAL(current_device(), second);
        arena_end(newer);
        CHECK_EQUAL(current_device(), 0);
    }
}

TEST(a_choice_of_device_moves_with_everything_else)
{
    NEEDS_TWO_DEVICES();
    gpuscope_arena *keeper = arena_begin(app), *scope = arena_begin(app);
    arena_hip_device(scope, 1);
    arena_move_all(scope, keeper);
    on_new_thread(allocate_in_child, keeper);
    arena_end(keeper);
    CHECK_EQUAL(current_device(), 0);
}

TEST(adopted_memory_is_freed_under_its_own_device)
{
    NEEDS_TWO_DEVICES();
    hipSetDevice(1);
    void *memory = raw_memory(KiB);
    hipSetDevice(0);
    arena_hip_adopt_memory(app, memory);
    CHECK_EQUAL(arena_release(app, memory), GPUSCOPE_OK);
    CHECK_EQUAL(current_device(), 0);
}

/* A stream of device 1. */
static void *peer_stream(bool is_foreign)
{
    CHECK_EQUAL(hipSetDevice(1), hipSuccess);
    void *peer = is_foreign ? raw_queue() : new_queue(app);
    CHECK_EQUAL(hipSetDevice(0), hipSuccess);
    return peer;
}

TEST(memory_outlives_work_on_a_known_stream_of_another_device)
{
    NEEDS_TWO_DEVICES();
    SKIP_UNLESS(has_peer, "the devices cannot be peers");
    for (int is_foreign = 0; is_foreign < 2; is_foreign++) {
        void *peer = peer_stream(is_foreign);
        gpuscope_arena *sibling = arena_begin(app);
        borrow(sibling, peer);
        FOR_EACH_TYPE (0) {
            gpuscope_arena *scope = arena_begin(app);
            void *memory = type->make(scope, queue, KiB);
            if (type->traits & SCRATCH)
                borrow(scope, peer);
            const work running = slow_write(peer, type, memory, 1);
            arena_end(scope);
            arena_trim(app);
            CHECK(is_finished(running));
        }
        arena_end(sibling);
        if (is_foreign)
            destroy_raw_queue(peer);
    }
}

TEST(an_array_outlives_work_on_a_known_stream_of_another_device)
{
    NEEDS_TWO_DEVICES();
    SKIP_UNLESS(has_peer, "the devices cannot be peers");
    void *peer = peer_stream(false);
    gpuscope_arena *scope = arena_begin(app);
    CHECK(
        arena_hip_array(scope, &(hipChannelFormatDesc){.x = 32, .f = hipChannelFormatKindFloat}, 16, 16, 0));
    const work running = slow_work(peer);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(live_objects("array") == 1 || is_finished(running));
    finish(peer);
    COLLECT_UNTIL(live_objects("array") == 0);
}
