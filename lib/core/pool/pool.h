/* Scratch memory: blocks in, blocks out, and how much is held. Each known queue is the home of a pool.
 *
 * All work on an idle block was queued by its `time`. That work is ahead of the home's next command, or else
 * it is on a queue that the pool watches, and the block rests until that queue has passed a fence. */
#ifndef GPUSCOPE_POOL_H
#define GPUSCOPE_POOL_H

#include "base/table.h"
#include "sync/sync.h"

typedef struct gpuscope_shelf gpuscope_shelf;
typedef struct gpuscope_watch gpuscope_watch;

/* Its owner may use `link` and `time` while it is out. */
typedef struct {
    gpuscope_list link;
    uint64_t time;
    size_t size; /* what was asked of it */
    gpuscope_shelf *shelf;
} gpuscope_block;

/* The pools of one device. */
typedef struct {
    gpuscope_lock lock;
    gpuscope_list pools;
    size_t count;
    uint64_t past_hits; /* of pools that are gone */
    _Atomic uint64_t misses;
    atomic_size_t held;
    atomic_size_t in_use;  /* the sum of what they published: never more than the truth */
    atomic_size_t peak;    /* of the bytes in use */
    atomic_size_t padding; /* in use only because a request got a block of a larger class */
} gpuscope_pools;

typedef struct {
    gpuscope_queue *home;
    gpuscope_pools *device;
    gpuscope_list in_device;
    atomic_size_t watchers; /* pools that watch the home */

    gpuscope_lock lock;
    gpuscope_table shelves;
    gpuscope_list stocked; /* shelves with idle blocks, the longest idle first */
    size_t largest;        /* capacity */
    size_t blocks_out;
    size_t in_use, idle, last_return; /* in bytes asked for */
    size_t peak;
    size_t published; /* the part of in_use that the device has been told of */
    uint64_t hits;
    uint64_t returned;   /* when a block last came back */
    uint64_t lent_until; /* the earlier users of the blocks that are out queued their work by then */
    uint64_t spared;     /* the round of eviction that last passed it over */

    gpuscope_watch *watches;
    size_t watch_count, watch_room, watch_hint;
    uint64_t resting_from, resting_until; /* the blocks that came back between these times rest */
    size_t unfenced_bytes, unfenced_blocks;
    uint64_t unfenced_since; /* in nanoseconds */
} gpuscope_pool;

/* The start of a shelf, which holds the blocks of one kind, shape and capacity. */
typedef struct {
    gpuscope_pool *pool;
    size_t capacity;
} gpuscope_shelf_label;

static inline const gpuscope_shelf_label *label_of(const gpuscope_block *block)
{
    return (const gpuscope_shelf_label *)(const void *)block->shelf;
}

/* A request for a block, and what came of it. */
typedef struct {
    const gpuscope_request *request;
    uint64_t ordered_until; /* the taker's queues are behind the home's work from before then */
    bool is_first_out;
    uint64_t busy_since; /* the time of a block that fits but may be in use, or 0 */
    bool may_order;      /* it would do once the taker's queues are behind the home */
} gpuscope_taking;

/* Blocks on their way back. */
typedef struct {
    gpuscope_list blocks;
    uint64_t time;
    bool rests;        /* gpuscope_watch_queue was called for them */
    bool host_touches; /* some of them */
    size_t limit;      /* of the bytes that the host may be ahead by */
} gpuscope_return;

/* Gets an idle block that has left its shelf, and calls gpuscope_leave_pool. */
typedef void gpuscope_evictor(const gpuscope_call *, gpuscope_block *, bool rests, void *data);

/* Gives an idle block the contents of `changed`, and returns its address, which may be new. */
typedef gpuscope_block *gpuscope_mover(gpuscope_block *, const gpuscope_block *changed);

static inline void init_pool(gpuscope_pool *pool, gpuscope_queue *home, gpuscope_pools *device)
{
    *pool = (gpuscope_pool){.home = home, .device = device, .resting_from = NEVER};
    list_init(&pool->in_device);
    list_init(&pool->stocked);
}

/* pool.c */

/* Makes no driver call. */
gpuscope_block *gpuscope_take_block(gpuscope_pool *pool, gpuscope_taking *taking);
/* Sees whether a block from `time` can be had, and waits if the host is too far ahead. False if a new block
 * should serve instead. */
bool gpuscope_await_block(const gpuscope_call *call, gpuscope_pool *pool, uint64_t time, bool host_touches,
                          size_t limit);
/* An idle block of another pool of the domain, which now belongs to this one and is out. */
gpuscope_block *gpuscope_take_from_others(const gpuscope_call *call, gpuscope_pool *pool,
                                          gpuscope_taking *taking, gpuscope_mover *move);
/* Counts a new block as out. False without memory. */
bool gpuscope_add_block(gpuscope_pool *pool, gpuscope_block *block, size_t capacity, gpuscope_taking *taking);
/* These two return whether the last block that was out has come in. */
bool gpuscope_return_blocks(const gpuscope_call *call, gpuscope_pool *pool, gpuscope_return *returning);
bool gpuscope_leave_pool(gpuscope_block *block, bool is_out);

typedef struct {
    bool is_empty, has_idle, has_blocks_out;
    uint64_t returned, lent_until;
} gpuscope_pool_facts;

gpuscope_pool_facts gpuscope_facts_of_pool(gpuscope_pool *pool);

/* watch.c */

/* Lets the blocks of the next return rest until another pool's home has done its work by `time`. False
 * without memory. */
bool gpuscope_watch_queue(gpuscope_pool *pool, gpuscope_pool *other, uint64_t time);
/* Waits for the watched queues, so that the blocks that came back by `time` rest no more. */
void gpuscope_end_rest(const gpuscope_call *call, gpuscope_pool *pool, uint64_t time,
                       gpuscope_patience patience);

/* evict.c */

/* Rounds up to one of eight sizes per doubling. */
static inline size_t size_class(size_t size)
{
    if (size <= 16 || size > SIZE_MAX / 2)
        return size;
    const size_t eighth = (size_t)1 << (60 - __builtin_clzll(size));
    return (size + eighth - 1) & ~(eighth - 1);
}

/* Evicts until one more block keeps the device within its bound. Returns the bytes found in use. */
size_t gpuscope_make_room(const gpuscope_call *call, gpuscope_pool *pool, size_t size, size_t capacity,
                          gpuscope_evictor *evict, void *data);
void gpuscope_note_peak(gpuscope_pools *device, size_t in_use);
/* False where a free would hang or invalidate a capture. */
bool gpuscope_can_evict(const gpuscope_call *call, gpuscope_pool *pool);
/* Evicts the longest idle block if it has been so since `until`, and unless that is NEVER does not rest. */
bool gpuscope_evict_one(const gpuscope_call *call, gpuscope_pool *pool, uint64_t until,
                        gpuscope_evictor *evict, void *data);
/* For an empty pool. */
void gpuscope_close_pool(gpuscope_pool *pool);
void gpuscope_count_pools(gpuscope_pools *device, gpuscope_device_counters *counters);

#endif
