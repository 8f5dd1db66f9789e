/* How resources leave a live arena: released early, detached, or all at once in a reset. */
#include "core.h"

static void index_clean_ups(gpuscope_arena *arena)
{
    gpuscope_list *at = &arena->records;
    for (size_t found = 0; found < arena->unindexed; found += is_unindexed(RECORD_AT(at)))
        at = at->prev;
    for (size_t left = arena->unindexed; left > 0; at = at->next) {
        gpuscope_record *record = RECORD_AT(at);
        if (!is_unindexed(record))
            continue;
        left--;
        if (record->owner) {
            gpuscope_index_add(record);
            arena->unindexed--;
        }
    }
}

gpuscope_record *gpuscope_find_owned(gpuscope_arena *arena, gpuscope_query query)
{
    index_clean_ups(arena);
    return gpuscope_index_owned(arena, query, 0);
}

gpuscope_status gpuscope_not_owned(const gpuscope_call *call, const void *handle)
{
    return gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the arena does not own %p, so it is left alone",
                          handle);
}

void gpuscope_take_out(gpuscope_arena *arena, gpuscope_record *record)
{
    gpuscope_weaken_use(arena, record);
    unlink_record(arena, record);
    if ((record->flags & (RECORD_SECONDARY | RECORD_INDEXED)) == (RECORD_SECONDARY | RECORD_INDEXED))
        gpuscope_index_remove(record);
    if (record->kind->traits & KIND_CHOICE && arena->own_device == ((gpuscope_choice *)record)->device)
        arena->own_device = ((gpuscope_choice *)record)->previous;
}

/* A fragment is under the same budgets, and nobody looks its records up. They must come newest first, which
 * is the order of the index's chains. */
static void break_off(gpuscope_arena *arena, gpuscope_record *record, gpuscope_arena *fragment)
{
    gpuscope_take_out(arena, record);
    if (record->owner)
        record->owner = fragment;
    link_oldest(fragment, record);
}

static gpuscope_arena *begin_fragment(const gpuscope_call *call, gpuscope_status *failure)
{
    if (!gpuscope_usable(call)) {
        *failure = gpuscope_status_of(call->arena);
        return NULL;
    }
    gpuscope_arena *fragment = gpuscope_new_arena(call->site, call->arena, true);
    if (!fragment)
        *failure = gpuscope_out_of_memory(call);
    return fragment;
}

typedef enum {
    RELEASE,
    PREPARE_ONLY,
    DETACH
} parting;

/* Why the record cannot be detached, or NULL. */
static const char *detach_obstacle(const gpuscope_record *record)
{
    const gpuscope_record *needs = record->needs;
    if (record->kind->traits & KIND_NO_DETACH)
        return "only an arena can release it";
    if (needs && needs->kind == &gpuscope_tie_kind)
        return "scopes are tied to it";
    if (record->users > 1 && (!record->kind->retain || record->flags & RECORD_POOLED))
        return "another resource depends on it";
    for (; needs; needs = needs->needs) {
        if (needs->flags & RECORD_POOLED)
            return "it is over scratch, which would be reused under it";
    }
    return NULL;
}

/* Hands the record's reference to the caller. Returns the record that stays for its dependents, if one does.
 * The world's lock is held. */
static gpuscope_record *disown(gpuscope_record *record)
{
    gpuscope_record *holder = record->flags & RECORD_PROXY ? record->needs : record;
    if (record->kind->traits & KIND_GATE)
        gpuscope_unwatch_gate(record);
    record->flags |= RECORD_FOREIGN | RECORD_PREPARED;
    holder->flags |= RECORD_FOREIGN;
    if (holder->flags & RECORD_COUNTED)
        gpuscope_count(holder, false);
    if (record->kind->retain && (holder != record || record->users > 1))
        return holder;
    holder->flags |= RECORD_NOT_OURS;
    if (record->flags & RECORD_INDEXED)
        gpuscope_index_remove(record);
    return NULL;
}

static gpuscope_status part_with(const gpuscope_call *call, gpuscope_query query, parting how)
{
    gpuscope_status status = GPUSCOPE_OK;
    gpuscope_arena *arena = call->arena, *fragment = begin_fragment(call, &status);
    if (!fragment)
        return status;
    gpuscope_record *stays = NULL;
    lock_both(arena);
    gpuscope_record *record = gpuscope_find_owned(arena, query);
    const gpuscope_kind *kind = record ? record->kind : NULL;
    const char *obstacle = record && how == DETACH ? detach_obstacle(record) : NULL;
    if (record && !obstacle) {
        break_off(arena, record, fragment);
        if (how == PREPARE_ONLY)
            record->flags |= RECORD_FOREIGN;
        if (how == DETACH)
            stays = disown(record);
    }
    unlock_both(arena);

    const gpuscope_call inner = {call->site, call->name, fragment, NULL};
    if (!record && !query.optional)
        gpuscope_not_owned(&inner, query.handle);
    else if (obstacle)
        gpuscope_raise(&inner, GPUSCOPE_INVALID, 0, "the %s %p cannot be detached: %s", kind->name,
                       query.handle, obstacle);
    else if (record && kind->traits & KIND_CHOICE)
        gpuscope_refresh(arena);
    else if (record && how == DETACH && record->flags & RECORD_POOLED)
        gpuscope_let_go(&inner, gpuscope_unpool(record));
    /* The caller gets one reference, and what depends on the handle keeps another. If there is no second one,
     * the caller gets the failure instead. */
    if (stays)
        kind->retain(&inner, stays->handle);
    return gpuscope_end_fragment(call, fragment, END_WAIT, true);
}

gpuscope_status gpuscope_release_match(const gpuscope_call *call, gpuscope_query query, bool prepare_only)
{
    return part_with(call, query, prepare_only ? PREPARE_ONLY : RELEASE);
}

gpuscope_status gpuscope_release(const char *site, gpuscope_arena *arena, const void *handle)
{
    return part_with(GPUSCOPE_CALL("arena_release"), (gpuscope_query){.handle = handle}, RELEASE);
}

gpuscope_status gpuscope_detach(const char *site, gpuscope_arena *arena, const void *handle)
{
    return part_with(GPUSCOPE_CALL("arena_detach"), (gpuscope_query){.handle = handle}, DETACH);
}

/* Gives the fragment every child that no thread is ending. False if a walk is in the way. Both locks are
 * held. */
static bool break_off_children(gpuscope_arena *arena, gpuscope_arena *fragment)
{
    if (fragment->pins > 0)
        return false;
    LIST_FOR_EACH (at, &arena->children) {
        if (CONTAINER_OF(at, gpuscope_arena, sibling)->pins > 0)
            return false;
    }
    for (gpuscope_list *at = arena->children.next, *next; at != &arena->children; at = next) {
        next = at->next;
        gpuscope_arena *child = CONTAINER_OF(at, gpuscope_arena, sibling);
        if (child->state == ARENA_ENDING)
            continue;
        list_remove(at);
        list_add_newest(&fragment->children, at);
        child->parent = fragment;
    }
    list_splice(&fragment->pending, &arena->pending);
    list_splice(&fragment->kept, &arena->kept);
    fragment->pending_count = arena->pending_count;
    fragment->pending_bytes = arena->pending_bytes;
    arena->pending_count = arena->pending_bytes = 0;
    return true;
}

gpuscope_status gpuscope_reset(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_reset");
    gpuscope_status status = GPUSCOPE_OK;
    gpuscope_arena *fragment = begin_fragment(call, &status);
    if (!fragment)
        return status;
    lock_both(arena);
    for (unsigned rounds = 0; !break_off_children(arena, fragment); lock_both(arena)) {
        unlock_both(arena);
        gpuscope_pause(&rounds);
    }
    while (!list_empty(&arena->records))
        break_off(arena, RECORD_AT(arena->records.prev), fragment);
    list_splice(&fragment->guests, &arena->guests);
    LIST_FOR_EACH (at, &arena->uses) {
        gpuscope_use *use = CONTAINER_OF(at, gpuscope_use, in_arena);
        use->lent = false;
        use->synced = 0;
    }
    fragment->spare_slot = arena->spare_slot;
    fragment->spare_slot_kind = arena->spare_slot_kind;
    arena->spare_slot = NULL;

    arena->own_device = -1;
    fragment->untold = gpuscope_take_untold(arena);
    unlock_both(arena);

    gpuscope_clear_error(arena);
    status = gpuscope_end_fragment(call, fragment, END_WAIT, false);
    /* Not before: the fragment relies on the arena's queues. */
    mutex_lock(&arena->lock);
    if (list_empty(&arena->records) && list_empty(&arena->children))
        arena->relies = false;
    mutex_unlock(&arena->lock);
    gpuscope_reap_guests(call, arena);
    if (arena->device >= 0)
        gpuscope_refresh(arena);
    return status;
}
