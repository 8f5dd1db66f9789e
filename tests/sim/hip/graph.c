/* Graphs. Their nodes are unsubmitted commands, which a launch replays in the order of capture. */
#include "front.h"

#include <stdlib.h>

typedef struct {
    object base;
    vector nodes;
    size_t roots;
    hipGraph_t child; /* the copy in its only child node, which is that node's handle too */
} graph;

void drop_nodes(vector *nodes)
{
    while (nodes->count)
        engine_drop(nodes->items[--nodes->count]);
}

static void graph_dies(object *base)
{
    drop_nodes(&((graph *)base)->nodes);
    discard_graph(((graph *)base)->child);
}

static void finalise_graph(object *base)
{
    free(((graph *)base)->nodes.items);
}

static const object_kind graph_kind = {.name = "graph", .die = graph_dies, .finalise = finalise_graph};
static const object_kind exec_kind = {.name = "graph exec", .die = graph_dies, .finalise = finalise_graph};

hipGraph_t new_graph(int device)
{
    return handle_of(engine_create(&graph_kind, sizeof(graph), device));
}

void discard_graph(hipGraph_t handle)
{
    object *gone = engine_expect(handle, &graph_kind);
    if (gone)
        engine_release(gone);
}

void give_nodes(hipGraph_t handle, vector *nodes, size_t roots)
{
    graph *taker = engine_expect(handle, &graph_kind);
    if (!taker)
        return;
    taker->nodes = *nodes;
    taker->roots = roots;
    *nodes = (vector){0};
}

hipError_t hipGraphCreate(hipGraph_t *handle, unsigned flags)
{
    ENTER(handle, hipErrorOutOfMemory);
    REQUIRE(handle && flags == 0, hipErrorInvalidValue);
    TRY(device_health(this_thread()->device));
    *handle = new_graph(this_thread()->device);
    return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t handle)
{
    ENTER(handle, hipErrorInvalidValue);
    LOOK_UP(object, gone, handle, &graph_kind);
    engine_release(gone);
    return hipSuccess;
}

/* These three know of a graph's shape only how many roots it has. A node's handle is that of its graph. */
/* NOLINTBEGIN(readability-non-const-parameter): HIP declares them */
hipError_t hipGraphGetRootNodes(hipGraph_t handle, hipGraphNode_t *roots, size_t *count)
{
    ENTER(handle, hipErrorInvalidValue);
    LOOK_UP(graph, own, handle, &graph_kind);
    for (size_t i = 0; roots && i < *count && i < own->roots; i++)
        roots[i] = (hipGraphNode_t)handle;
    *count = own->roots;
    return hipSuccess;
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t *node, hipGraph_t handle, const hipGraphNode_t *after,
                                size_t count)
{
    ENTER(handle, hipErrorOutOfMemory);
    LOOK_UP(graph, own, handle, &graph_kind);
    REQUIRE(node && (after || count == 0), hipErrorInvalidValue);
    own->roots += count == 0;
    *node = (hipGraphNode_t)handle;
    return hipSuccess;
}

/* Each edge is taken to end in a root. */
hipError_t hipGraphAddDependencies(hipGraph_t handle, const hipGraphNode_t *from, const hipGraphNode_t *to,
                                   size_t count)
{
    ENTER(handle, hipErrorOutOfMemory);
    LOOK_UP(graph, own, handle, &graph_kind);
    REQUIRE(from && to && count < own->roots, hipErrorInvalidValue);
    own->roots -= count;
    return hipSuccess;
}
/* NOLINTEND(readability-non-const-parameter) */

static hipGraph_t copy_shape(hipGraph_t handle)
{
    const graph *model = engine_expect(handle, &graph_kind);
    if (!model)
        return NULL;
    graph *copy = engine_create(&graph_kind, sizeof *copy, model->base.device);
    copy->roots = model->roots;
    copy->child = copy_shape(model->child);
    return handle_of(&copy->base);
}

hipError_t hipGraphAddChildGraphNode(hipGraphNode_t *node, hipGraph_t handle, const hipGraphNode_t *after,
                                     size_t count, hipGraph_t child_handle)
{
    ENTER(handle, hipErrorOutOfMemory);
    LOOK_UP(graph, own, handle, &graph_kind);
    LOOK_UP(graph, child, child_handle, &graph_kind);
    REQUIRE(node && (after || count == 0), hipErrorInvalidValue);
    REQUIRE(!own->child, hipErrorNotSupported);
    for (size_t i = 0; i < child->nodes.count; i++)
        vector_push(&own->nodes, engine_hold(child->nodes.items[i]));
    own->roots += count == 0;
    own->child = copy_shape(child_handle);
    *node = (hipGraphNode_t)own->child;
    return hipSuccess;
}

hipError_t list_child_nodes(hipGraph_t handle, hipGraphNode_t *nodes, size_t *count)
{
    LOOK_UP(graph, own, handle, &graph_kind);
    if (nodes && *count > 0 && own->child)
        nodes[0] = (hipGraphNode_t)own->child;
    *count = own->child != NULL;
    return hipSuccess;
}

hipError_t hipGraphChildGraphNodeGetGraph(hipGraphNode_t node, hipGraph_t *handle)
{
    ENTER(node, hipErrorUnknown);
    LOOK_UP(graph, child, node, &graph_kind);
    *handle = handle_of(&child->base);
    return hipSuccess;
}

/* Of the graph and of the child graphs whose roots are rushed too. */
static size_t most_roots(const graph *model)
{
    const graph *child = quirks()->rushes_child_roots ? engine_expect(model->child, &graph_kind) : NULL;
    const size_t below = child ? most_roots(child) : 0;
    return below > model->roots ? below : model->roots;
}

static hipError_t instantiate(hipGraphExec_t *handle, hipGraph_t graph_handle)
{
    LOOK_UP(graph, model, graph_handle, &graph_kind);
    REQUIRE(handle, hipErrorInvalidValue);
    graph *exec = engine_create(&exec_kind, sizeof *exec, model->base.device);
    exec->roots = most_roots(model);
    for (size_t i = 0; i < model->nodes.count; i++)
        vector_push(&exec->nodes, engine_hold(model->nodes.items[i]));
    *handle = handle_of(&exec->base);
    return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t *handle, hipGraph_t model, hipGraphNode_t *error_node,
                               char *log, size_t log_size)
{
    ENTER(handle, hipErrorOutOfMemory);
    if (error_node)
        *error_node = NULL;
    if (log && log_size)
        *log = '\0';
    return instantiate(handle, model);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *handle, hipGraph_t model, unsigned long long flags)
{
    (void)flags;
    ENTER(handle, hipErrorOutOfMemory);
    return instantiate(handle, model);
}

static bool can_replay(const command *node)
{
    for (size_t i = 0; i < node->use_count; i++) {
        const object *used = node->uses[i].of;
        if (used->dead) {
            engine_violation("the graph uses %s %p, which is gone", used->kind->name, handle_of(used));
            return false;
        }
    }
    return true;
}

hipError_t hipGraphLaunch(hipGraphExec_t handle, hipStream_t stream_handle)
{
    ENTER(handle, hipErrorLaunchOutOfResources);
    LOOK_UP(graph, exec, handle, &exec_kind);
    LOOK_UP_STREAM(target, stream_handle);
    for (size_t i = 0; i < exec->nodes.count; i++)
        REQUIRE(can_replay(exec->nodes.items[i]), hipErrorInvalidValue);
    if (quirks()->rushes_roots && exec->roots > 1)
        engine_violation("AMD's runtime starts a graph's second root ahead of the stream's earlier work");

    /* Even an empty graph keeps its exec in use. */
    hipError_t error = hipSuccess;
    for (size_t i = 0; (i == 0 || i < exec->nodes.count) && error == hipSuccess; i++) {
        command *replay =
            exec->nodes.count ? engine_clone(exec->nodes.items[i]) : engine_command(COMMAND_WORK, NULL, 0);
        if (!target->capture)
            engine_use(replay, &exec->base, 0);
        error = enqueue(target, replay);
        engine_drop(replay);
    }
    return error;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t handle)
{
    ENTER(handle, hipErrorInvalidValue);
    LOOK_UP(object, gone, handle, &exec_kind);
    engine_require_idle(gone);
    engine_release(gone);
    return hipSuccess;
}
