/* Hands out blocks, and takes them back. */
#include "heap.h"
#include "shelf.h"

#include <stdlib.h>

enum {
    /* How far the host may run ahead on new blocks. Memory that it touches is fenced after each scope. */
    MOST_FENCES_AHEAD = 32,
    MOST_BATCHES_AHEAD = 3,
    /* Resting blocks are fenced in batches, since a fence on each queue costs as much as a few launches. */
    OBJECTS_IN_BATCH = 64,
    OLDEST_BATCH_NS = 2000000,
    MOST_POOLS_ASKED = 16
};

static inline void give_up_padding(gpuscope_pool *pool, const gpuscope_block *block)
{
    const size_t excess = block->from->capacity == block->size ? 0 : excess_of(shelf_of(block), block->size);
    if (excess > 0)
        pool->device->padding -= excess;
}

/* Counts one or more objects in. Returns whether the caller gets the pool's hold on its home. */
static inline bool check_in(gpuscope_pool *pool, size_t count, size_t bytes)
{
    pool->most_objects_out = larger_of(pool->most_objects_out, pool->objects_out);
    pool->objects_out -= count;
    pool->blocks_out -= count - 1;
    count_in(pool, bytes, bytes);
    return frees_home(pool);
}

gpuscope_block *gpuscope_take_block(gpuscope_pool *pool, gpuscope_taking *taking)
{
    lock_pool(pool);
    gpuscope_block *block =
        may_serve_taker(pool, taking) && pool->objects > 0 ? gpuscope_pick(pool, taking) : NULL;
    if (block) {
        pool->lent_until = later_of(pool->lent_until, block->time);
        check_out(pool, block, taking->request->size);
        pool->hits++;
        pool->cursor.ticket = taking->ticket;
        taking->has_cursor = taking->ticket.taker != NULL;
        pool->cursor.usable_until = usable_until(pool, taking);
    }
    unlock_pool(pool);
    return block;
}

bool gpuscope_await_block(const gpuscope_call *call, gpuscope_pool *pool, uint64_t time, bool host_touches,
                          size_t limit)
{
    gpuscope_queue *home = pool->home;
    const uint64_t now = gpuscope_nanoseconds();
    lock_pool(pool);
    gpuscope_update_rest(pool, false);
    const bool is_watched = rests(pool, time);
    const bool is_in_batch =
        !host_touches && pool->unfenced_bytes > 0 && now - pool->unfenced_since < OLDEST_BATCH_NS;
    unlock_pool(pool);
    const bool too_far = home->fence_count >= (host_touches ? MOST_FENCES_AHEAD : MOST_BATCHES_AHEAD) ||
                         home->fenced_bytes > limit;
    const gpuscope_patience patience = is_in_batch                ? WAIT_LOOK
                                       : host_touches && !too_far ? WAIT_PROBE
                                                                  : WAIT_POLL;
    if (gpuscope_wait(call, home, time, patience) != FENCE_PASSED &&
        !((too_far || is_broken(home)) && gpuscope_wait(call, home, time, WAIT_UNLESS_GATED) == FENCE_PASSED))
        return false;
    if (is_watched)
        gpuscope_end_rest(call, pool, time, WAIT_COLLECT);
    return true;
}

static bool join(gpuscope_pool *pool, gpuscope_block *block, size_t capacity, gpuscope_taking *taking,
                 bool is_hit)
{
    gpuscope_list_pool(pool);
    lock_pool(pool);
    gpuscope_shelf *shelf = gpuscope_join_shelf(pool, taking->request, capacity);
    if (shelf) {
        block->from = &shelf->place;
        check_out(pool, block, taking->request->size);
        gpuscope_publish_use(pool);
        pool->hits += is_hit;
    }
    unlock_pool(pool);
    return shelf != NULL;
}

bool gpuscope_add_block(gpuscope_pool *pool, gpuscope_block *block, size_t capacity, gpuscope_taking *taking)
{
    if (!join(pool, block, capacity, taking, false))
        return false;
    pool->device->held += capacity;
    pool->device->misses++;
    return true;
}

/* Takes an idle block whose work is done out of another pool. With a heap, that is a slab of `size`. */
static gpuscope_block *pick_settled(gpuscope_pool *other, const gpuscope_heap *heap, size_t size,
                                    gpuscope_taking *settled)
{
    settled->busy_since = 0;
    lock_pool(other);
    gpuscope_block *block =
        heap ? gpuscope_pick_slab(other, heap->kind, size, settled) : gpuscope_pick(other, settled);
    if (!block && rests(other, settled->busy_since))
        settled->busy_since = 0;
    unlock_pool(other);
    return block;
}

/* Only a block whose work is done changes queues, so reuse never makes one queue wait for an unrelated other.
 * Its pool's home is being visited. */
static gpuscope_block *pick_in_others(const gpuscope_call *call, gpuscope_pool *pool,
                                      const gpuscope_heap *heap, const gpuscope_request *request)
{
    for (size_t asked = 0, count = 1; asked < count && asked < MOST_POOLS_ASKED; asked++) {
        gpuscope_pool *other = gpuscope_next_pool(pool->device, &count);
        if (!other)
            continue;
        gpuscope_taking settled = {.request = request};
        const bool is_candidate = other != pool && other->home->domain == pool->home->domain;
        gpuscope_block *block = is_candidate ? pick_settled(other, heap, request->size, &settled) : NULL;
        if (!block && settled.busy_since && !is_gated(other->home->domain) &&
            gpuscope_wait(call, other->home, settled.busy_since, WAIT_PROBE) == FENCE_PASSED)
            block = pick_settled(other, heap, request->size, &settled);
        if (block)
            return block;
        leave(other->home);
    }
    return NULL;
}

gpuscope_block *gpuscope_take_from_others(const gpuscope_call *call, gpuscope_pool *pool,
                                          gpuscope_taking *taking, gpuscope_mover *move)
{
    gpuscope_block *block = pick_in_others(call, pool, NULL, taking->request);
    if (!block)
        return NULL;
    gpuscope_shelf *old = shelf_of(block);
    gpuscope_pool *other = old->place.pool;
    gpuscope_block copy = *block;
    const bool joined = join(pool, &copy, old->place.capacity, taking, true);
    if (joined)
        block = move(block, &copy);
    lock_pool(other);
    if (joined) {
        gpuscope_leave_shelf(old);
    } else {
        other->device->padding -= excess_of(old, taking->request->size);
        shelve(other, block);
    }
    unlock_pool(other);
    leave(other->home);
    return joined ? block : NULL;
}

gpuscope_block *gpuscope_take_slab_from_others(const gpuscope_call *call, gpuscope_heap *heap, size_t size)
{
    return pick_in_others(call, heap->pool, heap, &(gpuscope_request){.size = size});
}

/* Returns the bytes to put behind a fence now, if any. */
static size_t add_to_batch(gpuscope_pool *pool, const gpuscope_return *returning, size_t bytes, uint64_t now)
{
    pool->resting_until = later_of(pool->resting_until, returning->time);
    if (pool->unfenced_bytes == 0)
        pool->unfenced_since = now;
    const size_t batch = pool->unfenced_bytes += bytes;
    if (!returning->host_touches && batch <= returning->limit / 2 &&
        pool->unfenced_objects < OBJECTS_IN_BATCH && now - pool->unfenced_since < OLDEST_BATCH_NS)
        return 0;
    pool->unfenced_objects = pool->unfenced_bytes = 0;
    return batch;
}

static void fence_return(const gpuscope_call *call, gpuscope_pool *pool, const gpuscope_return *returning,
                         size_t bytes)
{
    /* A large slab has no misses, at which its earlier fences would be asked. */
    if (pool->heaps && pool->home->fence_count >= MOST_BATCHES_AHEAD) {
        const uint64_t fenced = pool->home->fenced - 1;
        gpuscope_wait(call, pool->home, fenced, WAIT_LOOK);
        gpuscope_end_rest(call, pool, fenced, WAIT_LOOK);
    }
    gpuscope_wait(call, pool->home, returning->time, WAIT_FENCE);
    gpuscope_load_fence(pool->home, bytes);
    if (returning->rests)
        gpuscope_end_rest(call, pool, returning->time, WAIT_FENCE_IF_BUSY);
}

void gpuscope_return_blocks(const gpuscope_call *call, gpuscope_pool *pool, gpuscope_return *returning)
{
    const uint64_t now = returning->rests ? gpuscope_nanoseconds() : 0;
    const uint64_t time = returning->time;
    size_t bytes = 0, objects = 0, bytes_of_objects = 0;
    gpuscope_list *const head = &returning->blocks, *at = head->next;
    list_init(head);
    lock_pool(pool);
    for (gpuscope_list *next; at != head; at = next) {
        gpuscope_block *block = BLOCK_AT(at);
        next = at->next;
        if (block->from->form == FORM_LOT) {
            bytes += block->size;
            gpuscope_return_lot(lot_of(block), returning);
            list_add_newest(head, at);
            continue;
        }
        objects++;
        bytes_of_objects += block->size;
        block->time = time;
        give_up_padding(pool, block);
        shelve(pool, block);
    }
    if (objects > 0)
        returning->frees_home = check_in(pool, objects, bytes_of_objects);
    pool->unfenced_objects += returning->rests ? objects : 0;
    bytes += bytes_of_objects;
    pool->last_return = bytes;
    note_return(pool, returning);
    /* The order of a queue does not hold the host back. */
    const size_t fenced = returning->taint          ? 0
                          : returning->rests        ? add_to_batch(pool, returning, bytes, now)
                          : returning->host_touches ? bytes
                                                    : 0;
    /* Another thread may check in the last block, and end the queue. */
    const bool fences = fenced > 0 && visit(pool->home);
    unlock_pool(pool);
    if (fences) {
        fence_return(call, pool, returning, fenced);
        leave(pool->home);
    }
}

bool gpuscope_leave_pool(gpuscope_block *block, bool is_out)
{
    gpuscope_pool *pool = block->from->pool;
    bool frees = false;
    pool->device->held -= block->from->capacity;
    lock_pool(pool);
    if (block->from->form == FORM_SLAB) {
        block->size = block->from->capacity;
        pool->device->held_in_slabs -= block->size;
        free(slab_in(block));
        frees = is_out && frees_home(pool);
    } else {
        if (is_out) {
            give_up_padding(pool, block);
            frees = check_in(pool, 1, block->size);
        }
        gpuscope_leave_shelf(shelf_of(block));
    }
    unlock_pool(pool);
    return frees;
}

gpuscope_pool_facts gpuscope_facts_of_pool(gpuscope_pool *pool)
{
    size_t idle = 0;
    lock_pool(pool);
    const bool has_idle = pool->idle > 0 || gpuscope_longest_idle_slab(pool, &idle);
    const gpuscope_pool_facts facts = {!has_idle && pool->objects == 0 && pool->blocks_out == 0, has_idle,
                                       pool->holds_home, pool->returned, pool->lent_until};
    unlock_pool(pool);
    return facts;
}
