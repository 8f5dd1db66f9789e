/* Gives a scope blocks from its queues' pools, on terms that make them safe on the other queues it may use.
 */
#include "scratch.h"
#include "base/site.h"

enum {
    MOST_REVIEWS = 8,
    MOST_LOOKS = 40 /* for blocks that were busy: one for each fence that may be ahead, and a few more */
};

bool gpuscope_is_pooling;

/* The scope is locked, and has passed the queue. Its terms hold for that version of the names. */
static inline void *reuse(gpuscope_scope *scope, gpuscope_known_queue *home, uint64_t ordered_until,
                          uint64_t naming, gpuscope_taking *taking)
{
    gpuscope_pool *pool = &home->pool;
    const gpuscope_kind *kind = taking->request->allocator->kind;
    gpuscope_heap *heap = heap_for(pool, kind);
    /* Blocks at the cursor are not charged. */
    if (!scope->meter && scope->state == SCOPE_LIVE)
        taking->ticket = ticket_for(scope, home, kind, naming);
    /* Anything newer than the lot might be a clean-up with a block's handle. */
    const gpuscope_lot *lot = scope->lots[0];
    taking->ticket.may_release = lot && lot->is_split && lot->heap == heap &&
                                 !host_touches(taking->request) && scope->records.prev == &lot->block->link &&
                                 sole_queue(scope) == home &&
                                 record_of(lot->block)->flags == (RECORD_POOLED | confinement_of(scope));
    PUBLISH(scope->releases_at_cursor, taking->ticket.may_release);
    taking->ordered_until = host_touches(taking->request) ? 0 : ordered_until;
    taking->busy_since = 0;
    void *handle = heap ? carve(scope, heap, taking) : NULL;
    gpuscope_block *block = handle ? NULL : gpuscope_take_block(pool, taking);
    if (block) {
        handle = give_to(scope, record_of(block), taking->site);
        scope->has_objects = true;
    }
    if (handle && taking->has_cursor) {
        PUBLISH(scope->slot->queue, home->sync.key.handle);
        PUBLISH(scope->slot->pool, pool);
    }
    return handle;
}

/* The queue, if a near ancestor has named it and no other is around the scope. */
static gpuscope_known_queue *only_queue_around(gpuscope_scope *scope, gpuscope_queue_key key, bool *is_alone)
{
    gpuscope_known_queue *queue = NULL;
    int height = 0;
    bool is_only = *is_alone = true;
    for (gpuscope_scope *namer = scope->tree.namer; namer && is_only; namer = namer->tree.namer) {
        gpuscope_lane *lane = gpuscope_lock_lane(namer);
        is_only = ++height <= NEAREST_ANCESTORS;
        for (gpuscope_list *at = namer->uses.named.next; is_only && at != &namer->uses.named; at = at->next) {
            const gpuscope_use *use = USE_AT(at, in_named);
            if (use->flags & USE_IMPLICIT)
                continue;
            if (has_key(&use->queue->sync, key)) {
                queue = use->holds > 0 ? use->queue : queue;
            } else {
                *is_alone = false;
                is_only = !note_reach(scope, &use->queue->sync);
            }
        }
        unlock(&lane->lock);
    }
    return is_only ? queue : NULL;
}

/* Whether the scope can do without a use of its own. A lane of the parent is locked. */
static bool has_for_children(gpuscope_scope *parent, gpuscope_queue_key key,
                             const gpuscope_known_queue *queue)
{
    if (parent->is_folded)
        return parent->slot->pool == &queue->pool;
    const gpuscope_use *use = find_use(parent, key);
    const unsigned flags = USE_SCRATCH | USE_ORDERED | (relies(parent) ? USE_RELIED : 0);
    return use && use->queue == queue && (use->flags & flags) == flags;
}

static void remember_fold(gpuscope_scope *scope, gpuscope_known_queue *home)
{
    gpuscope_known_queue *before = scope->last_fold.home;
    if (home != before)
        refer_to(&home->sync);
    if (before && home != before)
        gpuscope_drop_queue(&before->sync);
    scope->last_fold.home = home;
    scope->last_fold.parent = handle_in(scope->tree.parent->slot);
    scope->last_fold.version = scope->folded_on;
    scope->last_fold.was_alone = scope->folded_alone;
}

/* A scope's first block, if that can leave it folded. */
static void *fold(gpuscope_scope *scope, gpuscope_queue_key key, gpuscope_taking *taking)
{
    const uint64_t naming = gpuscope_naming_version.time;

    bool is_alone = false;
    gpuscope_known_queue *home =
        scope->tree.has_had_children ? NULL : only_queue_around(scope, key, &is_alone);
    if (!home)
        return NULL;
    void *handle = NULL;
    gpuscope_lane *lane = gpuscope_lock_lane(scope->tree.parent);
    lock_scope(scope);
    if (has_for_children(scope->tree.parent, key, home) && !home->sync.out_of_order && can_fold(scope)) {
        note_passed(scope, &home->sync);
        handle = reuse(scope, home, NEVER, naming, taking);
    }
    if (handle) {
        set_folded(scope, home, version_for(naming, scope->uses.thread), is_alone);
        remember_fold(scope, home);
    }
    unlock_scope(scope);
    unlock(&lane->lock);
    return handle;
}

/* The scope is locked. */
static void *take_folded(gpuscope_scope *scope, gpuscope_queue_key key, gpuscope_taking *taking)
{
    const uint64_t naming = gpuscope_naming_version.time;
    gpuscope_pool *pool = scope->slot->pool;
    if (!scope->is_folded || !has_key(pool->home, key) || host_touches(taking->request) ||
        scope->folded_on != version_for(naming, this_thread()))
        return NULL;
    /* Until its cursor is closed, other threads may write to the scope. */
    close_cursor(pool);
    note_passed(scope, pool->home);
    return reuse(scope, known_of(pool->home), NEVER, naming, taking);
}

void *gpuscope_warm_scratch(const gpuscope_call *call, gpuscope_queue_key key,
                            const gpuscope_request *request)
{
    gpuscope_scope *scope = find_scope(call->arena);
    if (!scope || scope->failure.status != GPUSCOPE_OK || request->size == 0)
        return NULL;
    gpuscope_taking taking = {.request = request, .site = keep_site(call->site)};
    if (!(scope->tree.marks & MARK_LENDS))
        return host_touches(request) ? NULL : fold(scope, key, &taking);
    const uint64_t naming = gpuscope_naming_version.time;
    lock_folded(scope);
    void *handle = take_folded(scope, key, &taking);
    if (!handle && scope->slot->pool)
        gpuscope_unfold(scope);
    gpuscope_use *use = handle ? NULL : find_use(scope, key);
    if (use && use->holds > 0 && use->reviewed == version_for(naming, this_thread()) + scope->uses.version &&
        !(scope->meter && gpuscope_charge(scope, request->size, false))) {
        note_passed(scope, &use->queue->sync);
        handle = reuse(scope, use->queue, use->ordered_until, naming, &taking);
        if (!handle)
            gpuscope_refund(scope, request->size);
    }
    unlock_scope(scope);
    return handle;
}

/* Reuses a block on terms that are up to date. */
static void *review_and_reuse(gpuscope_scope *scope, gpuscope_use *use, gpuscope_taking *taking)
{
    lock_scope(scope);
    for (unsigned reviews = 0; use->reviewed != version_of(scope); reviews++) {
        const uint64_t version = version_of(scope);
        const bool is_confined = scope->settings.flags & GPUSCOPE_CONFINE_SCRATCH;
        unlock_scope(scope);
        gpuscope_pull_uses(scope);
        /* Threads that share a queue can outdate every look. A settled block is safe without one. */
        const bool wants_settled =
            !is_confined && (reviews >= MOST_REVIEWS || gpuscope_has_queue_around(scope, use->queue));
        lock_scope(scope);
        use->wants_settled = wants_settled;
        use->ordered_until = wants_settled || count_passed(&scope->uses) > 1 ? 0 : NEVER;
        use->reviewed = version;
        if (wants_settled)
            PUBLISH(scope->uses.took_settled, true);
    }
    note_passed(scope, &use->queue->sync);
    const uint64_t naming = use->reviewed - version_for(0, this_thread()) - scope->uses.version;
    void *handle = reuse(scope, use->queue, use->ordered_until, naming, taking);
    taking->may_order =
        !use->wants_settled && !host_touches(taking->request) && taking->busy_since >= use->ordered_until;
    unlock_scope(scope);
    return handle;
}

/* Orders the scope's other queues behind the past users of the pool's blocks. */
static bool order_own_queues(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_use *use)
{
    gpuscope_queue *home = &use->queue->sync;
    lock_scope(scope);
    const uint64_t version = version_of(scope);
    unlock_scope(scope);
    gpuscope_queue_set own = {0};
    gpuscope_gather_own(scope, 0, &own);
    /* A fence would join a capture, and behind a gate it would stall queues that are free to run. */
    bool is_ordered = !is_gated(home->domain);
    FOR_EACH_QUEUE (queue, &own, home->domain)
        is_ordered = is_ordered && gpuscope_capture_of(call, queue) == CAPTURE_NONE;
    const uint64_t time = clock_tick();
    FOR_EACH_QUEUE (queue, &own, home->domain)
        is_ordered =
            is_ordered && (queue == home || gpuscope_flags_in(scope, known_of(queue)) & USE_UNPASSED ||
                           gpuscope_follow(call, queue, home, time - 1));
    gpuscope_clear_set(&own);
    lock_scope(scope);
    if (is_ordered && use->reviewed == version)
        use->ordered_until = later_of(use->ordered_until, time);
    unlock_scope(scope);
    return is_ordered;
}

static gpuscope_pool *pool_of(gpuscope_queue *queue)
{
    return &known_of(queue)->pool;
}

/* Whether a block that was busy may be usable now. */
static bool await_busy(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_use *use,
                       const gpuscope_taking *taking)
{
    return taking->may_order ? order_own_queues(call, scope, use)
                             : gpuscope_await_block(call, &use->queue->pool, taking->busy_since,
                                                    host_touches(taking->request),
                                                    gpuscope_settings_of(scope).pending_limit);
}

static void *take(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_use *use,
                  const gpuscope_request *request)
{
    gpuscope_taking taking = {.request = request, .site = keep_site(call->site)};
    void *handle = review_and_reuse(scope, use, &taking);
    /* Each look can free more room. Other threads may also return newer blocks, or take the one awaited. */
    uint64_t awaited = 0;
    for (int looks = 0; !handle; looks++) {
        if (taking.needs_tending && !taking.is_tended) {
            gpuscope_tend(call, &use->queue->pool, pool_of, gpuscope_free_block, scope);
            taking.is_tended = true;
        } else if (looks < MOST_LOOKS && taking.busy_since && taking.busy_since != awaited) {
            awaited = taking.busy_since;
            if (!await_busy(call, scope, use, &taking))
                break;
        } else {
            break;
        }
        handle = review_and_reuse(scope, use, &taking);
    }
    if (handle)
        return handle;
    if (!taking.is_tended)
        gpuscope_tend(call, &use->queue->pool, pool_of, gpuscope_free_block, scope);
    taking.is_tended = true;
    return gpuscope_grow(call, scope, use, &taking);
}

static void *take_unpooled(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *home,
                           const gpuscope_request *request)
{
    void *block = gpuscope_allocate(call, hold_again(home->record.needs), home->state, request);
    if (block && gpuscope_the_checker)
        gpuscope_tell_checker(scope, home, block, request->size);
    return block;
}

void *gpuscope_scratch(const gpuscope_call *call, gpuscope_queue_key key, const gpuscope_request *request)
{
    gpuscope_scope *scope = enter(call);
    const bool is_pooled = gpuscope_is_pooling && request->size > 0;
    const gpuscope_backend *backend = request->allocator->kind->backend;
    gpuscope_use *use =
        scope ? gpuscope_borrow_use(call, scope, backend, key, is_pooled ? USE_SCRATCH | USE_TAKES : 0)
              : NULL;
    if (use && !is_pooled)
        return take_unpooled(call, scope, use->queue, request);
    return use && gpuscope_afford(call, scope, request->size) ? take(call, scope, use, request) : NULL;
}

void gpuscope_prepare_capture(const gpuscope_call *call, gpuscope_record *queue)
{
    gpuscope_known_queue *home = home_of(queue);
    gpuscope_wait(call, &home->sync, gpuscope_facts_of_pool(&home->pool).returned, WAIT_FINISH);
}
