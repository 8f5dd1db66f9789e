/* What a back end gives to the core, and what it gets. Private to the libraries of one release.
 *
 * A domain is where memory is valid and queues can wait for each other: a context. No hook is called with a
 * lock held, except `is_set`. Hooks report their own failures, through the call. */
#ifndef GPUSCOPE_BACKEND_H
#define GPUSCOPE_BACKEND_H

#include "list.h"
#include "mutex.h"

typedef struct gpuscope_record gpuscope_record;
typedef struct gpuscope_domain gpuscope_domain;
typedef struct gpuscope_queue gpuscope_queue;
typedef struct gpuscope_device gpuscope_device;
typedef struct gpuscope_shelf gpuscope_shelf;

/* The public call being served: whom to blame for a failure. */
typedef struct {
    const char *site;
    const char *name;
    gpuscope_arena *arena;
    gpuscope_record *subject; /* what is being released, if anything */
} gpuscope_call;

#define GPUSCOPE_CALL(name) (&(const gpuscope_call){site, name, arena, NULL})

typedef enum {
    FENCE_PASSED,
    FENCE_AHEAD,
    FENCE_BROKEN /* it proves nothing, and only a wait for the whole queue can */
} gpuscope_progress;

typedef enum {
    CAPTURE_NONE,
    CAPTURE_INVALIDATED, /* it will give no graph, and may be over, but its queue takes no work and no wait */
    CAPTURE_ACTIVE
} gpuscope_capture;

/* Queues whose handle does not identify them, such as one per thread, differ in their tag. */
typedef struct {
    void *handle;
    uint64_t tag;
} gpuscope_queue_key;

typedef struct {
    bool has_peers; /* queues of one domain can use another's memory, and wait for its fences */
    gpuscope_status (*status_of)(int error);
    const char *(*error_name)(int error);
    /* Publishes a queue that no arena knows yet, and returns the hold. */
    gpuscope_queue *(*meet_queue)(const gpuscope_call *, gpuscope_queue_key);
    bool (*wait)(const gpuscope_call *, gpuscope_queue *);
    /* A point behind all work on the queue so far, or NULL. */
    void *(*fence)(const gpuscope_call *, gpuscope_queue *);
    gpuscope_progress (*poll)(const gpuscope_call *, gpuscope_queue *, void *fence, bool block);
    void (*drop_fence)(const gpuscope_call *, gpuscope_queue *, void *fence);
    /* Holds later work back until the fence passes; without one, until the queue's earlier work is done. */
    bool (*order)(const gpuscope_call *, gpuscope_queue *, void *fence);

    /* The rest is optional. */
    bool (*flush)(const gpuscope_call *, gpuscope_queue *);
    /* Returns the runtime's error without reporting it, since a capture may be the cause. */
    int (*wait_domain)(const gpuscope_call *, gpuscope_domain *);
    const char *wait_domain_call;
    /* Makes the runtime give up the freed memory that it keeps. */
    void (*trim)(const gpuscope_call *, gpuscope_domain *);
    gpuscope_capture (*capture_of)(const gpuscope_call *, gpuscope_queue *);
    void (*abandon_capture)(const gpuscope_call *, gpuscope_queue *);

} gpuscope_backend;

/* What must settle before a resource is released, in the order in which that is done. */
enum {
    NEED_QUIET = 1 << 0,   /* no gate of its domain is closed */
    NEED_FLUSH = 1 << 1,   /* the arena's own queues are flushed */
    NEED_DOMAIN = 1 << 2,  /* all work in its domain is done */
    NEED_PEERS = 1 << 3,   /* and that on the known queues of other domains */
    NEED_OWN = 1 << 4,     /* the work on the arena's own queues is done */
    NEED_LINEAGE = 1 << 5, /* and that on its ancestors' queues */
    NEED_HOME = 1 << 6,    /* the work on the queue that it names is done */
    NEED_JOIN = 1 << 7,    /* the queue that it names is ordered behind the arena's own queues */
    NEED_COUNT = 8,
    NEED_WAITS = NEED_DOMAIN | NEED_PEERS | NEED_OWN | NEED_LINEAGE | NEED_HOME
};

enum {
    KIND_DOMAIN = 1 << 0,       /* the record begins a gpuscope_domain */
    KIND_QUEUE = 1 << 1,        /* ... a gpuscope_queue */
    KIND_GATE = 1 << 2,         /* ... a gpuscope_gate */
    KIND_CHOICE = 1 << 3,       /* ... a gpuscope_choice */
    KIND_MEMORY = 1 << 4,       /* `size` counts in budgets and counters */
    KIND_RANGE = 1 << 5,        /* the handle is an address, and inner addresses find it too */
    KIND_ON_QUEUE = 1 << 6,     /* `queue` is set in place of `size` */
    KIND_SLOT = 1 << 7,         /* the handle's address identifies it */
    KIND_REPEATS = 1 << 8,      /* equal handles may be different resources, so only its arena finds it */
    KIND_OWN_CALL = 1 << 9,     /* only a lookup of this very kind finds it */
    KIND_CLEAN_UP = 1 << 10,    /* its release runs the user's code */
    KIND_BLOCKS = 1 << 11,      /* its release may block */
    KIND_SAFE_IN_USE = 1 << 12, /* the runtime allows its release under running work */
    KIND_HOST_TOUCHES = 1 << 13,
    KIND_CONFINABLE = 1 << 14,
    KIND_NO_DETACH = 1 << 15,
    KIND_FIRST = 1 << 16,   /* it is prepared before anything in the subtree ends */
    KIND_ON_HOST = 1 << 17, /* it takes none of the device's memory */
};

typedef struct {
    const char *name;
    const gpuscope_backend *backend;
    unsigned needs, traits;
    void (*release)(const gpuscope_call *, gpuscope_record *);

    /* The rest is optional. */
    bool (*retain)(const gpuscope_call *, void *handle);
    /* Gives up what the record itself holds. Follows `release`, and runs where that does not. */
    void (*forget)(const gpuscope_call *, gpuscope_record *);
    /* Runs once, before anything settles. */
    bool (*prepare)(const gpuscope_call *, gpuscope_record *);
    /* For gates: whether commands behind it can go on. `prepare` makes them. */
    bool (*is_set)(const gpuscope_record *);
} gpuscope_kind;

enum {
    RECORD_INDEXED = 1 << 0,
    RECORD_SECONDARY = 1 << 1, /* indexed under its owner, since the handle alone is taken */
    RECORD_RETAINED = 1 << 2,
    RECORD_FOREIGN = 1 << 3,  /* here only for the sake of what depends on it */
    RECORD_NOT_OURS = 1 << 4, /* not to be released: someone else does, or the device may still use it */
    RECORD_POOLED = 1 << 5,
    RECORD_BURDENED = 1 << 6, /* something that depends on it could not be released */
    RECORD_PREPARED = 1 << 7,
    RECORD_WAITS = 1 << 8,    /* needs NEED_DOMAIN, whatever its kind says */
    RECORD_CONFINED = 1 << 9, /* needs NEED_OWN in place of NEED_DOMAIN */
    RECORD_LABELLED = 1 << 10,
    RECORD_COUNTED = 1 << 11,
    RECORD_EXPOSED = 1 << 12,  /* counted in its domain's `exposed` */
    RECORD_PROXY = 1 << 13,    /* stands for the domain or queue that it needs, whose release does the work */
    RECORD_TROUBLED = 1 << 14, /* a failure was reported about it */
};

typedef struct {
    const char *site;
    char text[];
} gpuscope_tag;

/* One resource. It is released by whoever drops its last user, so it can outlive its arena. */
struct gpuscope_record {
    uint8_t cell;  /* 1 + its place in a slab, or 0 if it came from malloc */
    uint8_t level; /* log2 of the address range that it is indexed by */
    _Atomic uint16_t flags;
    _Atomic uint32_t users; /* its owner, and each record that needs it */
    gpuscope_list link;
    gpuscope_record *next_in_index;
    const gpuscope_kind *kind;
    void *handle;
    union {
        const char *site;
        gpuscope_tag *tag;   /* if labelled */
        uint64_t idle_since; /* on a shelf */
    };
    union {
        size_t size;
        gpuscope_queue *queue;
        void (*clean_up)(void *);
    };
    _Atomic(gpuscope_arena *) owner;
    _Atomic(gpuscope_record *) needs; /* this chain ends in the domain */
};

struct gpuscope_domain {
    gpuscope_record record;
    gpuscope_device *device;
    bool spans_devices; /* `device` is only the first */
    gpuscope_list queues, gates;
    atomic_size_t gate_count;
    atomic_size_t exposed;         /* resources that any known queue may be using */
    _Atomic uint64_t done, failed; /* as in a queue, for wait_domain */
    atomic_bool has_queued_frees;  /* since memory last ran out */
    atomic_bool unsafe;            /* no wait can prove it idle any more */
};

/* Something that commands wait for and only the host can set. */
typedef struct {
    gpuscope_record record;
    gpuscope_list in_domain;
} gpuscope_gate;

/* A choice of the device that an arena's constructors use. */
typedef struct {
    gpuscope_record record;
    int device, previous;
    uintptr_t thread;
    intptr_t before; /* the back end's note of what was current on that thread */
    bool superseded; /* a newer choice on the thread is in force, and will restore that instead */
    gpuscope_list in_world;
} gpuscope_choice;

typedef struct {
    gpuscope_shelf **shelves; /* sorted */
    size_t shelf_count, shelf_room;
    uint8_t hints[64]; /* where a shelf may be, by a hash of its capacity */
    size_t blocks_out;
    size_t in_use, idle, last_return; /* in bytes asked for */
    size_t peak;
    size_t published; /* the part of in_use that the device has been told of */
    uint64_t hits;
    uint64_t returned; /* when a block last came back */
    uint64_t spared;   /* the round of eviction that last passed it over */
    gpuscope_list in_device;
} gpuscope_pool;

/* Times are readings of one logical clock. Work enqueued by time t is complete once `done` exceeds t. */
struct gpuscope_queue {
    gpuscope_record record;
    uint64_t tag;
    gpuscope_domain *domain;
    bool out_of_order;
    atomic_bool gone;
    atomic_uint pins;
    _Atomic uint64_t done, flushed, failed;
    _Atomic uint64_t join_mark;
    _Atomic uint64_t active; /* when an arena last let go of it */

    gpuscope_mutex lock;
    gpuscope_list uses;
    gpuscope_pool pool;
    gpuscope_list fences;
    size_t fence_count, fenced_bytes;
    _Atomic uint64_t fenced, broken; /* when a fence was last set, and last broke */
    _Atomic uint64_t found_busy;
    atomic_uint slow_probes;
    size_t released, released_before; /* buffers released in use, since and before `throttled` */
    uint64_t throttled;

    gpuscope_record *spokesman; /* a hold on a queue that reports this one's captures as its own, or NULL */
    gpuscope_list in_domain, in_world, in_capturable;
};

typedef struct {
    atomic_bool loaded;
    const char *(*load)(void); /* returns the name of a missing function, or NULL */
} gpuscope_loader;

/* Loads a runtime, unless that has succeeded before. Returns as `load` does. */
GPUSCOPE_API_ const char *gpuscope_load_once(gpuscope_loader *loader);

/* Errors */

/* Whether the arena can record anything, and whether it also has not failed. */
GPUSCOPE_API_ bool gpuscope_usable(const gpuscope_call *call);
GPUSCOPE_API_ bool gpuscope_ready(const gpuscope_call *call);
/* Whether a forked child inherited the arena. Nothing may then reach a driver. */
GPUSCOPE_API_ bool gpuscope_is_inherited(const gpuscope_arena *arena);
GPUSCOPE_API_ gpuscope_status gpuscope_raise(const gpuscope_call *call, gpuscope_status status, int native,
                                             const char *format, ...) GPUSCOPE_PRINTF_(4, 5);
/* True if `error` is 0. Otherwise reports that what the format describes failed. */
GPUSCOPE_API_ bool gpuscope_check(const gpuscope_call *call, const gpuscope_backend *backend, int error,
                                  const char *format, ...) GPUSCOPE_PRINTF_(4, 5);

static inline bool succeeded(const gpuscope_call *call, const gpuscope_backend *backend, int error,
                             const char *what)
{
    return error == 0 || gpuscope_check(call, backend, error, "%s", what);
}

/* True unless `argument` is NULL. */
GPUSCOPE_API_ bool gpuscope_given(const gpuscope_call *call, const void *argument, const char *what);
/* Zeroed memory, or NULL and a failure. */
GPUSCOPE_API_ void *gpuscope_calloc(const gpuscope_call *call, size_t size);

/* Records */

typedef enum {
    OWN_CREATED,
    OWN_ADOPTED,
    OWN_RETAINED
} gpuscope_way;

typedef struct {
    const gpuscope_kind *kind;
    void *handle;
    gpuscope_way way;
    size_t size;
    gpuscope_queue *queue;   /* for KIND_ON_QUEUE */
    gpuscope_record *needs;  /* a hold, which is used up */
    gpuscope_record *record; /* for kinds with a larger record: from gpuscope_calloc, and used up */
    unsigned flags;
} gpuscope_resource;

/* Gives a resource to the call's arena, and returns its handle, or for a slot the slot. Returns NULL if it
 * had to be released at once, or was left alone because it has an owner already. */
GPUSCOPE_API_ void *gpuscope_own(const gpuscope_call *call, const gpuscope_resource *resource);
/* Whether an adopter should go on to describe and own the resource. If the arena cannot record anything, this
 * releases the resource at once. */
GPUSCOPE_API_ bool gpuscope_can_adopt(const gpuscope_call *call, const gpuscope_resource *resource);
/* The last resort: waits for every known queue that may use it, then releases it. */
GPUSCOPE_API_ void gpuscope_release_at_once(const gpuscope_call *call, const gpuscope_resource *resource);
/* A slot for when none can be allocated. The arena has only one, and empties it for each new user. */
GPUSCOPE_API_ void **gpuscope_spare_slot(const gpuscope_call *call, const gpuscope_kind *kind);

/* Finds the record of a handle, if it has the traits, or of the memory around an address. The hold keeps it
 * from being released. */
GPUSCOPE_API_ gpuscope_record *gpuscope_hold(const gpuscope_backend *backend, unsigned traits,
                                             const void *handle, uint64_t tag);
GPUSCOPE_API_ gpuscope_record *gpuscope_hold_around(const gpuscope_backend *backend, const void *address);
GPUSCOPE_API_ void gpuscope_let_go(const gpuscope_call *call, gpuscope_record *record);

/* Cheaper than an atomic update, for when the world's lock is held and no other thread is releasing the
 * record. */
static inline void set_flags(gpuscope_record *record, unsigned flags)
{
    atomic_store_explicit(&record->flags, (uint16_t)(record->flags | flags), memory_order_release);
}

static inline void clear_flags(gpuscope_record *record, unsigned flags)
{
    atomic_store_explicit(&record->flags, (uint16_t)(record->flags & ~flags), memory_order_release);
}

static inline gpuscope_record *hold_again(gpuscope_record *record)
{
    record->users++;
    return record;
}

static inline gpuscope_record *first_in_chain(gpuscope_record *record, unsigned trait)
{
    while (record && !(record->kind->traits & trait))
        record = record->needs;
    return record;
}

static inline gpuscope_domain *domain_of(gpuscope_record *record)
{
    return (gpuscope_domain *)first_in_chain(record, KIND_DOMAIN);
}

static inline gpuscope_queue *home_of(gpuscope_record *record)
{
    return record->kind->traits & KIND_ON_QUEUE ? record->queue
                                                : (gpuscope_queue *)first_in_chain(record, KIND_QUEUE);
}

typedef struct {
    const void *handle;
    const gpuscope_kind *kind; /* NULL: any that has no call of its own */
    const void *over;          /* if set, the handle of what it needs */
    bool optional;             /* finding none is no failure */
} gpuscope_query;

/* arena_release. With `prepare_only`, the release settles nothing. */
GPUSCOPE_API_ gpuscope_status gpuscope_release_match(const gpuscope_call *call, gpuscope_query query,
                                                     bool prepare_only);

/* Waits for the earlier users of the queue's scratch. Once it captures, no queue can be put behind them. */
GPUSCOPE_API_ void gpuscope_prepare_capture(const gpuscope_call *call, gpuscope_queue *queue);

/* Makes the children that a capture keeps last as long as `record`. */
GPUSCOPE_API_ gpuscope_status gpuscope_tie(const gpuscope_call *call, gpuscope_record *record);

/* Devices, domains and queues */

/* The counters and pools of a physical device. `lazy_capacity` is its memory, if the driver may promise more
 * than it has; else 0. */
GPUSCOPE_API_ gpuscope_device *gpuscope_device_for(const gpuscope_call *call, const gpuscope_backend *backend,
                                                   const void *id, const char *name, size_t lazy_capacity);

/* Each allocates `size` bytes for a foreign record that is not ours, has one hold and is not yet published. A
 * hold that it is given is used up. */
GPUSCOPE_API_ gpuscope_record *gpuscope_new_foreign(const gpuscope_call *call, size_t size,
                                                    const gpuscope_kind *kind, void *handle,
                                                    gpuscope_record *needs);
GPUSCOPE_API_ gpuscope_domain *gpuscope_new_domain(const gpuscope_call *call, size_t size,
                                                   const gpuscope_kind *kind, void *handle,
                                                   gpuscope_device *device);

GPUSCOPE_API_ gpuscope_queue *gpuscope_new_queue(const gpuscope_call *call, size_t size,
                                                 const gpuscope_kind *kind, gpuscope_queue_key key,
                                                 gpuscope_domain *domain);

/* Makes a new foreign record known, and returns a hold on it, or on its twin if another thread was first.
 * With `retain` it gets a reference of its own; if that fails, it is destroyed and the result is NULL. */
GPUSCOPE_API_ gpuscope_record *gpuscope_publish(const gpuscope_call *call, gpuscope_record *record,
                                                bool (*retain)(const gpuscope_call *, void *handle));
/* gpuscope_own for a domain or queue, which `reference->needs` holds unless that failed. If it has no
 * reference of its own yet, it gets this one, so that its release comes after all that depends on it. */
GPUSCOPE_API_ void *gpuscope_own_shared(const gpuscope_call *call, const gpuscope_resource *reference);

/* Visits the domain's known queues, with no lock held. */
GPUSCOPE_API_ void gpuscope_each_queue(const gpuscope_call *call, gpuscope_domain *domain,
                                       void (*visit)(const gpuscope_call *, gpuscope_queue *, void *data),
                                       void *data);

/* Makes the queue one of the arena's own, and keeps it known until the arena ends. Works on a failed arena.
 */
GPUSCOPE_API_ gpuscope_queue *gpuscope_borrow(const gpuscope_call *call, const gpuscope_backend *backend,
                                              gpuscope_queue_key key);
/* The same for the root above the arena. */
GPUSCOPE_API_ gpuscope_queue *
gpuscope_borrow_for_root(const gpuscope_call *call, const gpuscope_backend *backend, gpuscope_queue_key key);

/* The device that the arena or an ancestor chose, or -1. */
GPUSCOPE_API_ int gpuscope_chosen_device(const gpuscope_arena *arena);

/* Memory */

typedef struct {
    uint64_t words[4];
} gpuscope_shape;

typedef struct gpuscope_request gpuscope_request;

typedef struct {
    const gpuscope_kind *kind;
    const char *driver_call;
    /* The largest size that it can have, or 0 and a failure. `queue` is NULL if the call named none. */
    size_t (*limit)(const gpuscope_call *, gpuscope_domain *, gpuscope_queue *queue,
                    const gpuscope_request *);
    /* Returns the runtime's error without reporting it, since the core may make room and try again. */
    int (*create)(const gpuscope_call *, gpuscope_domain *, const gpuscope_request *, size_t size,
                  void **handle);
} gpuscope_allocator;

struct gpuscope_request {
    const gpuscope_allocator *allocator;
    size_t size;
    const gpuscope_shape *shape; /* scratch that is reused only for the same shape */
    const void *arguments;
    unsigned flags;
    bool is_view; /* of memory that is counted already */
};

/* a * b, or SIZE_MAX, which every limit refuses. */
static inline size_t saturated_product(size_t a, size_t b)
{
    return b > 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

/* A limit for memory that the host backs. */
static inline size_t host_memory_limit(void)
{
    return SIZE_MAX >> (sizeof(size_t) == 8 ? 24 : 1);
}

/* Makes plain memory in the domain of `needs`, a hold which is used up. */
GPUSCOPE_API_ void *gpuscope_allocate(const gpuscope_call *call, gpuscope_record *needs,
                                      gpuscope_queue *queue, const gpuscope_request *request);
/* Each takes a block from the queue's pool. The first does so only if the arena has the queue already and no
 * driver call is needed, and reports no failure. For the second, the arena must be ready. */
GPUSCOPE_API_ void *gpuscope_warm_scratch(const gpuscope_call *call, gpuscope_queue_key key,
                                          const gpuscope_request *request);
GPUSCOPE_API_ void *gpuscope_scratch(const gpuscope_call *call, gpuscope_queue_key key,
                                     const gpuscope_request *request);

#endif
