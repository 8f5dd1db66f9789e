/* Scopes that end while a stream is being captured. */
#include "hip_device.h"

static bool is_capturing(hipStream_t stream)
{
    return capture_status(stream) == hipStreamCaptureStatusActive;
}

/* ROCm 7 refuses managed memory during a capture, in relaxed mode too. */
#define FOR_EACH_CAPTURABLE_TYPE()                                                                           \
    FOR_EACH_TYPE (0)                                                                                        \
        if (type != MANAGED_MEMORY || !runtime.refuses_managed_memory)

static void replay_and_check(hipGraphExec_t exec, const memory_type *type, void *memory)
{
    for (int round = 0; round < 2; round++) {
        quick_write(queue, type, memory, 99);
        CHECK_EQUAL(hipGraphLaunch(exec, queue), hipSuccess);
        check_value(queue, type, memory, 1);
    }
}

/* Leaves the stream capturing, with a write to memory of a scope that has ended. */
static void *capture_scope(gpuscope_arena *parent, const memory_type *type)
{
    CHECK_EQUAL(arena_hip_begin_capture(parent, queue, hipStreamCaptureModeGlobal), GPUSCOPE_OK);
    ARENA_SCOPE(outer, parent);
    ARENA_SCOPE(scope, outer);
    void *memory = type->make(scope, queue, MiB);
    quick_write(queue, type, memory, 1);
    return memory;
}

TEST(a_scope_that_ends_in_a_capture_keeps_its_contents_until_the_parent_ends)
{
    FOR_EACH_CAPTURABLE_TYPE () {
        gpuscope_arena *parent = arena_begin(app);
        void *memory = capture_scope(parent, type);
        {
            ARENA_SCOPE(others, parent);
            arena_hip_malloc_async(others, queue, KiB);
            arena_hip_scratch(others, new_queue(others), KiB);
            arena_defer(others, do_nothing, NULL);
        }
        arena_trim(app);
        arena_collect(parent);
        CHECK(is_capturing(queue));
        hipGraphExec_t exec = arena_hip_graph_exec(parent, arena_hip_end_capture(parent, queue));
        finish(queue);
        arena_collect(parent);
        {
            ARENA_SCOPE(later, parent);
            CHECK(type->make(later, queue, MiB) != memory);
        }
        replay_and_check(exec, type, memory);
        CHECK_EQUAL(hipGraphLaunch(exec, new_queue(app)), hipSuccess);
        CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
        CHECK_EQUAL(counters().total.bytes, counters().pool_bytes);
        CHECK_EQUAL(counters().pool_in_use, 0);
    }
}

TEST(a_kept_block_is_recycled_only_after_a_foreign_graph_has_run_anywhere)
{
    const memory_type *type = first_type(DEVICE_ONLY);
    gpuscope_arena *parent = arena_begin(app);
    void *memory = capture_scope(parent, type), *elsewhere = raw_queue();
    hipGraph_t graph = NULL;
    hipGraphExec_t exec = NULL;
    CHECK(!hipStreamEndCapture(queue, &graph) && !hipGraphInstantiateWithFlags(&exec, graph, 0));
    slow_work(elsewhere);
    CHECK_EQUAL(hipGraphLaunch(exec, elsewhere), hipSuccess);
    arena_end(parent);
    CHECK(type->make(app, queue, MiB) == memory);
    quick_write(queue, type, memory, 2);
    finish(elsewhere);
    check_value(queue, type, memory, 2);
    CHECK(arena_hip_adopt_graph(app, graph) && arena_hip_adopt_graph_exec(app, exec) && arena_hip_graph(app));
    destroy_raw_queue(elsewhere);
}

TEST(tied_contents_live_exactly_as_long_as_the_graph)
{
    FOR_EACH_CAPTURABLE_TYPE () {
        gpuscope_arena *parent = arena_begin(app), *keeper = arena_begin(app);
        void *memory = capture_scope(parent, type);
        hipGraph_t graph = arena_hip_end_capture(keeper, queue);
        hipGraphExec_t exec = arena_hip_graph_exec(keeper, graph);
        CHECK_EQUAL(arena_hip_tie(parent, type->traits & SCRATCH ? (void *)graph : exec), GPUSCOPE_OK);
        CHECK(type->make(parent, queue, MiB) != memory);
        arena_end(parent);
        CHECK_EQUAL(arena_detach(keeper, type->traits & SCRATCH ? (void *)graph : exec), GPUSCOPE_INVALID);
        CHECK_FAILURE(keeper, GPUSCOPE_INVALID, "scopes are tied to it");
        arena_release(keeper, graph);
        replay_and_check(exec, type, memory);
        CHECK_EQUAL(hipGraphLaunch(exec, queue), hipSuccess);
        CHECK_EQUAL(arena_release(keeper, exec), GPUSCOPE_OK);
        CHECK(counters().total.bytes == counters().pool_bytes && counters().pool_in_use == 0);
    }
}

TEST(in_a_capture_no_block_is_fenced_moved_or_evicted)
{
    const memory_type *type = first_type(DEVICE_ONLY);
    void *second = new_queue(app);
    gpuscope_arena *parent = arena_begin(app), *warm = arena_begin(app);
    slow_write(queue, type, type->make(warm, queue, MiB), 1);
    type->make(warm, queue, KiB);
    first_type(HOST_TOUCHES)->make(warm, queue, KiB);
    arena_end(warm);
    type->make(parent, queue, KiB);
    arena_hip_begin_capture(parent, queue, hipStreamCaptureModeThreadLocal);
    mark();
    {
        ARENA_SCOPE(scope, parent);
        borrow(scope, second);
        CHECK(type->make(scope, queue, MiB) && type->make(scope, second, MiB) &&
              type->make(scope, queue, 2 * MiB));
        CHECK(first_type(HOST_TOUCHES)->make(scope, queue, KiB));
    }
    CHECK(is_capturing(queue));
    CHECK(spy_find("hipStreamWaitEvent", NULL, 0) < 0 && spy_count("hipFree") == 0);
    CHECK(arena_hip_end_capture(parent, queue));
}

TEST(a_pool_is_not_freed_while_another_stream_captures)
{
    gpuscope_arena *owner = arena_begin(app), *scope = arena_begin(owner);
    arena_hip_scratch(scope, new_queue(owner), PAGE);
    arena_end(scope);
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    CHECK_EQUAL(arena_end(owner), GPUSCOPE_OK);
    CHECK(is_capturing(queue) && counters().total.bytes == PAGE);
}

TEST(a_capturing_stream_that_joins_a_scope_waits_for_its_scratch_on_the_host)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    const memory_type *type = first_type(DEVICE_ONLY);
    void *second = new_queue(app);
    gpuscope_arena *warm = arena_begin(app), *scope = arena_begin(app), *capturer = arena_begin(app);
    const work earlier = slow_write(queue, type, type->make(warm, queue, MiB), 1);
    arena_end(warm);
    type->make(scope, queue, MiB);
    arena_hip_begin_capture(capturer, second, hipStreamCaptureModeGlobal);
    borrow(scope, second);
    CHECK(is_finished(earlier));
    arena_end(scope);
    CHECK(is_capturing(second) && counters().pool_in_use == MiB);
}

TEST(scratch_of_a_capturing_stream_is_safe_on_another_stream)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    const memory_type *type = first_type(DEVICE_ONLY);
    void *second = new_queue(app);
    gpuscope_arena *warm = arena_begin(app), *capturer = arena_begin(app), *scope = arena_begin(capturer);
    const work earlier = slow_write(queue, type, type->make(warm, queue, MiB), 1);
    arena_end(warm);
    arena_hip_begin_capture(capturer, queue, hipStreamCaptureModeRelaxed);
    void *block = type->make(scope, queue, MiB);
    borrow(scope, second);
    quick_write(second, type, block, 2);
    finish(second);
    CHECK(is_finished(earlier) && is_capturing(queue));
    arena_hip_end_capture(capturer, queue);
    mark();
    arena_hip_begin_capture(capturer, queue, hipStreamCaptureModeRelaxed);
    CHECK_EQUAL(waits_since_mark(), 0);
}

static void *allocate_and_end(void *parent)
{
    ARENA_SCOPE(scope, parent);
    CHECK(arena_hip_malloc(scope, MiB) && arena_hip_pinned(scope, KiB, 0) &&
          arena_hip_module(scope, CODE_OBJECT));
    return NULL;
}

TEST(another_threads_allocations_leave_a_global_capture_valid)
{
    void *blocking = arena_hip_stream(app, 0);
    arena_hip_begin_capture(app, blocking, hipStreamCaptureModeGlobal);
    on_new_thread(allocate_and_end, app);
    {
        ARENA_SCOPE(on_null_stream, app);
        arena_hip_scratch(on_null_stream, NULL, KiB);
    }
    CHECK(is_capturing(blocking));
    CHECK(arena_hip_end_capture(app, blocking));
    CHECK_EQUAL(hipGetLastError(), hipSuccess);
}

TEST(an_early_return_abandons_the_capture_that_the_scope_began)
{
    for (int way = 0; way < 2; way++) {
        gpuscope_arena *scope = arena_begin(app);
        capture_scope(scope, DEVICE_MEMORY);
        if (way) {
            arena_fail(scope, "in the middle");
            CHECK(!arena_hip_end_capture(scope, queue) && !is_capturing(queue));
            CHECK_FAILURE(scope, GPUSCOPE_USER_ERROR, "in the middle");
        }
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK(!is_capturing(queue) && counters().total.bytes == 0);
    }
}

TEST(an_end_abandons_no_capture_but_its_own)
{
    gpuscope_arena *child = arena_begin(app);
    arena_hip_begin_capture(child, queue, hipStreamCaptureModeGlobal);
    CHECK(arena_hip_end_capture(app, queue));
    CHECK_EQUAL(hipStreamBeginCapture(queue, hipStreamCaptureModeGlobal), hipSuccess);
    arena_end(child);
    CHECK(arena_hip_end_capture(app, queue));
}

TEST(a_tied_clean_up_waits_for_the_graphs_launches)
{
    gpuscope_arena *parent = arena_begin(app), *scope = arena_begin(parent);
    work started = 0;
    arena_hip_begin_capture(parent, queue, hipStreamCaptureModeGlobal);
    arena_defer(scope, check_finished, &started);
    arena_end(scope);
    arena_hip_tie(parent, arena_hip_end_capture(parent, queue));
    started = slow_work(queue);
    arena_end(parent);
}

TEST(a_root_abandons_a_capture_on_its_own_stream)
{
    gpuscope_arena *root = quiet_root();
    hipStream_t own = arena_hip_stream(root, 0);
    arena_hip_malloc(arena_begin(root), MiB);
    CHECK_EQUAL(hipStreamBeginCapture(own, hipStreamCaptureModeGlobal), hipSuccess);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(counters().total.bytes, 0);
}

TEST(a_root_that_ends_in_another_roots_capture_leaves_its_contents_there)
{
    gpuscope_arena *root = quiet_root();
    void *memory = arena_hip_malloc(root, MiB);
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    quick_write(queue, DEVICE_MEMORY, memory, 1);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    replay_and_check(arena_hip_graph_exec(app, arena_hip_end_capture(app, queue)), DEVICE_MEMORY, memory);
}

TEST(a_last_root_in_a_foreign_capture_leaves_its_memory_alone_and_says_so)
{
    end_app(GPUSCOPE_OK);
    void *foreign = raw_queue();
    gpuscope_arena *root = quiet_root();
    void *memory = arena_hip_scratch(root, foreign, MiB);
    CHECK_EQUAL(hipStreamBeginCapture(foreign, hipStreamCaptureModeGlobal), hipSuccess);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_IN_USE);
    CHECK_EQUAL(claim_failures(), 1);
    hipGraph_t graph = NULL;
    CHECK(!hipStreamEndCapture(foreign, &graph) && !hipGraphDestroy(graph));
    free_raw_memory(memory);
    destroy_raw_queue(foreign);
}
