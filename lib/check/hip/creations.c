#include "creations.h"

#include "../engine/commands.h"
#include "../engine/host.h"
#include "addresses.h"
#include "details.h"
#include "functions.h"
#include "graphs.h"

static object *create(hip_visit *current, object_kind kind, const void *handle, size_t size)
{
    object *item = object_create(kind, handle, size, visit_site(&current->common));
    item->context = current->common.device;
    return item;
}

static void add_block(hip_visit *current, const void *address)
{
    const hip_call *facts = current->facts;
    const size_t size = facts->size_out ? facts->size * *facts->size_out : facts->size;
    /* What a capture allocates belongs to the graph. */
    if (current->common.is_recorded) {
        ranges_put(&hip_addresses, address, size, NULL);
        return;
    }
    object *block = create(current, facts->kind, address, size);
    ranges_add(&hip_addresses, block);
    details_of(block)->host_touches = facts->kind == KIND_PINNED_BLOCK || facts->is_managed;
    if (facts->enqueues && current->stream) {
        const point *allocation = commands_add_point(&current->common, current->stream);
        history_add(&block->barriers, allocation);
        history_add(&block->commands, allocation);
        block->needs_wait = true;
    }
}

static void add_handle(hip_visit *current, const void *handle)
{
    const hip_call *facts = current->facts;
    object *item = create(current, facts->kind, handle, 0);
    if (item->kind == KIND_STREAM) {
        details_of(item)->is_blocking = !facts->is_non_blocking;
    } else if (item->kind == KIND_MODULE) {
        details_of(item)->kernels = current->kernels;
        item->needs_wait = true;
    } else if (item->kind == KIND_GRAPH || item->kind == KIND_GRAPH_EXEC) {
        graphs_fill(facts, item);
    } else if (item->kind == KIND_TEXTURE || item->kind == KIND_SURFACE) {
        object_set_under(item, facts->uses[0].kind ? find_named(facts, 0) : addresses_find(facts->places[0]));
    }
}

static void add_registration(hip_visit *current)
{
    const void *start = current->facts->places[0].pointer;
    object *registration = create(current, KIND_REGISTRATION, start, current->facts->size);
    object_set_under(registration, host_memory_at(start));
    ranges_add(&hip_addresses, registration);
    details_of(registration)->host_touches = true;
}

/* A capture into a graph of the program's gives that graph back. */
static object *captured_graph(hip_visit *current, const void *handle)
{
    object *graph = object_find_alive(KIND_GRAPH, handle);
    return graph || !handle ? graph : create(current, KIND_GRAPH, handle, 0);
}

void creations_note(hip_visit *current)
{
    const hip_call *facts = current->facts;
    const void *result = result_of(facts);
    const bool is_block = is_hip_block(facts->kind);
    object *module = object_find_alive(KIND_MODULE, facts->uses[0].handle);
    switch (facts->effect) {
    case HIP_CREATE:
    case HIP_LOAD:
        if (result)
            (is_block ? add_block : add_handle)(current, result);
        break;
    case HIP_HAND_OUT:
        if (is_block)
            addresses_forget_freed();
        else
            object_vouch(facts->kind, result);
        break;
    case HIP_REGISTER:
        add_registration(current);
        break;
    case HIP_GET_FUNCTION:
        functions_add_loaded(result, module, facts->code.name);
        break;
    case HIP_GET_GLOBAL:
        if (result)
            ranges_put(&hip_addresses, result, facts->size_out ? *facts->size_out : 1, module);
        break;
    case HIP_END_CAPTURE:
        graphs_end_capture(current, captured_graph(current, result));
        break;
    default:
        break;
    }
}
