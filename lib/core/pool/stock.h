/* The counts and rules that whole objects and carved blocks share. The pool is locked for all of these. */
#ifndef GPUSCOPE_STOCK_H
#define GPUSCOPE_STOCK_H

#include "cursor.h"

/* When the pools are next due to be aged (tend.c), in milliseconds. */
extern gpuscope_clock gpuscope_end_of_period;

static inline bool rests(const gpuscope_pool *pool, uint64_t time)
{
    return time <= pool->resting_until && time >= pool->resting_from;
}

/* The taker can use what came back before then, unless it rests. */
static inline uint64_t usable_until(const gpuscope_pool *pool, const gpuscope_taking *taking)
{
    return taking->ordered_until == NEVER ? NEVER : later_of(taking->ordered_until, done_of(pool->home));
}

static inline void note_busy(gpuscope_taking *taking, uint64_t time)
{
    if (time && (!taking->busy_since || time < taking->busy_since))
        taking->busy_since = time;
}

/* False if the pool must be tended first. Only the first taker after a return reads the time. */
static inline bool may_serve(gpuscope_pool *pool, bool is_tended)
{
    pool->has_returns =
        pool->has_returns && !is_tended &&
        (pool->has_surplus || pool->is_scattered || gpuscope_milliseconds() >= gpuscope_end_of_period.time);
    return !pool->has_returns && !pool->is_closed;
}

static inline bool may_serve_taker(gpuscope_pool *pool, gpuscope_taking *taking)
{
    taking->needs_tending = !may_serve(pool, taking->is_tended);
    return !taking->needs_tending;
}

static inline void count_out(gpuscope_pool *pool, size_t asked, size_t bytes)
{
    pool->asked += asked;
    pool->in_use += bytes;
}

/* Use peaks just before a return, so takers need not look. */
static inline void note_use_of(gpuscope_pool *pool, size_t bytes)
{
    if (bytes > pool->peak)
        gpuscope_note_peak(pool->device, pool->peak = bytes);
}

static inline void note_use(gpuscope_pool *pool)
{
    note_use_of(pool, pool->in_use);
}

/* Tells the device how much of the pool is in use. */
void gpuscope_publish_use(gpuscope_pool *pool);

static inline void count_in(gpuscope_pool *pool, size_t asked, size_t bytes)
{
    note_use(pool);
    pool->asked -= asked;
    pool->in_use -= bytes;
    if (pool->published > pool->in_use)
        gpuscope_publish_use(pool);
}

/* Counts a block in. Returns whether the caller gets the pool's hold on its home. */
static inline bool frees_home(gpuscope_pool *pool)
{
    if (--pool->blocks_out > 0)
        return false;
    const bool frees = pool->holds_home;
    pool->holds_home = false;
    pool->lent_until = 0;
    return frees;
}

static inline void note_return(gpuscope_pool *pool, gpuscope_return *returning)
{
    pool->has_returns = true;
    pool->returned = later_of(pool->returned, returning->time);
    pool->has_surplus |= pool->device->held > gpuscope_pool_limit;
    returning->has_surplus = pool->has_surplus && !returning->frees_home && visit(pool->home);
}

/* evict.c. The longest idle object or slab, or NULL. `*bytes` gets what was asked of all the idle ones. */
gpuscope_block *gpuscope_longest_idle(gpuscope_pool *pool, size_t *bytes);

/* watch.c. Forgets the queues that have passed. With `all`, the others too. */
void gpuscope_update_rest(gpuscope_pool *pool, bool all);

/* stock.c. The pool is not locked for these. */

/* Puts the pool in its device's list. */
void gpuscope_list_pool(gpuscope_pool *pool);
/* Visits the home of the device's next pool, in rotation, or returns NULL. */
gpuscope_pool *gpuscope_next_pool(gpuscope_pools *device, size_t *count);

#endif
