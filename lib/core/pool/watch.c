/* The other queues that a pool's idle blocks may be in use on. No queue is ordered behind them. */
#include "stock.h"

#include <stdlib.h>

struct gpuscope_watch {
    gpuscope_pool *other; /* whose home is referred to */
    uint64_t until;
};

static gpuscope_watch *find_watch(gpuscope_pool *pool, const gpuscope_pool *other)
{
    /* Scope after scope names the same queues in the same order. */
    for (size_t i = 0; i < pool->watch_count; i++) {
        pool->watch_hint = pool->watch_hint + 1 < pool->watch_count ? pool->watch_hint + 1 : 0;
        if (pool->watches[pool->watch_hint].other == other)
            return &pool->watches[pool->watch_hint];
    }
    return NULL;
}

static gpuscope_watch *add_watch(gpuscope_pool *pool, gpuscope_pool *other, uint64_t time)
{
    if (pool->watch_count == pool->watch_room) {
        const size_t room = pool->watch_room * 2 + 4;
        gpuscope_watch *watches = realloc(pool->watches, room * sizeof *watches);
        if (!watches)
            return NULL;
        pool->watches = watches;
        pool->watch_room = room;
    }
    refer_to(other->home);
    other->watchers++;
    pool->watches[pool->watch_count] = (gpuscope_watch){other, time};
    return &pool->watches[pool->watch_count++];
}

bool gpuscope_watch_queue(gpuscope_pool *pool, gpuscope_pool *other, uint64_t time)
{
    lock_pool(pool);
    gpuscope_watch *watch = find_watch(pool, other);
    if (watch || (watch = add_watch(pool, other, time))) {
        watch->until = later_of(watch->until, time);
        pool->resting_from = earlier_of(pool->resting_from, time);
        pool->resting_until = later_of(pool->resting_until, time);
    }
    unlock_pool(pool);
    return watch != NULL;
}

/* A queue that was abandoned counts as done elsewhere. Here only a wait for its device proves that. */
static uint64_t proven_done_of(const gpuscope_queue *queue)
{
    /* In this order, since a queue is marked as abandoned before it counts as done. */
    const uint64_t done = done_of(queue);
    return queue->is_abandoned ? queue->domain->done : done;
}

void gpuscope_update_rest(gpuscope_pool *pool, bool all)
{
    ASSERT_LOCKED(&pool->lock);
    uint64_t passed = NEVER;
    size_t left = 0;
    for (size_t i = 0; i < pool->watch_count; i++) {
        const gpuscope_watch watch = pool->watches[i];
        gpuscope_queue *queue = watch.other->home;
        const uint64_t done = proven_done_of(queue);
        if (!all && done <= watch.until) {
            passed = earlier_of(passed, done);
            pool->watches[left++] = watch;
        } else {
            watch.other->watchers--;
            gpuscope_drop_queue(queue);
        }
    }
    pool->watch_count = left;
    pool->resting_from = later_of(pool->resting_from, passed);
}

/* Returns a reference to the queue of a watch, or NULL past the last. */
static gpuscope_queue *watched(gpuscope_pool *pool, size_t place, uint64_t *until)
{
    lock_pool(pool);
    const gpuscope_watch *watch = place < pool->watch_count ? &pool->watches[place] : NULL;
    gpuscope_queue *queue = watch ? refer_to(watch->other->home) : NULL;
    *until = watch ? watch->until : 0;
    unlock_pool(pool);
    return queue;
}

/* The domain may have been released since. A visit to one of its queues shows that it has not. */
static void await_abandoned(const gpuscope_call *call, gpuscope_domain *domain, uint64_t time,
                            gpuscope_patience patience)
{
    gpuscope_cursor queues = gpuscope_known_queues(domain);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));) {
        if (queue->domain == domain) {
            gpuscope_wait_by_device(call, queue, time, patience);
            leave(queue);
            return;
        }
    }
}

void gpuscope_end_rest(const gpuscope_call *call, gpuscope_pool *pool, uint64_t time,
                       gpuscope_patience patience)
{
    uint64_t until;
    gpuscope_queue *queue;
    for (size_t i = 0; (queue = watched(pool, i, &until)); i++) {
        if (queue->is_abandoned)
            await_abandoned(call, queue->domain, earlier_of(time, until), patience);
        else
            gpuscope_wait(call, queue, earlier_of(time, until), patience);
        gpuscope_drop_queue(queue);
    }
    lock_pool(pool);
    gpuscope_update_rest(pool, false);
    unlock_pool(pool);
}
