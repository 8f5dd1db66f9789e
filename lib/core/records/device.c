/* The counters of each device. */
#include "base/observer.h"
#include "record.h"

#include <stdlib.h>
#include <string.h>

gpuscope_lock gpuscope_records_lock;
size_t gpuscope_exposed_to_all;
static gpuscope_list devices = EMPTY_LIST(devices);
static gpuscope_device host;
static const gpuscope_device *changed; /* since the lock was taken */

static void unlock_and_tell(void)
{
    const gpuscope_device_counters counters = changed->counters;
    changed = NULL;
    unlock(&gpuscope_records_lock);
    ASSERT_UNLOCKED();
    gpuscope_the_observer->memory_changed(&counters);
}

void gpuscope_unlock_records(void)
{
    if (changed)
        unlock_and_tell();
    else
        unlock(&gpuscope_records_lock);
}

static gpuscope_device *add_device(gpuscope_device *device, const char *name)
{
    snprintf(device->counters.device, sizeof device->counters.device, "%s", name);
    memcpy(device->counters.total.kind, "all", sizeof "all");
    device->waits.device = device->counters.device;
    list_init(&device->pools.pools);
    list_add_newest(&devices, &device->link);
    return device;
}

gpuscope_device *gpuscope_device_for(const gpuscope_backend *backend, gpuscope_domain_facts facts)
{
    ASSERT_LOCKED(&gpuscope_records_lock);
    LIST_FOR_EACH (at, &devices) {
        gpuscope_device *known = CONTAINER_OF(at, gpuscope_device, link);
        if (known->backend == backend && known->id == facts.device)
            return known;
    }
    gpuscope_device *device = calloc(1, sizeof *device);
    if (!device)
        return NULL;
    device->backend = backend;
    device->id = facts.device;
    device->lazy_capacity = facts.lazy_capacity;
    return add_device(device, facts.device_name);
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
    while (i < counters->kind_count &&
           strncmp(counters->kinds[i].kind, kind->name, sizeof counters->kinds[i].kind - 1) != 0)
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
    tally->objects += arrives ? 1 : SIZE_MAX;
    tally->bytes += arrives ? bytes : 0 - bytes;
    if (tally->objects > tally->peak_objects)
        tally->peak_objects = tally->objects;
    if (tally->bytes > tally->peak_bytes)
        tally->peak_bytes = tally->bytes;
}

static bool is_exposed(const gpuscope_record *record)
{
    const unsigned needs = record->kind->needs, flags = record->flags;
    return (needs & (NEED_IDLE | NEED_EVERY) || (flags & RECORD_WAITS && needs & NEED_FLUSH)) &&
           (flags & (RECORD_POOLED | RECORD_CONFINED)) != RECORD_CONFINED;
}

void gpuscope_count(gpuscope_record *record, bool arrives)
{
    ASSERT_LOCKED(&gpuscope_records_lock);
    ASSERT(arrives == !(record->flags & RECORD_COUNTED));
    gpuscope_known_domain *domain = known_domain_of(record);
    gpuscope_device *device = domain ? domain->device : host.link.next ? &host : add_device(&host, "host");
    const size_t bytes = extent_of(record);
    gpuscope_tally *tally = tally_of(device, record->kind);
    if (tally)
        count(tally, bytes, arrives);
    count(&device->counters.total, bytes, arrives);
    if (fills_device(record->kind, domain))
        PUBLISH(device->live_bytes, device->live_bytes + (arrives ? bytes : 0 - bytes));
    const size_t change = arrives ? 1 : SIZE_MAX;
    if (!domain && is_exposed(record))
        gpuscope_exposed_to_all += change;
    if (domain && is_exposed(record)) {
        PUBLISH(domain->sync.group->exposed, domain->sync.group->exposed + change);
        PUBLISH(domain->covered, domain->covered + (record->kind->needs & NEED_DEVICE ? change : 0));
    }
    record->flags ^= RECORD_COUNTED;
    if (gpuscope_the_observer && bytes > 0)
        changed = device;
}

gpuscope_device *gpuscope_read_device(size_t place, gpuscope_device_counters *counters)
{
    lock_records();
    gpuscope_list *at = devices.next;
    for (; place > 0 && at != &devices; place--)
        at = at->next;
    gpuscope_device *device = at == &devices ? NULL : CONTAINER_OF(at, gpuscope_device, link);
    if (device) {
        *counters = device->counters;
        counters->waits = device->waits.count;
        counters->wait_nanoseconds = device->waits.nanoseconds;
        gpuscope_count_pools(&device->pools, counters);
    }
    gpuscope_unlock_records();
    return device;
}

void gpuscope_close_devices(bool forked)
{
    for (gpuscope_list *at; !forked && (at = list_pop(&devices));) {
        if (at != &host.link)
            free(CONTAINER_OF(at, gpuscope_device, link));
    }
    list_init(&devices);
    gpuscope_exposed_to_all = 0;
    changed = NULL;
    if (host.link.next)
        memset(&host, 0, sizeof host);
}
