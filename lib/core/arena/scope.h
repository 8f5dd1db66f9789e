/* A scope is what stands behind an arena's handle. Each of its parts belongs to one file.
 *
 * Its lock covers its records, its failure and its uses. Children read their parent under the lock of their
 * thread's lane, so that threads which share a parent share no lock. What they read is changed under all
 * lanes. */
#ifndef GPUSCOPE_SCOPE_H
#define GPUSCOPE_SCOPE_H

#include "handle.h"
#include "records/record.h"
#include "survey.h"

typedef enum {
    SCOPE_LIVE,
    SCOPE_ENDING, /* one thread has it to itself, and needs no lock for its records */
    SCOPE_PENDING,
    SCOPE_ENDED
} gpuscope_state;

typedef struct {
    gpuscope_lock lock;
    _Atomic uintptr_t thread;
    gpuscope_list children;
    gpuscope_scope *spare; /* an ended child, whose memory and cells the next one takes */
} gpuscope_lane;

typedef struct gpuscope_lanes gpuscope_lanes;
typedef struct gpuscope_meter gpuscope_meter;

/* What a scope's descendants must know of it. */
enum {
    MARK_NAMES = 1 << 0, /* it has named a queue that no ancestor has */
    MARK_LENDS = 1 << 1, /* it has taken scratch */
    MARK_RELIES = 1 << 2 /* it has held something whose release waits for its own queues */
};

typedef struct {
    gpuscope_lane lane; /* its lock is the scope's */
    _Atomic(gpuscope_lanes *) lanes;
    gpuscope_scope *parent, *root;
    gpuscope_lane *home;
    gpuscope_list sibling;
    uint64_t begun; /* orders the children of different lanes */
    unsigned depth;
    atomic_uint pins, holders, marks;
    atomic_bool has_had_children;
    atomic_int setting;

    /* Derived from the ancestors, so that no call has to climb to the root. */
    _Atomic(gpuscope_scope *) namer, lender; /* the nearest with each mark */
    atomic_bool is_under_relier;
    atomic_int inherited_setting;
} gpuscope_branch;

typedef struct {
    gpuscope_handler *handler;
    void *handler_data;
    size_t pending_limit;
    unsigned flags;
} gpuscope_settings;

typedef struct {
    gpuscope_status status;
    int native;
    const gpuscope_backend *runtime; /* whose code `native` is, or NULL. It may have been unloaded. */
} gpuscope_cause;

typedef struct {
    _Atomic gpuscope_status status;
    gpuscope_cause cause;
    char *message;
    gpuscope_cause unreturned, unreturned_by_children; /* the first that no end has returned to a caller */
    bool is_inherited;
    atomic_bool missed_a_try;
} gpuscope_failure;

typedef struct {
    gpuscope_table table;
    gpuscope_list all; /* those with USE_SCRATCH come first */
    gpuscope_list named;
    size_t count_to_prune, unpassed;
    uint64_t version;
    _Atomic uint64_t pulled;
    _Atomic uintptr_t thread; /* that last passed it a queue */
    _Atomic uint64_t passers; /* a bit for each that has */
    bool is_partial;          /* one could not be recorded, so every known queue counts */
    atomic_bool took_settled; /* scratch that no earlier work could be using */
} gpuscope_uses;

/* References to queues. Without memory for more, it stands for every known queue. */
typedef struct {
    size_t count, room;
    gpuscope_queue **many, *few[4];
    bool is_all;
} gpuscope_queue_set;

typedef struct {
    gpuscope_list children, kept_children;
    size_t weight_of_children; /* of the first */
    atomic_size_t count_of_children;

    gpuscope_queue *capturer; /* a reference to the queue whose capture last kept a child */
    unsigned capture;         /* its `captures` then */

    gpuscope_list in_parent, in_process;
    uint64_t since; /* when it ended: 0 until then, and NEVER if it is kept for a graph */
    size_t weight;
    bool runs_clean_ups, blocks;
    bool waits_again;           /* after a clean-up */
    gpuscope_queue_set awaited; /* beside its own queues */
} gpuscope_pending;

/* The last move's destination, which has the queues already. */
typedef struct {
    const gpuscope_arena *to;
    uint64_t version;
    unsigned needs;
    gpuscope_record *borrows; /* a record of the scope's that holds its borrowed queues, or NULL */
} gpuscope_route;

enum {
    RECENT_LOTS = 4
};

struct gpuscope_scope {
    gpuscope_slot *slot;
    gpuscope_spares spares;
    void *cells_to_unfold[2];
    struct {
        gpuscope_known_queue *home; /* a reference to the only queue around a child of `parent`, or NULL */
        const gpuscope_arena *parent;
        uint64_t version;
        bool was_alone;
    } last_fold;
    bool ended_blank; /* so little of it has to be renewed */
    gpuscope_branch tree;
    _Atomic gpuscope_state state;
    _Atomic uintptr_t ender;
    gpuscope_list records;
    gpuscope_lot *lots[RECENT_LOTS]; /* that blocks can be added to, the latest first. Any may be NULL. */
    atomic_bool is_folded;
    atomic_bool releases_at_cursor; /* a hint: its ticket may allow that */
    atomic_bool outlives_claim;     /* a reset or a release has claimed it, and not an end */
    bool has_objects;               /* while it is folded */
    bool folded_alone;              /* no other queue is around it, on any thread */

    uint64_t folded_on; /* the version of its queues then */

    size_t unindexed; /* clean-ups are indexed at the first lookup */
    gpuscope_settings settings;
    gpuscope_failure failure;
    gpuscope_uses uses;
    _Atomic(gpuscope_meter *) meter; /* the nearest budget, its own included */
    gpuscope_pending pending;
    gpuscope_route route;
    atomic_size_t carried; /* for a root: buffers released in use, on queues that are no longer known */

    const char *site, *name;
    char *label;
    void *trace;
    size_t traced_bytes;
    const gpuscope_kind *spare_slot_kind;
    void *spare_slot;
    void (*after_root)(void);
};

/* These two also hold while it is being completed. */
static inline bool is_kept(const gpuscope_scope *scope)
{
    return scope->pending.since == NEVER;
}

static inline bool is_fenced(const gpuscope_scope *scope)
{
    return scope->pending.since != 0 && !is_kept(scope);
}

static inline gpuscope_call call_on(const gpuscope_call *call, const gpuscope_scope *scope)
{
    return (gpuscope_call){call->site, call->name, handle_in(scope->slot), call->backend, NULL, NULL};
}

/* fold.c. Closes its cursor too. */
void gpuscope_unfold(gpuscope_scope *scope);

/* Leaves it folded. */
static inline void lock_folded(gpuscope_scope *scope)
{
    lock(&scope->tree.lane.lock, RANK_TREE);
}

static inline void lock_scope(gpuscope_scope *scope)
{
    lock_folded(scope);
    if (scope->slot->pool)
        gpuscope_unfold(scope);
}

static inline void unfold(gpuscope_scope *scope)
{
    lock_scope(scope);
    unlock(&scope->tree.lane.lock);
}

/* The scope is locked. */
static inline void set_ending(gpuscope_scope *scope)
{
    PUBLISH(scope->ender, this_thread());
    PUBLISH(scope->state, SCOPE_ENDING);
}

/* Whether its end has nothing to do, unless it has children. The scope is locked or claimed. */
static inline bool is_blank(const gpuscope_scope *scope)
{
    const gpuscope_failure *failure = &scope->failure;
    return list_empty(&scope->records) && scope->uses.version == 0 && failure->status == GPUSCOPE_OK &&
           failure->unreturned.status == GPUSCOPE_OK && !failure->missed_a_try && !scope->meter &&
           !scope->trace && !scope->spare_slot && !scope->pending.capturer && !scope->uses.is_partial &&
           !scope->label;
}

static inline void unlock_scope(gpuscope_scope *scope)
{
    unlock(&scope->tree.lane.lock);
}

static inline void lock_both(gpuscope_scope *scope)
{
    lock_records();
    lock_scope(scope);
}

static inline void unlock_both(gpuscope_scope *scope)
{
    unlock_scope(scope);
    gpuscope_unlock_records();
}

/* tree.c */

/* NULL without memory. Only an ARENA_SCOPE has a name. */
gpuscope_scope *gpuscope_new_scope(gpuscope_scope *parent, const char *site, const char *name);
/* Takes an empty scope out of the tree. */
void gpuscope_remove_scope(gpuscope_scope *scope);
void gpuscope_drop_scope(gpuscope_scope *scope);
/* Locks the lane of this thread, and returns it. */
gpuscope_lane *gpuscope_lock_lane(gpuscope_scope *scope);
void gpuscope_lock_lanes(gpuscope_scope *scope);
void gpuscope_unlock_lanes(gpuscope_scope *scope);
/* Walks the tree under `top`, parents first, keeping `at` from going. Call it until it returns NULL. */
gpuscope_scope *gpuscope_walk(gpuscope_scope *top, gpuscope_scope *at, bool descend);
/* Whether the caller is a clean-up of a descendant. */
bool gpuscope_is_ending_under(gpuscope_scope *top, bool also_under_pending);
/* Claims a live scope for this thread to end. */
bool gpuscope_claim(gpuscope_scope *scope);
/* Claims the newest live child. With none, `*ender` gets a thread that is ending a child, or 0. */
gpuscope_scope *gpuscope_claim_newest(gpuscope_scope *parent, uintptr_t *ender);
/* Tells the descendants of new marks, or of a new setting. */
void gpuscope_refresh(gpuscope_scope *top);
gpuscope_settings gpuscope_settings_of(gpuscope_scope *scope);

static inline bool is_ending_here(const gpuscope_scope *scope)
{
    return scope->state == SCOPE_ENDING && scope->ender == this_thread();
}

static inline void mark(gpuscope_scope *scope, unsigned marks)
{
    if ((scope->tree.marks & marks) == marks)
        return;
    scope->tree.marks |= marks;
    if (scope->tree.has_had_children)
        gpuscope_refresh(scope);
}

static inline bool relies(const gpuscope_scope *scope)
{
    return scope->tree.marks & MARK_RELIES || scope->tree.is_under_relier;
}

/* error.c */

void gpuscope_print_failure(gpuscope_status status, int native_error, const char *message, void *data);
bool gpuscope_ready(const gpuscope_call *call);
bool gpuscope_check(const gpuscope_call *call, const gpuscope_backend *backend, int error, const char *format,
                    ...) GPUSCOPE_PRINTF_(4, 5);
bool gpuscope_tried(const gpuscope_call *call, long long code, const char *text);
gpuscope_cause gpuscope_cause_of(gpuscope_scope *scope);
/* Reports that a record is not released. */
void gpuscope_left_alone(const gpuscope_call *call, gpuscope_record *record);
/* Reports that a child could not be begun, without failing the parent. */
void gpuscope_orphan_failure(const gpuscope_call *call, gpuscope_scope *parent);
void gpuscope_inherit_failure(gpuscope_scope *child, gpuscope_scope *parent);
void gpuscope_add_to_message(gpuscope_scope *scope, const char *note);
/* Returns what an end does, and forgets it. An inherited failure counts only `for_caller`. */
gpuscope_cause gpuscope_take_unreturned(gpuscope_scope *scope, bool for_caller);
void gpuscope_leave_unreturned(gpuscope_scope *parent, gpuscope_cause cause);

/* The call's scope, or NULL and a failure. */
static inline gpuscope_scope *enter(const gpuscope_call *call)
{
    gpuscope_scope *scope = find_scope(call->arena);
    if (!scope)
        gpuscope_usable(call);
    return scope;
}

/* budget.c */

/* Counts bytes against the budgets over a scope. Returns the one that refused them, or NULL. */
gpuscope_meter *gpuscope_charge(gpuscope_scope *scope, size_t bytes, bool force);
void gpuscope_refund(gpuscope_scope *scope, size_t bytes);
gpuscope_status gpuscope_over_budget(const gpuscope_call *call, gpuscope_meter *meter, size_t bytes);
bool gpuscope_could_fit(gpuscope_meter *meter, size_t bytes);
bool gpuscope_is_under(const gpuscope_scope *scope, const gpuscope_meter *meter);
void gpuscope_close_meter(gpuscope_scope *scope);

#endif
