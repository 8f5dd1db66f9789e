/* Other libraries' resources, their devices, and graphs. */
#include "hip_device.h"

typedef enum {
    BLAS_SUCCESS,
    BLAS_NOT_INITIALIZED
} blas_status;

typedef struct {
    int device, destroyed;
} blas_state;

static blas_state state;

static blas_status blas_create(blas_state **handle, blas_status status)
{
    state.destroyed = 0;
    hipGetDevice(&state.device);
    *handle = &state;
    return status;
}

static blas_status blas_destroy(blas_state *handle)
{
    int current = -1;
    hipGetDevice(&current);
    CHECK_EQUAL(current, handle->device);
    handle->destroyed++;
    return BLAS_SUCCESS;
}

TEST(one_line_creates_and_owns_a_handle_and_is_safe_when_that_fails_or_is_skipped)
{
    gpuscope_arena *scope = arena_begin(app);
    blas_state *blas;
    CHECK(arena_hip_create(scope, blas, blas_create(&blas, BLAS_SUCCESS), blas_destroy) && blas == &state);
    CHECK(arena_reset(scope) == GPUSCOPE_OK && state.destroyed == 1);
    CHECK(!arena_hip_create(scope, blas, blas_create(&blas, BLAS_NOT_INITIALIZED), blas_destroy) && !blas);
    blas = &state;
    CHECK(!arena_hip_create(scope, blas, blas_create(&blas, BLAS_SUCCESS), blas_destroy, .name = "BLAS") &&
          !blas);
    CHECK(arena_end(scope) == GPUSCOPE_LIBRARY_ERROR && state.destroyed == 0 && claim_failures() == 1);
}

static void *end_under_device_0(void *arena)
{
    int current = -1;
    CHECK(arena_end(arena) == GPUSCOPE_OK && hipGetDevice(&current) == hipSuccess && current == 0);
    return NULL;
}

TEST(a_destroy_function_runs_under_its_resources_device_on_any_thread)
{
    NEEDS_TWO_DEVICES();
    for (int by_stream = 0; by_stream < 2; by_stream++) {
        gpuscope_arena *scope = arena_begin(app);
        blas_state *blas = NULL;
        hipSetDevice(1);
        hipStream_t stream = by_stream ? arena_hip_stream(app, 0) : NULL;
        blas_create(&blas, BLAS_SUCCESS);
        hipSetDevice(!by_stream);
        arena_hip_own(scope, blas, blas_destroy, .stream = stream);
        hipSetDevice(0);
        on_new_thread(end_under_device_0, scope);
        CHECK_EQUAL(state.destroyed, 1);
    }
}

TEST(custom_memory_outlives_work_on_the_null_stream)
{
    gpuscope_arena *scope = arena_begin(app);
    void *memory;
    arena_hip_create(scope, memory, hipMalloc(&memory, KiB), hipFree, .size = KiB);
    const work use = slow_write(NULL, DEVICE_MEMORY, memory, 1);
    CHECK(arena_end(scope) == GPUSCOPE_OK && is_finished(use));
}

TEST(a_graph_keeps_a_custom_resource)
{
    for (int in_capture = 0; in_capture < 2; in_capture++) {
        gpuscope_arena *owner = arena_begin(app), *capture = arena_begin(app);
        blas_state *blas = NULL;
        if (!in_capture)
            arena_hip_create(capture, blas, blas_create(&blas, BLAS_SUCCESS), blas_destroy);
        arena_hip_begin_capture(capture, queue, hipStreamCaptureModeGlobal);
        if (in_capture) {
            ARENA_SCOPE(pass, capture);
            arena_hip_create(pass, blas, blas_create(&blas, BLAS_SUCCESS), blas_destroy);
        }
        hipGraph_t graph = arena_hip_end_capture(capture, queue);
        CHECK(arena_hip_tie(capture, graph) == GPUSCOPE_OK &&
              arena_move(capture, owner, graph) == GPUSCOPE_OK);
        CHECK(arena_end(capture) == GPUSCOPE_OK && state.destroyed == 0);
        CHECK(arena_end(owner) == GPUSCOPE_OK && state.destroyed == 1);
    }
}

TEST(a_custom_resource_goes_beside_another_threads_capture)
{
    gpuscope_arena *scope = arena_begin(app), *neighbour = arena_begin(app);
    int destroyed[2] = {0};
    arena_hip_own(scope, &destroyed[0], count_run, .stream = queue);
    arena_hip_own(scope, &destroyed[1], count_run, .after = GPUSCOPE_AFTER_ALL_QUEUES);
    begin_capture_elsewhere(neighbour, arena_hip_stream(neighbour, hipStreamNonBlocking));
    CHECK(arena_end(scope) == GPUSCOPE_OK && destroyed[0] == 1 && destroyed[1] == 1);
    CHECK(end_capture_elsewhere());
}

TEST(a_pending_custom_resource_goes_after_a_clean_up_while_its_stream_captures)
{
    gpuscope_arena *scope = arena_begin(app);
    int runs[2] = {0};
    arena_hip_own(scope, &runs[0], count_run, .stream = queue);
    arena_defer(scope, count_run, &runs[1]);
    arena_end_async(scope);
    finish(queue);
    finish(NULL);
    /* A wait of the library's own shows it that the fences have passed. */
    gpuscope_arena *waiting = arena_begin(app);
    arena_defer(waiting, do_nothing, NULL);
    arena_end(waiting);
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    CHECK(arena_collect(app) == GPUSCOPE_OK && runs[0] == 1 && runs[1] == 1);
    CHECK(arena_hip_end_capture(app, queue));
}

static void destroy_after_work(const work *last_use)
{
    CHECK(is_finished(*last_use));
    state.destroyed++;
}

TEST(a_tied_resource_on_no_device_waits_for_every_known_stream)
{
    gpuscope_arena *owner = arena_begin(app), *scope = arena_begin(app);
    hipStream_t launcher = new_queue(arena_begin(app));
    work last_use = 0;
    state.destroyed = 0;
    arena_own(scope, &last_use, destroy_after_work);
    CHECK(arena_hip_tie(scope, arena_hip_graph(owner)) == GPUSCOPE_OK && arena_end(scope) == GPUSCOPE_OK);
    last_use = slow_work(launcher);
    CHECK(state.destroyed == 0 && arena_end(owner) == GPUSCOPE_OK && state.destroyed == 1);
}

TEST(a_stale_arena_waits_for_a_resources_stream_on_another_device)
{
    NEEDS_TWO_DEVICES();
    gpuscope_arena *stale = arena_begin(app);
    arena_end(stale);
    hipStream_t foreign = NULL;
    hipEvent_t done = NULL;
    void *memory = NULL;
    hipSetDevice(1);
    hipStreamCreateWithFlags(&foreign, hipStreamNonBlocking);
    hipEventCreate(&done);
    hipMalloc(&memory, MiB);
    hipMemsetAsync(memory, 1, MiB, foreign);
    hipEventRecord(done, foreign);
    hipSetDevice(0);
    int destroyed = 0;
    CHECK(!arena_hip_own(stale, &destroyed, count_run, .stream = foreign) && destroyed == 1);
    CHECK_EQUAL(hipEventQuery(done), hipSuccess);
    hipSetDevice(1);
    hipEventDestroy(done);
    hipStreamDestroy(foreign);
    hipFree(memory);
    hipSetDevice(0);
}
