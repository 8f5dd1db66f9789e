/* A scope that takes all of its blocks at one cursor, and gives them back before anyone has looked. The pool
 * is locked, but not by lock_pool. */
#ifndef GPUSCOPE_TAIL_H
#define GPUSCOPE_TAIL_H

#include "heap.h"

/* Opens the cursor where gpuscope_carve_block would begin, for a taker whose queue is the home alone. False
 * if that is not plain to see. `block` is to stand for the lot. */
static inline bool open_at_tail(gpuscope_heap *heap, gpuscope_block *block, size_t size)
{
    gpuscope_space *space = &heap->main;
    gpuscope_lot *lot = heap->spare_lots;
    if (!lot || lot->log_room == 0 || !space->spares || space->extent != space->taken || space->size == 0 ||
        size <= larger_of(heap->aside.size, room_aside(heap)) || heap->needs_plan || heap->basis == BY_RISE ||
        !list_empty(&heap->resting))
        return false;
    gpuscope_slab *slab = SLAB_AT(space->slabs.next);
    if (aligned_size(heap, size) - 1 >= (size_t)(slab->end - slab->top) || slab_of(slab)->taint)
        return false;
    lot->logged = 0;
    open_cursor(heap, lot, slab);
    heap->pool->cursor.first_block = block;
    return true;
}

/* Takes back the blocks of a cursor that is still as open_at_tail left it, for that block. */
static inline bool give_back_tail(gpuscope_pool *pool, const gpuscope_block *block, uint64_t time)
{
    gpuscope_cursor_of_pool *cursor = &pool->cursor;
    if (!cursor->lot || cursor->first_block != block || pool->device->held > gpuscope_pool_limit)
        return false;
    gpuscope_heap *heap = cursor->lot->heap;
    gpuscope_heap_slab *slab = slab_of(cursor->slab);
    const size_t bytes = (size_t)(cursor->top - cursor->slab->top);
    note_use_of(pool, pool->in_use + bytes);
    note_demand(heap, bytes);
    note_slab_use(slab, cursor->top, time);
    if (slab->out == 0)
        note_idle(slab);
    cursor->slab->time = later_of(cursor->slab->time, time);
    pool->hits += (size_t)(cursor->entry - cursor->lot->log);
    pool->last_return = cursor->asked;
    pool->returned = later_of(pool->returned, time);
    pool->has_returns = true;
    cursor->lot = NULL;
    cursor->end = cursor->top;
    cursor->ticket.taker = NULL;
    return true;
}

#endif
