/* How resources and clean-ups come to a scope, and what happens when they cannot. */
#include "acquire.h"
#include "base/site.h"

#include <stdlib.h>

/* Keeps the byte that belongs to the record's allocation. */
static inline gpuscope_record *fill(gpuscope_record *record, const gpuscope_resource *resource,
                                    const char *site, unsigned flags)
{
    const unsigned traits = resource->kind->traits;
    flags |= (resource->way == OWN_RETAINED ? RECORD_RETAINED : 0) |
             (traits & KIND_REPEATS ? RECORD_SECONDARY : 0);
    *record = (gpuscope_record){.place = record->place,
                                .flags = (uint16_t)flags,
                                .users = 1,
                                .kind = resource->kind,
                                .handle = resource->handle};
    record->site = site;
    record->size = resource->size;
    record->needs = resource->needs;
    if (traits & KIND_ON_QUEUE)
        record->queue = resource->queue;
    return record;
}

/* With no memory to track what it needs, the resource gets a wait for every known queue. */
static void retire_at_once(const gpuscope_call *call, gpuscope_record *record)
{
    gpuscope_list records = EMPTY_LIST(records);
    gpuscope_retirement retirement;
    if (gpuscope_is_inherited(call->arena))
        return;
    list_add_newest(&records, &record->link);
    gpuscope_start_retirement(&retirement, call, find_scope(call->arena), WAIT_UNLESS_GATED);
    if (record->kind->traits & KIND_FIRST)
        gpuscope_unblock_one(&retirement, &retirement.call, record);
    retirement.must_not_hang = true;
    gpuscope_retire_list(&retirement, &records, clock_now());
}

static void release_at_once(const gpuscope_call *call, const gpuscope_resource *resource, unsigned flags)
{
    gpuscope_record record = {.place = ON_STACK};
    gpuscope_extras extras = {.site = call->site, .state = resource->state};
    fill(&record, resource, call->site, flags | RECORD_EXTRAS)->extras = &extras;
    list_init(&extras.contents);
    list_init(&extras.gate.link);
    retire_at_once(call, &record);
}

void gpuscope_release_at_once(const gpuscope_call *call, const gpuscope_resource *resource)
{
    release_at_once(call, resource, 0);
}

/* Whether a pool has the memory, or arenas have every reference that the driver counts. Other threads may
 * take and give up theirs meanwhile, so ours are counted before and after. */
static bool has_no_spare_reference(const gpuscope_resource *resource)
{
    const gpuscope_kind *kind = resource->kind;
    if (kind->traits & KIND_RANGE)
        return gpuscope_is_carved(resource->handle);
    const unsigned ours = kind->count ? gpuscope_references_to(kind->backend, resource->handle) : 0;
    const unsigned all = ours > 0 ? kind->count(resource->handle) : 0;
    return all > 0 && all <= ours && all <= gpuscope_references_to(kind->backend, resource->handle);
}

bool gpuscope_can_adopt(const gpuscope_call *call, const gpuscope_resource *resource)
{
    /* NULL is usually the result of the failure that the arena has already. */
    if (!resource->handle)
        return gpuscope_ready(call) && gpuscope_given(call, NULL, resource->kind->name);
    if (gpuscope_usable(call))
        return true;
    /* One that an arena has is not this call's to release. */
    gpuscope_record *known = gpuscope_is_inherited(call->arena)
                                 ? NULL
                                 : gpuscope_hold(resource->kind->backend, 0, resource->handle, 0);
    const bool has_owner = resource->way == OWN_ADOPTED && !gpuscope_is_inherited(call->arena) &&
                           ((known && !(known->flags & RECORD_FOREIGN) && !resource->kind->retain) ||
                            has_no_spare_reference(resource));
    gpuscope_let_go(call, known);
    if (!has_owner)
        gpuscope_release_at_once(call, resource);
    return false;
}

/* The records and the scope are locked. */
static bool is_owned_already(const gpuscope_scope *scope, const gpuscope_resource *resource,
                             const gpuscope_record *primary, unsigned flags)
{
    if (resource->way != OWN_ADOPTED)
        return false;
    if (primary && !(flags & RECORD_PROXY)) {
        if (!resource->kind->retain || (primary->owner == scope && !(primary->flags & RECORD_RETAINED)))
            return true;
    }
    const gpuscope_query same = {.handle = resource->handle, .kind = resource->kind};
    return (primary || resource->kind->traits & KIND_REPEATS) &&
           gpuscope_index_owned(scope, same, RECORD_RETAINED, ANY_RECORD);
}

/* Records the resource, with the records and the scope locked. Leaves in `*surplus` a hold to let go. */
static gpuscope_record *enrol(gpuscope_scope *scope, const gpuscope_resource *resource, const char *site,
                              unsigned flags, gpuscope_record *primary, gpuscope_record **surplus)
{
    const gpuscope_kind *kind = resource->kind;
    gpuscope_record *record = take_cell(&scope->spares);
    if (!record)
        return NULL;
    if ((kind->traits & (KIND_CONFINABLE | KIND_IN_PROGRAM)) == KIND_CONFINABLE &&
        scope->settings.flags & GPUSCOPE_CONFINE_SVM)
        flags |= RECORD_CONFINED;
    if (kind->needs & NEED_FLUSH && scope->settings.flags & GPUSCOPE_WAIT_FOR_BUFFERS)
        flags |= RECORD_WAITS;
    fill(record, resource, site, flags);
    if (resource->state || kind->traits & KIND_USER_EVENT) {
        if (!gpuscope_add_extras(record)) {
            give_cell(&scope->spares, record);
            return NULL;
        }
        record->extras->state = resource->state;
    }
    /* A handle has one primary record. Further references depend on it, and add no bytes. */
    if (primary && try_hold(primary)) {
        *surplus = record->needs;
        record->needs = primary;
        record->flags |= RECORD_SECONDARY;
        record->size = 0;
    }
    atomic_init(&record->owner, scope);
    gpuscope_enrol(record);
    list_add_newest(&scope->records, &record->link);
    if (kind->traits & KIND_USER_EVENT && record->needs) {
        record->extras->gate = (gpuscope_gate){.handle = record->handle, .site = site};
        gpuscope_add_gate(domain_of(record), &record->extras->gate, resource->way == OWN_CREATED);
    }
    return record;
}

/* A queue that must later follow the past users of scratch, or be seen to have passed what is pending, can
 * then do so without getting behind the gate. After terminated work only a wait can, and nothing waits for a
 * new gate yet. */
static void fence_before_gate(const gpuscope_call *call, gpuscope_domain *domain, bool is_new)
{
    const uint64_t now = clock_now();
    if (is_gated(domain))
        return;
    FOR_EACH_QUEUE (queue, &gpuscope_every_queue, domain) {
        if (domain->backlog.count > 0 || !gpuscope_facts_of_pool(&known_of(queue)->pool).is_empty)
            gpuscope_wait(call, queue, now, is_new ? WAIT_COLLECT : WAIT_POLL);
    }
}

/* Tells the queues of a user event or a capture that is about to be owned. */
static void announce(const gpuscope_call *call, const gpuscope_resource *resource)
{
    const unsigned traits = resource->kind->traits;
    if (traits & KIND_USER_EVENT && resource->needs)
        fence_before_gate(call, domain_of(resource->needs), resource->way == OWN_CREATED);
    else if (traits & KIND_FIRST && resource->queue)
        home_of(resource->queue)->sync.captures++;
}

/* Uses up what the resource holds, but leaves its handle to the owner. */
static void refuse_second_owner(const gpuscope_call *call, const gpuscope_resource *resource)
{
    gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the %s %p has an owner already", resource->kind->name,
                   resource->handle);
    gpuscope_let_go(call, resource->needs);
    gpuscope_let_go(call, resource->queue);
    free(resource->state);
}

static void *own(const gpuscope_call *call, const gpuscope_resource *resource, unsigned flags, bool is_paid)
{
    const gpuscope_kind *kind = resource->kind;
    gpuscope_scope *scope = enter(call);
    if (!scope) {
        release_at_once(call, resource, flags);
        return NULL;
    }
    const bool may_be_known =
        (resource->way != OWN_CREATED || flags & RECORD_PROXY) && !(kind->traits & KIND_REPEATS);
    const bool has_owner =
        resource->way == OWN_ADOPTED && !(flags & RECORD_PROXY) && has_no_spare_reference(resource);

    const char *site = keep_site(call->site);
    gpuscope_record *surplus = NULL;
    announce(call, resource);

    lock_both(scope);
    gpuscope_record *primary = may_be_known ? gpuscope_index_find(kind->backend, resource->handle, 0) : NULL;
    const bool twice = has_owner || is_owned_already(scope, resource, primary, flags);
    gpuscope_record *record = twice ? NULL : enrol(scope, resource, site, flags, primary, &surplus);
    gpuscope_known_queue *queue = record ? queue_kept_by(record) : NULL;
    if (queue)
        hold_again(&queue->record);

    const size_t unpaid = record && !is_paid ? bytes_of(record) : 0;
    flags = record ? record->flags : flags;
    /* Adoption cannot be refused, so it overdraws the budget and fails the arena. */
    gpuscope_meter *overdrawn = gpuscope_charge(scope, unpaid, false);
    if (overdrawn)
        gpuscope_charge(scope, unpaid, true);
    unlock_both(scope);

    if (!record && is_paid && kind->traits & KIND_MEMORY)
        gpuscope_refund(scope, resource->size);
    if (twice) {
        refuse_second_owner(call, resource);
        return NULL;
    }
    if (!record) {
        gpuscope_out_of_memory(call);
        release_at_once(call, resource, flags);
        return NULL;
    }
    gpuscope_let_go(call, surplus);
    note_reliance(scope, kind, flags);
    if (overdrawn)
        gpuscope_over_budget(call, overdrawn, unpaid);
    if (queue) {
        gpuscope_name_queue(call, scope, queue, true);
        gpuscope_let_go(call, &queue->record);
    }
    if (kind->traits & KIND_SETTING)
        gpuscope_update_setting(scope);
    return kind->traits & KIND_SLOT ? (void *)&record->handle : resource->handle;
}

void *gpuscope_own_resource(const gpuscope_call *call, const gpuscope_resource *resource)
{
    return own(call, resource, 0, false);
}

void *gpuscope_own_paid(const gpuscope_call *call, const gpuscope_resource *resource)
{
    return own(call, resource, 0, true);
}

void *gpuscope_own_shared(const gpuscope_call *call, const gpuscope_resource *reference)
{
    gpuscope_record *shared = reference->needs;
    const unsigned unclaimed = RECORD_FOREIGN | RECORD_NOT_OURS;
    lock_records();
    const bool claims = shared && (shared->flags & unclaimed) == unclaimed;
    if (claims) {
        shared->flags &= (uint16_t)~unclaimed;
        if (!(shared->flags & RECORD_COUNTED))
            gpuscope_count(shared, true);
    }
    gpuscope_unlock_records();
    return own(call, reference, claims ? RECORD_PROXY : 0, false);
}

void **gpuscope_spare_slot(const gpuscope_call *call, const gpuscope_kind *kind)
{
    static void *nobodys;
    gpuscope_scope *scope = find_scope(call->arena);
    if (!scope)
        return &nobodys;
    gpuscope_empty_spare_slot(call, scope);
    scope->spare_slot_kind = kind;
    return &scope->spare_slot;
}

void gpuscope_update_setting(gpuscope_scope *scope)
{
    lock_scope(scope);
    gpuscope_list *at = scope->records.prev;
    while (at != &scope->records && !(RECORD_AT(at)->kind->traits & KIND_SETTING))
        at = at->prev;
    scope->tree.setting = at == &scope->records ? -1 : (int)RECORD_AT(at)->size;
    unlock_scope(scope);
    gpuscope_refresh(scope);
}

int gpuscope_setting(const gpuscope_arena *arena)
{
    const gpuscope_scope *scope = find_scope(arena);
    const int own = scope ? scope->tree.setting : -1;
    return scope && own < 0 ? scope->tree.inherited_setting : own;
}

static const gpuscope_kind waiting_clean_up = {"clean-up", .needs = NEED_OWN | NEED_AROUND,
                                               .traits = KIND_CLEAN_UP | KIND_REPEATS};
static const gpuscope_kind prompt_clean_up = {"clean-up",
                                              .traits = KIND_CLEAN_UP | KIND_REPEATS | KIND_SAFE_IN_USE};

static inline gpuscope_status defer(const gpuscope_call *call, const gpuscope_kind *kind,
                                    void (*clean_up)(void *), void *data)
{
    if (!clean_up)
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the clean-up function is NULL");
    const gpuscope_resource resource = {.kind = kind, .handle = data};
    gpuscope_scope *scope = enter(call);
    if (scope) {
        const char *site = keep_site(call->site);
        note_reliance(scope, kind, 0);
        lock_scope(scope);
        gpuscope_record *record = take_cell(&scope->spares);
        if (record) {
            fill(record, &resource, site, 0)->clean_up = clean_up;
            atomic_init(&record->owner, scope);
            list_add_newest(&scope->records, &record->link);
            scope->unindexed++;
        }
        unlock_scope(scope);
        if (record)
            return GPUSCOPE_OK;
    }
    const gpuscope_status status = scope ? gpuscope_out_of_memory(call) : gpuscope_refusal(call->arena);
    gpuscope_record record = {.place = ON_STACK};
    fill(&record, &resource, call->site, 0)->clean_up = clean_up;
    retire_at_once(call, &record);
    return status;
}

gpuscope_status gpuscope_defer(const char *site, gpuscope_arena *arena, void (*clean_up)(void *), void *data)
{
    return defer(GPUSCOPE_CALL("arena_defer"), &waiting_clean_up, clean_up, data);
}

gpuscope_status gpuscope_defer_nowait(const char *site, gpuscope_arena *arena, void (*clean_up)(void *),
                                      void *data)
{
    return defer(GPUSCOPE_CALL("arena_defer_nowait"), &prompt_clean_up, clean_up, data);
}
