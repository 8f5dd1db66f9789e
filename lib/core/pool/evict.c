/* Gives pooled memory back, so that a device's pools hold at most 1.5 times the most that was ever in use.
 *
 * Warm scopes share no counter. A pool tells its device what it has in use only at a miss, so the device's
 * figure can be too low but never too high, and the bound errs on the safe side. */
#include "shelf.h"

#include <stdlib.h>

enum {
    POOLS_COMPARED = 16
};

void gpuscope_note_peak(gpuscope_pools *device, size_t in_use)
{
    for (size_t seen = device->peak;
         seen < in_use && !atomic_compare_exchange_weak(&device->peak, &seen, in_use);) {
    }
}

gpuscope_pool *gpuscope_next_pool(gpuscope_pools *device, size_t *count)
{
    lock(&device->lock, RANK_POOLS);
    *count = device->count;
    gpuscope_list *first = list_pop(&device->pools);
    gpuscope_pool *pool = first ? CONTAINER_OF(first, gpuscope_pool, in_device) : NULL;
    if (first)
        list_add_newest(&device->pools, first);
    if (pool && !visit(pool->home))
        pool = NULL;
    unlock(&device->lock);
    return pool;
}

bool gpuscope_can_evict(const gpuscope_call *call, gpuscope_pool *pool)
{
    return !is_gated(pool->home->domain) && gpuscope_capture_in(call, pool->home->domain) != CAPTURE_ACTIVE;
}

bool gpuscope_evict_one(const gpuscope_call *call, gpuscope_pool *pool, uint64_t until,
                        gpuscope_evictor *evict, void *data)
{
    lock(&pool->lock, RANK_POOL);
    gpuscope_block *block = gpuscope_longest_idle(pool);
    const bool is_resting = block && rests(pool, block->time);
    const bool goes = block && (until == NEVER || (block->time <= until && !is_resting));
    if (goes)
        unshelve(pool, block);
    unlock(&pool->lock);
    if (goes)
        evict(call, block, is_resting, data);
    return goes;
}

typedef struct {
    gpuscope_pool *pool; /* whose home is being visited */
    uint64_t time;
    size_t busy_bytes; /* set if all that is idle rests, or came back with the last scope */
} victim;

static victim choose_victim(gpuscope_pools *device, uint64_t round)
{
    victim chosen = {0};
    for (size_t asked = 0, count = 1; asked < count && (!chosen.pool || asked < POOLS_COMPARED); asked++) {
        gpuscope_pool *pool = gpuscope_next_pool(device, &count), *loser = pool;
        if (!pool)
            continue;
        lock(&pool->lock, RANK_POOL);
        gpuscope_publish_use(pool);
        gpuscope_update_rest(pool, false);
        const gpuscope_block *block = pool->spared == round ? NULL : gpuscope_longest_idle(pool);
        if (block && (!chosen.pool || block->time < chosen.time)) {
            loser = chosen.pool;
            const bool is_recent = pool->idle <= pool->last_return || rests(pool, block->time);
            chosen = (victim){pool, block->time, is_recent ? pool->idle : 0};
        }
        unlock(&pool->lock);
        if (loser)
            leave(loser->home);
    }
    return chosen;
}

typedef struct {
    gpuscope_pools *device;
    size_t capacity; /* to make room for */
    size_t busy;     /* in use, beside what the pools have published */
    gpuscope_evictor *evict;
    void *data;
} eviction;

static bool is_within_bound(const eviction *room)
{
    const size_t in_use = room->device->in_use + room->busy, known_peak = room->device->peak;
    const size_t peak = known_peak > in_use ? known_peak : in_use;
    return room->device->held + room->capacity <= peak + peak / 2;
}

/* With a `taker`, it spares other queues' blocks that may be busy, and counts what it spares as in use. */
static void evict_to_bound(const gpuscope_call *call, eviction *room, const gpuscope_pool *taker)
{
    const uint64_t round = clock_tick();
    for (victim chosen; !is_within_bound(room) && (chosen = choose_victim(room->device, round)).pool;) {
        gpuscope_pool *pool = chosen.pool;
        bool spared = is_within_bound(room) || !gpuscope_can_evict(call, pool);
        if (!spared) {
            const bool may_be_busy = taker && pool != taker && chosen.busy_bytes > 0;
            spared = may_be_busy && gpuscope_wait(call, pool->home, chosen.time, WAIT_PROBE) != FENCE_PASSED;
            if (may_be_busy && !spared)
                gpuscope_end_rest(call, pool, chosen.time, WAIT_PROBE);
            spared = spared || !gpuscope_evict_one(call, pool, chosen.time, room->evict, room->data);
            room->busy += spared && taker ? chosen.busy_bytes : 0;
        }
        lock(&pool->lock, RANK_POOL);
        if (spared)
            pool->spared = round;
        unlock(&pool->lock);
        leave(pool->home);
    }
}

size_t gpuscope_make_room(const gpuscope_call *call, gpuscope_pool *pool, size_t size, size_t capacity,
                          gpuscope_evictor *evict, void *data)
{
    lock(&pool->lock, RANK_POOL);
    gpuscope_publish_use(pool);
    /* A block counts as in use until its work is done. */
    const size_t ahead = pool->home->fenced_bytes + pool->unfenced_bytes;
    eviction room = {pool->device, capacity, size + (ahead < pool->idle ? ahead : pool->idle), evict, data};
    unlock(&pool->lock);
    evict_to_bound(call, &room, pool);
    /* Busy blocks count for what was asked of them, which can be far less than they hold. */
    evict_to_bound(call, &room, NULL);
    return pool->device->in_use + room.busy;
}

void gpuscope_close_pool(gpuscope_pool *pool)
{
    gpuscope_pools *device = pool->device;
    lock(&device->lock, RANK_POOLS);
    device->count -= !list_empty(&pool->in_device);
    device->past_hits += pool->hits;
    list_remove(&pool->in_device);
    lock(&pool->lock, RANK_POOL);
    ASSERT(pool->shelves.count == 0);
    gpuscope_update_rest(pool, true);
    free(pool->watches);
    gpuscope_table_clear(&pool->shelves, NULL);
    unlock(&pool->lock);
    unlock(&device->lock);
}

void gpuscope_count_pools(gpuscope_pools *device, gpuscope_device_counters *counters)
{
    lock(&device->lock, RANK_POOLS);
    counters->pool_hits = device->past_hits;
    LIST_FOR_EACH (at, &device->pools) {
        gpuscope_pool *pool = CONTAINER_OF(at, gpuscope_pool, in_device);
        lock(&pool->lock, RANK_POOL);
        counters->pool_hits += pool->hits;
        counters->pool_in_use += pool->in_use;
        unlock(&pool->lock);
    }
    unlock(&device->lock);
    counters->pool_misses = device->misses;
    counters->pool_bytes = device->held;
    counters->pool_peak_in_use = device->peak > counters->pool_in_use ? device->peak : counters->pool_in_use;
}
