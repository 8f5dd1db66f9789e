#include "visit.h"

#include "record.h"

site_id visit_site(visit *current)
{
    if (!current->site)
        current->site = stacks_site(&current->origin);
    return current->site;
}

void visit_report(visit *current, const object *item, problem found, site_id earlier)
{
    record_add((ledger_case){found, item->kind, item->made, earlier, visit_site(current)}, 0);
}

void visit_use(visit *current, const object *item)
{
    if (!item || !object_is_gone(item) || item->is_forgotten)
        return;
    visit_report(current, item, PROBLEM_USE_AFTER_RELEASE, item->released);
    current->stale = item->kind;
}

void visit_reach(visit *current, object *item)
{
    for (; item; item = item->under) {
        visit_use(current, item);
        if (current->is_recorded || item->scratch || object_needs_wait(item, current->device))
            object_list_add(&current->reached, item);
    }
}

void visit_record(const visit *current, object *recording)
{
    for (size_t i = 0; i < current->reached.count; i++)
        recording_add(recording, current->reached.items[i]);
}

void visit_replay(visit *current, const object *recording)
{
    for (size_t i = 0; recording && i < recording->arguments.count; i++) {
        object *item = recording->arguments.items[i];
        visit_use(current, item);
        object_list_add(&current->reached, item);
    }
}

void visit_clear(visit *current)
{
    object_list_clear(&current->reached);
    history_clear(&current->past);
}
