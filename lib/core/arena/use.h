/* Which queues are a scope's own, and which are around it. */
#ifndef GPUSCOPE_USE_H
#define GPUSCOPE_USE_H

#include "pool/cursor.h"
#include "scope.h"

enum {
    USE_NAMED = 1 << 0,    /* so it is around the scope's descendants. No near ancestor had named it. */
    USE_IMPLICIT = 1 << 1, /* a root took it by itself */
    USE_TAKES = 1 << 2,    /* the scope has scratch from its pool */
    USE_RELIED = 1 << 3,   /* it counts in the queue's `reliers` */

    USE_UNPASSED = 1 << 7, /* a root has it only by itself, so no scratch is used on it */

    /* Ancestors get these too. */
    USE_ORDERED = 1 << 4, /* the queue is behind the earlier users of the scope's scratch */
    USE_SCRATCH = 1 << 5, /* the scope or a descendant has taken from its pool */
    USE_OWNED = 1 << 6,   /* ... has owned the queue */
    USE_SHARED = USE_ORDERED | USE_SCRATCH | USE_OWNED
};

enum {
    NEAREST_ANCESTORS = 4 /* that a new use goes to at once */
};

/* That a queue is one of a scope's own. It has a reference to the queue, and no hold. */
typedef struct {
    uint8_t place; /* as in a cell */
    uint8_t flags;
    bool wants_settled; /* other queues are around, so the scope's scratch must be idle when it gets it */
    uint32_t holds;     /* records of the scope that keep the queue known */
    gpuscope_node node;
    gpuscope_list in_all, in_named;
    gpuscope_known_queue *queue;
    uint64_t ordered_until; /* as in gpuscope_taking */
    uint64_t reviewed;      /* the version that those two hold for */
} gpuscope_use;

#define USE_AT(at, member) CONTAINER_OF(at, gpuscope_use, member)

/* These change when any scope may have got a queue around it, and from far below it. */
extern gpuscope_clock gpuscope_naming_version, gpuscope_deep_version;

/* Of its own queues and those around it, which differ from thread to thread. */
static inline uint64_t version_for(uint64_t naming, uintptr_t thread)
{
    return naming + ((uint64_t)thread << 32);
}

static inline uint64_t version_of(const gpuscope_scope *scope)
{
    return version_for(gpuscope_naming_version.time, this_thread()) + scope->uses.version;
}

static inline size_t count_passed(const gpuscope_uses *uses)
{
    return uses->table.count - uses->unpassed;
}

static inline bool has_key(const gpuscope_queue *queue, gpuscope_queue_key key)
{
    return queue->key.handle == key.handle && queue->key.tag == key.tag && !queue->is_gone;
}

/* A lane of the scope is locked. */
static inline gpuscope_use *find_use(gpuscope_scope *scope, gpuscope_queue_key key)
{
    FOR_EACH_IN_CHAIN (node, &scope->uses.table, hash_of_pair((uintptr_t)key.handle, key.tag)) {
        if (has_key(&USE_AT(node, node)->queue->sync, key))
            return USE_AT(node, node);
    }
    return NULL;
}

static inline uint64_t bit_of_thread(uintptr_t thread)
{
    return (uint64_t)1 << thread % 64;
}

static inline void note_passed_by(uintptr_t thread, gpuscope_scope *scope, gpuscope_queue *queue)
{
    if (queue->last_thread != thread || queue->last_root != scope->tree.root) {
        if (atomic_exchange(&queue->last_thread, thread) != thread &&
            atomic_exchange(&queue->was_left_out, false))
            gpuscope_naming_version.time++;
        PUBLISH(queue->last_root, scope->tree.root);
        /* Whoever has its cursor must pass it again. */
        close_cursor(&known_of(queue)->pool);
    }
    if (scope->uses.thread != thread)
        PUBLISH(scope->uses.thread, thread);
    /* The first takes no atomic step, since it is on a warm scope's path. */
    if (scope->uses.passers == 0)
        PUBLISH(scope->uses.passers, bit_of_thread(thread));
    else if (!(scope->uses.passers & bit_of_thread(thread)))
        scope->uses.passers |= bit_of_thread(thread);
}

static inline void note_passed(gpuscope_scope *scope, gpuscope_queue *queue)
{
    note_passed_by(this_thread(), scope, queue);
}

static inline bool is_this_threads(const gpuscope_queue *queue)
{
    const uintptr_t thread = queue->last_thread;
    return thread == 0 || thread == this_thread();
}

/* Whether no other thread than the scope's was the last to pass the queue. */
static inline bool is_within_reach(const gpuscope_scope *scope, const gpuscope_queue *queue)
{
    return queue->last_thread == scope->uses.thread || is_this_threads(queue);
}

/* The same, for an answer that is kept while gpuscope_naming_version stays. */
static inline bool note_reach(const gpuscope_scope *scope, gpuscope_queue *queue)
{
    if (!is_within_reach(scope, queue) && !queue->was_left_out)
        queue->was_left_out = true;
    /* Again, since a thread that passed it in between did not see the flag. */
    return is_within_reach(scope, queue);
}

/* For these two the scope is locked. The first leaves its table to the caller. */

static inline void add_new_use(gpuscope_scope *scope, gpuscope_use *use, gpuscope_known_queue *queue,
                               unsigned flags)
{
    *use = (gpuscope_use){.place = use->place, .flags = (uint8_t)flags, .queue = queue};
    refer_to(&queue->sync);
    list_init(&use->in_named);
    list_add_newest(&scope->uses.all, &use->in_all);
    scope->uses.version++;
}

/* Keeps the queue that it needs known. */
extern const gpuscope_kind gpuscope_borrow_kind;

/* The caller has a hold on the queue for the record. */
static inline void add_borrow(gpuscope_scope *scope, gpuscope_use *use, gpuscope_record *record)
{
    *record = (gpuscope_record){.place = record->place,
                                .users = 1,
                                .kind = &gpuscope_borrow_kind,
                                .handle = use->queue->record.handle};
    record->needs = &use->queue->record;
    list_add_oldest(&scope->records, &record->link);
    use->holds++;
}

/* The one queue that the scope's scratch can be on, or NULL. The scope is locked, and holds the queue. */
static inline gpuscope_known_queue *sole_queue(const gpuscope_scope *scope)
{
    const gpuscope_uses *uses = &scope->uses;
    if (count_passed(uses) != 1 || uses->is_partial || uses->took_settled)
        return NULL;
    const gpuscope_use *use = USE_AT(uses->all.next, in_all);
    return use->flags & USE_TAKES && use->holds > 0 && !use->queue->sync.out_of_order ? use->queue : NULL;
}

/* use.c */

/* Adds the use if need be, and gives it the flags. NULL without memory. All lanes are locked. */
gpuscope_use *gpuscope_enter_use(gpuscope_scope *scope, gpuscope_known_queue *queue, unsigned flags);
/* 0 for no use, or else its flags and one more bit. */
unsigned gpuscope_flags_in(gpuscope_scope *scope, const gpuscope_known_queue *queue);
/* Gives the scope's own queues to its parent. */
void gpuscope_merge_uses(gpuscope_scope *scope);
/* Takes those of descendants that are too deep to have given them. */
void gpuscope_pull_uses(gpuscope_scope *top);
/* For a scope that was emptied: it names and relies on nothing. */
void gpuscope_reset_uses(gpuscope_scope *scope);
void gpuscope_drop_uses(gpuscope_scope *scope);

typedef enum {
    AROUND_SCRATCH,
    AROUND_ALL,       /* with the null stream that the root took by itself */
    AROUND_NEARBY,    /* only what the nearest few ancestors named */
    AROUND_ANY_THREAD /* with those that other threads passed last */
} gpuscope_around;

extern const gpuscope_queue_set gpuscope_every_queue;

void gpuscope_add_to_set(gpuscope_queue_set *set, gpuscope_queue *queue);
void gpuscope_clear_set(gpuscope_queue_set *set);
/* The first takes the uses that have all the flags. The second leaves out the scope's own. */
void gpuscope_gather_own(gpuscope_scope *scope, unsigned flags, gpuscope_queue_set *set);
void gpuscope_gather_around(gpuscope_scope *scope, gpuscope_around which, gpuscope_queue_set *set);

/* Whether AROUND_SCRATCH has one that can use the home's memory. */
bool gpuscope_has_queue_around(gpuscope_scope *scope, const gpuscope_known_queue *home);

/* The same for a folded scope. */
static inline bool may_have_queue_around(gpuscope_scope *scope, const gpuscope_known_queue *home)
{
    const bool is_unchanged =
        !scope->folded_alone ? scope->folded_on == version_for(gpuscope_naming_version.time, this_thread())
                             : (uint32_t)scope->folded_on == (uint32_t)gpuscope_naming_version.time;
    return !is_unchanged && gpuscope_has_queue_around(scope, home);
}

typedef struct {
    const gpuscope_queue_set *set;
    gpuscope_domain *domain;
    size_t place;
    gpuscope_cursor known;
} gpuscope_members;

static inline gpuscope_queue *member_of(const gpuscope_queue_set *set, size_t place)
{
    return (set->many ? set->many : set->few)[place];
}

static inline gpuscope_queue *next_member(gpuscope_members *members)
{
    const gpuscope_queue_set *set = members->set;
    if (set->is_all && members->place++ == 0)
        members->known = gpuscope_known_queues(members->domain);
    if (set->is_all)
        return gpuscope_next_queue(&members->known);
    while (members->place < set->count) {
        gpuscope_queue *queue = member_of(set, members->place++);
        if (reaches(queue, members->domain))
            return queue;
    }
    return NULL;
}

/* Those that reach the domain. The loop must run to its end. */
#define FOR_EACH_QUEUE(queue, of, in)                                                                        \
    for (gpuscope_members members_##queue = {.set = (of), .domain = (in)}; members_##queue.set;              \
         members_##queue.set = NULL)                                                                         \
        for (gpuscope_queue * (queue); ((queue) = next_member(&members_##queue));)

/* borrow.c */

/* Makes a queue one of the scope's own, and so of its ancestors'. NULL is a failure, and is reported. */
gpuscope_use *gpuscope_add_use(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *queue,
                               unsigned flags);
/* The same for a queue that the caller holds, and that the scope has just got a record of. */
void gpuscope_name_queue(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *queue,
                         bool is_passed);
/* Orders the queues behind the earlier users of the blocks that are out of the home's pool. */
void gpuscope_order_behind(const gpuscope_call *call, const gpuscope_queue_set *queues,
                           gpuscope_known_queue *home);
/* As gpuscope_add_use, for a queue that may be unknown. The scope keeps it known. */
gpuscope_use *gpuscope_borrow_use(const gpuscope_call *call, gpuscope_scope *scope,
                                  const gpuscope_backend *backend, gpuscope_queue_key key, unsigned flags);

#endif
