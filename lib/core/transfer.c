/* How resources leave a live arena: released early, detached, moved, or all at once in a reset. */
#include "core.h"

static void lock_both(gpuscope_arena *arena)
{
    mutex_lock(&world.lock);
    mutex_lock(&arena->lock);
}

static void unlock_both(gpuscope_arena *arena)
{
    mutex_unlock(&arena->lock);
    mutex_unlock(&world.lock);
}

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

/* The world's lock and the arena's are held. */
static void take_out(gpuscope_arena *arena, gpuscope_record *record)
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
    take_out(arena, record);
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

/* Makes the queues that a moved resource may be in use on the destination's own. */
static bool carry_queues(const gpuscope_call *call, gpuscope_arena *to, gpuscope_cursor queues,
                         const gpuscope_domain *domain, bool has_scratch)
{
    bool carried = true;
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));) {
        if (!carried || !gpuscope_reaches(queue, domain))
            continue;
        const gpuscope_use *old = queues.set == QUEUES_OWN ? use_at(&queues) : NULL;
        mutex_lock(queues.lock);
        /* An owned queue is waited for when it goes, so it need not be kept any longer. A foreign one that
         * cannot be retained is kept only for scratch, since its owner expects to be rid of it. */
        const bool can_keep = has_scratch || !(queue->record.flags & RECORD_NOT_OURS);
        const bool borrowed = can_keep && old && old->holds > 0 && queue->record.flags & RECORD_FOREIGN &&
                              gpuscope_try_hold(&queue->record);
        mutex_unlock(queues.lock);
        gpuscope_use *use = gpuscope_add_use(call, to, queue, borrowed ? USE_BORROWED : USE_WEAK);
        if (borrowed)
            gpuscope_let_go(call, &queue->record);
        carried = use != NULL;
        if (use && has_scratch && old && old->lent)
            gpuscope_receive_scratch(call, use, old->arena->lent_until);
    }
    return carried;
}

/* What is about to move. */
typedef struct {
    gpuscope_domain *domain; /* held; NULL is every domain */
    bool needs_queues, needs_lineage, has_scratch;
} luggage;

static void pack(luggage *packed, const gpuscope_record *record)
{
    packed->needs_queues |= (record->kind->needs & ~(unsigned)NEED_QUIET) != 0;
    packed->needs_lineage |= (record->kind->needs & NEED_LINEAGE) != 0;
    packed->has_scratch |= record->flags & RECORD_POOLED || record->kind->needs & NEED_JOIN;
}

static bool carry(const gpuscope_call *call, gpuscope_arena *to, const luggage *packed)
{
    gpuscope_arena *from = call->arena;
    bool carried = !packed->needs_queues || carry_queues(call, to, gpuscope_queues_of(from, QUEUES_OWN),
                                                         packed->domain, packed->has_scratch);
    for (gpuscope_arena *above = from->above; carried && packed->needs_lineage && above; above = above->above)
        carried = carry_queues(call, to, gpuscope_queues_of(above, QUEUES_DIRECT), NULL, false);
    return carried;
}

/* The world's lock and the destination's are held. */
static void put_in(gpuscope_arena *to, gpuscope_record *record)
{
    record->owner = to;
    if (record->flags & RECORD_SECONDARY && !is_unindexed(record))
        gpuscope_index_add(record);
    link_record(to, record);
    gpuscope_queue *queue = queue_kept_by(record);
    gpuscope_use *use = queue ? gpuscope_find_use(to, queue) : NULL;
    if (use)
        gpuscope_strengthen_use(use);
    if (record->kind->traits & KIND_CHOICE) {
        ((gpuscope_choice *)record)->previous = to->own_device;
        to->own_device = ((gpuscope_choice *)record)->device;
    }
}

/* Moves the record of `handle`, or with NULL every record that the arena owns. */
static gpuscope_status move(const gpuscope_call *call, gpuscope_arena *to, const gpuscope_query *query)
{
    gpuscope_arena *from = call->arena;
    gpuscope_list moving;
    list_init(&moving);
    lock_both(from);
    gpuscope_record *only = query ? gpuscope_find_owned(from, *query) : NULL;
    gpuscope_list *const first = only ? &only->link : from->records.prev;
    const gpuscope_list *const end = only ? only->link.prev : query ? first : &from->records;
    size_t bytes = 0;
    bool inherited = false;
    for (gpuscope_list *at = first; at != end; at = at->prev) {
        bytes += RECORD_AT(at)->owner ? bytes_of(RECORD_AT(at)) : 0;
        inherited |= RECORD_AT(at)->kind->traits & KIND_CHOICE || queue_kept_by(RECORD_AT(at));
    }
    gpuscope_refund(from, bytes);
    const gpuscope_arena *refused = gpuscope_charge(to, bytes, false);
    if (refused)
        gpuscope_charge(from, bytes, true);
    for (gpuscope_list *at = first, *next; !refused && at != end; at = next) {
        next = at->prev;
        if (RECORD_AT(at)->owner) {
            take_out(from, RECORD_AT(at));
            list_add_oldest(&moving, at);
        }
    }
    if (!query && !refused)
        from->own_device = -1;
    mutex_unlock(&from->lock);
    mutex_lock(&to->lock);
    while (!list_empty(&moving)) {
        gpuscope_record *record = RECORD_AT(moving.next);
        list_remove(&record->link);
        put_in(to, record);
    }
    unlock_both(to);

    if (query && !only)
        return gpuscope_not_owned(call, query->handle);
    if (refused)
        return gpuscope_over_budget(call, refused, bytes);
    if (inherited) {
        gpuscope_refresh(from);
        gpuscope_refresh(to);
    }
    return GPUSCOPE_OK;
}

static gpuscope_status check_ends(const gpuscope_call *call, const gpuscope_arena *to)
{
    if (!gpuscope_usable(call))
        return gpuscope_status_of(call->arena);
    if (is_real(to) && !to->closed)
        return GPUSCOPE_OK;
    const bool never_began = to && !is_real(to) && !gpuscope_is_inherited(to);
    return gpuscope_raise(call, never_began ? GPUSCOPE_OUT_OF_MEMORY : GPUSCOPE_INVALID, 0,
                          "the destination is not a live arena");
}

gpuscope_status gpuscope_move(const char *site, gpuscope_arena *arena, gpuscope_arena *to, const void *handle)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_move");
    const gpuscope_query query = {.handle = handle};
    const gpuscope_status status = check_ends(call, to);
    if (status != GPUSCOPE_OK)
        return status;
    luggage packed = {0};
    lock_both(arena);
    gpuscope_record *record = gpuscope_find_owned(arena, query);
    if (record)
        pack(&packed, record);
    if (packed.needs_queues && (packed.domain = domain_of(record)))
        hold_again(&packed.domain->record);
    unlock_both(arena);
    const bool carried = carry(call, to, &packed);
    gpuscope_let_go(call, packed.domain ? &packed.domain->record : NULL);
    return carried ? move(call, to, &query) : GPUSCOPE_OUT_OF_MEMORY;
}

gpuscope_status gpuscope_move_all(const char *site, gpuscope_arena *arena, gpuscope_arena *to)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_move_all");
    const gpuscope_status status = gpuscope_ready(call) ? check_ends(call, to) : gpuscope_status_of(arena);
    if (status != GPUSCOPE_OK)
        return status;
    luggage packed = {0};
    const char *live_child = NULL;
    mutex_lock(&arena->lock);
    LIST_FOR_EACH (at, &arena->records)
        pack(&packed, RECORD_AT(at));
    LIST_FOR_EACH (at, &arena->children) {
        const gpuscope_arena *child = CONTAINER_OF(at, gpuscope_arena, sibling);
        if (child->state == ARENA_LIVE && child != to)
            live_child = child->site ? child->site : "?";
    }
    mutex_unlock(&arena->lock);
    if (live_child)
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0,
                              "the child arena from %s is live and would stay behind: end it, or begin it "
                              "under the destination",
                              live_child);
    return carry(call, to, &packed) ? move(call, to, NULL) : GPUSCOPE_OUT_OF_MEMORY;
}
