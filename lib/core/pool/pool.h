/* Scratch memory. Each known queue has a pool; shelf.c finds blocks in it, pool.c hands them out and takes
 * them back, and evict.c bounds what a device's pools hold.
 *
 * All that may still touch a block on a shelf comes before the queue's next command, and was queued by the
 * block's `idle_since`. */
#ifndef GPUSCOPE_POOL_H
#define GPUSCOPE_POOL_H

#include "core.h"

#include <string.h>

/* The blocks of one kind, shape and capacity. They name it in `needs`, with no hold. */
struct gpuscope_shelf {
    gpuscope_record record;
    const gpuscope_kind *kind;
    gpuscope_shape shape;
    size_t capacity;
    size_t blocks; /* idle or in use */
    gpuscope_list idle;
};

static inline gpuscope_shelf *shelf_of(const gpuscope_record *block)
{
    return (gpuscope_shelf *)block->needs;
}

static inline void raise_to(atomic_size_t *peak, size_t value)
{
    for (size_t seen = *peak; seen < value && !atomic_compare_exchange_weak(peak, &seen, value);) {
    }
}

/* Rounds up to one of eight sizes per doubling. */
static inline size_t gpuscope_size_class(size_t size)
{
    if (size <= 16 || size > SIZE_MAX / 2)
        return size;
    const size_t step = (size_t)1 << (60 - __builtin_clzll(size));
    return (size + step - 1) & ~(step - 1);
}

/* How much larger than its class a block is. */
static inline size_t gpuscope_excess(const gpuscope_shelf *shelf, size_t size)
{
    const size_t class = gpuscope_size_class(size);
    return shelf->capacity > class ? shelf->capacity - class : 0;
}

/* For the rest of shelf.c, the queue is locked. */

static inline void gpuscope_shelve(gpuscope_pool *pool, gpuscope_record *block, uint64_t time)
{
    block->idle_since = time;
    list_add_newest(&shelf_of(block)->idle, &block->link);
    pool->idle += block->size;
}

static inline void gpuscope_unshelve(gpuscope_pool *pool, gpuscope_record *block)
{
    list_remove(&block->link);
    pool->idle -= block->size;
}

static inline uint8_t *hint_for(gpuscope_pool *pool, size_t capacity)
{
    return &pool->hints[capacity * UINT64_C(0x9e3779b97f4a7c15) >> 58];
}

/* The shelf of just the request's class, if it has an idle block and can be found with no search. */
static inline gpuscope_shelf *hinted_shelf(gpuscope_pool *pool, const gpuscope_request *request)
{
    const size_t capacity = request->shape ? request->size : gpuscope_size_class(request->size);
    const size_t hint = *hint_for(pool, capacity);
    gpuscope_shelf *shelf = hint < pool->shelf_count ? pool->shelves[hint] : NULL;
    const bool fits = shelf && shelf->capacity == capacity && shelf->kind == request->allocator->kind &&
                      (!request->shape || memcmp(&shelf->shape, request->shape, sizeof shelf->shape) == 0);
    return fits && !list_empty(&shelf->idle) ? shelf : NULL;
}

/* Takes the best idle block for the request off its shelf. With `settled`, only one that is known to be idle;
 * `*busy_since` then gets the time of one that fits and is not, or UINT64_MAX. */
gpuscope_record *gpuscope_pick(gpuscope_queue *queue, const gpuscope_request *request, bool settled,
                               uint64_t *busy_since);
gpuscope_record *gpuscope_longest_idle(const gpuscope_pool *pool);
/* The shelf for one more block, or NULL without memory. */
gpuscope_shelf *gpuscope_join_shelf(gpuscope_queue *queue, const gpuscope_request *request, size_t capacity);
void gpuscope_leave_shelf(gpuscope_pool *pool, gpuscope_shelf *shelf);
/* Tells the device that `bytes` of the pool are in use. */
void gpuscope_publish_use(gpuscope_queue *queue, size_t bytes);

/* evict.c */

/* Pins the device's next pool, in rotation, or returns NULL. `*count` gets the number of pools. */
gpuscope_queue *gpuscope_next_pool(gpuscope_device *device, size_t *count);
/* Evicts until `capacity` more bytes keep the device within its bound. Returns the bytes found in use. */
size_t gpuscope_make_room(const gpuscope_call *call, gpuscope_queue *queue, size_t size, size_t capacity);

#endif
