/* Finds a pool's blocks by kind, shape and class of size. There are eight classes to a doubling. */
#include "shelf.h"

#include <stdlib.h>

#define SHELF_OF(at) CONTAINER_OF(at, gpuscope_shelf, node)

static const gpuscope_shape no_shape;

static uint64_t hash_of_class(size_t class, const gpuscope_shape *shape)
{
    const uint64_t *words = shape->words;
    return hash_of_pair(class + words[0] * 0x1000193U + (words[1] << 40),
                        words[2] + (words[3] << 20) + words[1]);
}

static uint64_t hash_of(gpuscope_node *node)
{
    return hash_of_class(size_class(SHELF_OF(node)->label.capacity), &SHELF_OF(node)->shape);
}

static bool is_for(const gpuscope_shelf *shelf, const gpuscope_request *request)
{
    return shelf->kind == request->allocator->kind &&
           (!request->shape || memcmp(&shelf->shape, request->shape, sizeof shelf->shape) == 0);
}

/* Size classes waste at most 1/8 of the peak. With 3/8 for larger blocks, what is in use stays within the
 * bound. */
static bool afford_padding(gpuscope_pools *device, size_t excess)
{
    if (excess == 0 || atomic_fetch_add(&device->padding, excess) + excess <= device->peak / 8 * 3)
        return true;
    device->padding -= excess;
    return false;
}

static bool is_usable(const gpuscope_pool *pool, const gpuscope_block *block, const gpuscope_taking *taking)
{
    return !rests(pool, block->time) &&
           (block->time < taking->ordered_until || is_done(pool->home, block->time));
}

static inline gpuscope_block *pick_in_class(gpuscope_pool *pool, gpuscope_taking *taking, size_t class)
{
    const gpuscope_request *request = taking->request;
    FOR_EACH_IN_CHAIN (node, &pool->shelves,
                       request->shape ? hash_of_class(class, request->shape)
                                      : hash_of_class(class, &no_shape)) {
        gpuscope_shelf *shelf = SHELF_OF(node);
        const size_t capacity = shelf->label.capacity;
        if (capacity > class || capacity < request->size || !is_for(shelf, request) ||
            list_empty(&shelf->idle))
            continue;
        /* The newest is the most likely to be in a cache, and the oldest to be idle. */
        gpuscope_block *block = BLOCK_AT(shelf->idle.prev);
        if (!is_usable(pool, block, taking) && !is_usable(pool, block = BLOCK_AT(shelf->idle.next), taking)) {
            taking->busy_since =
                taking->busy_since ? earlier_of(taking->busy_since, block->time) : block->time;
        } else if (afford_padding(pool->device, excess_of(shelf, request->size))) {
            unshelve(pool, block);
            return block;
        }
    }
    return NULL;
}

gpuscope_block *gpuscope_pick(gpuscope_pool *pool, gpuscope_taking *taking)
{
    ASSERT_LOCKED(&pool->lock);
    const size_t own = size_class(taking->request->size);
    taking->busy_since = 0;
    gpuscope_block *block = pick_in_class(pool, taking, own);
    for (size_t class = own; !block && !taking->request->shape && class < pool->largest && pool->idle > 0;) {
        class = size_class(class + 1);
        if (class - own + pool->device->padding > pool->device->peak / 8 * 3)
            break;
        block = pick_in_class(pool, taking, class);
    }
    return block;
}

gpuscope_block *gpuscope_longest_idle(gpuscope_pool *pool)
{
    ASSERT_LOCKED(&pool->lock);
    if (list_empty(&pool->stocked))
        return NULL;
    /* A shelf is in the list by its first block, and what is left on it may be younger than the next shelf's.
     */
    gpuscope_list *first = pool->stocked.next, *second = first->next;
#define OLDEST_ON(at) BLOCK_AT(CONTAINER_OF(at, gpuscope_shelf, in_stocked)->idle.next)
    if (second == &pool->stocked || OLDEST_ON(first)->time <= OLDEST_ON(second)->time)
        return OLDEST_ON(first);
    list_add_newest(&pool->stocked, list_pop(&pool->stocked));
    return OLDEST_ON(second);
#undef OLDEST_ON
}

gpuscope_shelf *gpuscope_join_shelf(gpuscope_pool *pool, const gpuscope_request *request, size_t capacity)
{
    ASSERT_LOCKED(&pool->lock);
    const gpuscope_shape *shape = request->shape ? request->shape : &no_shape;
    FOR_EACH_IN_CHAIN (node, &pool->shelves, hash_of_class(size_class(capacity), shape)) {
        if (SHELF_OF(node)->label.capacity == capacity && is_for(SHELF_OF(node), request)) {
            SHELF_OF(node)->blocks++;
            return SHELF_OF(node);
        }
    }
    gpuscope_shelf *shelf = malloc(sizeof *shelf);
    if (!shelf)
        return NULL;
    *shelf =
        (gpuscope_shelf){{pool, capacity}, .kind = request->allocator->kind, .shape = *shape, .blocks = 1};
    list_init(&shelf->idle);
    gpuscope_table_add(&pool->shelves, &shelf->node, hash_of);
    if (capacity > pool->largest)
        pool->largest = capacity;
    return shelf;
}

void gpuscope_leave_shelf(gpuscope_shelf *shelf)
{
    ASSERT_LOCKED(&shelf->label.pool->lock);
    if (--shelf->blocks > 0)
        return;
    gpuscope_table_remove(&shelf->label.pool->shelves, &shelf->node, hash_of);
    free(shelf);
}

void gpuscope_publish_use(gpuscope_pool *pool)
{
    if (pool->in_use != pool->published)
        pool->device->in_use += pool->in_use - pool->published;
    pool->published = pool->in_use;
}
