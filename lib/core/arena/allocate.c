/* Gets memory from the driver, and makes room for it when the driver has none. */
#include "core.h"

typedef enum {
    RELIEF_NONE,
    RELIEF_TRIM,
    RELIEF_PENDING,
    RELIEF_QUEUED_FREES,
    RELIEF_EXACT_SIZE
} relief;

enum {
    LATE_FREES_NS = 200000000
};

static void wait_unless_capturing(const gpuscope_call *call, gpuscope_queue *queue, void *unused)
{
    (void)unused;
    if (!gpuscope_is_capturing(call, queue))
        gpuscope_wait(call, queue, clock_now());
}

/* Memory behind a queued free is not free until its queue has got there. */
static void complete_queued_frees(const gpuscope_call *call, gpuscope_domain *domain)
{
    if (gpuscope_has_active_capture(call, domain) || gpuscope_wait_domain(call, domain) == FENCE_AHEAD)
        gpuscope_each_queue(call, domain, wait_unless_capturing, NULL);
}

static void relieve(const gpuscope_call *call, gpuscope_domain *domain, relief step)
{
    if (step == RELIEF_PENDING)
        gpuscope_complete_all(call, NULL, domain->device);
    if (step == RELIEF_TRIM || step == RELIEF_PENDING)
        gpuscope_trim_pools(call, domain->device);
    if (step == RELIEF_QUEUED_FREES)
        complete_queued_frees(call, domain);
}

/* A driver that allocates at first use would fail the user's enqueue instead, when it is too late to make
 * room. */
static bool looks_full(gpuscope_device *device, size_t size)
{
    return device->lazy_capacity > 0 &&
           device->live_bytes + size > device->lazy_capacity - device->lazy_capacity / 8;
}

/* On AMD a thread of the runtime gives the memory of queued frees up, some time after a wait has returned. */
static int create_after_late_frees(const gpuscope_call *call, gpuscope_domain *domain,
                                   const gpuscope_request *request, size_t size, void **handle)
{
    const gpuscope_backend *backend = request->allocator->kind->backend;
    const uint64_t start = gpuscope_nanoseconds();
    for (unsigned rounds = 0;; gpuscope_pause(&rounds)) {
        backend->trim(call, domain);
        const int error = request->allocator->create(call, domain, request, size, handle);
        if (backend->status_of(error) != GPUSCOPE_OUT_OF_MEMORY)
            return error;
        if (!domain->has_queued_frees || gpuscope_nanoseconds() - start > LATE_FREES_NS) {
            domain->has_queued_frees = false;
            return error;
        }
    }
}

void *gpuscope_create(const gpuscope_call *call, gpuscope_domain *domain, const gpuscope_request *request,
                      size_t *size)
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
        error = (step == RELIEF_QUEUED_FREES ? create_after_late_frees
                                             : allocator->create)(call, domain, request, *size, &handle);
        if (error == 0)
            return handle;
        if (backend->status_of(error) != GPUSCOPE_OUT_OF_MEMORY)
            break;
    }
    gpuscope_check(call, backend, error, "%s of %zu bytes on %s", allocator->driver_call, request->size,
                   domain->device->counters.device);
    return NULL;
}

size_t gpuscope_admit(const gpuscope_call *call, gpuscope_domain *domain, gpuscope_queue *queue,
                      const gpuscope_request *request)
{
    if (request->size == 0) {
        gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the size is 0");
        return 0;
    }
    const size_t limit = request->allocator->limit(call, domain, queue, request);
    if (limit == 0 || request->size <= limit)
        return limit;
    gpuscope_raise(call, GPUSCOPE_OUT_OF_MEMORY, 0,
                   "%zu bytes is more than the %zu that one %s can have on %s", request->size, limit,
                   request->allocator->kind->name, domain->device->counters.device);
    return 0;
}

void *gpuscope_allocate(const gpuscope_call *call, gpuscope_record *needs, gpuscope_queue *queue,
                        const gpuscope_request *request)
{
    gpuscope_domain *domain = domain_of(needs);
    const size_t bytes = request->is_view ? 0 : request->size;
    if (gpuscope_admit(call, domain, queue, request) > 0 && gpuscope_afford(call, bytes)) {
        size_t size = request->size;
        void *handle = gpuscope_create(call, domain, request, &size);
        if (handle)
            return gpuscope_own_paid(call,
                                     &(gpuscope_resource){request->allocator->kind, handle, .size = bytes,
                                                          .needs = needs, .flags = request->flags});
        gpuscope_refund(call->arena, bytes);
    }
    gpuscope_let_go(call, needs);
    return NULL;
}
