/* Ends and releases that only give scratch back to its pool. */
#include "warm.h"
#include "lot.h"
#include "pool/tail.h"
#include "retire.h"

/* Whether a record of the pool can go back as it is. */
static inline bool is_simple(const gpuscope_record *record)
{
    const unsigned harmless = RECORD_CONFINED | RECORD_INDEXED | RECORD_COUNTED | RECORD_WAITS;
    return (record->flags & ~harmless) == RECORD_POOLED && record->users == 1;
}

static inline void after_return(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *home,
                                const gpuscope_return *returning)
{
    if (returning->has_surplus) {
        gpuscope_shed(call, &home->pool, gpuscope_free_block, scope);
        leave(&home->sync);
    }
    if (returning->frees_home)
        gpuscope_let_go(call, &home->record);
}

/* A view holds an object without locking its owner. The scope is locked, since unfolding adds a record. */
static inline bool has_only_simple(const gpuscope_scope *scope)
{
    for (gpuscope_list *at = scope->records.next; scope->has_objects && at != &scope->records;
         at = at->next) {
        if (!is_simple(RECORD_AT(at)))
            return false;
    }
    return true;
}

/* Claims the scope, if it has no children, and is still folded on that pool or with NULL has nothing. */
static inline bool claim_folded(gpuscope_scope *scope, const gpuscope_pool *pool)
{
    lock_folded(scope);
    const bool is_claimed = scope->state == SCOPE_LIVE && scope->slot->pool == pool && !scope->tree.lanes &&
                            list_empty(&scope->tree.lane.children) && scope->pending.count_of_children == 0 &&
                            (pool ? scope->is_folded && has_only_simple(scope) : is_blank(scope));
    if (is_claimed) {
        PUBLISH(scope->slot->pool, NULL);
        PUBLISH(scope->is_folded, false);
        set_ending(scope);
    }
    unlock_scope(scope);
    return is_claimed;
}

static inline bool return_tail(gpuscope_scope *scope, gpuscope_pool *pool)
{
    gpuscope_record *lot = RECORD_AT(scope->records.next);
    lock(&pool->lock, RANK_POOL);
    const bool is_back = give_back_tail(pool, &lot->block, clock_now());
    unlock(&pool->lock);
    if (is_back) {
        list_init(&scope->records);
        scope->lots[0] = NULL;
        give_cell(&scope->spares, lot);
    }
    return is_back;
}

static void return_all(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *home)
{
    gpuscope_return returning;
    init_return(&returning, clock_now());
    returning.ends_step = is_outermost_lender(scope);
    list_splice(&returning.blocks, &scope->records);
    LIST_FOR_EACH (at, &returning.blocks)
        disown_block(RECORD_AT(at));
    forget_lots(scope);

    gpuscope_return_blocks(call, &home->pool, &returning);
    give_cells_of(&returning, &scope->spares);
    if (!list_empty(&returning.tainted))
        gpuscope_leave_tainted(call, scope, &home->pool, &returning);
    after_return(call, scope, home, &returning);
}

gpuscope_warm_end gpuscope_end_warm(const gpuscope_call *call, gpuscope_scope *scope, bool may_block)
{
    gpuscope_pool *pool = scope->slot->pool;
    if (!pool)
        return scope->tree.parent && claim_folded(scope, NULL) ? WARM_EMPTIED : WARM_UNCLAIMED;
    gpuscope_known_queue *home = known_of(pool->home);
    /* A return can have to free slabs, or end the queue. */
    if (!may_block || !scope->is_folded || may_have_queue_around(scope, home) ||
        is_capturing(call, &home->sync))
        return WARM_UNCLAIMED;
    if (!claim_folded(scope, pool))
        return WARM_UNCLAIMED;
    if (return_tail(scope, pool))
        return WARM_EMPTIED;
    return_all(call, scope, home);
    return is_blank(scope) ? WARM_EMPTIED : WARM_CLAIMED;
}

static bool can_return(const gpuscope_record *record, const gpuscope_pool *pool)
{
    return is_simple(record) && record->block.from->pool == pool &&
           !(record->kind->traits & KIND_HOST_TOUCHES);
}

/* The scope is locked. */
static inline bool return_carved(gpuscope_scope *scope, gpuscope_pool *pool, const void *handle,
                                 gpuscope_return *returning)
{
    for (size_t i = 0; i < RECENT_LOTS; i++) {
        gpuscope_lot *lot = scope->lots[i];
        if (!lot || !can_return(record_of(lot->block), pool))
            continue;
        lock_pool(pool);
        const size_t size = gpuscope_return_piece(lot, handle, true, returning);
        unlock_pool(pool);
        if (size == 0)
            continue;
        if (scope->meter)
            gpuscope_refund(scope, size);
        returning->frees_home = lot->block->size == 0 && gpuscope_drop_lot(scope, lot);
        return true;
    }
    return false;
}

static bool return_any(const gpuscope_call *call, gpuscope_scope *scope, uint64_t version,
                       gpuscope_pool *pool, const void *handle, gpuscope_return *returning)
{
    lock_both(scope);
    gpuscope_record *record = gpuscope_find_owned(scope, (gpuscope_query){.handle = handle}, ANY_RECORD);
    const bool is_back =
        scope->uses.version == version && (record ? can_return(record, pool) && !is_lot(record)
                                                  : return_carved(scope, pool, handle, returning));
    if (is_back && record) {
        gpuscope_take_out(scope, record);
        list_add_newest(&returning->blocks, &record->link);
        disown_block(record);
    }
    unlock_both(scope);
    if (is_back && record)
        gpuscope_return_blocks(call, pool, returning);
    return is_back;
}

static inline bool has_only_home(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *home)
{
    return !(scope->tree.namer && gpuscope_has_queue_around(scope, home)) && !is_capturing(call, &home->sync);
}

/* Leaves the cursor open. */
static inline bool release_at_cursor(const gpuscope_call *call, gpuscope_scope *scope, const void *handle)
{
    gpuscope_pool *pool = scope->releases_at_cursor ? scope->slot->pool : NULL;
    if (!pool || !has_only_home(call, scope, known_of(pool->home)))
        return false;
    gpuscope_return returning;
    init_return(&returning, clock_now());
    lock(&pool->lock, RANK_POOL);
    const gpuscope_cursor_of_pool *cursor = &pool->cursor;
    const bool is_back = cursor->ticket.taker == call->arena && cursor->ticket.may_release &&
                         cursor->split_lot &&
                         gpuscope_return_piece(cursor->split_lot, handle, false, &returning) > 0;
    unlock(&pool->lock);
    if (is_back)
        after_return(call, scope, known_of(pool->home), &returning);
    return is_back;
}

bool gpuscope_release_warm(const gpuscope_call *call, gpuscope_scope *scope, const void *handle)
{
    if (!(scope->tree.marks & MARK_LENDS) || scope->state != SCOPE_LIVE ||
        (scope->tree.has_had_children && scope->uses.pulled != gpuscope_deep_version.time))
        return false;
    if (release_at_cursor(call, scope, handle))
        return true;
    lock_scope(scope);
    gpuscope_known_queue *home = sole_queue(scope);
    const uint64_t version = scope->uses.version;
    unlock_scope(scope);
    if (!home || !has_only_home(call, scope, home))
        return false;

    gpuscope_return returning;
    init_return(&returning, clock_now());
    lock_scope(scope);
    /* Anything newer than the lots might be a clean-up with the same handle. */
    bool is_back = scope->uses.version == version && !list_empty(&scope->records) &&
                   is_open_lot(RECORD_AT(scope->records.prev)) &&
                   return_carved(scope, &home->pool, handle, &returning);
    unlock_scope(scope);
    is_back = is_back || return_any(call, scope, version, &home->pool, handle, &returning);
    if (is_back)
        after_return(call, scope, home, &returning);
    return is_back;
}
