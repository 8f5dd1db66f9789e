/* The blocks that one owner has from one heap. */
#include "base/cell.h"
#include "heap.h"

#include <stdlib.h>

enum {
    FIRST_LOG_ROOM = 32,
    MOST_SPARE_LOTS = MOST_SPARE_CELLS > 0 ? 16 : 1,
    LONGEST_SPARE_LOG = 8192
};

static inline uint64_t hash_of_address(const void *start)
{
    return hash_of_word((uintptr_t)start);
}

static inline uint64_t hash_of(gpuscope_node *node)
{
    return hash_of_address(PIECE_AT(node, node)->start);
}

static gpuscope_lot *reserve_lot(gpuscope_heap *heap)
{
    if (!heap->spare_lots && (heap->spare_lots = calloc(1, sizeof *heap->spare_lots))) {
        heap->spare_lots->heap = heap;
        heap->spare_count++;
    }
    return heap->spare_lots;
}

static bool close_lot(gpuscope_lot *lot)
{
    gpuscope_heap *heap = lot->heap;
    if (heap->spare_count + 1 > MOST_SPARE_LOTS || lot->log_room > LONGEST_SPARE_LOG) {
        free(lot->log);
        free(lot);
    } else {
        lot->next_spare = heap->spare_lots;
        heap->spare_lots = lot;
        heap->spare_count++;
    }
    return frees_home(heap->pool);
}

static bool reserve_entry(gpuscope_lot *lot, size_t logged)
{
    if (logged < lot->log_room)
        return true;
    const size_t room = logged ? 2 * logged : FIRST_LOG_ROOM;
    gpuscope_carving *log = realloc(lot->log, room * sizeof *log);
    if (log) {
        lot->log = log;
        lot->log_room = room;
    }
    return log != NULL;
}

static void make_block(gpuscope_lot *lot, gpuscope_piece *piece, gpuscope_list *before, size_t size,
                       const char *site)
{
    piece->taker = lot;
    piece->asked = size;
    piece->site = site;
    list_insert(before, &piece->link);
    table_add(&lot->heap->blocks, &piece->node, hash_of);
}

static inline void count_block(gpuscope_lot *lot, size_t size, size_t bytes)
{
    lot->block->size += size;
    count_out(lot->place.pool, size, bytes);
}

/* The newest run, grown by a block, if its slab's tail can serve. */
static gpuscope_piece *extend_run(gpuscope_lot *lot, size_t bytes, const gpuscope_taking *taking)
{
    gpuscope_pool *pool = lot->place.pool;
    gpuscope_piece *run = lot->is_split ? NULL : PIECE_AT(lot->runs.prev, link);
    if (!run || !can_extend(run, bytes) || run->slab->time >= usable_until(pool, taking))
        return NULL;
    pool->lent_until = later_of(pool->lent_until, run->slab->time);
    extend(run, bytes);
    return run;
}

void *gpuscope_carve_block(gpuscope_heap *heap, gpuscope_block *block, gpuscope_taking *taking)
{
    gpuscope_pool *pool = heap->pool;
    const size_t size = taking->request->size, bytes = aligned_size(heap, size);
    lock_pool(pool);
    if (taking->slab)
        gpuscope_join_heap(heap, taking->slab, taking->is_aside);
    gpuscope_lot *lot = !block ? NULL : block->from ? lot_of(block) : reserve_lot(heap);
    taking->lacks_memory =
        !lot || !(block->from ? lot->is_split || reserve_entry(lot, lot->logged) : reserve_entry(lot, 0));
    gpuscope_piece *run = NULL, *piece = NULL;
    if (!taking->lacks_memory && bytes > 0 && !(block->from && (run = extend_run(lot, bytes, taking))))
        piece = gpuscope_take_piece(heap, bytes, taking);
    if (!run && !piece) {
        unlock_pool(pool);
        return NULL;
    }
    if (!block->from)
        open_lot(heap, block);
    count_block(lot, size, bytes);
    pool->hits += !taking->is_miss;
    if (lot->is_split) {
        make_block(lot, piece, &lot->pieces, size, taking->site);
        taking->has_cursor = taking->ticket.taker != NULL;
        pool->cursor.ticket = taking->ticket;
        pool->cursor.split_lot = lot;
        pool->cursor.usable_until = usable_until(pool, taking);
    } else {
        if (piece)
            add_run(lot, piece);
        piece = piece ? piece : run;
        lot->log[lot->logged++] = (gpuscope_carving){size, taking->site};
        if ((taking->has_cursor = !piece->above && taking->ticket.taker)) {
            open_cursor(heap, lot, piece->slab);
            pool->cursor.ticket = taking->ticket;
        }
    }
    char *start = piece->start + piece->size - bytes;
    unlock_pool(pool);
    return start;
}

void *gpuscope_carve_piece_at_cursor(gpuscope_pool *pool, size_t size, const char *site)
{
    gpuscope_lot *lot = pool->cursor.split_lot;
    gpuscope_taking taking;
    taking.ordered_until = pool->cursor.usable_until;
    taking.slab = NULL;
    taking.busy_since = 0;
    taking.is_tended = taking.gets_no_slab = false;
    const size_t bytes = aligned_size(lot->heap, size);
    gpuscope_piece *piece = bytes > 0 ? gpuscope_take_piece(lot->heap, bytes, &taking) : NULL;
    if (!piece)
        return NULL;
    count_block(lot, size, bytes);
    pool->hits++;
    make_block(lot, piece, &lot->pieces, size, site);
    return piece->start;
}

/* Makes each block a piece, newest first. False without memory. */
static bool split(gpuscope_lot *lot)
{
    lot->is_split = true;
    for (; lot->logged > 0; lot->logged--) {
        const gpuscope_carving entry = lot->log[lot->logged - 1];
        const size_t bytes = aligned_size(lot->heap, entry.size);
        gpuscope_piece *piece = PIECE_AT(lot->runs.prev, link);
        if (piece->size == bytes) {
            list_remove(&piece->link);
        } else if (reserve_piece(piece->slab->space)) {
            piece = gpuscope_split(piece, bytes);
            slab_of(piece->slab)->out++;
        } else {
            return false;
        }
        make_block(lot, piece, lot->pieces.next, entry.size, entry.site);
    }
    if (lot->log_room > FIRST_LOG_ROOM) {
        free(lot->log);
        lot->log = NULL;
        lot->log_room = 0;
    }
    return true;
}

gpuscope_block *gpuscope_lot_around(gpuscope_block *slab, const void *address)
{
    ASSERT_LOCKED(&slab->from->pool->lock);
    const gpuscope_piece *piece =
        slab_in(slab)->out > 0 ? gpuscope_piece_around(&slab_in(slab)->slab, address) : NULL;
    const gpuscope_lot *lot = piece && !piece->is_hole ? piece->taker : NULL;
    return lot ? lot->block : NULL;
}

void *gpuscope_single_out(gpuscope_lot *lot, gpuscope_block *slab, const void *address,
                          gpuscope_block *single, const char **site)
{
    gpuscope_heap *heap = lot->heap;
    char *start = NULL;
    lock_pool(heap->pool);
    if (split(lot) && reserve_lot(heap)) {
        gpuscope_piece *piece =
            slab ? gpuscope_piece_around(&slab_in(slab)->slab, address) : PIECE_AT(lot->pieces.prev, link);
        ASSERT(piece->taker == lot);
        open_lot(heap, single);
        lot->block->size -= piece->asked;
        single->size = single->from->capacity = piece->asked;
        piece->taker = lot_of(single);
        list_remove(&piece->link);
        list_add_newest(&lot_of(single)->pieces, &piece->link);
        start = piece->start;
        *site = piece->site;
    }
    unlock_pool(heap->pool);
    return start;
}

static void give(gpuscope_heap *heap, gpuscope_piece *piece, gpuscope_return *returning)
{
    list_remove(&piece->link);
    piece->taker = NULL;
    count_in(heap->pool, 0, piece->size);
    gpuscope_give_piece(heap, piece, returning);
}

size_t gpuscope_return_piece(gpuscope_lot *lot, const void *start, bool may_empty, gpuscope_return *returning)
{
    gpuscope_heap *heap = lot->heap;
    gpuscope_pool *pool = heap->pool;
    gpuscope_piece *piece = NULL;
    ASSERT_LOCKED(&pool->lock);
    if ((lot->is_split && lot->logged == 0) || split(lot)) {
        FOR_EACH_IN_CHAIN (node, &heap->blocks, hash_of_address(start))
            piece = PIECE_AT(node, node)->start == start ? PIECE_AT(node, node) : piece;
    }
    const size_t size = piece && piece->taker == lot && !slab_of(piece->slab)->taint &&
                                (may_empty || piece->asked < lot->block->size)
                            ? piece->asked
                            : 0;
    if (size > 0) {
        table_remove(&heap->blocks, &piece->node, hash_of);
        lot->block->size -= size;
        pool->asked -= size;
        give(heap, piece, returning);
        note_return(pool, returning);
    }
    return size;
}

bool gpuscope_close_lot(gpuscope_lot *lot)
{
    gpuscope_pool *pool = lot->place.pool;
    ASSERT(lot->block->size == 0);
    lock_pool(pool);
    const bool frees = close_lot(lot);
    unlock_pool(pool);
    return frees;
}

void gpuscope_return_lot(gpuscope_lot *lot, gpuscope_return *returning)
{
    gpuscope_heap *heap = lot->heap;
    ASSERT_LOCKED(&heap->pool->lock);
    heap->pool->asked -= lot->block->size;
    while (!list_empty(&lot->pieces)) {
        gpuscope_piece *piece = PIECE_AT(lot->pieces.prev, link);
        table_remove(&heap->blocks, &piece->node, hash_of);
        give(heap, piece, returning);
    }
    while (!list_empty(&lot->runs))
        give(heap, PIECE_AT(lot->runs.prev, link), returning);
    if (returning->ends_step)
        gpuscope_keep_bound(heap);
    returning->frees_home = close_lot(lot);
}

void gpuscope_list_lot(const gpuscope_lot *lot, void (*tell)(void *data, size_t size, const char *site),
                       void *data)
{
    for (size_t i = 0; i < lot->logged; i++)
        tell(data, lot->log[i].size, lot->log[i].site);
    LIST_FOR_EACH (at, &lot->pieces)
        tell(data, PIECE_AT(at, link)->asked, PIECE_AT(at, link)->site);
}
