/* How resources and clean-ups come to an arena, and what happens when they cannot. */
#include "core.h"

#include <stdlib.h>

/* Keeps the bytes that belong to the record's allocation. */
static inline gpuscope_record *fill(gpuscope_record *record, const gpuscope_call *call,
                                    const gpuscope_resource *resource)
{
    const unsigned flags = resource->flags | (resource->way == OWN_RETAINED ? RECORD_RETAINED : 0) |
                           (resource->kind->traits & KIND_REPEATS ? RECORD_SECONDARY : 0);
    *record = (gpuscope_record){.cell = record->cell,
                                .flags = (uint16_t)flags,
                                .users = 1,
                                .kind = resource->kind,
                                .handle = resource->handle,
                                .site = call->site,
                                .size = resource->size,
                                .owner = call->arena,
                                .needs = resource->needs};
    if (resource->kind->traits & KIND_ON_QUEUE)
        record->queue = resource->queue;
    return record;
}

/* With no memory to track what the resource needs, it gets everything. */
static bool settle_everything(const gpuscope_call *call, gpuscope_record *record)
{
    const unsigned needs = record->kind->needs | (record->flags & RECORD_WAITS ? NEED_DOMAIN : 0);
    const bool waits = needs & (NEED_WAITS | NEED_JOIN);
    if (!waits && !(needs & NEED_FLUSH))
        return true;
    gpuscope_domain *domain = domain_of(record);
    if (gpuscope_has_active_capture(call, domain))
        return false;
    const uint64_t now = clock_now();
    bool idle = true;
    for (int pass = 0; pass <= waits; pass++) {
        gpuscope_cursor all = gpuscope_queues_in(NULL);
        for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&all));) {
            if (!gpuscope_reaches(queue, domain))
                continue;
            if (gpuscope_is_gated(queue->domain))
                idle = false;
            else if (pass == 0)
                gpuscope_flush(call, queue, now);
            else
                idle &= gpuscope_wait(call, queue, now);
        }
    }
    return idle && (!waits || !domain || !domain->record.kind->backend->wait_domain ||
                    gpuscope_wait_domain(call, domain) == FENCE_PASSED);
}

static void discard(const gpuscope_call *call, const gpuscope_resource *resource)
{
    gpuscope_let_go(call, resource->needs);
    gpuscope_let_go(call, resource->queue ? &resource->queue->record : NULL);
    free(resource->record);
}

static void release_record_at_once(const gpuscope_call *call, gpuscope_record *record)
{
    const gpuscope_call about = {call->site, call->name, call->arena, record};
    const gpuscope_kind *kind = record->kind;
    if (gpuscope_is_inherited(call->arena) || record->flags & RECORD_PROXY)
        return;
    if (kind->prepare)
        gpuscope_prepare(call, record);
    if (!settle_everything(call, record) && !(kind->traits & KIND_SAFE_IN_USE))
        gpuscope_left_alone(&about);
    else if (kind->release)
        kind->release(&about, record);
    gpuscope_pass_trouble(record);
}

void gpuscope_release_at_once(const gpuscope_call *call, const gpuscope_resource *resource)
{
    gpuscope_record local = {0};
    release_record_at_once(call, fill(resource->record ? resource->record : &local, call, resource));
    discard(call, resource);
}

bool gpuscope_can_adopt(const gpuscope_call *call, const gpuscope_resource *resource)
{
    /* NULL is usually the result of the failure that the arena has already. */
    if (!resource->handle)
        return gpuscope_ready(call) && gpuscope_given(call, NULL, resource->kind->name);
    if (gpuscope_usable(call))
        return true;
    gpuscope_release_at_once(call, resource);
    return false;
}

/* The world's lock and the arena's are held. */
static bool is_owned_already(gpuscope_arena *arena, const gpuscope_resource *resource,
                             const gpuscope_record *primary)
{
    if (resource->way != OWN_ADOPTED)
        return false;
    if (primary && !(resource->flags & RECORD_PROXY)) {
        if (!resource->kind->retain || (primary->owner == arena && !(primary->flags & RECORD_RETAINED)))
            return true;
    }
    const gpuscope_query same = {.handle = resource->handle, .kind = resource->kind};
    return (primary || resource->kind->traits & KIND_REPEATS) &&
           gpuscope_index_owned(arena, same, RECORD_RETAINED);
}

/* Records the resource, with the world's lock and the arena's held. Leaves in `*surplus` a hold to let go. */
static gpuscope_record *enter(const gpuscope_call *call, const gpuscope_resource *resource,
                              gpuscope_record *primary, gpuscope_record **surplus)
{
    gpuscope_arena *arena = call->arena;
    gpuscope_record *record = resource->record ? resource->record : gpuscope_new_cell(arena);
    if (!record)
        return NULL;
    fill(record, call, resource);
    /* One record speaks for a handle. Further references depend on it, and add no bytes. */
    if (primary && gpuscope_try_hold(primary)) {
        *surplus = record->needs;
        record->needs = primary;
        record->flags |= RECORD_SECONDARY;
        record->size = 0;
    }
    if (record->kind->traits & KIND_CONFINABLE && arena->settings.flags & GPUSCOPE_CONFINE_SVM)
        record->flags |= RECORD_CONFINED;
    if (record->kind->traits & KIND_CHOICE)
        ((gpuscope_choice *)record)->previous = arena->own_device;
    gpuscope_enrol(record);
    link_record(arena, record);
    return record;
}

static void *own(const gpuscope_call *call, const gpuscope_resource *resource, bool paid)
{
    if (!is_usable(call)) {
        gpuscope_release_at_once(call, resource);
        return NULL;
    }
    gpuscope_arena *arena = call->arena;
    const gpuscope_kind *kind = resource->kind;
    const bool may_be_known =
        (resource->way != OWN_CREATED || resource->flags & RECORD_PROXY) && !(kind->traits & KIND_REPEATS);
    const int device = kind->traits & KIND_CHOICE ? ((gpuscope_choice *)resource->record)->device : -1;
    gpuscope_record *surplus = NULL;
    if (kind->traits & KIND_GATE && resource->way == OWN_CREATED)
        gpuscope_fence_pools(call, domain_of(resource->needs));

    lock_both(arena);
    gpuscope_record *primary = may_be_known ? gpuscope_index_find(kind->backend, resource->handle, 0) : NULL;
    const bool twice = is_owned_already(arena, resource, primary);
    gpuscope_record *record = twice ? NULL : enter(call, resource, primary, &surplus);
    gpuscope_queue *queue = record ? queue_kept_by(record) : NULL;
    if (queue)
        hold_again(&queue->record);
    const size_t unpaid = record && !paid ? bytes_of(record) : 0;
    /* Adoption cannot be refused, so it overdraws the budget and fails the arena. */
    const gpuscope_arena *overdrawn = unpaid > 0 ? gpuscope_charge(arena, unpaid, false) : NULL;
    if (overdrawn)
        gpuscope_charge(arena, unpaid, true);
    unlock_both(arena);

    if (twice) {
        gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the %s %p has an owner already", kind->name,
                       resource->handle);
        discard(call, resource);
        return NULL;
    }
    if (!record) {
        gpuscope_out_of_memory(call);
        gpuscope_release_at_once(call, resource);
        if (paid && kind->traits & KIND_MEMORY)
            gpuscope_refund(arena, resource->size);
        return NULL;
    }
    gpuscope_let_go(call, surplus);
    if (overdrawn)
        gpuscope_over_budget(call, overdrawn, unpaid);
    if (queue) {
        gpuscope_add_use(call, arena, queue, USE_OWNED);
        gpuscope_let_go(call, &queue->record);
    }
    if (device >= 0)
        gpuscope_choose_device(arena, device);
    return kind->traits & KIND_SLOT ? (void *)&record->handle : resource->handle;
}

void *gpuscope_own(const gpuscope_call *call, const gpuscope_resource *resource)
{
    return own(call, resource, false);
}

void *gpuscope_own_paid(const gpuscope_call *call, const gpuscope_resource *resource)
{
    return own(call, resource, true);
}

void *gpuscope_own_shared(const gpuscope_call *call, const gpuscope_resource *reference)
{
    gpuscope_resource resource = *reference;
    gpuscope_record *shared = resource.needs;
    const unsigned unclaimed = RECORD_FOREIGN | RECORD_NOT_OURS;
    mutex_lock(&world.lock);
    if (shared && (shared->flags & unclaimed) == unclaimed) {
        shared->flags &= (uint16_t)~unclaimed;
        resource.flags |= RECORD_PROXY;
        if (!(shared->flags & RECORD_COUNTED))
            gpuscope_count(shared, true);
    }
    mutex_unlock(&world.lock);
    return own(call, &resource, false);
}

void gpuscope_empty_spare_slot(const gpuscope_call *call)
{
    gpuscope_arena *arena = call->arena;
    if (!arena->spare_slot)
        return;
    gpuscope_record record = {
        .kind = arena->spare_slot_kind, .handle = arena->spare_slot, .site = call->site};
    arena->spare_slot = NULL;
    record.kind->release(call, &record);
}

void **gpuscope_spare_slot(const gpuscope_call *call, const gpuscope_kind *kind)
{
    static void *nobodys;
    if (!is_real(call->arena) || call->arena->closed)
        return &nobodys;
    gpuscope_empty_spare_slot(call);
    call->arena->spare_slot_kind = kind;
    return &call->arena->spare_slot;
}

static void run_clean_up(const gpuscope_call *call, gpuscope_record *record)
{
    (void)call;
    record->clean_up(record->handle);
}

static const gpuscope_kind waiting_clean_up = {
    "clean-up", .needs = NEED_LINEAGE, .traits = KIND_CLEAN_UP | KIND_REPEATS, .release = run_clean_up};
static const gpuscope_kind prompt_clean_up = {
    "clean-up", .traits = KIND_CLEAN_UP | KIND_REPEATS | KIND_SAFE_IN_USE, .release = run_clean_up};

static gpuscope_status defer(const gpuscope_call *call, const gpuscope_kind *kind, void (*clean_up)(void *),
                             void *data)
{
    gpuscope_arena *arena = call->arena;
    if (!clean_up)
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the clean-up function is NULL");
    const gpuscope_resource resource = {.kind = kind, .handle = data};
    gpuscope_status status;
    if (is_usable(call)) {
        mutex_lock(&arena->lock);
        gpuscope_record *record = gpuscope_new_cell(arena);
        if (record) {
            fill(record, call, &resource)->clean_up = clean_up;
            link_record(arena, record);
        }
        mutex_unlock(&arena->lock);
        if (record)
            return GPUSCOPE_OK;
        status = gpuscope_out_of_memory(call);
    } else {
        status = gpuscope_status_of(arena);
    }
    gpuscope_record local = {0};
    fill(&local, call, &resource)->clean_up = clean_up;
    release_record_at_once(call, &local);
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
