/* A resource, what it needs, and finding it by its handle. It is released by whoever drops its last user, so
 * it can outlive its owner. */
#ifndef GPUSCOPE_RECORD_H
#define GPUSCOPE_RECORD_H

#include "base/cell.h"
#include "pool/pool.h"

enum {
    RECORD_INDEXED = 1 << 0,
    RECORD_SECONDARY = 1 << 1, /* indexed under its owner, since the handle alone is taken */
    RECORD_RETAINED = 1 << 2,
    RECORD_FOREIGN = 1 << 3,  /* here only for the sake of what depends on it */
    RECORD_NOT_OURS = 1 << 4, /* not to be released: someone else does, or the device may still use it */
    RECORD_PROXY = 1 << 5,    /* stands for the domain or queue that it needs, whose release does the work */
    RECORD_POOLED = 1 << 6,
    RECORD_PREPARED = 1 << 7, /* by its kind, or for a former block by its pool */
    RECORD_WAITS = 1 << 8,    /* is waited for, though its kind is not */
    RECORD_CONFINED = 1 << 9, /* only its owner's own queues use it */
    RECORD_KEPT = 1 << 10,    /* a graph may use it, on any queue */
    RECORD_PARKED = 1 << 11,  /* its owner has left it to its other users */
    RECORD_COUNTED = 1 << 12,
    RECORD_EXTRAS = 1 << 13,
    RECORD_TROUBLED = 1 << 14, /* a failure was reported about it, or it is a block that must not be reused */
    RECORD_UNDER_LEAK = 1 << 15 /* something that depends on it could not be released */
};

enum {
    ON_STACK = UINT8_MAX,       /* the `place` of a record that got no cell */
    MANY_REFERENCES = UINT8_MAX /* more than are counted */
};

/* What few records have. */
typedef struct {
    const char *site;
    char *label;
    void *state;
    gpuscope_record **holds; /* dropped after its release */
    size_t hold_count;
    gpuscope_list contents; /* records without an owner, released after it */
    gpuscope_gate gate;
} gpuscope_extras;

struct gpuscope_record {
    uint8_t place; /* as in a cell */
    union {
        uint8_t level;      /* of a range: log2 of the span that it is indexed by */
        uint8_t references; /* of a counted object: the secondary records that have one */
    };
    _Atomic uint16_t flags;
    _Atomic uint32_t users; /* its owner, and each hold */
    union {
        struct {
            gpuscope_list link;
            union {
                const char *site;
                gpuscope_extras *extras;
            };
            union {
                size_t size;
                gpuscope_record *queue;
                void (*clean_up)(void *);
            };
            gpuscope_record *needs; /* a hold. The chain ends in the domain. */
        };
        gpuscope_block block; /* while pooled */
        gpuscope_entry entry; /* while pending */
    };
    gpuscope_node node;
    const gpuscope_kind *kind;
    void *handle;
    _Atomic(void *) owner;
};

#define RECORD_AT(at) CONTAINER_OF(at, gpuscope_record, link)

/* What a call has in `outcome` while it releases. */
typedef struct {
    gpuscope_list *records; /* still to go. What loses its last user becomes the newest. */
    gpuscope_status failure;
} gpuscope_outcome;

typedef struct {
    gpuscope_list link;
    const gpuscope_backend *backend;
    const void *id;
    size_t lazy_capacity;
    atomic_size_t live_bytes; /* those that are surely in its memory */
    gpuscope_device_counters counters;
    const gpuscope_kind *kinds[sizeof((gpuscope_device_counters *)0)->kinds / sizeof(gpuscope_tally)];
    gpuscope_waits waits;
    gpuscope_pools pools;
} gpuscope_device;

typedef struct {
    gpuscope_record record;
    gpuscope_domain sync;
    gpuscope_list link;
    gpuscope_device *device;
    bool spans_devices;      /* `device` is only the first */
    atomic_size_t covered;   /* the exposed resources whose release waits for this device */
    _Atomic uint64_t parked; /* when a record in it was last parked */
    max_align_t state[];
} gpuscope_known_domain;

typedef struct {
    gpuscope_record record;
    _Atomic uint64_t active;    /* when a user last let go of it */
    atomic_size_t reliers;      /* arenas that will wait for it without keeping it known */
    _Atomic uint64_t tied;      /* when a graph last took over a scope that would have waited for it */
    _Atomic uint64_t join_mark; /* of the last retirement that ordered it behind other queues */
    /* Pending entries that hold it, and those that are over a block of its pool. */
    atomic_size_t pending_holders, pending_views;
    char padding[64];
    gpuscope_queue sync;
    gpuscope_pool pool;
    max_align_t state[];
} gpuscope_known_queue;

static inline gpuscope_known_queue *known_of(gpuscope_queue *queue)
{
    return CONTAINER_OF(queue, gpuscope_known_queue, sync);
}

/* What it needs. A block needs its pool's home, which the pool holds for it. */
static inline gpuscope_record *under(const gpuscope_record *record)
{
    return record->flags & RECORD_POOLED ? &known_of(record->block.from->pool->home)->record : record->needs;
}

/* The first in the chain that has one of the traits, or NULL. */
static inline gpuscope_record *first_with(gpuscope_record *record, unsigned traits)
{
    while (record && !(record->kind->traits & traits))
        record = under(record);
    return record;
}

static inline gpuscope_known_domain *known_domain_of(gpuscope_record *record)
{
    return (gpuscope_known_domain *)first_with(record, KIND_DOMAIN);
}

static inline gpuscope_domain *domain_of(gpuscope_record *record)
{
    gpuscope_known_domain *known = known_domain_of(record);
    return known ? &known->sync : NULL;
}

/* The queue that it names, needs or is. */
static inline gpuscope_known_queue *home_of(gpuscope_record *record)
{
    return (gpuscope_known_queue *)(record->kind->traits & KIND_ON_QUEUE ? record->queue
                                                                         : first_with(record, KIND_QUEUE));
}

/* For a record that goes on a pending list, or with -1 comes off it. */
static inline void count_pending(gpuscope_record *record, int change)
{
    gpuscope_known_queue *home = home_of(record);
    if (!home)
        return;
    while (record != &home->record && !(record->flags & RECORD_POOLED))
        record = under(record);
    *(record == &home->record ? &home->pending_holders : &home->pending_views) += (size_t)change;
}

/* The queue that its owner has as its own because of this record, or NULL. */
static inline gpuscope_known_queue *queue_kept_by(const gpuscope_record *record)
{
    gpuscope_record *needs = record->flags & RECORD_POOLED ? NULL : record->needs;
    return needs && needs->kind->traits & KIND_QUEUE && needs->handle == record->handle
               ? (gpuscope_known_queue *)needs
               : NULL;
}

static inline size_t bytes_of(const gpuscope_record *record)
{
    return record->kind->traits & KIND_MEMORY ? record->size : 0;
}

static inline size_t extent_of(const gpuscope_record *record)
{
    return record->flags & RECORD_POOLED ? record->block.from->capacity : bytes_of(record);
}

static inline gpuscope_extras *extras_of(const gpuscope_record *record)
{
    return record->flags & RECORD_EXTRAS ? record->extras : NULL;
}

static inline const char *site_of(const gpuscope_record *record)
{
    return record->flags & RECORD_EXTRAS ? record->extras->site : record->site;
}

static inline bool fills_device(const gpuscope_kind *kind, const gpuscope_known_domain *domain)
{
    return domain && !domain->spans_devices && !(kind->traits & KIND_ON_HOST);
}

static inline gpuscope_record *hold_again(gpuscope_record *record)
{
    record->users++;
    return record;
}

/* Holds it, unless it has no user. */
static inline bool try_hold(gpuscope_record *record)
{
    uint32_t users = record->users;
    while (users > 0 && !atomic_compare_exchange_weak(&record->users, &users, users + 1)) {
    }
    return users > 0;
}

/* Drops a hold, unless it is the last: then the caller must see to the release. */
static inline bool drop_unless_last(gpuscope_record *record)
{
    uint32_t users = record->users;
    while (users > 1 && !atomic_compare_exchange_weak(&record->users, &users, users - 1)) {
    }
    return users > 1;
}

/* device.c. One lock covers the index, the counters, the list of domains, and the extras of what is indexed.
 */

extern gpuscope_lock gpuscope_records_lock;
/* As `exposed` in a group, for resources that have no domain. */
extern size_t gpuscope_exposed_to_all;

static inline void lock_records(void)
{
    lock(&gpuscope_records_lock, RANK_RECORDS);
}

/* It must be the thread's last lock, since the trace is told here of what has changed. */
void gpuscope_unlock_records(void);
/* The records are locked for these two. The first gives NULL without memory. */
gpuscope_device *gpuscope_device_for(const gpuscope_backend *backend, gpuscope_domain_facts facts);
void gpuscope_count(gpuscope_record *record, bool arrives);
/* Fills in all but `pending_bytes`. Returns NULL past the last device. */
gpuscope_device *gpuscope_read_device(size_t place, gpuscope_device_counters *counters);
void gpuscope_close_devices(bool forked);

/* index.c. The records are locked. */

void gpuscope_index_add(gpuscope_record *record);
void gpuscope_index_remove(gpuscope_record *record);
/* The primary record of a handle that still has users. `tag` is compared for queues. */
gpuscope_record *gpuscope_index_find(const gpuscope_backend *backend, const void *handle, uint64_t tag);
gpuscope_record *gpuscope_index_around(const gpuscope_backend *backend, const void *address);
/* The pooled slab around an address. It has no users, so the others do not find it. */
gpuscope_record *gpuscope_index_slab(const void *address);

typedef enum {
    ANY_RECORD,
    ONLY_CLEAN_UPS,
    NO_CLEAN_UPS
} gpuscope_sort;

/* The newest that has none of the flags. */
gpuscope_record *gpuscope_index_owned(const void *owner, gpuscope_query query, unsigned without_flags,
                                      gpuscope_sort sort);
void gpuscope_close_index(bool forked);

/* record.c */

gpuscope_record *gpuscope_hold(const gpuscope_backend *backend, unsigned traits, const void *handle,
                               uint64_t tag);
void gpuscope_never_reuse(const gpuscope_backend *backend, const void *handle);

gpuscope_object gpuscope_describe(gpuscope_record *record);
/* Both fail only without memory. The second takes a hold, unless the record has that one already. */
gpuscope_extras *gpuscope_add_extras(gpuscope_record *record);
bool gpuscope_attach(gpuscope_record *record, gpuscope_record *held);
/* Enters it in the index and the counters. The records are locked. */
void gpuscope_enrol(gpuscope_record *record);
/* The references to a handle that arenas have, or 0 if they are too many to count. */
unsigned gpuscope_references_to(const gpuscope_backend *backend, const void *handle);
/* How many records of KIND_FIRST there are. */
size_t gpuscope_first_count(void);
bool gpuscope_prepare(const gpuscope_call *call, gpuscope_record *record);
/* For these three the call has an outcome, and what loses its last user joins the outcome's records. */
void gpuscope_drop_extras(const gpuscope_call *call, gpuscope_record *record);
void gpuscope_drop_hold(const gpuscope_call *call, gpuscope_record *record);
/* Releases a record that has no users, drops its holds, and frees it. */
void gpuscope_destroy(const gpuscope_call *call, gpuscope_record *record, gpuscope_spares *spares);
/* Turns a block into plain memory. Returns the pool's hold on its home, if this was the last block out. */
gpuscope_record *gpuscope_unpool(gpuscope_record *block, bool is_out);
/* A hold on the next domain, or NULL. The caller holds `last`. */
gpuscope_known_domain *gpuscope_next_domain(gpuscope_known_domain *last);
size_t gpuscope_backlog_bytes_on(const gpuscope_device *device);
void gpuscope_close_records(bool forked);

#endif
