/* What a program knows about its arenas, and what the promises of docs/release-rules.md let it assume.
 *
 * Where the promises leave the library a choice, the model keeps two bounds. The program relies only on the
 * lower one, and expects no more than the upper one, whose names have "may" in them. */
#ifndef MODEL_H
#define MODEL_H

#include "../stress.h"

enum {
    ARENAS = 14,
    QUEUES = 16,
    THINGS = 64,
    THREADS = 3,
    NONE = -1
};

/* Two OpenCL contexts on one device, and the two HIP devices. The first queues are a foreign one for each,
 * and then the two null streams. */
enum {
    DOMAINS = 4,
    FIRST_HIP_DOMAIN = 2,
    FIRST_NULL_STREAM = DOMAINS,
    FIRST_MADE_QUEUE = FIRST_NULL_STREAM + 2
};

/* Arenas, queues, things, threads or statuses, by their numbers. */
typedef uint64_t set;

#define FOR_EACH(member, members)                                                                            \
    for (set left_##member = (members); left_##member; left_##member &= left_##member - 1)                   \
        for (int member = __builtin_ctzll(left_##member), once_##member = 1; once_##member; once_##member = 0)

static inline set just(int member)
{
    return member == NONE ? 0 : (set)1 << member;
}

static inline bool has(set members, int member)
{
    return (members & just(member)) != 0;
}

/* The rows of promise 1's table. */
typedef enum {
    HANDLE, /* nothing is waited for */
    BUFFER,
    SCRATCH,
    SVM,
    QUEUE,
    MAPPING,
    CONTEXT,
    DEVICE,
    PROGRAMS_MEMORY,
    CUSTOM,
    STEP,
    NOWAIT_STEP,
    USER_EVENT /* while it is unset */
} end_rule;

enum {
    HIP = 1 << 0,
    MEMORY = 1 << 1,         /* work can use it */
    TAKES_QUEUE = 1 << 2,    /* its call is passed one */
    BUDGETED = 1 << 3,       /* it counts with the size that was asked for */
    ADOPTED = 1 << 4,        /* it comes from a raw call, and a failed arena takes it too */
    HOST_TOUCHES = 1 << 5,   /* the host may touch it at once */
    STREAM_ORDERED = 1 << 6, /* it is used on its own stream only */
    SHARES_HANDLE = 1 << 7,  /* so arena_release cannot be told which resource is meant */
    CHOOSES_DEVICE = 1 << 8,
    /* What other kinds can be made from. */
    CL_BUFFER = 1 << 9,
    CL_IMAGE = 1 << 10,
    CL_SVM = 1 << 11,
    CL_HOST = 1 << 12,
    CL_PROGRAM = 1 << 13,
    CL_KERNEL = 1 << 14,
    CL_SAMPLER = 1 << 15,
    CL_EVENT = 1 << 16,
    HIP_LINEAR = 1 << 17,
    HIP_ARRAY = 1 << 18,
    HIP_GRAPH = 1 << 19,

    HAS_BYTES = 1 << 20 /* though no work can use them */
};

typedef struct {
    gpuscope_arena *arena;
    cl_context context;
    int device; /* of HIP */
    void *queue;
    void *base; /* what it is made from */
    void *host; /* the program's own memory */
    size_t size;
} request;

typedef struct {
    const char *name;
    end_rule rule;
    unsigned traits, base_traits;
    void *(*make)(const request *);
} resource_kind;

/* What the completion of ends that were put off may wait for. */
typedef struct {
    set queues;
    set domains; /* all their queues, also later ones: the program's memory is waited for when it goes */
    set threads; /* kept steps wait for the keeper's own queues, and those around it on these threads */
} later_waits;

typedef struct {
    gpuscope_arena *handle; /* NULL: the place is free */
    int parent;
    int number; /* unique, unlike the place */
    int device; /* the domain that it chose for HIP */
    unsigned flags;
    size_t budget;
    bool is_scope;

    gpuscope_status status;
    bool inherited_status;
    bool missed_a_call, may_have_missed_a_call; /* a `*_try` failed or was skipped */
    set unreturned;                             /* the statuses of scopes that were left under it */

    set threads; /* that began it or passed it a queue; the library may count their queues as this thread's */
    set passers; /* that it has certainly been passed one by */
    set named, may_name;
    set kept_homes;                           /* the queues of scratch that it may keep */
    set homes;                                /* of a root: queues whose scratch its tree has had */
    set may_own;                              /* those of descendants that have ended */
    set null_streams, may_use_streams;        /* of a root; the second has a null stream for each device */
    later_waits pending_waits, collect_waits; /* for its pending and kept children */
    bool has_pending_step, may_keep;
} model_arena;

typedef struct {
    void *handle;
    int domain;
    set last_threads; /* one of these passed it last */
    set may_follow;   /* queues that the library may have ordered it behind */
    bool was_passed;  /* and not only made or adopted */
    bool is_shared, has_lost_its_owner;
    bool uses_programs_memory;
    bool got_scratch_back, may_have_reused_scratch;
} model_queue;

typedef struct clean_up clean_up;

typedef struct {
    void *handle; /* NULL: the place is free */
    const resource_kind *kind;
    end_rule rule;
    int owner;             /* NONE once only graphs have it */
    bool is_kept;          /* its arena ended inside a capture, and `owner` keeps it */
    bool goes_with_graphs; /* it was tied while it was kept, so `owner` no longer keeps it */
    int tag;               /* of its work; a view has that of its base */
    int domain, queue;
    int thread; /* that acquired it */
    size_t identity, size;
    bool is_confined, has_users, has_ambiguous_handle, is_unbudgeted;
    bool is_left_idle; /* a view of memory that is safe on some queues only */
    set unordered;     /* scratch: queues that were kept from being around its arena when it was taken */
    set relies_on;     /* queues with work on it that were only around its arena */
    set base_waits;    /* for what may go with it, as the last user */
    set base_homes;    /* the queues of scratch that may go back with it */
    set blocks;        /* a user event: the queues that wait for it */
    void *graph;       /* an executable graph: what it was made from */
    set uses, ties;    /* an executable graph: things */
    set kept_ties;     /* those that were kept when they were tied */
    bool is_spoiled;   /* an executable graph: something that it uses may have gone */
} model_thing;

typedef struct {
    model_arena arenas[ARENAS];
    model_queue queues[QUEUES];
    model_thing things[THINGS];
    struct {
        int queue, arena, thread;
        set uses;
        set keepers; /* arenas that may keep a child for it */
        bool is_spoiled;
    } capture;
    cl_context contexts[FIRST_HIP_DOMAIN];
    cl_device_id device;
    int thread; /* the one whose turn it is */
    int counter;
    set terminated; /* the domains in which an end has failed a user event that work waited for */
    bool is_lazy, has_tight_limit, has_captured, has_tied;
    bool may_have_pending_queue; /* its last borrower ended while a user event forbade its release */
} model_state;

extern model_state model;

set live_arenas(void);
set subtree(int top);
set ancestors(int arena);
int root_of(int arena);
/* The domain that the arena or an ancestor chose for HIP, or NONE. */
int chosen_device(int arena);
/* The room under the tightest budget over the arena, going by live resources only. */
size_t room_in(int arena);

set queues_of(int domain);
set hip_queues(void);
set null_stream_of(int domain);
set known_queues(void);
set own_queues(int arena);
set may_own_queues(int arena);
/* As the current thread sees them, without the null streams. */
set queues_around(int arena);
set may_be_around(int arena);
set queues_in(later_waits, int arena);
void add_waits(later_waits *to, later_waits);
/* The queues, and all whose work they may be ordered behind. */
set with_predecessors(set queues);
bool is_inside_capture(int arena);
bool may_be_inside_capture(int arena);
/* The queues may be new to the arena, and so be ordered behind the earlier users of its tree's scratch. */
void note_new_queues(int arena, set queues);
/* The arena is about to name the queue. */
void note_naming(int arena, int queue);
/* A call got the queue as an argument. Unless it `succeeded`, the library need not have noticed. */
void note_passing(int arena, int queue, bool succeeded);

set all_things(void);
/* Those that the arenas hold or keep. */
set things_of(set arenas);
/* Those that the program can still pass to their arena, and that have one of these traits, if any is given.
 */
set live_things(unsigned traits);
set unset_user_events(void);
/* Its arena has let go of it. It stays while a graph is tied to it. */
void drop_thing(int thing);

#endif
