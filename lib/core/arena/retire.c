/* Releases records, newest first, or leaves them pending with their domain. */
#include "retire.h"
#include "base/observer.h"
#include "lot.h"

enum {
    /* Beside flags of records. */
    TAINT_OF_ROOT = 1 << 16, /* a root left the block to a graph */
    TAINT_UNSETTLED = 1 << 17
};

void gpuscope_take_out(gpuscope_scope *scope, gpuscope_record *record)
{
    gpuscope_known_queue *queue = queue_kept_by(record);
    gpuscope_use *use =
        queue && (record->owner || !record->kind->backend) ? find_use(scope, queue->sync.key) : NULL;
    if (use && use->holds > 0)
        use->holds--;
    if (is_lot(record))
        stop_adding_to(scope, lot_of(&record->block));
    if (record->owner && scope->meter)
        gpuscope_refund(scope, bytes_of(record));
    if ((record->flags & (RECORD_SECONDARY | RECORD_INDEXED)) == (RECORD_SECONDARY | RECORD_INDEXED))
        gpuscope_index_remove(record);
    list_remove(&record->link);
    PUBLISH(record->owner, NULL);
}

static void take_out(gpuscope_retirement *retirement, gpuscope_record *record)
{
    gpuscope_scope *owner = record->owner;
    if (!owner) {
        list_remove(&record->link);
    } else if (record->flags & RECORD_SECONDARY || gpuscope_the_checker) {
        lock_both(owner);
        gpuscope_take_out(owner, record);
        unlock_both(owner);
    } else {
        gpuscope_take_out(owner, record);
    }
    gpuscope_known_queue *home = record->kind->traits & KIND_QUEUE ? NULL : home_of(record);
    if (home)
        advance_to(&home->active, retirement->since);
    /* If the queue is pending, this root may be the last to let go of it. */
    if (home && home->sync.domain->backlog.count > 0 && retirement->ends_root)
        home->sync.domain->group->last_root = retirement->root;
}

static void touch(gpuscope_retirement *retirement, const gpuscope_domain *domain)
{
    retirement->touched_many |= retirement->touched && retirement->touched != domain->group;
    retirement->touched = domain->group;
}

static void pend(gpuscope_retirement *retirement, gpuscope_record *record, uint64_t time)
{
    gpuscope_known_domain *domain = known_domain_of(record);
    gpuscope_group *group = domain->sync.group;
    /* Nothing that is tied to a graph may wait on the list, so the graph goes on without it. */
    if (record->kind->traits & KIND_GRAPH) {
        gpuscope_record *graph = record->needs;
        record->needs = hold_again(&domain->record);
        gpuscope_drop_hold(&retirement->call, graph);
    }
    gpuscope_drop_extras(&retirement->call, record);
    group->last_root = retirement->root;
    count_pending(record, 1);
    touch(retirement, &domain->sync);
    gpuscope_pend(&domain->sync, &record->entry, time);
}

/* Leaves a record to its other users. The last of them releases it. */
static void park(gpuscope_retirement *retirement, gpuscope_record *record)
{
    gpuscope_known_domain *domain = known_domain_of(record);
    take_out(retirement, record);
    if (domain)
        advance_to(&domain->parked, later_of(retirement->since, retirement->joined));
    /* The wait after a failed user event is for the end that failed it. */
    if (record->kind->traits & KIND_USER_EVENT)
        record->flags &= (uint16_t)~RECORD_WAITS;
    record->flags |= RECORD_PARKED;
    gpuscope_drop_hold(&retirement->call, record);
}

/* For a block that was evicted. Unless `is_exposed`, its home has done its work, or need not have. As
 * gpuscope_unpool. */
static gpuscope_record *make_plain(gpuscope_record *block, bool is_exposed, bool is_out)
{
    const uint16_t flags = block->flags & (uint16_t)~RECORD_CONFINED;
    block->flags = flags | RECORD_PREPARED | (is_exposed ? 0 : RECORD_CONFINED);
    block->site = "the pool";
    gpuscope_record *home = gpuscope_unpool(block, is_out);
    block->users += block->users == 0;
    return home;
}

static void add_evicted(const gpuscope_call *call, gpuscope_block *evicted, bool rests, void *is_lost)
{
    make_plain(record_of(evicted), rests || *(bool *)is_lost, false);
    list_add_newest(((gpuscope_outcome *)call->outcome)->records, &evicted->link);
}

/* Those of a scope that is ending, which no other thread touches. Else NULL. */
static gpuscope_spares *spares_of(const gpuscope_retirement *retirement)
{
    gpuscope_scope *scope = retirement->scope;
    return scope && retirement->outcome.records == &scope->records ? &scope->spares : NULL;
}

/* Makes plain memory of the tainted slabs that a return has emptied. */
static void add_tainted(gpuscope_retirement *retirement, gpuscope_pool *pool, gpuscope_return *returning)
{
    /* Their other blocks may have come back after a pending scope ended. */
    const uint64_t returned = gpuscope_facts_of_pool(pool).returned;
    if (returned > retirement->since)
        gpuscope_move_since(retirement, returned);
    for (gpuscope_list *at; (at = list_pop(&returning->tainted));) {
        gpuscope_record *slab = RECORD_AT(at);
        const uint64_t taint = slab->block.time;
        returning->frees_home |= make_plain(slab, true, true) != NULL;
        slab->flags |= (uint16_t)(taint & (RECORD_UNDER_LEAK | RECORD_KEPT));
        if (taint & TAINT_UNSETTLED)
            slab->flags &= (uint16_t)~RECORD_PREPARED;
        if (taint & TAINT_OF_ROOT && !retirement->is_in_capture && !retirement->is_final)
            pend(retirement, slab, NEVER);
        else
            list_add_newest(retirement->outcome.records, &slab->link);
    }
}

/* Returns the run of newest records that are like this block. With a taint, it is a lot, and is not reused.
 */
static void return_blocks(gpuscope_retirement *retirement, gpuscope_record *block, unsigned taint)
{
    gpuscope_list *const records = retirement->outcome.records;
    gpuscope_pool *const pool = block->block.from->pool;
    gpuscope_record *const home = &known_of(pool->home)->record;
    gpuscope_scope *const owner = block->owner, *const scope = retirement->scope;
    const unsigned flags = block->flags;
    gpuscope_return returning;
    init_return(&returning, later_of(retirement->since, retirement->joined));
    returning.rests = retirement->rests || flags & RECORD_PARKED || (scope && scope->uses.took_settled);
    returning.limit = retirement->limit;
    returning.taint = taint;
    returning.ends_step = retirement->is_whole && is_outermost_lender(scope);
    size_t bytes = 0;
    do {
        list_remove(&block->link);
        list_add_newest(&returning.blocks, &block->link);
        bytes += block->size;
        returning.host_touches |= (block->kind->traits & KIND_HOST_TOUCHES) != 0;
        if (is_lot(block))
            gpuscope_forget_lot(owner, block);
        if (flags & (RECORD_EXTRAS | RECORD_KEPT | RECORD_PARKED)) {
            gpuscope_drop_extras(&retirement->call, block);
            block->flags &= (uint16_t) ~(RECORD_KEPT | RECORD_PARKED);
        }
        disown_block(block);
        block = list_empty(records) || taint ? NULL : RECORD_AT(records->prev);
    } while (block && block->flags == flags && block->users == 1 && block->owner == owner &&
             block->block.from->pool == pool);
    if (owner && owner->meter)
        gpuscope_refund(owner, bytes);
    gpuscope_return_blocks(&retirement->call, pool, &returning);
    give_cells_of(&returning, spares_of(retirement));

    gpuscope_list *const older = records->prev;
    if (!list_empty(&returning.tainted))
        add_tainted(retirement, pool, &returning);
    /* A queue that goes with the scope takes all of its pool along. */
    if (returning.has_surplus && scope && !(flags & RECORD_PARKED) && retirement->patience == WAIT_FINISH &&
        !retirement->is_in_capture && !(retirement->is_whole && home->users == 1))
        gpuscope_shed(&retirement->call, pool, add_evicted, &(bool){false});
    if (returning.has_surplus)
        leave(pool->home);
    if (returning.frees_home && !drop_unless_last(home))
        list_add_oldest(older, &home->link);
}

/* Whether a later release depends on the work of a foreign queue that is about to become unknown. */
static bool is_relied_on(gpuscope_retirement *retirement, gpuscope_known_queue *queue)
{
    gpuscope_known_domain *domain = known_domain_of(&queue->record);
    const bool is_own_reliance =
        retirement->is_whole && gpuscope_flags_in(retirement->scope, queue) & USE_RELIED;
    /* A wait for the device covers the domain's own queues, known or not. */
    lock_records();
    const bool is_exposed = domain->sync.group->exposed > domain->covered || gpuscope_exposed_to_all > 0;
    const bool counts_on_device = domain->covered > 0;
    gpuscope_unlock_records();
    /* Beside a capture, an ancestor that is about to end waits for its own streams instead. */
    if (counts_on_device && retirement->ends_descendant &&
        gpuscope_capture_anywhere(retirement) == CAPTURE_ACTIVE)
        return true;
    return queue->reliers > is_own_reliance || (queue->pool.watchers > 0 && !retirement->is_final) ||
           is_exposed || !is_done(&queue->sync, queue->tied) ||
           (!domain->sync.backend->finish_domain && domain->sync.backlog.count > 0);
}

/* A foreign queue that is known for one scope at a time cannot keep its own count of released buffers. */
static bool carries_too_much(const gpuscope_retirement *retirement, gpuscope_queue *queue)
{
    const size_t bytes = retirement->root ? gpuscope_released_in_use(queue) : 0;
    if (bytes == 0 || atomic_fetch_add(&retirement->root->carried, bytes) < retirement->limit)
        return false;
    retirement->root->carried = 0;
    return true;
}

static bool must_be_idle(const gpuscope_known_queue *known)
{
    return known->sync.release_hides_work && known->record.flags & RECORD_FOREIGN;
}

/* The program's work on it may be behind a user event, so it stays pending while it is busy. But an end that
 * has waited for it already waits again: a slow fence must not keep the queue's context past that end. */
static gpuscope_patience patience_until_idle(const gpuscope_retirement *retirement,
                                             const gpuscope_queue *queue)
{
    if (retirement->is_final)
        return WAIT_BLOCK;
    return retirement->patience == WAIT_FINISH && is_done(queue, retirement->began) ? WAIT_UNLESS_GATED
                                                                                    : WAIT_PROBE;
}

static gpuscope_verdict settle_queue(gpuscope_retirement *retirement, gpuscope_known_queue *known,
                                     uint64_t time)
{
    gpuscope_queue *queue = &known->sync;
    const unsigned flags = known->record.flags;
    if (is_done(queue, time))
        return SETTLED;
    if (must_be_idle(known))
        return gpuscope_await(retirement, queue, time, patience_until_idle(retirement, queue));
    if (flags & RECORD_FOREIGN && !is_relied_on(retirement, known)) {
        if (carries_too_much(retirement, queue))
            gpuscope_wait(&retirement->call, queue, time, WAIT_UNLESS_GATED);
        if (!gpuscope_facts_of_pool(&known->pool).is_empty)
            gpuscope_flush(&retirement->call, queue, time);
        return SETTLED;
    }
    /* One that cannot be retained is waited for, but what it has captured is not running. */
    if (flags & RECORD_NOT_OURS)
        return gpuscope_await(retirement, queue, time, WAIT_FINISH) == FAILED ? FAILED : SETTLED;
    const bool lingers = flags & RECORD_FOREIGN && !retirement->is_final;
    return gpuscope_await(retirement, queue, time,
                          lingers                  ? WAIT_POLL
                          : flags & RECORD_FOREIGN ? WAIT_BLOCK
                                                   : retirement->patience);
}

/* A pool needs a hold on its home only once nobody else has one, so warm scopes count nothing atomically.
 * Unless it has blocks out and so takes this one, `*time` gets when the queue was last used. */
static bool is_left_to_pool(gpuscope_known_queue *known, uint64_t *time)
{
    gpuscope_pool *pool = &known->pool;
    lock_pool(pool);
    const bool is_left = pool->holds_home = pool->blocks_out > 0;
    if (is_left)
        list_remove(&known->record.link);
    *time = later_of(known->active, pool->returned);
    unlock_pool(pool);
    return is_left;
}

/* False if another thread has used the queue since `time`. */
static bool take_last_user(gpuscope_known_queue *known, uint64_t time)
{
    gpuscope_pool *pool = &known->pool;
    uint32_t last = 1;
    lock_pool(pool);
    bool is_taken = pool->blocks_out == 0 && atomic_compare_exchange_strong(&known->record.users, &last, 0);
    if (is_taken && later_of(known->active, pool->returned) != time) {
        known->record.users = 1;
        is_taken = false;
    }
    pool->is_closed = is_taken;
    unlock_pool(pool);
    return is_taken;
}

/* A borrowed stream cannot be retained, so its last borrower may have to wait for it, and to free its pool.
 */
static bool would_block_async_end(gpuscope_retirement *retirement, gpuscope_known_queue *known, uint64_t time)
{
    return retirement->patience == WAIT_POLL && retirement->is_whole &&
           known->record.flags & RECORD_NOT_OURS &&
           (!gpuscope_facts_of_pool(&known->pool).is_empty ||
            (!is_done(&known->sync, time) && is_relied_on(retirement, known)));
}

static void close_queue(gpuscope_retirement *retirement, gpuscope_known_queue *known)
{
    gpuscope_record *record = &known->record;
    gpuscope_queue *queue = &known->sync;
    uint64_t time = 0;
    if (must_be_idle(known))
        advance_to(&known->active, clock_now());
    if (is_left_to_pool(known, &time))
        return;
    if (would_block_async_end(retirement, known, time)) {
        list_remove(&record->link);
        list_add_oldest(&retirement->streams, &record->link);
        return;
    }
    const gpuscope_verdict verdict = settle_queue(retirement, known, time);
    if (verdict == PENDS && !retirement->is_final) {
        list_remove(&record->link);
        pend(retirement, record, time);
        return;
    }
    if (!take_last_user(known, time))
        return;
    list_remove(&record->link);
    bool is_lost = verdict != SETTLED;
    retirement->lost_capture |=
        retirement->is_in_capture && gpuscope_capture_of(&retirement->call, queue) == CAPTURE_ACTIVE;
    queue->is_abandoned = !is_done(queue, time);
    queue->domain->group->last_root = retirement->root;
    touch(retirement, queue->domain);
    gpuscope_close_queue(&retirement->call, queue, is_lost);

    /* The blocks go first, and then the queue comes up again. */
    list_add_newest(retirement->outcome.records, &record->link);
    while (gpuscope_evict_one(&retirement->call, &known->pool, NEVER, add_evicted, &is_lost)) {
    }
    gpuscope_close_pool(&known->pool);
    if (retirement->outcome.records->prev != &record->link && time > retirement->since)
        gpuscope_move_since(retirement, time);
}

/* It may have queued work, which all but further clean-ups must wait for. */
static void note_clean_up(gpuscope_retirement *retirement)
{
    gpuscope_move_since(retirement, retirement->floor = clock_now());
    retirement->may_have_new_capture = true;
    retirement->ran_clean_up = true;
}

/* The short way for a run of clean-ups of one kind that were never looked up, once the first is settled. */
static void run_clean_ups(gpuscope_retirement *retirement, const gpuscope_kind *kind, gpuscope_spares *spares)
{
    for (gpuscope_list *const records = retirement->outcome.records; !list_empty(records);) {
        gpuscope_record *record = RECORD_AT(records->prev);
        if (record->kind != kind || record->flags != RECORD_SECONDARY)
            break;
        list_remove(&record->link);
        record->clean_up(record->handle);
        give_cell(spares, record);
    }
    note_clean_up(retirement);
}

static void release(gpuscope_retirement *retirement, gpuscope_record *record, unsigned needs)
{
    const unsigned traits = record->kind->traits;
    gpuscope_spares *spares = spares_of(retirement);
    uint32_t last = 1;
    if (traits & KIND_CLEAN_UP && record->flags == RECORD_SECONDARY && record->place != ON_STACK) {
        run_clean_ups(retirement, record->kind, spares);
    } else if (record->users > 1) {
        park(retirement, record);
    } else if (record->flags & RECORD_POOLED) {
        return_blocks(retirement, record, 0);
    } else if (traits & KIND_QUEUE && record->users == 1 && record->place != ON_STACK) {
        close_queue(retirement, (gpuscope_known_queue *)record);
    } else if (!(record->flags & RECORD_INDEXED) || record->users == 0 ||
               atomic_compare_exchange_strong(&record->users, &last, 0)) {
        if (needs && domain_of(record))
            touch(retirement, domain_of(record));
        take_out(retirement, record);
        gpuscope_destroy(&retirement->call, record, spares);
        if (traits & KIND_CLEAN_UP)
            note_clean_up(retirement);
        /* Its address is free for another. */
        if (traits & (KIND_DOMAIN | KIND_QUEUE))
            retirement->remembered &=
                traits & KIND_QUEUE ? ~(unsigned)(NEED_HOME | NEED_JOIN | NEED_REST) : 0;
    }
}

static bool is_kept_by_root(const gpuscope_retirement *retirement, gpuscope_record *record, unsigned needs)
{
    return retirement->is_in_capture && needs & (NEED_DEVICE | NEED_JOIN) && gpuscope_can_pend(record) &&
           domain_of(record)->backend->capture_of;
}

/* For a block that cannot be reused. It is plain memory once it has no other user, and settles as that. */
static void spoil(gpuscope_retirement *retirement, gpuscope_record *block, gpuscope_verdict verdict)
{
    if (block->users > 1) {
        block->flags |= RECORD_TROUBLED;
        park(retirement, block);
        return;
    }
    if (is_lot(block)) {
        return_blocks(retirement, block,
                      RECORD_TROUBLED | (block->flags & (RECORD_UNDER_LEAK | RECORD_KEPT)) |
                          (verdict == SETTLED ? 0 : TAINT_UNSETTLED) |
                          (retirement->is_in_capture ? TAINT_OF_ROOT | RECORD_KEPT : 0));
        return;
    }
    block->flags &= (uint16_t) ~(RECORD_TROUBLED | RECORD_CONFINED);
    /* An end does not wait for scratch, so it goes by the pending list. */
    block->flags |= verdict == SETTLED ? RECORD_PREPARED : 0;
    gpuscope_record *home = gpuscope_unpool(block, true);
    if (home && !drop_unless_last(home))
        list_insert(&block->link, &home->link);
}

/* For a record that came late: a clean-up made it, or another owner left it behind. */
static void catch_up(gpuscope_retirement *retirement, gpuscope_record *record)
{
    if (is_unprepared(record)) {
        gpuscope_prepare(&retirement->call, record);
        gpuscope_move_since(retirement, retirement->floor = clock_now());
    }
    const gpuscope_known_domain *domain = record->flags & RECORD_PARKED ? known_domain_of(record) : NULL;
    if (domain && domain->parked > retirement->since)
        gpuscope_move_since(retirement, domain->parked);
}

/* Makes progress on the newest record. */
static void retire_newest(gpuscope_retirement *retirement)
{
    gpuscope_record *record = RECORD_AT(retirement->outcome.records->prev);
    catch_up(retirement, record);
    const unsigned flags = record->flags, traits = record->kind->traits;
    const unsigned needs = record->users > 0 ? gpuscope_needs(retirement, record) : 0;
    const bool is_kept = is_kept_by_root(retirement, record, needs);
    gpuscope_verdict verdict = is_kept ? PENDS : gpuscope_settle(retirement, record, needs);
    if (retirement->patience == WAIT_POLL && traits & KIND_BLOCKS && record->users == 1 &&
        !(flags & (RECORD_POOLED | RECORD_NOT_OURS)))
        verdict = worse(verdict, gpuscope_can_pend(record) ? PENDS : SETTLED);

    if (flags & RECORD_POOLED &&
        (verdict != SETTLED || retirement->is_suspect || flags & (RECORD_UNDER_LEAK | RECORD_TROUBLED))) {
        spoil(retirement, record, verdict);
    } else if (verdict == PENDS && !retirement->is_final && gpuscope_can_pend(record)) {
        take_out(retirement, record);
        if (is_kept)
            list_add_oldest(&retirement->kept, &record->link);
        else
            pend(retirement, record, retirement->since);
    } else {
        const bool is_safe =
            traits & KIND_SAFE_IN_USE && !(flags & RECORD_WAITS && record->kind->needs & NEED_FLUSH);
        if ((flags & RECORD_UNDER_LEAK || (verdict != SETTLED && !is_safe)) && !(flags & RECORD_NOT_OURS))
            gpuscope_left_alone(&retirement->call, record);
        release(retirement, record, needs);
    }
}

void gpuscope_retire(gpuscope_retirement *retirement, gpuscope_contents contents)
{
    ASSERT_UNLOCKED();
    if (contents.needs && !retirement->is_in_capture)
        gpuscope_settle_all(retirement, contents);
    while (!list_empty(retirement->outcome.records))
        retire_newest(retirement);
}

void gpuscope_retire_list(gpuscope_retirement *retirement, gpuscope_list *records, uint64_t since)
{
    /* The clean-ups that have run so far were not those of these records' scopes. */
    const uint64_t floor = retirement->floor;
    retirement->floor = 0;
    gpuscope_turn_to(retirement, records, NULL, since);
    gpuscope_retire(retirement, gpuscope_prepare_all(retirement));
    retirement->floor = later_of(floor, retirement->floor);
    gpuscope_turn_to(retirement, NULL, NULL, 0);
}

void gpuscope_leave_kept(gpuscope_retirement *retirement)
{
    gpuscope_list records = EMPTY_LIST(records);
    while (!list_empty(&retirement->kept)) {
        gpuscope_turn_to(retirement, &records, NULL, clock_now());
        gpuscope_record *record = RECORD_AT(retirement->kept.prev);
        list_remove(&record->link);
        record->flags |= RECORD_KEPT;
        if (retirement->lost_capture) {
            gpuscope_left_alone(&retirement->call, record);
            record->flags |= RECORD_FOREIGN;
            list_add_newest(&records, &record->link);
        } else {
            pend(retirement, record, NEVER);
        }
        gpuscope_retire_list(retirement, &records, clock_now());
    }
    retirement->is_in_capture = false;
}

void gpuscope_let_go(const gpuscope_call *call, gpuscope_record *record)
{
    if (!record || drop_unless_last(record))
        return;
    gpuscope_scope *scope = find_scope(call->arena);
    if (call->outcome) {
        list_add_newest(((gpuscope_outcome *)call->outcome)->records, &record->link);
    } else if (scope) {
        /* A release may block or have to be put off, so it is left to this arena's end. */
        lock_scope(scope);
        list_add_oldest(&scope->records, &record->link);
        unlock_scope(scope);
    } else {
        gpuscope_list records = EMPTY_LIST(records);
        gpuscope_retirement retirement;
        gpuscope_start_retirement(&retirement, call, NULL, WAIT_UNLESS_GATED);
        list_add_newest(&records, &record->link);
        gpuscope_retire_list(&retirement, &records, clock_now());
    }
}

void gpuscope_free_block(const gpuscope_call *call, gpuscope_block *block, bool rests, void *scope)
{
    gpuscope_record *record = record_of(block);
    gpuscope_queue *home = block->from->pool->home;
    const size_t capacity = block->from->capacity;
    const uint64_t time = block->time;
    const unsigned needs = record->kind->needs;
    gpuscope_retirement retirement;
    gpuscope_start_retirement(&retirement, call, scope, WAIT_UNLESS_GATED);
    bool is_exposed = rests;
    if (needs & NEED_FLUSH && !(record->flags & RECORD_WAITS) && !is_done(home, time)) {
        gpuscope_flush(call, home, time);
        gpuscope_throttle(call, home, capacity, retirement.limit);
    } else if (!(needs & NEED_DEVICE)) {
        is_exposed |= gpuscope_wait(call, home, time, WAIT_UNLESS_GATED) != FENCE_PASSED;
    }
    gpuscope_list records = EMPTY_LIST(records);
    make_plain(record, is_exposed, false);
    list_add_newest(&records, &record->link);
    gpuscope_retire_list(&retirement, &records, time);
}

void gpuscope_leave_tainted(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_pool *pool,
                            gpuscope_return *returning)
{
    gpuscope_retirement retirement;
    gpuscope_start_retirement(&retirement, call, scope, WAIT_FINISH);
    gpuscope_turn_to(&retirement, &scope->records, scope, retirement.began);
    add_tainted(&retirement, pool, returning);
}
