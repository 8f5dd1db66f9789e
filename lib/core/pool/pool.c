/* Hands out blocks, and takes them back. */
#include "shelf.h"

enum {
    /* How far the host may run ahead on new blocks. Memory that it touches is fenced after each scope. */
    MOST_FENCES_AHEAD = 32,
    MOST_BATCHES_AHEAD = 3,
    /* Resting blocks are fenced in batches, since a fence on each queue costs as much as a few launches. */

    BLOCKS_IN_BATCH = 64, /* with many more, launches on NVIDIA's SVM slow down */
    OLDEST_BATCH_NS = 2000000,
    MOST_POOLS_ASKED = 16
};

static inline void check_out(gpuscope_pool *pool, gpuscope_block *block, gpuscope_taking *taking)
{
    block->size = taking->request->size;
    taking->is_first_out = pool->blocks_out++ == 0;
    pool->in_use += block->size;
    if (pool->in_use > pool->peak)
        gpuscope_note_peak(pool->device, pool->peak = pool->in_use);
}

/* Returns whether it was the last one out. */
static inline bool check_in(gpuscope_pool *pool, const gpuscope_block *block)
{
    const size_t excess = excess_of(block->shelf, block->size);
    if (excess > 0)
        pool->device->padding -= excess;
    pool->in_use -= block->size;
    if (pool->published > pool->in_use)
        gpuscope_publish_use(pool);
    if (--pool->blocks_out == 0)
        pool->lent_until = 0;
    return pool->blocks_out == 0;
}

gpuscope_block *gpuscope_take_block(gpuscope_pool *pool, gpuscope_taking *taking)
{
    lock(&pool->lock, RANK_POOL);
    gpuscope_block *block = gpuscope_pick(pool, taking);
    if (block) {
        pool->lent_until = later_of(pool->lent_until, block->time);
        check_out(pool, block, taking);
        pool->hits++;
    }
    unlock(&pool->lock);
    return block;
}

bool gpuscope_await_block(const gpuscope_call *call, gpuscope_pool *pool, uint64_t time, bool host_touches,
                          size_t limit)
{
    gpuscope_queue *home = pool->home;
    const uint64_t now = gpuscope_nanoseconds();
    lock(&pool->lock, RANK_POOL);
    gpuscope_update_rest(pool, false);
    const bool is_resting = rests(pool, time);
    const bool is_in_batch =
        !host_touches && pool->unfenced_bytes > 0 && now - pool->unfenced_since < OLDEST_BATCH_NS;
    unlock(&pool->lock);
    const bool too_far = home->fence_count >= (host_touches ? MOST_FENCES_AHEAD : MOST_BATCHES_AHEAD) ||
                         home->fenced_bytes > limit;
    const gpuscope_patience patience = is_in_batch                ? WAIT_LOOK
                                       : host_touches && !too_far ? WAIT_PROBE
                                                                  : WAIT_POLL;
    if (gpuscope_wait(call, home, time, patience) != FENCE_PASSED &&
        !((too_far || is_broken(home)) && gpuscope_wait(call, home, time, WAIT_UNLESS_GATED) == FENCE_PASSED))
        return false;
    if (is_resting)
        gpuscope_end_rest(call, pool, time, WAIT_COLLECT);
    return true;
}

static bool join(gpuscope_pool *pool, gpuscope_block *block, size_t capacity, gpuscope_taking *taking,
                 bool is_hit)
{
    gpuscope_pools *device = pool->device;
    lock(&device->lock, RANK_POOLS);
    lock(&pool->lock, RANK_POOL);
    gpuscope_shelf *shelf = gpuscope_join_shelf(pool, taking->request, capacity);
    if (shelf) {
        block->shelf = shelf;
        check_out(pool, block, taking);
        gpuscope_publish_use(pool);
        pool->hits += is_hit;
    }
    unlock(&pool->lock);
    if (list_empty(&pool->in_device)) {
        list_add_newest(&device->pools, &pool->in_device);
        device->count++;
    }
    unlock(&device->lock);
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

static gpuscope_block *pick_settled(gpuscope_pool *pool, gpuscope_taking *taking)
{
    lock(&pool->lock, RANK_POOL);
    gpuscope_block *block = gpuscope_pick(pool, taking);
    if (!block && rests(pool, taking->busy_since))
        taking->busy_since = 0;
    unlock(&pool->lock);
    return block;
}

/* Only a block whose work is done changes queues, so reuse never makes one queue wait for an unrelated other.
 */
static gpuscope_block *take_from(const gpuscope_call *call, gpuscope_pool *pool, gpuscope_pool *other,
                                 gpuscope_taking *taking, gpuscope_mover *move)
{
    gpuscope_taking settled = {.request = taking->request};
    gpuscope_block *block = pick_settled(other, &settled);
    if (!block && settled.busy_since && !is_gated(other->home->domain) &&
        gpuscope_wait(call, other->home, settled.busy_since, WAIT_PROBE) == FENCE_PASSED)
        block = pick_settled(other, &settled);
    if (!block)
        return NULL;
    gpuscope_shelf *old = block->shelf;
    gpuscope_block copy = *block;
    const bool joined = join(pool, &copy, old->label.capacity, taking, true);
    if (joined)
        block = move(block, &copy);
    lock(&other->lock, RANK_POOL);
    if (joined) {
        gpuscope_leave_shelf(old);
    } else {
        other->device->padding -= excess_of(old, taking->request->size);
        shelve(other, block);
    }
    unlock(&other->lock);
    return joined ? block : NULL;
}

gpuscope_block *gpuscope_take_from_others(const gpuscope_call *call, gpuscope_pool *pool,
                                          gpuscope_taking *taking, gpuscope_mover *move)
{
    gpuscope_block *block = NULL;
    for (size_t asked = 0, count = 1; !block && asked < count && asked < MOST_POOLS_ASKED; asked++) {
        gpuscope_pool *other = gpuscope_next_pool(pool->device, &count);
        if (!other)
            continue;
        if (other != pool && other->home->domain == pool->home->domain)
            block = take_from(call, pool, other, taking, move);
        leave(other->home);
    }
    return block;
}

/* Returns the bytes to put behind a fence now, if any. */
static size_t add_to_batch(gpuscope_pool *pool, const gpuscope_return *returning, size_t bytes, uint64_t now)
{
    pool->resting_until = later_of(pool->resting_until, returning->time);
    if (pool->unfenced_bytes == 0)
        pool->unfenced_since = now;
    const size_t batch = pool->unfenced_bytes += bytes;
    if (!returning->host_touches && batch <= returning->limit / 2 &&
        pool->unfenced_blocks < BLOCKS_IN_BATCH && now - pool->unfenced_since < OLDEST_BATCH_NS)
        return 0;
    pool->unfenced_blocks = pool->unfenced_bytes = 0;
    return batch;
}

bool gpuscope_return_blocks(const gpuscope_call *call, gpuscope_pool *pool, gpuscope_return *returning)
{
    const uint64_t now = returning->rests ? gpuscope_nanoseconds() : 0;
    size_t bytes = 0;
    bool was_last = false;
    lock(&pool->lock, RANK_POOL);
    for (gpuscope_list *at = returning->blocks.next, *next; at != &returning->blocks; at = next) {
        gpuscope_block *block = BLOCK_AT(at);
        next = at->next;
        bytes += block->size;
        pool->unfenced_blocks += returning->rests;
        block->time = returning->time;
        was_last = check_in(pool, block);
        shelve(pool, block);
    }
    pool->last_return = bytes;
    pool->returned = later_of(pool->returned, returning->time);
    /* The order of a queue does not hold the host back. */
    const size_t fenced = returning->rests          ? add_to_batch(pool, returning, bytes, now)
                          : returning->host_touches ? bytes
                                                    : 0;
    /* Another thread may check in the last block, and end the queue. */
    const bool fences = fenced > 0 && visit(pool->home);
    unlock(&pool->lock);
    if (fences) {
        gpuscope_wait(call, pool->home, returning->time, WAIT_FENCE);
        gpuscope_load_fence(pool->home, fenced);
        if (returning->rests)
            gpuscope_end_rest(call, pool, returning->time, WAIT_FENCE);
        leave(pool->home);
    }
    return was_last;
}

bool gpuscope_leave_pool(gpuscope_block *block, bool is_out)
{
    gpuscope_pool *pool = block->shelf->label.pool;
    pool->device->held -= block->shelf->label.capacity;
    lock(&pool->lock, RANK_POOL);
    const bool was_last = is_out && check_in(pool, block);
    gpuscope_leave_shelf(block->shelf);
    unlock(&pool->lock);
    return was_last;
}

gpuscope_pool_facts gpuscope_facts_of_pool(gpuscope_pool *pool)
{
    lock(&pool->lock, RANK_POOL);
    const gpuscope_pool_facts facts = {pool->shelves.count == 0, pool->idle > 0, pool->blocks_out > 0,
                                       pool->returned, pool->lent_until};
    unlock(&pool->lock);
    return facts;
}
