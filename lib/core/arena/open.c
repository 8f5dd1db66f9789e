/* Makes domains, queues and other things known that no arena owns. */
#include "acquire.h"
#include "base/site.h"

#include <stdlib.h>
#include <string.h>

static void init_foreign(gpuscope_record *record, const gpuscope_call *call, const gpuscope_kind *kind,
                         void *handle, gpuscope_record *needs)
{
    *record = (gpuscope_record){.place = record->place,
                                .flags = RECORD_FOREIGN | RECORD_NOT_OURS,
                                .users = 1,
                                .kind = kind,
                                .handle = handle};
    record->site = keep_site(call->site);
    record->needs = needs;
}

/* Returns a hold on the record or on its twin, or NULL. */
static gpuscope_record *publish(const gpuscope_call *call, gpuscope_record *record,
                                const gpuscope_opening *opening, bool is_answered_for)
{
    const bool has_reference =
        opening->has_reference || (opening->retain && opening->retain(call, record->handle));
    gpuscope_record *known = NULL;
    if (has_reference)
        record->flags &= (uint16_t)~RECORD_NOT_OURS;
    if (has_reference || !opening->retain) {
        lock_records();
        known = gpuscope_index_find(record->kind->backend, record->handle, opening->key.tag);
        if (!known || known->kind != record->kind || !try_hold(known)) {
            gpuscope_enrol(known = record);
            if (record->kind->traits & KIND_QUEUE)
                gpuscope_add_queue(&home_of(record)->sync, is_answered_for);
        }
        gpuscope_unlock_records();
    }
    if (known != record) {
        gpuscope_list orphans = EMPTY_LIST(orphans);
        gpuscope_destroy(&(gpuscope_call){call->site, call->name, call->arena, call->backend, NULL,
                                          &(gpuscope_outcome){&orphans, GPUSCOPE_OK}},
                         record, NULL);
        for (gpuscope_list *orphan; (orphan = list_pop(&orphans));)
            gpuscope_let_go(call, RECORD_AT(orphan));
    }
    return known;
}

/* For when there is no memory for its record. */
static gpuscope_record *give_up(const gpuscope_call *call, const gpuscope_opening *opening,
                                gpuscope_record *domain)
{
    const union {
        const void *given;
        void *state;
    } own = {opening->state};
    const gpuscope_object object = {.kind = opening->kind,
                                    .handle = opening->key.handle,
                                    .state = own.state,
                                    .domain = domain ? gpuscope_describe(domain).domain : own.state,
                                    .queue = domain ? own.state : NULL,
                                    .is_foreign = true};
    gpuscope_out_of_memory(call);
    if (own.state)
        *(gpuscope_identity *)own.state = (gpuscope_identity){NULL, object.handle};
    if (opening->has_reference)
        opening->kind->release(call, &object);
    if (opening->kind->forget)
        opening->kind->forget(call, &object);
    gpuscope_let_go(call, domain);
    return NULL;
}

static void *copy_state(void *state, const gpuscope_opening *opening, gpuscope_record *record)
{
    *(gpuscope_identity *)memcpy(state, opening->state, opening->state_size) =
        (gpuscope_identity){record, record->handle};
    return state;
}

gpuscope_record *gpuscope_open_domain(const gpuscope_call *call, const gpuscope_opening *opening,
                                      gpuscope_domain_facts facts)
{
    lock_records();
    gpuscope_device *device = gpuscope_device_for(opening->kind->backend, facts);
    gpuscope_unlock_records();
    gpuscope_known_domain *domain = device ? calloc(1, sizeof *domain + opening->state_size) : NULL;
    if (!domain)
        return give_up(call, opening, NULL);
    init_foreign(&domain->record, call, opening->kind, opening->key.handle, NULL);
    list_init(&domain->link);
    domain->device = device;
    domain->spans_devices = facts.spans_devices;
    domain->sync.backend = opening->kind->backend;
    domain->sync.state = copy_state(domain->state, opening, &domain->record);
    domain->sync.waits = &device->waits;
    domain->sync.flush_blocks = facts.flush_blocks;
    domain->sync.allocation = domain;
    gpuscope_init_domain(&domain->sync);
    return publish(call, &domain->record, opening, false);
}

gpuscope_record *gpuscope_open_queue(const gpuscope_call *call, const gpuscope_opening *opening,
                                     gpuscope_queue_facts facts, gpuscope_record *domain)
{
    gpuscope_known_queue *queue = calloc(1, sizeof *queue + opening->state_size);
    if (!queue)
        return give_up(call, opening, domain);
    init_foreign(&queue->record, call, opening->kind, opening->key.handle, domain);
    queue->sync.key = opening->key;
    queue->sync.domain = domain_of(domain);
    queue->sync.state = copy_state(queue->state, opening, &queue->record);
    queue->sync.out_of_order = facts.out_of_order;
    queue->sync.release_hides_work = facts.release_hides_work;
    queue->sync.allocation = queue;
    gpuscope_init_queue(&queue->sync);
    atomic_init(&queue->active, queue->sync.done);
    init_pool(&queue->pool, &queue->sync, &known_domain_of(domain)->device->pools);
    return publish(call, &queue->record, opening, facts.is_answered_for);
}

gpuscope_record *gpuscope_open_foreign(const gpuscope_call *call, const gpuscope_kind *kind, void *handle,
                                       gpuscope_record *needs)
{
    gpuscope_record *record = gpuscope_take_cell();
    if (!record) {
        gpuscope_out_of_memory(call);
        gpuscope_let_go(call, needs);
        return NULL;
    }
    init_foreign(record, call, kind, handle, needs);
    return publish(call, record, &(gpuscope_opening){.retain = kind->retain}, false);
}

/* The queue, if the scope is folded on it and passing it again would change nothing. */
static gpuscope_queue *folded_on(gpuscope_scope *scope, gpuscope_queue_key key)
{
    lock_folded(scope);
    gpuscope_queue *home = scope->is_folded ? scope->slot->pool->home : NULL;
    const bool is_passed = home && has_key(home, key) && scope->uses.thread == this_thread() &&
                           home->last_thread == this_thread() && home->last_root == scope->tree.root;
    unlock_scope(scope);
    return is_passed ? home : NULL;
}

void *gpuscope_borrow(const gpuscope_call *call, const gpuscope_backend *backend, gpuscope_queue_key key)
{
    gpuscope_scope *scope = enter(call);
    /* A launch on its scratch leaves a scope warm. */
    const gpuscope_queue *home = scope && scope->is_folded ? folded_on(scope, key) : NULL;
    if (home)
        return home->state;
    const gpuscope_use *use = scope ? gpuscope_borrow_use(call, scope, backend, key, 0) : NULL;
    return use ? use->queue->state : NULL;
}

void *gpuscope_borrow_for_root(const gpuscope_call *call, const gpuscope_backend *backend,
                               gpuscope_queue_key key)
{
    gpuscope_scope *scope = enter(call);
    const gpuscope_use *use =
        scope ? gpuscope_borrow_use(call, scope->tree.root, backend, key, USE_IMPLICIT) : NULL;
    return use ? use->queue->state : NULL;
}

void gpuscope_each_queue(const gpuscope_call *call, gpuscope_record *domain, gpuscope_queue_visitor *visitor,
                         void *data)
{
    FOR_EACH_QUEUE (queue, &gpuscope_every_queue, domain_of(domain)) {
        if (!gpuscope_is_elsewhere(queue))
            visitor(call, queue->state, data);
    }
}
