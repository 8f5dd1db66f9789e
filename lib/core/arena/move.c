/* Gives resources to another arena. */
#include "core.h"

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
            gpuscope_take_out(from, RECORD_AT(at));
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
