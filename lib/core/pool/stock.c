/* What the pools of a device know of each other.
 *
 * Warm scopes share no counter. A pool tells its device what it has in use only at a miss, so the device's
 * figure can be too low but never too high, and the bound errs on the safe side. */
#include "stock.h"

gpuscope_clock gpuscope_end_of_period;
atomic_size_t gpuscope_pool_limit;

static void raise_to(atomic_size_t *peak, size_t bytes)
{
    for (size_t seen = *peak; seen < bytes && !atomic_compare_exchange_weak(peak, &seen, bytes);) {
    }
}

void gpuscope_note_peak(gpuscope_pools *device, size_t in_use)
{
    raise_to(&device->top_peak, in_use);
    raise_to(&device->last_peak, in_use);
    raise_to(&device->peak, in_use);
}

void gpuscope_publish_use(gpuscope_pool *pool)
{
    note_use(pool);
    if (pool->in_use != pool->published)
        pool->device->in_use += pool->in_use - pool->published;
    pool->published = pool->in_use;
}

void gpuscope_list_pool(gpuscope_pool *pool)
{
    gpuscope_pools *device = pool->device;
    lock(&device->lock, RANK_POOLS);
    if (list_empty(&pool->in_device)) {
        list_add_newest(&device->pools, &pool->in_device);
        device->count++;
    }
    unlock(&device->lock);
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
