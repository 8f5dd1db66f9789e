/* The simulated devices, as the OpenCL and HIP front ends see them. Every function here expects the lock.
 *
 * A command is first unfinished, then finished, and at last retired: the host has synchronised with it, so
 * it precedes all that is enqueued later and can be forgotten. Unretired commands form the graph that
 * ordering is judged by. */
#ifndef SIM_ENGINE_H
#define SIM_ENGINE_H

#include "containers.h"

#include <stdbool.h>

enum {
    DEVICE_COUNT = 2,
    MAX_KEPT = 8
};

typedef struct object object;
typedef struct queue queue;
typedef struct command command;

/* control.c */

typedef struct {
    size_t live_bytes, peak_bytes, capacity;
    bool lost, hip_faulted, hip_initialised;
} device_state;

typedef struct {
    device_state devices[DEVICE_COUNT];
    uint64_t random; /* 0: lazy */
    bool expect_violations, allow_leaks, fail_next_command, reuse_handles;
    bool delay_destructors, tolerate_release_under_user_event, free_buffers_at_once, flush_before_finish;
    bool double_svm_offsets, offer_il_extension, capture_before_wait;
    unsigned failures_before_async_frees, poll_round;
    int hip_release;      /* or 0 for the usual one */
    int platform_version; /* 10 * major + minor, or 0 for the newest */
    const char *platform_version_text, *platform_name, *gpu_name;
} engine_state;

extern engine_state engine;
/* Changes at every sim_reset, so that a front end can tell that its state is void. */
extern unsigned engine_generation;
/* Set by the HIP front end: the queue behind a special handle, or NULL for an ordinary handle. */
extern queue *(*engine_special_queue)(const void *handle);

const char *engine_lock(const char *call);
void engine_unlock(const char **call);
/* Holds the lock to the end of the block, and names the enclosing function in violations. */
#define ENGINE_LOCKED                                                                                        \
    const char *locked_for __attribute__((cleanup(engine_unlock), unused)) = engine_lock(__func__)

/* Begins a driver call; returns the error that the spy wants it to fail with, or 0. */
int engine_enter(const char *call, const void *subject, int usual_error);
void engine_violation(const char *format, ...) __attribute__((format(printf, 1, 2)));
void engine_add_live(long change);
/* Calls `function` with a copy of `data` once the lock is dropped. */
void engine_call_later(void (*function)(void *data), const void *data, size_t size);

/* object.c */

typedef struct {
    const char *name;
    bool internal;              /* not the program's to release, so never a leak */
    bool is_memory;             /* can be touched */
    bool kept_by_dependents;    /* stays usable after its last release while another object keeps it */
    void (*die)(object *);      /* it has just become unusable */
    void (*dispose)(object *);  /* it is dead, and its commands have finished */
    void (*finalise)(object *); /* frees its heap memory; other objects may be gone already */
    void (*enqueue)(queue *, command *); /* queues only: how sim_touch submits */
} object_kind;

struct object {
    range addresses; /* starts at the handle */
    range **index;   /* the tree that it is in, if any */
    list_node among_all;
    const object_kind *kind;
    uint64_t number; /* unique, unlike the handle */
    int device;
    bool dead;

    size_t references; /* the program's */
    size_t dependents; /* living objects that keep it */
    size_t unfinished; /* commands that use it */
    size_t pins;       /* pointers to this struct */
    object *kept[MAX_KEPT];
    size_t kept_count;

    object *backing; /* using this object uses that one too; it must be among the kept */
    struct block *block;
    char *data;
    size_t size;

    list untagged_uses, tagged_uses; /* by unretired commands, oldest first */
    int only_tag;                    /* of the tagged uses; 0 if they differ */
};

/* `size` is that of a struct that begins with an object. It has one reference and a fresh handle. */
void *engine_create(const object_kind *, size_t size, int device);
/* Makes it answer to these addresses instead of its handle. */
void engine_place(object *, const void *start, size_t size);
void engine_retain(object *);
void engine_release(object *);
void engine_keep(object *dependent, object *kept);
void *engine_pin(object *);
void engine_unpin(object *);
void engine_dispose_if_idle(object *);

/* The living object whose handle or addresses include this one, or NULL. */
object *engine_find(const void *address);
bool engine_overlaps(const void *start, size_t size);
/* The living object with exactly this handle and kind, or NULL. */
void *engine_peek(const void *handle, const object_kind *);
/* The same, but a miss is a violation unless the handle is NULL. */
void *engine_expect(const void *handle, const object_kind *);
/* The newest dead object with this handle that unretired commands still refer to. Slow. */
object *engine_find_dead(const void *handle);
/* Whether the address is of the sort that engine_create hands out. */
bool engine_is_handle(const void *address);
size_t engine_live_objects(void);
void engine_list_live_objects(void);
void engine_discard_objects(void);

static inline void *handle_of(const object *of)
{
    return (void *)of->addresses.start;
}

/* storage.c */

/* Gives it zeroed `data` until it is disposed of; false if the device is full. */
bool engine_back(object *, size_t size, bool counts_against_device);
void engine_unback(object *);
/* Whether the address lies in simulated memory, allocated or not. */
bool engine_is_storage(const void *address);
object *engine_storage_owner(const void *address);
void engine_discard_storage(void);

/* command.c */

typedef enum {
    COMMAND_WORK,
    COMMAND_MARKER, /* finishes as soon as it can */
    COMMAND_GATE    /* in no queue; finishes when the host says so */
} command_type;

typedef struct {
    list_node node;
    command *by;
    object *of;
    uintptr_t from, to; /* the addresses that it touches */
    int tag;
    int followed_by; /* the tag of a use that is ordered after this one */
    bool listed;
} use;

typedef struct edge {
    command *earlier, *later;
    struct edge *next_of_later, *next_of_earlier;
} edge;

struct command {
    list_node among_all;
    size_t references;
    command_type type;
    uint64_t serial; /* rises with every submission, so dependencies have lower ones */
    uint64_t visit;
    queue *queue; /* NULL once retired */

    bool covers_queue; /* follows all earlier commands of its queue */
    bool is_barrier;   /* precedes all later ones */
    bool flushed, finished, retired;
    bool faulty; /* will terminate abnormally */
    bool failed; /* did so, or depends on one that did */

    edge *dependencies;
    edge *waiters;
    size_t blockers; /* unfinished dependencies, and one more until it is flushed */
    size_t ready_position;
    unsigned polls, poll_round;

    use *uses;
    size_t use_count;

    void (*run)(void *payload);
    size_t payload_size;
    _Alignas(max_align_t) char payload[]; /* gets copied, so it must not point into itself */
};

/* From now on, one queue's commands follow those of another up to this serial. */
typedef struct {
    uint64_t other_queue, serial;
} proven_order;

struct queue {
    object base; /* its untagged uses are its unretired commands */
    bool out_of_order, needs_flush, faults_are_sticky;
    command *barrier;
    size_t pending;
    proven_order follows, followed_by;
};

/* The caller owns one reference, also after submitting. */
command *engine_command(command_type, void (*run)(void *payload), size_t payload_size);
command *engine_copy_command(void *destination, const void *source, size_t size);
command *engine_fill_command(void *destination, size_t size, const void *pattern, size_t pattern_size);
/* Copies an unsubmitted command. */
command *engine_clone(const command *);
command *engine_hold(command *);
void engine_drop(command *);
/* Hands a touch or kernel the fault that sim_fail_next_command planned. */
void engine_take_planned_fault(command *);

void engine_depend(command *later, command *earlier);
void engine_submit(queue *, command *);
void engine_flush(queue *);
/* The host now knows that this finished command and all before it are over. */
void engine_retire(command *);
void engine_retire_users(object *);
void engine_discard_commands(void);

static inline command *user_at(const list_node *node)
{
    return node ? CONTAINER_OF(node, use, node)->by : NULL;
}

/* progress.c */

typedef enum {
    RUN_FINISHED,
    RUN_DEVICE_LOST,
    RUN_WOULD_HANG /* already reported as a violation */
} run_result;

void engine_unblock(command *);
void engine_open_gate(command *, bool failed);
/* Runs it and exactly what it depends on. Retires nothing. */
run_result engine_run_through(command *);
/* The same for every unretired command that uses the object with tag 0. */
run_result engine_run_users(object *);
/* Work does end in the long run: a host that polls it hundreds of times sees that, if nothing is in its way.
 */
void engine_note_poll(command *);
void engine_run_some(void);
void engine_run_all(void);
void engine_discard_ready(void);
/* A value for `visit` that no command has yet. */
uint64_t engine_new_visit(void);

/* use.c */

void engine_use(command *, object *, int tag);
/* Uses whatever is at the address, host memory included. False, after a violation, if that is freed or
 * smaller than `size`. */
bool engine_use_memory(command *, const void *address, size_t size, int tag);
/* The living allocation, handle or registered range at the address, or NULL. */
object *engine_find_memory(const void *address);
/* The record of some plain host memory, pinned for the caller. */
object *engine_host_memory(const void *address, size_t size);
void engine_list_uses(command *);
void engine_unlist_use(use *);
bool engine_in_use(const object *);
/* Reports a violation if it is in use. */
void engine_require_idle(const object *);
bool engine_follows_all_users(command *submitted, object *);

#endif
