/* Runs one program. Its threads take turns, so that a seed always gives the same calls in the same order. */
#include "program.h"

#include "../../sim/hip/quirks.h"

#include <pthread.h>
#include <stdarg.h>

typedef enum {
    ALWAYS,
    USER_EVENTS,
    CAPTURES,
    FAILURES,
    FEATURES
} feature;

typedef struct {
    const char *name;
    void (*take)(int arena);
    int weight;
    feature needs;
} step;

#define STEP(take, weight, needs)                                                                            \
    {                                                                                                        \
#take, take, weight, needs                                                                           \
    }
static const step steps[] = {
    STEP(begin_root, 2, ALWAYS),
    STEP(begin_child, 20, ALWAYS),
    STEP(run_scope, 6, ALWAYS),
    STEP(run_frames_of_scratch, 3, ALWAYS),
    STEP(end_arena, 16, ALWAYS),
    STEP(set_flags, 2, ALWAYS),
    STEP(look_around, 2, ALWAYS),
    STEP(acquire_memory, 26, ALWAYS),
    STEP(acquire_queue, 5, ALWAYS),
    STEP(acquire_anything, 20, ALWAYS),
    STEP(defer_step, 9, ALWAYS),
    STEP(borrow_queue, 9, ALWAYS),
    STEP(enqueue_work, 20, ALWAYS),
    STEP(use_on_a_peer, 4, ALWAYS),
    STEP(finish_a_queue, 1, ALWAYS),
    STEP(release_one, 7, ALWAYS),
    STEP(move_one, 5, ALWAYS),
    STEP(move_all, 2, ALWAYS),
    STEP(detach_one, 2, ALWAYS),
    STEP(collect, 4, ALWAYS),
    STEP(trim, 1, ALWAYS),
    STEP(settle, 1, ALWAYS),
    STEP(call_stale_arena, 2, ALWAYS),
    STEP(adopt_again, 2, ALWAYS),
    STEP(let_time_pass, 4, ALWAYS),
    STEP(pass_null, 1, ALWAYS),
    STEP(fail_or_recover, 8, FAILURES),
    STEP(make_user_event, 6, USER_EVENTS),
    STEP(set_user_event, 2, USER_EVENTS),
    STEP(begin_capture, 5, CAPTURES),
    STEP(capture_work, 14, CAPTURES),
    STEP(end_capture, 10, CAPTURES),
    STEP(tie_graph, 6, CAPTURES),
    STEP(launch_graph, 8, CAPTURES),
};

static const program_options *options;
static uint64_t random_state;
static set features;
static int thread_count, step_count, next_step;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_passed = PTHREAD_COND_INITIALIZER;

int below(int bound)
{
    return (int)random_below(&random_state, (uint32_t)bound);
}

/* Mostly gives the same member when others are missing, which keeps a shrunk program like the whole one. */
int any_of(set members)
{
    const uint64_t salt = (uint64_t)below(1 << 30);
    int best = NONE;
    uint64_t highest = 0;
    FOR_EACH(member, members) {
        uint64_t rank = (salt * 64 + (uint64_t)member + 1) * 0x9e3779b97f4a7c15U;
        rank = (rank ^ rank >> 31) * 0xbf58476d1ce4e5b9U;
        if (rank >= highest) {
            highest = rank;
            best = member;
        }
    }
    return best;
}

bool is_printing(void)
{
    return options->prints;
}

static void print_driver_calls(void)
{
    for (size_t i = 0; i < spy_length(); i++)
        printf("#               %s(%p)\n", spy_at(i).name, spy_at(i).subject);
    spy_reset();
}

void say(const char *format, ...)
{
    if (!is_printing())
        return;
    if (options->prints_driver_calls)
        print_driver_calls();
    va_list arguments;
    va_start(arguments, format);
    printf("# thread %d: ", model.thread);
    vprintf(format, arguments);
    printf("\n");
    fflush(stdout);
    va_end(arguments);
}

/* Each step has its own random numbers, so that it can be left out. */
static void seed_step(int number)
{
    random_state = (options->seed * (MOST_STEPS + 2) + (uint64_t)(number + 1)) * 0x9e3779b97f4a7c15U;
    random_state ^= random_state >> 29;
}

static const step *any_step(void)
{
    for (;;) {
        const step *drawn = &steps[below(sizeof steps / sizeof *steps)];
        if (below(26) < drawn->weight && has(features, drawn->needs) &&
            !strstr(options->without, drawn->name))
            return drawn;
    }
}

void take_inner_step(int arena)
{
    const step *drawn = any_step();
    enter_tree_of(arena);
    if (drawn->take != run_scope && drawn->take != begin_capture)
        drawn->take(arena);
}

static void take_step(void)
{
    if (!live_arenas())
        begin_root(NONE);
    const step *drawn = any_step();
    const int arena = any_of(live_arenas());
    enter_tree_of(arena);
    drawn->take(arena);
}

/* A thread keeps the turn for eight steps. */
static void pass_turn(void)
{
    const int last = model.thread;
    seed_step(next_step & ~7);
    below(2);
    model.thread = below(thread_count);
    if (model.thread != last || next_step >= step_count)
        pthread_cond_broadcast(&turn_passed);
}

static void *take_turns(void *number)
{
    const int thread = (int)(intptr_t)number;
    pthread_mutex_lock(&turn);
    while (next_step < step_count) {
        if (model.thread != thread) {
            pthread_cond_wait(&turn_passed, &turn);
            continue;
        }
        seed_step(next_step);
        if (!options->leaves_out[next_step])
            take_step();
        next_step = has_failed_check() ? step_count : next_step + 1;
        pass_turn();
    }
    /* Only the thread that began a capture can end it. */
    model.thread = thread;
    seed_step(MOST_STEPS);
    while (model.capture.queue != NONE && model.capture.thread == thread && !has_failed_check())
        end_capture(NONE);
    pthread_mutex_unlock(&turn);
    return NULL;
}

static void choose_settings(void)
{
    seed_step(NONE);
    step_count = 50 + below(MOST_STEPS - 50);
    thread_count = 1 + below(THREADS);
    features = just(ALWAYS);
    for (int i = ALWAYS + 1; i < FEATURES; i++)
        features |= below(2) && (hip || i != CAPTURES) ? just(i) : 0;
    model.has_tight_limit = below(3) == 0;
    model.is_lazy = below(2);
    /* The last refuses managed memory during a capture. */
    const int release = (const int[]){502, 507, 603, 604, CUDA, 702}[below(6 - has(features, CAPTURES))];
    sim_seed(model.is_lazy ? 0 : 1 + (unsigned)below(1 << 30));
    sim_reuse_handles(true);
    sim_play_hip_release(release);
    /* Promise 2: what has passed its fences can go, even while a user event is unset. */
    sim_tolerate_release_under_user_event(true);
    say("HIP release %d, %s devices; q0 and q1 are foreign queues of contexts 0 and 1, q2 and q3 foreign "
        "streams of devices 0 and 1, q4 and q5 their null streams",
        release, model.is_lazy ? "lazy" : "eager");
}

static void make_foreign_queues(void)
{
    gpuscope_arena *finder = quiet_root();
    model.device = arena_cl_device(finder);
    arena_end(finder);
    for (int i = 0; i < QUEUES; i++)
        model.queues[i].domain = NONE;
    for (int domain = 0; domain < FIRST_HIP_DOMAIN; domain++) {
        model.contexts[domain] = clCreateContext(NULL, 1, &model.device, NULL, NULL, NULL);
        model.queues[domain] = (model_queue){
            .handle = clCreateCommandQueue(model.contexts[domain], model.device, 0, NULL), .domain = domain};
    }
    for (int domain = FIRST_HIP_DOMAIN; hip && domain < DOMAINS; domain++) {
        set_device(domain);
        model.queues[domain] = (model_queue){.handle = hip->foreign_stream(), .domain = domain};
        model.queues[FIRST_NULL_STREAM + domain - FIRST_HIP_DOMAIN].domain = domain;
    }
}

static void release_foreign_queues(void)
{
    gpuscope_arena *last = quiet_root();
    for (int domain = 0; domain < FIRST_HIP_DOMAIN; domain++) {
        arena_cl_adopt_context(last, model.contexts[domain]);
        arena_cl_adopt_queue(last, model.queues[domain].handle);
    }
    for (int domain = FIRST_HIP_DOMAIN; hip && domain < DOMAINS; domain++) {
        set_device(domain);
        hip->adopt_stream(last, model.queues[domain].handle);
    }
    CHECK_EQUAL(arena_end(last), GPUSCOPE_OK);
}

static void end_program(void)
{
    model.thread = 0;
    seed_step(MOST_STEPS);
    while (live_arenas() && !has_failed_check())
        end_in_this_way(END, root_of(any_of(live_arenas())));
    if (has_failed_check())
        return;
    check_pending_steps_ran(0, true);
    if (!strstr(options->without, "call_stale_arena"))
        call_stale_arena(NONE);
    release_foreign_queues();
    CHECK_EQUAL(sim_live(), 0);
}

bool run_program(const program_options *given)
{
    const long blocks = heap_blocks();
    options = given;
    model = (model_state){.capture = {.queue = NONE, .arena = NONE}};
    forget_clean_ups();
    forget_released();
    forget_stale_arenas();
    simulate_time(true);
    choose_settings();
    make_foreign_queues();

    pthread_t threads[THREADS];
    const int count = thread_count;
    next_step = 0;
    for (intptr_t i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, take_turns, (void *)i);
    take_turns(NULL);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);

    end_program();
    simulate_time(false);
    claim_failures();
    /* Arenas are left behind, and their objects must stay for the tests that follow. */
    if (has_failed_check())
        return false;
    sim_reset();
    return CHECK_EQUAL(heap_blocks(), blocks);
}
