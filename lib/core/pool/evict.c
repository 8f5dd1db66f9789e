/* Gives pooled memory back, so that a device's pools hold at most 1.5 times the most that was ever in use.
 *
 * Warm scopes share no counter. A pool tells its device what it has in use only at a miss, so the device's
 * figure can be too low but never too high, and the bound errs on the safe side. */
#include "pool.h"

#include <stdlib.h>

enum {
    POOLS_COMPARED = 16
};

gpuscope_queue *gpuscope_next_pool(gpuscope_device *device, size_t *count)
{
    gpuscope_queue *queue = NULL;
    mutex_lock(&world.lock);
    *count = device->pool_count;
    if (*count > 0) {
        gpuscope_list *first = device->pools.next;
        list_remove(first);
        list_add_newest(&device->pools, first);
        queue = CONTAINER_OF(first, gpuscope_queue, pool.in_device);
        if (!gpuscope_pin(queue))
            queue = NULL;
    }
    mutex_unlock(&world.lock);
    return queue;
}

static bool can_free(const gpuscope_call *call, gpuscope_queue *queue)
{
    return !gpuscope_is_gated(queue->domain) && !gpuscope_has_active_capture(call, queue->domain) &&
           !gpuscope_is_capturing(call, queue);
}

/* Frees the longest idle block, if it has been so since `until`. `may_wait` is false if a wait is known to
 * fail. */
static bool evict(const gpuscope_call *call, gpuscope_queue *queue, uint64_t until, bool may_wait)
{
    mutex_lock(&queue->lock);
    gpuscope_record *block = gpuscope_longest_idle(&queue->pool);
    if (block && block->idle_since > until)
        block = NULL;
    if (block)
        gpuscope_unshelve(&queue->pool, block);
    mutex_unlock(&queue->lock);
    if (!block)
        return false;

    gpuscope_shelf *shelf = shelf_of(block);
    const uint64_t time = block->idle_since;
    const bool waits = block->kind->needs & NEED_WAITS ||
                       gpuscope_settings_of(call->arena).flags & GPUSCOPE_WAIT_FOR_BUFFERS;
    block->site = "the pool";
    if (waits && !(may_wait ? gpuscope_wait(call, queue, time)
                            : is_done(queue, time) && !(block->kind->traits & KIND_BLOCKS))) {
        gpuscope_left_alone(&(gpuscope_call){call->site, call->name, call->arena, block});
        block->flags |= RECORD_NOT_OURS;
    } else if (!is_done(queue, time)) {
        gpuscope_flush(call, queue, time);
        if (!queue->gone)
            gpuscope_throttle(call, queue, shelf->capacity, gpuscope_settings_of(call->arena).pending_limit);
    }
    gpuscope_destroy(call, block, NULL);
    queue->domain->device->pooled -= shelf->capacity;
    mutex_lock(&queue->lock);
    gpuscope_leave_shelf(&queue->pool, shelf);
    mutex_unlock(&queue->lock);
    return true;
}

typedef struct {
    gpuscope_queue *queue; /* pinned */
    uint64_t idle_since;
    size_t recent_bytes; /* set if all that is idle came back with the last scope, so may well be busy */
} victim;

static victim choose_victim(gpuscope_device *device, uint64_t round)
{
    victim chosen = {0};
    size_t count = 1;
    for (size_t asked = 0; asked < count && (!chosen.queue || asked < POOLS_COMPARED); asked++) {
        gpuscope_queue *queue = gpuscope_next_pool(device, &count);
        if (!queue)
            continue;
        const gpuscope_pool *pool = &queue->pool;
        gpuscope_queue *loser = queue;
        mutex_lock(&queue->lock);
        gpuscope_publish_use(queue, pool->in_use);
        const gpuscope_record *block = pool->spared == round ? NULL : gpuscope_longest_idle(pool);
        if (block && (!chosen.queue || block->idle_since < chosen.idle_since)) {
            loser = chosen.queue;
            chosen = (victim){queue, block->idle_since, pool->idle <= pool->last_return ? pool->idle : 0};
        }
        mutex_unlock(&queue->lock);
        if (loser)
            loser->pins--;
    }
    return chosen;
}

static bool is_within_bound(const gpuscope_device *device, size_t capacity, size_t busy)
{
    const size_t in_use = device->in_use + busy, peak = device->peak > in_use ? device->peak : in_use;
    return device->pooled + capacity <= peak + peak / 2;
}

/* With a `taker`, it spares other queues' blocks that may be busy, and counts them in `*busy`. */
static void evict_to_bound(const gpuscope_call *call, gpuscope_device *device, const gpuscope_queue *taker,
                           size_t capacity, size_t *busy)
{
    const uint64_t round = clock_tick();
    while (!is_within_bound(device, capacity, *busy)) {
        const victim chosen = choose_victim(device, round);
        gpuscope_queue *queue = chosen.queue;
        if (!queue)
            return;
        bool spared = is_within_bound(device, capacity, *busy) || !can_free(call, queue);
        if (!spared) {
            const bool may_be_busy = taker && queue != taker && chosen.recent_bytes > 0;
            spared = (may_be_busy && gpuscope_probe(call, queue, chosen.idle_since) != FENCE_PASSED) ||
                     !evict(call, queue, chosen.idle_since, true);
            *busy += spared && taker ? chosen.recent_bytes : 0;
        }
        mutex_lock(&queue->lock);
        if (spared)
            queue->pool.spared = round;
        mutex_unlock(&queue->lock);
        queue->pins--;
    }
}

size_t gpuscope_make_room(const gpuscope_call *call, gpuscope_queue *queue, size_t size, size_t capacity)
{
    gpuscope_device *device = queue->domain->device;
    mutex_lock(&queue->lock);
    gpuscope_publish_use(queue, queue->pool.in_use);
    /* A block counts as in use until its work is done. */
    size_t busy = size + (queue->fenced_bytes < queue->pool.idle ? queue->fenced_bytes : queue->pool.idle);
    mutex_unlock(&queue->lock);
    evict_to_bound(call, device, queue, capacity, &busy);
    /* Busy blocks count for what was asked of them, which can be far less than they hold. */
    evict_to_bound(call, device, NULL, capacity, &busy);
    return device->in_use + busy;
}

void gpuscope_trim_pools(const gpuscope_call *call, const gpuscope_device *device)
{
    const uint64_t now = clock_tick();
    gpuscope_cursor all = gpuscope_queues_in(NULL);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&all));) {
        mutex_lock(&queue->lock);
        const bool holds_memory = queue->pool.idle > 0 || gpuscope_released_in_use(queue) > 0;
        mutex_unlock(&queue->lock);
        /* The driver can reuse a released buffer only once its work is done. */
        if (!holds_memory || (device && queue->domain->device != device) || !can_free(call, queue) ||
            !gpuscope_wait(call, queue, now))
            continue;
        while (evict(call, queue, now, true)) {
        }
    }
}

void gpuscope_trim(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_trim");
    if (!gpuscope_usable(call))
        return;
    gpuscope_trim_pools(call, NULL);
    gpuscope_reap_guests(call, arena);
}

void gpuscope_destroy_pool(const gpuscope_call *call, gpuscope_queue *queue, bool unsafe)
{
    gpuscope_pool *pool = &queue->pool;
    gpuscope_device *device = queue->domain->device;
    while (evict(call, queue, UINT64_MAX, !unsafe)) {
    }
    free(pool->shelves);
    mutex_lock(&world.lock);
    if (!list_empty(&pool->in_device)) {
        list_remove(&pool->in_device);
        device->pool_count--;
        device->counters.pool_hits += pool->hits;
    }
    mutex_unlock(&world.lock);
}
