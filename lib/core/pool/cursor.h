/* The shortest way to a block. A taker's terms are checked once, and left in its pool as a cursor. Until
 * anyone locks the pool for something else, its further blocks need only be noted there. */
#ifndef GPUSCOPE_CURSOR_H
#define GPUSCOPE_CURSOR_H

#include "pool.h"

/* Counts what was carved at the cursor. The pool is locked. */
void gpuscope_close_cursor(gpuscope_pool *pool);

static inline void lock_pool(gpuscope_pool *pool)
{
    lock(&pool->lock, RANK_POOL);
    if (pool->cursor.lot)
        gpuscope_close_cursor(pool);
    pool->cursor.ticket.taker = NULL;
    pool->cursor.split_lot = NULL;
}

static inline void unlock_pool(gpuscope_pool *pool)
{
    unlock(&pool->lock);
}

static inline void close_cursor(gpuscope_pool *pool)
{
    lock_pool(pool);
    unlock_pool(pool);
}

/* False for a size of 0 too, which wraps around. */
static inline bool fits_at_cursor(const gpuscope_cursor_of_pool *cursor, size_t size)
{
    return ((size - 1) | cursor->mask) < (size_t)(cursor->end - cursor->top) &&
           cursor->entry != cursor->end_of_log;
}

static inline void *carve_at_cursor(gpuscope_cursor_of_pool *cursor, size_t size, const char *site)
{
    if (!fits_at_cursor(cursor, size))
        return NULL;
    char *start = cursor->top;
    cursor->top += ((size - 1) | cursor->mask) + 1;
    cursor->asked += size;
    *cursor->entry++ = (gpuscope_carving){size, site};
    return start;
}

#endif
