/* Settles and releases one arena's records, newest first. Every way of ending or releasing comes through
 * here. */
#include "ending.h"

typedef struct {
    unsigned needs, traits;
    size_t flushed_bytes;
    const gpuscope_list *last_unlike; /* no older record needs anything more */
} contents;

static void move_since(gpuscope_ending *ending, uint64_t since, unsigned still_valid)
{
    ending->since = since;
    ending->remembered &= still_valid;
    ending->flushed_around = NULL;
    ending->join_mark = 0;
}

/* Such a record needs just what the other does. */
static bool is_like(const gpuscope_record *record, const gpuscope_record *other)
{
    return other && record->kind == other->kind && record->needs == other->needs &&
           record->flags == other->flags && !record->kind->prepare;
}

static contents survey(gpuscope_ending *ending)
{
    contents found = {0};
    bool prepared = false;
    const gpuscope_record *newer = NULL;
    unsigned needs = 0;
    LIST_FOR_EACH_NEWEST (at, &ending->call.arena->records) {
        gpuscope_record *record = RECORD_AT(at);
        const gpuscope_kind *kind = record->kind;
        if (kind->prepare && !(kind->traits & KIND_FIRST) && !(record->flags & RECORD_PREPARED)) {
            gpuscope_prepare(&ending->call, record);
            prepared = true;
        }
        if (!is_like(record, newer)) {
            needs = gpuscope_needs(ending, record);
            found.needs |= needs;
            found.traits |= record->flags & (RECORD_POOLED | RECORD_NOT_OURS) ? 0 : kind->traits;
            found.last_unlike = needs ? at : found.last_unlike;
        }
        found.flushed_bytes += needs & NEED_FLUSH ? bytes_of(record) : 0;
        newer = record;
    }
    if (prepared)
        move_since(ending, clock_now(), 0);
    return found;
}

/* Each step covers as much as it can of the later ones. */
static gpuscope_verdict settle_all(gpuscope_ending *ending, contents found)
{
    static const unsigned steps[] = {NEED_QUIET, NEED_FLUSH, NEED_DOMAIN | NEED_PEERS,
                                     NEED_OWN | NEED_LINEAGE | NEED_HOME, NEED_JOIN};
    gpuscope_verdict verdict = SETTLED;
    for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
        if (!(found.needs & steps[step]))
            continue;
        LIST_FOR_EACH_NEWEST (at, &ending->call.arena->records) {
            gpuscope_record *record = RECORD_AT(at);
            verdict =
                worse(verdict, gpuscope_settle(ending, record, gpuscope_needs(ending, record) & steps[step]));
            if (verdict >= LATER && !ending->deferring)
                return verdict;
            if (at == found.last_unlike)
                break;
        }
    }
    return verdict;
}

/* Whatever loses its last user here is this arena's to release, next. */
static void drop(gpuscope_ending *ending, gpuscope_record *record)
{
    if (!record)
        return;
    if (record->kind->traits & KIND_QUEUE)
        advance_to(&((gpuscope_queue *)record)->active, ending->since);
    if (gpuscope_drop_unless_last(record))
        return;
    gpuscope_charge(ending->call.arena, bytes_of(record), true);
    link_record(ending->call.arena, record);
}

static void take_out(gpuscope_arena *arena, gpuscope_record *record)
{
    unlink_record(arena, record);
    if (arena->meter)
        gpuscope_refund(arena, bytes_of(record));
}

/* It may have queued work, which all but further clean-ups must wait for. */
static void note_clean_up(gpuscope_ending *ending)
{
    ending->floor = clock_now();
    move_since(ending, ending->floor, NEED_LINEAGE);
    ending->free_of_captures = NULL;
    ending->ran_clean_up = true;
    if (!ending->ignore_gates)
        ending->patience = END_WAIT;
}

/* The short way for a run of clean-ups of one kind that were never looked up, once the first is settled. */
static void run_clean_ups(gpuscope_ending *ending, const gpuscope_kind *kind)
{
    gpuscope_arena *arena = ending->call.arena;
    while (!list_empty(&arena->records)) {
        gpuscope_record *record = RECORD_AT(arena->records.prev);
        if (record->kind != kind || record->flags != RECORD_SECONDARY)
            break;
        list_remove(&record->link);
        arena->unindexed--;
        record->clean_up(record->handle);
        gpuscope_free_cell(arena, record);
    }
    note_clean_up(ending);
}

static void destroy(gpuscope_ending *ending, gpuscope_record *record)
{
    gpuscope_arena *arena = ending->call.arena;
    const unsigned traits = record->kind->traits;
    gpuscope_queue *queue = traits & KIND_ON_QUEUE ? record->queue : NULL;
    if (record->owner && queue_kept_by(record)) {
        mutex_lock(&arena->lock);
        gpuscope_weaken_use(arena, record);
        mutex_unlock(&arena->lock);
    }
    /* Its address is free for another. */
    if (traits & (KIND_DOMAIN | KIND_QUEUE))
        ending->remembered &=
            NEED_LINEAGE |
            (traits & KIND_QUEUE ? NEED_QUIET | NEED_FLUSH | NEED_DOMAIN | NEED_PEERS | NEED_OWN : 0);
    gpuscope_record *needs = gpuscope_destroy(&ending->call, record, arena);
    if (traits & KIND_CLEAN_UP)
        note_clean_up(ending);
    drop(ending, queue ? &queue->record : NULL);
    drop(ending, needs);
}

/* Work on a foreign queue can outlast its borrower. If a later release depends on that work, the parent keeps
 * the queue known until the work is done. */
static bool leave_as_guest(gpuscope_ending *ending, gpuscope_queue *queue)
{
    gpuscope_arena *arena = ending->call.arena, *parent = arena->parent;
    if (!parent || queue->record.flags & RECORD_NOT_OURS)
        return false;
    if (!gpuscope_is_gated(queue->domain) &&
        gpuscope_poll(&ending->call, queue, queue->active) == FENCE_PASSED)
        return false;
    take_out(arena, &queue->record);
    mutex_lock(&parent->lock);
    list_add_newest(&parent->guests, &queue->record.link);
    mutex_unlock(&parent->lock);
    return ending->left_guest = true;
}

/* A foreign queue that is known for one scope at a time cannot keep its own count of released buffers. */
static bool carries_too_much(gpuscope_ending *ending, gpuscope_queue *queue)
{
    gpuscope_arena *root = ending->call.arena->root;
    mutex_lock(&queue->lock);
    const size_t bytes = gpuscope_released_in_use(queue);
    queue->released = queue->released_before = 0;
    mutex_unlock(&queue->lock);
    if (bytes == 0 || atomic_fetch_add(&root->carried, bytes) < ending->call.arena->settings.pending_limit)
        return false;
    root->carried = 0;
    return true;
}

static gpuscope_verdict close_queue(gpuscope_ending *ending, gpuscope_queue *queue)
{
    gpuscope_record *record = &queue->record;
    const uint64_t active = queue->active;
    unsigned pool_needs, pool_traits;
    gpuscope_pool_kinds(queue, &pool_needs, &pool_traits);
    const bool must_wait = !(record->flags & RECORD_FOREIGN) || pool_needs & NEED_WAITS;
    const bool relied_on = !is_done(queue, active) && gpuscope_is_relied_on(queue, ending->call.arena);
    if (record->flags & RECORD_FOREIGN && relied_on && leave_as_guest(ending, queue))
        return SETTLED;

    gpuscope_verdict verdict = SETTLED;
    if (pool_traits & KIND_BLOCKS)
        verdict = ending->patience == END_ASYNC ? LATER : gpuscope_outside_captures(ending, queue->domain);
    /* Captured work is not running, so unless the pool needs it, that wait can be left out. */
    if (must_wait ||
        ((relied_on || carries_too_much(ending, queue)) && !gpuscope_is_capturing(&ending->call, queue)))
        verdict = worse(verdict, gpuscope_await(ending, queue, active));
    if (verdict >= LATER)
        return verdict;

    uint32_t last = 1;
    if (!atomic_compare_exchange_strong(&record->users, &last, 0))
        return SETTLED;
    if (queue->active != active) {
        record->users = 1; /* another thread used it meanwhile, so look again */
        return SETTLED;
    }
    take_out(ending->call.arena, record);
    gpuscope_forget_queue(&ending->call, queue, verdict == FAILED);
    destroy(ending, record);
    return SETTLED;
}

static bool is_safe_in_use(const gpuscope_arena *arena, const gpuscope_kind *kind)
{
    return kind->traits & KIND_SAFE_IN_USE &&
           !(kind->needs & NEED_FLUSH && arena->settings.flags & GPUSCOPE_WAIT_FOR_BUFFERS);
}

/* Leaves a record to its other users. The last of them releases it. */
static void park(gpuscope_ending *ending, gpuscope_record *record)
{
    take_out(ending->call.arena, record);
    record->owner = NULL;
    drop(ending, record);
}

/* Makes progress on the newest record, or says why it cannot. */
static gpuscope_verdict release_newest(gpuscope_ending *ending)
{
    gpuscope_arena *arena = ending->call.arena;
    gpuscope_record *record = RECORD_AT(arena->records.prev);
    const gpuscope_kind *kind = record->kind;
    const bool pooled = record->flags & RECORD_POOLED;
    if (ending->patience == END_ASYNC && kind->traits & (KIND_CLEAN_UP | KIND_BLOCKS) && !pooled &&
        !(record->flags & RECORD_NOT_OURS))
        return LATER;
    const gpuscope_verdict verdict = gpuscope_settle(ending, record, gpuscope_needs(ending, record));
    if (verdict >= LATER)
        return verdict;

    const bool burdened = record->flags & RECORD_BURDENED;
    if (pooled && (verdict == FAILED || ending->suspect || burdened)) {
        /* It is plain memory from here on, and settles as that. */
        drop(ending, gpuscope_unpool(record));
        return SETTLED;
    }
    if ((burdened || (verdict == FAILED && !is_safe_in_use(arena, kind))) &&
        !(record->flags & RECORD_NOT_OURS)) {
        gpuscope_left_alone(&(gpuscope_call){ending->call.site, ending->call.name, arena, record});
        record->flags |= RECORD_NOT_OURS;
    }
    uint32_t last = 1;
    if (kind->traits & KIND_CLEAN_UP && record->flags == RECORD_SECONDARY) {
        run_clean_ups(ending, kind);
    } else if (record->users > 1) {
        park(ending, record);
    } else if (pooled) {
        /* A block that another arena left behind may have had work until just now. */
        const uint64_t time = record->owner ? later_of(ending->since, ending->joined) : clock_now();
        drop(ending, gpuscope_return_blocks(&ending->call, arena, time));
    } else if (kind->traits & KIND_QUEUE) {
        return close_queue(ending, (gpuscope_queue *)record);
    } else if (!(record->flags & RECORD_INDEXED) ||
               atomic_compare_exchange_strong(&record->users, &last, 0)) {
        take_out(arena, record);
        destroy(ending, record);
    }
    return SETTLED;
}

static gpuscope_verdict release_all(gpuscope_ending *ending)
{
    gpuscope_arena *arena = ending->call.arena;
    do {
        while (!list_empty(&arena->records)) {
            const gpuscope_verdict verdict = release_newest(ending);
            if (verdict >= LATER)
                return verdict;
        }
        list_splice(&arena->records, &arena->guests);
    } while (!list_empty(&arena->records));
    gpuscope_empty_spare_slot(&ending->call);
    return SETTLED;
}

/* A choice of device ends with the arena, not with its contents. */
static void release_choices(gpuscope_ending *ending)
{
    gpuscope_arena *arena = ending->call.arena;
    for (gpuscope_list *at = arena->records.prev, *older; at != &arena->records; at = older) {
        older = at->prev;
        gpuscope_record *record = RECORD_AT(at);
        if (record->kind->traits & KIND_CHOICE) {
            take_out(arena, record);
            destroy(ending, record);
        }
    }
}

gpuscope_verdict gpuscope_retire(gpuscope_ending *ending, gpuscope_verdict children)
{
    gpuscope_arena *arena = ending->call.arena;
    const bool resumed = arena->closed && !awaits_graph(arena);
    const uint64_t since = later_of(resumed ? arena->since : ending->began, ending->floor);
    /* Siblings share the waits that do not depend on whose queues they are. */
    move_since(ending, since, since == ending->since && !ending->deferring ? NEED_DOMAIN | NEED_PEERS : 0);
    ending->deferring = false;
    ending->joined = 0;

    const contents found = survey(ending);
    gpuscope_verdict verdict = children;
    ending->needs_patience |= (found.traits & (KIND_CLEAN_UP | KIND_BLOCKS)) != 0;
    if (ending->patience == END_ASYNC && found.traits & (KIND_CLEAN_UP | KIND_BLOCKS))
        verdict = worse(verdict, LATER);
    if (verdict < LATER)
        verdict = settle_all(ending, found);
    if (verdict < LATER) {
        if (found.flushed_bytes > 0)
            gpuscope_throttle_flushed(ending, found.flushed_bytes);
        verdict = release_all(ending);
    }
    if (verdict < LATER)
        return SETTLED;

    ending->deferring = true;
    if (!resumed || ending->since != arena->since) {
        ending->remembered = 0;
        verdict = worse(verdict, settle_all(ending, survey(ending)));
        release_choices(ending);
    }
    arena->is_kept |= verdict == CAPTURED && !resumed;
    arena->since = verdict == CAPTURED && !resumed ? UINT64_MAX : ending->since;
    return verdict;
}
