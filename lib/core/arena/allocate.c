/* Gets memory from the driver, and makes room for it when the driver or a budget has none. */
#include "acquire.h"

typedef enum {
    RELIEF_NONE,
    RELIEF_TRIM,
    RELIEF_PENDING,
    RELIEF_QUEUED_FREES,
    RELIEF_EXACT_SIZE
} relief;

bool gpuscope_afford(const gpuscope_call *call, gpuscope_scope *scope, size_t bytes)
{
    const gpuscope_meter *relieved = NULL;
    for (gpuscope_meter *meter; (meter = gpuscope_charge(scope, bytes, false));) {
        if (meter == relieved || !gpuscope_could_fit(meter, bytes)) {
            gpuscope_over_budget(call, meter, bytes);
            return false;
        }
        const bool found =
            gpuscope_complete_holders(call, (gpuscope_search){.root = scope->tree.root, .meter = meter});
        relieved = found ? NULL : meter;
    }
    return true;
}

void gpuscope_trim_pools(const gpuscope_call *call, gpuscope_scope *scope, const gpuscope_device *device)
{
    const uint64_t now = clock_tick();
    FOR_EACH_QUEUE (queue, &gpuscope_every_queue, NULL) {
        gpuscope_pool *pool = &known_of(queue)->pool;
        const bool holds_memory =
            gpuscope_facts_of_pool(pool).has_idle || gpuscope_released_in_use(queue) > 0;
        /* The driver can reuse a released buffer only once its work is done. */
        if (!holds_memory || (device && pool->device != &device->pools) || !gpuscope_can_evict(call, pool) ||
            gpuscope_wait(call, queue, now, WAIT_UNLESS_GATED) != FENCE_PASSED)
            continue;
        gpuscope_end_rest(call, pool, now, WAIT_UNLESS_GATED);
        while (gpuscope_evict_one(call, pool, now, gpuscope_free_block, scope)) {
        }
    }
    gpuscope_reap(call, scope, device, WAIT_UNLESS_GATED);
}

void gpuscope_trim(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_trim");
    gpuscope_scope *scope = enter(call);
    if (!scope)
        return;
    gpuscope_trim_pools(call, scope, NULL);
    FOR_EACH_QUEUE (queue, &gpuscope_every_queue, NULL)
        gpuscope_forget_peak(&known_of(queue)->pool);
    gpuscope_device *device;
    for (size_t i = 0; (device = gpuscope_read_device(i, &(gpuscope_device_counters){0})); i++)
        gpuscope_forget_device_peak(&device->pools);
}

void gpuscope_set_pool_limit(const char *site, gpuscope_arena *arena, size_t bytes)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_set_pool_limit");
    gpuscope_scope *scope = enter(call);
    if (!scope)
        return;
    gpuscope_pool_limit = bytes;
    gpuscope_device_counters counters;
    const gpuscope_device *device;
    for (size_t i = 0; (device = gpuscope_read_device(i, &counters)); i++) {
        if (counters.pool_bytes > bytes)
            gpuscope_trim_pools(call, scope, device);
    }
}

/* Memory behind a queued free is not free until its queue has got there. */
static void complete_queued_frees(const gpuscope_call *call, gpuscope_domain *domain)
{
    const uint64_t now = clock_now();
    if (gpuscope_capture_in(call, domain) != CAPTURE_ACTIVE &&
        gpuscope_wait_for_device(call, domain, now) != FENCE_AHEAD)
        return;
    FOR_EACH_QUEUE (queue, &gpuscope_every_queue, domain) {
        if (queue->domain == domain)
            gpuscope_wait(call, queue, now, WAIT_FINISH);
    }
}

static void relieve(const gpuscope_call *call, gpuscope_known_domain *domain, relief step)
{
    gpuscope_scope *scope = find_scope(call->arena);
    if (step == RELIEF_PENDING)
        gpuscope_complete_holders(call,
                                  (gpuscope_search){.root = scope->tree.root, .device = domain->device});
    if (step == RELIEF_TRIM || step == RELIEF_PENDING)
        gpuscope_trim_pools(call, scope, domain->device);
    if (step == RELIEF_QUEUED_FREES)
        complete_queued_frees(call, &domain->sync);
}

/* A driver that allocates at first use would fail the user's enqueue instead, when it is too late to make
 * room. */
static bool looks_full(const gpuscope_device *device, size_t size)
{
    return device->lazy_capacity > 0 &&
           device->live_bytes + size > device->lazy_capacity - device->lazy_capacity / 8;
}

/* A thread of the runtime may give up the memory of queued frees some time after a wait has returned. */
static int create_after_late_frees(const gpuscope_call *call, void *domain, const gpuscope_request *request,
                                   size_t size, void **handle)
{
    const gpuscope_backend *backend = request->allocator->kind->backend;
    for (unsigned rounds = 0;; gpuscope_pause(&rounds)) {
        const bool more_may_come = backend->trim(call, domain);
        const int error = request->allocator->create(call, domain, request, size, handle);
        if (!more_may_come || backend->status_of(error) != GPUSCOPE_OUT_OF_MEMORY)
            return error;
    }
}

void *gpuscope_create(const gpuscope_call *call, gpuscope_known_domain *domain,
                      const gpuscope_request *request, size_t *size)
{
    const gpuscope_allocator *allocator = request->allocator;
    const gpuscope_backend *backend = allocator->kind->backend;
    int error = 0;
    for (relief step = RELIEF_NONE; step <= RELIEF_EXACT_SIZE; step++) {
        if (step == RELIEF_QUEUED_FREES && !backend->trim)
            continue;
        if (step == RELIEF_EXACT_SIZE && error != 0 && *size == request->size)
            break;
        if (step == RELIEF_EXACT_SIZE)
            *size = request->size;
        relieve(call, domain, step);
        if (step < RELIEF_EXACT_SIZE && !request->is_view && fills_device(allocator->kind, domain) &&
            looks_full(domain->device, *size))
            continue;
        void *handle = NULL;
        error = step == RELIEF_QUEUED_FREES
                    ? create_after_late_frees(call, domain->state, request, *size, &handle)
                    : allocator->create(call, domain->state, request, *size, &handle);
        if (error == 0)
            return handle;
        if (backend->status_of(error) != GPUSCOPE_OUT_OF_MEMORY)
            break;
    }
    gpuscope_check(call, backend, error, "%s of %zu bytes on %s", allocator->driver_call, request->size,
                   domain->device->counters.device);
    return NULL;
}

size_t gpuscope_admit(const gpuscope_call *call, gpuscope_known_domain *domain, void *queue,
                      const gpuscope_request *request)
{
    const int size_error = request->allocator->size_error;
    if (request->size == 0) {
        if (size_error)
            gpuscope_raise(call, GPUSCOPE_INVALID, size_error, "the size is 0");
        return 0;
    }
    const size_t limit = request->allocator->limit(call, domain->state, queue, request);
    if (limit == 0 || request->size <= limit)
        return limit;
    gpuscope_raise(call, GPUSCOPE_OUT_OF_MEMORY, size_error,
                   "%zu bytes is more than the %zu that one %s can have on %s", request->size, limit,
                   request->allocator->kind->name, domain->device->counters.device);
    return 0;
}

void *gpuscope_allocate(const gpuscope_call *call, gpuscope_record *needs, void *queue,
                        const gpuscope_request *request)
{
    gpuscope_known_domain *domain = known_domain_of(needs);
    gpuscope_scope *scope = enter(call);
    const size_t bytes = request->is_view ? 0 : request->size;
    if (scope && gpuscope_admit(call, domain, queue, request) > 0 && gpuscope_afford(call, scope, bytes)) {
        size_t size = request->size;
        void *handle = gpuscope_create(call, domain, request, &size);
        if (handle)
            return gpuscope_own_paid(
                call, &(gpuscope_resource){request->allocator->kind, handle, .size = bytes, .needs = needs});
        gpuscope_refund(scope, bytes);
    }
    gpuscope_let_go(call, needs);
    return NULL;
}
