/* Promise 7: captures, which last over the steps of all threads, and the graphs that they give. A launch
 * tells the double to check that all that the graph uses is still there, and has no other user. */
#include "program.h"

static set executable_graphs(void)
{
    set found = 0;
    FOR_EACH(thing, live_things(HIP))
        found |= model.things[thing].graph ? just(thing) : 0;
    return found;
}

void begin_capture(int arena)
{
    const int queue = any_of(passable_queues(arena) & hip_queues());
    if (queue == NONE || model.capture.queue != NONE || has_failed(arena))
        return;
    /* No end can wait for a capturing stream, so the program's own memory must be out of its hands. */
    if (model.queues[queue].uses_programs_memory)
        finish_queues(just(queue));
    const bool is_global = below(3);
    say("hip_begin_capture(a%d, q%d, %s)", arena, queue, is_global ? "global" : "thread-local");
    set_device(model.queues[queue].domain);
    CHECK_EQUAL(hip->begin_capture(handle_of(arena), model.queues[queue].handle, is_global), GPUSCOPE_OK);
    note_passing(arena, queue, true);
    model.capture.queue = queue;
    model.capture.arena = arena;
    model.capture.thread = model.thread;
    model.capture.uses = model.capture.keepers = 0;
    model.capture.is_spoiled = false;
    model.has_captured = true;
}

void capture_work(int arena)
{
    (void)arena;
    const int queue = model.capture.queue, number = any_of(live_things(HIP) & live_things(BUDGETED));
    if (queue == NONE || number == NONE)
        return;
    const model_thing *thing = &model.things[number];
    if (thing->rule == SCRATCH && (thing->queue != queue || !has(own_queues(thing->owner), queue)))
        return;
    say("captured work on q%d uses t%d", queue, number);
    touch_on(queue, thing->handle, thing->tag);
    model.capture.uses |= just(number);
}

static void tie(int arena, int graph)
{
    model_thing *exec = &model.things[graph];
    const bool names_exec = below(2);
    say("hip_tie(a%d, %st%d)", arena, names_exec ? "" : "the graph of ", graph);
    enter_tree_of(arena);
    model.has_tied = true;
    CHECK_EQUAL(hip->tie(handle_of(arena), names_exec ? exec->handle : exec->graph), GPUSCOPE_OK);
    FOR_EACH(number, things_of(just(arena)) & ~executable_graphs()) {
        model_thing *thing = &model.things[number];
        if (!(thing->kind->traits & (HIP | MEMORY)) || thing->rule == STEP)
            continue;
        exec->base_waits |= thing->kind->traits & HIP ? 0 : just(QUEUES) - 1;
        thing->goes_with_graphs = thing->is_kept;
        thing->has_users = true;
        exec->ties |= (thing->kind->traits & BUDGETED || thing->is_kept) && thing->kind->traits & HIP
                          ? just(number)
                          : 0;
        exec->kept_ties |= thing->is_kept ? exec->ties & just(number) : 0;
    }
    /* Kept children may go with the graph. */
    pass_steps_on(just(arena), NONE, true);
    exec->base_waits |= model.arenas[arena].may_keep ? just(QUEUES) - 1 : 0;
}

void end_capture(int arena)
{
    static const resource_kind kind = {.name = "graph exec", .rule = DEVICE, .traits = HIP};
    const int queue = model.capture.queue, graph = next_thing();
    if (queue == NONE || model.capture.thread != model.thread || below(2))
        return;
    arena = model.capture.arena;
    const int domain = model.queues[queue].domain;
    say("t%d = hip_graph_exec(a%d, hip_end_capture(a%d, q%d))", graph, arena, arena, queue);
    set_device(domain);
    enter_tree_of(arena);
    void *made = hip->end_capture(handle_of(arena), model.queues[queue].handle);
    note_passing(arena, queue, false);
    model.capture.queue = model.capture.arena = NONE;
    /* Promise 3: nothing that happened beside the capture has invalidated it. */
    if (!CHECK_EQUAL(made == NULL, has_failed(arena)) || !made || graph == NONE)
        return;
    void *handle = hip->graph_exec(handle_of(arena), made);
    if (!CHECK(handle))
        return;
    model_thing *exec = add_thing(arena, &kind, handle, domain);
    exec->graph = made;
    exec->uses = model.capture.uses;
    exec->is_spoiled = model.capture.is_spoiled;
    FOR_EACH(thing, exec->is_spoiled ? 0 : exec->uses) {
        const int owner = model.things[thing].owner;
        if (below(2) && owner != NONE && !has_failed(owner))
            tie(owner, graph);
    }
}

void tie_graph(int arena)
{
    const int graph = any_of(executable_graphs());
    if (graph != NONE && !has_failed(arena))
        tie(arena, graph);
}

void launch_graph(int arena)
{
    (void)arena;
    const int graph = any_of(executable_graphs());
    if (graph == NONE || model.things[graph].is_spoiled || model.capture.queue != NONE)
        return;
    const model_thing *exec = &model.things[graph];
    const int queue = any_of(known_queues() & queues_of(exec->domain));
    if (queue == NONE)
        return;
    /* Scratch is safe on this stream only behind its own, and for as long as a graph's release waits. */
    set homes = 0, untied = 0;
    FOR_EACH(thing, exec->uses) {
        if (model.things[thing].rule == SCRATCH) {
            homes |= just(model.things[thing].queue);
            untied |= just(thing) & ~exec->ties;
        }
    }
    if (homes & ~known_queues())
        return;
    finish_queues(homes & ~just(queue));
    say("hipGraphLaunch(t%d, q%d)", graph, queue);
    set_device(exec->domain);
    CHECK(hip->launch(exec->handle, model.queues[queue].handle));
    if (untied)
        finish_queues(just(queue));
}
