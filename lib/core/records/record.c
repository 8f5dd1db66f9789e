/* The life of a record: its users, its place in the index and the counters, and its release. */
#include "core.h"

#include <stdlib.h>

bool gpuscope_try_hold(gpuscope_record *record)
{
    uint32_t users = record->users;
    while (users > 0 && !atomic_compare_exchange_weak(&record->users, &users, users + 1)) {
    }
    return users > 0;
}

bool gpuscope_drop_unless_last(gpuscope_record *record)
{
    uint32_t users = record->users;
    while (users > 1 && !atomic_compare_exchange_weak(&record->users, &users, users - 1)) {
    }
    return users > 1;
}

static gpuscope_record *hold_and_unlock(gpuscope_record *found)
{
    const bool held = found && gpuscope_try_hold(found);
    mutex_unlock(&world.lock);
    return held ? found : NULL;
}

gpuscope_record *gpuscope_hold(const gpuscope_backend *backend, unsigned traits, const void *handle,
                               uint64_t tag)
{
    mutex_lock(&world.lock);
    gpuscope_record *found = gpuscope_index_find(backend, handle, tag);
    return hold_and_unlock(found && (found->kind->traits & traits) == traits ? found : NULL);
}

gpuscope_record *gpuscope_hold_around(const gpuscope_backend *backend, const void *address)
{
    mutex_lock(&world.lock);
    return hold_and_unlock(gpuscope_index_around(backend, address));
}

void gpuscope_let_go(const gpuscope_call *call, gpuscope_record *record)
{
    if (!record || gpuscope_drop_unless_last(record))
        return;
    /* A release may block or have to be put off, which only an end can do. So it is left to this arena's. */
    gpuscope_arena *arena = call->arena;
    gpuscope_charge(arena, bytes_of(record), true);
    mutex_lock(&arena->lock);
    link_oldest(arena, record);
    mutex_unlock(&arena->lock);
}

void gpuscope_enrol(gpuscope_record *record)
{
    const unsigned traits = record->kind->traits;
    gpuscope_index_add(record);
    if (!(record->flags & (RECORD_FOREIGN | RECORD_PROXY)))
        gpuscope_count(record, true);
    if (traits & KIND_FIRST)
        world.first_count++;
    if (traits & KIND_GATE)
        gpuscope_watch_gate(record);
    if (traits & KIND_CHOICE)
        list_add_newest(&world.choices, &((gpuscope_choice *)record)->in_world);
}

/* Sibling arenas end in any order, so a thread's choices do not nest. */
static void withdraw_choice(gpuscope_choice *choice)
{
    for (gpuscope_list *at = choice->in_world.next; !choice->superseded && at != &world.choices;
         at = at->next) {
        gpuscope_choice *newer = CONTAINER_OF(at, gpuscope_choice, in_world);
        choice->superseded = newer->thread == choice->thread;
        if (choice->superseded)
            newer->before = choice->before;
    }
    list_remove(&choice->in_world);
}

static void strike_off(gpuscope_record *record)
{
    mutex_lock(&world.lock);
    if (record->flags & RECORD_INDEXED)
        gpuscope_index_remove(record);
    if (record->flags & RECORD_COUNTED)
        gpuscope_count(record, false);
    if (record->kind->traits & KIND_FIRST)
        world.first_count--;
    if (record->kind->traits & KIND_GATE)
        gpuscope_unwatch_gate(record);
    if (record->kind->traits & KIND_CHOICE)
        withdraw_choice((gpuscope_choice *)record);
    mutex_unlock(&world.lock);
}

bool gpuscope_prepare(const gpuscope_call *call, gpuscope_record *record)
{
    const gpuscope_call about = {call->site, call->name, call->arena, record};
    record->flags |= RECORD_PREPARED;
    /* Every later wait depends on this, so it gets a second chance. */
    for (int tries = 0; tries < 2; tries++) {
        if (record->kind->prepare(&about, record)) {
            record->flags &= (uint16_t)~RECORD_TROUBLED;
            return true;
        }
    }
    return false;
}

void gpuscope_drop_label(gpuscope_record *record)
{
    if (!(record->flags & RECORD_LABELLED))
        return;
    gpuscope_tag *tag = record->tag;
    record->site = tag->site;
    record->flags &= (uint16_t)~RECORD_LABELLED;
    free(tag);
}

gpuscope_record *gpuscope_destroy(const gpuscope_call *call, gpuscope_record *record, gpuscope_arena *spares)
{
    const gpuscope_kind *kind = record->kind;
    /* First, because the driver may give the same handle to another thread as soon as it is released. */
    if (record->flags & (RECORD_INDEXED | RECORD_COUNTED) || kind->traits & (KIND_FIRST | KIND_CHOICE))
        strike_off(record);
    if (kind->release && !(record->flags & (RECORD_NOT_OURS | RECORD_PROXY)))
        kind->release(&(gpuscope_call){call->site, call->name, call->arena, record}, record);
    if (kind->forget)
        kind->forget(call, record);
    gpuscope_record *needs = record->needs;
    gpuscope_pass_trouble(record);
    gpuscope_drop_label(record);
    gpuscope_free_cell(spares, record);
    return needs;
}

gpuscope_record *gpuscope_new_foreign(const gpuscope_call *call, size_t size, const gpuscope_kind *kind,
                                      void *handle, gpuscope_record *needs)
{
    gpuscope_record *record = gpuscope_calloc(call, size);
    if (!record) {
        gpuscope_let_go(call, needs);
        return NULL;
    }
    *record = (gpuscope_record){.flags = RECORD_FOREIGN | RECORD_NOT_OURS,
                                .users = 1,
                                .kind = kind,
                                .handle = handle,
                                .site = call->site,
                                .needs = needs};
    return record;
}

gpuscope_domain *gpuscope_new_domain(const gpuscope_call *call, size_t size, const gpuscope_kind *kind,
                                     void *handle, gpuscope_device *device)
{
    gpuscope_domain *domain = (gpuscope_domain *)gpuscope_new_foreign(call, size, kind, handle, NULL);
    if (domain) {
        domain->device = device;
        list_init(&domain->queues);
        list_init(&domain->gates);
    }
    return domain;
}

static gpuscope_record *enrol_foreign(gpuscope_record *record)
{
    gpuscope_queue *queue = record->kind->traits & KIND_QUEUE ? (gpuscope_queue *)record : NULL;
    mutex_lock(&world.lock);
    gpuscope_record *first =
        gpuscope_index_find(record->kind->backend, record->handle, queue ? queue->tag : 0);
    if (!first || first->kind != record->kind || !gpuscope_try_hold(first)) {
        first = record;
        gpuscope_enrol(record);
        if (queue) {
            list_add_newest(&queue->domain->queues, &queue->in_domain);
            list_add_newest(&world.queues, &queue->in_world);
            if (backend_of(queue)->capture_of && !queue->spokesman)
                list_add_newest(&world.capturable, &queue->in_capturable);
        }
    }
    mutex_unlock(&world.lock);
    return first;
}

gpuscope_record *gpuscope_publish(const gpuscope_call *call, gpuscope_record *record,
                                  bool (*retain)(const gpuscope_call *, void *handle))
{
    const bool retained = retain && retain(call, record->handle);
    if (retained)
        record->flags &= (uint16_t)~RECORD_NOT_OURS;
    gpuscope_record *known = retained || !retain ? enrol_foreign(record) : NULL;
    if (known != record)
        gpuscope_let_go(call, gpuscope_destroy(call, record, NULL));
    return known;
}
