#include "uses.h"

#include "../engine/escapes.h"
#include "../engine/host.h"
#include "../engine/record.h"
#include "../engine/scratch.h"
#include "addresses.h"
#include "details.h"
#include "functions.h"
#include "streams.h"

#define BUFFER_POINTER ((void *)1)
#define BUFFER_SIZE ((void *)2)

static void reach_handles(hip_visit *current)
{
    const hip_call *facts = current->facts;
    visit_use(&current->common, current->stream);
    for (size_t i = facts->effect == HIP_DESTROY; i < HIP_USES; i++) {
        if (facts->uses[i].kind == KIND_ARRAY)
            visit_reach(&current->common, find_named(facts, i));
        else
            visit_use(&current->common, find_named(facts, i));
    }
}

/* The runtime is done with pageable memory when a copy returns, unless a graph is to make the copy. */
static void reach_places(hip_visit *current)
{
    const hip_call *facts = current->facts;
    bool has_pageable = false, has_host = false, has_device = false;
    for (size_t i = 0; i < HIP_PLACES; i++) {
        const hip_place place = facts->places[i];
        if (!place.pointer)
            continue;
        object *item = addresses_find(place);
        has_pageable |= !item && place.side != SIDE_DEVICE;
        if (item && !object_is_gone(item))
            *(details_of(item)->host_touches ? &has_host : &has_device) = true;
        if (!item && current->common.is_recorded && place.side != SIDE_DEVICE)
            item = host_memory_at(place.pointer);
        /* A graph keeps the address, which may be registered anew. */
        if (item && current->common.is_recorded && item->kind == KIND_REGISTRATION)
            item = item->under;
        visit_reach(&current->common, item);
    }
    current->waits = facts->enqueues && (has_pageable || (facts->blocks && (has_host || !has_device)));
}

static void reach_argument(visit *current, const kernel_argument *argument, const void *value)
{
    if (!argument->is_pointer) {
        escapes_in_argument(&hip_addresses, value, argument->size, current->origin.call_name);
        return;
    }
    const void *pointer;
    memcpy(&pointer, value, sizeof pointer);
    visit_reach(current, addresses_find_argument(pointer));
}

static void reach_arguments(hip_visit *current, const signature *kernel)
{
    void **values = current->facts->launch.arguments;
    void **extra = current->facts->launch.extra;
    const bool is_packed =
        !values && extra && extra[0] == BUFFER_POINTER && extra[1] && extra[2] == BUFFER_SIZE && extra[3];
    /* Some programs give the size as an int. */
    uint32_t packed_size = 0;
    if (is_packed)
        memcpy(&packed_size, extra[3], sizeof packed_size);
    for (size_t i = 0; i < kernel->count; i++) {
        const kernel_argument *argument = &kernel->arguments[i];
        if (values && values[argument->index])
            reach_argument(&current->common, argument, values[argument->index]);
        else if (is_packed && argument->offset <= packed_size &&
                 argument->size <= packed_size - argument->offset)
            reach_argument(&current->common, argument, (const char *)extra[1] + argument->offset);
    }
}

static void reach_launch(hip_visit *current)
{
    const function_facts function = functions_find(current->facts->launch.function);
    visit_reach(&current->common, function.module);
    if (current->common.stale)
        return;
    if (function.signature)
        reach_arguments(current, function.signature);
    else
        record_unfollowed_user(current->common.origin.call_name);
    /* The kernel may never follow a freed pointer, and `<<<>>>` could not be told of a refusal. */
    current->common.stale = KIND_NONE;
}

static void reach_graph(hip_visit *current)
{
    const object *graph = find_named(current->facts, 0);
    if (!graph)
        record_unfollowed_user(current->common.origin.call_name);
    visit_replay(&current->common, graph);
}

bool uses_gather(hip_visit *current)
{
    const hip_call *facts = current->facts;
    reach_handles(current);
    if (facts->effect == HIP_LAUNCH)
        reach_launch(current);
    else if (facts->effect == HIP_REPLAY)
        reach_graph(current);
    else if (facts->effect != HIP_FREE && facts->effect != HIP_REGISTER)
        reach_places(current);
    if (facts->uses_unseen)
        record_unfollowed_user(current->common.origin.call_name);
    return !current->common.stale;
}

void uses_check_order(hip_visit *current)
{
    visit *common = &current->common;
    const bool runs = current->facts->enqueues && !common->is_recorded;
    for (size_t i = 0; runs && i < common->reached.count; i++)
        if (history_outstanding(&common->reached.items[i]->barriers, &common->past))
            visit_report(common, common->reached.items[i], PROBLEM_USE_BEFORE_ALLOCATION, 0);
    scratch_check(common, streams_named_by(current->facts),
                  runs && current->facts->effect != HIP_REPLAY ? streams_are_ordered : NULL);
}

void uses_note_escapes(const hip_visit *current)
{
    const hip_call *facts = current->facts;
    const hip_place source = facts->places[1];
    if (!facts->enqueues || !source.pointer || source.side == SIDE_DEVICE ||
        facts->places[0].side == SIDE_HOST)
        return;
    object *item = ranges_find(&hip_addresses, source.pointer);
    if (!item || (!object_is_gone(item) && details_of(item)->host_touches))
        escapes_in_copy(&hip_addresses, source.pointer, facts->size, current->common.origin.call_name);
}
