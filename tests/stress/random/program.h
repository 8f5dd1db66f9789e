/* The parts of a random program. Each step makes its calls, checks their results, and updates the model. A
 * step that would be illegal, or would hang with raw calls too, clears its way first or does nothing. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include "model.h"

/* program.c */

enum {
    MOST_STEPS = 600
};

typedef struct {
    uint64_t seed;
    bool prints, prints_driver_calls;
    const char *without; /* names of steps */
    bool leaves_out[MOST_STEPS];
} program_options;

/* Returns whether all checks held. */
bool run_program(const program_options *);
/* Takes a step on the current thread. It begins no scope and no capture. */
void take_inner_step(int arena);
int below(int bound);
/* NONE if the set is empty. */
int any_of(set members);
bool is_printing(void);
/* Adds a line to the printed program. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline gpuscope_arena *handle_of(int arena)
{
    return model.arenas[arena].handle;
}

static inline bool has_failed(int arena)
{
    return model.arenas[arena].status != GPUSCOPE_OK;
}

/* work.c */

void set_device(int domain);
void touch_on(int queue, const void *memory, int tag);
void set_user_events(set events);
/* Sets the user events among `events` that hold up any of the queues. */
void unblock(set queues, set events);
/* With raw calls. False, with nothing done, if a capture forbids that. */
bool finish_queues(set queues);
/* Those that the program can pass to a call on the arena. */
set passable_queues(int arena);
void use_thing(int thing);
void borrow_queue(int arena), enqueue_work(int arena), use_on_a_peer(int arena), finish_a_queue(int arena);
void make_user_event(int arena), set_user_event(int arena);

/* time.c */

void simulate_time(bool simulates);
void let_time_pass(int arena);

/* things.c */

void register_kind(const resource_kind *);

/* Defines a kind by the call that makes one, in which `it` is the request. */
#define KIND(name, rule, traits, base_traits, call)                                                          \
    static void *make_##name(const request *it)                                                              \
    {                                                                                                        \
        return (void *)(call);                                                                               \
    }                                                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                           \
    {                                                                                                        \
        static const resource_kind kind = {#name, rule, traits, base_traits, make_##name};                   \
        register_kind(&kind);                                                                                \
    }

/* The number that the next thing will get, or NONE if there is no room. */
int next_thing(void);
model_thing *add_thing(int arena, const resource_kind *, void *handle, int domain);
/* Fails unless each kind has been made. */
void check_all_kinds_were_made(void);
void acquire_memory(int arena), acquire_queue(int arena), acquire_anything(int arena);
void run_frames_of_scratch(int parent);
void move_one(int arena), move_all(int arena), detach_one(int arena);

/* clean_ups.c */

typedef enum {
    END,
    END_ASYNC,
    RESET,
    RELEASE
} way_to_end;

void forget_clean_ups(void);
/* The calls that follow are made on this arena's tree, so they may run its clean-ups. */
void enter_tree_of(int arena);
void defer_step(int arena);
void note_step_moved(clean_up *, int to);
void note_step_cancelled(clean_up *);
/* From now on it may run. It is pending in its arena. */
void note_step_due(clean_up *, way_to_end);
/* The steps that are pending in the arenas pass to `heir`, which may be NONE. */
void pass_steps_on(set arenas, int heir, bool are_kept);
void check_step_ran(const clean_up *);
void check_pending_steps_ran(set arenas, bool kept_ones_too);

/* ends.c */

typedef struct {
    way_to_end way;
    int arena;
    set arenas, things;
    set statuses;                  /* it must return one of these, or OK if there is none */
    set must_wait, may_wait;       /* queues */
    set watched;                   /* queues that got fresh work, to see whether it is waited for */
    size_t pool_bytes;             /* beforehand */
    bool is_prompt, is_in_capture; /* the first: it neither is, nor may end as, an async end */
} end_plan;

/* Works out what the promises say of an end, or of the release of `thing`. False if it must not be made. */
bool prepare_end(end_plan *, way_to_end, int arena, int thing);
/* Checks what can be seen after that call, other than its result, and updates the model. */
void conclude_end(const end_plan *);
void end_in_this_way(way_to_end, int arena);
void forget_released(void);
void end_arena(int arena), release_one(int arena), collect(int arena), trim(int arena), settle(int arena);

/* arenas.c */

void begin_root(int unused), begin_child(int parent), run_scope(int parent);
void set_flags(int arena), fail_or_recover(int arena), look_around(int arena);

/* refusals.c */

void forget_stale_arenas(void);
void note_stale(gpuscope_arena *);
void call_stale_arena(int arena), adopt_again(int arena), pass_null(int arena);

/* graphs.c */

void begin_capture(int arena), capture_work(int arena), end_capture(int arena);
void tie_graph(int arena), launch_graph(int arena);

#endif
