/* Which slabs a heap should have.
 *
 * It grows by a slab at each miss. Once the work has come back, a plan replaces the idle slabs by one that
 * would have held it all. If that falls short, one more goes by how far the pieces reached. After that it
 * keeps what it has, since repeated work meets no second miss (space.h). */
#include "heap.h"

#include <stdlib.h>

enum {
    GRANULE = 2 << 20, /* in which drivers hand out what is larger than half of one */
    SMALL_BLOCK = 64 << 10,
    /* Each share is a divisor. */
    GROWTH_SHARE = 8, /* of what it has grown by */
    MOST_SCATTERED = 4,
    HEADROOM_SHARE = 32,
    MARGIN_SHARE = 512, /* over what the same work has just reached */
    GENEROUS_SHARE = 4,
    STEADY_RISE = 12, /* plans. Random sizes set about ln(steps) records. */
    FLAT_PERIODS = 3, /* after which work has stopped growing */
    QUICK_PER_BYTE = 256 << 20,
    NOISE_SHARE = 128,
    DRAINED_SHARE = 3 /* of a slab, that the work has not needed of late */
};

static size_t footprint_of(size_t size)
{
    return size <= GRANULE / 2 || size > SIZE_MAX / 2 ? size : (size + GRANULE - 1) & ~(size_t)(GRANULE - 1);
}

gpuscope_heap *gpuscope_open_heap(gpuscope_pool *pool, const gpuscope_kind *kind, gpuscope_room room)
{
    lock_pool(pool);
    gpuscope_heap *heap = heap_for(pool, kind);
    if (!heap && (heap = calloc(1, sizeof *heap))) {
        heap->next = pool->heaps;
        heap->pool = pool;
        heap->kind = kind;
        heap->alignment = room.alignment;
        heap->is_slow_to_get = !room.is_quick;
        list_init(&heap->resting);
        list_init(&heap->main.slabs);
        list_init(&heap->aside.slabs);
        list_init(&heap->draining.slabs);
        pool->heaps = heap;
    }
    unlock_pool(pool);
    return heap;
}

/* Small blocks, and those taken between steps, are the ones that tend to stay. */
static bool goes_aside(const gpuscope_heap *heap, size_t bytes)
{
    return bytes <= SMALL_BLOCK || heap->slabs_out == 0;
}

/* The size of the slab that is missing aside, if that would hold the block. */
static size_t lack_aside(const gpuscope_heap *heap, size_t bytes)
{
    const size_t room = room_aside(heap);
    return heap->aside.size < room / 2 && bytes <= room - heap->aside.size ? room - heap->aside.size : 0;
}

size_t gpuscope_size_for_slab(gpuscope_heap *heap, size_t bytes, bool *is_aside)
{
    lock_pool(heap->pool);
    const size_t held = heap->main.size, lack = goes_aside(heap, bytes) ? lack_aside(heap, bytes) : 0;
    /* More blocks like this one are the best guess. */
    const size_t growth =
        bytes ? (heap->grown < held ? heap->grown : held) / GROWTH_SHARE / bytes * bytes : 0;
    const size_t wanted =
        aligned_size(heap, larger_of(larger_of(bytes, growth), heap->plan > held ? heap->plan - held : 0));
    unlock_pool(heap->pool);
    *is_aside = lack > 0;
    return lack > 0 ? lack : wanted >= 4 * (size_t)GRANULE ? footprint_of(wanted) : wanted;
}

bool gpuscope_make_slab(gpuscope_pool *pool, gpuscope_block *block, void *start, size_t size)
{
    gpuscope_heap_slab *slab = calloc(1, sizeof *slab);
    if (!slab)
        return false;
    slab->place = (gpuscope_place){pool, size, FORM_SLAB};
    slab->slab.start = start;
    block->from = &slab->place;
    pool->device->held += size;
    pool->device->held_in_slabs += size;
    pool->device->misses++;
    return true;
}

void gpuscope_join_heap(gpuscope_heap *heap, gpuscope_block *block, bool is_aside)
{
    ASSERT_LOCKED(&heap->pool->lock);
    gpuscope_heap_slab *slab = slab_in(block);
    const size_t size = slab->place.capacity;
    slab->heap = heap;
    slab->block = block;
    if (!is_aside && heap->main.size + size > footprint_of(heap->plan)) {
        heap->grown += size;
        heap->needs_plan = true;
    }
    gpuscope_add_slab(is_aside ? &heap->aside : &heap->main, &slab->slab, slab->slab.start, size, 0);
    block->time = 0;
}

void gpuscope_leave_heap(gpuscope_block *block)
{
    gpuscope_heap_slab *slab = slab_in(block);
    ASSERT_LOCKED(&slab->heap->pool->lock);
    ASSERT(slab->out == 0);
    for (gpuscope_piece *piece = slab->slab.highest; piece; piece = piece->below) {
        if (!piece->is_hole) {
            list_remove(&piece->link);
            slab->heap->resting_bytes -= piece->size;
        }
    }
    slab->resting = 0;
    gpuscope_remove_slab(&slab->slab);
}

void gpuscope_taint_slab(gpuscope_block *slab, unsigned taint)
{
    lock_pool(slab->from->pool);
    slab_in(slab)->taint |= taint;
    unlock_pool(slab->from->pool);
}

bool gpuscope_is_oversized(const gpuscope_heap *heap)
{
    return heap->main.size + heap->aside.size > heap->most.taken + heap->most.taken / 2;
}

static size_t with_headroom(const gpuscope_heap *heap, size_t need, size_t share)
{
    const size_t roomy = need + need / share, rounded = roomy & ~(size_t)(GRANULE - 1);
    return aligned_size(heap, rounded >= need ? rounded : roomy);
}

/* Work that keeps growing would spend its time on new slabs, unless they are large and quick to get. */
static bool deserves_more_room(const gpuscope_heap *heap)
{
    return heap->rises >= STEADY_RISE && (heap->is_slow_to_get || heap->most.taken < QUICK_PER_BYTE);
}

static bool is_aside_too_large(const gpuscope_heap *heap)
{
    return heap->aside.size / 4 > room_aside(heap);
}

typedef struct {
    size_t idle_count, idle; /* the second in bytes, as the driver counts them */
    size_t pinned, lately;   /* by pieces that are out. The second has not been so for seconds. */
    size_t in_step;          /* of those, what has come and gone before */
} census;

static census count_slabs(const gpuscope_heap *heap)
{
    census found = {0};
    LIST_FOR_EACH (at, &heap->main.slabs) {
        const gpuscope_heap_slab *slab = slab_of(SLAB_AT(at));
        const size_t size = slab->place.capacity;
        const bool is_lately = slab->out > 0 && slab->periods_out < PERIOD_COUNT;
        found.idle += slab->out > 0 ? 0 : footprint_of(size);
        found.idle_count += slab->out == 0;
        found.pinned += slab->out > 0 ? size : 0;
        found.lately += is_lately ? size : 0;
        found.in_step += is_lately && slab->was_idle ? size : 0;
    }
    return found;
}

static gpuscope_basis next_basis(const gpuscope_heap *heap, bool is_new)
{
    const gpuscope_demand most = heap->most;
    if (is_new && most.extent > most.taken + most.taken / NOISE_SHARE)
        return ON_TRIAL;
    if (deserves_more_room(heap))
        return BY_RISE;
    return is_new ? BY_PEAK : heap->basis >= BY_EXTENT ? AS_IT_IS : BY_EXTENT;
}

static size_t size_by(const gpuscope_heap *heap, gpuscope_basis basis)
{
    const size_t most = heap->most.taken, largest = most + most / 5 * 2;
    const size_t extent = heap->most.extent < largest ? larger_of(heap->most.extent, most) : largest;
    return basis == ON_TRIAL ? aligned_size(heap, largest)
           : basis == BY_EXTENT
               ? with_headroom(heap, extent, MARGIN_SHARE)
               : with_headroom(heap, most, basis == BY_RISE ? GENEROUS_SHARE : HEADROOM_SHARE);
}

/* A peak that does not come again leaves it to smaller steps, down to those for which ageing forgets it. */
static bool has_had_trial(const gpuscope_heap *heap)
{
    const size_t share = heap->flat_periods < FLAT_PERIODS ? HEADROOM_SHARE : GROWTH_SHARE;
    return heap->basis == ON_TRIAL && heap->most.extent >= heap->most.taken - heap->most.taken / share;
}

/* Plans only between steps, which is when no more is pinned than at the last plan. */
static void make_plan(gpuscope_heap *heap)
{
    if (!list_empty(&heap->resting))
        return;
    const census slabs = count_slabs(heap);
    const size_t most = heap->most.taken, unused = slabs.pinned - heap->main.taken;
    const bool is_new = heap->planned_for == 0 ||
                        most > heap->planned_for + heap->planned_for / NOISE_SHARE ||
                        slabs.lately < heap->planned_beside;
    const bool has_news = heap->grown > 0 || has_had_trial(heap);
    if (slabs.in_step > most / GROWTH_SHARE || unused > most / GROWTH_SHARE ||
        !(is_new || (has_news && slabs.lately == heap->planned_beside)))
        return;
    heap->rises += heap->planned_for > 0 && most > heap->planned_for;
    /* A trial has not begun while the slabs from before it are still coming back. */
    const bool awaits_trial = heap->basis == ON_TRIAL && slabs.lately < heap->planned_beside;
    const gpuscope_basis basis = awaits_trial ? ON_TRIAL : next_basis(heap, is_new);
    if (basis != AS_IT_IS)
        heap->plan = unused + size_by(heap, basis);
    const size_t wanted = footprint_of(heap->plan > slabs.pinned ? heap->plan - slabs.pinned : 0);
    const bool is_wasteful = slabs.idle > wanted + wanted / NOISE_SHARE + GRANULE / 2;
    heap->has_surplus =
        slabs.idle > 0 && (gpuscope_is_oversized(heap) || (basis != AS_IT_IS && is_wasteful) ||
                           (basis == ON_TRIAL && most >= LEAST_WITH_ASIDE));
    /* Slabs that stay are not what the plan says, so they may get another. */
    heap->basis = heap->has_surplus || basis == AS_IT_IS || basis == BY_RISE ? basis : BY_PEAK;
    heap->most.extent = heap->has_surplus ? 0 : heap->most.extent;
    heap->planned_for = is_new ? most : heap->planned_for;
    heap->planned_beside = slabs.lately;
    heap->grown = 0;
    heap->needs_plan = slabs.lately > 0 || heap->basis == ON_TRIAL;
    heap->pool->has_surplus |= heap->has_surplus;
    /* A run ends with its slab, so many slabs are slow even if they waste nothing. */
    if (is_new && basis != ON_TRIAL && slabs.idle_count > MOST_SCATTERED)
        heap->has_surplus = heap->pool->is_scattered = true;
}

void gpuscope_wake_pieces(gpuscope_heap *heap, uint64_t until)
{
    ASSERT_LOCKED(&heap->pool->lock);
    note_demand(heap, 0);
    while (!list_empty(&heap->resting)) {
        gpuscope_piece *piece = PIECE_AT(heap->resting.next, link);
        if (piece->time >= until || rests(heap->pool, piece->time))
            return;
        list_remove(&piece->link);
        heap->resting_bytes -= piece->size;
        slab_of(piece->slab)->resting--;
        gpuscope_free_piece(piece, piece->time);
        if (heap->needs_plan && list_empty(&heap->resting))
            make_plan(heap);
    }
}

static gpuscope_piece *carve_in(gpuscope_space *space, size_t bytes, gpuscope_terms *terms,
                                gpuscope_taking *taking)
{
    taking->lacks_memory = !reserve_piece(space);
    return taking->lacks_memory ? NULL : gpuscope_carve(space, bytes, terms);
}

/* Whether new slabs would add too much to the draining ones, or cannot be had. */
static bool needs_draining_slabs(const gpuscope_heap *heap, size_t bytes, const gpuscope_taking *taking)
{
    const size_t size = heap->draining.size;
    return size > 0 && (taking->gets_no_slab || bytes > size || heap->main.size + bytes > size / 5 * 2);
}

static void stop_draining(gpuscope_heap *heap)
{
    while (!list_empty(&heap->draining.slabs)) {
        gpuscope_slab *slab = SLAB_AT(heap->draining.slabs.next);
        heap->slabs_out += slab_of(slab)->out > 0;
        gpuscope_move_slab(slab, &heap->main);
    }
    heap->needs_plan = true;
}

/* NULL also where a slab is missing aside. */
static gpuscope_piece *carve(gpuscope_heap *heap, size_t bytes, gpuscope_terms *terms,
                             gpuscope_taking *taking)
{
    /* Another thread may have begun a step while the taker was getting its slab. */
    if (goes_aside(heap, bytes) || (taking->slab && taking->is_aside)) {
        gpuscope_piece *piece =
            heap->aside.size >= bytes ? carve_in(&heap->aside, bytes, terms, taking) : NULL;
        if (piece || (!taking->slab && !taking->gets_no_slab && lack_aside(heap, bytes) > 0))
            return piece;
    }
    gpuscope_piece *piece = carve_in(&heap->main, bytes, terms, taking);
    if (piece || !needs_draining_slabs(heap, bytes, taking))
        return piece;
    stop_draining(heap);
    return carve_in(&heap->main, bytes, terms, taking);
}

gpuscope_piece *gpuscope_take_piece(gpuscope_heap *heap, size_t bytes, gpuscope_taking *taking)
{
    gpuscope_pool *pool = heap->pool;
    gpuscope_terms terms = {usable_until(pool, taking), 0};
    if (!list_empty(&heap->resting))
        gpuscope_wake_pieces(heap, done_of(pool->home));
    if (!may_serve_taker(pool, taking))
        return NULL;
    gpuscope_piece *piece = carve(heap, bytes, &terms, taking);
    if (!piece && !list_empty(&heap->resting)) {
        gpuscope_wake_pieces(heap, terms.until);
        piece = carve(heap, bytes, &terms, taking);
    }
    if (!piece) {
        note_busy(taking, terms.oldest_refused);
        note_busy(taking, list_empty(&heap->resting) ? 0 : PIECE_AT(heap->resting.next, link)->time);
        return NULL;
    }
    count_piece_out(piece);
    return piece;
}

void gpuscope_give_piece(gpuscope_heap *heap, gpuscope_piece *piece, gpuscope_return *returning)
{
    gpuscope_heap_slab *slab = slab_of(piece->slab);
    gpuscope_block *block = slab->block;
    note_demand(heap, 0);
    note_slab_use(slab, slab->slab.top, returning->time);
    slab->taint |= returning->taint;
    if (slab->taint || returning->rests || heap->kind->traits & KIND_HOST_TOUCHES) {
        piece->time = returning->time;
        list_init(&piece->link);
        if (!slab->taint)
            list_add_newest(&heap->resting, &piece->link);
        heap->resting_bytes += piece->size;
        slab->resting++;
    } else {
        gpuscope_free_piece(piece, returning->time);
    }
    if (--slab->out > 0)
        return;
    const bool is_main = slab->slab.space == &heap->main;
    heap->slabs_out -= is_main;
    note_idle(slab);

    if (slab->taint) {
        gpuscope_leave_heap(block);
        block->time = slab->taint;
        list_add_newest(&returning->tainted, &block->link);
        heap->pool->blocks_out++;
    } else if (slab->slab.space == &heap->draining || (!is_main && is_aside_too_large(heap))) {
        heap->pool->has_surplus = true;
    }
    if (heap->needs_plan && is_main)
        make_plan(heap);
}

static gpuscope_block *first_idle(gpuscope_space *space)
{
    LIST_FOR_EACH (at, &space->slabs) {
        const gpuscope_heap_slab *slab = slab_of(SLAB_AT(at));
        if (slab->out == 0 && slab->resting == 0)
            return slab->block;
    }
    return NULL;
}

void gpuscope_keep_bound(gpuscope_heap *heap)
{
    if (gpuscope_is_oversized(heap) && first_idle(&heap->main))
        heap->has_surplus = heap->pool->has_surplus = true;
}

/* Those that were idle in the last period are left to the plan. */
static void drain_outsized(gpuscope_heap *heap, size_t most)
{
    for (gpuscope_list *at = heap->main.slabs.next, *next; at != &heap->main.slabs; at = next) {
        gpuscope_heap_slab *slab = slab_of(SLAB_AT(at));
        next = at->next;
        if (slab->out > 0 && slab->periods_out > 1 && slab->place.capacity / DRAINED_SHARE > most) {
            heap->slabs_out--;
            gpuscope_move_slab(&slab->slab, &heap->draining);
        }
    }
    heap->pool->has_surplus |= first_idle(&heap->draining) != NULL;
}

static void note_end_of_growth(gpuscope_heap *heap)
{
    heap->flat_periods = heap->most.taken > heap->most_at_last_period ? 0 : heap->flat_periods + 1;
    heap->most_at_last_period = heap->most.taken;
    if (heap->flat_periods < FLAT_PERIODS)
        return;
    heap->rises = 0;
    heap->planned_for = heap->basis == BY_RISE ? 0 : heap->planned_for;
}

void gpuscope_age_heap(gpuscope_heap *heap, uint64_t period, size_t kept)
{
    gpuscope_wake_pieces(heap, done_of(heap->pool->home));
    LIST_FOR_EACH (at, &heap->main.slabs)
        slab_of(SLAB_AT(at))->periods_out += slab_of(SLAB_AT(at))->out > 0;
    heap->most_taken[period % PERIOD_COUNT] = heap->last_taken;
    heap->last_taken = 0;
    size_t most = heap->main.taken;
    for (size_t i = 0; i < kept; i++)
        most = larger_of(most, heap->most_taken[(period - i) % PERIOD_COUNT]);
    if (most < heap->most.taken - heap->most.taken / GROWTH_SHARE) {
        heap->most = (gpuscope_demand){most, 0};
        heap->plan = with_headroom(heap, most, HEADROOM_SHARE);
        heap->planned_for = 0;
        gpuscope_free_spares(&heap->main);
    }
    drain_outsized(heap, most);
    note_end_of_growth(heap);
    heap->needs_plan |= heap->planned_for == 0 && heap->main.size > 0;
    if (heap->needs_plan)
        make_plan(heap);
}

gpuscope_block *gpuscope_surplus_slab(gpuscope_heap *heap)
{
    gpuscope_block *block = first_idle(&heap->draining);
    if (!block && heap->has_surplus)
        block = first_idle(&heap->main);
    if (!block && is_aside_too_large(heap))
        block = first_idle(&heap->aside);
    return block;
}

static gpuscope_block *longest_idle_in(gpuscope_space *space, gpuscope_block *longest, size_t *bytes)
{
    LIST_FOR_EACH (at, &space->slabs) {
        const gpuscope_heap_slab *slab = slab_of(SLAB_AT(at));
        if (slab->out > 0)
            continue;
        *bytes += slab->block->size;
        longest = !longest || slab->block->time < longest->time ? slab->block : longest;
    }
    return longest;
}

gpuscope_block *gpuscope_longest_idle_slab(gpuscope_pool *pool, size_t *bytes)
{
    gpuscope_block *longest = NULL;
    FOR_EACH_HEAP (heap, pool) {
        longest = longest_idle_in(&heap->draining, longest, bytes);
        longest = longest_idle_in(&heap->aside, longest_idle_in(&heap->main, longest, bytes), bytes);
    }
    return longest;
}

gpuscope_block *gpuscope_pick_slab(gpuscope_pool *pool, const gpuscope_kind *kind, size_t size,
                                   gpuscope_taking *taking)
{
    gpuscope_heap *heap = heap_for(pool, kind);
    if (!heap)
        return NULL;
    LIST_FOR_EACH (at, &heap->main.slabs) {
        const gpuscope_heap_slab *slab = slab_of(SLAB_AT(at));
        if (slab->out > 0 || slab->taint || slab->place.capacity < size || slab->place.capacity / 2 > size)
            continue;
        if (slab->block->time < usable_until(pool, taking) && !is_resting(pool, slab->block)) {
            gpuscope_leave_heap(slab->block);
            return slab->block;
        }
        note_busy(taking, slab->block->time);
    }
    return NULL;
}

void gpuscope_close_heaps(gpuscope_pool *pool)
{
    for (gpuscope_heap *heap; (heap = pool->heaps); free(heap)) {
        ASSERT(heap->main.size == 0 && heap->aside.size == 0 && heap->draining.size == 0);
        pool->heaps = heap->next;
        for (gpuscope_lot *lot; (lot = heap->spare_lots); free(lot)) {
            heap->spare_lots = lot->next_spare;
            free(lot->log);
        }
        gpuscope_free_spares(&heap->main);
        gpuscope_free_spares(&heap->aside);
        gpuscope_free_spares(&heap->draining);
        gpuscope_table_clear(&heap->blocks, NULL);
    }
}
