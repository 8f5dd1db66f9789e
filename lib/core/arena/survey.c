/* What scopes tell of themselves: labels, the tree and the counters. */
#include "acquire.h"
#include "base/text.h"

#include <stdlib.h>

gpuscope_status gpuscope_label(const char *site, gpuscope_arena *arena, const void *handle, const char *label)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_label");
    gpuscope_scope *scope = enter(call);
    if (!scope || !gpuscope_given(call, label, "label"))
        return gpuscope_refusal(arena);
    char *copy = gpuscope_copy_text(label);
    if (!copy)
        return gpuscope_out_of_memory(call);
    lock_both(scope);
    const bool has_memory = !handle || gpuscope_name_block(scope, handle);
    gpuscope_record *record =
        handle ? gpuscope_find_owned(scope, (gpuscope_query){.handle = handle}, ANY_RECORD) : NULL;
    char **place = !handle                                 ? &scope->label
                   : record && gpuscope_add_extras(record) ? &record->extras->label
                                                           : NULL;
    free(place ? *place : copy);
    if (place)
        *place = copy;
    unlock_both(scope);
    return place                   ? GPUSCOPE_OK
           : record || !has_memory ? gpuscope_out_of_memory(call)
                                   : gpuscope_not_owned(call, handle);
}

typedef struct {
    const gpuscope_surveyor *surveyor;
    const char *kind;
} lot_survey;

static void survey_block(void *data, size_t size, const char *site)
{
    const lot_survey *survey = data;
    survey->surveyor->resource(survey->surveyor->data,
                               &(gpuscope_resource_facts){survey->kind, site, NULL, size});
}

static void survey_one(gpuscope_scope *scope, size_t depth, const gpuscope_surveyor *surveyor)
{
    lock_both(scope);
    const gpuscope_state state = scope->state;
    surveyor->arena(surveyor->data,
                    &(gpuscope_arena_facts){depth, scope->label ? scope->label : scope->name, scope->site,
                                            state == SCOPE_ENDING                  ? "ending"
                                            : state != SCOPE_LIVE                  ? "pending"
                                            : scope->failure.status != GPUSCOPE_OK ? "failed"
                                                                                   : "live"});
    /* An ending scope's records change with no lock. */
    for (gpuscope_list *at = state == SCOPE_ENDING ? &scope->records : scope->records.next;
         at != &scope->records; at = at->next) {
        const gpuscope_record *record = RECORD_AT(at);
        const gpuscope_extras *extras = extras_of(record);
        if (record->owner && is_open_lot(record))
            gpuscope_list_lot(lot_of(&record->block), survey_block,
                              &(lot_survey){surveyor, record->kind->name});
        else if (record->owner)
            surveyor->resource(surveyor->data,
                               &(gpuscope_resource_facts){record->kind->name, site_of(record),
                                                          extras ? extras->label : NULL, bytes_of(record)});
    }
    unlock_both(scope);
}

void gpuscope_survey(const gpuscope_call *call, const gpuscope_surveyor *surveyor)
{
    gpuscope_scope *top = find_scope(call->arena);
    for (gpuscope_scope *at = top; at; at = gpuscope_walk(top, at, true))
        survey_one(at, at->tree.depth - top->tree.depth, surveyor);
}

static size_t pending_bytes_on(const gpuscope_device *device)
{
    size_t bytes = gpuscope_pending_bytes_on(device) + gpuscope_backlog_bytes_on(device);
    FOR_EACH_QUEUE (queue, &gpuscope_every_queue, NULL)
        bytes += known_of(queue)->pool.device == &device->pools ? gpuscope_released_in_use(queue) : 0;
    return bytes;
}

size_t gpuscope_counters(const gpuscope_arena *arena, gpuscope_device_counters *devices, size_t capacity)
{
    size_t count = 0;
    gpuscope_device_counters counters;
    for (const gpuscope_device *device;
         find_scope(arena) && (device = gpuscope_read_device(count, &counters)); count++) {
        if (devices && count < capacity) {
            devices[count] = counters;
            devices[count].pending_bytes = pending_bytes_on(device);
        }
    }
    return count;
}
