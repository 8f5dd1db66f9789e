/* Arenas that have ended while their contents could not go yet. */
#include "core.h"

enum {
    /* So that the pending limit also bounds the number of fences and records. */
    LEAST_WEIGHT = 64 << 10
};

size_t gpuscope_weigh(gpuscope_arena *arena)
{
    size_t bytes = 0;
    for (gpuscope_arena *at = arena; at; at = gpuscope_walk(arena, at, true))
        bytes += at->bytes > LEAST_WEIGHT ? at->bytes : LEAST_WEIGHT;
    return bytes;
}

size_t gpuscope_bytes_on(const gpuscope_device *device, gpuscope_arena *top)
{
    size_t bytes = 0;
    for (gpuscope_arena *arena = top; arena; arena = gpuscope_walk(top, arena, true)) {
        LIST_FOR_EACH (at, &arena->records) {
            const gpuscope_domain *domain = domain_of(RECORD_AT(at));
            bytes += !device || (domain && domain->device == device) ? bytes_of(RECORD_AT(at)) : 0;
        }
    }
    return bytes;
}

void gpuscope_pend(gpuscope_arena *arena, bool oldest)
{
    gpuscope_arena *parent = arena->parent;
    void (*const add)(gpuscope_list *, gpuscope_list *) = oldest ? list_add_oldest : list_add_newest;
    gpuscope_leave_untold(parent, gpuscope_take_untold(arena));
    arena->weight = awaits_graph(arena) ? 0 : gpuscope_weigh(arena);
    lock_both(parent);
    add(awaits_graph(arena) ? &parent->kept : &parent->pending, &arena->in_parent);
    add(&world.pending, &arena->in_world);
    parent->pending_count += !awaits_graph(arena);
    parent->pending_bytes += arena->weight;
    arena->ender = 0;
    arena->state = ARENA_PENDING;
    unlock_both(parent);
}

/* The world's lock and the parent's are held. */
static void unpend(gpuscope_arena *arena)
{
    list_remove(&arena->in_parent);
    list_remove(&arena->in_world);
    arena->parent->pending_count -= !awaits_graph(arena);
    arena->parent->pending_bytes -= arena->weight;
    arena->ender = this_thread();
    arena->state = ARENA_ENDING;
}

gpuscope_arena *gpuscope_claim_oldest(gpuscope_arena *parent, const gpuscope_list *list, size_t least_bytes)
{
    gpuscope_arena *child = NULL;
    lock_both(parent);
    if (!list_empty(list) && parent->pending_bytes >= least_bytes) {
        child = CONTAINER_OF(list->next, gpuscope_arena, in_parent);
        unpend(child);
    }
    unlock_both(parent);
    return child;
}

void gpuscope_reap_guests(const gpuscope_call *call, gpuscope_arena *arena)
{
    mutex_lock(&arena->lock);
    const bool has_guests = !list_empty(&arena->guests);
    mutex_unlock(&arena->lock);
    gpuscope_arena *fragment = has_guests ? gpuscope_new_arena(call->site, arena, true) : NULL;
    if (!fragment)
        return;
    mutex_lock(&arena->lock);
    list_splice(&fragment->records, &arena->guests);
    mutex_unlock(&arena->lock);
    gpuscope_end_fragment(call, fragment, END_ASYNC, false);
}

gpuscope_status gpuscope_collect(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_collect");
    if (!gpuscope_usable(call))
        return gpuscope_status_of(arena);
    gpuscope_reap_guests(call, arena);
    mutex_lock(&arena->lock);
    size_t count = arena->pending_count;
    mutex_unlock(&arena->lock);
    gpuscope_status status = GPUSCOPE_OK;
    /* Each that is not ready goes to the back, so one round keeps their order. */
    for (gpuscope_arena *child; count > 0 && (child = gpuscope_claim_oldest(arena, &arena->pending, 0));
         count--) {
        if (!gpuscope_complete(call, child, END_COLLECT, false, &status))
            gpuscope_pend(child, false);
    }
    return status;
}

void gpuscope_limit_pending(const gpuscope_call *call, gpuscope_arena *parent, size_t bytes)
{
    gpuscope_status status = GPUSCOPE_OK;
    gpuscope_arena *child;
    while ((child = gpuscope_claim_oldest(parent, &parent->pending, 0)) && !child->needs_patience &&
           gpuscope_complete(call, child, END_ASYNC, false, &status)) {
    }
    if (child)
        gpuscope_pend(child, true);

    const size_t limit = gpuscope_settings_of(parent).pending_limit, room = bytes < limit ? limit - bytes : 0;
    /* If some gate is always closed, those whose fences have passed must go regardless, or memory has no
     * bound. */
    while (room < SIZE_MAX && (child = gpuscope_claim_oldest(parent, &parent->pending, room + 1))) {
        if (!gpuscope_complete(call, child, END_WAIT, false, &status) &&
            !gpuscope_complete(call, child, END_COLLECT, true, &status)) {
            gpuscope_pend(child, true);
            break;
        }
    }
}

static bool is_under(const gpuscope_arena *arena, const gpuscope_arena *meter)
{
    const gpuscope_arena *over = arena->meter;
    while (over && over != meter)
        over = over->outer_meter;
    return over == meter;
}

void gpuscope_complete_all(const gpuscope_call *call, const gpuscope_arena *meter,
                           const gpuscope_device *device)
{
    size_t count = 0;
    mutex_lock(&world.lock);
    LIST_FOR_EACH (at, &world.pending)
        count++;
    for (; count > 0 && !list_empty(&world.pending); count--) {
        gpuscope_arena *arena = CONTAINER_OF(world.pending.next, gpuscope_arena, in_world);
        if (awaits_graph(arena) || !is_under(arena, meter) || gpuscope_bytes_on(device, arena) == 0) {
            list_remove(&arena->in_world);
            list_add_newest(&world.pending, &arena->in_world);
            continue;
        }
        mutex_lock(&arena->parent->lock);
        unpend(arena);
        mutex_unlock(&arena->parent->lock);
        mutex_unlock(&world.lock);
        gpuscope_status status = GPUSCOPE_OK;
        if (!gpuscope_complete(call, arena, END_WAIT, false, &status))
            gpuscope_pend(arena, false);
        mutex_lock(&world.lock);
    }
    mutex_unlock(&world.lock);
}

static void end_tied(const gpuscope_call *call, gpuscope_record *tie)
{
    gpuscope_arena *tied = tie->handle;
    gpuscope_status status = GPUSCOPE_OK;
    tied->ender = this_thread();
    /* It has no ancestors left whose queues its clean-ups could wait for. The tie's own wait stands in. */
    const gpuscope_domain *domain = domain_of(tie);
    for (gpuscope_arena *at = tied; at && domain && domain->failed > domain->done;
         at = gpuscope_walk(tied, at, true))
        at->unsafe = true;
    tied->state = ARENA_ENDING;
    if (!gpuscope_complete(&(gpuscope_call){call->site, call->name, tied, NULL}, tied, END_WAIT, false,
                           &status))
        gpuscope_pend(tied, false);
    gpuscope_leave_untold(call->arena, status);
}

const gpuscope_kind gpuscope_tie_kind = {"tied scope", .needs = NEED_DOMAIN,
                                         .traits = KIND_CLEAN_UP | KIND_SAFE_IN_USE, .release = end_tied};

gpuscope_status gpuscope_tie(const gpuscope_call *call, gpuscope_record *record)
{
    for (gpuscope_arena *child; (child = gpuscope_claim_oldest(call->arena, &call->arena->kept, 0));) {
        gpuscope_record *tie = gpuscope_new_cell(NULL);
        if (!tie) {
            gpuscope_pend(child, true);
            return gpuscope_out_of_memory(call);
        }
        gpuscope_make_root(child);
        /* The tie goes into the record's chain of needs, so it is released right after it, whoever does that.
         */
        mutex_lock(&world.lock);
        child->state = ARENA_NESTED;
        *tie = (gpuscope_record){.cell = tie->cell,
                                 .users = 1,
                                 .kind = &gpuscope_tie_kind,
                                 .handle = child,
                                 .site = call->site,
                                 .needs = record->needs};
        record->needs = tie;
        mutex_unlock(&world.lock);
    }
    return GPUSCOPE_OK;
}
