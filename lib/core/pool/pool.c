/* Hands out scratch blocks, and takes them back. */
#include "pool.h"

enum {
    /* How many scopes the host may run ahead on memory that it touches. */
    MOST_FENCES_AHEAD = 32,
    MOST_POOLS_ASKED = 16
};

/* Counts a block as in use. While any is, the pool holds its queue. The queue is locked. */
static inline void check_out(gpuscope_queue *queue, size_t size)
{
    gpuscope_pool *pool = &queue->pool;
    if (pool->blocks_out++ == 0)
        hold_again(&queue->record);
    pool->in_use += size;
    if (pool->in_use > pool->peak) {
        pool->peak = pool->in_use;
        raise_to(&queue->domain->device->peak, pool->peak);
    }
}

/* Returns the pool's hold on the queue if this was the last block out. The queue is locked. */
static inline gpuscope_record *check_in(gpuscope_queue *queue, const gpuscope_record *block)
{
    gpuscope_pool *pool = &queue->pool;
    const size_t excess = gpuscope_excess(shelf_of(block), block->size);
    if (excess > 0)
        queue->domain->device->padding -= excess;
    pool->in_use -= block->size;
    if (pool->published > pool->in_use)
        gpuscope_publish_use(queue, pool->in_use);
    return --pool->blocks_out == 0 ? &queue->record : NULL;
}

/* The arena is locked. */
static inline void *hand_out(const gpuscope_call *call, gpuscope_record *block, size_t size)
{
    block->site = call->site;
    block->size = size;
    atomic_store_explicit(&block->owner, call->arena, memory_order_release);
    atomic_store_explicit(&block->users, 1, memory_order_release);
    link_record(call->arena, block);
    return block->handle;
}

/* Notes that work from before `time` may still use a block of the arena's. The arena is locked. */
static inline void lend(gpuscope_use *use, uint64_t time)
{
    if (time > use->arena->lent_until)
        atomic_store_explicit(&use->arena->lent_until, time, memory_order_release);
    atomic_store_explicit(&use->lent, true, memory_order_release);
    atomic_store_explicit(&use->arena->relies, true, memory_order_release);
}

static bool host_touches(const gpuscope_request *request)
{
    return request->allocator->kind->traits & KIND_HOST_TOUCHES;
}

typedef struct {
    void *handle;
    bool unordered;      /* there is a block, but the arena's other queues are not behind its last user yet */
    uint64_t busy_since; /* there is a block, but the host may not touch it before then */
} reuse;

/* The fast path. The arena is locked. */
static reuse try_reuse(const gpuscope_call *call, gpuscope_use *use, const gpuscope_request *request)
{
    gpuscope_queue *queue = use->queue;
    reuse result = {0};
    mutex_lock(&queue->lock);
    gpuscope_record *block = gpuscope_pick(queue, request, host_touches(request), &result.busy_since);
    const bool busy = block && !is_done(queue, block->idle_since);
    if (busy)
        lend(use, block->idle_since);
    result.unordered = busy && call->arena->use_count > 1 && block->idle_since >= use->synced;
    if (result.unordered) {
        queue->domain->device->padding -= gpuscope_excess(shelf_of(block), request->size);
        gpuscope_shelve(&queue->pool, block, block->idle_since);
        block = NULL;
    } else if (block) {
        check_out(queue, request->size);
        queue->pool.hits++;
    }
    mutex_unlock(&queue->lock);

    if (block)
        result.handle = hand_out(call, block, request->size);
    return result;
}

static reuse lock_and_reuse(const gpuscope_call *call, gpuscope_use *use, const gpuscope_request *request)
{
    mutex_lock(&call->arena->lock);
    const reuse result = try_reuse(call, use, request);
    mutex_unlock(&call->arena->lock);
    return result;
}

static bool can_be_asked(const gpuscope_call *call, gpuscope_queue *queue)
{
    return !gpuscope_is_gated(queue->domain) && !gpuscope_is_capturing(call, queue);
}

/* A new block lets the host run ahead of the device, up to a limit. False if that is what to do. */
static bool await_host_block(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    if (gpuscope_is_capturing(call, queue))
        return false;
    const size_t limit = gpuscope_settings_of(call->arena).pending_limit;
    mutex_lock(&queue->lock);
    const bool too_far = queue->fence_count >= MOST_FENCES_AHEAD || queue->fenced_bytes > limit;
    mutex_unlock(&queue->lock);
    const gpuscope_progress progress =
        too_far ? gpuscope_poll(call, queue, time) : gpuscope_probe(call, queue, time);
    return progress == FENCE_PASSED ||
           ((too_far || progress == FENCE_BROKEN) && !gpuscope_is_gated(queue->domain) &&
            gpuscope_wait(call, queue, time));
}

/* Puts a block that is new to the pool to use. False without memory for its shelf. */
static bool take_in(const gpuscope_call *call, gpuscope_queue *queue, const gpuscope_request *request,
                    gpuscope_record *block, size_t capacity)
{
    gpuscope_device *device = queue->domain->device;
    const bool is_new = !(block->flags & RECORD_INDEXED);
    lock_both(call->arena);
    mutex_lock(&queue->lock);
    gpuscope_shelf *shelf = gpuscope_join_shelf(queue, request, capacity);
    if (shelf) {
        check_out(queue, request->size);
        gpuscope_publish_use(queue, queue->pool.in_use);
        queue->pool.hits += !is_new;
    }
    mutex_unlock(&queue->lock);
    if (shelf) {
        block->needs = &shelf->record;
        if (is_new) {
            gpuscope_enrol(block);
            device->pooled += capacity;
            device->counters.pool_misses++;
        }
        if (list_empty(&queue->pool.in_device)) {
            list_add_newest(&device->pools, &queue->pool.in_device);
            device->pool_count++;
        }
        hand_out(call, block, request->size);
    }
    unlock_both(call->arena);
    return shelf != NULL;
}

static gpuscope_record *pick_settled(gpuscope_queue *queue, const gpuscope_request *request,
                                     uint64_t *busy_since)
{
    mutex_lock(&queue->lock);
    gpuscope_record *block = gpuscope_pick(queue, request, true, busy_since);
    mutex_unlock(&queue->lock);
    return block;
}

/* Gives an idle block a cell of this thread's, or it would share cache lines with its former neighbours. */
static gpuscope_record *rehouse(gpuscope_record *block)
{
    gpuscope_record *copy = gpuscope_new_cell(NULL);
    if (!copy)
        return block;
    const uint8_t cell = copy->cell;
    mutex_lock(&world.lock);
    gpuscope_index_remove(block);
    memcpy(copy, block, sizeof *copy);
    copy->cell = cell;
    gpuscope_index_add(copy);
    mutex_unlock(&world.lock);
    gpuscope_free_cell(NULL, block);
    return copy;
}

/* Only a block whose work is done changes queues, so reuse never makes one queue wait for an unrelated other.
 */
static void *take_from(const gpuscope_call *call, gpuscope_queue *queue, gpuscope_queue *other,
                       const gpuscope_request *request)
{
    uint64_t busy_since;
    gpuscope_record *block = pick_settled(other, request, &busy_since);
    if (!block && busy_since != UINT64_MAX && can_be_asked(call, other) &&
        gpuscope_probe(call, other, busy_since) == FENCE_PASSED)
        block = pick_settled(other, request, &busy_since);
    if (!block)
        return NULL;
    block = rehouse(block);
    gpuscope_shelf *old = shelf_of(block);
    void *handle = block->handle;
    const bool taken = take_in(call, queue, request, block, old->capacity);
    mutex_lock(&other->lock);
    if (taken) {
        gpuscope_leave_shelf(&other->pool, old);
    } else {
        other->domain->device->padding -= gpuscope_excess(old, request->size);
        gpuscope_shelve(&other->pool, block, block->idle_since);
    }
    mutex_unlock(&other->lock);
    return taken ? handle : NULL;
}

static void *take_from_others(const gpuscope_call *call, gpuscope_queue *queue,
                              const gpuscope_request *request)
{
    void *handle = NULL;
    size_t count = 1;
    for (size_t asked = 0; !handle && asked < count && asked < MOST_POOLS_ASKED; asked++) {
        gpuscope_queue *other = gpuscope_next_pool(queue->domain->device, &count);
        if (!other)
            continue;
        if (other != queue && other->domain == queue->domain)
            handle = take_from(call, queue, other, request);
        other->pins--;
    }
    return handle;
}

static void *grow(const gpuscope_call *call, gpuscope_queue *queue, const gpuscope_request *request,
                  size_t limit)
{
    size_t capacity = request->shape ? request->size : gpuscope_size_class(request->size);
    if (capacity > limit)
        capacity = limit;
    const size_t in_use = gpuscope_make_room(call, queue, request->size, capacity);
    gpuscope_record *block = gpuscope_new_cell(NULL);
    if (!block) {
        gpuscope_out_of_memory(call);
        return NULL;
    }
    void *handle = gpuscope_create(call, queue->domain, request, &capacity);
    if (!handle) {
        gpuscope_free_cell(NULL, block);
        return NULL;
    }
    const gpuscope_kind *kind = request->allocator->kind;
    *block = (gpuscope_record){.cell = block->cell, .flags = RECORD_POOLED, .kind = kind, .handle = handle};
    raise_to(&queue->domain->device->peak, in_use);
    if (take_in(call, queue, request, block, capacity))
        return handle;
    /* With no shelf to go back to, it serves as plain memory. */
    return gpuscope_own_paid(call, &(gpuscope_resource){kind, handle, .size = request->size,
                                                        .needs = hold_again(&queue->domain->record),
                                                        .record = block});
}

static void *take_slowly(const gpuscope_call *call, gpuscope_use *use, const gpuscope_request *request)
{
    gpuscope_queue *queue = use->queue;
    reuse result = lock_and_reuse(call, use, request);
    /* Other threads may return newer blocks meanwhile, or take the one that was waited for. */
    for (int tries = 0; tries < 2 && !result.handle; tries++) {
        if (result.unordered
                ? !gpuscope_sync_with(call, use)
                : result.busy_since == UINT64_MAX || !await_host_block(call, queue, result.busy_since))
            break;
        result = lock_and_reuse(call, use, request);
    }
    if (result.handle)
        return result.handle;
    const size_t limit = gpuscope_admit(call, queue->domain, queue, request);
    if (limit == 0)
        return NULL;
    /* Every block returned from now on is younger than those on the shelves. */
    clock_tick();
    void *handle = take_from_others(call, queue, request);
    return handle ? handle : grow(call, queue, request, limit);
}

/* try_reuse for the usual case, with one queue and a block of the right class. The arena is locked. */
static inline void *reuse_quickly(const gpuscope_call *call, gpuscope_use *use,
                                  const gpuscope_request *request)
{
    gpuscope_queue *queue = use->queue;
    mutex_lock(&queue->lock);
    const gpuscope_shelf *shelf = hinted_shelf(&queue->pool, request);
    gpuscope_record *block =
        !shelf ? NULL : RECORD_AT(host_touches(request) ? shelf->idle.next : shelf->idle.prev);
    const bool busy = block && !is_done(queue, block->idle_since);
    if (!block || (busy && (host_touches(request) || call->arena->use_count > 1))) {
        mutex_unlock(&queue->lock);
        return try_reuse(call, use, request).handle;
    }
    gpuscope_unshelve(&queue->pool, block);
    check_out(queue, request->size);
    queue->pool.hits++;
    mutex_unlock(&queue->lock);
    if (busy)
        lend(use, block->idle_since);
    return hand_out(call, block, request->size);
}

void *gpuscope_warm_scratch(const gpuscope_call *call, gpuscope_queue_key key,
                            const gpuscope_request *request)
{
    gpuscope_arena *arena = call->arena;
    if (!is_real(arena) || arena->status != GPUSCOPE_OK || arena->closed)
        return NULL;
    void *handle = NULL;
    mutex_lock(&arena->lock);
    gpuscope_use *use = quick_use(arena, key);
    const bool metered = arena->meter != NULL;
    if (use && use->holds > 0 && use->ready && request->size > 0 &&
        !(metered && gpuscope_charge(arena, request->size, false))) {
        handle = reuse_quickly(call, use, request);
        if (metered && !handle)
            gpuscope_refund(arena, request->size);
    }
    mutex_unlock(&arena->lock);
    return handle;
}

void *gpuscope_scratch(const gpuscope_call *call, gpuscope_queue_key key, const gpuscope_request *request)
{
    gpuscope_use *use = gpuscope_borrow_use(call, call->arena, request->allocator->kind->backend, key);
    if (!use)
        return NULL;
    if (!world.pooling || request->size == 0)
        return gpuscope_allocate(call, hold_again(&use->queue->domain->record), use->queue, request);
    if (!gpuscope_afford(call, request->size))
        return NULL;
    void *handle = take_slowly(call, use, request);
    if (!handle)
        gpuscope_refund(call->arena, request->size);
    return handle;
}

gpuscope_record *gpuscope_return_blocks(const gpuscope_call *call, gpuscope_arena *arena, uint64_t time)
{
    gpuscope_record *block = RECORD_AT(arena->records.prev), *hold = NULL;
    gpuscope_record *const home = shelf_of(block)->record.needs;
    gpuscope_queue *const queue = (gpuscope_queue *)home;
    const gpuscope_arena *const owner = block->owner;
    size_t bytes = 0, host_bytes = 0;
    mutex_lock(&queue->lock);
    do {
        unlink_record(arena, block);
        bytes += block->size;
        host_bytes += block->kind->traits & KIND_HOST_TOUCHES ? block->size : 0;
        if (block->flags & RECORD_LABELLED)
            gpuscope_drop_label(block);
        atomic_store_explicit(&block->users, 0, memory_order_release);
        atomic_store_explicit(&block->owner, NULL, memory_order_release);
        hold = check_in(queue, block);
        gpuscope_shelve(&queue->pool, block, time);
        block = list_empty(&arena->records) ? NULL : RECORD_AT(arena->records.prev);
    } while (block && (block->flags & (RECORD_POOLED | RECORD_BURDENED)) == RECORD_POOLED &&
             block->users == 1 && block->owner == owner && shelf_of(block)->record.needs == home);
    queue->pool.last_return = bytes;
    queue->pool.returned = later_of(queue->pool.returned, time);
    /* Another thread may check in the last block, and end the queue. */
    const bool marks = host_bytes > 0 && gpuscope_pin(queue);
    advance_to(&queue->active, time);
    mutex_unlock(&queue->lock);
    gpuscope_refund(arena, bytes);
    /* The order of a queue does not hold the host back. */
    if (marks) {
        gpuscope_mark(call, queue, time, true, host_bytes);
        queue->pins--;
    }
    return hold;
}

void gpuscope_prepare_capture(const gpuscope_call *call, gpuscope_queue *queue)
{
    mutex_lock(&queue->lock);
    const uint64_t returned = queue->pool.returned;
    mutex_unlock(&queue->lock);
    if (!is_done(queue, returned) && can_be_asked(call, queue))
        gpuscope_wait(call, queue, returned);
}

gpuscope_record *gpuscope_unpool(gpuscope_record *block)
{
    gpuscope_shelf *shelf = shelf_of(block);
    gpuscope_queue *queue = home_of(block);
    mutex_lock(&world.lock);
    const bool counted = block->flags & RECORD_COUNTED;
    if (counted)
        gpuscope_count(block, false);
    mutex_lock(&queue->lock);
    gpuscope_record *hold = check_in(queue, block);
    queue->domain->device->pooled -= shelf->capacity;
    block->flags &= (uint16_t)~RECORD_POOLED;
    block->needs = hold_again(&queue->domain->record);
    gpuscope_leave_shelf(&queue->pool, shelf);
    mutex_unlock(&queue->lock);
    if (counted)
        gpuscope_count(block, true);
    mutex_unlock(&world.lock);
    return hold;
}
