/* How far a queue's work has got. Every flush, fence and wait goes through here and is noted on the queue, so
 * none is made twice, whoever needs it. */
#include "core.h"

enum {
    LONG_PROBE_NS = 500000,
    SHORT_PROBE_NS = 15000,
    SLOW_PROBES_TOLERATED = 4
};

/* A thread takes a fence out of the queue's list while it uses it. */
typedef struct {
    uint8_t cell;
    bool flushed;
    gpuscope_list link;
    void *native;
    uint64_t time;
    size_t bytes;
} fence;

#define FENCE_AT(at) CONTAINER_OF(at, fence, link)

static void flush_now(const gpuscope_call *call, gpuscope_queue *queue)
{
    const gpuscope_backend *backend = backend_of(queue);
    if (!backend->flush)
        return;
    const uint64_t time = clock_tick();
    /* Work that waits for this queue's would hang if the flush were lost. */
    if (!backend->flush(call, queue))
        backend->flush(call, queue);
    advance_to(&queue->flushed, time);
}

void gpuscope_flush(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    if (queue->flushed <= time && !is_done(queue, time))
        flush_now(call, queue);
}

static void put(gpuscope_queue *queue, fence *added)
{
    mutex_lock(&queue->lock);
    gpuscope_list *before = &queue->fences;
    if (!list_empty(before) && FENCE_AT(before->prev)->time > added->time) {
        for (before = before->next; FENCE_AT(before)->time < added->time;)
            before = before->next;
    }
    list_insert(before, &added->link);
    queue->fence_count++;
    queue->fenced_bytes += added->bytes;
    mutex_unlock(&queue->lock);
}

/* The oldest fence whose time is in (after, until]. */
static fence *take(gpuscope_queue *queue, uint64_t after, uint64_t until)
{
    mutex_lock(&queue->lock);
    gpuscope_list *at = queue->fences.next;
    while (at != &queue->fences && FENCE_AT(at)->time <= after)
        at = at->next;
    fence *taken = at != &queue->fences && FENCE_AT(at)->time <= until ? FENCE_AT(at) : NULL;
    if (taken) {
        list_remove(at);
        queue->fence_count--;
        queue->fenced_bytes -= taken->bytes;
    }
    mutex_unlock(&queue->lock);
    return taken;
}

static void drop(const gpuscope_call *call, gpuscope_queue *queue, fence *dropped)
{
    backend_of(queue)->drop_fence(call, queue, dropped->native);
    gpuscope_free_cell(NULL, dropped);
}

static void drop_until(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    for (fence *passed; (passed = take(queue, 0, time));)
        drop(call, queue, passed);
}

void gpuscope_drop_fences(const gpuscope_call *call, gpuscope_queue *queue)
{
    drop_until(call, queue, UINT64_MAX);
}

/* After a broken fence, later ones can pass while earlier work still runs. */
static bool is_broken(const gpuscope_queue *queue)
{
    return queue->broken > 0 && !is_done(queue, queue->broken);
}

static void add_to_newest(gpuscope_queue *queue, size_t bytes)
{
    if (bytes == 0)
        return;
    mutex_lock(&queue->lock);
    if (!list_empty(&queue->fences)) {
        FENCE_AT(queue->fences.prev)->bytes += bytes;
        queue->fenced_bytes += bytes;
    }
    mutex_unlock(&queue->lock);
}

void gpuscope_mark(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time, bool flush, size_t bytes)
{
    if (is_done(queue, time) || is_broken(queue))
        return;
    if (queue->fenced > time) {
        add_to_newest(queue, bytes);
        return;
    }
    drop_until(call, queue, queue->domain->done);
    fence *made = gpuscope_new_cell(NULL);
    const uint64_t now = clock_tick();
    void *native = made ? backend_of(queue)->fence(call, queue) : NULL;
    if (!native) {
        if (made)
            gpuscope_free_cell(NULL, made);
        advance_to(&queue->broken, now);
        return;
    }
    /* Unflushed commands may never start. */
    if (flush)
        flush_now(call, queue);
    *made = (fence){.cell = made->cell, .flushed = flush, .native = native, .time = now, .bytes = bytes};
    put(queue, made);
    advance_to(&queue->fenced, now);
}

static gpuscope_progress consult(const gpuscope_call *call, gpuscope_queue *queue, fence *taken, bool block)
{
    if (!taken->flushed)
        flush_now(call, queue);
    taken->flushed = true;
    gpuscope_progress progress = backend_of(queue)->poll(call, queue, taken->native, block);
    if (progress == FENCE_AHEAD) {
        put(queue, taken);
        return progress;
    }
    if (progress == FENCE_BROKEN || is_broken(queue)) {
        progress = FENCE_BROKEN;
        advance_to(&queue->broken, clock_tick());
    } else {
        advance_to(&queue->done, taken->time);
    }
    drop(call, queue, taken);
    return progress;
}

gpuscope_progress gpuscope_poll(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    gpuscope_mark(call, queue, time, true, 0);
    drop_until(call, queue, later_of(queue->done, queue->domain->done));
    while (!is_done(queue, time)) {
        if (is_broken(queue))
            return FENCE_BROKEN;
        fence *oldest = take(queue, 0, UINT64_MAX);
        if (!oldest || consult(call, queue, oldest, false) == FENCE_AHEAD)
            return FENCE_AHEAD;
    }
    return FENCE_PASSED;
}

gpuscope_progress gpuscope_probe(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    gpuscope_progress progress = gpuscope_poll(call, queue, time);
    if (progress == FENCE_PASSED)
        queue->slow_probes = 0;
    if (progress != FENCE_AHEAD || queue->found_busy > time)
        return progress;
    /* Even on an idle queue a fence can be slow now and then. One that is slow every time is behind real
     * work, and waiting for it would keep the host from running ahead. */
    const uint64_t patience = queue->slow_probes < SLOW_PROBES_TOLERATED ? LONG_PROBE_NS : SHORT_PROBE_NS;
    const uint64_t start = gpuscope_nanoseconds();
    uint64_t elapsed = 0;
    for (unsigned rounds = 0; progress == FENCE_AHEAD && elapsed <= patience;
         elapsed = gpuscope_nanoseconds() - start) {
        gpuscope_pause(&rounds);
        progress = gpuscope_poll(call, queue, time);
    }
    queue->slow_probes = elapsed <= SHORT_PROBE_NS ? 0 : queue->slow_probes + 1;
    if (progress == FENCE_AHEAD)
        advance_to(&queue->found_busy, time + 1);
    return progress;
}

static bool drain(const gpuscope_call *call, gpuscope_queue *queue)
{
    const gpuscope_backend *backend = backend_of(queue);
    const uint64_t time = clock_tick();
    bool waited = backend->wait(call, queue);
    /* The alternative is to leak all that the queue may use. */
    if (!waited)
        waited = backend->wait(call, queue);
    advance_to(waited ? &queue->done : &queue->failed, time);
    if (waited) {
        mutex_lock(&queue->lock);
        queue->released = 0;
        mutex_unlock(&queue->lock);
    }
    return waited;
}

bool gpuscope_wait(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    if (is_done(queue, time))
        return true;
    if (queue->domain->unsafe)
        return false;
    const uint64_t start = gpuscope_nanoseconds();
    fence *covering = is_broken(queue) ? NULL : take(queue, time, UINT64_MAX);
    const bool waited =
        (covering && consult(call, queue, covering, true) == FENCE_PASSED) || drain(call, queue);
    gpuscope_count_wait(call, queue->domain->device, start);
    drop_until(call, queue, queue->done);
    return waited;
}

gpuscope_progress gpuscope_wait_domain(const gpuscope_call *call, gpuscope_domain *domain)
{
    const gpuscope_backend *backend = domain->record.kind->backend;
    const uint64_t start = gpuscope_nanoseconds(), time = clock_tick();
    const int error = backend->wait_domain(call, domain);
    /* Only this wait can tell whether a capture that was invalidated has been ended. */
    if (error && gpuscope_capture_among(call, gpuscope_queues_in(NULL), domain) != CAPTURE_NONE)
        return FENCE_AHEAD;
    const bool waited =
        succeeded(call, backend, error, backend->wait_domain_call) ||
        succeeded(call, backend, backend->wait_domain(call, domain), backend->wait_domain_call);
    advance_to(waited ? &domain->done : &domain->failed, time);
    gpuscope_count_wait(call, domain->device, start);
    return waited ? FENCE_PASSED : FENCE_BROKEN;
}

bool gpuscope_follow(const gpuscope_call *call, gpuscope_queue *follower, gpuscope_lead *lead)
{
    gpuscope_queue *leader = lead->leader;
    const gpuscope_backend *backend = backend_of(leader);
    if (lead->waited)
        return true;
    /* Behind a closed gate a wait may hang, so there even a doubtful fence must do. */
    const bool gated = gpuscope_is_gated(leader->domain);
    /* A queue follows itself with no fence. */
    if (follower != leader && !lead->fence && (gated || !is_broken(leader)) &&
        (lead->fence = backend->fence(call, leader)))
        flush_now(call, leader);
    if ((follower == leader || lead->fence) &&
        backend->order(call, follower, follower == leader ? NULL : lead->fence))
        return true;
    return lead->waited = !gated && gpuscope_wait(call, leader, clock_now());
}

void gpuscope_end_lead(const gpuscope_call *call, gpuscope_lead *lead)
{
    if (lead->fence)
        backend_of(lead->leader)->drop_fence(call, lead->leader, lead->fence);
}

bool gpuscope_follow_until(const gpuscope_call *call, gpuscope_queue *follower, gpuscope_queue *leader,
                           uint64_t time)
{
    /* The fences of a thread's own stream may outlive it. */
    fence *covering = is_broken(leader) || leader->tag != 0 ? NULL : take(leader, time, UINT64_MAX);
    bool ordered = is_done(leader, time) || (covering && covering->flushed &&
                                             backend_of(leader)->order(call, follower, covering->native));
    if (covering)
        put(leader, covering);
    gpuscope_lead lead = {.leader = leader};
    ordered = ordered || gpuscope_follow(call, follower, &lead);
    gpuscope_end_lead(call, &lead);
    return ordered;
}

void gpuscope_throttle(const gpuscope_call *call, gpuscope_queue *queue, size_t bytes, size_t limit)
{
    /* Each half of the limit gets a fence. The wait is for the half before, so the queue never runs dry. */
    const uint64_t now = clock_now();
    mutex_lock(&queue->lock);
    queue->released += bytes;
    const bool full = queue->released > limit / 2;
    const uint64_t previous = queue->released_before > 0 ? queue->throttled : 0;
    if (full) {
        queue->released_before = queue->released;
        queue->released = 0;
        queue->throttled = now;
    }
    mutex_unlock(&queue->lock);
    if (!full)
        return;
    gpuscope_mark(call, queue, now, true, 0);
    if (previous > 0 && gpuscope_poll(call, queue, previous) != FENCE_PASSED &&
        !gpuscope_is_gated(queue->domain))
        gpuscope_wait(call, queue, previous);
}

size_t gpuscope_released_in_use(const gpuscope_queue *queue)
{
    return queue->released + (is_done(queue, queue->throttled) ? 0 : queue->released_before);
}
