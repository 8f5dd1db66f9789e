/* Every flush, fence and wait goes through here and is noted on its queue, so none is made twice. */
#include "base/cell.h"
#include "base/observer.h"
#include "sync.h"

enum {
    LONG_PROBE_NS = 500000,
    SHORT_PROBE_NS = 15000,
    SLOW_PROBES_TOLERATED = 4,
    WHILE_NS = 1000000000,
    BRIEF_WAIT_NS = 2000000000
};

/* A thread takes a fence out of the queue's list while it uses it. */
typedef struct {
    uint8_t place;
    gpuscope_list link;
    void *native;
    uint64_t time;   /* it is behind all work from before then */
    uint64_t set_by; /* so a later flush covers it */
    size_t bytes;
} fence;

#define FENCE_AT(at) CONTAINER_OF(at, fence, link)

/* The static functions take a queue that is being visited. */

static bool can_flush(gpuscope_domain *domain)
{
    return !domain->flush_blocks || !is_gated(domain);
}

static void flush(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    const gpuscope_backend *backend = queue->domain->backend;
    if (!backend->flush || queue->flushed > time)
        return;
    const uint64_t now = clock_tick();
    /* Work that waits for this queue's would hang if the flush were lost. */
    if (!backend->flush(call, queue->state))
        backend->flush(call, queue->state);
    advance_to(&queue->flushed, now);
}

void gpuscope_flush(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    ASSERT_UNLOCKED();
    if (queue->flushed > time || is_done(queue, time) || !visit(queue))
        return;
    if (can_flush(queue->domain))
        flush(call, queue, time);
    leave(queue);
}

static void put(gpuscope_queue *queue, fence *added)
{
    lock(&queue->lock, RANK_QUEUE);
    gpuscope_list *before = &queue->fences;
    if (!list_empty(before) && FENCE_AT(before->prev)->time > added->time) {
        for (before = before->next; FENCE_AT(before)->time < added->time;)
            before = before->next;
    }
    list_insert(before, &added->link);
    PUBLISH(queue->fence_count, queue->fence_count + 1);
    PUBLISH(queue->fenced_bytes, queue->fenced_bytes + added->bytes);
    unlock(&queue->lock);
}

/* The oldest fence whose time is in (after, until]. */
static fence *take(gpuscope_queue *queue, uint64_t after, uint64_t until)
{
    lock(&queue->lock, RANK_QUEUE);
    gpuscope_list *at = queue->fences.next;
    if (!list_empty(&queue->fences) && FENCE_AT(queue->fences.prev)->time <= after)
        at = &queue->fences;
    while (at != &queue->fences && FENCE_AT(at)->time <= after)
        at = at->next;
    fence *taken = at != &queue->fences && FENCE_AT(at)->time <= until ? FENCE_AT(at) : NULL;
    if (taken) {
        list_remove(at);
        PUBLISH(queue->fence_count, queue->fence_count - 1);
        PUBLISH(queue->fenced_bytes, queue->fenced_bytes - taken->bytes);
    }
    unlock(&queue->lock);
    return taken;
}

void gpuscope_load_fence(gpuscope_queue *queue, size_t bytes)
{
    lock(&queue->lock, RANK_QUEUE);
    if (!list_empty(&queue->fences)) {
        FENCE_AT(queue->fences.prev)->bytes += bytes;
        PUBLISH(queue->fenced_bytes, queue->fenced_bytes + bytes);
    }
    unlock(&queue->lock);
}

static void drop(const gpuscope_call *call, gpuscope_queue *queue, fence *dropped)
{
    queue->domain->backend->drop_fence(call, queue->state, dropped->native);
    gpuscope_give_cell(dropped);
}

static void drop_passed(const gpuscope_call *call, gpuscope_queue *queue, uint64_t until)
{
    for (fence *passed; queue->fence_count > 0 && (passed = take(queue, 0, until));)
        drop(call, queue, passed);
}

static fence *make_fence(const gpuscope_call *call, gpuscope_queue *queue)
{
    drop_passed(call, queue, done_of(queue));
    fence *made = gpuscope_take_cell();
    const uint64_t now = clock_tick();
    void *native = made ? queue->domain->backend->fence(call, queue->state) : NULL;
    if (!native) {
        if (made)
            gpuscope_give_cell(made);
        advance_to(&queue->broken, now);
        return NULL;
    }
    *made = (fence){.place = made->place, .native = native, .time = now, .set_by = clock_now()};
    return made;
}

/* Takes note of what the driver said of a fence, and puts it back or drops it. */
static gpuscope_progress note(const gpuscope_call *call, gpuscope_queue *queue, fence *asked,
                              gpuscope_progress progress)
{
    if (progress == FENCE_AHEAD) {
        put(queue, asked);
        return progress;
    }
    const bool is_proof = progress == FENCE_PASSED && !is_broken(queue);
    advance_to(is_proof ? &queue->done : &queue->broken, is_proof ? asked->time : clock_tick());
    drop(call, queue, asked);
    return is_proof ? FENCE_PASSED : FENCE_BROKEN;
}

static gpuscope_progress look(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    drop_passed(call, queue, done_of(queue));
    while (!is_done(queue, time)) {
        if (is_broken(queue))
            return FENCE_BROKEN;
        fence *oldest = take(queue, 0, NEVER);
        if (!oldest)
            return FENCE_AHEAD;
        if (queue->flushed <= oldest->set_by && can_flush(queue->domain))
            flush(call, queue, oldest->set_by);
        if (note(call, queue, oldest,
                 queue->domain->backend->poll(call, queue->state, oldest->native, false)) == FENCE_AHEAD)
            return FENCE_AHEAD;
    }
    return FENCE_PASSED;
}

static gpuscope_progress look_for(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time,
                                  uint64_t nanoseconds, uint64_t *elapsed)
{
    const uint64_t start = gpuscope_nanoseconds();
    gpuscope_progress progress = FENCE_AHEAD;
    for (unsigned rounds = 0; progress == FENCE_AHEAD && *elapsed <= nanoseconds;
         *elapsed = gpuscope_nanoseconds() - start) {
        gpuscope_pause(&rounds);
        progress = look(call, queue, time);
    }
    return progress;
}

/* Even on an idle queue a fence can be slow now and then. One that is slow every time is behind real work,
 * and waiting for it would keep the host from running ahead. */
static gpuscope_progress probe(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time)
{
    gpuscope_progress progress = look(call, queue, time);
    uint64_t elapsed = 0;
    if (progress == FENCE_AHEAD && queue->found_busy > time)
        return progress;
    if (progress == FENCE_AHEAD)
        progress =
            look_for(call, queue, time,
                     queue->slow_probes < SLOW_PROBES_TOLERATED ? LONG_PROBE_NS : SHORT_PROBE_NS, &elapsed);
    queue->slow_probes = elapsed <= SHORT_PROBE_NS ? 0 : queue->slow_probes + 1;
    if (progress == FENCE_AHEAD)
        advance_to(&queue->found_busy, time + 1);
    return progress;
}

/* The one place where the host waits for a device: for a fence, else for its queue, else for its domain. */
static gpuscope_progress block(const gpuscope_call *call, gpuscope_domain *domain, gpuscope_queue *queue,
                               fence *covering)
{
    ASSERT_UNLOCKED();
    const gpuscope_backend *backend = domain->backend;
    const uint64_t start = gpuscope_nanoseconds();
    uint64_t gate = 0;
    gpuscope_alarm *notice = gpuscope_start_notice(call, domain, &gate);
    gpuscope_progress progress = FENCE_BROKEN;
    if (covering) {
        flush(call, queue, covering->set_by);
        progress = note(call, queue, covering, backend->poll(call, queue->state, covering->native, true));
    }
    /* The alternative to a second try is to leak all that the device may use. */
    for (int tries = 0; progress == FENCE_BROKEN && tries < 2; tries++) {
        const uint64_t now = clock_tick();
        progress = !queue ? backend->finish_domain(call, domain->state)
                   : backend->finish(call, queue->state, queue->broken >= queue->done) ? FENCE_PASSED
                                                                                       : FENCE_BROKEN;
        if (progress == FENCE_PASSED)
            advance_to(queue ? &queue->done : &domain->done, now);
        if (progress == FENCE_BROKEN && tries == 1)
            advance_to(queue ? &queue->failed : &domain->failed, now);
    }
    if (notice && gpuscope_stop_alarm(notice))
        domain->noticed_gate = gate;
    const uint64_t end = gpuscope_nanoseconds();
    domain->waits->count++;
    domain->waits->nanoseconds += end - start;
    if (gpuscope_the_observer)
        gpuscope_the_observer->waited(call, domain->waits->device, start, end);
    return progress;
}

gpuscope_progress gpuscope_wait_for_device(const gpuscope_call *call, gpuscope_domain *domain, uint64_t time)
{
    return domain->done > time ? FENCE_PASSED : block(call, domain, NULL, NULL);
}

gpuscope_progress gpuscope_wait_by_device(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time,
                                          gpuscope_patience patience)
{
    gpuscope_domain *domain = queue->domain;
    const bool can_wait = patience >= WAIT_COLLECT && domain->backend->finish_domain &&
                          gpuscope_capture_in(call, domain) != CAPTURE_ACTIVE;
    return can_wait ? gpuscope_wait_for_device(call, domain, time) : FENCE_AHEAD;
}

/* For a queue that takes no fence. AMD leaves a stream invalidated after its capture has ended, and only a
 * wait for the device can tell whether it has. */
static gpuscope_progress wait_without_fences(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time,
                                             gpuscope_patience patience, gpuscope_capture capture)
{
    if (capture == CAPTURE_NEARBY && patience >= WAIT_COLLECT)
        return block(call, queue->domain, queue, NULL);
    return capture == CAPTURE_INVALIDATED ? gpuscope_wait_by_device(call, queue, time, patience)
                                          : FENCE_AHEAD;
}

static gpuscope_progress wait_without_blocking(const gpuscope_call *call, gpuscope_queue *queue,
                                               uint64_t time, gpuscope_patience patience)
{
    const gpuscope_backend *backend = queue->domain->backend;
    if (patience == WAIT_FENCE_IF_BUSY) {
        const uint64_t now = clock_tick();
        if (backend->is_idle && !is_broken(queue) && backend->is_idle(call, queue->state)) {
            advance_to(&queue->done, now);
            return FENCE_PASSED;
        }
        patience = WAIT_FENCE;
    }
    fence *made =
        patience == WAIT_LOOK || queue->fenced > time || is_broken(queue) ? NULL : make_fence(call, queue);
    if (made) {
        /* Unflushed commands may never start. */
        if (can_flush(queue->domain))
            flush(call, queue, made->set_by);
        const uint64_t fenced = made->time;
        put(queue, made);
        advance_to(&queue->fenced, fenced);
    }
    return patience == WAIT_FENCE    ? FENCE_AHEAD
           : patience == WAIT_PROBE  ? probe(call, queue, time)
           : patience == WAIT_AWHILE ? look_for(call, queue, time, WHILE_NS, &(uint64_t){0})
                                     : look(call, queue, time);
}

static gpuscope_progress wait_for(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time,
                                  gpuscope_patience patience)
{
    gpuscope_domain *domain = queue->domain;
    const gpuscope_capture capture =
        gpuscope_is_elsewhere(queue) ? CAPTURE_INVALIDATED : gpuscope_capture_of(call, queue);
    if (capture != CAPTURE_NONE)
        return wait_without_fences(call, queue, time, patience, capture);

    const bool may_hang = patience >= WAIT_COLLECT && patience < WAIT_BLOCK && is_gated(domain);
    if (patience <= WAIT_COLLECT || may_hang) {
        const gpuscope_progress progress = wait_without_blocking(call, queue, time, patience);
        if (progress == FENCE_PASSED)
            return progress;
        if (patience < WAIT_COLLECT || (patience == WAIT_COLLECT && progress == FENCE_AHEAD))
            return FENCE_AHEAD;
    }
    fence *covering = is_broken(queue) ? NULL : take(queue, time, NEVER);
    if (may_hang && (!covering || !can_flush(domain) || gpuscope_is_gated_at(domain, covering->time))) {
        if (covering)
            put(queue, covering);
        const bool passed = patience == WAIT_BRIEFLY &&
                            look_for(call, queue, time, BRIEF_WAIT_NS, &(uint64_t){0}) == FENCE_PASSED;
        return passed ? FENCE_PASSED : FENCE_AHEAD;
    }
    /* On PoCL a finish also waits for what other threads enqueue meanwhile. */
    if (!covering && patience != WAIT_FINISH && !is_broken(queue))
        covering = make_fence(call, queue);
    const gpuscope_progress progress = block(call, domain, queue, covering);
    drop_passed(call, queue, queue->done);
    return progress;
}

gpuscope_progress gpuscope_wait(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time,
                                gpuscope_patience patience)
{
    ASSERT_UNLOCKED();
    if (is_done(queue, time))
        return FENCE_PASSED;
    if (queue->fenced > time ? patience == WAIT_FENCE || patience == WAIT_FENCE_IF_BUSY
                             : patience == WAIT_LOOK)
        return FENCE_AHEAD;
    if (queue->domain->is_lost || !visit(queue))
        return is_done(queue, time) ? FENCE_PASSED : FENCE_BROKEN;
    const gpuscope_progress progress = wait_for(call, queue, time, patience);
    leave(queue);
    return progress;
}

void gpuscope_distrust_fences(gpuscope_domain *domain)
{
    gpuscope_cursor queues = gpuscope_known_queues(domain);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));)
        advance_to(&queue->broken, clock_tick());
}

void gpuscope_close_queue(const gpuscope_call *call, gpuscope_queue *queue, bool is_lost)
{
    /* Before anyone can stop seeing the queue. */
    if (!is_lost)
        queue->done = NEVER;
    else if (!queue->domain->backend->finish_domain)
        queue->domain->is_lost = true;
    gpuscope_remove_queue(queue);
    drop_passed(call, queue, NEVER);
}

static bool order(const gpuscope_call *call, gpuscope_queue *follower, gpuscope_queue *leader, uint64_t time)
{
    const gpuscope_backend *backend = leader->domain->backend;
    if (follower == leader)
        return backend->order(call, follower->state, NULL);
    /* Behind a gate a wait may hang, so there even a doubtful fence must do. */
    if (gpuscope_is_elsewhere(follower) || gpuscope_is_elsewhere(leader) ||
        (is_broken(leader) && !is_gated(leader->domain)))
        return false;
    /* A new fence behind terminated work would fail the follower's commands, and an older one may not. */
    fence *covering = take(leader, time, NEVER);
    fence *used = covering ? covering : make_fence(call, leader);
    if (!used)
        return false;
    if (can_flush(leader->domain))
        flush(call, leader, used->set_by);
    const bool ordered = backend->order(call, follower->state, used->native);
    if (covering)
        put(leader, covering);
    else
        drop(call, leader, used);
    return ordered;
}

bool gpuscope_follow(const gpuscope_call *call, gpuscope_queue *follower, gpuscope_queue *leader,
                     uint64_t time)
{
    ASSERT_UNLOCKED();
    if (is_done(leader, time) || !visit(follower))
        return true;
    bool ordered = false;
    if (visit(leader)) {
        ordered = order(call, follower, leader, time);
        leave(leader);
    }
    leave(follower);
    return ordered || gpuscope_wait(call, leader, time, WAIT_UNLESS_GATED) == FENCE_PASSED;
}

void gpuscope_throttle(const gpuscope_call *call, gpuscope_queue *queue, size_t bytes, size_t limit)
{
    /* Each half of the limit gets a fence. The wait is for the half before, so the queue never runs dry. */
    const uint64_t now = clock_now();
    lock(&queue->lock, RANK_QUEUE);
    queue->released = (is_done(queue, queue->released_at) ? 0 : queue->released) + bytes;
    queue->released_at = now;
    const bool full = queue->released > limit / 2;
    const uint64_t previous = queue->released_before > 0 ? queue->throttled : 0;
    if (full) {
        queue->released_before = queue->released;
        queue->released = 0;
        queue->throttled = now;
    }
    unlock(&queue->lock);
    if (!full)
        return;
    gpuscope_wait(call, queue, now, WAIT_FENCE);
    if (gpuscope_wait(call, queue, previous, WAIT_POLL) != FENCE_PASSED)
        gpuscope_wait(call, queue, previous, WAIT_UNLESS_GATED);
}

size_t gpuscope_released_in_use(gpuscope_queue *queue)
{
    lock(&queue->lock, RANK_QUEUE);
    const size_t bytes = (is_done(queue, queue->released_at) ? 0 : queue->released) +
                         (is_done(queue, queue->throttled) ? 0 : queue->released_before);
    unlock(&queue->lock);
    return bytes;
}
