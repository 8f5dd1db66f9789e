/* Queues, the work on them, and the user events that hold it up. Work goes wherever promise 4 calls safe. */
#include "program.h"

void set_device(int domain)
{
    if (domain >= FIRST_HIP_DOMAIN)
        hip->set_device(domain - FIRST_HIP_DOMAIN);
}

void touch_on(int queue, const void *memory, int tag)
{
    set_device(model.queues[queue].domain);
    sim_touch(model.queues[queue].handle, memory, tag);
}

static void set_event(int event)
{
    say("clSetUserEventStatus(t%d, CL_COMPLETE)", event);
    CHECK_EQUAL(clSetUserEventStatus(model.things[event].handle, CL_COMPLETE), CL_SUCCESS);
    model.things[event].rule = HANDLE;
}

void set_user_events(set events)
{
    FOR_EACH(event, events & unset_user_events())
        set_event(event);
}

void unblock(set queues, set events)
{
    FOR_EACH(event, events & unset_user_events()) {
        if (model.things[event].blocks & with_predecessors(queues))
            set_event(event);
    }
}

bool finish_queues(set queues)
{
    if (model.capture.queue != NONE && queues & hip_queues())
        return false;
    unblock(queues, all_things());
    FOR_EACH(queue, queues) {
        model_queue *finished = &model.queues[queue];
        say("finish q%d", queue);
        set_device(finished->domain);
        if (finished->domain >= FIRST_HIP_DOMAIN) {
            hip->finish(finished->handle);
        } else {
            /* The double plays rusticl, where a finish straight after a flush does not wait. */
            clEnqueueMarkerWithWaitList(finished->handle, 0, NULL, NULL);
            CHECK_EQUAL(clFinish(finished->handle), CL_SUCCESS);
        }
        finished->uses_programs_memory = false;
    }
    FOR_EACH(thing, all_things())
        model.things[thing].relies_on &= ~queues;
    return true;
}

set passable_queues(int arena)
{
    const int device = chosen_device(arena);
    set found = 0;
    FOR_EACH(queue, known_queues() | (just(DOMAINS) - 1))
        found |= model.queues[queue].handle ? just(queue) : 0;
    return device == NONE ? found : found & (~hip_queues() | queues_of(device));
}

void borrow_queue(int arena)
{
    const int queue = any_of(passable_queues(arena));
    void *handle = model.queues[queue].handle;
    const bool is_hip = has(hip_queues(), queue);
    say("borrow(a%d, q%d)", arena, queue);
    set_device(model.queues[queue].domain);
    CHECK((is_hip ? hip->borrow(handle_of(arena), handle) : arena_cl_borrow(handle_of(arena), handle)) ==
          handle);
    note_passing(arena, queue, true);
}

static void use_on_one_of(int thing, set queues)
{
    model_thing *used = &model.things[thing];
    const set own = own_queues(used->owner), around = queues_around(used->owner);
    set safe = known_queues(), lasting = ~(set)0;
    if (used->kind->traits & STREAM_ORDERED) {
        safe = own & just(used->queue);
    } else if (used->is_confined) {
        safe = own;
    } else if (used->rule == SCRATCH || used->rule == STEP || used->rule == CUSTOM) {
        safe = own | (around & ~used->unordered) |
               (used->rule == STEP ? model.arenas[root_of(used->owner)].null_streams : 0);
        lasting = own;
    }
    const int queue = any_of(safe & queues & ~just(model.capture.queue));
    if (queue == NONE || used->is_left_idle)
        return;
    say("work on q%d uses t%d", queue, thing);
    touch_on(queue, used->handle, used->rule == STEP ? 0 : used->tag);
    used->relies_on |= just(queue) & ~lasting;
    model.queues[queue].uses_programs_memory |=
        used->rule == STEP || used->rule == CUSTOM || used->rule == PROGRAMS_MEMORY;
}

void use_thing(int thing)
{
    const model_thing *used = &model.things[thing];
    use_on_one_of(thing, used->rule == STEP ? ~(set)0 : queues_of(used->domain));
}

void use_on_a_peer(int arena)
{
    (void)arena;
    const int thing = any_of(live_things(MEMORY) & live_things(HIP));
    /* A texture or a surface is for its own device. */
    if (thing != NONE && !(model.things[thing].kind->traits & SHARES_HANDLE))
        use_on_one_of(thing, hip_queues() & ~queues_of(model.things[thing].domain));
}

void enqueue_work(int arena)
{
    const int thing = any_of(live_things(MEMORY) & (below(2) ? things_of(just(arena)) : all_things()));
    if (thing != NONE)
        use_thing(thing);
}

void finish_a_queue(int arena)
{
    finish_queues(just(any_of(passable_queues(arena))));
}

void make_user_event(int arena)
{
    static const resource_kind kind = {.name = "user event", .rule = USER_EVENT, .traits = CL_EVENT};
    const int domain = below(FIRST_HIP_DOMAIN), queue = any_of(known_queues() & queues_of(domain));
    const bool adopts = below(4) == 0, blocks = below(4) != 0;
    if (next_thing() == NONE || has_failed(arena))
        return;
    say("t%d = %s(a%d, context %d)", next_thing(), adopts ? "adopted user event" : "cl_user_event", arena,
        domain);
    cl_event event =
        adopts ? arena_cl_adopt_event(handle_of(arena), clCreateUserEvent(model.contexts[domain], NULL))
               : arena_cl_user_event(handle_of(arena), model.contexts[domain]);
    if (!CHECK(event))
        return;
    model_thing *made = add_thing(arena, &kind, event, domain);
    if (blocks && queue != NONE) {
        say("q%d waits for it", queue);
        clEnqueueBarrierWithWaitList(model.queues[queue].handle, 1, &event, NULL);
        made->blocks = just(queue);
    }
}

void set_user_event(int arena)
{
    (void)arena;
    set_user_events(just(any_of(unset_user_events())));
}
