/* Which scopes are inside a capture, and how long a graph keeps their memory. */
#include "hip_device.h"

static size_t bytes_in_use(void)
{
    const gpuscope_device_counters now = counters();
    return now.total.bytes - now.pool_bytes + now.pool_in_use;
}

/* Captures a write of 1 to the memory. The result and its graph are the keeper's. */
static hipGraphExec_t record(gpuscope_arena *keeper, const memory_type *type, void *memory)
{
    arena_hip_begin_capture(keeper, queue, hipStreamCaptureModeGlobal);
    quick_write(queue, type, memory, 1);
    return arena_hip_graph_exec(keeper, arena_hip_end_capture(keeper, queue));
}

static void check_graph_has_its_memory(hipGraphExec_t exec, const memory_type *type, void *memory)
{
    arena_collect(app);
    ARENA_SCOPE(later, app);
    if (!CHECK(bytes_in_use() >= MiB && type->make(later, queue, MiB) != memory))
        return;
    arena_trim(app);
    quick_write(queue, type, memory, 99);
    CHECK_EQUAL(hipGraphLaunch(exec, queue), hipSuccess);
    check_value(queue, type, memory, 1);
}

TEST(a_scope_is_inside_the_capture_of_a_stream_that_its_thread_passed_last)
{
    gpuscope_arena *other = quiet_root();
    gpuscope_arena *const capturers[] = {app, arena_begin(app), other};
    for (int i = 0; i < 3; i++) {
        int runs = 0, prompt_runs = 0;
        void *captured = new_queue(capturers[i]);
        gpuscope_arena *parent = arena_begin(app), *scope = arena_begin(parent);
        arena_hip_begin_capture(capturers[i], captured, hipStreamCaptureModeGlobal);
        void *memory = arena_hip_malloc(scope, MiB);
        quick_write(captured, DEVICE_MEMORY, memory, 1);
        arena_defer(scope, count_run, &runs);
        arena_defer_nowait(scope, count_run, &prompt_runs);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK_EQUAL(prompt_runs, 1);
        hipGraph_t graph = arena_hip_end_capture(capturers[i], captured);
        check_graph_has_its_memory(arena_hip_graph_exec(parent, graph), DEVICE_MEMORY, memory);
        CHECK_EQUAL(runs, 0);
        CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
        CHECK(runs == 1 && prompt_runs == 1 && bytes_in_use() == 0);
    }
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
}

TEST(a_scope_is_inside_another_threads_capture_of_a_stream_that_it_borrowed)
{
    gpuscope_arena *capturer = arena_begin(app), *parent = arena_begin(app), *scope = arena_begin(parent);
    void *captured = new_queue(capturer), *memory = arena_hip_malloc(scope, MiB);
    borrow(scope, captured);
    begin_capture_elsewhere(capturer, captured);
    quick_write(captured, DEVICE_MEMORY, memory, 1);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    check_graph_has_its_memory(arena_hip_graph_exec(parent, end_capture_elsewhere()), DEVICE_MEMORY, memory);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK_EQUAL(bytes_in_use(), 0);
}

TEST(a_workspace_that_was_taken_before_the_capture_is_tied_too)
{
    FOR_EACH_TYPE (0) {
        gpuscope_arena *keeper = arena_begin(app), *scope = arena_begin(app);
        void *workspace = type->make(scope, queue, MiB);
        hipGraphExec_t exec = record(keeper, type, workspace);
        CHECK_EQUAL(arena_hip_tie(scope, exec) | arena_end(scope), GPUSCOPE_OK);
        check_graph_has_its_memory(exec, type, workspace);
        CHECK_EQUAL(arena_release(keeper, exec), GPUSCOPE_OK);
        CHECK_EQUAL(bytes_in_use(), 0);
        arena_end(keeper);
    }
}

TEST(a_workspace_that_is_tied_to_two_graphs_goes_with_the_last)
{
    const memory_type *const types[] = {DEVICE_MEMORY, SCRATCH_MEMORY};
    for (int way = 0; way < 8; way++) {
        const memory_type *type = types[way % 2];
        const bool is_kept = way / 2 % 2;
        const int first = way / 4;
        gpuscope_arena *keeper = arena_begin(app), *scope = arena_begin(app);
        gpuscope_arena *taker = is_kept ? arena_begin(scope) : scope;
        arena_hip_begin_capture(keeper, queue, hipStreamCaptureModeGlobal);
        void *workspace = type->make(taker, queue, MiB);
        quick_write(queue, type, workspace, 1);
        if (is_kept)
            arena_end(taker);
        hipGraphExec_t execs[2] = {arena_hip_graph_exec(keeper, arena_hip_end_capture(keeper, queue))};
        execs[1] = record(keeper, type, workspace);
        CHECK_EQUAL(arena_hip_tie(scope, execs[0]) | arena_hip_tie(scope, execs[1]), GPUSCOPE_OK);
        arena_end(scope);
        arena_release(keeper, execs[first]);
        check_graph_has_its_memory(execs[!first], type, workspace);
        arena_release(keeper, execs[!first]);
        CHECK_EQUAL(bytes_in_use(), 0);
        arena_end(keeper);
    }
}

TEST(a_tie_after_a_reset_keeps_nothing_from_before_it)
{
    gpuscope_arena *keeper = arena_begin(app), *scope = arena_begin(app);
    hipGraphExec_t older = NULL;
    for (int round = 0; round < 3; round++) {
        gpuscope_arena *taker = arena_begin(scope);
        arena_hip_begin_capture(keeper, queue, hipStreamCaptureModeGlobal);
        quick_write(queue, SCRATCH_MEMORY, SCRATCH_MEMORY->make(taker, queue, MiB), 1);
        arena_end(taker);
        hipGraph_t graph = arena_hip_end_capture(keeper, queue);
        hipGraphExec_t exec = arena_hip_graph_exec(keeper, graph);
        CHECK_EQUAL(arena_hip_tie(scope, exec), GPUSCOPE_OK);
        arena_release(keeper, graph);
        arena_release(keeper, older);
        CHECK_EQUAL(arena_reset(scope), GPUSCOPE_OK);
        CHECK_EQUAL(bytes_in_use(), MiB);
        older = exec;
    }
}

TEST(a_graph_that_goes_first_leaves_tied_memory_to_its_arena)
{
    FOR_EACH_TYPE (0) {
        gpuscope_arena *keeper = arena_begin(app), *scope = arena_begin(app);
        void *workspace = type->make(scope, queue, MiB);
        CHECK_EQUAL(arena_hip_tie(scope, record(keeper, type, workspace)), GPUSCOPE_OK);
        arena_end(keeper);
        check_graph_has_its_memory(record(scope, type, workspace), type, workspace);
        CHECK_EQUAL(arena_release(scope, workspace), GPUSCOPE_OK);
        CHECK_EQUAL(bytes_in_use(), 0);
        arena_end(scope);
    }
}

TEST(a_tied_module_stays_loaded_as_long_as_the_graph)
{
    gpuscope_arena *scope = arena_begin(app);
    arena_hip_module(scope, CODE_OBJECT);
    hipGraph_t graph = arena_hip_graph(app);
    CHECK_EQUAL(arena_hip_tie(scope, graph) | arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(live_objects("module"), 1);
    CHECK_EQUAL(arena_release(app, graph), GPUSCOPE_OK);
    CHECK_EQUAL(live_objects("module"), 0);
}

/* Each of two streams begins with a write of 1: to the memory's first int, and to its second. */
static void capture_two_roots(int *memory)
{
    hipStream_t fork = new_queue(app);
    hipEvent_t split = arena_hip_event(app, hipEventDisableTiming),
               join = arena_hip_event(app, hipEventDisableTiming);
    CHECK(!hipEventRecord(split, queue) && !hipStreamWaitEvent(fork, split, 0));
    quick_write(queue, DEVICE_MEMORY, memory, 1);
    quick_write(fork, DEVICE_MEMORY, memory + 1, 1);
    CHECK(!hipEventRecord(join, fork) && !hipStreamWaitEvent(queue, join, 0));
}

static void check_launch_comes_last(hipGraphExec_t exec, int *memory)
{
    slow_write(queue, DEVICE_MEMORY, memory + 1, 2);
    CHECK_EQUAL(hipGraphLaunch(exec, queue), hipSuccess);
    check_value(queue, DEVICE_MEMORY, memory + 1, 1);
}

TEST(all_roots_of_a_capture_come_behind_the_work_before_a_launch)
{
    int *memory = arena_hip_malloc(app, KiB);
    hipGraphExec_t exec = NULL;
    arena_hip_begin_capture(app, queue, hipStreamCaptureModeGlobal);
    capture_two_roots(memory);
    CHECK_EQUAL(hipGraphInstantiateWithFlags(&exec, arena_hip_end_capture(app, queue), 0), hipSuccess);
    check_launch_comes_last(arena_hip_adopt_graph_exec(app, exec), memory);
}

static hipGraph_t raw_graph_of_two_roots(int *memory)
{
    hipGraph_t graph = NULL;
    CHECK_EQUAL(hipStreamBeginCapture(queue, hipStreamCaptureModeGlobal), hipSuccess);
    capture_two_roots(memory);
    CHECK_EQUAL(hipStreamEndCapture(queue, &graph), hipSuccess);
    return graph;
}

TEST(all_roots_of_an_executable_come_behind_the_work_before_a_launch)
{
    SKIP_UNLESS(!runtime.end_keeps_forks, "before ROCm 5.5 a raw end leaves the fork in the capture");
    int *memory = arena_hip_malloc(app, KiB);
    hipGraph_t graph = raw_graph_of_two_roots(memory);
    check_launch_comes_last(arena_hip_graph_exec(app, arena_hip_adopt_graph(app, graph)), memory);
}

TEST(a_graph_whose_device_was_not_found_at_its_adoption_is_still_instantiated_in_order)
{
    NEEDS_SPY();
    SKIP_UNLESS(!runtime.end_keeps_forks, "before ROCm 5.5 a raw end leaves the fork in the capture");
    int *memory = arena_hip_malloc(app, KiB);
    hipGraph_t graph = raw_graph_of_two_roots(memory);
    spy_fail("hipGetDevice", 1, true, 0);
    arena_hip_adopt_graph(app, graph);
    spy_reset();
    CHECK(claim_failures() > 0);
    arena_clear_error(app);
    check_launch_comes_last(arena_hip_graph_exec(app, graph), memory);
}

/* HIP 5.2's headers lack it on NVIDIA. */
#ifdef __HIP_PLATFORM_NVIDIA__
#define hipGraphAddChildGraphNode(...) hipCUDAErrorTohipError(cudaGraphAddChildGraphNode(__VA_ARGS__))
#endif

TEST(all_roots_of_a_child_graph_come_behind_the_work_before_a_launch)
{
    SKIP_UNLESS(!runtime.end_keeps_forks, "before ROCm 5.5 a raw end leaves the fork in the capture");
    int *memory = arena_hip_malloc(app, KiB);
    hipGraph_t graph = raw_graph_of_two_roots(memory);
    arena_hip_adopt_graph(app, graph);
    /* ROCm 6.3 crashes in the launch of a child of a child. */
    for (int depth = 0; depth < (runtime.release == 603 ? 1 : 2); depth++) {
        hipGraph_t child = graph;
        graph = arena_hip_graph(app);
        hipGraphNode_t node = NULL;
        CHECK_EQUAL(hipGraphAddChildGraphNode(&node, graph, NULL, 0, child), hipSuccess);
    }
    check_launch_comes_last(arena_hip_graph_exec(app, graph), memory);
}
