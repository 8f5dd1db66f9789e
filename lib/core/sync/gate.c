/* Gates: while one is closed, a wait in its domain may never return. */
#include "core.h"

void gpuscope_watch_gate(gpuscope_record *record)
{
    gpuscope_gate *gate = (gpuscope_gate *)record;
    gpuscope_domain *domain = domain_of(record);
    list_init(&gate->in_domain);
    if (domain) {
        list_add_newest(&domain->gates, &gate->in_domain);
        domain->gate_count++;
    }
}

void gpuscope_unwatch_gate(gpuscope_record *record)
{
    gpuscope_gate *gate = (gpuscope_gate *)record;
    if (list_empty(&gate->in_domain))
        return;
    list_remove(&gate->in_domain);
    domain_of(record)->gate_count--;
}

void gpuscope_fence_pools(const gpuscope_call *call, gpuscope_domain *domain)
{
    if (!domain || gpuscope_is_gated(domain))
        return;
    const uint64_t now = clock_now();
    gpuscope_cursor queues = gpuscope_queues_in(domain);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));) {
        mutex_lock(&queue->lock);
        const bool has_blocks = queue->pool.shelf_count > 0;
        mutex_unlock(&queue->lock);
        if (has_blocks)
            gpuscope_poll(call, queue, now);
    }
}

bool gpuscope_is_gated(gpuscope_domain *domain)
{
    if (!domain || domain->gate_count == 0)
        return false;
    mutex_lock(&world.lock);
    /* A gate never closes again, so each is seen open only once. */
    while (!list_empty(&domain->gates)) {
        gpuscope_record *oldest = &CONTAINER_OF(domain->gates.next, gpuscope_gate, in_domain)->record;
        if (!oldest->kind->is_set(oldest))
            break;
        gpuscope_unwatch_gate(oldest);
    }
    const bool gated = !list_empty(&domain->gates);
    mutex_unlock(&world.lock);
    return gated;
}

/* Once a command has been terminated, a fence can pass while earlier work still runs. */
static void distrust_fences(gpuscope_domain *domain)
{
    gpuscope_cursor queues = gpuscope_queues_in(domain);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));)
        advance_to(&queue->broken, clock_tick());
}

static bool unblock(const gpuscope_call *call, gpuscope_record *record)
{
    const gpuscope_kind *kind = record->kind;
    const bool forces = kind->traits & KIND_GATE && !kind->is_set(record);
    record->flags |= RECORD_PREPARED;
    if (kind->traits & KIND_GATE && !forces)
        return false;
    if (!gpuscope_prepare(&(gpuscope_call){call->site, call->name, record->owner, NULL}, record) && forces &&
        domain_of(record))
        domain_of(record)->unsafe = true;
    if (forces) {
        record->flags |= RECORD_WAITS;
        distrust_fences(domain_of(record));
    }
    return forces;
}

bool gpuscope_unblock(const gpuscope_call *call, gpuscope_arena *top)
{
    bool forced = false, ours = true;
    for (gpuscope_arena *at = top; at; at = gpuscope_walk(top, at, ours)) {
        /* The others have been through this, or are going through it on another thread. */
        ours = at == top || at->state == ARENA_LIVE;
        if (!ours)
            continue;
        LIST_FOR_EACH_NEWEST (link, &at->records) {
            gpuscope_record *record = RECORD_AT(link);
            if (record->kind->traits & KIND_FIRST && record->owner && !(record->flags & RECORD_PREPARED))
                forced |= unblock(call, record);
        }
    }
    return forced;
}
