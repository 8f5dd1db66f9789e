/* Acquires resources of every kind, and hands them from one arena to another. */
#include "program.h"

enum {
    MOST_KINDS = 96,
    HOST_BLOCKS = 256,
    HOST_BLOCK_SIZE = 256
};

static const resource_kind *kinds[MOST_KINDS];
static bool was_made[MOST_KINDS];
static int kind_count;

void register_kind(const resource_kind *kind)
{
    kinds[kind_count++] = kind;
}

void check_all_kinds_were_made(void)
{
    for (int i = 0; i < kind_count; i++)
        check_that(was_made[i], kinds[i]->name, "a program made one");
}

int next_thing(void)
{
    return ~all_things() ? __builtin_ctzll(~all_things()) : NONE;
}

model_thing *add_thing(int arena, const resource_kind *kind, void *handle, int domain)
{
    model_thing *added = &model.things[__builtin_ctzll(~all_things())];
    *added = (model_thing){.handle = handle,
                           .kind = kind,
                           .rule = kind->rule,
                           .owner = arena,
                           .tag = ++model.counter,
                           .domain = domain,
                           .queue = NONE,
                           .thread = model.thread,
                           .identity = sim_identity(handle)};
    return added;
}

/* No two resources of a program share one. */
static void *fresh_host_block(void)
{
    static _Alignas(4096) char blocks[HOST_BLOCKS][HOST_BLOCK_SIZE];
    static unsigned taken;
    return blocks[taken++ % HOST_BLOCKS];
}

typedef struct {
    const resource_kind *kind;
    int arena, domain, queue, base;
    int made_queue; /* the number that a new queue gets */
    size_t size;
} acquisition;

static int free_queue_number(void)
{
    set taken = known_queues() | (just(FIRST_MADE_QUEUE) - 1) | just(model.capture.queue);
    FOR_EACH(thing, all_things())
        taken |= just(model.things[thing].queue);
    /* One that the program has let go of can still hold up an end. */
    FOR_EACH(event, unset_user_events()) {
        for (int queue = 0; queue < QUEUES; queue++)
            taken |= with_predecessors(just(queue)) & model.things[event].blocks ? just(queue) : 0;
    }
    return any_of((just(QUEUES) - 1) & ~taken);
}

/* A pool sets small blocks aside only once it has tens of MiB. */
static size_t any_size(const resource_kind *kind)
{
    const int most = below(2) ? 4 : 64;
    const bool is_large = kind->rule == SCRATCH && !strstr(kind->name, "image") && below(4) == 0;
    const size_t unit = !is_large ? 256 : below(8) ? 16 * KiB : 1024 * KiB;
    return unit * (size_t)(1 + below(most));
}

static bool choose_arguments(acquisition *call)
{
    const unsigned traits = call->kind->traits;
    const int device = chosen_device(call->arena);
    call->domain = (traits & HIP ? FIRST_HIP_DOMAIN : 0) + below(2);
    if (traits & HIP && device != NONE)
        call->domain = device;
    call->size = any_size(call->kind);
    call->queue = call->base = call->made_queue = NONE;
    if (call->kind->base_traits) {
        call->base = any_of(live_things(call->kind->base_traits));
        if (call->base == NONE || (traits & HIP && model.things[call->base].domain != call->domain))
            return false;
        call->domain = model.things[call->base].domain;
    }
    if (traits & TAKES_QUEUE)
        call->queue = any_of(passable_queues(call->arena) & queues_of(call->domain));
    else if (call->kind->rule == QUEUE)
        return (call->made_queue = free_queue_number()) != NONE;
    return true;
}

/* The promises do not say what a budget makes of these. */
static bool is_unbudgeted(const resource_kind *kind)
{
    return !(kind->traits & BUDGETED) && (kind->traits & (MEMORY | HAS_BYTES) || kind->base_traits);
}

static bool is_legal(const acquisition *call)
{
    const unsigned traits = call->kind->traits;
    if (is_unbudgeted(call->kind) && room_in(call->arena) < SIZE_MAX)
        return false;
    if (traits & HIP && traits & ADOPTED && model.capture.queue != NONE)
        return false;
    if (traits & CHOOSES_DEVICE &&
        (subtree(call->arena) != just(call->arena) || chosen_device(call->arena) != NONE))
        return false;
    if (has_failed(call->arena) && (traits & SHARES_HANDLE || call->base != NONE))
        return false;
    if (call->kind->rule != MAPPING)
        return true;
    /* The call blocks on its queue, after it may have ordered that behind another. */
    note_new_queues(call->arena, just(call->queue) & ~model.arenas[call->arena].named);
    return finish_queues(just(call->queue));
}

/* An acquisition may wait to make room. */
static void clear_the_way(const acquisition *call)
{
    if (room_in(call->arena) < SIZE_MAX)
        FOR_EACH(arena, subtree(root_of(call->arena)))
            unblock(queues_in(model.arenas[arena].pending_waits, arena), all_things());
    if (call->kind->traits & HOST_TOUCHES || (call->kind->rule == SCRATCH && model.has_tight_limit))
        unblock(just(call->queue), all_things());
    /* Promise 4: behind terminated work and an unset user event, a new queue's commands may fail. */
    if (call->kind->rule == MAPPING && has(model.terminated, call->domain))
        set_user_events(all_things());
}

static void note_base(model_thing *made, model_thing *base)
{
    made->tag = base->tag;
    base->has_users = true;
    base->has_ambiguous_handle |= made->handle == base->handle;
    if (base->base_waits || (base->rule != HANDLE && base->rule != BUFFER && base->rule != SCRATCH))
        made->base_waits = made->kind->traits & HIP ? 0 : just(QUEUES) - 1;
    /* A block keeps its queue, which is waited for when it goes. */
    if (base->rule == SCRATCH && base->queue >= FIRST_MADE_QUEUE)
        made->base_waits |= queues_of(base->domain);
    made->base_homes = base->rule == SCRATCH ? just(base->queue) : base->base_homes;
    made->is_left_idle = base->rule == SCRATCH || base->is_confined || base->is_left_idle;
}

static void note_made(const acquisition *call, void *handle)
{
    const resource_kind *kind = call->kind;
    model_arena *owner = &model.arenas[call->arena];
    FOR_EACH(other, kind->traits & SHARES_HANDLE ? 0 : all_things())
        CHECK(model.things[other].handle != handle);
    model_thing *made = add_thing(call->arena, kind, handle, call->domain);
    made->queue = call->queue;
    made->size = call->size;
    made->is_unbudgeted = is_unbudgeted(kind);
    made->has_ambiguous_handle = kind->traits & SHARES_HANDLE;
    made->is_confined = (kind->rule == SVM && owner->flags & GPUSCOPE_CONFINE_SVM) ||
                        (kind->rule == SCRATCH && owner->flags & GPUSCOPE_CONFINE_SCRATCH);
    if (kind->rule == BUFFER && owner->flags & GPUSCOPE_WAIT_FOR_BUFFERS) {
        made->rule = SVM;
        made->is_confined = owner->flags & GPUSCOPE_CONFINE_SVM;
    }
    FOR_EACH(above, kind->rule == SCRATCH ? ancestors(call->arena) : 0)
        made->unordered |= model.arenas[above].named & ~queues_around(call->arena);
    if (kind->rule == SCRATCH) {
        model.arenas[root_of(call->arena)].homes |= just(call->queue);
        model.queues[call->queue].may_have_reused_scratch = model.queues[call->queue].got_scratch_back;
    }
    if (call->base != NONE)
        note_base(made, &model.things[call->base]);
    if (call->made_queue != NONE) {
        model_queue *queue = &model.queues[made->queue = call->made_queue];
        *queue = (model_queue){.handle = handle, .domain = call->domain, .may_follow = queue->may_follow};
        note_passing(call->arena, made->queue, true);
        queue->is_shared = queue->was_passed = false;
    }
    if (kind->traits & CHOOSES_DEVICE)
        owner->device = call->domain;
    if (kind->traits & MEMORY && !(kind->traits & (ADOPTED | TAKES_QUEUE)))
        model.arenas[root_of(call->arena)].null_streams |= null_stream_of(call->domain);
    sim_set_block(handle, kind->rule == SCRATCH ? call->size : 1);
    if (kind->traits & HOST_TOUCHES)
        sim_host_touch(handle, made->tag);
}

static void *make(const acquisition *call)
{
    char arguments[64] = "";
    if (call->queue != NONE)
        snprintf(arguments, sizeof arguments, ", q%d", call->queue);
    if (call->base != NONE)
        snprintf(arguments + strlen(arguments), 16, ", t%d", call->base);
    say("t%d = %s(a%d%s), %s %d, size %zu", next_thing(), call->kind->name, call->arena, arguments,
        call->kind->traits & HIP ? "device" : "context", call->domain % FIRST_HIP_DOMAIN, call->size);
    if (call->made_queue != NONE)
        say("it is q%d", call->made_queue);
    set_device(call->domain);
    const bool is_programs = call->kind->rule == PROGRAMS_MEMORY || call->kind->rule == CUSTOM;
    return call->kind->make(&(request){
        .arena = handle_of(call->arena),
        .context = model.contexts[call->domain % FIRST_HIP_DOMAIN],
        .device = call->domain - FIRST_HIP_DOMAIN,
        .queue = call->queue == NONE ? NULL : model.queues[call->queue].handle,
        .base = call->base == NONE ? NULL : model.things[call->base].handle,
        .host = is_programs ? fresh_host_block() : NULL,
        .size = is_programs ? HOST_BLOCK_SIZE : call->size,
    });
}

static void acquire_by(int kind, acquisition call)
{
    const int thing = next_thing(), arena = call.arena;
    if (thing == NONE || !is_legal(&call))
        return;
    clear_the_way(&call);
    const bool fits = !(call.kind->traits & BUDGETED) || call.size <= room_in(arena);
    void *handle = make(&call);
    model.arenas[arena].threads |= just(model.thread);
    model.arenas[root_of(arena)].may_use_streams |= null_stream_of(call.domain);
    if (call.queue != NONE)
        note_passing(arena, call.queue, handle && !has_failed(arena));
    if (arena_status(handle_of(arena)) == GPUSCOPE_OVER_BUDGET) {
        /* Promise 2: what the library still holds of earlier ends counts toward no budget. */
        CHECK(!handle && (!fits || model.has_captured || unset_user_events()));
        arena_clear_error(handle_of(arena));
        model.arenas[arena].missed_a_call = false;
        return;
    }
    CHECK_EQUAL(arena_status(handle_of(arena)), model.arenas[arena].status);
    CHECK_EQUAL(handle != NULL, !has_failed(arena) || call.kind->traits & ADOPTED);
    if (!handle || !CHECK(fits))
        return;
    was_made[kind] = true;
    note_made(&call, handle);
    if (call.kind->traits & MEMORY)
        use_thing(thing);
}

static void acquire(int arena, int kind)
{
    acquisition call = {.kind = kinds[kind], .arena = arena};
    if (choose_arguments(&call))
        acquire_by(kind, call);
}

static bool is_still(int arena, int number)
{
    return handle_of(arena) && model.arenas[arena].number == number;
}

/* Returns whether nothing but its own blocks happened in it. */
static bool run_frame(int parent, int kind, acquisition call)
{
    const set before = live_arenas();
    begin_child(parent);
    if ((call.arena = any_of(live_arenas() & ~before)) == NONE)
        return false;
    const int number = model.arenas[call.arena].number;
    for (int blocks = 1 + below(3); blocks > 0 && !has_failed_check(); blocks--) {
        acquire_by(kind, call);
        call.size = below(4) ? call.size : any_size(call.kind);
    }
    const bool is_disturbed = below(4) == 0 && !has_failed_check();
    if (is_disturbed)
        take_inner_step(call.arena);
    if (is_still(call.arena, number) && !has_failed_check())
        end_in_this_way(END, call.arena);
    return !is_disturbed && !has_failed_check();
}

/* Only scopes that repeat each other take the pools' warm paths. */
void run_frames_of_scratch(int parent)
{
    int kind = below(kind_count);
    while (kinds[kind]->rule != SCRATCH || !(kinds[kind]->traits & BUDGETED))
        kind = below(kind_count);
    acquisition call = {.kind = kinds[kind], .arena = parent};
    if (!choose_arguments(&call))
        return;
    const int around = any_of((model.arenas[parent].named | queues_around(parent)) & passable_queues(parent) &
                              queues_of(call.domain));
    call.queue = around == NONE ? call.queue : around;
    for (int frames = 2 + below(4); frames > 0 && run_frame(parent, kind, call);)
        frames--;
}

void acquire_memory(int arena)
{
    for (;;) {
        const int kind = below(kind_count);
        if (kinds[kind]->traits & BUDGETED && (kinds[kind]->rule == SCRATCH || below(2))) {
            acquire(arena, kind);
            return;
        }
    }
}

void acquire_queue(int arena)
{
    int kind = below(kind_count);
    while (kinds[kind]->rule != QUEUE)
        kind = below(kind_count);
    acquire(arena, kind);
}

void acquire_anything(int arena)
{
    acquire(arena, below(kind_count));
}

static void note_moved(int thing, int to)
{
    model_thing *moved = &model.things[thing];
    if (moved->rule == QUEUE) {
        model.arenas[moved->owner].named &= ~just(moved->queue);
        note_naming(to, moved->queue);
        model.arenas[to].named |= just(moved->queue);
        model.queues[moved->queue].is_shared = true;
    } else if (moved->rule == STEP || moved->rule == NOWAIT_STEP) {
        note_step_moved(moved->handle, to);
    }
    if (moved->is_kept)
        drop_thing(thing);
    else
        moved->owner = to;
}

/* Moves one thing, or with NONE all. */
static void move(int from, int to, int thing)
{
    const set things = thing == NONE ? things_of(just(from)) : just(thing);
    bool is_refused = from == to || has_failed(from) || has_failed(to);
    FOR_EACH(moved, things) {
        is_refused |= model.things[moved].kind->traits & CHOOSES_DEVICE ||
                      (model.things[moved].is_unbudgeted && room_in(to) < SIZE_MAX);
    }
    if (is_refused)
        return;
    if (room_in(to) < SIZE_MAX)
        FOR_EACH(arena, subtree(root_of(to)))
            unblock(queues_in(model.arenas[arena].pending_waits, arena), all_things());
    enter_tree_of(to);
    thing == NONE ? say("move_all(a%d, a%d)", from, to) : say("move(a%d, a%d, t%d)", from, to, thing);
    const gpuscope_status status =
        thing == NONE ? arena_move_all(handle_of(from), handle_of(to))
                      : arena_move(handle_of(from), handle_of(to), model.things[thing].handle);
    model.arenas[root_of(to)].homes |= model.arenas[root_of(from)].homes;
    note_new_queues(to, may_own_queues(from) | may_be_around(from) | may_own_queues(to) | may_be_around(to));
    model.arenas[to].threads |= just(model.thread);
    model.arenas[to].may_name |= may_own_queues(from) | may_be_around(from);
    model.arenas[root_of(to)].may_use_streams |= model.arenas[root_of(from)].may_use_streams;
    if (status != GPUSCOPE_OK) {
        CHECK(status == GPUSCOPE_OVER_BUDGET && room_in(to) < SIZE_MAX);
        arena_clear_error(handle_of(from));
        model.arenas[from].missed_a_call = false;
        return;
    }
    FOR_EACH(moved, things)
        note_moved(moved, to);
    if (thing == NONE) {
        /* Pending and kept children may go along. */
        pass_steps_on(just(from), NONE, true);
        add_waits(&model.arenas[to].pending_waits, model.arenas[from].pending_waits);
        add_waits(&model.arenas[to].collect_waits, model.arenas[from].collect_waits);
    }
}

void move_one(int arena)
{
    const int thing = any_of(live_things(0));
    if (thing != NONE && !model.things[thing].has_ambiguous_handle && !model.things[thing].graph)
        move(model.things[thing].owner, arena, thing);
}

void move_all(int arena)
{
    const int from = any_of(live_arenas());
    if (subtree(from) == just(from) && from != model.capture.arena)
        move(from, arena, NONE);
}

void detach_one(int arena)
{
    const int thing = any_of(live_things(0));
    if (thing == NONE)
        return;
    model_thing *detached = &model.things[thing];
    const bool is_step = detached->rule == STEP || detached->rule == NOWAIT_STEP,
               is_plain_buffer = detached->rule == BUFFER && !detached->kind->base_traits;
    if (!is_step && (!is_plain_buffer || detached->has_users || room_in(arena) < SIZE_MAX ||
                     model.arenas[arena].flags & GPUSCOPE_WAIT_FOR_BUFFERS))
        return;
    say("detach(a%d, t%d)", detached->owner, thing);
    CHECK_EQUAL(arena_detach(handle_of(detached->owner), detached->handle), GPUSCOPE_OK);
    if (is_step) {
        note_step_cancelled(detached->handle);
        drop_thing(thing);
        return;
    }
    say("cl_adopt_mem(a%d, t%d)", arena, thing);
    CHECK(arena_cl_adopt_mem(handle_of(arena), detached->handle));
    detached->owner = arena;
}
