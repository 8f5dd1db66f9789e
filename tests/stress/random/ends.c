/* What the promises say of an end, a reset or a release: its result, what it must wait for, and what it may.
 *
 * A missing wait shows in fresh work that is still unfinished afterwards. A wait too many hangs behind a user
 * event, which the doubles report, or on lazy devices finishes work that it had no business with. */
#include "program.h"

enum {
    REMEMBERED = 256,
    ENDS = 2 * MOST_STEPS
};

/* What arenas have let go of, and the library may still hold. */
static struct {
    const void *handle;
    const char *kind;
    size_t identity;
    bool is_pending; /* with its scope */
} released[REMEMBERED];
static int released_count;

/* Each end has bytes of its own for that work to use. */
static char fresh_bytes[ENDS][QUEUES], *fresh_work;
static unsigned end_count;

void forget_released(void)
{
    released_count = 0;
}

static bool is_root(int arena)
{
    return model.arenas[arena].parent == NONE;
}

static bool is_step(const model_thing *thing)
{
    return thing->rule == STEP || thing->rule == NOWAIT_STEP;
}

static set own_and_around(int arena)
{
    return own_queues(arena) | queues_around(arena) | model.arenas[root_of(arena)].null_streams;
}

static set may_be_own_or_around(int arena)
{
    return may_own_queues(arena) | may_be_around(arena) | model.arenas[root_of(arena)].may_use_streams;
}

/* The table of promise 1. */
static set must_wait_for(const model_thing *thing)
{
    const set domain = queues_of(thing->domain);
    if (thing->has_users || thing->is_kept)
        return 0;
    switch (thing->rule) {
    case SVM:
        return own_queues(thing->owner) & domain;
    case QUEUE:
        return model.queues[thing->queue].is_shared ? 0 : just(thing->queue);
    case MAPPING:
        return just(thing->queue);
    case DEVICE:
        return domain & (model.capture.queue == NONE ? known_queues() : own_and_around(thing->owner));
    case CUSTOM:
        return own_and_around(thing->owner) & domain;
    case STEP:
        return own_and_around(thing->owner);
    case PROGRAMS_MEMORY:
        return known_queues() & (thing->kind->traits & HIP ? hip_queues() : domain);
    default:
        return 0;
    }
}

/* The same table, as promise 3 reads it. Any end may free HIP memory, so streams are left out. */
static set may_wait_for(const model_thing *thing)
{
    const set domain = queues_of(thing->domain);
    switch (thing->rule) {
    case SVM:
        if (thing->kind->rule == BUFFER)
            return may_be_own_or_around(thing->owner) & domain;
        return may_own_queues(thing->owner) & domain;
    case CONTEXT:
        return may_own_queues(thing->owner) & domain;
    case QUEUE:
    case MAPPING:
        return just(thing->queue);
    case CUSTOM:
    case STEP:
        return may_be_own_or_around(thing->owner);
    case PROGRAMS_MEMORY:
        return domain;
    default:
        return 0;
    }
}

/* After an end has failed a user event, it drains the context and recycles none of its scratch. */
static set drained_queues(const end_plan *plan)
{
    set queues = 0;
    FOR_EACH(event, plan->things & unset_user_events())
        queues |= queues_of(model.things[event].domain) | may_be_own_or_around(plan->arena);
    return queues;
}

static void plan_waits(end_plan *plan)
{
    FOR_EACH(thing, plan->things) {
        plan->must_wait |= must_wait_for(&model.things[thing]);
        plan->may_wait |= may_wait_for(&model.things[thing]) | model.things[thing].base_waits;
    }
    FOR_EACH(arena, plan->arenas) {
        /* Promise 5. */
        plan->must_wait |= model.arenas[arena].missed_a_call ? own_and_around(arena) : 0;
        plan->may_wait |= model.arenas[arena].may_have_missed_a_call ? may_be_own_or_around(arena) : 0;
        plan->may_wait |= queues_in(model.arenas[arena].pending_waits, arena);
    }
    /* A queue goes with its last user. */
    set ownerless = 0;
    FOR_EACH(queue, may_own_queues(plan->arena))
        ownerless |= model.queues[queue].has_lost_its_owner ? just(queue) : 0;
    plan->may_wait |= ownerless;
    model.may_have_pending_queue |= ownerless && unset_user_events();
}

static void plan_result(end_plan *plan)
{
    FOR_EACH(number, plan->arenas) {
        const model_arena *arena = &model.arenas[number];
        /* Promise 5: a failure that a child only inherited does not come back. */
        plan->statuses |=
            arena->unreturned | (arena->status && !arena->inherited_status ? just(arena->status) : 0);
    }
    if (plan->arenas && has_failed(plan->arena))
        plan->statuses = just(model.arenas[plan->arena].status) | model.arenas[plan->arena].unreturned;
}

static bool any_has_failed(set arenas)
{
    bool found = false;
    FOR_EACH(arena, arenas)
        found |= has_failed(arena) || model.arenas[arena].unreturned;
    return found;
}

static bool capture_allows(const end_plan *plan)
{
    const int stream = model.capture.queue;
    if (stream == NONE)
        return true;
    if (has(plan->arenas, model.capture.arena))
        return model.capture.thread == model.thread;
    if (plan->way == RELEASE)
        return model.things[__builtin_ctzll(plan->things)].queue != stream;
    /* A root that has to leave something behind returns GPUSCOPE_IN_USE. */
    return !is_root(plan->arena) ||
           (!may_be_inside_capture(plan->arena) &&
            !(model.arenas[plan->arena].may_use_streams & ~null_stream_of(model.queues[stream].domain)));
}

/* The program answers for work on a queue that is no longer around the arena. */
static bool finish_uncovered_work(const end_plan *plan)
{
    const bool may_be_put_off =
        plan->way == END_ASYNC || has_failed(plan->arena) || may_be_inside_capture(plan->arena);
    set uncovered = 0;
    FOR_EACH(number, plan->things) {
        const model_thing *thing = &model.things[number];
        uncovered |=
            thing->relies_on & (may_be_inside_capture(plan->arena) ? ~(set)0 : ~own_and_around(thing->owner));
        /* A queue whose end is put off is not waited for, and the program can no longer finish it. */
        FOR_EACH(other, thing->rule == QUEUE && may_be_put_off ? all_things() & ~plan->things : 0)
            uncovered |= model.things[other].relies_on & just(thing->queue);
    }
    /* So too with a queue that has lost its owner, and goes with its last user. */
    FOR_EACH(queue, may_be_put_off ? may_own_queues(plan->arena) : 0) {
        FOR_EACH(other, model.queues[queue].has_lost_its_owner ? all_things() & ~plan->things : 0)
            uncovered |= model.things[other].relies_on & just(queue);
    }
    return finish_queues(uncovered & (known_queues() | (just(FIRST_MADE_QUEUE) - 1)));
}

/* Scratch that was used on several of its arena's queues may order the first behind the others. */
static void note_ordering(const end_plan *plan)
{
    FOR_EACH(number, plan->things) {
        const model_thing *thing = &model.things[number];
        FOR_EACH(home, thing->rule == SCRATCH ? just(thing->queue) : thing->base_homes)
            model.queues[home].may_follow |= may_own_queues(thing->owner) & queues_of(thing->domain);
    }
    FOR_EACH(arena, plan->arenas) {
        FOR_EACH(home, model.arenas[arena].kept_homes)
            model.queues[home].may_follow |= may_own_queues(arena) & queues_of(model.queues[home].domain);
    }
}

static void set_user_events_in_the_way(end_plan *plan)
{
    const set others = ~plan->things;
    const bool is_async = plan->way == END_ASYNC && !is_root(plan->arena);
    const bool has_own_failure = has_failed(plan->arena);
    /* A failed root has no parent to leave its contents with, and a release has no async form. */
    if (has_own_failure && (is_root(plan->arena) || plan->way == RELEASE))
        set_user_events(others);
    unblock(drained_queues(plan), others);
    /* Promise 5: a failed arena never hangs on one. */
    if (!is_async && !has_own_failure)
        unblock(plan->may_wait, others);
    plan->is_prompt = !is_async && !(unset_user_events() & others && !is_root(plan->arena) &&
                                     any_has_failed(plan->arenas | just(plan->arena)));
}

/* Any arena sees those of all. */
static size_t pool_bytes(int arena)
{
    gpuscope_device_counters devices[8];
    const size_t count = arena_counters(handle_of(arena), devices, 8);
    size_t bytes = 0;
    for (size_t i = 0; i < count && i < 8; i++)
        bytes += devices[i].pool_bytes;
    return bytes;
}

bool prepare_end(end_plan *plan, way_to_end way, int arena, int thing)
{
    *plan = (end_plan){.way = way, .arena = arena, .arenas = way == RELEASE ? 0 : subtree(arena)};
    plan->things = things_of(plan->arenas) | just(thing);
    if (!capture_allows(plan) || !finish_uncovered_work(plan))
        return false;
    const set capturing = just(model.capture.queue);
    if (has(plan->arenas, model.capture.arena))
        model.capture.queue = model.capture.arena = NONE;
    plan->is_in_capture = may_be_inside_capture(arena);
    note_ordering(plan);
    plan_result(plan);
    plan_waits(plan);
    set_user_events_in_the_way(plan);

    if (below(2)) {
        plan->watched = known_queues() & ~capturing;
        say("work on every known queue");
    }
    fresh_work = fresh_bytes[end_count++ % ENDS];
    FOR_EACH(queue, plan->watched)
        touch_on(queue, &fresh_work[queue], 0);
    FOR_EACH(number, plan->things) {
        if (is_step(&model.things[number]))
            note_step_due(model.things[number].handle, way);
    }
    plan->pool_bytes = plan->watched && model.is_lazy ? pool_bytes(arena) : 0;
    /* Or one more poll could pass for a wait. */
    sim_forget_polls();
    model.counter++;
    enter_tree_of(arena);
    claim_failures();
    return true;
}

/* An end may wait a while for a block's own queue, but only if that lets the pool give memory back. */
static set queues_of_shed_pools(const end_plan *plan)
{
    set homes = 0;
    FOR_EACH(thing, plan->things)
        homes |= model.things[thing].rule == SCRATCH ? just(model.things[thing].queue) : 0;
    const set others = live_arenas() & ~plan->arenas;
    /* Behind terminated work, the fence that it waits for can fail. */
    set in_vain = 0;
    FOR_EACH(domain, model.terminated)
        in_vain |= queues_of(domain);
    return homes && others && pool_bytes(__builtin_ctzll(others)) < plan->pool_bytes ? homes
                                                                                     : homes & in_vain;
}

static void check_waits(const end_plan *plan)
{
    const bool waits = plan->is_prompt && !plan->is_in_capture;
    FOR_EACH(queue, waits ? plan->must_wait & plan->watched : 0) {
        if (!CHECK(!sim_in_use(&fresh_work[queue])))
            say("    promise 1: it has not waited for q%d", queue);
    }
    if (!model.is_lazy || model.has_tight_limit)
        return;
    const bool is_async = plan->way == END_ASYNC && !is_root(plan->arena);
    set spared = 0;
    FOR_EACH(other, live_arenas() & ~plan->arenas)
        spared |= model.arenas[other].named & plan->watched & (is_async ? ~(set)0 : ~hip_queues());
    /* An async end frees no HIP memory, and leaves even a stream that only it has borrowed to a later call.
     */
    spared |= is_async ? plan->watched & (just(FIRST_MADE_QUEUE) - 1) : 0;
    spared &= ~with_predecessors((is_async ? 0 : plan->may_wait | queues_of_shed_pools(plan)) |
                                 drained_queues(plan));
    FOR_EACH(queue, spared) {
        set_device(model.queues[queue].domain);
        if (!CHECK(sim_pending(model.queues[queue].handle) > 0))
            say("    promise 3: it has waited for q%d", queue);
    }
}

static void check_clean_ups(const end_plan *plan)
{
    if (!plan->is_prompt)
        return;
    FOR_EACH(number, plan->things) {
        const model_thing *thing = &model.things[number];
        if (thing->rule == NOWAIT_STEP || (thing->rule == STEP && !plan->is_in_capture))
            check_step_ran(thing->handle);
    }
    if (!plan->is_in_capture)
        check_pending_steps_ran(plan->arenas, true);
}

/* Promise 7. */
static bool is_kept(const end_plan *plan, const model_thing *thing)
{
    /* Scratch that the capturing stream may not use is in no graph. */
    const bool is_confined = thing->is_confined || thing->kind->traits & STREAM_ORDERED;
    const set safe = own_queues(thing->owner) | (is_confined ? 0 : queues_around(thing->owner));
    if (thing->rule == SCRATCH && !has(safe, model.capture.queue))
        return false;
    return (plan->way == END || plan->way == END_ASYNC) && !thing->goes_with_graphs &&
           thing->kind->traits & HIP && thing->kind->traits & MEMORY && is_inside_capture(thing->owner);
}

static void let_go(const end_plan *plan, int number)
{
    model_thing *thing = &model.things[number];
    if (thing->rule == QUEUE) {
        model.queues[thing->queue].has_lost_its_owner = true;
        model.arenas[thing->owner].named &= ~just(thing->queue);
    }
    if (thing->rule == SCRATCH)
        model.queues[thing->queue].got_scratch_back = true;
    const bool goes_alone = !thing->has_users && !thing->has_ambiguous_handle && thing->rule != SCRATCH &&
                            thing->rule != QUEUE && !(thing->kind->traits & CHOOSES_DEVICE);
    if (thing->identity && goes_alone && !plan->is_in_capture && released_count < REMEMBERED) {
        released[released_count].handle = thing->handle;
        released[released_count].kind = thing->kind->name;
        released[released_count].is_pending = !plan->is_prompt;
        released[released_count++].identity = thing->identity;
    }
    drop_thing(number);
}

/* What is put off stays with the parent, or after a reset or a release perhaps with the arena itself. */
static void note_pending(const end_plan *plan)
{
    const int parent = model.arenas[plan->arena].parent;
    const bool stays = plan->way == RESET || plan->way == RELEASE;
    later_waits waits = {plan->may_wait | may_be_own_or_around(plan->arena) | drained_queues(plan), 0, 0},
                collect_waits = {0};
    set threads = just(model.thread), homes = 0;
    bool has_step = false, waits_around = false;
    FOR_EACH(number, plan->arenas | just(plan->arena)) {
        const model_arena *arena = &model.arenas[number];
        add_waits(&waits, arena->pending_waits);
        add_waits(&collect_waits, arena->collect_waits);
        threads |= arena->threads;
        has_step |= arena->has_pending_step;
        waits_around |= arena->may_have_missed_a_call || arena->pending_waits.queues;
    }
    FOR_EACH(number, plan->things) {
        const model_thing *thing = &model.things[number];
        has_step |= is_step(thing);
        collect_waits.queues |= thing->graph ? thing->base_waits : 0;
        homes |= thing->rule == SCRATCH && plan->is_in_capture && stays ? just(thing->queue) : 0;
        waits_around |= may_wait_for(thing) || thing->rule == STEP || thing->rule == SVM ||
                        thing->rule == CONTEXT || thing->rule == USER_EVENT;
        waits.domains |= thing->rule == PROGRAMS_MEMORY ? just(thing->domain) : 0;
    }
    /* What is kept counts as the keeper's from then on. An async end fences for it instead. */
    waits.threads = !plan->is_in_capture ? 0 : waits.threads | (waits_around ? threads : 0);
    /* What is older than a clean-up is waited for again. */
    if (has_step)
        add_waits(&collect_waits, (later_waits){plan->may_wait | drained_queues(plan), waits.domains, 0});
    FOR_EACH(holder, just(parent) | (stays ? just(plan->arena) : 0)) {
        add_waits(&model.arenas[holder].pending_waits, waits);
        add_waits(&model.arenas[holder].collect_waits, collect_waits);
        model.arenas[holder].has_pending_step |= has_step;
        model.arenas[holder].may_keep |= plan->is_in_capture;
    }
    model.arenas[plan->arena].kept_homes |= homes;
    if (plan->is_in_capture)
        model.capture.keepers |= just(stays ? plan->arena : parent);
    pass_steps_on(plan->arenas | just(plan->arena), parent == NONE || stays ? plan->arena : parent,
                  stays || model.has_captured);
}

static void note_ended(const end_plan *plan)
{
    model_arena *top = &model.arenas[plan->arena];
    const set may_own = may_own_queues(plan->arena);
    if (top->parent != NONE)
        model.arenas[top->parent].may_own |= may_own;
    FOR_EACH(number, plan->arenas & ~(plan->way == RESET ? just(plan->arena) : 0)) {
        model_arena *ended = &model.arenas[number];
        if (!ended->is_scope)
            note_stale(ended->handle);
        ended->handle = NULL;
        model.capture.keepers &= ~just(number);
    }
    const bool is_empty = plan->is_prompt && !plan->is_in_capture;
    *top = (model_arena){.handle = top->handle,
                         .parent = top->parent,
                         .number = top->number,
                         .device = NONE,
                         .flags = top->flags,
                         .budget = top->budget,
                         .is_scope = top->is_scope,
                         .threads = top->threads,
                         /* An arena whose reset is put off goes on naming its queues. */
                         .may_name = is_empty ? 0 : top->may_name,
                         .kept_homes = is_empty ? 0 : top->kept_homes,
                         .homes = top->homes,
                         .may_own = may_own,
                         .may_use_streams = top->may_use_streams,
                         .pending_waits = is_empty ? (later_waits){0} : top->pending_waits,
                         .collect_waits = is_empty ? (later_waits){0} : top->collect_waits,
                         .has_pending_step = !is_empty && top->has_pending_step,
                         .may_keep = !is_empty && top->may_keep};
}

void conclude_end(const end_plan *plan)
{
    CHECK(claim_failures() == 0 || any_has_failed(plan->arenas | just(plan->arena)));
    check_waits(plan);
    check_clean_ups(plan);
    if (!plan->is_prompt || plan->is_in_capture)
        note_pending(plan);
    /* A kept scope keeps its pending children too. */
    for (int i = released_count - 1; plan->is_in_capture && i >= 0; i--) {
        if (released[i].is_pending)
            released[i] = released[--released_count];
    }
    set kept = 0;
    FOR_EACH(thing, plan->things)
        kept |= is_kept(plan, &model.things[thing]) ? just(thing) : 0;
    FOR_EACH(thing, kept) {
        model.things[thing].is_kept = true;
        model.things[thing].owner = model.arenas[plan->arena].parent;
    }
    FOR_EACH(thing, plan->things & ~kept) {
        if (model.things[thing].handle)
            let_go(plan, thing);
    }
    if (plan->way != RELEASE)
        note_ended(plan);
}

void end_in_this_way(way_to_end way, int arena)
{
    end_plan plan;
    if (!prepare_end(&plan, way, arena, NONE))
        return;
    gpuscope_arena *handle = handle_of(arena);
    say("%s(a%d)", (const char *[]){"end", "end_async", "reset"}[way], arena);
    const gpuscope_status status = way == END     ? arena_end(handle)
                                   : way == RESET ? arena_reset(handle)
                                                  : arena_end_async(handle);
    if (!CHECK(plan.statuses ? has(plan.statuses, status) : status == GPUSCOPE_OK))
        say("    it returned \"%s\"", gpuscope_status_name(status));
    conclude_end(&plan);
}

void end_arena(int arena)
{
    const way_to_end way = (const way_to_end[]){END, END, END, END_ASYNC, RESET}[below(5)];
    /* Otherwise trees would stay small. */
    if (below(is_root(arena) ? 6 : 1) == 0)
        end_in_this_way(way, arena);
}

void release_one(int arena)
{
    (void)arena;
    const int number = any_of(live_things(0));
    if (number == NONE)
        return;
    const model_thing *thing = &model.things[number];
    end_plan plan;
    if (thing->has_ambiguous_handle || thing->kind->traits & CHOOSES_DEVICE ||
        !prepare_end(&plan, RELEASE, thing->owner, number))
        return;
    say("release(a%d, t%d)", thing->owner, number);
    CHECK_EQUAL(arena_release(handle_of(thing->owner), thing->handle), GPUSCOPE_OK);
    if (thing->graph)
        CHECK_EQUAL(arena_release(handle_of(thing->owner), thing->graph), GPUSCOPE_OK);
    conclude_end(&plan);
}

void collect(int arena)
{
    unblock(queues_in(model.arenas[arena].collect_waits, arena), all_things());
    say("collect(a%d)", arena);
    enter_tree_of(arena);
    CHECK_EQUAL(arena_collect(handle_of(arena)), GPUSCOPE_OK);
}

void trim(int arena)
{
    unblock(just(QUEUES) - 1, all_things());
    say("trim(a%d)", arena);
    arena_trim(handle_of(arena));
}

/* Promise 2: once nothing is in the way, a collect leaves nothing of earlier ends. */
void settle(int arena)
{
    if (model.capture.queue != NONE)
        return;
    (void)arena;
    set_user_events(all_things());
    finish_queues((known_queues() | (just(FIRST_MADE_QUEUE) - 1)) & ~queues_of(NONE));
    /* The program cannot flush a queue that only scratch, a kept scope or a pending list has, so a first
     * round does. */
    bool has_unknown_queue = model.has_captured || model.may_have_pending_queue;
    model.may_have_pending_queue = false;
    FOR_EACH(thing, all_things())
        has_unknown_queue |= (just(model.things[thing].queue) & ~known_queues()) != 0;
    for (int round = !has_unknown_queue; round < 2; round++) {
        sim_run_all();
        FOR_EACH(each, live_arenas())
            collect(each);
    }
    check_pending_steps_ran(live_arenas(), false);
    for (int i = 0; i < released_count; i++)
        check_that(sim_identity(released[i].handle) != released[i].identity, released[i].kind, "it has gone");
    forget_released();
}
