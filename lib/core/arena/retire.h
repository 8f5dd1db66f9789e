/* The one way in which records go: at an end, a release, an eviction, or from a domain's pending list.
 * settle.c does what must come before a release, retire.c releases, and reap.c comes back for what was left
 * pending. */
#ifndef GPUSCOPE_RETIRE_H
#define GPUSCOPE_RETIRE_H

#include "use.h"

enum {
    DEFAULT_PENDING_LIMIT = 128 << 20,
    NEED_REST = NEED_QUIET << 1, /* a block's pool watches the queues around the scope */
    NEED_COUNT = 10,
    NEED_CHILDREN = 1 << NEED_COUNT /* only to ask about captures: it has kept children */
};

/* In the order in which one overrides another. */
typedef enum {
    SETTLED,
    PENDS, /* the device may still use it, and that cannot be waited for now */
    FAILED /* the device may go on using it for good */
} gpuscope_verdict;

typedef struct {
    const void *target;
    uint64_t time;
    uint8_t patience, verdict;
} gpuscope_memo;

/* What some records need. */
typedef struct {
    unsigned needs, traits;
    size_t bytes, flushed_bytes;
    const gpuscope_list *last_unlike; /* no older record needs anything more */
} gpuscope_contents;

typedef struct {
    gpuscope_outcome outcome;
    gpuscope_call call;
    gpuscope_patience patience;  /* WAIT_POLL never blocks, and makes an end async */
    gpuscope_patience readiness; /* for the fences of pending scopes */
    gpuscope_scope *root;        /* may be NULL, like the scope */
    size_t limit;
    bool must_not_hang; /* so what cannot be left pending is left alone */
    bool is_final;      /* nothing can be left pending */
    bool ends_root;
    bool ends_descendant; /* of the arena that the call is about */
    bool is_suspect;      /* work was terminated, so nothing is recycled */
    bool is_in_capture;   /* for a root, which has no parent to keep its contents */
    bool lost_capture;    /* a capturing queue has become unknown */
    bool ran_clean_up;
    uint64_t began;
    uint64_t floor; /* a clean-up or an unmap may have queued work until then */
    gpuscope_list kept;
    gpuscope_list streams;         /* borrowed ones that an async end must leave with the scope at hand */
    const gpuscope_group *touched; /* whose pending list is worth a look */
    bool touched_many;
    gpuscope_capture capture;                 /* in any domain, if `knows_capture` */
    bool knows_capture, may_have_new_capture; /* which a clean-up began */
    /* Siblings have the same queues around them, so only the first looks at each. */
    struct {
        const gpuscope_scope *namer;
        uintptr_t thread;
        uint64_t version, time;
    } waited_around;

    /* These are for the records at hand. */
    gpuscope_scope *scope; /* whose queues count */
    bool is_whole;         /* it has no other records */
    uint64_t since;        /* the work that matters was queued by then */
    uint64_t first_since;  /* for clean-ups, which do not wait for each other's work */
    uint64_t joined;       /* when a queue was last ordered behind another */
    uint64_t join_mark; /* left on each home that is joined already, since blocks of several can alternate */
    bool rests;
    bool is_outside_captures; /* its own queues have just been asked */
    bool has_own, has_around;
    gpuscope_around which_around;
    gpuscope_queue_set own, around;
    const gpuscope_domain *flushed_around;
    /* The latest verdict on each need, so that a million records cost one wait and a comparison each. */
    unsigned remembered;
    gpuscope_memo memos[NEED_COUNT];
} gpuscope_retirement;

/* Those of KIND_FIRST are prepared when the end begins. */
static inline bool is_unprepared(const gpuscope_record *record)
{
    return record->kind->prepare && !(record->kind->traits & KIND_FIRST) &&
           !(record->flags & RECORD_PREPARED);
}

static inline void disown_block(gpuscope_record *block)
{
    PUBLISH(block->users, 0);
    PUBLISH(block->owner, NULL);
}

static inline gpuscope_verdict worse(gpuscope_verdict a, gpuscope_verdict b)
{
    return a > b ? a : b;
}

/* settle.c */

/* `scope` gives the settings, and may be NULL. */
void gpuscope_start_retirement(gpuscope_retirement *retirement, const gpuscope_call *call,
                               gpuscope_scope *scope, gpuscope_patience patience);
/* Turns to other records, or with NULL to none. */
void gpuscope_turn_to(gpuscope_retirement *retirement, gpuscope_list *records, gpuscope_scope *scope,
                      uint64_t since);
void gpuscope_move_since(gpuscope_retirement *retirement, uint64_t since);
const gpuscope_queue_set *gpuscope_own_queues(gpuscope_retirement *retirement);
const gpuscope_queue_set *gpuscope_queues_around(gpuscope_retirement *retirement, gpuscope_around which);
unsigned gpuscope_needs(const gpuscope_retirement *retirement, gpuscope_record *record);
bool gpuscope_can_pend(gpuscope_record *record);
/* Prepares the records, and says what they need. */
gpuscope_contents gpuscope_prepare_all(gpuscope_retirement *retirement);
/* Whether the scope is inside a capture, as far as records with those needs are concerned. */
bool gpuscope_is_inside_capture(gpuscope_retirement *retirement, unsigned needs);
/* Whether a queue that is not the scope's own is in a capture that has nothing to do with the scope. */
bool gpuscope_is_neighbours_capture(gpuscope_retirement *retirement, const gpuscope_scope *scope,
                                    gpuscope_queue *queue);
gpuscope_verdict gpuscope_await(gpuscope_retirement *retirement, gpuscope_queue *queue, uint64_t time,
                                gpuscope_patience patience);
/* Asks the driver once for a retirement. */
gpuscope_capture gpuscope_capture_anywhere(gpuscope_retirement *retirement);
/* Without a record, for all domains. */
gpuscope_verdict gpuscope_settle(gpuscope_retirement *retirement, gpuscope_record *record, unsigned needs);
/* Notes the queues beside the scope's own that its end would wait for. */
void gpuscope_choose_awaited(gpuscope_retirement *retirement, unsigned needs);
void gpuscope_settle_all(gpuscope_retirement *retirement, gpuscope_contents contents);

/* retire.c */

void gpuscope_retire(gpuscope_retirement *retirement, gpuscope_contents contents);
/* The same for records that no scope's queues count for. */
void gpuscope_retire_list(gpuscope_retirement *retirement, gpuscope_list *records, uint64_t since);
/* Takes a record from its owner, which is locked or claimed. An indexed secondary also needs the records
 * locked. */
void gpuscope_take_out(gpuscope_scope *scope, gpuscope_record *record);
/* A gpuscope_evictor, for the call's scope. */
void gpuscope_free_block(const gpuscope_call *call, gpuscope_block *block, bool rests, void *scope);
/* Leaves the slabs that a return has emptied to the end of a claimed scope. */
void gpuscope_leave_tainted(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_pool *pool,
                            gpuscope_return *returning);
/* Leaves what a root could not release inside a capture with its domain, or alone. */
void gpuscope_leave_kept(gpuscope_retirement *retirement);
void gpuscope_let_go(const gpuscope_call *call, gpuscope_record *record);

/* reap.c */

/* Releases what has passed its fences, on the pending lists that the retirement touched. */
void gpuscope_reap_touched(gpuscope_retirement *retirement);
/* The same on the lists of a device, or with NULL of all. */
gpuscope_status gpuscope_reap(const gpuscope_call *call, gpuscope_scope *scope, const gpuscope_device *device,
                              gpuscope_patience patience);
/* Empties the lists that no other root would. */
void gpuscope_drain(gpuscope_retirement *retirement, bool is_last_root);

#endif
