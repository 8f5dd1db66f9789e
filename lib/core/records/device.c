/* The counters of each device. */
#include "core.h"

#include <stdlib.h>
#include <string.h>

static gpuscope_device host;

static void add_device(gpuscope_device *device, const char *name)
{
    snprintf(device->counters.device, sizeof device->counters.device, "%s", name);
    list_init(&device->pools);
    list_add_newest(&world.devices, &device->in_world);
}

gpuscope_device *gpuscope_device_for(const gpuscope_call *call, const gpuscope_backend *backend,
                                     const void *id, const char *name, size_t lazy_capacity)
{
    gpuscope_device *device = NULL;
    mutex_lock(&world.lock);
    LIST_FOR_EACH (at, &world.devices) {
        gpuscope_device *known = CONTAINER_OF(at, gpuscope_device, in_world);
        if (known->backend == backend && known->id == id)
            device = known;
    }
    if (!device && (device = calloc(1, sizeof *device))) {
        device->backend = backend;
        device->id = id;
        device->lazy_capacity = lazy_capacity;
        add_device(device, name);
    }
    mutex_unlock(&world.lock);
    if (!device)
        gpuscope_out_of_memory(call);
    return device;
}

static gpuscope_device *device_of(const gpuscope_domain *domain)
{
    if (!domain && !host.in_world.next)
        add_device(&host, "host");
    return domain ? domain->device : &host;
}

/* Kinds that differ only inside the library share a name, and so a tally. */
static gpuscope_tally *tally_of(gpuscope_device *device, const gpuscope_kind *kind)
{
    gpuscope_device_counters *counters = &device->counters;
    /* Contexts and queues come first, and what comes and goes often comes last. */
    for (size_t i = counters->kind_count; i-- > 0;) {
        if (device->kinds[i] == kind)
            return &counters->kinds[i];
    }
    size_t i = 0;
    while (i < counters->kind_count && strcmp(counters->kinds[i].kind, kind->name) != 0)
        i++;
    if (i == sizeof counters->kinds / sizeof *counters->kinds)
        return NULL;
    if (i == counters->kind_count) {
        counters->kind_count++;
        device->kinds[i] = kind;
        snprintf(counters->kinds[i].kind, sizeof counters->kinds[i].kind, "%s", kind->name);
    }
    return &counters->kinds[i];
}

static inline void count(gpuscope_tally *tally, size_t bytes, bool arrives)
{
    if (!arrives) {
        tally->objects--;
        tally->bytes -= bytes;
        return;
    }
    tally->objects++;
    tally->bytes += bytes;
    if (tally->objects > tally->peak_objects)
        tally->peak_objects = tally->objects;
    if (tally->bytes > tally->peak_bytes)
        tally->peak_bytes = tally->bytes;
}

void gpuscope_count(gpuscope_record *record, bool arrives)
{
    gpuscope_domain *domain = domain_of(record);
    gpuscope_device *device = device_of(domain);
    const size_t bytes = gpuscope_extent(record);
    gpuscope_tally *tally = tally_of(device, record->kind);
    if (tally)
        count(tally, bytes, arrives);
    count(&device->counters.total, bytes, arrives);
    if (fills_device(record->kind, domain))
        atomic_store_explicit(&device->live_bytes, device->live_bytes + (arrives ? bytes : 0 - bytes),
                              memory_order_relaxed);

    const unsigned flags = record->flags;
    const bool waits = record->kind->needs & NEED_DOMAIN || flags & RECORD_WAITS;
    const bool exposed =
        arrives ? domain && waits && !(flags & (RECORD_POOLED | RECORD_CONFINED)) : flags & RECORD_EXPOSED;
    if (exposed && domain)
        atomic_store_explicit(&domain->exposed, domain->exposed + (arrives ? 1 : SIZE_MAX),
                              memory_order_release);
    if (arrives)
        set_flags(record, RECORD_COUNTED | (exposed ? RECORD_EXPOSED : 0));
    else
        clear_flags(record, RECORD_COUNTED | RECORD_EXPOSED);
    if (world.tracing && bytes > 0)
        gpuscope_trace_memory(device);
}

void gpuscope_count_wait(const gpuscope_call *call, gpuscope_device *device, uint64_t start)
{
    const uint64_t end = gpuscope_nanoseconds();
    device->waits++;
    device->wait_nanoseconds += end - start;
    if (world.tracing)
        gpuscope_trace_wait(call, device, start, end);
}

/* Adds what is kept per queue or per arena, so that warm scopes share no counter. The world's lock is held.
 */
static void read_counters(gpuscope_device *device, gpuscope_device_counters *counters)
{
    *counters = device->counters;
    memcpy(counters->total.kind, "all", sizeof "all");
    counters->pool_bytes = device->pooled;
    counters->waits = device->waits;
    counters->wait_nanoseconds = device->wait_nanoseconds;
    LIST_FOR_EACH (at, &world.queues) {
        gpuscope_queue *queue = CONTAINER_OF(at, gpuscope_queue, in_world);
        if (queue->domain->device != device)
            continue;
        mutex_lock(&queue->lock);
        counters->pool_hits += queue->pool.hits;
        counters->pool_in_use += queue->pool.in_use;
        counters->pending_bytes += gpuscope_released_in_use(queue);
        mutex_unlock(&queue->lock);
    }
    counters->pool_peak_in_use = device->peak > counters->pool_in_use ? device->peak : counters->pool_in_use;
    LIST_FOR_EACH (at, &world.pending)
        counters->pending_bytes += gpuscope_bytes_on(device, CONTAINER_OF(at, gpuscope_arena, in_world));
}

size_t gpuscope_counters(const gpuscope_arena *arena, gpuscope_device_counters *devices, size_t capacity)
{
    if (!is_real(arena))
        return 0;
    size_t found = 0;
    mutex_lock(&world.lock);
    LIST_FOR_EACH (at, &world.devices) {
        if (devices && found < capacity)
            read_counters(CONTAINER_OF(at, gpuscope_device, in_world), &devices[found]);
        found++;
    }
    mutex_unlock(&world.lock);
    return found;
}

void gpuscope_close_devices(bool forked)
{
    for (gpuscope_list *at = world.devices.next, *next; !forked && at != &world.devices; at = next) {
        next = at->next;
        if (at != &host.in_world)
            free(CONTAINER_OF(at, gpuscope_device, in_world));
    }
    list_init(&world.devices);
    if (host.in_world.next)
        memset(&host, 0, sizeof host);
}
