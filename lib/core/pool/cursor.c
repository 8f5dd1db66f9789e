/* A cursor can begin at a slab's tail with no piece and no lot. It gets them when it is closed, and if its
 * taker ends before that, there is nothing to free. */
#include "heap.h"

void gpuscope_close_cursor(gpuscope_pool *pool)
{
    ASSERT_LOCKED(&pool->lock);
    gpuscope_cursor_of_pool *cursor = &pool->cursor;
    gpuscope_lot *lot = cursor->lot;
    if (cursor->first_block) {
        open_lot(lot->heap, cursor->first_block);
        gpuscope_piece *first = gpuscope_start_piece(cursor->slab);
        count_piece_out(first);
        add_run(lot, first);
    }
    gpuscope_piece *run = PIECE_AT(lot->runs.prev, link);
    const size_t bytes = (size_t)(cursor->top - run->slab->top), logged = (size_t)(cursor->entry - lot->log);
    extend(run, bytes);
    count_out(pool, cursor->asked, bytes);
    pool->hits += logged - lot->logged;
    lot->logged = logged;
    lot->block->size += cursor->asked;
    cursor->lot = NULL;
    cursor->end = cursor->top;
}
