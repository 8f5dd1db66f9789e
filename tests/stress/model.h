/* What a program may assume about its arenas, kept as simply as possible. random.c makes the calls. */
#ifndef MODEL_H
#define MODEL_H

#include "stress.h"

enum {
    ARENAS = 12,
    QUEUES = 16,
    THINGS = 96,
    CLEAN_UPS = 4096,
    NONE = -1
};

/* Two OpenCL contexts on one device, and the two HIP devices. */
enum {
    DOMAINS = 4,
    FIRST_HIP_DOMAIN = 2
};

typedef struct {
    gpuscope_arena *handle; /* NULL: the place is free */
    int parent;
    bool failed, confines;
    size_t budget;
    bool holds[QUEUES];
} model_arena;

typedef struct {
    void *handle;
    int domain;
    bool is_foreign;
} model_queue;

typedef enum {
    THING_MEMORY,
    THING_QUEUE,
    THING_CLEAN_UP,
    THING_GATE,
    THING_OTHER
} thing_kind;

typedef struct {
    void *handle; /* NULL: the place is free */
    thing_kind kind;
    int owner, domain;
    int index; /* the memory's type, or the queue's number */
    int tag, home;
    size_t size;
    bool is_confined, has_users;
} model_thing;

typedef struct {
    int runs;
    unsigned arena, turn; /* a number for the life of its arena, and its place there */
} model_clean_up;

typedef struct {
    model_arena arenas[ARENAS];
    unsigned lives[ARENAS];
    model_queue queues[QUEUES];
    model_thing things[THINGS];
    model_clean_up clean_ups[CLEAN_UPS];
    int clean_up_count;
    unsigned counter;
} model_state;

extern model_state model;

bool is_within(int arena, int top);
/* Whether a live arena keeps the queue known: any, or with `top` that one or a descendant. */
bool is_held(int queue, int top);
bool subtree_has_failed(int top);
/* The room under the tightest budget over the arena, going by live resources only. */
size_t room_in(int arena);
void forget_thing(model_thing *thing);
/* Forgets all that the subtree holds. If `prompt`, its clean-ups must have run. */
void forget_contents(int top, bool prompt);
/* Checks that it runs once, after its work, and after the newer ones of its arena. */
void run_clean_up(void *clean_up);

#endif
