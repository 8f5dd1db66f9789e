/* The flushes, waits and fences that come before a release: the least that each need takes. */
#include "ending.h"

unsigned gpuscope_needs(const gpuscope_ending *ending, const gpuscope_record *record)
{
    const gpuscope_arena *arena = ending->call.arena;
    const unsigned flags = record->flags;
    unsigned needs = flags & RECORD_POOLED ? NEED_JOIN : record->kind->needs;
    if (flags & RECORD_FOREIGN)
        return flags & RECORD_NOT_OURS ? 0 : needs & NEED_QUIET;
    if (flags & RECORD_WAITS)
        needs |= NEED_DOMAIN;
    if (flags & RECORD_CONFINED)
        needs = (needs & ~(unsigned)NEED_DOMAIN) | NEED_OWN;
    if (needs & NEED_FLUSH && arena->settings.flags & GPUSCOPE_WAIT_FOR_BUFFERS)
        needs |= NEED_DOMAIN;
    /* What is pending stands behind fences, even where an end that completes at once would need none. */
    if (needs & NEED_JOIN && arena->closed && ending->patience != END_WAIT)
        needs |= NEED_OWN;
    if (needs & NEED_FLUSH &&
        (ending->patience != END_WAIT || ending->deferring || (arena->closed && !ending->ran_clean_up)))
        needs |= NEED_OWN;
    if (needs & NEED_JOIN && ending->deferring)
        needs = (needs & ~(unsigned)NEED_JOIN) | NEED_OWN;
    /* A graph can be launched on any stream. */
    if (arena->is_kept && needs != 0 && record->needs)
        needs |= NEED_DOMAIN;
    return needs;
}

static bool is_gated(const gpuscope_ending *ending, gpuscope_domain *domain)
{
    return !ending->ignore_gates && gpuscope_is_gated(domain);
}

static bool may_block(const gpuscope_ending *ending)
{
    return ending->patience == END_WAIT && !ending->deferring;
}

static gpuscope_verdict captured(const gpuscope_ending *ending)
{
    return ending->hopeless ? FAILED : CAPTURED;
}

static gpuscope_cursor own_queues(const gpuscope_ending *ending)
{
    return gpuscope_queues_of(queue_owner(ending->call.arena), QUEUES_OWN);
}

static gpuscope_arena *first_ancestor(const gpuscope_ending *ending)
{
    return queue_owner(ending->call.arena)->above;
}

/* Returns how many of the queues are in the domain. */
static size_t flush_all(gpuscope_ending *ending, gpuscope_cursor queues, const gpuscope_domain *domain,
                        const gpuscope_queue *except)
{
    size_t count = 0;
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));) {
        if (queue != except && gpuscope_reaches(queue, domain)) {
            gpuscope_flush(&ending->call, queue, ending->since);
            count++;
        }
    }
    return count;
}

static void flush_ancestors(gpuscope_ending *ending, const gpuscope_domain *domain,
                            const gpuscope_queue *except)
{
    for (gpuscope_arena *above = first_ancestor(ending); above; above = above->above)
        flush_all(ending, gpuscope_queues_of(above, QUEUES_DIRECT), domain, except);
}

/* A wait never returns if its queue waits for an event that another queue has not flushed, and an early
 * return is just where that flush is missed. */
static void flush_around(gpuscope_ending *ending, const gpuscope_queue *queue)
{
    if (!backend_of(queue)->flush || ending->flushed_around == queue->domain)
        return;
    ending->flushed_around = queue->domain;
    flush_all(ending, own_queues(ending), queue->domain, queue);
    flush_ancestors(ending, queue->domain, queue);
}

gpuscope_verdict gpuscope_outside_captures(gpuscope_ending *ending, const gpuscope_domain *domain)
{
    if (ending->free_of_captures != domain && gpuscope_has_active_capture(&ending->call, domain))
        return captured(ending);
    ending->free_of_captures = domain;
    return SETTLED;
}

static gpuscope_verdict wait_domain(gpuscope_ending *ending, gpuscope_domain *domain)
{
    const gpuscope_progress progress = gpuscope_wait_domain(&ending->call, domain);
    if (progress == FENCE_AHEAD)
        return captured(ending);
    return progress == FENCE_PASSED ? SETTLED : FAILED;
}

/* AMD leaves a stream invalidated after its capture has ended. Then only the device can be waited for. */
static gpuscope_verdict await_invalidated(gpuscope_ending *ending, gpuscope_domain *domain)
{
    const gpuscope_verdict verdict = gpuscope_outside_captures(ending, domain);
    if (verdict != SETTLED)
        return verdict;
    return ending->patience == END_ASYNC || ending->deferring ? LATER : wait_domain(ending, domain);
}

gpuscope_verdict gpuscope_await(gpuscope_ending *ending, gpuscope_queue *queue, uint64_t time)
{
    const gpuscope_call *call = &ending->call;
    if (is_done(queue, time))
        return SETTLED;
    if (queue->failed > ending->began)
        return FAILED;
    const gpuscope_capture capture = gpuscope_capture_of(call, queue);
    if (capture != CAPTURE_NONE)
        return capture == CAPTURE_ACTIVE ? captured(ending) : await_invalidated(ending, queue->domain);
    /* Under a closed gate even a flush can hang. */
    const bool gated = is_gated(ending, queue->domain);
    if (gated || (!may_block(ending) && (ending->deferring || !call->arena->closed))) {
        gpuscope_mark(call, queue, time, !gated, 0);
        return LATER;
    }
    flush_around(ending, queue);
    if (!may_block(ending)) {
        const gpuscope_progress progress = gpuscope_poll(call, queue, time);
        if (progress == FENCE_PASSED)
            return SETTLED;
        if (progress == FENCE_AHEAD || ending->patience == END_ASYNC || ending->ignore_gates)
            return LATER;
    }
    const bool waited = gpuscope_wait(call, queue, time);
    ending->suspect |= queue->broken > time;
    return waited ? SETTLED : FAILED;
}

static gpuscope_verdict await_all(gpuscope_ending *ending, gpuscope_cursor queues,
                                  const gpuscope_domain *domain)
{
    gpuscope_verdict verdict = SETTLED;
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));) {
        if (gpuscope_reaches(queue, domain))
            verdict = worse(verdict, gpuscope_await(ending, queue, ending->since));
    }
    return verdict;
}

static gpuscope_verdict settle_quiet(gpuscope_ending *ending, void *domain)
{
    return is_gated(ending, domain) ? LATER : SETTLED;
}

static gpuscope_verdict settle_flush(gpuscope_ending *ending, void *domain)
{
    if (is_gated(ending, domain))
        return LATER;
    if (flush_all(ending, own_queues(ending), domain, NULL) == 0)
        flush_ancestors(ending, domain, NULL);
    return SETTLED;
}

static gpuscope_verdict settle_each_queue(gpuscope_ending *ending, gpuscope_domain *domain)
{
    gpuscope_cursor queues = gpuscope_queues_in(domain);
    /* The first is about to be waited for, which flushes it. */
    if (may_block(ending) && !is_gated(ending, domain) && gpuscope_next_queue(&queues))
        flush_all(ending, queues, domain, NULL);
    const gpuscope_verdict verdict = await_all(ending, gpuscope_queues_in(domain), domain);
    return worse(verdict, domain && domain->unsafe ? FAILED : SETTLED);
}

static gpuscope_verdict settle_domain(gpuscope_ending *ending, void *target)
{
    gpuscope_domain *domain = target;
    if (!domain || !domain->record.kind->backend->wait_domain)
        return settle_each_queue(ending, domain);
    gpuscope_verdict verdict = gpuscope_outside_captures(ending, domain);
    if (verdict != SETTLED || domain->done > ending->since)
        return verdict;
    if (domain->failed > ending->began)
        return FAILED;
    if (!may_block(ending)) {
        verdict = await_all(ending, gpuscope_queues_in(domain), domain);
        if (verdict >= LATER || ending->patience == END_ASYNC || ending->deferring)
            return worse(verdict, LATER);
    }
    return wait_domain(ending, domain);
}

static gpuscope_verdict settle_peers(gpuscope_ending *ending, void *domain)
{
    return await_all(ending, gpuscope_queues_in(NULL), domain);
}

static gpuscope_verdict settle_own(gpuscope_ending *ending, void *domain)
{
    const gpuscope_verdict verdict = await_all(ending, own_queues(ending), domain);
    return worse(verdict, queue_owner(ending->call.arena)->unsafe ? FAILED : SETTLED);
}

static gpuscope_verdict settle_lineage(gpuscope_ending *ending, void *domain)
{
    gpuscope_verdict verdict = settle_own(ending, domain);
    for (gpuscope_arena *above = first_ancestor(ending); above; above = above->above) {
        verdict = worse(verdict, await_all(ending, gpuscope_queues_of(above, QUEUES_DIRECT), domain));
        verdict = worse(verdict, above->unsafe ? FAILED : SETTLED);
    }
    return verdict;
}

static gpuscope_verdict settle_home(gpuscope_ending *ending, void *home)
{
    return home ? gpuscope_await(ending, home, ending->since) : SETTLED;
}

static gpuscope_verdict join(gpuscope_ending *ending, gpuscope_queue *home, gpuscope_queue *leader)
{
    const gpuscope_call *call = &ending->call;
    if (is_done(leader, ending->since))
        return SETTLED;
    if (leader != home && gpuscope_is_capturing(call, leader))
        return captured(ending);
    if (is_gated(ending, leader->domain))
        return LATER;
    if (leader->failed > ending->began)
        return FAILED;
    gpuscope_lead lead = {.leader = leader};
    const bool ordered = gpuscope_follow(call, home, &lead);
    gpuscope_end_lead(call, &lead);
    /* From now on, only a newer wait for the home proves its blocks idle. */
    ending->joined = clock_now();

    return ordered ? SETTLED : FAILED;
}

/* Afterwards all that may touch the arena's blocks comes before anything else on their home queue. That is
 * what lets a pool hand a block out again with no driver call. */
static gpuscope_verdict settle_join(gpuscope_ending *ending, void *target)
{
    gpuscope_queue *home = target;
    if (ending->join_mark && home->join_mark == ending->join_mark)
        return SETTLED;
    if (gpuscope_is_capturing(&ending->call, home))
        return captured(ending);
    gpuscope_verdict verdict = home->out_of_order ? join(ending, home, home) : SETTLED;
    gpuscope_cursor own = own_queues(ending);
    bool has_others = false;
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&own));) {
        has_others |= queue != home;
        if (queue != home && gpuscope_reaches(queue, home->domain) && verdict < LATER)
            verdict = worse(verdict, join(ending, home, queue));
    }
    const bool unsafe = queue_owner(ending->call.arena)->unsafe || home->failed > ending->began;
    if (has_others && verdict == SETTLED && !unsafe)
        home->join_mark = ending->join_mark ? ending->join_mark : (ending->join_mark = clock_tick());
    return worse(verdict, unsafe ? FAILED : SETTLED);
}

gpuscope_verdict gpuscope_settle(gpuscope_ending *ending, gpuscope_record *record, unsigned needs)
{
    static gpuscope_verdict (*const settlers[NEED_COUNT])(gpuscope_ending *, void *) = {
        settle_quiet, settle_flush,   settle_domain, settle_peers,
        settle_own,   settle_lineage, settle_home,   settle_join};
    gpuscope_verdict verdict = SETTLED;
    for (; needs; needs &= needs - 1) {
        const unsigned index = (unsigned)__builtin_ctz(needs), need = 1U << index;
        void *target = need & (NEED_HOME | NEED_JOIN) ? (void *)home_of(record) : domain_of(record);
        if (!(ending->remembered & need) || ending->targets[index] != target) {
            ending->verdicts[index] = (uint8_t)settlers[index](ending, target);
            ending->targets[index] = target;
            ending->remembered |= need;
        }
        verdict = worse(verdict, ending->verdicts[index]);
    }
    return verdict;
}

static size_t throttle_all(gpuscope_ending *ending, gpuscope_cursor queues, size_t bytes)
{
    size_t count = 0;
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));) {
        count += backend_of(queue)->flush != NULL;
        if (queue->flushed > ending->since && !is_done(queue, ending->since))
            gpuscope_throttle(&ending->call, queue, bytes, ending->call.arena->settings.pending_limit);
    }
    return count;
}

void gpuscope_throttle_flushed(gpuscope_ending *ending, size_t bytes)
{
    if (throttle_all(ending, own_queues(ending), bytes) > 0)
        return;
    for (gpuscope_arena *above = first_ancestor(ending); above; above = above->above)
        throttle_all(ending, gpuscope_queues_of(above, QUEUES_DIRECT), bytes);
}
