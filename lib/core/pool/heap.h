/* The slabs of one kind in one pool, and the lots that are carved from them.
 *
 * A scope's blocks form a lot. Most lots only grow and then come back whole, so their blocks lie in runs,
 * each one piece that grows into its slab's tail, and a log says where the borders are. When a block has to
 * be told from the others, the runs are split, and from then on each block is a piece. */
#ifndef GPUSCOPE_HEAP_H
#define GPUSCOPE_HEAP_H

#include "space.h"
#include "stock.h"

typedef struct {
    gpuscope_place place;
    gpuscope_slab slab;
    gpuscope_heap *heap;
    gpuscope_block *block; /* its `time` is that of the last return, and its `size` how far that reached */
    size_t out, resting;   /* pieces */
    unsigned taint;        /* as in a return. Unless it is 0, no piece that comes back is reused. */
    unsigned periods_out;  /* that have ended since it was idle */
    bool was_idle;
} gpuscope_heap_slab;

enum {
    LEAST_WITH_ASIDE = 32 << 20, /* of main slabs */
    ASIDE_SHARE = 128
};

/* In bytes: of pieces, and below the slabs' tops. */
typedef struct {
    size_t taken, extent;
} gpuscope_demand;

/* What the size of a heap's main slabs goes by. */
typedef enum {
    BY_PEAK,   /* the most that was taken */
    BY_RISE,   /* the same, with room for work that keeps growing */
    ON_TRIAL,  /* far more, to see how far pieces that leave holes reach in one slab */
    BY_EXTENT, /* how far they reached */
    AS_IT_IS
} gpuscope_basis;

struct gpuscope_heap {
    gpuscope_heap *next;
    gpuscope_pool *pool;
    const gpuscope_kind *kind;
    size_t alignment;
    gpuscope_lot *spare_lots;
    size_t spare_count;
    gpuscope_table blocks; /* those that are pieces, by address */
    gpuscope_list resting; /* pieces that have come back, but may still be in use off the home's order */
    size_t resting_bytes;
    size_t slabs_out; /* main ones with a piece out */

    gpuscope_demand most; /* `taken` of late, and `extent` since the slabs were last merged */
    size_t last_taken, most_taken[PERIOD_COUNT];
    size_t plan, planned_for; /* what the main slabs should come to, for that much taken */
    size_t planned_beside;    /* what had lately been pinned then */
    size_t grown;             /* since the plan was made */
    size_t most_at_last_period;
    unsigned rises, flat_periods; /* plans for more than the one before; periods without a new peak */
    bool is_slow_to_get;
    gpuscope_basis basis;
    bool needs_plan, has_surplus;

    /* Blocks that could pin a far larger main slab go aside. */
    gpuscope_space main, aside;
    /* Blocks that overlap in time would pin an outsized slab for good, so it serves only as a last resort. */
    gpuscope_space draining;
};

/* All but `place` is covered by its owner's lock, and changed under its pool's too. */
struct gpuscope_lot {
    gpuscope_place place; /* with the capacity of its block, if that is single */
    gpuscope_heap *heap;
    gpuscope_block *block;
    gpuscope_list runs, pieces;

    gpuscope_carving *log;
    size_t logged, log_room;
    bool is_split;
    gpuscope_lot *next_spare;
};

static inline gpuscope_heap_slab *slab_of(gpuscope_slab *slab)
{
    return CONTAINER_OF(slab, gpuscope_heap_slab, slab);
}

static inline gpuscope_lot *lot_of(const gpuscope_block *block)
{
    return CONTAINER_OF(block->from, gpuscope_lot, place);
}

/* 0 if that overflows. */
static inline size_t aligned_size(const gpuscope_heap *heap, size_t size)
{
    return (size + heap->alignment - 1) & ~(heap->alignment - 1);
}

static inline gpuscope_heap *heap_for(gpuscope_pool *pool, const gpuscope_kind *kind)
{
    gpuscope_heap *heap = pool->heaps;
    while (heap && heap->kind != kind)
        heap = heap->next;
    return heap;
}

#define FOR_EACH_HEAP(heap, pool) for (gpuscope_heap * (heap) = (pool)->heaps; (heap); (heap) = (heap)->next)

static inline size_t larger_of(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* The pool is locked for these. */

static inline size_t room_aside(const gpuscope_heap *heap)
{
    const size_t size = larger_of(heap->main.size, heap->plan);
    return size < LEAST_WITH_ASIDE ? 0 : aligned_size(heap, size / ASIDE_SHARE);
}

/* Demand peaks just before a return. `more` bytes are out at the cursor. */
static inline void note_demand(gpuscope_heap *heap, size_t more)
{
    heap->last_taken = larger_of(heap->last_taken, heap->main.taken + more);
    heap->most.taken = larger_of(heap->most.taken, heap->main.taken + more);
    heap->most.extent = larger_of(heap->most.extent, heap->main.extent + more);
}

static inline void note_slab_use(gpuscope_heap_slab *slab, const char *top, uint64_t time)
{
    slab->block->time = later_of(slab->block->time, time);
    slab->block->size = larger_of(slab->out > 0 ? slab->block->size : 0, (size_t)(top - slab->slab.start));
}

static inline void note_idle(gpuscope_heap_slab *slab)
{
    slab->was_idle = true;
    slab->periods_out = 0;
}

static inline void count_piece_out(const gpuscope_piece *piece)
{
    gpuscope_heap_slab *slab = slab_of(piece->slab);
    gpuscope_heap *heap = slab->heap;
    heap->pool->lent_until = later_of(heap->pool->lent_until, piece->time);
    if (slab->out++ > 0)
        return;
    slab->block->size = 0;
    heap->slabs_out += slab->slab.space == &heap->main;
}

/* Makes the first spare lot that of the block. */
static inline void open_lot(gpuscope_heap *heap, gpuscope_block *block)
{
    gpuscope_lot *lot = heap->spare_lots;
    heap->spare_lots = lot->next_spare;
    heap->spare_count--;
    lot->place = (gpuscope_place){heap->pool, 0, FORM_LOT};
    lot->block = block;
    lot->logged = 0;
    lot->is_split = false;
    list_init(&lot->runs);
    list_init(&lot->pieces);
    block->from = &lot->place;
    block->size = 0;
    heap->pool->blocks_out++;
}

static inline void add_run(gpuscope_lot *lot, gpuscope_piece *run)
{
    run->taker = lot;
    list_add_newest(&lot->runs, &run->link);
}

/* All but the ticket. */
static inline void open_cursor(const gpuscope_heap *heap, gpuscope_lot *lot, gpuscope_slab *slab)
{
    gpuscope_cursor_of_pool *cursor = &heap->pool->cursor;
    cursor->lot = lot;
    cursor->first_block = NULL;
    cursor->slab = slab;
    cursor->top = slab->top;
    cursor->end = slab->end;
    cursor->mask = heap->alignment - 1;
    cursor->asked = 0;
    cursor->entry = lot->log + lot->logged;
    cursor->end_of_log = lot->log + lot->log_room;
}

/* lot.c. These lock the pool, and the lot's owner is locked. */

/* Adds a block to the lot that `block` is, or with no `from` makes it one. NULL if there is no room, or no
 * memory, as there is for no `block`. Makes no driver call. */
void *gpuscope_carve_block(gpuscope_heap *heap, gpuscope_block *block, gpuscope_taking *taking);

/* Moves the block around an address, or with no slab the newest, to a new lot `single`. Returns its start and
 * site. NULL without memory. */
void *gpuscope_single_out(gpuscope_lot *lot, gpuscope_block *slab, const void *address,
                          gpuscope_block *single, const char **site);
/* For a lot that has been emptied. Returns whether the caller gets the pool's hold on its home. */
bool gpuscope_close_lot(gpuscope_lot *lot);
/* Oldest first. It needs no lock but the owner's. */
void gpuscope_list_lot(const gpuscope_lot *lot, void (*tell)(void *data, size_t size, const char *site),
                       void *data);

/* The pool is locked for these. */

/* For the cursor's `split_lot`. */
void *gpuscope_carve_piece_at_cursor(gpuscope_pool *pool, size_t size, const char *site);
/* Takes back a block of the lot that only the home has used. Returns what was asked of it, or 0. */
size_t gpuscope_return_piece(gpuscope_lot *lot, const void *start, bool may_empty,
                             gpuscope_return *returning);
/* The lot that has the address, or NULL. */
gpuscope_block *gpuscope_lot_around(gpuscope_block *slab, const void *address);
void gpuscope_return_lot(gpuscope_lot *lot, gpuscope_return *returning);

/* heap.c */

/* NULL without memory. */
gpuscope_heap *gpuscope_open_heap(gpuscope_pool *pool, const gpuscope_kind *kind, gpuscope_room room);
/* The size for a slab that a block needs. `bytes` is aligned. */
size_t gpuscope_size_for_slab(gpuscope_heap *heap, size_t bytes, bool *is_aside);
void gpuscope_taint_slab(gpuscope_block *slab, unsigned taint);
/* Counts new memory as a slab, which is in no heap yet. False without memory. */
bool gpuscope_make_slab(gpuscope_pool *pool, gpuscope_block *block, void *start, size_t size);

/* For the rest, the pool is locked. */

void gpuscope_join_heap(gpuscope_heap *heap, gpuscope_block *block, bool is_aside);
/* For an idle one. */
void gpuscope_leave_heap(gpuscope_block *block);
gpuscope_piece *gpuscope_take_piece(gpuscope_heap *heap, size_t bytes, gpuscope_taking *taking);
void gpuscope_give_piece(gpuscope_heap *heap, gpuscope_piece *piece, gpuscope_return *returning);
/* Frees the resting pieces that may be used by now, as far as the home goes those from before `until`. */
void gpuscope_wake_pieces(gpuscope_heap *heap, uint64_t until);
/* For the end of a step, after which a block that stays may pin a slab that the plan would replace. */
void gpuscope_keep_bound(gpuscope_heap *heap);
/* Ends a period. `kept` of them, this one included, still count. */
void gpuscope_age_heap(gpuscope_heap *heap, uint64_t period, size_t kept);
/* An idle slab that the plan has no use for, or NULL. */
gpuscope_block *gpuscope_surplus_slab(gpuscope_heap *heap);
bool gpuscope_is_oversized(const gpuscope_heap *heap);
/* The idle slab of the pool that has been so longest, or NULL. Adds how far they all reached to `*bytes`. */
gpuscope_block *gpuscope_longest_idle_slab(gpuscope_pool *pool, size_t *bytes);
/* Takes an idle slab of that kind, and of `size` bytes or up to twice that, out of its heap. */
gpuscope_block *gpuscope_pick_slab(gpuscope_pool *pool, const gpuscope_kind *kind, size_t size,
                                   gpuscope_taking *taking);
void gpuscope_close_heaps(gpuscope_pool *pool);

static inline gpuscope_heap_slab *slab_in(const gpuscope_block *block)
{
    return CONTAINER_OF(block->from, gpuscope_heap_slab, place);
}

/* Whether an idle object or slab may be in use on a watched queue. */
static inline bool is_resting(const gpuscope_pool *pool, const gpuscope_block *block)
{
    return block->from->form == FORM_SLAB ? slab_in(block)->resting > 0 && block->time >= pool->resting_from
                                          : rests(pool, block->time);
}

#endif
