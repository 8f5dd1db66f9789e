/* Scratch memory: blocks in, blocks out, and how much is held. Each known queue is the home of a pool. What
 * is addressed by pointer is carved from slabs (heap.h), and the rest is kept as whole objects (shelf.h).
 *
 * All work on an idle block was queued by its `time`. That work is ahead of the home's next command, or else
 * it is on a queue that the pool watches, and the block rests until that queue has passed a fence. */
#ifndef GPUSCOPE_POOL_H
#define GPUSCOPE_POOL_H

#include "base/table.h"
#include "sync/sync.h"

typedef struct gpuscope_pool gpuscope_pool;
typedef struct gpuscope_heap gpuscope_heap;
typedef struct gpuscope_lot gpuscope_lot;
typedef struct gpuscope_watch gpuscope_watch;

typedef enum {
    FORM_WHOLE,
    FORM_SLAB,
    FORM_LOT /* any number of carved blocks that have one owner */
} gpuscope_form;

/* The start of a shelf, of a heap's slab or of a lot. */
typedef struct {
    gpuscope_pool *pool;
    size_t capacity;
    gpuscope_form form;
} gpuscope_place;

/* Its owner may use `link` and `time` while it is out. */
typedef struct {
    gpuscope_list link;
    uint64_t time;
    size_t size; /* what was asked of it */
    gpuscope_place *from;
} gpuscope_block;

#define BLOCK_AT(at) CONTAINER_OF(at, gpuscope_block, link)

enum {
    PERIOD_COUNT = 8 /* that are remembered */
};

/* The pools of one device. */
typedef struct {
    gpuscope_lock lock;
    gpuscope_list pools;
    size_t count;
    uint64_t past_hits; /* of pools that are gone */
    _Atomic uint64_t misses;
    atomic_size_t held, held_in_slabs;
    atomic_size_t in_use;    /* the sum of what they published: never more than the truth */
    atomic_size_t peak;      /* of the bytes in use, of late */
    atomic_size_t last_peak; /* ... in this period */
    atomic_size_t top_peak;  /* ... since the last trim */
    size_t peaks[PERIOD_COUNT];
    uint64_t period;
    atomic_size_t padding; /* in use only because a request got a block of a larger class */
} gpuscope_pools;

/* Who may take blocks at a pool's cursor, and on what terms. The pool only keeps it. */
typedef struct {
    const void *taker, *queue;
    const gpuscope_kind *kind;
    uintptr_t thread;
    uint64_t version;
    bool may_release; /* nothing but the home can have used its blocks */
} gpuscope_ticket;

/* One block of a lot. */
typedef struct {
    size_t size;
    const char *site;
} gpuscope_carving;

typedef struct {
    gpuscope_ticket ticket;      /* with no taker, it is closed */
    uint64_t usable_until;       /* for whole objects, and a lot that is split */
    gpuscope_lot *split_lot;     /* or NULL */
    gpuscope_lot *lot;           /* whose run it extends, or NULL */
    gpuscope_block *first_block; /* if the lot is yet to be opened */
    struct gpuscope_slab *slab;
    char *top, *end;
    size_t mask, asked;
    gpuscope_carving *entry, *end_of_log;
} gpuscope_cursor_of_pool;

struct gpuscope_pool {
    gpuscope_queue *home;
    gpuscope_pools *device;
    gpuscope_list in_device;
    atomic_size_t watchers;         /* pools that watch the home */
    _Atomic(gpuscope_heap *) heaps; /* one for each kind. They stay until the pool closes. */

    gpuscope_lock lock;
    gpuscope_cursor_of_pool cursor;
    size_t blocks_out; /* a lot counts as one */
    bool holds_home;   /* for their sake, since its last user has let go */
    size_t asked;      /* of the blocks that are out */
    size_t in_use;     /* the same, but carved blocks count with their alignment */
    size_t peak;
    size_t published; /* the part of in_use that the device has been told of */
    uint64_t hits;
    uint64_t returned;   /* when a block last came back */
    uint64_t lent_until; /* the earlier users of the blocks that are out queued their work by then */
    bool is_closed;
    bool has_returns;  /* since a taker last looked for work to do */
    bool has_surplus;  /* for gpuscope_shed to free */
    bool is_scattered; /* the next taker may merge its slabs, if that takes no wait */
    bool is_impatient; /* a wait to free something has run out */

    gpuscope_table shelves;
    gpuscope_list stocked; /* shelves with idle blocks, the longest idle first */
    size_t largest;        /* capacity */
    size_t objects, objects_out, most_objects_out;
    size_t idle, last_return; /* in bytes asked for */
    uint64_t spared;          /* the round of eviction that last passed it over */

    gpuscope_watch *watches;
    size_t watch_count, watch_room, watch_hint;
    uint64_t resting_from, resting_until; /* the blocks that came back between these times rest */
    size_t unfenced_bytes, unfenced_objects;
    uint64_t unfenced_since; /* in nanoseconds */
};

/* A request for a block, and what came of it. */
typedef struct {
    const gpuscope_request *request;
    const char *site;
    uint64_t ordered_until; /* the taker's queues are behind the home's work from before then */
    bool is_tended;         /* gpuscope_tend has just been called */
    bool needs_tending;     /* so the pool gave nothing */
    bool lacks_memory;      /* likewise */
    bool has_cursor;        /* the pool's cursor was left open for the taker */
    gpuscope_block *slab;   /* that the heap is to get first, or NULL */
    bool is_aside, is_miss; /* of that slab */
    bool gets_no_slab;      /* so any room that there is must do */
    gpuscope_ticket ticket; /* for the cursor that is left, unless it has no taker */
    uint64_t busy_since;    /* the time of a block that fits but may be in use, or 0 */
    bool may_order;         /* it would do once the taker's queues are behind the home */
} gpuscope_taking;

/* Blocks on their way back. Afterwards `blocks` has those that were lots, and now are nothing. */
typedef struct {
    gpuscope_list blocks;
    uint64_t time;
    bool rests;        /* gpuscope_watch_queue was called for them */
    bool host_touches; /* some of them */
    size_t limit;      /* of the bytes that the host may be ahead by */
    bool ends_step;    /* no scope around theirs has scratch, except a root */
    unsigned taint;    /* for lots: if it is not 0, their slabs get it, and go once they are empty */

    bool frees_home;       /* the caller gets the pool's hold on it */
    bool has_surplus;      /* and so the caller gets a visit to it, for gpuscope_shed */
    gpuscope_list tainted; /* emptied slabs, which count as out. Their `time` is their taint. */
} gpuscope_return;

/* Gets an idle object or slab, and calls gpuscope_leave_pool. */
typedef void gpuscope_evictor(const gpuscope_call *, gpuscope_block *, bool rests, void *data);

/* Gives an idle block the contents of `changed`, and returns its address, which may be new. */
typedef gpuscope_block *gpuscope_mover(gpuscope_block *, const gpuscope_block *changed);

static inline void init_pool(gpuscope_pool *pool, gpuscope_queue *home, gpuscope_pools *device)
{
    *pool = (gpuscope_pool){.home = home, .device = device, .resting_from = NEVER};
    list_init(&pool->in_device);
    list_init(&pool->stocked);
}

static inline void init_return(gpuscope_return *returning, uint64_t time)
{
    *returning = (gpuscope_return){.time = time};
    list_init(&returning->blocks);
    list_init(&returning->tainted);
}

/* pool.c */

/* A whole object. Makes no driver call. */
gpuscope_block *gpuscope_take_block(gpuscope_pool *pool, gpuscope_taking *taking);
/* Sees whether a block from `time` can be had, and waits if the host is too far ahead. False if a new block
 * should serve instead. */
bool gpuscope_await_block(const gpuscope_call *call, gpuscope_pool *pool, uint64_t time, bool host_touches,
                          size_t limit);
/* An idle object of another pool of the domain, which now belongs to this one and is out. */
gpuscope_block *gpuscope_take_from_others(const gpuscope_call *call, gpuscope_pool *pool,
                                          gpuscope_taking *taking, gpuscope_mover *move);
/* A slab of the heap's kind, of `size` bytes or up to twice that, which is now in no heap. The caller gives
 * it its new pool, and leaves the home of the old one. */
gpuscope_block *gpuscope_take_slab_from_others(const gpuscope_call *call, gpuscope_heap *heap, size_t size);
/* Counts a new object as out. False without memory. */
bool gpuscope_add_block(gpuscope_pool *pool, gpuscope_block *block, size_t capacity, gpuscope_taking *taking);
void gpuscope_return_blocks(const gpuscope_call *call, gpuscope_pool *pool, gpuscope_return *returning);
/* Returns whether the caller gets the pool's hold on its home. */
bool gpuscope_leave_pool(gpuscope_block *block, bool is_out);

typedef struct {
    bool is_empty, has_idle, holds_home;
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
/* False where a free would hang or invalidate a capture. */
bool gpuscope_can_evict(const gpuscope_call *call, gpuscope_pool *pool);
/* Evicts the longest idle block if it has been so since `until`, and unless that is NEVER does not rest. */
bool gpuscope_evict_one(const gpuscope_call *call, gpuscope_pool *pool, uint64_t until,
                        gpuscope_evictor *evict, void *data);
/* For an empty pool. */
void gpuscope_close_pool(gpuscope_pool *pool);
void gpuscope_count_pools(gpuscope_pools *device, gpuscope_device_counters *counters);

/* tend.c. Gives back what is not needed, as far as the devices let it do so soon. */

/* Frees the pool's surplus. Its home is being visited. */
void gpuscope_shed(const gpuscope_call *call, gpuscope_pool *pool, gpuscope_evictor *evict, void *data);
/* The same, and in every pool what has not been used of late. */
void gpuscope_tend(const gpuscope_call *call, gpuscope_pool *pool,
                   gpuscope_pool *(*pool_of)(gpuscope_queue *), gpuscope_evictor *evict, void *data);
/* Makes it forget that it ever needed more than it has in use now. */
void gpuscope_forget_peak(gpuscope_pool *pool);
void gpuscope_forget_device_peak(gpuscope_pools *device);
void gpuscope_forget_periods(void);

/* stock.c */

/* What the pools of one device may hold, unless more is in use. */
extern atomic_size_t gpuscope_pool_limit;

void gpuscope_note_peak(gpuscope_pools *device, size_t in_use);

#endif
