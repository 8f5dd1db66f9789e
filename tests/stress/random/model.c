/* Answers questions about the model. It makes no call to the library. */
#include "model.h"

model_state model;

set live_arenas(void)
{
    set found = 0;
    for (int i = 0; i < ARENAS; i++)
        found |= model.arenas[i].handle ? just(i) : 0;
    return found;
}

set ancestors(int arena)
{
    set found = 0;
    while ((arena = model.arenas[arena].parent) != NONE)
        found |= just(arena);
    return found;
}

set subtree(int top)
{
    set found = just(top);
    FOR_EACH(arena, live_arenas())
        found |= has(ancestors(arena), top) ? just(arena) : 0;
    return found;
}

int root_of(int arena)
{
    while (model.arenas[arena].parent != NONE)
        arena = model.arenas[arena].parent;
    return arena;
}

int chosen_device(int arena)
{
    while (arena != NONE && model.arenas[arena].device == NONE)
        arena = model.arenas[arena].parent;
    return arena == NONE ? NONE : model.arenas[arena].device;
}

size_t room_in(int arena)
{
    size_t room = SIZE_MAX;
    FOR_EACH(above, just(arena) | ancestors(arena)) {
        size_t left = model.arenas[above].budget;
        FOR_EACH(thing, left < SIZE_MAX ? things_of(subtree(above)) & live_things(BUDGETED) : 0)
            left -= model.things[thing].size;
        room = left < room ? left : room;
    }
    return room;
}

set queues_of(int domain)
{
    set found = 0;
    for (int i = 0; i < QUEUES; i++)
        found |= model.queues[i].domain == domain ? just(i) : 0;
    return found;
}

set hip_queues(void)
{
    return queues_of(FIRST_HIP_DOMAIN) | queues_of(FIRST_HIP_DOMAIN + 1);
}

set null_stream_of(int domain)
{
    return domain < FIRST_HIP_DOMAIN ? 0 : just(FIRST_NULL_STREAM + domain - FIRST_HIP_DOMAIN);
}

static set named_by(set arenas)
{
    set found = 0;
    FOR_EACH(arena, arenas)
        found |= model.arenas[arena].named;
    return found;
}

set known_queues(void)
{
    set found = 0;
    FOR_EACH(arena, live_arenas())
        found |= model.arenas[arena].named | model.arenas[arena].null_streams;
    return found;
}

set own_queues(int arena)
{
    return named_by(subtree(arena));
}

set may_own_queues(int arena)
{
    set found = 0;
    FOR_EACH(below, subtree(arena))
        found |= model.arenas[below].may_name | model.arenas[below].may_own;
    return found;
}

set queues_around(int arena)
{
    set found = 0;
    FOR_EACH(queue, named_by(ancestors(arena)))
        found |= model.queues[queue].last_threads == just(model.thread) ? just(queue) : 0;
    return found;
}

static bool may_be_within_reach(int arena, int queue)
{
    set threads = just(model.thread);
    FOR_EACH(below, subtree(arena))
        threads |= model.arenas[below].threads;
    return !model.queues[queue].was_passed || model.queues[queue].last_threads & threads;
}

set may_be_around(int arena)
{
    set found = 0;
    FOR_EACH(above, ancestors(arena)) {
        FOR_EACH(queue, model.arenas[above].may_name)
            found |= may_be_within_reach(arena, queue) ? just(queue) : 0;
    }
    return found;
}

set queues_in(later_waits waits, int arena)
{
    set found = waits.queues;
    FOR_EACH(domain, waits.domains)
        found |= queues_of(domain);
    if (!waits.threads)
        return found;
    FOR_EACH(above, ancestors(arena)) {
        FOR_EACH(queue, model.arenas[above].may_name)
            found |= model.queues[queue].last_threads & waits.threads ? just(queue) : 0;
    }
    return found | may_own_queues(arena) | may_be_around(arena);
}

void add_waits(later_waits *to, later_waits waits)
{
    to->queues |= waits.queues;
    to->domains |= waits.domains;
    to->threads |= waits.threads;
}

set with_predecessors(set queues)
{
    for (set before = 0; before != queues;) {
        before = queues;
        FOR_EACH(queue, before)
            queues |= model.queues[queue].may_follow;
    }
    return queues;
}

bool is_inside_capture(int arena)
{
    const int queue = model.capture.queue;
    return queue != NONE &&
           (has(own_queues(arena), queue) || model.queues[queue].last_threads == just(model.thread));
}

bool may_be_inside_capture(int arena)
{
    const int queue = model.capture.queue;
    return queue != NONE && (has(may_own_queues(arena), queue) || may_be_within_reach(arena, queue) ||
                             model.capture.keepers & subtree(arena));
}

void note_new_queues(int arena, set queues)
{
    FOR_EACH(home, model.arenas[root_of(arena)].homes) {
        FOR_EACH(event, model.queues[home].may_have_reused_scratch ? unset_user_events() : 0) {
            if (model.things[event].blocks & with_predecessors(just(home)))
                model.things[event].blocks |= queues & queues_of(model.queues[home].domain);
        }
    }
}

/* Promise 4 does not cover a block that has been handed to this thread, since workers stay apart. */
void note_naming(int arena, int queue)
{
    FOR_EACH(number, has(model.arenas[arena].named, queue) ? 0 : things_of(subtree(arena) & ~just(arena))) {
        model_thing *thing = &model.things[number];
        if (thing->rule == SCRATCH && thing->thread != model.thread &&
            !has(model.arenas[thing->owner].passers, model.thread) &&
            model.queues[thing->queue].last_threads != just(model.thread) &&
            !has(queues_around(thing->owner), queue))
            thing->unordered |= just(queue);
    }
}

void note_passing(int arena, int queue, bool succeeded)
{
    note_naming(arena, queue);
    model.arenas[arena].passers |= succeeded ? just(model.thread) : 0;
    note_new_queues(arena, just(queue) & ~model.arenas[arena].named);
    model_queue *passed = &model.queues[queue];
    passed->last_threads = just(model.thread) | (succeeded ? 0 : passed->last_threads);
    passed->is_shared = true;
    passed->was_passed |= succeeded;
    model.arenas[arena].threads |= just(model.thread);
    model.arenas[arena].named |= succeeded ? just(queue) : 0;
    model.arenas[arena].may_name |= just(queue);
    model.arenas[root_of(arena)].may_use_streams |= null_stream_of(passed->domain);
}

set all_things(void)
{
    set found = 0;
    for (int i = 0; i < THINGS; i++)
        found |= model.things[i].handle ? just(i) : 0;
    return found;
}

set things_of(set arenas)
{
    set found = 0;
    FOR_EACH(thing, all_things())
        found |= has(arenas, model.things[thing].owner) ? just(thing) : 0;
    return found;
}

set live_things(unsigned traits)
{
    set found = 0;
    FOR_EACH(thing, things_of(live_arenas())) {
        if (!model.things[thing].is_kept && (!traits || model.things[thing].kind->traits & traits))
            found |= just(thing);
    }
    return found;
}

set unset_user_events(void)
{
    set found = 0;
    FOR_EACH(thing, all_things())
        found |= model.things[thing].rule == USER_EVENT ? just(thing) : 0;
    return found;
}

void drop_thing(int thing)
{
    if (model.things[thing].rule == USER_EVENT && model.things[thing].blocks)
        model.terminated |= just(model.things[thing].domain);
    model.things[thing].owner = NONE;
    model.things[thing].ties = model.things[thing].kept_ties = 0;
    set dropped = 0, tied = 0, taken_over = 0;
    FOR_EACH(graph, all_things()) {
        tied |= model.things[graph].ties;
        taken_over |= model.things[graph].kept_ties;
    }
    FOR_EACH(other, all_things()) {
        if (model.things[other].goes_with_graphs && !has(taken_over, other))
            model.things[other].owner = NONE;
        dropped |= model.things[other].owner == NONE ? just(other) : 0;
    }
    FOR_EACH(graph, all_things())
        model.things[graph].is_spoiled |=
            (model.things[graph].uses & dropped & ~model.things[graph].ties) != 0;
    model.capture.is_spoiled |= (model.capture.uses & dropped) != 0;
    FOR_EACH(gone, dropped & ~tied)
        model.things[gone].handle = NULL;
}
