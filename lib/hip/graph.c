/* Captures, graphs and their executables. */
#include "hip.h"

#include <stdlib.h>

RELEASE_CALL(destroy_graph, hipGraphDestroy, hipGraph_t)
RELEASE_CALL(destroy_exec, hipGraphExecDestroy, hipGraphExec_t)

static bool abandon(const gpuscope_call *call, gpuscope_record *record)
{
    const gpuscope_hip_capture *begun = (const gpuscope_hip_capture *)record;
    if (begun->number != ((gpuscope_hip_queue *)record->queue)->capture)
        return true;
    gpuscope_hip_drop_capture(call, record->queue, begun);
    return gpuscope_hip_capture_of(call, record->queue) == CAPTURE_NONE;
}

static const gpuscope_kind capture_kind = {
    "capture", BACKEND, 0, KIND_FIRST | KIND_ON_QUEUE | KIND_REPEATS | KIND_OWN_CALL | KIND_SAFE_IN_USE,
    .prepare = abandon};
static const gpuscope_kind graph_kind = {"graph", BACKEND, 0, KIND_SAFE_IN_USE, .release = destroy_graph};
/* Some releases delete an executable at once, even while it runs. */
static const gpuscope_kind exec_kind = {"graph exec", BACKEND, NEED_DOMAIN, KIND_BLOCKS,
                                        .release = destroy_exec};

gpuscope_status gpuscope_hip_begin_capture(const char *site, gpuscope_arena *arena, hipStream_t stream,
                                           hipStreamCaptureMode mode)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_begin_capture");
    gpuscope_hip_visit visit;
    gpuscope_queue *queue = gpuscope_ready(call) ? gpuscope_hip_use(call, stream) : NULL;
    gpuscope_hip_capture *begun = queue ? gpuscope_calloc(call, sizeof *begun) : NULL;
    if (begun)
        gpuscope_prepare_capture(call, queue);
    if (begun && TRY(call, queue->domain, hipStreamBeginCapture, (stream, mode))) {
        begun->number = ++((gpuscope_hip_queue *)queue)->capture;
        begun->mode = mode;
        begun->thread = this_thread();
        hold_again(&queue->record);
        gpuscope_own(call, &(gpuscope_resource){&capture_kind, queue, .queue = queue,
                                                .needs = hold_again(&queue->domain->record),
                                                .record = &begun->record});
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
    const bool ready = gpuscope_ready(call);
    gpuscope_queue *queue = ready || (arena && stream) ? gpuscope_hip_use(call, stream) : NULL;
    if (!queue)
        return NULL;
    const int error = gpuscope_hip_finish_capture(call, queue, &graph);
    const bool made = ready && gpuscope_check(call, BACKEND, error, "hipStreamEndCapture");
    /* A refusal leaves the capture to the arena that began it. */
    if (error != hipSuccess && gpuscope_hip_capture_of(call, queue) != CAPTURE_NONE)
        return NULL;
    if (graph && !made)
        TRY(call, queue->domain, hipGraphDestroy, (graph));
    ((gpuscope_hip_queue *)queue)->capture++;
    gpuscope_release_match(call, (gpuscope_query){.handle = queue, .kind = &capture_kind, .optional = true},
                           false);
    return gpuscope_hip_made(call, made, &graph_kind, graph, hold_again(&queue->domain->record));
}

hipGraph_t gpuscope_hip_graph(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_graph");
    gpuscope_hip_visit visit;
    hipGraph_t graph = NULL;
    gpuscope_record *domain = gpuscope_hip_begin(call);
    const bool made = domain && TRY(call, (gpuscope_domain *)domain, hipGraphCreate, (&graph, 0));
    return gpuscope_hip_made(call, made, &graph_kind, graph, domain);
}

hipGraphExec_t gpuscope_hip_graph_exec(const char *site, gpuscope_arena *arena, hipGraph_t graph)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_graph_exec");
    if (!gpuscope_ready(call) || !gpuscope_given(call, graph, "graph"))
        return NULL;
    gpuscope_hip_visit visit;
    hipGraphExec_t exec = NULL;
    gpuscope_record *needs = gpuscope_hold(BACKEND, 0, graph, 0);
    if (!needs)
        needs = gpuscope_hip_begin(call);
    const bool made = needs && TRY(call, domain_of(needs), hipGraphInstantiateWithFlags, (&exec, graph, 0));
    return gpuscope_hip_made(call, made, &exec_kind, exec, needs);
}

gpuscope_status gpuscope_hip_tie(const char *site, gpuscope_arena *arena, const void *graph)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_tie");
    if (!gpuscope_ready(call))
        return gpuscope_status_of(arena);
    gpuscope_record *record = gpuscope_hold(BACKEND, 0, graph, 0);
    const gpuscope_status status =
        record && (record->kind == &graph_kind || record->kind == &exec_kind)
            ? gpuscope_tie(call, record)
            : gpuscope_raise(call, GPUSCOPE_INVALID, 0, "%p is not a graph that an arena owns", graph);
    gpuscope_let_go(call, record);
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
