/* Releases what the domains' pending lists hold. */
#include "retire.h"

enum {
    LONGEST_CHAIN = 4
};

static void retire_entries(gpuscope_retirement *retirement, gpuscope_list *entries, uint64_t time)
{
    LIST_FOR_EACH (at, entries) {
        RECORD_AT(at)->site = "an earlier end";
        count_pending(RECORD_AT(at), -1);
    }
    gpuscope_retire_list(retirement, entries, time);
}

static void reap(gpuscope_retirement *retirement, gpuscope_known_domain *domain, gpuscope_patience patience)
{
    /* What an entry was over may be left pending in its turn. */
    for (int round = 0; round < (patience == WAIT_LOOK ? 1 : LONGEST_CHAIN); round++) {
        if (domain->sync.backlog.count == 0 ||
            gpuscope_capture_in(&retirement->call, &domain->sync) == CAPTURE_ACTIVE)
            return;
        gpuscope_list passed = EMPTY_LIST(passed);
        const uint64_t time =
            gpuscope_take_passed(&retirement->call, &domain->sync, patience, retirement->limit, &passed);
        if (list_empty(&passed))
            return;
        retire_entries(retirement, &passed, time);
    }
}

typedef void reaper(gpuscope_retirement *, gpuscope_known_domain *, const void *argument);

static void each_backlog(gpuscope_retirement *retirement, reaper *visit_domain, const void *argument)
{
    gpuscope_list orphans = EMPTY_LIST(orphans);
    retirement->patience = retirement->patience == WAIT_POLL ? WAIT_UNLESS_GATED : retirement->patience;
    for (gpuscope_known_domain *domain = gpuscope_next_domain(NULL), *next; domain; domain = next) {
        if (domain->sync.backlog.count > 0)
            visit_domain(retirement, domain, argument);
        next = gpuscope_next_domain(domain);
        if (!drop_unless_last(&domain->record))
            list_add_newest(&orphans, &domain->record.link);
    }
    gpuscope_retire_list(retirement, &orphans, clock_now());
}

static void reap_if_touched(gpuscope_retirement *retirement, gpuscope_known_domain *domain, const void *group)
{
    /* Where frees block, they are left to an end that has waited for the device anyway. */
    const bool may_free = !domain->sync.backend->finish_domain || domain->sync.done > retirement->began ||
                          gpuscope_is_over_limit(&domain->sync, retirement->limit);
    if (may_free && (!group || domain->sync.group == group))
        reap(retirement, domain, WAIT_LOOK);
}

void gpuscope_reap_touched(gpuscope_retirement *retirement)
{
    if (retirement->touched && gpuscope_has_pending())
        each_backlog(retirement, reap_if_touched, retirement->touched_many ? NULL : retirement->touched);
}

typedef struct {
    const gpuscope_device *device;
    gpuscope_patience patience;
} reaping;

static void reap_if_on_device(gpuscope_retirement *retirement, gpuscope_known_domain *domain,
                              const void *argument)
{
    const reaping *wanted = argument;
    if (!wanted->device || domain->device == wanted->device)
        reap(retirement, domain, wanted->patience);
}

gpuscope_status gpuscope_reap(const gpuscope_call *call, gpuscope_scope *scope, const gpuscope_device *device,
                              gpuscope_patience patience)
{
    if (!gpuscope_has_pending())
        return GPUSCOPE_OK;
    gpuscope_retirement retirement;
    gpuscope_start_retirement(&retirement, call, scope, WAIT_UNLESS_GATED);
    each_backlog(&retirement, reap_if_on_device, &(reaping){device, patience});
    return retirement.outcome.failure;
}

/* Whether one is known for the sake of more than what is pending. */
static bool has_queue_in_use(gpuscope_domain *domain)
{
    bool has = false;
    FOR_EACH_QUEUE (queue, &gpuscope_every_queue, domain) {
        gpuscope_known_queue *known = known_of(queue);
        const bool pool_is_pending =
            known->pending_views > 0 && gpuscope_facts_of_pool(&known->pool).holds_home;
        has |= known->record.users > known->pending_holders + pool_is_pending;
    }
    return has;
}

static void drain_if_last(gpuscope_retirement *retirement, gpuscope_known_domain *domain,
                          const void *is_last_root)
{
    if (!*(const bool *)is_last_root && (domain->sync.group->last_root != retirement->root ||
                                         has_queue_in_use(&domain->sync) || is_gated(&domain->sync)))
        return;
    gpuscope_list all = EMPTY_LIST(all);
    const uint64_t time = gpuscope_take_all(&domain->sync, &all);
    retirement->is_final = true;
    retire_entries(retirement, &all, time);
    retirement->is_final = false;
}

void gpuscope_drain(gpuscope_retirement *retirement, bool is_last_root)
{
    if (gpuscope_has_pending())
        each_backlog(retirement, drain_if_last, &is_last_root);
}
