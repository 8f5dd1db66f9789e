/* Whole objects: buffers and images, and other memory where slabs would be a risk. The pool is locked. */
#ifndef GPUSCOPE_SHELF_H
#define GPUSCOPE_SHELF_H

#include "stock.h"

#include <string.h>

/* Holds the objects of one kind, shape and capacity. */
typedef struct {
    gpuscope_place place;
    gpuscope_node node;
    const gpuscope_kind *kind;
    gpuscope_shape shape;
    size_t blocks; /* idle or out */
    gpuscope_list idle, in_stocked;
} gpuscope_shelf;

static inline gpuscope_shelf *shelf_of(const gpuscope_block *block)
{
    return CONTAINER_OF(block->from, gpuscope_shelf, place);
}

/* How much larger than the class of its request a block is. */
static inline size_t excess_of(const gpuscope_shelf *shelf, size_t size)
{
    const size_t class = size_class(size);
    return shelf->place.capacity > class ? shelf->place.capacity - class : 0;
}

static inline void shelve(gpuscope_pool *pool, gpuscope_block *block)
{
    gpuscope_shelf *shelf = shelf_of(block);
    if (list_empty(&shelf->idle))
        list_add_newest(&pool->stocked, &shelf->in_stocked);
    list_add_newest(&shelf->idle, &block->link);
    pool->idle += block->size;
}

static inline void unshelve(gpuscope_pool *pool, gpuscope_block *block)
{
    gpuscope_shelf *shelf = shelf_of(block);
    const bool is_last = block->link.prev == block->link.next;
    list_unlink(&block->link);
    if (is_last)
        list_unlink(&shelf->in_stocked);
    pool->idle -= block->size;
}

static inline void check_out(gpuscope_pool *pool, gpuscope_block *block, size_t size)
{
    block->size = size;
    pool->blocks_out++;
    pool->objects_out++;
    count_out(pool, size, size);
}

/* A shape has one size. */
static inline uint64_t hash_of_class(size_t class, const gpuscope_shape *shape)
{
    const uint64_t *words = shape ? shape->words : NULL;
    const uint64_t key =
        words && words[0] ? words[0] + words[1] * 0x1000193U + (words[2] << 37) + (words[3] << 21) : class;
    return hash_of_word(key);
}

static inline bool is_for(const gpuscope_shelf *shelf, const gpuscope_kind *kind, const gpuscope_shape *shape)
{
    return shelf->kind == kind && (!shape || memcmp(&shelf->shape, shape, sizeof *shape) == 0);
}

/* The newest idle object of just the class that is asked for, if that can be used. */
__attribute__((always_inline)) static inline gpuscope_block *
take_at_cursor(gpuscope_pool *pool, const gpuscope_kind *kind, size_t size, const gpuscope_shape *shape)
{
    const size_t class = shape ? 0 : size_class(size);
    FOR_EACH_IN_CHAIN (node, &pool->shelves, hash_of_class(class, shape)) {
        gpuscope_shelf *shelf = CONTAINER_OF(node, gpuscope_shelf, node);
        if ((!shape && shelf->place.capacity != class) || !is_for(shelf, kind, shape) ||
            list_empty(&shelf->idle))
            continue;
        gpuscope_block *block = BLOCK_AT(shelf->idle.prev);
        if (block->time >= pool->cursor.usable_until || rests(pool, block->time))
            return NULL;
        unshelve(pool, block);
        pool->lent_until = later_of(pool->lent_until, block->time);
        check_out(pool, block, shape ? shelf->place.capacity : size);
        pool->hits++;
        return block;
    }
    return NULL;
}

/* Takes the best idle block for the request off its shelf. */
gpuscope_block *gpuscope_pick(gpuscope_pool *pool, gpuscope_taking *taking);
gpuscope_block *gpuscope_longest_idle_object(gpuscope_pool *pool);
/* The shelf for one more block, or NULL without memory. */
gpuscope_shelf *gpuscope_join_shelf(gpuscope_pool *pool, const gpuscope_request *request, size_t capacity);
void gpuscope_leave_shelf(gpuscope_shelf *shelf);

#endif
