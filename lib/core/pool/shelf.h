/* What the pool's files share. */
#ifndef GPUSCOPE_SHELF_H
#define GPUSCOPE_SHELF_H

#include "pool.h"

#include <string.h>

struct gpuscope_shelf {
    gpuscope_shelf_label label;
    gpuscope_node node;
    const gpuscope_kind *kind;
    gpuscope_shape shape;
    size_t blocks; /* idle or out */
    gpuscope_list idle, in_stocked;
};

#define BLOCK_AT(at) CONTAINER_OF(at, gpuscope_block, link)

static inline bool rests(const gpuscope_pool *pool, uint64_t time)
{
    return time <= pool->resting_until && time >= pool->resting_from;
}

/* How much larger than the class of its request a block is. */
static inline size_t excess_of(const gpuscope_shelf *shelf, size_t size)
{
    const size_t class = size_class(size);
    return shelf->label.capacity > class ? shelf->label.capacity - class : 0;
}

/* For the rest, the pool is locked. */

static inline void shelve(gpuscope_pool *pool, gpuscope_block *block)
{
    gpuscope_shelf *shelf = block->shelf;
    if (list_empty(&shelf->idle))
        list_add_newest(&pool->stocked, &shelf->in_stocked);
    list_add_newest(&shelf->idle, &block->link);
    pool->idle += block->size;
}

static inline void unshelve(gpuscope_pool *pool, gpuscope_block *block)
{
    list_remove(&block->link);
    if (list_empty(&block->shelf->idle))
        list_remove(&block->shelf->in_stocked);
    pool->idle -= block->size;
}

/* Takes the best idle block for the request off its shelf. */
gpuscope_block *gpuscope_pick(gpuscope_pool *pool, gpuscope_taking *taking);
gpuscope_block *gpuscope_longest_idle(gpuscope_pool *pool);
/* The shelf for one more block, or NULL without memory. */
gpuscope_shelf *gpuscope_join_shelf(gpuscope_pool *pool, const gpuscope_request *request, size_t capacity);
void gpuscope_leave_shelf(gpuscope_shelf *shelf);
/* Tells the device how much of the pool is in use. */
void gpuscope_publish_use(gpuscope_pool *pool);

/* watch.c. Forgets the queues that have passed. With `all`, the others too. */
void gpuscope_update_rest(gpuscope_pool *pool, bool all);

/* evict.c. Visits the home of the device's next pool, in rotation, or returns NULL. */
gpuscope_pool *gpuscope_next_pool(gpuscope_pools *device, size_t *count);

#endif
