/* Stream capture, and the calls that it forbids. */
#include "front.h"

#include <stdlib.h>

struct capture {
    object base; /* dead once no stream is in it */
    list_node among_all;
    stream *origin; /* NULL if only forks are left in it */
    list members;
    size_t blocking_members;
    hipStreamCaptureMode mode;
    uint64_t thread;
    bool invalidated;
    bool was_ended; /* it forbids nothing any more, though streams may still be in it */
    bool follows_newest, removed_a_leaf;
    vector nodes;
    size_t roots;
    hipGraph_t graph;       /* made when the program first asks for it */
    bool graph_is_runtimes; /* not yet the program's to destroy */
};

static list captures;

static void finalise_capture(object *base)
{
    capture *own = (capture *)base;
    if (!base->dead)
        list_remove(&captures, &own->among_all);
    free(own->nodes.items);
}

static const object_kind capture_kind = {.name = "capture", .internal = true, .finalise = finalise_capture};

hipError_t invalidate(capture *own, hipError_t why)
{
    own->invalidated |= quirks()->invalidates_captures;
    return remember(why);
}

static capture *find_capture(list_node *from, bool (*matches)(const capture *, int), int device)
{
    while (from && !matches(CONTAINER_OF(from, capture, among_all), device))
        from = from->next;
    return from ? CONTAINER_OF(from, capture, among_all) : NULL;
}

static hipError_t invalidate_those(bool (*in_the_way)(const capture *, int), int device, hipError_t why)
{
    hipError_t error = hipSuccess;
    for (capture *found = find_capture(captures.first, in_the_way, device); found;
         found = find_capture(found->among_all.next, in_the_way, device))
        error = invalidate(found, why);
    return error;
}

static bool is_global(const capture *own, int any_device)
{
    (void)any_device;
    return !own->was_ended && own->mode == hipStreamCaptureModeGlobal;
}

static bool restricts_this_thread(const capture *own, int any_device)
{
    const thread_state *thread = this_thread();
    if (own->was_ended || thread->capture_mode == hipStreamCaptureModeRelaxed ||
        own->mode == hipStreamCaptureModeRelaxed)
        return false;
    return own->thread == thread->id ||
           (is_global(own, any_device) && thread->capture_mode == hipStreamCaptureModeGlobal);
}

/* AMD keeps one list for all devices. */
static bool concerns(const capture *own, int device)
{
    return own->base.device == device || quirks()->release != CUDA;
}

static bool forbids_device_wait(const capture *own, int device)
{
    return !own->was_ended && concerns(own, device);
}

static bool blocks_null_stream(const capture *own, int device)
{
    return quirks()->captures_block_null_stream && !own->was_ended && own->base.device == device &&
           own->blocking_members;
}

static bool shows_on_null_stream(const capture *own, int device)
{
    return concerns(own, device) && own->blocking_members &&
           (own->invalidated ? quirks()->null_stream_shows_invalidated : quirks()->null_stream_shows_active);
}

hipError_t check_unsafe_call(void)
{
    return invalidate_those(restricts_this_thread, 0, hipErrorStreamCaptureUnsupported);
}

hipError_t check_device_wait(int device)
{
    if (!quirks()->invalidates_captures)
        return hipSuccess;
    return invalidate_those(forbids_device_wait, device, hipErrorStreamCaptureUnsupported);
}

bool is_any_capture_on(void)
{
    return find_capture(captures.first, forbids_device_wait, this_thread()->device);
}

bool waits_are_refused(void)
{
    return quirks()->refuses_relaxed_waits && find_capture(captures.first, is_global, 0);
}

hipError_t check_host_wait(void)
{
    REQUIRE(!waits_are_refused(), hipErrorStreamCaptureUnsupported);
    return check_unsafe_call();
}

hipError_t check_async_memory_call(int device)
{
    REQUIRE(!quirks()->refuses_async_beside_capture ||
                !find_capture(captures.first, shows_on_null_stream, device),
            hipErrorStreamCaptureUnsupported);
    return hipSuccess;
}

hipError_t check_null_stream_use(int device)
{
    return invalidate_those(blocks_null_stream, device, hipErrorStreamCaptureImplicit);
}

hipError_t check_stream_wait(stream *target)
{
    if (target->capture)
        return quirks()->refuses_wait_in_capture
                   ? invalidate(target->capture, hipErrorStreamCaptureUnsupported)
                   : hipSuccess;
    if (target->is_null)
        TRY(check_null_stream_use(target->queue.base.device));
    return check_host_wait();
}

static void add_member(capture *own, stream *member)
{
    member->capture = own;
    member->follows_node = false;
    member->joined_steps = member->captured_steps;
    own->blocking_members += !(member->flags & hipStreamNonBlocking);
    list_append(&own->members, &member->in_capture);
}

static void drop_graph(capture *own)
{
    if (own->graph_is_runtimes)
        discard_graph(own->graph);
    own->graph_is_runtimes = false;
}

static void remove_member(capture *own, stream *member)
{
    member->capture = NULL;
    own->blocking_members -= !(member->flags & hipStreamNonBlocking);
    list_remove(&own->members, &member->in_capture);
    if (member == own->origin)
        own->origin = NULL;
    if (own->members.first)
        return;
    drop_nodes(&own->nodes);
    list_remove(&captures, &own->among_all);
    engine_release(&own->base);
}

static void remove_members(capture *own)
{
    for (list_node *node = own->members.first, *next; node; node = next) {
        next = node->next;
        remove_member(own, CONTAINER_OF(node, stream, in_capture));
    }
}

bool will_end(const capture *own, const stream *origin)
{
    return !own->was_ended && own->origin == origin;
}

void abandon_capture(stream *member)
{
    capture *own = member->capture;
    if (!own)
        return;
    own->invalidated |= !own->was_ended && member->joined_steps != member->captured_steps;
    if (member != own->origin) {
        remove_member(own, member);
        return;
    }
    drop_graph(own);
    remove_members(own);
}

hipError_t capture_command(stream *member, command *added)
{
    REQUIRE(!member->capture->invalidated, hipErrorStreamCaptureInvalidated);
    if (added->type == COMMAND_WORK) {
        vector_push(&member->capture->nodes, engine_hold(added));
        member->captured_steps++;
        member->capture->roots += !member->follows_node;
        member->follows_node = true;
    }
    return hipSuccess;
}

hipError_t join_capture(stream *waiter, capture *own, stream *recorder, uint64_t steps)
{
    REQUIRE(!own->base.dead, hipErrorCapturedEvent);
    REQUIRE(!own->invalidated, hipErrorStreamCaptureInvalidated);
    if (waiter->is_null)
        return invalidate(own, hipErrorStreamCaptureImplicit);
    if (waiter->capture && waiter->capture != own && !waiter->capture->origin)
        remove_member(waiter->capture, waiter);
    if (waiter->capture && waiter->capture != own) {
        invalidate(own, hipErrorStreamCaptureMerge);
        return invalidate(waiter->capture, hipErrorStreamCaptureMerge);
    }
    if (!waiter->capture)
        add_member(own, waiter);
    /* The waiter takes over the duty to lead this work back to the origin. */
    if (waiter != recorder && recorder != own->origin && steps > recorder->joined_steps) {
        recorder->joined_steps = steps;
        waiter->captured_steps++;
    }
    return hipSuccess;
}

static bool is_mode(hipStreamCaptureMode mode)
{
    return (unsigned)mode <= hipStreamCaptureModeRelaxed;
}

hipError_t begin_capture(stream *origin, hipStreamCaptureMode mode)
{
    REQUIRE(is_mode(mode), hipErrorInvalidValue);
    REQUIRE(!origin->is_null, hipErrorStreamCaptureUnsupported);
    /* AMD forgets the old capture, and so never destroys its graph. */
    if (origin->capture && origin->capture->invalidated) {
        origin->capture->graph_is_runtimes = false;
        abandon_capture(origin);
    }
    REQUIRE(!origin->capture, hipErrorIllegalState);
    capture *own = engine_create(&capture_kind, sizeof *own, origin->queue.base.device);
    own->origin = origin;
    own->mode = mode;
    own->thread = this_thread()->id;
    list_append(&captures, &own->among_all);
    add_member(own, origin);
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP_STREAM(origin, handle);
    return begin_capture(origin, mode);
}

static bool is_joined(const capture *own)
{
    for (list_node *node = own->members.first; node; node = node->next) {
        const stream *member = CONTAINER_OF(node, stream, in_capture);
        if (member != own->origin && member->joined_steps != member->captured_steps)
            return false;
    }
    return true;
}

static hipGraph_t graph_of(capture *own)
{
    if (!own->graph) {
        own->graph = new_graph(own->base.device);
        own->graph_is_runtimes = true;
    }
    return own->graph;
}

static hipError_t fail_to_end(capture *own)
{
    const hipError_t error =
        own->invalidated ? hipErrorStreamCaptureInvalidated : hipErrorStreamCaptureUnjoined;
    if (own->invalidated)
        drop_graph(own);
    if (!quirks()->failed_end_keeps_capture)
        abandon_capture(own->origin);
    return remember(error);
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t *graph)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP_STREAM(origin, handle);
    capture *own = origin->capture;
    REQUIRE(graph, hipErrorInvalidValue);
    REQUIRE(own, hipErrorIllegalState);
    if (own->origin != origin)
        return quirks()->release == CUDA ? invalidate(own, hipErrorStreamCaptureUnmatched)
                                         : remember(hipErrorStreamCaptureUnmatched);
    if (own->was_ended && own->mode == hipStreamCaptureModeRelaxed)
        engine_violation("AMD's runtime crashes on a second end of a relaxed capture");
    REQUIRE(!own->was_ended && (own->mode == hipStreamCaptureModeRelaxed || own->thread == this_thread()->id),
            hipErrorStreamCaptureWrongThread);
    own->was_ended = true;
    *graph = NULL;
    if (own->invalidated || !(is_joined(own) || own->removed_a_leaf))
        return fail_to_end(own);
    *graph = graph_of(own);
    give_nodes(*graph, &own->nodes, own->roots);
    own->graph_is_runtimes = false;
    if (quirks()->end_keeps_forks)
        remove_member(own, origin);
    else
        remove_members(own);
    return hipSuccess;
}

hipStreamCaptureStatus capture_status_of(const stream *target)
{
    if (!target->capture)
        return hipStreamCaptureStatusNone;
    return target->capture->invalidated ? hipStreamCaptureStatusInvalidated : hipStreamCaptureStatusActive;
}

hipError_t hipStreamIsCapturing(hipStream_t handle, hipStreamCaptureStatus *status)
{
    ENTER_LIGHTLY(handle, hipErrorUnknown);
    if (!handle || handle == hipStreamPerThread)
        engine.devices[this_thread()->device].hip_initialised = true;
    LOOK_UP_STREAM(target, handle);
    REQUIRE(status, hipErrorInvalidValue);
    /* Unlike a real use of the null stream, the question invalidates nothing. */
    REQUIRE(!target->is_null ||
                !find_capture(captures.first, shows_on_null_stream, target->queue.base.device),
            hipErrorStreamCaptureImplicit);
    *status = capture_status_of(target);
    return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    ENTER_LIGHTLY(mode, hipErrorInvalidValue);
    REQUIRE(mode && is_mode(*mode), hipErrorInvalidValue);
    hipStreamCaptureMode previous = this_thread()->capture_mode;
    this_thread()->capture_mode = *mode;
    *mode = previous;
    return hipSuccess;
}

/* NOLINTBEGIN(readability-non-const-parameter): HIP declares it */
hipError_t hipStreamGetCaptureInfo_v2(hipStream_t handle, hipStreamCaptureStatus *status,
                                      unsigned long long *id, hipGraph_t *graph,
                                      const hipGraphNode_t **dependencies, size_t *count)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP_STREAM(target, handle);
    REQUIRE(status && id && graph && !dependencies == !count, hipErrorNotSupported);
    *status = capture_status_of(target);
    if (*status == hipStreamCaptureStatusActive) {
        *id = target->capture->base.number;
        *graph = graph_of(target->capture);
    }
    if (*status == hipStreamCaptureStatusActive && count) {
        /* The newest node stands for them all. */
        const vector *nodes = &target->capture->nodes;
        *count = nodes->count > 0;
        *dependencies = *count ? (const hipGraphNode_t *)&nodes->items[nodes->count - 1] : NULL;
    }
    return hipSuccess;
}
/* NOLINTEND(readability-non-const-parameter) */

static capture *capture_of_graph(hipGraph_t graph)
{
    list_node *node = captures.first;
    while (node && CONTAINER_OF(node, capture, among_all)->graph != graph)
        node = node->next;
    return node ? CONTAINER_OF(node, capture, among_all) : NULL;
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t *nodes, size_t *count)
{
    ENTER(graph, hipErrorInvalidValue);
    const capture *own = capture_of_graph(graph);
    if (!own)
        return list_child_nodes(graph, nodes, count);
    if (!own->graph_is_runtimes)
        engine_violation("graph %p is read through a former fork, and may be destroyed", (void *)graph);
    for (size_t i = 0; nodes && i < *count && i < own->nodes.count; i++)
        nodes[i] = own->nodes.items[i];
    *count = own->nodes.count;
    return hipSuccess;
}

/* Only as much as it takes to remove a leaf from the dependencies. */
hipError_t hipStreamUpdateCaptureDependencies(hipStream_t handle, hipGraphNode_t *dependencies, size_t count,
                                              unsigned flags)
{
    ENTER(handle, hipErrorUnknown);
    LOOK_UP_STREAM(target, handle);
    capture *own = target->capture;
    REQUIRE(own, hipErrorIllegalState);
    REQUIRE(flags == hipStreamSetCaptureDependencies && count <= 1, hipErrorNotSupported);
    own->removed_a_leaf |= own->follows_newest;
    own->follows_newest =
        count == 1 && own->nodes.count > 0 && *dependencies == own->nodes.items[own->nodes.count - 1];
    return hipSuccess;
}
