/* Makes room at a miss, so that a device's pools hold at most 1.5 times the most that was in use of late. */
#include "heap.h"
#include "shelf.h"

#include <stdlib.h>

enum {
    POOLS_COMPARED = 16,
    MOST_SPARE_OBJECTS = 1000 /* of one pool, beside the most that it had out */
};

gpuscope_block *gpuscope_longest_idle(gpuscope_pool *pool, size_t *bytes)
{
    *bytes = pool->idle;
    gpuscope_block *object = gpuscope_longest_idle_object(pool),
                   *slab = gpuscope_longest_idle_slab(pool, bytes);
    return !object || (slab && slab->time < object->time) ? slab : object;
}

bool gpuscope_can_evict(const gpuscope_call *call, gpuscope_pool *pool)
{
    return !is_gated(pool->home->domain) && gpuscope_capture_in(call, pool->home->domain) != CAPTURE_ACTIVE;
}

bool gpuscope_evict_one(const gpuscope_call *call, gpuscope_pool *pool, uint64_t until,
                        gpuscope_evictor *evict, void *data)
{
    lock_pool(pool);
    gpuscope_block *block = gpuscope_longest_idle(pool, &(size_t){0});
    const bool is_exposed = block && is_resting(pool, block);
    const bool goes = block && (until == NEVER || (block->time <= until && !is_exposed));
    if (goes && block->from->form == FORM_SLAB)
        gpuscope_leave_heap(block);
    else if (goes)
        unshelve(pool, block);
    unlock_pool(pool);
    if (goes)
        evict(call, block, is_exposed, data);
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
        lock_pool(pool);
        gpuscope_publish_use(pool);
        gpuscope_update_rest(pool, false);
        size_t idle = 0;
        const gpuscope_block *block = pool->spared == round ? NULL : gpuscope_longest_idle(pool, &idle);
        if (block && (!chosen.pool || block->time < chosen.time)) {
            loser = chosen.pool;
            const bool is_recent = idle <= pool->last_return || is_resting(pool, block) ||
                                   (block->from->form == FORM_SLAB && !is_done(pool->home, block->time));
            chosen = (victim){pool, block->time, is_recent ? idle : 0};
        }
        unlock_pool(pool);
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
    const size_t peak = larger_of(known_peak, in_use);
    const size_t held = room->device->held + room->capacity;
    return held <= peak + peak / 2 && held <= gpuscope_pool_limit;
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
        lock_pool(pool);
        if (spared)
            pool->spared = round;
        unlock_pool(pool);
        leave(pool->home);
    }
}

size_t gpuscope_make_room(const gpuscope_call *call, gpuscope_pool *pool, size_t size, size_t capacity,
                          gpuscope_evictor *evict, void *data)
{
    lock_pool(pool);
    gpuscope_publish_use(pool);
    /* A block counts as in use until its work is done. */
    const size_t ahead = pool->home->fenced_bytes + pool->unfenced_bytes;
    size_t idle = pool->idle;
    FOR_EACH_HEAP (heap, pool)
        idle += heap->resting_bytes;
    eviction room = {pool->device, capacity, size + (ahead < idle ? ahead : idle), evict, data};
    const size_t most = larger_of(pool->most_objects_out, pool->objects_out) + MOST_SPARE_OBJECTS;
    size_t spare = pool->objects >= most ? pool->objects + 1 - most : 0;
    unlock_pool(pool);
    while (spare-- > 0 && gpuscope_can_evict(call, pool) &&
           gpuscope_evict_one(call, pool, clock_now(), evict, data)) {
    }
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
    lock_pool(pool);
    ASSERT(pool->shelves.count == 0);
    gpuscope_update_rest(pool, true);
    free(pool->watches);
    gpuscope_table_clear(&pool->shelves, NULL);
    gpuscope_close_heaps(pool);
    unlock_pool(pool);
    unlock(&device->lock);
}

void gpuscope_count_pools(gpuscope_pools *device, gpuscope_device_counters *counters)
{
    lock(&device->lock, RANK_POOLS);
    size_t in_use = 0;
    counters->pool_hits = device->past_hits;
    LIST_FOR_EACH (at, &device->pools) {
        gpuscope_pool *pool = CONTAINER_OF(at, gpuscope_pool, in_device);
        lock_pool(pool);
        counters->pool_hits += pool->hits;
        counters->pool_in_use += pool->asked;
        in_use += pool->in_use;
        note_use(pool);
        unlock_pool(pool);
    }
    unlock(&device->lock);
    counters->pool_misses = device->misses;
    counters->pool_bytes = device->held;
    counters->pool_peak_in_use = larger_of(device->top_peak, in_use);
}
