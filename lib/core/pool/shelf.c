/* Finds a pool's blocks by kind, shape and class of size. There are eight classes to a doubling. */
#include "shelf.h"

#include <stdlib.h>

enum {
    SMALL_OBJECT = 64 << 10
};

#define SHELF_OF(at) CONTAINER_OF(at, gpuscope_shelf, node)

static const gpuscope_shape no_shape;

static uint64_t hash_of(gpuscope_node *node)
{
    return hash_of_class(size_class(SHELF_OF(node)->place.capacity), &SHELF_OF(node)->shape);
}

/* Size classes waste at most 1/8 of the peak. With 3/8 for larger blocks, what is in use stays within the
 * bound. */
static size_t most_padding(const gpuscope_pools *device)
{
    return device->peak / 8 * 3;
}

static bool afford_padding(gpuscope_pools *device, size_t excess)
{
    if (excess == 0 || atomic_fetch_add(&device->padding, excess) + excess <= most_padding(device))
        return true;
    device->padding -= excess;
    return false;
}

static bool is_usable(const gpuscope_pool *pool, const gpuscope_block *block, const gpuscope_taking *taking)
{
    return !rests(pool, block->time) && block->time < usable_until(pool, taking);
}

static inline gpuscope_block *pick_in_class(gpuscope_pool *pool, gpuscope_taking *taking, size_t class)
{
    const gpuscope_request *request = taking->request;
    FOR_EACH_IN_CHAIN (node, &pool->shelves, hash_of_class(class, request->shape)) {
        gpuscope_shelf *shelf = SHELF_OF(node);
        const size_t capacity = shelf->place.capacity;
        if (capacity > class || capacity < request->size ||
            !is_for(shelf, request->allocator->kind, request->shape) || list_empty(&shelf->idle))
            continue;
        /* The newest is the most likely to be in a cache, and the oldest to be idle. */
        gpuscope_block *block = BLOCK_AT(shelf->idle.prev);
        if (!is_usable(pool, block, taking) && !is_usable(pool, block = BLOCK_AT(shelf->idle.next), taking)) {
            note_busy(taking, block->time);
        } else if (afford_padding(pool->device, excess_of(shelf, request->size))) {
            unshelve(pool, block);
            return block;
        }
    }
    return NULL;
}

/* What a block wastes cannot be won back while it is out. */
static size_t largest_for(const gpuscope_request *request)
{
    if (request->shape || request->allocator->room)
        return request->size;
    return request->size < SMALL_OBJECT / 2 ? SMALL_OBJECT : saturated_product(request->size, 2);
}

gpuscope_block *gpuscope_pick(gpuscope_pool *pool, gpuscope_taking *taking)
{
    ASSERT_LOCKED(&pool->lock);
    const size_t own = size_class(taking->request->size);
    gpuscope_block *block = pick_in_class(pool, taking, own);
    for (size_t class = own; !block && class < pool->largest && pool->idle > 0;) {
        class = size_class(class + 1);
        if (class > largest_for(taking->request) ||
            class - own + pool->device->padding > most_padding(pool->device))
            break;
        block = pick_in_class(pool, taking, class);
    }
    return block;
}

gpuscope_block *gpuscope_longest_idle_object(gpuscope_pool *pool)
{
    ASSERT_LOCKED(&pool->lock);
    if (list_empty(&pool->stocked))
        return NULL;
    /* A shelf keeps the place that its first block gave it, though those that are left may be younger. */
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
        if (SHELF_OF(node)->place.capacity == capacity &&
            is_for(SHELF_OF(node), request->allocator->kind, request->shape)) {
            SHELF_OF(node)->blocks++;
            pool->objects++;
            return SHELF_OF(node);
        }
    }
    gpuscope_shelf *shelf = malloc(sizeof *shelf);
    if (!shelf)
        return NULL;
    *shelf = (gpuscope_shelf){
        {pool, capacity, FORM_WHOLE}, .kind = request->allocator->kind, .shape = *shape, .blocks = 1};
    list_init(&shelf->idle);
    pool->objects++;
    table_add(&pool->shelves, &shelf->node, hash_of);
    if (capacity > pool->largest)
        pool->largest = capacity;
    return shelf;
}

void gpuscope_leave_shelf(gpuscope_shelf *shelf)
{
    ASSERT_LOCKED(&shelf->place.pool->lock);
    shelf->place.pool->objects--;
    if (--shelf->blocks > 0)
        return;
    table_remove(&shelf->place.pool->shelves, &shelf->node, hash_of);
    free(shelf);
}
