/* Captures, graphs and their executables. */
#include "hip.h"

#include <stdlib.h>

RELEASE_CALL(destroy_graph, hipGraphDestroy, hipGraph_t)
RELEASE_CALL(destroy_exec, hipGraphExecDestroy, hipGraphExec_t)

static bool abandon(const gpuscope_call *call, const gpuscope_object *object)
{
    const gpuscope_hip_capture *begun = object->state;
    known_stream *queue = object->queue;
    if (begun->number != queue->capture)
        return true;
    gpuscope_hip_drop_capture(call, queue, begun);
    return gpuscope_hip_capture_of(call, queue) == CAPTURE_NONE;
}

static const gpuscope_kind capture_kind = {
    "capture", BACKEND, 0, KIND_FIRST | KIND_ON_QUEUE | KIND_REPEATS | KIND_OWN_CALL | KIND_SAFE_IN_USE,
    .prepare = abandon};
static const gpuscope_kind graph_kind = {"graph", BACKEND, 0, KIND_GRAPH | KIND_SAFE_IN_USE,
                                         .release = destroy_graph};
/* Some releases delete an executable at once, even while it runs. */
static const gpuscope_kind exec_kind = {"graph exec", BACKEND, DEVICE_NEEDS, KIND_GRAPH | KIND_BLOCKS,
                                        .release = destroy_exec};

#ifdef __HIP_PLATFORM_NVIDIA__
#define hold_roots_back(call, domain, graph) true
#else
static bool rushes_roots(const known_context *domain)
{
    /* An adoption may have failed to find the graph's device. */
    if (!domain)
        return true;
    return is_older_than(domain, ROCM_FIRST_HOLDING_ROOTS)
               ? !is_older_than(domain, ROCM_FIRST_RUSHING_ROOTS)
               : !is_older_than(domain, ROCM_FIRST_RUSHING_ROOTS_AGAIN);
}

/* Puts one empty node ahead of all roots, so that they all come behind the work before a launch. Each gets a
 * link of its own, since ROCm 5 drops all but the first edge from a newer node to older ones. */
static bool give_one_root(const gpuscope_call *call, const known_context *domain, hipGraph_t graph)
{
    gpuscope_hip_visit visit;
    size_t count = 0;
    if (!TRY(call, domain, hipGraphGetRootNodes, (graph, NULL, &count)))
        return false;
    if (count < 2)
        return true;
    hipGraphNode_t top = NULL, link = NULL, *roots = core.calloc(call, count * sizeof(hipGraphNode_t));
    bool done = roots && TRY(call, domain, hipGraphGetRootNodes, (graph, roots, &count)) &&
                TRY(call, domain, hipGraphAddEmptyNode, (&top, graph, NULL, 0));
    for (size_t i = 0; done && i < count; i++)
        done = TRY(call, domain, hipGraphAddEmptyNode, (&link, graph, &top, 1)) &&
               TRY(call, domain, hipGraphAddDependencies, (graph, &link, &roots[i], 1));
    free((void *)roots);
    return done;
}

/* ROCm 5 rushes the roots of a child graph too, wherever its node is. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the child graphs, like the runtime's own launch */
static bool hold_roots_back(const gpuscope_call *call, const known_context *domain, hipGraph_t graph)
{
    if (!rushes_roots(domain))
        return true;
    gpuscope_hip_visit visit;
    size_t count = 0;
    if ((!domain || is_older_than(domain, ROCM_FIRST_HOLDING_ROOTS)) &&
        !TRY(call, domain, hipGraphGetNodes, (graph, NULL, &count)))
        return false;
    hipGraphNode_t *nodes = count > 0 ? core.calloc(call, count * sizeof(hipGraphNode_t)) : NULL;
    bool done = count == 0 || (nodes && TRY(call, domain, hipGraphGetNodes, (graph, nodes, &count)));
    for (size_t i = 0; done && nodes && i < count; i++) {
        /* It refuses other nodes. Their types would not tell, since ROCm 5 renumbered those. */
        hipGraph_t child = NULL;
        const int error = UNDER(call, domain, hipGraphChildGraphNodeGetGraph, (nodes[i], &child));
        done = error == hipErrorInvalidValue || (succeeded(call, error, "hipGraphChildGraphNodeGetGraph") &&
                                                 hold_roots_back(call, domain, child));
    }
    free((void *)nodes);
    return done && give_one_root(call, domain, graph);
}
#endif

gpuscope_status gpuscope_hip_begin_capture(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                           hipStreamCaptureMode mode)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_begin_capture");
    gpuscope_hip_visit visit;
    known_stream *queue = core.ready(call) ? gpuscope_hip_use(call, stream) : NULL;
    gpuscope_hip_capture *begun = queue ? core.calloc(call, sizeof *begun) : NULL;
    if (begun)
        core.prepare_capture(call, queue->id.record);
    if (begun && TRY(call, queue->domain, hipStreamBeginCapture, (stream, mode))) {
        begun->number = ++queue->capture;
        begun->mode = mode;
        begun->thread = core.this_thread();
        core.own(call,
                 &(gpuscope_resource){&capture_kind, queue, .queue = core.hold_again(queue->id.record),
                                      .needs = core.hold_again(queue->domain->id.record), .state = begun});
    } else {
        free(begun);
    }
    return gpuscope_status_of(arena);
}

hipGraph_t gpuscope_hip_end_capture(const char *site, gpuscope_arena *arena, hipStream_t stream)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_end_capture");
    gpuscope_hip_visit visit;
    hipGraph_t graph = NULL;
    const bool ready = core.ready(call);
    known_stream *queue = ready || (arena && stream) ? gpuscope_hip_use(call, stream) : NULL;
    if (!queue)
        return NULL;
    const int error = gpuscope_hip_finish_capture(call, queue, &graph);
    /* Here too, so that hipGraphExecUpdate finds the shape that an earlier capture's executable has. */
    const bool made = ready && core.check(call, BACKEND, error, "hipStreamEndCapture") &&
                      hold_roots_back(call, queue->domain, graph);
    /* A refusal leaves the capture to the arena that began it. */
    if (error != hipSuccess && gpuscope_hip_capture_of(call, queue) != CAPTURE_NONE)
        return NULL;
    if (graph && !made)
        TRY(call, queue->domain, hipGraphDestroy, (graph));
    queue->capture++;
    core.release(call, (gpuscope_query){.handle = queue, .kind = &capture_kind, .optional = true});
    return gpuscope_hip_made(call, made, &graph_kind, graph, core.hold_again(queue->domain->id.record));
}

hipGraph_t gpuscope_hip_graph(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_graph");
    gpuscope_hip_visit visit;
    hipGraph_t graph = NULL;
    gpuscope_record *domain = gpuscope_hip_begin(call);
    const bool made = domain && TRY(call, domain_of(domain), hipGraphCreate, (&graph, 0));
    return gpuscope_hip_made(call, made, &graph_kind, graph, domain);
}

hipGraphExec_t gpuscope_hip_graph_exec(const char *site, gpuscope_arena *arena, hipGraph_t graph)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_graph_exec");
    if (!core.ready(call) || !core.given(call, graph, "graph"))
        return NULL;
    gpuscope_hip_visit visit;
    hipGraphExec_t exec = NULL;
    gpuscope_record *needs = core.hold(BACKEND, 0, graph, 0);
    if (!needs)
        needs = gpuscope_hip_begin(call);
    const bool made = needs && hold_roots_back(call, domain_of(needs), graph) &&
                      TRY(call, domain_of(needs), hipGraphInstantiateWithFlags, (&exec, graph, 0));
    return gpuscope_hip_made(call, made, &exec_kind, exec, needs);
}

gpuscope_status gpuscope_hip_tie(const char *site, gpuscope_arena *arena, const void *graph)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_tie");
    if (!core.ready(call))
        return gpuscope_status_of(arena);
    gpuscope_record *record = core.hold(BACKEND, KIND_GRAPH, graph, 0);
    const gpuscope_status status =
        record ? core.tie(call, record)
               : core.raise(call, GPUSCOPE_INVALID, 0, "%p is not a graph that an arena owns", graph);
    core.let_go(call, record);
    return status;
}

hipGraph_t gpuscope_hip_adopt_graph(const char *site, gpuscope_arena *arena, hipGraph_t graph)
{
    return gpuscope_hip_adopt(GPUSCOPE_CALL("arena_hip_adopt_graph"), &graph_kind, graph);
}

hipGraphExec_t gpuscope_hip_adopt_graph_exec(const char *site, gpuscope_arena *arena, hipGraphExec_t exec)
{
    return gpuscope_hip_adopt(GPUSCOPE_CALL("arena_hip_adopt_graph_exec"), &exec_kind, exec);
}
