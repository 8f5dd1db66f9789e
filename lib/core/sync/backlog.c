/* What cannot be released until every known queue has passed a fence. Queues are fenced once a batch. */
#include "sync.h"

enum {
    LEAST_BATCH = 16,
    MOST_ENTRIES = 2048 /* beside one for each queue */
};

#define ENTRY_AT(at) CONTAINER_OF(at, gpuscope_entry, link)

static atomic_size_t entry_count;

bool gpuscope_has_pending(void)
{
    return entry_count > 0;
}

void gpuscope_forget_pending(void)
{
    entry_count = 0;
}

void gpuscope_pend(gpuscope_domain *domain, gpuscope_entry *entry, uint64_t time)
{
    gpuscope_backlog *backlog = &domain->backlog;

    lock(&domain->lock, RANK_QUEUE);
    /* A later time is always safe, and keeps the list in order. */
    entry->time =
        list_empty(&backlog->entries) ? time : later_of(time, ENTRY_AT(backlog->entries.prev)->time);
    list_add_newest(time == NEVER ? &backlog->kept : &backlog->entries, &entry->link);
    backlog->count++;
    entry_count++;
    backlog->bytes += entry->bytes;
    if (time != NEVER) {
        backlog->unfenced_count++;
        backlog->unfenced_bytes += entry->bytes;
    } else {
        backlog->kept_bytes += entry->bytes;
    }
    unlock(&domain->lock);
}

/* Takes the entries from before `until`, and returns the time of the last. The domain is locked. */
static uint64_t take(gpuscope_domain *domain, gpuscope_list *from, uint64_t until, gpuscope_list *to)
{
    ASSERT_LOCKED(&domain->lock);
    gpuscope_backlog *backlog = &domain->backlog;
    uint64_t newest = 0;
    while (!list_empty(from) && (until == NEVER || ENTRY_AT(from->next)->time < until)) {
        gpuscope_entry *entry = ENTRY_AT(list_pop(from));
        list_add_oldest(to, &entry->link);
        newest = entry->time;
        backlog->count--;
        entry_count--;
        backlog->bytes -= entry->bytes;
        backlog->kept_bytes -= newest == NEVER ? entry->bytes : 0;
    }
    if (list_empty(&backlog->entries))
        backlog->unfenced_count = backlog->unfenced_bytes = 0;
    return newest;
}

/* Takes and returns a reference. */
static gpuscope_queue *swap_laggard(gpuscope_domain *domain, gpuscope_queue *laggard)
{
    lock(&domain->lock, RANK_QUEUE);
    gpuscope_queue *before = domain->backlog.laggard;
    /* It refers to the domain, so it must not outlast the entries. */
    const bool stays = !list_empty(&domain->backlog.entries);
    domain->backlog.laggard = stays ? laggard : NULL;
    unlock(&domain->lock);
    if (laggard && !stays)
        gpuscope_drop_queue(laggard);
    return before;
}

static void set_laggard(gpuscope_domain *domain, gpuscope_queue *laggard)
{
    gpuscope_queue *before = swap_laggard(domain, laggard);
    if (before)
        gpuscope_drop_queue(before);
}

/* Waits for each queue to pass `time`. Returns how far all have got, or 0 if one is short of it. */
static uint64_t sweep(const gpuscope_call *call, gpuscope_domain *domain, uint64_t time,
                      gpuscope_patience patience)
{
    gpuscope_queue *laggard = swap_laggard(domain, NULL);
    if (laggard && !laggard->is_gone && gpuscope_wait(call, laggard, time, patience) != FENCE_PASSED) {
        set_laggard(domain, laggard);
        return 0;
    }
    if (laggard)
        gpuscope_drop_queue(laggard);
    uint64_t reached = clock_tick();
    gpuscope_cursor queues = gpuscope_known_queues(domain);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));) {
        if (gpuscope_wait(call, queue, time, patience) != FENCE_PASSED) {
            set_laggard(domain, refer_to(queue));
            leave(queue);
            return 0;
        }
        reached = earlier_of(reached, done_of(queue));
    }
    return reached;
}

bool gpuscope_is_over_limit(const gpuscope_domain *domain, size_t limit)
{
    const size_t kept = domain->backlog.kept_bytes, bytes = domain->backlog.bytes;
    return (bytes > kept && bytes - kept > limit) ||
           domain->backlog.count > MOST_ENTRIES + domain->group->queue_count;
}

static void fence_batch(const gpuscope_call *call, gpuscope_domain *domain, bool is_urgent, size_t limit)
{
    gpuscope_backlog *backlog = &domain->backlog;
    lock(&domain->lock, RANK_QUEUE);
    const size_t count = backlog->unfenced_count;
    /* With at least one entry for two queues, fences cost each end a constant time. */
    const bool is_due = count > 0 && (is_urgent || backlog->unfenced_bytes >= limit / 4 ||
                                      (count >= LEAST_BATCH && 2 * count >= domain->group->queue_count));
    const uint64_t newest = is_due ? ENTRY_AT(backlog->entries.prev)->time : 0;
    if (is_due)
        backlog->unfenced_count = backlog->unfenced_bytes = 0;
    unlock(&domain->lock);
    gpuscope_cursor queues = gpuscope_known_queues(domain);
    for (gpuscope_queue *queue; is_due && (queue = gpuscope_next_queue(&queues));)
        gpuscope_wait(call, queue, newest, WAIT_FENCE);
}

uint64_t gpuscope_take_passed(const gpuscope_call *call, gpuscope_domain *domain, gpuscope_patience patience,
                              size_t limit, gpuscope_list *passed)
{
    gpuscope_backlog *backlog = &domain->backlog;
    uint64_t newest = 0;
    fence_batch(call, domain, patience != WAIT_LOOK || gpuscope_is_over_limit(domain, limit), limit);
    for (uint64_t reached = 0;;) {
        lock(&domain->lock, RANK_QUEUE);
        newest = later_of(newest, take(domain, &backlog->entries, reached, passed));
        const uint64_t oldest = list_empty(&backlog->entries) ? NEVER : ENTRY_AT(backlog->entries.next)->time;
        unlock(&domain->lock);
        if (oldest == NEVER) {
            set_laggard(domain, NULL);
            return newest;
        }
        if (!(reached = sweep(call, domain, oldest,
                              gpuscope_is_over_limit(domain, limit) ? WAIT_UNLESS_GATED : patience)))
            return newest;
    }
}

uint64_t gpuscope_take_all(gpuscope_domain *domain, gpuscope_list *all)
{
    lock(&domain->lock, RANK_QUEUE);
    const uint64_t kept = take(domain, &domain->backlog.kept, NEVER, all);
    const uint64_t newest = take(domain, &domain->backlog.entries, NEVER, all);
    unlock(&domain->lock);
    set_laggard(domain, NULL);
    return kept ? clock_now() : newest;
}
