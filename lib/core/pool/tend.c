/* Gives back what is not needed, with no thread: the first taker after the end of a period does it for all
 * pools. Nothing here may hang, since the caller has not asked for it, so a free that could block is made
 * only once the queues have passed a fence. */
#include "heap.h"
#include "shelf.h"

enum {
    PERIOD_MS = 500,
    KEPT_MS = 3100
};

_Static_assert((PERIOD_COUNT - 1) * PERIOD_MS > KEPT_MS, "the periods cover what is kept");

static atomic_bool is_ageing;
static uint64_t period;
static struct {
    uint64_t milliseconds, time;
} ends[PERIOD_COUNT];

/* What the pools share in one call, or each would fence and wait for every queue anew. */
typedef struct {
    const gpuscope_call *call;
    gpuscope_evictor *evict;
    void *data;
    uint64_t began;
    bool is_impatient;
} tending;

static bool passes(tending *turn, gpuscope_pool *pool, gpuscope_queue *queue, uint64_t time, bool is_wanted)
{
    if (is_done(queue, time))
        return true;
    lock_pool(pool);
    const bool is_patient = is_wanted && !pool->is_impatient && !turn->is_impatient;
    unlock_pool(pool);
    if (gpuscope_wait(turn->call, queue, time, is_patient ? WAIT_AWHILE : WAIT_PROBE) == FENCE_PASSED)
        return true;
    turn->is_impatient |= is_wanted;
    lock_pool(pool);
    pool->is_impatient |= is_wanted;
    unlock_pool(pool);
    return false;
}

/* How far it is worth waiting. */
typedef enum {
    FOR_NO_QUEUE,
    FOR_HOME,
    FOR_ALL_QUEUES
} urgency;

/* Whether what came back by `time` can be freed without blocking. */
static bool can_free(tending *turn, gpuscope_pool *pool, uint64_t time, urgency waits)
{
    gpuscope_domain *domain = pool->home->domain;
    const bool frees_block = domain->backend->finish_domain != NULL;
    const uint64_t now = turn->began;
    bool can = gpuscope_can_evict(turn->call, pool) &&
               passes(turn, pool, pool->home, frees_block ? now : time, waits >= FOR_HOME);
    gpuscope_cursor queues = gpuscope_known_queues(domain);
    for (gpuscope_queue *queue; frees_block && (queue = gpuscope_next_queue(&queues));)
        can = can && (queue->domain != domain || gpuscope_is_elsewhere(queue) ||
                      passes(turn, pool, queue, now, waits == FOR_ALL_QUEUES));
    lock_pool(pool);
    pool->is_impatient &= !can;
    unlock_pool(pool);
    return can;
}

static gpuscope_block *take_surplus(gpuscope_pool *pool, uint64_t until)
{
    gpuscope_block *block = NULL;
    lock_pool(pool);
    FOR_EACH_HEAP (heap, pool)
        block = block ? block : gpuscope_surplus_slab(heap);
    if (block && block->time > until)
        block = NULL;
    if (block)
        gpuscope_leave_heap(block);
    unlock_pool(pool);
    return block;
}

static void shed(tending *turn, gpuscope_pool *pool)
{
    const bool is_over_limit = pool->device->held > gpuscope_pool_limit;
    lock_pool(pool);
    const bool has_surplus = pool->has_surplus, is_due = has_surplus || pool->is_scattered;
    bool is_urgent = is_over_limit;
    bool is_worth_a_wait = is_due && is_over_limit && gpuscope_longest_idle(pool, &(size_t){0});
    pool->has_surplus = pool->is_scattered = false;
    FOR_EACH_HEAP (heap, pool) {
        is_urgent |= gpuscope_is_oversized(heap) || heap->draining.size > 0;
        is_worth_a_wait |= gpuscope_surplus_slab(heap) != NULL;
    }
    unlock_pool(pool);
    if (!is_due)
        return;
    const uint64_t now = turn->began;
    const urgency waits = !has_surplus ? FOR_NO_QUEUE : is_urgent ? FOR_ALL_QUEUES : FOR_HOME;
    const bool can = is_worth_a_wait && can_free(turn, pool, now, waits);
    for (gpuscope_block *block; can && (block = take_surplus(pool, now));)
        turn->evict(turn->call, block, false, turn->data);
    if (can && pool->device->held > gpuscope_pool_limit)
        gpuscope_end_rest(turn->call, pool, now, WAIT_PROBE);
    while (can && pool->device->held > gpuscope_pool_limit &&
           gpuscope_evict_one(turn->call, pool, now, turn->evict, turn->data)) {
    }
    lock_pool(pool);
    FOR_EACH_HEAP (heap, pool) {
        /* Its surplus could not be freed, so the end of the period must plan again. */
        if (heap->has_surplus && has_surplus && is_worth_a_wait && !can)
            heap->planned_for = 0;
        heap->has_surplus = false;
    }
    unlock_pool(pool);
}

void gpuscope_shed(const gpuscope_call *call, gpuscope_pool *pool, gpuscope_evictor *evict, void *data)
{
    shed(&(tending){call, evict, data, clock_now(), false}, pool);
}

/* The sum of its pools' peaks is never less than the device's. */
static void age_device(gpuscope_pools *device, size_t kept)
{
    size_t sum = 0;
    lock(&device->lock, RANK_POOLS);
    if (device->period != period) {
        device->period = period;
        LIST_FOR_EACH (at, &device->pools) {
            gpuscope_pool *pool = CONTAINER_OF(at, gpuscope_pool, in_device);
            lock_pool(pool);
            note_use(pool);
            sum += pool->peak;
            pool->peak = pool->in_use;
            unlock_pool(pool);
        }
        const size_t last = atomic_exchange(&device->last_peak, 0);
        size_t most = device->peaks[period % PERIOD_COUNT] = larger_of(sum, last);
        for (size_t i = 1; i < kept; i++)
            most = larger_of(most, device->peaks[(period - i) % PERIOD_COUNT]);
        if (most < device->peak)
            device->peak = most;
    }
    unlock(&device->lock);
}

static void age_pool(tending *turn, gpuscope_pool *pool, size_t kept)
{
    const uint64_t unused_since = ends[(period - kept) % PERIOD_COUNT].time;
    age_device(pool->device, kept);
    lock_pool(pool);
    const gpuscope_block *longest = gpuscope_longest_idle(pool, &(size_t){0});
    const bool has_unused = longest && longest->time < unused_since;
    unlock_pool(pool);
    /* Where no free blocks, the fence that this sets has passed by the next period. */
    const urgency waits = pool->home->domain->backend->finish_domain ? FOR_ALL_QUEUES : FOR_NO_QUEUE;
    if (has_unused && can_free(turn, pool, unused_since - 1, waits)) {
        gpuscope_end_rest(turn->call, pool, unused_since - 1, WAIT_PROBE);
        while (gpuscope_evict_one(turn->call, pool, unused_since - 1, turn->evict, turn->data)) {
        }
    }
    lock_pool(pool);
    FOR_EACH_HEAP (heap, pool)
        gpuscope_age_heap(heap, period, kept);
    unlock_pool(pool);
    shed(turn, pool);
}

void gpuscope_tend(const gpuscope_call *call, gpuscope_pool *pool,
                   gpuscope_pool *(*pool_of)(gpuscope_queue *), gpuscope_evictor *evict, void *data)
{
    tending turn = {call, evict, data, clock_now(), false};
    shed(&turn, pool);
    const uint64_t now = gpuscope_milliseconds();
    if (now < gpuscope_end_of_period.time || atomic_exchange(&is_ageing, true))
        return;
    if (now >= gpuscope_end_of_period.time) {
        gpuscope_end_of_period.time = now + PERIOD_MS;
        period++;
        ends[period % PERIOD_COUNT].milliseconds = now;
        ends[period % PERIOD_COUNT].time = clock_tick();
        size_t kept = 1;
        while (kept < PERIOD_COUNT - 1 && now - ends[(period - kept) % PERIOD_COUNT].milliseconds < KEPT_MS)
            kept++;
        gpuscope_cursor queues = gpuscope_known_queues(NULL);
        for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));)
            age_pool(&turn, pool_of(queue), kept);
    }
    is_ageing = false;
}

void gpuscope_forget_peak(gpuscope_pool *pool)
{
    lock_pool(pool);
    pool->peak = 0;
    pool->most_objects_out = pool->objects_out;
    gpuscope_publish_use(pool);
    FOR_EACH_HEAP (heap, pool) {
        heap->most = (gpuscope_demand){0};
        heap->plan = heap->planned_for = 0;
    }
    unlock_pool(pool);
}

void gpuscope_forget_device_peak(gpuscope_pools *device)
{
    device->top_peak = device->peak = device->last_peak = device->in_use;
}

void gpuscope_forget_periods(void)
{
    is_ageing = false;
    gpuscope_end_of_period.time = gpuscope_milliseconds() + PERIOD_MS;
}
