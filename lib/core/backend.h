/* What a back end gives to the core, and what it gets. Private to the libraries of one release.
 *
 * A domain is where memory is valid and queues can wait for each other: a context. No hook is called with a
 * lock held. Hooks report their own failures, through the call. */
#ifndef GPUSCOPE_BACKEND_H
#define GPUSCOPE_BACKEND_H

#include <gpuscope/core.h>

/* One resource. A hold on it keeps it from being released. */
typedef struct gpuscope_record gpuscope_record;
typedef struct gpuscope_backend gpuscope_backend;

/* The public call being served: whom to blame for a failure. The rest is the core's. */
typedef struct {
    const char *site;
    const char *name;
    gpuscope_arena *arena;
    const gpuscope_backend *backend; /* whose call it is, or NULL */
    gpuscope_record *subject;        /* what is being released, if anything */
    void *outcome;
} gpuscope_call;

/* Each library defines BACKEND. */
#define GPUSCOPE_CALL(name) (&(const gpuscope_call){site, name, arena, BACKEND, NULL, NULL})

/* Runtimes */

typedef enum {
    FENCE_PASSED,
    FENCE_AHEAD,
    FENCE_BROKEN /* it proves nothing, and only a wait for the whole queue can */
} gpuscope_progress;

typedef enum {
    CAPTURE_NONE,
    CAPTURE_NEARBY,      /* not its own, but that of a queue that it answers for */
    CAPTURE_INVALIDATED, /* it will give no graph, and may be over, but its queue takes no work and no wait */
    CAPTURE_ACTIVE
} gpuscope_capture;

/* Queues whose handle does not identify them, such as one per thread, differ in their tag. */
typedef struct {
    void *handle;
    uint64_t tag;
} gpuscope_queue_key;

/* A back end's state for a domain or a queue begins with this, which the core fills in. Hooks are given that
 * state, as `domain` and `queue`. */
typedef struct {
    gpuscope_record *record;
    void *handle;
} gpuscope_identity;

struct gpuscope_backend {
    bool has_peers; /* queues of one domain can use another's memory, and wait for its fences */
    gpuscope_status (*status_of)(int error);
    /* The runtime's nearest code for a failure that no driver gave. `missing` names a NULL argument, or is
     * NULL. */
    int (*code_of)(gpuscope_status, const char *missing);
    const char *(*error_name)(int error);
    /* Opens a queue that no arena knows yet, and returns the hold. */
    gpuscope_record *(*meet_queue)(const gpuscope_call *, gpuscope_queue_key);
    /* `after_termination`: a command may have ended abnormally since the last wait. */
    bool (*finish)(const gpuscope_call *, void *queue, bool after_termination);
    /* A point behind all work on the queue so far, or NULL. */
    void *(*fence)(const gpuscope_call *, void *queue);
    gpuscope_progress (*poll)(const gpuscope_call *, void *queue, void *fence, bool block);
    void (*drop_fence)(const gpuscope_call *, void *queue, void *fence);
    /* Holds later work back until the fence passes; without one, until the queue's earlier work is done. */
    bool (*order)(const gpuscope_call *, void *queue, void *fence);

    /* The rest is optional. */
    bool (*flush)(const gpuscope_call *, void *queue);
    /* Whether all of its work is surely done, if asking costs less than a fence. Reports nothing. */
    bool (*is_idle)(const gpuscope_call *, void *queue);
    /* Waits for the whole device. FENCE_AHEAD, which is no failure, means that a capture is in the way. */
    gpuscope_progress (*finish_domain)(const gpuscope_call *, void *domain);
    /* Makes the runtime give up the freed memory that it keeps. True if more may come up in a moment. */
    bool (*trim)(const gpuscope_call *, void *domain);
    gpuscope_capture (*capture_of)(const gpuscope_call *, void *queue);
    void (*abandon_capture)(const gpuscope_call *, void *queue);
    /* Whether only another thread can name the queue. No other hook but drop_fence is then called for it. */
    bool (*is_elsewhere)(const void *queue);
    bool (*is_set)(void *user_event);
    /* For a queue of the domain, as this thread names it. Makes no driver call, and runs under a lock. */
    gpuscope_queue_key (*key_of)(const void *domain, void *queue);
};

/* Kinds */

/* What comes before a resource is released. */
enum {
    NEED_FLUSH = 1 << 0, /* a flush of the arena's own queues */
    NEED_DEVICE =
        1 << 1,        /* a wait for its device; beside a capture NEED_OWN | NEED_AROUND, and it is pending */
    NEED_OWN = 1 << 2, /* a wait for the arena's own queues */
    NEED_AROUND = 1 << 3, /* ... for a fence on the queues around the arena */
    NEED_EVERY = 1 << 4,  /* ... for a fence on every known queue that is not capturing */
    NEED_HOME = 1 << 5,   /* ... for the queue that it names */
    NEED_JOIN = 1 << 6,   /* the queue that it names is ordered behind the arena's own */
    NEED_IDLE = 1 << 7,   /* no wait: it is pending until every known queue has passed a fence */
    NEED_QUIET = 1 << 8,  /* the same, but only while a user event of its domain is unset */
    NEED_WAITS = NEED_DEVICE | NEED_OWN | NEED_AROUND | NEED_EVERY | NEED_HOME
};

enum {
    KIND_DOMAIN = 1 << 0,        /* only for open_domain */
    KIND_QUEUE = 1 << 1,         /* only for open_queue */
    KIND_USER_EVENT = 1 << 2,    /* commands wait for it, and only the host can set it. `prepare` does. */
    KIND_SETTING = 1 << 3,       /* `size` is the arena's setting, until it ends in any way */
    KIND_MEMORY = 1 << 4,        /* `size` counts in budgets and counters, and a tie holds it */
    KIND_RANGE = 1 << 5,         /* the handle is an address, and inner addresses find it too */
    KIND_ON_QUEUE = 1 << 6,      /* it has a `queue` and no `size` */
    KIND_SLOT = 1 << 7,          /* the handle's address identifies it */
    KIND_REPEATS = 1 << 8,       /* equal handles may be different resources, so only its arena finds it */
    KIND_OWN_CALL = 1 << 9,      /* only a lookup of this very kind finds it */
    KIND_CLEAN_UP = 1 << 10,     /* its release runs the user's code */
    KIND_BLOCKS = 1 << 11,       /* its release may block */
    KIND_SAFE_IN_USE = 1 << 12,  /* the runtime allows its release under running work */
    KIND_HOST_TOUCHES = 1 << 13, /* scratch that is handed out only when its work is done */
    KIND_CONFINABLE = 1 << 14,   /* GPUSCOPE_CONFINE_SVM leaves it NEED_OWN for NEED_IDLE and NEED_EVERY */
    KIND_NO_DETACH = 1 << 15,
    KIND_FIRST = 1 << 16,      /* it is prepared before anything in the subtree ends */
    KIND_ON_HOST = 1 << 17,    /* it takes none of the device's memory */
    KIND_IN_PROGRAM = 1 << 18, /* it points into the program's memory, so it is never left pending */
    KIND_CODE = 1 << 19,       /* a tie holds it, though it is not memory */
    KIND_GRAPH = 1 << 20,      /* it can be tied to. It can go after what it `needs`. */
    KIND_CUSTOM = 1 << 21,     /* the program gave its release */
};

typedef struct gpuscope_kind gpuscope_kind;

/* A record, as a back end sees it. */
typedef struct {
    const gpuscope_kind *kind;
    void *handle;
    size_t size;
    void *state;     /* the back end's, of a domain, a queue or a resource that brought one */
    void *domain;    /* the state of its domain, or NULL */
    void *queue;     /* the state of the queue that it names or needs, or NULL */
    void *under;     /* the handle of what it needs, or NULL */
    bool is_foreign; /* no arena was given a reference to it */
} gpuscope_object;

struct gpuscope_kind {
    const char *name;
    const gpuscope_backend *backend;
    unsigned needs, traits;
    void (*release)(const gpuscope_call *, const gpuscope_object *);

    /* The rest is optional. */
    bool (*retain)(const gpuscope_call *, void *handle);
    /* The driver's count of references, or 0 if it cannot tell. Reports nothing. */
    unsigned (*count)(void *handle);
    /* Gives up what its state holds. Follows `release`, and runs where that does not. */
    void (*forget)(const gpuscope_call *, const gpuscope_object *);
    /* Runs once, before any wait. */
    bool (*prepare)(const gpuscope_call *, const gpuscope_object *);
};

/* Resources */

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
    gpuscope_record *queue; /* for KIND_ON_QUEUE: a hold, which is used up */
    gpuscope_record *needs; /* a hold, which is used up. The chain of needs ends in the domain. */
    void *state;            /* from core.calloc, and used up */
} gpuscope_resource;

/* A resource of a kind that the program describes. */
typedef struct {
    uintptr_t handle;
    gpuscope_destroyer_ destroy;
    const char *text; /* of `destroy` */
    gpuscope_own_options options;
    void *context;                                                   /* for a `destroy` that takes one */
    void (*release)(const gpuscope_call *, const gpuscope_object *); /* if set, it calls core.run_destroy */
} gpuscope_custom;

/* A domain or queue to open. */
typedef struct {
    const gpuscope_kind *kind;
    gpuscope_queue_key key;
    const void *state; /* is copied */
    size_t state_size;
    /* Gets it a reference of its own. With neither, it expects that of a later own_shared. */
    bool (*retain)(const gpuscope_call *, void *handle);
    bool has_reference;
} gpuscope_opening;

typedef struct {
    const void *device; /* any value that is the same for all domains of one physical device */
    const char *device_name;
    size_t lazy_capacity; /* the device's memory, if the driver may promise more than it has; else 0 */
    bool spans_devices;
    bool flush_blocks; /* so it can hang behind a user event */
} gpuscope_domain_facts;

typedef struct {
    bool out_of_order;
    bool is_answered_for;    /* another known queue gives CAPTURE_NEARBY while this one captures */
    bool release_hides_work; /* from the program's own wait, so a borrowed one is released only when idle */
} gpuscope_queue_facts;

typedef struct {
    const void *handle;
    const gpuscope_kind *kind; /* NULL: any that has no call of its own */
    const void *over;          /* if set, the handle of what it needs */
    bool optional;             /* finding none is no failure */
    bool only_prepare;         /* the release waits for nothing */
} gpuscope_query;

/* Memory */

typedef struct {
    uint64_t words[4];
} gpuscope_shape;

typedef struct gpuscope_request gpuscope_request;

/* What the core must know to carve blocks from slabs. */
typedef struct {
    size_t alignment;  /* a power of two, or 0 if blocks must stay whole */
    size_t bytes;      /* that the device has for this process */
    bool are_all_free; /* or else what arenas have is among them */
    bool is_quick;     /* to allocate, as memory is that the host need not back */
} gpuscope_room;

typedef struct {
    const gpuscope_kind *kind;
    const char *driver_call;
    /* The largest size that it can have, or 0 and a failure. `queue` is NULL if the call named none. */
    size_t (*limit)(const gpuscope_call *, void *domain, void *queue, const gpuscope_request *);
    /* Returns the runtime's error without reporting it, since the core may make room and try again. */
    int (*create)(const gpuscope_call *, void *domain, const gpuscope_request *, size_t size, void **handle);
    /* For scratch that is addressed by pointer. NULL is never carved. */
    gpuscope_room (*room)(const gpuscope_call *, void *domain);
    /* The runtime's code for a size that it refuses. Without one, 0 bytes give NULL and no failure. */
    int size_error;
} gpuscope_allocator;

struct gpuscope_request {
    const gpuscope_allocator *allocator;
    size_t size;
    const gpuscope_shape *shape; /* scratch that is reused only for the same shape */
    const void *arguments;
    bool is_view; /* of memory that is counted already */
};

/* A public call for scratch, apart from its shortest way. */
typedef struct {
    const gpuscope_kind *kind;
    void *(*otherwise)(const char *site, gpuscope_arena *, void *queue, size_t size);
} gpuscope_shortcut;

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

/* The core */

typedef void gpuscope_symbol(void);
typedef void gpuscope_queue_visitor(const gpuscope_call *, void *queue, void *data);

typedef struct {
    /* Whether the arena can record anything, and whether it also has not failed. */
    bool (*usable)(const gpuscope_call *);
    bool (*ready)(const gpuscope_call *);
    /* `usable`, but it reports nothing. */
    bool (*is_live)(const gpuscope_arena *);
    /* Whether a forked child inherited the arena. Nothing may then reach a driver. */
    bool (*is_inherited)(const gpuscope_arena *);
    /* A `native` of 0 stands for the code_of the call's back end. */
    gpuscope_status (*raise)(const gpuscope_call *, gpuscope_status, int native, const char *format, ...)
        GPUSCOPE_PRINTF_(4, 5);
    /* True if `error` is 0. Otherwise reports that what the format describes failed. */
    bool (*check)(const gpuscope_call *, const gpuscope_backend *, int error, const char *format, ...)
        GPUSCOPE_PRINTF_(4, 5);
    /* The end of a `*_try` macro. A call with no back end has another library's code. */
    bool (*tried)(const gpuscope_call *, long long code, const char *text);
    /* arena_end, with the result as a code of the call's runtime. */
    int (*end)(const gpuscope_call *);
    /* True unless `argument` is NULL. */
    bool (*given)(const gpuscope_call *, const void *argument, const char *what);
    /* Zeroed memory, or NULL and a failure. */
    void *(*calloc)(const gpuscope_call *, size_t size);

    /* Gives a resource to the call's arena, and returns its handle, or for a slot the slot. Returns NULL if
     * it had to be released at once, or was left alone because it has an owner already. */
    void *(*own)(const gpuscope_call *, const gpuscope_resource *);
    /* `own` for a reference to a domain or queue, which `needs` holds unless that failed. If that has no
     * reference of its own yet, it gets this one, so that its release comes after all that depends on it. */
    void *(*own_shared)(const gpuscope_call *, const gpuscope_resource *);
    /* arena_own. `domain` is a hold, which is used up, or NULL. */
    void *(*own_custom)(const gpuscope_call *, const gpuscope_custom *, gpuscope_record *domain);
    /* Calls a custom resource's destroy function, and is true on success. */
    bool (*run_destroy)(const gpuscope_call *, const gpuscope_object *);
    /* Whether an adopter should go on to describe and own the resource. If the arena cannot record anything,
     * this releases the resource at once. */
    bool (*can_adopt)(const gpuscope_call *, const gpuscope_resource *);
    /* The last resort: waits for every known queue that may use it, then releases it. */
    void (*release_at_once)(const gpuscope_call *, const gpuscope_resource *);
    /* A slot for when none can be allocated. The arena has only one, and empties it for each new user. */
    void **(*spare_slot)(const gpuscope_call *, const gpuscope_kind *);
    /* arena_release. */
    gpuscope_status (*release)(const gpuscope_call *, gpuscope_query);
    /* arena_hip_tie, for a record of KIND_GRAPH. */
    gpuscope_status (*tie)(const gpuscope_call *, gpuscope_record *graph);
    /* The newest setting of the arena, or else of its nearest ancestor that has one, or -1. */
    int (*setting)(const gpuscope_arena *);

    /* Each returns a hold or NULL: on the record of a handle if it has the traits, or on the memory around an
     * address. */
    gpuscope_record *(*hold)(const gpuscope_backend *, unsigned traits, const void *handle, uint64_t tag);
    gpuscope_record *(*hold_around)(const gpuscope_backend *, const void *address);
    gpuscope_record *(*hold_again)(gpuscope_record *);
    /* Takes NULL too. */
    void (*let_go)(const gpuscope_call *, gpuscope_record *);
    /* For an object of scratch that an arena has. It is released when it would go back to the pool. */
    void (*never_reuse)(const gpuscope_backend *, const void *handle);
    /* All zero for NULL. */
    gpuscope_object (*describe)(gpuscope_record *);

    /* Each makes something known that no arena owns, and returns a hold on it, or on its twin if another
     * thread was first, or NULL. A hold that it is given is used up. If it fails or finds a twin, the state
     * is forgotten, and a reference that it got or was given is released. */
    gpuscope_record *(*open_domain)(const gpuscope_call *, const gpuscope_opening *, gpuscope_domain_facts);
    gpuscope_record *(*open_queue)(const gpuscope_call *, const gpuscope_opening *, gpuscope_queue_facts,
                                   gpuscope_record *domain);
    /* This one retains the handle by its kind. */
    gpuscope_record *(*open_foreign)(const gpuscope_call *, const gpuscope_kind *, void *handle,
                                     gpuscope_record *needs);

    /* Makes the queue one of the arena's own, keeps it known until the arena ends, and returns its state.
     * Works on a failed arena. */
    void *(*borrow)(const gpuscope_call *, const gpuscope_backend *, gpuscope_queue_key);
    /* The same for a queue that the root takes by itself. It is around every arena, except for scratch. */
    void *(*borrow_for_root)(const gpuscope_call *, const gpuscope_backend *, gpuscope_queue_key);
    /* Visits the known queues that can use the domain's memory, and that this thread can name. */
    void (*each_queue)(const gpuscope_call *, gpuscope_record *domain, gpuscope_queue_visitor *, void *data);
    bool (*has_unset_user_event)(gpuscope_record *domain);
    /* Waits for the earlier users of the queue's scratch. Once it captures, no queue can be put behind them.
     */
    void (*prepare_capture)(const gpuscope_call *, gpuscope_record *queue);

    /* Makes plain memory in the domain of `needs`, a hold which is used up. `queue` is a state or NULL. */
    void *(*allocate)(const gpuscope_call *, gpuscope_record *needs, void *queue, const gpuscope_request *);
    /* These two serve an arena whose last call took a block of that kind from the queue with that handle. The
     * first is for what may be carved, and the second needs no size with a shape. They report no failure. */
    void *(*next_block)(const char *site, gpuscope_arena *, void *queue, size_t size,
                        const gpuscope_shortcut *);
    void *(*next_object)(const char *site, gpuscope_arena *, void *queue, size_t size, const gpuscope_kind *,
                         const gpuscope_shape *);
    /* Each takes a block from the queue's pool. The first does so only if the arena knows the queue already
     * and no driver call is needed, and reports no failure. For the second, the arena must be ready. */
    void *(*warm_scratch)(const gpuscope_call *, gpuscope_queue_key, const gpuscope_request *);
    void *(*scratch)(const gpuscope_call *, gpuscope_queue_key, const gpuscope_request *);

    /* One lock for all back ends, which a fork resets. No driver or core call is made under it. `lock`
     * returns a number that changes in a forked child. */
    unsigned (*lock)(void);
    void (*unlock)(void);
    /* Runs `load` on one thread at a time, until it has once returned NULL and so set `*loaded`. */
    const char *(*load_once)(_Atomic bool *loaded, const char *(*load)(void));
    /* A function of a library that stays loaded for good: drivers do not survive being unloaded. */
    gpuscope_symbol *(*load_symbol)(const char *library, const char *name);
    uintptr_t (*this_thread)(void);
    uint64_t (*nanoseconds)(void);
    /* Lets other threads run, and sleeps once `*rounds` shows that yielding is not enough. */
    void (*pause)(unsigned *rounds);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void (*aligned_free)(void *memory);
} gpuscope_core;

/* The one private name that the core's library exports. */
GPUSCOPE_API_ extern const gpuscope_core gpuscope_core_;

#endif
