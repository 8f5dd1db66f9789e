/* The user events that arenas own, oldest first, until each is seen to be set. */
#include "sync.h"

enum {
    NOTICE_SECONDS = 5
};

void gpuscope_add_gate(gpuscope_domain *domain, gpuscope_gate *gate, bool is_new)
{
    lock(&domain->lock, RANK_QUEUE);
    gate->number = clock_tick();
    gate->time = is_new ? gate->number : 0;
    (is_new ? list_add_newest : list_add_oldest)(&domain->gates, &gate->link);
    domain->gate_count++;
    unlock(&domain->lock);
}

static void unlist(gpuscope_domain *domain, gpuscope_gate *gate)
{
    lock(&domain->lock, RANK_QUEUE);
    if (!list_empty(&gate->link))
        domain->gate_count--;
    list_remove(&gate->link);
    unlock(&domain->lock);
}

void gpuscope_remove_gate(gpuscope_domain *domain, gpuscope_gate *gate)
{
    unlist(domain, gate);
    for (unsigned rounds = 0; gate->visitors > 0;)
        gpuscope_pause(&rounds);
}

/* Visits the oldest unset gate, if it is from before `time`. One that is set stays so, and is asked only
 * once. */
static gpuscope_gate *visit_oldest(gpuscope_domain *domain, uint64_t time)
{
    ASSERT_UNLOCKED();
    while (domain->gate_count > 0) {
        lock(&domain->lock, RANK_QUEUE);
        gpuscope_gate *gate =
            list_empty(&domain->gates) ? NULL : CONTAINER_OF(domain->gates.next, gpuscope_gate, link);
        const bool is_older = gate && gate->time <= time;
        if (is_older)
            gate->visitors++;
        unlock(&domain->lock);
        if (!is_older)
            break;
        if (!domain->backend->is_set(gate->handle))
            return gate;
        unlist(domain, gate);
        gate->visitors--;
    }
    return NULL;
}

bool gpuscope_is_gated_at(gpuscope_domain *domain, uint64_t time)
{
    gpuscope_gate *gate = visit_oldest(domain, time);
    if (gate)
        gate->visitors--;
    return gate != NULL;
}

gpuscope_alarm *gpuscope_start_notice(const gpuscope_call *call, gpuscope_domain *domain, uint64_t *gate)
{
    gpuscope_gate *oldest = visit_oldest(domain, NEVER);
    if (!oldest)
        return NULL;
    char line[ALARM_LINE_SIZE];
    snprintf(line, sizeof line,
             "gpuscope: %s: %s: has waited for %d seconds, while the user event from %s is unset\n",
             call->site ? call->site : "?", call->name, NOTICE_SECONDS, oldest->site ? oldest->site : "?");
    *gate = oldest->number;
    oldest->visitors--;
    return *gate == domain->noticed_gate ? NULL : gpuscope_start_alarm(line, NOTICE_SECONDS);
}
