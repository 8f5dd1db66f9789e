/* How far the devices' work has got: queues, their fences, user events, captures, and what is pending behind
 * them. Times are readings of the logical clock. */
#ifndef GPUSCOPE_SYNC_H
#define GPUSCOPE_SYNC_H

#include "backend.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/lock.h"

typedef struct {
    const char *device;
    _Atomic uint64_t count, nanoseconds;
} gpuscope_waits;

typedef struct gpuscope_queue gpuscope_queue;

/* The queues that can use each other's memory: those of one domain, or of all that are peers. */
typedef struct {
    gpuscope_list queues;
    atomic_size_t queue_count, domain_count;
    atomic_size_t exposed;           /* resources that any of the queues may be using */
    _Atomic(const void *) last_root; /* that let go of a queue, or left something pending */
} gpuscope_group;

/* Something that cannot be released before all work up to `time` is done. */
typedef struct {
    gpuscope_list link;
    uint64_t time;
    size_t bytes;
} gpuscope_entry;

typedef struct {
    gpuscope_list entries, kept; /* a graph may use the kept ones, at any time */
    atomic_size_t count, bytes, kept_bytes;
    size_t unfenced_count, unfenced_bytes;
    gpuscope_queue *laggard; /* the queue that last held the oldest entry up */
} gpuscope_backlog;

typedef struct {
    const gpuscope_backend *backend;
    void *state;
    gpuscope_group *group;
    gpuscope_waits *waits;
    bool flush_blocks;
    atomic_bool is_lost;   /* no wait can prove it idle any more */
    _Atomic uint64_t done; /* as in a queue, by a wait for the device */
    _Atomic uint64_t failed;
    atomic_size_t gate_count;

    void *allocation; /* goes with the last reference */
    atomic_size_t references;
    gpuscope_lock lock;
    gpuscope_list gates;
    _Atomic uint64_t noticed_gate;
    gpuscope_backlog backlog;
    gpuscope_group own_group;
} gpuscope_domain;

struct gpuscope_queue {
    gpuscope_queue_key key;
    gpuscope_domain *domain;
    void *state;
    bool out_of_order, release_hides_work;
    atomic_bool is_gone;
    atomic_bool is_abandoned;        /* it went with work that nobody saw to its end */
    _Atomic uintptr_t last_thread;   /* that passed it to the library */
    _Atomic(const void *) last_root; /* likewise */
    atomic_bool was_left_out;        /* of the queues around a scope, for being that thread's */
    void *allocation;                /* goes with the last reference */
    gpuscope_list in_group, in_process, in_capturable;

    /* Other threads read the fields above, so they get cache lines of their own. */
    char padding[64];
    atomic_size_t references, visitors;
    _Atomic uint64_t done; /* the work that it was given before then is complete */
    /* When it was last flushed and fenced, a fence or a wait failed, and a probe ran out. */
    _Atomic uint64_t flushed, fenced, broken, failed, found_busy;
    atomic_uint slow_probes;
    atomic_uint captures; /* that arenas have begun on it */
    gpuscope_lock lock;
    gpuscope_list fences;
    atomic_size_t fence_count, fenced_bytes;
    size_t released, released_before; /* buffers released in use, since and before `throttled` */
    uint64_t released_at, throttled;
};

static inline uint64_t done_of(const gpuscope_queue *queue)
{
    return later_of(queue->done, queue->domain->done);
}

/* Whether all that the queue was given by `time` is known to be complete. */
static inline bool is_done(const gpuscope_queue *queue, uint64_t time)
{
    return queue->done > time || queue->domain->done > time;
}

/* After a broken fence, later ones can pass while earlier work still runs. */
static inline bool is_broken(const gpuscope_queue *queue)
{
    return queue->broken > 0 && !is_done(queue, queue->broken);
}

/* Whether the queue can use the domain's memory. NULL is any domain. */
static inline bool reaches(const gpuscope_queue *queue, const gpuscope_domain *domain)
{
    return !domain || queue->domain->group == domain->group;
}

/* queue.c. A reference keeps a queue's memory, and a visit keeps its handle too. Any function takes a queue
 * that is gone. */

void gpuscope_init_domain(gpuscope_domain *domain);
void gpuscope_drop_domain(gpuscope_domain *domain);
void gpuscope_init_queue(gpuscope_queue *queue);
void gpuscope_add_queue(gpuscope_queue *queue, bool is_answered_for);
/* Returns once nobody is visiting it. */
void gpuscope_remove_queue(gpuscope_queue *queue);
void gpuscope_drop_queue(gpuscope_queue *queue);
void gpuscope_forget_queues(void);

static inline gpuscope_queue *refer_to(gpuscope_queue *queue)
{
    atomic_fetch_add_explicit(&queue->references, 1, memory_order_relaxed);
    return queue;
}

static inline void leave(gpuscope_queue *queue)
{
    queue->visitors--;
}

static inline bool visit(gpuscope_queue *queue)
{
    queue->visitors++;
    if (!queue->is_gone)
        return true;
    leave(queue);
    return false;
}

typedef struct {
    gpuscope_list *head;
    size_t offset;
    gpuscope_queue *queue; /* being visited */
} gpuscope_cursor;

/* The known queues that reach the domain. */
gpuscope_cursor gpuscope_known_queues(gpuscope_domain *domain);
/* Call it until it returns NULL, or leave the last queue. */
gpuscope_queue *gpuscope_next_queue(gpuscope_cursor *cursor);
/* Whether all of them are known to have done what they were given by `time`. Asks no driver. */
bool gpuscope_is_idle(const gpuscope_domain *domain, uint64_t time);

bool gpuscope_is_elsewhere(const gpuscope_queue *queue);
/* Whether any known queue could capture. */
bool gpuscope_has_capturable_queue(void);
gpuscope_capture gpuscope_capture_of(const gpuscope_call *call, gpuscope_queue *queue);
/* For a queue that is held, and that this thread has passed. */
static inline bool is_capturing(const gpuscope_call *call, const gpuscope_queue *queue)
{
    const gpuscope_backend *backend = queue->domain->backend;
    return backend->capture_of && backend->capture_of(call, queue->state) != CAPTURE_NONE;
}

/* The most that any of the known queues has, with CAPTURE_ACTIVE for CAPTURE_NEARBY. */
gpuscope_capture gpuscope_capture_in(const gpuscope_call *call, const gpuscope_domain *domain);

/* gate.c. A gate is a user event. While one is unset, a wait for later work in its domain may hang. */

typedef struct {
    gpuscope_list link;
    void *handle;
    const char *site;
    uint64_t number, time; /* no command from before `time` waits for it */
    atomic_size_t visitors;
} gpuscope_gate;

void gpuscope_add_gate(gpuscope_domain *domain, gpuscope_gate *gate, bool is_new);
void gpuscope_remove_gate(gpuscope_domain *domain, gpuscope_gate *gate);
/* Whether work that was queued by `time` may be waiting for one. */
bool gpuscope_is_gated_at(gpuscope_domain *domain, uint64_t time);
/* Says where the oldest one was made, if the wait that follows lasts. Once for each. */
gpuscope_alarm *gpuscope_start_notice(const gpuscope_call *call, gpuscope_domain *domain, uint64_t *gate);

static inline bool is_gated(gpuscope_domain *domain)
{
    return domain && domain->gate_count > 0 && gpuscope_is_gated_at(domain, NEVER);
}

/* wait.c */

typedef enum {
    WAIT_LOOK,          /* asks the fences that there are */
    WAIT_FENCE,         /* sets a fence, and asks nothing */
    WAIT_FENCE_IF_BUSY, /* the same, unless the runtime says that the queue is idle */
    WAIT_POLL,          /* sets one, and asks */
    WAIT_PROBE,         /* polls for as long as a fresh fence takes on an idle queue */
    WAIT_AWHILE,        /* polls for up to a second */
    WAIT_COLLECT,       /* polls, but is WAIT_UNLESS_GATED where a fence can prove nothing */
    WAIT_BRIEFLY,       /* is WAIT_UNLESS_GATED, but then polls for two seconds */
    WAIT_UNLESS_GATED,  /* blocks, if no user event can make that hang */
    WAIT_BLOCK,         /* blocks, and never for later work */
    WAIT_FINISH         /* blocks, by the runtime's call for the whole queue */
} gpuscope_patience;

/* Waits for the work that the queue was given by `time`. FENCE_AHEAD: it may not block, or a capture is in
 * the way. FENCE_BROKEN: it failed twice. */
gpuscope_progress gpuscope_wait(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time,
                                gpuscope_patience patience);
/* The same for a device, which always blocks. The caller has seen that no known queue captures. */
gpuscope_progress gpuscope_wait_for_device(const gpuscope_call *call, gpuscope_domain *domain, uint64_t time);
/* For a queue that cannot be asked: waits for its device, if the patience and the captures allow that. */
gpuscope_progress gpuscope_wait_by_device(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time,
                                          gpuscope_patience patience);
void gpuscope_flush(const gpuscope_call *call, gpuscope_queue *queue, uint64_t time);
/* Counts bytes in `fenced_bytes` until the newest fence passes. */
void gpuscope_load_fence(gpuscope_queue *queue, size_t bytes);
/* Once a command has been terminated, a fence can pass while earlier work still runs. */
void gpuscope_distrust_fences(gpuscope_domain *domain);
/* Takes it out of the known queues. Unless `is_lost`, it counts as done from then on. */
void gpuscope_close_queue(const gpuscope_call *call, gpuscope_queue *queue, bool is_lost);

/* Holds the follower's later work back until the leader's by `time` is done, and if a fence allows it for no
 * longer. Failing that, the host waits. A queue can follow itself. */
bool gpuscope_follow(const gpuscope_call *call, gpuscope_queue *follower, gpuscope_queue *leader,
                     uint64_t time);

/* Counts buffers that are released while the queue may use them, and waits if they exceed `limit`. */
void gpuscope_throttle(const gpuscope_call *call, gpuscope_queue *queue, size_t bytes, size_t limit);
size_t gpuscope_released_in_use(gpuscope_queue *queue);

/* backlog.c */

/* In any domain. */
bool gpuscope_has_pending(void);
void gpuscope_forget_pending(void);
/* With a time of NEVER, the entry is kept. */
void gpuscope_pend(gpuscope_domain *domain, gpuscope_entry *entry, uint64_t time);
bool gpuscope_is_over_limit(const gpuscope_domain *domain, size_t limit);
/* Moves the entries that can go to `passed`, the oldest last, and returns the time of the newest. WAIT_LOOK
 * fences only when a batch is due, and waits only over the limit. */
uint64_t gpuscope_take_passed(const gpuscope_call *call, gpuscope_domain *domain, gpuscope_patience patience,
                              size_t limit, gpuscope_list *passed);
/* The same for every entry, kept or not. */
uint64_t gpuscope_take_all(gpuscope_domain *domain, gpuscope_list *all);

#endif
