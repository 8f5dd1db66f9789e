/* What the files of the core share.
 *
 * Locks are taken in this order: the world's, a parent's, its child's, a queue's, the slabs'. None is held
 * across a wait or a callback. A warm scope never takes the world's. */
#ifndef GPUSCOPE_PRIVATE_CORE_H
#define GPUSCOPE_PRIVATE_CORE_H

#include "backend.h"

/* The process's state. It holds no memory while there is no root. */
typedef struct {
    /* Read by every scope, and written only off the fast path. */
    _Atomic uint64_t clock;
    atomic_size_t first_count; /* records of KIND_FIRST */
    unsigned generation;       /* counts forks */
    bool pooling;
    bool tracing;

    _Alignas(128) gpuscope_mutex lock;
    gpuscope_list roots, pending, queues, devices, choices;
    gpuscope_list capturable; /* the queues to ask whether any at all is capturing */
} gpuscope_world;

extern gpuscope_world gpuscope_the_world;
#define world gpuscope_the_world

typedef enum {
    ARENA_LIVE,
    ARENA_ENDING,  /* one thread has it to itself, and needs no lock for its records */
    ARENA_PENDING, /* in its parent's and the world's pending lists */
    ARENA_NESTED,  /* pending, as part of a pending parent */
    ARENA_ENDED    /* only an ARENA_SCOPE still points at it */
} gpuscope_state;

typedef struct {
    gpuscope_handler *handler;
    void *handler_data;
    size_t pending_limit;
    unsigned flags;
} gpuscope_settings;

struct gpuscope_arena {
    gpuscope_mutex lock;
    unsigned generation;
    _Atomic gpuscope_state state;
    _Atomic gpuscope_status status;
    atomic_bool closed; /* its end has returned */
    bool is_fragment;   /* a part of its parent that ends early, and shares the parent's queues */

    bool needs_patience;
    bool is_kept;       /* a graph may use its contents */
    atomic_bool unsafe; /* one of its queues went whose work could not be waited for */

    gpuscope_list records;
    atomic_bool relies; /* it has held something whose release waits for its own queues */
    size_t unindexed;   /* clean-ups are indexed at the first lookup */
    size_t bytes;
    gpuscope_list spare_cells;
    size_t spare_count;

    gpuscope_list uses;   /* its own queues */
    gpuscope_list direct; /* those that it named itself, and no ancestor did */
    gpuscope_list guests; /* foreign queues that ended children left work on */
    size_t use_count;
    _Atomic uint64_t lent_until; /* earlier users of its scratch queued their work by then */
    atomic_size_t carried;       /* for a root: buffers released in use, on queues that are no longer known */

    gpuscope_arena *parent;
    gpuscope_list sibling, children;
    unsigned pins; /* under the parent's lock */
    atomic_uint holders;
    _Atomic uintptr_t ender;

    /* Derived from the ancestors, so that no call has to climb to the root. */
    _Atomic(gpuscope_arena *) root;
    _Atomic(gpuscope_arena *) above; /* the nearest with direct queues */
    _Atomic(gpuscope_arena *) meter; /* the nearest with a budget, itself included */
    atomic_int device;
    int own_device;
    gpuscope_settings settings;

    gpuscope_arena *outer_meter;
    atomic_size_t budget, metered;

    int native_error;
    char *message;
    gpuscope_status untold, untold_by_children; /* the first failures that no caller was returned */

    gpuscope_list pending, kept;
    size_t pending_count, pending_bytes;
    gpuscope_list in_parent, in_world; /* while pending */
    size_t weight;                     /* what it adds to its parent's pending_bytes */
    uint64_t since;                    /* when it ended, or UINT64_MAX while a graph may still be launched */
    uint64_t shelved_by;               /* the attempt that last found it not ready */
    unsigned children_verdict;

    const char *site, *name;
    char *label;
    const gpuscope_kind *spare_slot_kind;
    void *spare_slot;
    gpuscope_list in_trace;
    uint64_t trace_start;
    size_t trace_bytes;
    uintptr_t trace_thread;
};

/* That a queue is one of an arena's own. A parent has a use for each use of a child. */
typedef struct {
    uint8_t cell;

    bool covered;      /* it or an ancestor's use is in a `direct` list */
    atomic_bool lent;  /* the arena has scratch that earlier work on the queue may still use */
    atomic_bool ready; /* the ancestors have it too */
    uint32_t holds;    /* records of the arena that keep the queue known */
    gpuscope_list in_arena, in_direct, in_queue;
    gpuscope_arena *arena;
    gpuscope_queue *queue;
    uint64_t synced; /* the arena's other queues are ordered behind this queue as of then */
} gpuscope_use;

struct gpuscope_device {
    gpuscope_list in_world;
    const gpuscope_backend *backend;
    const void *id;
    size_t lazy_capacity;
    gpuscope_device_counters counters;
    const gpuscope_kind *kinds[sizeof((gpuscope_device_counters *)0)->kinds / sizeof(gpuscope_tally)];
    atomic_size_t live_bytes; /* those that are surely in its memory */
    _Atomic uint64_t waits, wait_nanoseconds;

    gpuscope_list pools;
    size_t pool_count;
    atomic_size_t pooled;  /* bytes that the pools hold */
    atomic_size_t in_use;  /* the sum of what they published: never more than the truth */
    atomic_size_t peak;    /* of the bytes in use */
    atomic_size_t padding; /* in use only because a request got a block of a larger class */
};

#define RECORD_AT(at) CONTAINER_OF(at, gpuscope_record, link)

static inline uint64_t clock_now(void)
{
    return world.clock;
}

static inline uint64_t clock_tick(void)
{
    return ++world.clock;
}

static inline uint64_t later_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline void advance_to(_Atomic uint64_t *time, uint64_t value)
{
    for (uint64_t seen = *time; seen < value && !atomic_compare_exchange_weak(time, &seen, value);) {
    }
}

/* Whether all that the queue was given by `time` is known to be complete. */
static inline bool is_done(const gpuscope_queue *queue, uint64_t time)
{
    return queue->done > time || queue->domain->done > time;
}

static inline const gpuscope_backend *backend_of(const gpuscope_queue *queue)
{
    return queue->record.kind->backend;
}

static inline size_t bytes_of(const gpuscope_record *record)
{
    return record->kind->traits & KIND_MEMORY ? record->size : 0;
}

static inline const char *site_of(const gpuscope_record *record)
{
    return record->flags & RECORD_LABELLED ? record->tag->site : record->site;
}

static inline bool fills_device(const gpuscope_kind *kind, const gpuscope_domain *domain)
{
    return domain && !domain->spans_devices && !(kind->traits & KIND_ON_HOST);
}

/* The arena whose own queues count for this one. */
static inline gpuscope_arena *queue_owner(gpuscope_arena *arena)
{
    while (arena->is_fragment && arena->parent)
        arena = arena->parent;
    return arena;
}

/* False for the arena that stands in when memory runs out, and for those that a forked child inherited. */
static inline bool is_real(const gpuscope_arena *arena)
{
    return arena && arena->generation == world.generation;
}

static inline bool is_usable(const gpuscope_call *call)
{
    return (is_real(call->arena) && !call->arena->closed) || gpuscope_usable(call);
}

/* world.c */

bool gpuscope_add_root(gpuscope_arena *root);
/* The world's lock is held. */
void gpuscope_remove_root(gpuscope_arena *root);

/* cell.c: the equal-sized pieces that records, uses and fences live in. With an arena, which must be locked
 * or the caller's alone, they come from and go to its spares. */

#ifndef MOST_SPARE_CELLS
#define MOST_SPARE_CELLS 2048
#endif

void *gpuscope_take_cell(void);
void gpuscope_give_cell(void *cell);

static inline void *gpuscope_new_cell(gpuscope_arena *arena)
{
    if (!arena || arena->spare_count == 0)
        return gpuscope_take_cell();
    gpuscope_list *newest = arena->spare_cells.prev;
    list_remove(newest);
    arena->spare_count--;
    return RECORD_AT(newest);
}

static inline void gpuscope_free_cell(gpuscope_arena *arena, void *cell)
{
    gpuscope_record *record = cell;
    if (!arena || record->cell == 0 || arena->spare_count + 1 > MOST_SPARE_CELLS) {
        gpuscope_give_cell(cell);
        return;
    }
    list_add_newest(&arena->spare_cells, &record->link);
    arena->spare_count++;
}

/* `to` may be NULL. */
void gpuscope_pass_spare_cells(gpuscope_arena *from, gpuscope_arena *to);
void gpuscope_close_cells(bool forked);

/* index.c: the world's lock is held. */

void gpuscope_index_add(gpuscope_record *record);
void gpuscope_index_remove(gpuscope_record *record);
/* The primary record of a handle that still has users. `tag` is compared for queues. */
gpuscope_record *gpuscope_index_find(const gpuscope_backend *backend, const void *handle, uint64_t tag);
gpuscope_record *gpuscope_index_around(const gpuscope_backend *backend, const void *address);
gpuscope_record *gpuscope_index_owned(const gpuscope_arena *arena, gpuscope_query query,
                                      unsigned without_flags);
void gpuscope_close_index(bool forked);

/* arena.c */

gpuscope_arena *gpuscope_new_arena(const char *site, gpuscope_arena *parent, bool is_fragment);
void gpuscope_drop_arena(gpuscope_arena *arena);
/* Walks the tree under `top`, parents first, keeping `at` from going. Call it until it returns NULL. */
gpuscope_arena *gpuscope_walk(gpuscope_arena *top, gpuscope_arena *at, bool descend);
/* The same, and adds to `*left` how many arenas under `top` it has finished with. */
gpuscope_arena *gpuscope_walk_counting(gpuscope_arena *top, gpuscope_arena *at, bool descend, size_t *left);
bool gpuscope_has_children(gpuscope_arena *arena);
/* Recomputes what the descendants derive from their ancestors. */
void gpuscope_refresh(gpuscope_arena *top);
void gpuscope_choose_device(gpuscope_arena *arena, int device);
/* Locks the parent, once no walk is at the child. */
void gpuscope_lock_parent(gpuscope_arena *child);
/* Makes a claimed root the child of another root, if that is live and knows the queue. With `look_only`, it
 * says whether it could. */
bool gpuscope_foster(gpuscope_arena *root, gpuscope_queue *queue, bool look_only);
/* Takes a claimed arena from its parent, and out of all budgets. */
void gpuscope_make_root(gpuscope_arena *arena);
gpuscope_settings gpuscope_settings_of(gpuscope_arena *arena);

/* error.c */

void gpuscope_print_failure(gpuscope_status status, int native_error, const char *message, void *data);
gpuscope_status gpuscope_out_of_memory(const gpuscope_call *call);
/* Reports that the subject of the call is not released. */
void gpuscope_left_alone(const gpuscope_call *call);
/* Reports that a child could not be begun, without failing the parent. */
void gpuscope_orphan_failure(const gpuscope_call *call);
/* Returns the first failure that no caller has had yet, and forgets it. The arena is locked or claimed. */
gpuscope_status gpuscope_take_untold(gpuscope_arena *arena);
void gpuscope_leave_untold(gpuscope_arena *parent, gpuscope_status status);
/* Makes a fragment's failure its parent's own. */
void gpuscope_pass_failure(gpuscope_arena *fragment, gpuscope_status status);

/* budget.c */

/* Counts bytes against the budgets over an arena. Returns the arena whose budget refused them, or NULL. */
gpuscope_arena *gpuscope_charge(gpuscope_arena *arena, size_t bytes, bool force);
void gpuscope_refund(gpuscope_arena *arena, size_t bytes);
/* Charges, if need be after completing pending ends, or fails the call. */
bool gpuscope_afford(const gpuscope_call *call, size_t bytes);
gpuscope_status gpuscope_over_budget(const gpuscope_call *call, const gpuscope_arena *meter, size_t bytes);

/* record.c */

bool gpuscope_try_hold(gpuscope_record *record);
/* Drops a hold, unless it is the last: then the caller must see to the release. */
bool gpuscope_drop_unless_last(gpuscope_record *record);
/* Enters a record in the index and the counters. The world's lock is held. */
void gpuscope_enrol(gpuscope_record *record);
/* Releases and frees a record that has no users. Returns the hold that it had on what it needs. */
gpuscope_record *gpuscope_destroy(const gpuscope_call *call, gpuscope_record *record, gpuscope_arena *spares);
bool gpuscope_prepare(const gpuscope_call *call, gpuscope_record *record);
void gpuscope_drop_label(gpuscope_record *record);

/* If the record's release failed, it is still there, so what it is over must stay. */
static inline void gpuscope_pass_trouble(const gpuscope_record *record)
{
    gpuscope_record *needs = record->needs;
    if (record->flags & RECORD_TROUBLED && needs &&
        !(needs->kind->traits & (KIND_DOMAIN | KIND_QUEUE | KIND_CLEAN_UP)))
        needs->flags |= RECORD_BURDENED;
}

/* Clean-ups are the one kind that must be cheaper than a visit to the index. */
static inline bool is_unindexed(const gpuscope_record *record)
{
    return record->kind->traits & KIND_CLEAN_UP && !(record->flags & RECORD_INDEXED);
}

/* The arena is locked, or the caller's alone. Neither touches the owner, budgets or the index. */
static inline void link_record(gpuscope_arena *arena, gpuscope_record *record)
{
    list_add_newest(&arena->records, &record->link);
    arena->bytes += bytes_of(record);
    arena->unindexed += is_unindexed(record);
    if (record->kind->needs & (NEED_LINEAGE | NEED_JOIN) || record->flags & (RECORD_POOLED | RECORD_CONFINED))
        atomic_store_explicit(&arena->relies, true, memory_order_release);
}

static inline void link_oldest(gpuscope_arena *arena, gpuscope_record *record)
{
    link_record(arena, record);
    list_remove(&record->link);
    list_add_oldest(&arena->records, &record->link);
}

static inline void unlink_record(gpuscope_arena *arena, gpuscope_record *record)
{
    list_remove(&record->link);
    arena->bytes -= bytes_of(record);
    arena->unindexed -= is_unindexed(record);
}

/* The queue that an arena has as its own because it has this record, or NULL. */
static inline gpuscope_queue *queue_kept_by(const gpuscope_record *record)
{
    gpuscope_record *needs = record->needs;
    return needs && needs->kind->traits & KIND_QUEUE && needs->handle == record->handle
               ? (gpuscope_queue *)needs
               : NULL;
}

/* own.c */

/* gpuscope_own, for bytes that gpuscope_afford has charged. */
void *gpuscope_own_paid(const gpuscope_call *call, const gpuscope_resource *resource);
void gpuscope_empty_spare_slot(const gpuscope_call *call);

/* transfer.c */

/* Finds a record of the arena, with the world's lock and the arena's held. */
gpuscope_record *gpuscope_find_owned(gpuscope_arena *arena, gpuscope_query query);
gpuscope_status gpuscope_not_owned(const gpuscope_call *call, const void *handle);
/* The world's lock and the arena's are held. */
void gpuscope_take_out(gpuscope_arena *arena, gpuscope_record *record);

static inline bool awaits_graph(const gpuscope_arena *arena)
{
    return arena->since == UINT64_MAX;
}

static inline void lock_both(gpuscope_arena *arena)
{
    mutex_lock(&world.lock);
    mutex_lock(&arena->lock);
}

static inline void unlock_both(gpuscope_arena *arena)
{
    mutex_unlock(&arena->lock);
    mutex_unlock(&world.lock);
}

/* gate.c */

/* The world's lock is held for these two. */
void gpuscope_watch_gate(gpuscope_record *record);
void gpuscope_unwatch_gate(gpuscope_record *record);
/* For before a gate is made. A queue that must later follow the past users of scratch can then do so without
 * following what waits at the gate. */
void gpuscope_fence_pools(const gpuscope_call *call, gpuscope_domain *domain);
bool gpuscope_is_gated(gpuscope_domain *domain);
/* Prepares every record of KIND_FIRST under `top`. True if that forced a gate. */
bool gpuscope_unblock(const gpuscope_call *call, gpuscope_arena *top);

/* queue.c */

typedef enum {
    QUEUES_OWN,
    QUEUES_DIRECT,
    QUEUES_DOMAIN,
    QUEUES_CAPTURABLE,
    QUEUES_ALL
} gpuscope_queue_set;

/* Visits queues with no lock held. The current one is pinned, so it stays valid while another thread ends it.
 */
typedef struct {
    gpuscope_queue_set set;
    gpuscope_mutex *lock;
    gpuscope_list *head, *at;
    gpuscope_queue *queue;
} gpuscope_cursor;

gpuscope_cursor gpuscope_queues_of(gpuscope_arena *arena, gpuscope_queue_set set);
/* NULL: of every domain. */
gpuscope_cursor gpuscope_queues_in(gpuscope_domain *domain);
/* Call it until it returns NULL. */
gpuscope_queue *gpuscope_next_queue(gpuscope_cursor *cursor);
bool gpuscope_pin(gpuscope_queue *queue);

static inline gpuscope_use *use_at(const gpuscope_cursor *own)
{
    return CONTAINER_OF(own->at, gpuscope_use, in_arena);
}

/* Whether the queue can use memory of the domain. NULL is any domain. */
bool gpuscope_reaches(const gpuscope_queue *queue, const gpuscope_domain *domain);
bool gpuscope_is_capturing(const gpuscope_call *call, gpuscope_queue *queue);
gpuscope_capture gpuscope_capture_of(const gpuscope_call *call, gpuscope_queue *queue);
gpuscope_capture gpuscope_capture_among(const gpuscope_call *call, gpuscope_cursor cursor,
                                        const gpuscope_domain *domain);
/* Whether a known queue that reaches the domain has one. */
bool gpuscope_has_active_capture(const gpuscope_call *call, const gpuscope_domain *domain);
/* Takes a queue without users out of every list, and destroys its pool and fences. */
void gpuscope_forget_queue(const gpuscope_call *call, gpuscope_queue *queue, bool unsafe);

/* use.c */

/* The arena is locked. Looks only at a few uses, so it may miss. */
gpuscope_use *gpuscope_quick_use(gpuscope_arena *arena, gpuscope_queue_key key);

static inline bool has_key(const gpuscope_use *use, gpuscope_queue_key key)
{
    return use->queue->record.handle == key.handle && use->queue->tag == key.tag;
}

static inline gpuscope_use *quick_use(gpuscope_arena *arena, gpuscope_queue_key key)
{
    if (list_empty(&arena->uses))
        return NULL;
    gpuscope_use *newest = CONTAINER_OF(arena->uses.prev, gpuscope_use, in_arena);
    return has_key(newest, key) ? newest : gpuscope_quick_use(arena, key);
}

gpuscope_use *gpuscope_borrow_use(const gpuscope_call *call, gpuscope_arena *arena,
                                  const gpuscope_backend *backend, gpuscope_queue_key key);
typedef enum {
    USE_WEAK,     /* someone else keeps the queue known */
    USE_OWNED,    /* the caller gives the arena a record that does */
    USE_BORROWED, /* the arena takes a hold of its own, if it has none */
} gpuscope_tenure;
/* Makes the queue one of the arena's own, and of its ancestors'. The caller holds or pins it. */
gpuscope_use *gpuscope_add_use(const gpuscope_call *call, gpuscope_arena *arena, gpuscope_queue *queue,
                               gpuscope_tenure tenure);
/* Note that a record which keeps a queue known has come to or left the arena, which is locked. The first
 * needs a gpuscope_refresh afterwards. */
void gpuscope_strengthen_use(gpuscope_use *use);
void gpuscope_weaken_use(gpuscope_arena *arena, gpuscope_record *record);
void gpuscope_drop_uses(gpuscope_arena *arena);
void gpuscope_drop_uses_of(gpuscope_queue *queue, bool unsafe);
/* Whether anything outside `ending` may have work on the queue that a later release must wait for. */
bool gpuscope_is_relied_on(gpuscope_queue *queue, const gpuscope_arena *ending);
/* Orders the arena's other queues behind the past users of scratch from the use's queue. False if the caller
 * must take a new block instead. */
bool gpuscope_sync_with(const gpuscope_call *call, gpuscope_use *use);
/* The same for scratch that is moved to the arena. */
void gpuscope_receive_scratch(const gpuscope_call *call, gpuscope_use *use, uint64_t lent_until);
/* The arena is locked. */
gpuscope_use *gpuscope_find_use(gpuscope_arena *arena, gpuscope_queue *queue);

/* timeline.c */

void gpuscope_flush(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time);
/* Sets a fence behind `time`, unless there is one. `bytes` count in fenced_bytes until it passes. */
void gpuscope_mark(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time, bool flush, size_t bytes);
/* Marks `time` and looks whether it has passed. */
gpuscope_progress gpuscope_poll(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time);
/* Polls for a moment, which is long enough for a fresh fence to pass on an idle queue. */
gpuscope_progress gpuscope_probe(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time);
/* False if the wait failed twice. */
bool gpuscope_wait(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time);
/* FENCE_AHEAD means that a known queue's capture is in the way, and FENCE_BROKEN that the wait failed twice.
 */
gpuscope_progress gpuscope_wait_domain(const gpuscope_call *call, gpuscope_domain *domain);

/* Orders queues behind one leader, with a single fence. */
typedef struct {
    gpuscope_queue *leader;
    void *fence;
    bool waited;
} gpuscope_lead;

bool gpuscope_follow(const gpuscope_call *call, gpuscope_queue *follower, gpuscope_lead *lead);
/* Orders a queue behind what the leader was given by `time`, and if a fence allows it behind no more. */
bool gpuscope_follow_until(const gpuscope_call *call, gpuscope_queue *follower, gpuscope_queue *leader,
                           uint64_t time);
void gpuscope_end_lead(const gpuscope_call *call, gpuscope_lead *lead);
/* Counts buffers that are released while the queue may use them, and waits if they exceed `limit`. */
void gpuscope_throttle(const gpuscope_call *call, gpuscope_queue *queue, size_t bytes, size_t limit);
/* The queue is locked. */
size_t gpuscope_released_in_use(const gpuscope_queue *queue);
void gpuscope_drop_fences(const gpuscope_call *call, gpuscope_queue *queue);

/* end.c and pending.c */

typedef enum {
    END_ASYNC,   /* neither blocks nor runs the user's code */
    END_COLLECT, /* does both, but only once the fences have passed */
    END_WAIT
} gpuscope_patience;

/* Ends a fragment that the caller has filled. Its failure becomes the parent's if `sticks`. */
gpuscope_status gpuscope_end_fragment(const gpuscope_call *call, gpuscope_arena *fragment,
                                      gpuscope_patience patience, bool sticks);
/* Tries to complete a claimed pending end. If it is not ready, it is still the caller's. */
bool gpuscope_complete(const gpuscope_call *call, gpuscope_arena *arena, gpuscope_patience patience,
                       bool ignore_gates, gpuscope_status *status);
/* Leaves a claimed arena pending in its parent. */
void gpuscope_pend(gpuscope_arena *arena, bool oldest);
/* Claims the oldest of one of the parent's lists, if the parent has at least `least_bytes` pending. */
gpuscope_arena *gpuscope_claim_oldest(gpuscope_arena *parent, const gpuscope_list *list, size_t least_bytes);
/* Completes what it can without blocking, then waits until `bytes` more fit under the pending limit. */
void gpuscope_limit_pending(const gpuscope_call *call, gpuscope_arena *parent, size_t bytes);
/* Waits for and completes the pending ends that hold memory: those under a budget, or those on a device. */
void gpuscope_complete_all(const gpuscope_call *call, const gpuscope_arena *meter,
                           const gpuscope_device *device);
/* The bytes of a pending tree. NULL: on any device. */
size_t gpuscope_bytes_on(const gpuscope_device *device, gpuscope_arena *top);
extern const gpuscope_kind gpuscope_tie_kind;
size_t gpuscope_weigh(gpuscope_arena *arena);
void gpuscope_reap_guests(const gpuscope_call *call, gpuscope_arena *arena);

/* pool.c */

/* Moves the run of newest records that are unshared blocks of one pool to their shelves. Returns the pool's
 * hold on its queue, if that was the last block out. */
gpuscope_record *gpuscope_return_blocks(const gpuscope_call *call, gpuscope_arena *arena, uint64_t time);
/* Turns a block in use into plain memory. Returns as above. */
gpuscope_record *gpuscope_unpool(gpuscope_record *block);

/* shelf.c */

size_t gpuscope_extent(const gpuscope_record *record);
/* The needs and traits of the kinds in a pool. */
void gpuscope_pool_kinds(gpuscope_queue *queue, unsigned *needs, unsigned *traits);

/* evict.c */

/* NULL: of every device. */
void gpuscope_trim_pools(const gpuscope_call *call, const gpuscope_device *device);
void gpuscope_destroy_pool(const gpuscope_call *call, gpuscope_queue *queue, bool unsafe);

/* allocate.c */

/* Checks the size against the limit, which it returns; 0 is a failure. */
size_t gpuscope_admit(const gpuscope_call *call, gpuscope_domain *domain, gpuscope_queue *queue,
                      const gpuscope_request *request);
/* Creates `*size` bytes, giving up cached and pending memory and then all but request->size if it must. */
void *gpuscope_create(const gpuscope_call *call, gpuscope_domain *domain, const gpuscope_request *request,
                      size_t *size);

/* device.c */

/* The world's lock is held for the first. */
void gpuscope_count(gpuscope_record *record, bool arrives);
void gpuscope_count_wait(const gpuscope_call *call, gpuscope_device *device, uint64_t start);
void gpuscope_close_devices(bool forked);

/* trace.c: called only while world.tracing. */

void gpuscope_open_trace(const char *path);
void gpuscope_close_trace(bool forked);
void gpuscope_trace_begin(gpuscope_arena *arena);
void gpuscope_trace_end(gpuscope_arena *arena);
void gpuscope_trace_wait(const gpuscope_call *call, const gpuscope_device *device, uint64_t start,
                         uint64_t end);
void gpuscope_trace_memory(const gpuscope_device *device);

#endif
