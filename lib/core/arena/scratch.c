/* Gives a scope blocks from its queues' pools, on terms that make them safe on the other queues it may use.
 */
#include "acquire.h"
#include "base/site.h"

#include <string.h>

bool gpuscope_is_pooling;

static bool host_touches(const gpuscope_request *request)
{
    return request->allocator->kind->traits & KIND_HOST_TOUCHES;
}

/* The scope is locked. */
static inline void *hand_out(gpuscope_scope *scope, gpuscope_use *use, gpuscope_block *taken,
                             const gpuscope_taking *taking, const char *site)
{
    gpuscope_record *block = CONTAINER_OF(taken, gpuscope_record, block);
    const unsigned flags = block->flags & ~(unsigned)RECORD_CONFINED, settings = scope->settings.flags;
    if (taking->is_first_out)
        hold_again(&use->queue->record);
    block->site = site;
    PUBLISH(block->flags, (uint16_t)(flags | (settings & GPUSCOPE_CONFINE_SCRATCH ? RECORD_CONFINED : 0)));
    PUBLISH(block->owner, scope);
    PUBLISH(block->users, 1);
    list_add_newest(&scope->records, &block->link);
    return block->handle;
}

/* The scope is locked. */
static inline void *reuse(gpuscope_scope *scope, gpuscope_use *use, gpuscope_taking *taking, const char *site)
{
    taking->ordered_until = host_touches(taking->request) ? 0 : use->ordered_until;
    gpuscope_block *block = gpuscope_take_block(&use->queue->pool, taking);
    return block ? hand_out(scope, use, block, taking, site) : NULL;
}

void *gpuscope_warm_scratch(const gpuscope_call *call, gpuscope_queue_key key,
                            const gpuscope_request *request)
{
    gpuscope_scope *scope = find_scope(call->arena);
    if (!scope || scope->failure.status != GPUSCOPE_OK || request->size == 0 ||
        !(scope->tree.marks & MARK_LENDS))
        return NULL;
    const char *site = keep_site(call->site);
    void *handle = NULL;
    lock_scope(scope);
    gpuscope_use *use = find_use(scope, key);
    if (use && use->holds > 0 && use->reviewed == version_of(scope) &&
        !(scope->meter && gpuscope_charge(scope, request->size, false))) {
        note_passed(scope, &use->queue->sync);
        handle = reuse(scope, use, &(gpuscope_taking){.request = request}, site);
        if (!handle)
            gpuscope_refund(scope, request->size);
    }
    unlock_scope(scope);
    return handle;
}

static bool has_queue_around(gpuscope_scope *scope, gpuscope_domain *domain)
{
    gpuscope_queue_set around = {0};
    bool has = false;
    gpuscope_gather_around(scope, AROUND_SCRATCH, &around);
    FOR_EACH_QUEUE (queue, &around, domain)
        has = true;
    gpuscope_clear_set(&around);
    return has;
}

/* Reuses a block on terms that are up to date. */
static void *review_and_reuse(gpuscope_scope *scope, gpuscope_use *use, gpuscope_taking *taking,
                              const char *site)
{
    for (lock_scope(scope); use->reviewed != version_of(scope);) {
        const uint64_t version = version_of(scope);
        const bool is_confined = scope->settings.flags & GPUSCOPE_CONFINE_SCRATCH;
        unlock_scope(scope);
        gpuscope_pull_uses(scope);
        const bool wants_settled = !is_confined && has_queue_around(scope, use->queue->sync.domain);
        lock_scope(scope);
        use->wants_settled = wants_settled;
        use->ordered_until = wants_settled || scope->uses.table.count > 1 ? 0 : NEVER;
        use->reviewed = version;
        if (wants_settled)
            PUBLISH(scope->uses.took_settled, true);
    }
    void *handle = reuse(scope, use, taking, site);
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
        is_ordered = is_ordered && (queue == home || gpuscope_follow(call, queue, home, time - 1));
    gpuscope_clear_set(&own);
    lock_scope(scope);
    if (is_ordered && use->reviewed == version)
        use->ordered_until = later_of(use->ordered_until, time);
    unlock_scope(scope);
    return is_ordered;
}

/* Gives a block that changes pools a cell of this thread's, or it would share cache lines with its former
 * neighbours. */
static gpuscope_block *rehouse(gpuscope_block *block, const gpuscope_block *changed)
{
    gpuscope_record *record = CONTAINER_OF(block, gpuscope_record, block), *fresh = gpuscope_take_cell();
    lock_records();
    gpuscope_index_remove(record);
    if (fresh) {
        const uint8_t place = fresh->place;
        memcpy(fresh, record, sizeof *fresh);
        fresh->place = place;
        gpuscope_give_cell(record);
        record = fresh;
    }
    record->block = *changed;
    gpuscope_index_add(record);
    gpuscope_unlock_records();
    return &record->block;
}

static void *grow(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_use *use,
                  gpuscope_taking *taking, size_t limit)
{
    const gpuscope_request *request = taking->request;
    const gpuscope_kind *kind = request->allocator->kind;
    gpuscope_pool *pool = &use->queue->pool;
    gpuscope_known_domain *domain = known_domain_of(&use->queue->record);
    size_t capacity = request->shape ? request->size : size_class(request->size);
    capacity = capacity > limit ? limit : capacity;
    const size_t in_use = gpuscope_make_room(call, pool, request->size, capacity, gpuscope_free_block, scope);
    gpuscope_record *block = gpuscope_take_cell();
    void *handle = block ? gpuscope_create(call, domain, request, &capacity) : NULL;
    if (!block) {
        gpuscope_out_of_memory(call);
    } else if (handle) {
        *block =
            (gpuscope_record){.place = block->place, .flags = RECORD_POOLED, .kind = kind, .handle = handle};
        gpuscope_note_peak(pool->device, in_use);
    }
    if (handle && gpuscope_add_block(pool, &block->block, capacity, taking)) {
        const char *site = keep_site(call->site);
        lock_both(scope);
        if (kind->needs & NEED_FLUSH && scope->settings.flags & GPUSCOPE_WAIT_FOR_BUFFERS)
            block->flags |= RECORD_WAITS;
        gpuscope_enrol(block);
        hand_out(scope, use, &block->block, taking, site);
        unlock_both(scope);
        return handle;
    }
    if (block)
        gpuscope_give_cell(block);
    if (!handle) {
        gpuscope_refund(scope, request->size);
        return NULL;
    }
    /* With no shelf to go back to, it serves as plain memory. */
    return gpuscope_own_paid(call, &(gpuscope_resource){kind, handle, .size = request->size,
                                                        .needs = hold_again(&domain->record)});
}

static void *take(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_use *use,
                  const gpuscope_request *request)
{
    gpuscope_known_queue *home = use->queue;
    const char *site = keep_site(call->site);
    gpuscope_taking taking = {.request = request};
    void *handle = review_and_reuse(scope, use, &taking, site);
    /* Other threads may return newer blocks meanwhile, or take the one that was waited for. */
    for (int tries = 0; tries < 2 && !handle && taking.busy_since; tries++) {
        if (taking.may_order
                ? !order_own_queues(call, scope, use)
                : !gpuscope_await_block(call, &home->pool, taking.busy_since, host_touches(request),
                                        gpuscope_settings_of(scope).pending_limit))
            break;
        handle = review_and_reuse(scope, use, &taking, site);
    }
    if (handle)
        return handle;
    const size_t limit = gpuscope_admit(call, known_domain_of(&home->record), home->state, request);
    if (limit == 0) {
        gpuscope_refund(scope, request->size);
        return NULL;
    }
    /* Every block returned from now on is younger than those on the shelves. */
    clock_tick();
    gpuscope_block *block = gpuscope_take_from_others(call, &home->pool, &taking, rehouse);
    if (!block)
        return grow(call, scope, use, &taking, limit);
    lock_scope(scope);
    handle = hand_out(scope, use, block, &taking, site);
    unlock_scope(scope);
    return handle;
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
        return gpuscope_allocate(call, hold_again(use->queue->record.needs), use->queue->state, request);
    return use && gpuscope_afford(call, scope, request->size) ? take(call, scope, use, request) : NULL;
}

void gpuscope_prepare_capture(const gpuscope_call *call, gpuscope_record *queue)
{
    gpuscope_known_queue *home = home_of(queue);
    gpuscope_wait(call, &home->sync, gpuscope_facts_of_pool(&home->pool).returned, WAIT_FINISH);
}
