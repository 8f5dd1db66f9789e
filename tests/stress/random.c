/* Seeded random programs. The doubles judge lifetimes and order, and the model judges the rest.
 *
 * RANDOM_SECONDS=N goes on for that long, and RANDOM_SEED=N begins with that program. */
#include "../sim/hip/quirks.h"
#include "model.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

static uint64_t seed;
static cl_context contexts[FIRST_HIP_DOMAIN];
static cl_device_id device;
static int capturing_queue, capturing_arena;
/* Once an end may have been put off, some promises are only kept later. */
static bool was_put_off, has_tight_limit;

static int below(int bound)
{
    return (int)random_below(&seed, (uint32_t)bound);
}

static int domain_count(void)
{
    return hip ? DOMAINS : FIRST_HIP_DOMAIN;
}

static gpuscope_arena *handle_of(int arena)
{
    return model.arenas[arena].handle;
}

static int any_arena(void)
{
    for (;;) {
        const int arena = below(ARENAS);
        if (handle_of(arena))
            return arena;
    }
}

static model_thing *any_thing(void)
{
    for (int i = 0, first = below(THINGS); i < THINGS; i++) {
        if (model.things[(first + i) % THINGS].handle)
            return &model.things[(first + i) % THINGS];
    }
    return NULL;
}

static model_thing *free_thing(void)
{
    for (int i = 0; i < THINGS; i++) {
        if (!model.things[i].handle)
            return &model.things[i];
    }
    return NULL;
}

/* A queue that the program may pass to a call, or with `held` enqueue on: it is known, within `top` if given.
 */
static int any_queue(int domain, bool held, int top)
{
    for (int i = 0, first = below(QUEUES); i < QUEUES; i++) {
        const int queue = (first + i) % QUEUES;
        const model_queue *candidate = &model.queues[queue];
        if (candidate->handle && queue != capturing_queue &&
            (domain == NONE || candidate->domain == domain) &&
            (is_held(queue, top) || (!held && candidate->is_foreign)))
            return queue;
    }
    return NONE;
}

static bool is_calm(void)
{
    for (int i = 0; i < THINGS; i++) {
        if (model.things[i].handle && model.things[i].kind == THING_GATE)
            return false;
    }
    return capturing_queue == NONE;
}

/* An acquisition succeeds exactly if the arena has not failed. */
static model_thing *record(int arena, model_thing thing)
{
    CHECK_EQUAL(thing.handle == NULL, model.arenas[arena].failed);
    model_thing *place = free_thing();
    thing.owner = arena;
    *place = thing;
    return thing.handle ? place : NULL;
}

static void set_device(int domain)
{
    if (domain >= FIRST_HIP_DOMAIN)
        hip->set_device(domain - FIRST_HIP_DOMAIN);
}

static void begin_arena(int parent)
{
    const int arena = 1 + below(ARENAS - 1);
    if (handle_of(arena))
        return;
    model_arena *made = &model.arenas[arena];
    *made = (model_arena){arena_begin(handle_of(parent)), parent, false, below(6) == 0, SIZE_MAX, {0}};
    model.lives[arena] = ++model.counter;
    arena_set_flags(made->handle,
                    (made->confines ? GPUSCOPE_CONFINE_SVM : 0) | (below(8) ? 0 : GPUSCOPE_WAIT_FOR_BUFFERS));
    if (below(6) == 0)
        arena_set_budget(made->handle, made->budget = (size_t)(16 + below(64)) * KiB);
}

static bool holds_the_capture(int top)
{
    return capturing_arena != NONE && is_within(capturing_arena, top);
}

static void end_arena(int arena)
{
    const int way = below(5);
    if (arena == 0 || holds_the_capture(arena))
        return;
    const bool failed = subtree_has_failed(arena), prompt = way != 0 && is_calm();
    was_put_off |= !is_calm();
    gpuscope_arena *handle = handle_of(arena);
    CHECK_EQUAL(way == 0   ? arena_end_async(handle)
                : way == 1 ? arena_reset(handle)
                           : arena_end(handle),
                failed ? GPUSCOPE_USER_ERROR : GPUSCOPE_OK);
    forget_contents(arena, prompt);
    if (way != 1)
        model.arenas[arena].handle = NULL;
}

static void make_queue(int arena)
{
    const int queue = below(QUEUES), domain = below(domain_count());
    if (model.queues[queue].is_foreign || is_held(queue, NONE) || queue == capturing_queue)
        return;
    set_device(domain);
    void *handle = domain >= FIRST_HIP_DOMAIN
                       ? hip->stream(handle_of(arena))
                       : arena_cl_queue(handle_of(arena), contexts[domain], NULL,
                                        below(4) ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    model.queues[queue] = (model_queue){handle, domain, false};
    model.arenas[arena].holds[queue] =
        record(arena, (model_thing){handle, THING_QUEUE, .domain = domain, .index = queue});
}

static void borrow_queue(int arena)
{
    const int queue = any_queue(NONE, false, NONE);
    if (queue == NONE)
        return;
    set_device(model.queues[queue].domain);
    if (model.queues[queue].domain >= FIRST_HIP_DOMAIN)
        hip->borrow(handle_of(arena), model.queues[queue].handle);
    else
        arena_cl_borrow(handle_of(arena), model.queues[queue].handle);
    model.arenas[arena].holds[queue] = true;
}

static void touch_memory(const model_thing *thing)
{
    const bool own_only = memory_types[thing->index].is_scratch || thing->is_confined;
    /* Stream-ordered memory exists only behind its allocation. */
    const int queue =
        thing->index == 12 ? thing->home : any_queue(thing->domain, true, own_only ? thing->owner : NONE);
    if (queue != NONE && queue != capturing_queue)
        sim_touch(model.queues[queue].handle, thing->handle, thing->tag);
}

static void make_memory_thing(int arena)
{
    const int queue = any_queue(NONE, false, NONE);
    if (queue == NONE)
        return;
    const int domain = model.queues[queue].domain,
              type = domain >= FIRST_HIP_DOMAIN ? 8 + below(7) : below(8);
    const size_t size = (size_t)256 * (size_t)(1 + below(below(2) ? 4 : 64));
    set_device(domain);
    void *memory = make_memory(type, handle_of(arena), model.queues[queue].handle, size);
    if (!model.arenas[arena].failed && (type < 8 || type >= 12))
        model.arenas[arena].holds[queue] = true;
    if (arena_status(handle_of(arena)) == GPUSCOPE_OVER_BUDGET) {
        CHECK(!memory && (was_put_off || size > room_in(arena)));
        arena_clear_error(handle_of(arena));
        return;
    }
    CHECK(!memory || size <= room_in(arena));
    for (int i = 0; memory && i < THINGS; i++)
        CHECK(model.things[i].handle != memory);
    const bool confined = model.arenas[arena].confines && (type == 2 || type == 3);
    model_thing *thing = record(arena, (model_thing){memory, THING_MEMORY, 0, domain, type,
                                                     (int)++model.counter, queue, size, confined, false});
    if (thing && memory_types[type].host_touches)
        sim_host_touch(memory, thing->tag);
    if (thing) {
        touch_memory(thing);
        thing->home = NONE;
    }
}

static void defer_step(int arena)
{
    if (model.clean_up_count == CLEAN_UPS)
        return;
    model_clean_up *step = &model.clean_ups[model.clean_up_count++];
    *step = (model_clean_up){0, model.lives[arena], ++model.counter};
    CHECK_EQUAL(arena_defer(handle_of(arena), run_clean_up, step), GPUSCOPE_OK);
    *free_thing() = (model_thing){step, THING_CLEAN_UP, .owner = arena};
    const int queue = any_queue(NONE, true, NONE);
    bool is_ancestors = false;
    for (int above = arena; queue != NONE && above != NONE; above = model.arenas[above].parent)
        is_ancestors |= model.arenas[above].holds[queue];
    if (queue != NONE && (is_ancestors || is_held(queue, arena)))
        sim_touch(model.queues[queue].handle, step, 0);
}

static void make_gate(int arena)
{
    const int domain = below(FIRST_HIP_DOMAIN), queue = any_queue(domain, true, NONE);
    model_thing *gate = record(arena, (model_thing){arena_cl_user_event(handle_of(arena), contexts[domain]),
                                                    THING_GATE, .domain = domain});
    was_put_off = true;
    if (gate && queue != NONE)
        clEnqueueBarrierWithWaitList(model.queues[queue].handle, 1, (cl_event *)&gate->handle,
                                     arena_cl_event(handle_of(arena)));
}

/* Something in any arena that depends on a buffer. */
static void make_dependent(int arena, model_thing *under)
{
    const int queue = under->kind == THING_MEMORY && memory_types[under->index].is_buffer
                          ? any_queue(under->domain, true, arena)
                          : NONE;
    if (queue == NONE || model.arenas[arena].failed)
        return;
    gpuscope_arena *handle = handle_of(arena);
    cl_command_queue on = model.queues[queue].handle;
    const int way = below(3);
    under->has_users = true;
    if (way == 0)
        record(arena,
               (model_thing){arena_cl_sub_buffer(handle, on, under->handle, 0, 0, 128), .kind = THING_OTHER});
    else if (way == 1 && arena != under->owner)
        CHECK(arena_cl_retain_mem(handle, under->handle));
    else if (way == 2 && !memory_types[under->index].is_scratch && is_calm() && !was_put_off)
        CHECK(arena_cl_map(handle, on, under->handle, CL_MAP_READ, 0, 128));
}

static void make_other(int arena)
{
    gpuscope_arena *handle = handle_of(arena);
    const int way = below(hip ? 5 : 3);
    if (way == 0) {
        *free_thing() = (model_thing){arena_cl_event(handle), THING_OTHER, .owner = arena};
        return;
    }
    void *made = way == 1   ? (void *)arena_cl_program(handle, contexts[below(2)], "kernel void k() {}", NULL)
                 : way == 2 ? (void *)arena_cl_sampler(handle, contexts[below(2)], CL_FALSE, CL_ADDRESS_NONE,
                                                       CL_FILTER_NEAREST)
                 : way == 3 ? hip->event(handle)
                            : hip->module(handle);
    if (record(arena, (model_thing){made, .kind = THING_OTHER}) && way == 1)
        CHECK(arena_cl_kernel(handle, made, "k"));
}

static void note_move(model_thing *thing, int to)
{
    if (thing->kind == THING_QUEUE) {
        model.arenas[thing->owner].holds[thing->index] = false;
        model.arenas[to].holds[thing->index] = true;
    } else if (thing->kind == THING_CLEAN_UP) {
        ((model_clean_up *)thing->handle)->arena = 0;
    }
    thing->owner = to;
}

static void move_things(int to, model_thing *one, bool all)
{
    const int from = one->owner;
    for (int i = 0; all && i < ARENAS; i++) {
        if (handle_of(i) && (model.arenas[i].parent == from || from == capturing_arena))
            return;
    }
    if (model.arenas[from].failed || from == to || (one->has_users && !all))
        return;
    const gpuscope_status status = all ? arena_move_all(handle_of(from), handle_of(to))
                                       : arena_move(handle_of(from), handle_of(to), one->handle);
    if (status != GPUSCOPE_OK) {
        CHECK(status == GPUSCOPE_OVER_BUDGET && room_in(to) < SIZE_MAX);
        arena_clear_error(handle_of(from));
        return;
    }
    for (model_thing *thing = model.things; thing < model.things + THINGS; thing++) {
        if (thing == one || (all && thing->handle && thing->owner == from))
            note_move(thing, to);
    }
}

static void part_with(model_thing *thing)
{
    gpuscope_arena *owner = handle_of(thing->owner);
    model_clean_up *step = thing->kind == THING_CLEAN_UP ? thing->handle : NULL;
    if (thing->has_users)
        return;
    if (step)
        step->arena = 0;
    if (thing->kind == THING_GATE && below(2)) {
        clSetUserEventStatus(thing->handle, CL_COMPLETE);
    } else if (step && below(2)) {
        CHECK_EQUAL(arena_detach(owner, step), GPUSCOPE_OK);
        CHECK_EQUAL(step->runs++, 0);
    } else if (thing->kind == THING_MEMORY && thing->index == 0 && below(2)) {
        CHECK_EQUAL(arena_detach(owner, thing->handle), GPUSCOPE_OK);
        CHECK(arena_cl_adopt_mem(handle_of(0), thing->handle));
    } else {
        const bool calm = is_calm();
        was_put_off |= !calm;
        CHECK_EQUAL(arena_release(owner, thing->handle), GPUSCOPE_OK);
        CHECK(!step || !calm || step->runs == 1);
    }
    forget_thing(thing);
}

static void take_step(void);

/* NOLINTNEXTLINE(misc-no-recursion) */
static void capture_and_replay(int arena)
{
    const int queue = any_queue(FIRST_HIP_DOMAIN + below(2), true, NONE);
    if (queue == NONE || capturing_queue != NONE || model.arenas[arena].failed || room_in(arena) < SIZE_MAX)
        return;
    void *stream = model.queues[queue].handle;
    gpuscope_arena *capture = arena_begin(handle_of(arena)), *scope = arena_begin(capture);
    set_device(model.queues[queue].domain);
    hip->begin_capture(capture, stream);
    sim_touch(stream, make_memory(8 + below(7), scope, stream, KiB), (int)++model.counter);
    arena_end(scope);
    capturing_queue = queue;
    capturing_arena = arena;
    was_put_off = true;
    for (int i = below(12); i > 0; i--)
        take_step();
    capturing_queue = capturing_arena = NONE;
    CHECK(hip->replay(capture, stream, below(2)));
    CHECK_EQUAL(below(2) ? arena_end(capture) : arena_end_async(capture), GPUSCOPE_OK);
}

static void look_around(int arena)
{
    gpuscope_device_counters devices[4];
    const size_t count = arena_counters(handle_of(arena), devices, 4);
    for (size_t i = 0; i < count; i++) {
        CHECK(devices[i].pool_bytes >= devices[i].pool_in_use &&
              devices[i].total.bytes >= devices[i].pool_bytes);
        CHECK(was_put_off ||
              devices[i].pool_bytes <= devices[i].pool_peak_in_use + devices[i].pool_peak_in_use / 2);
    }
    if (below(20) == 0)
        CHECK(is_json(report_of(handle_of(arena), GPUSCOPE_JSON)));
    CHECK_EQUAL(arena_status(handle_of(arena)),
                model.arenas[arena].failed ? GPUSCOPE_USER_ERROR : GPUSCOPE_OK);
}

static void change_state(int arena)
{
    model.arenas[arena].failed = arena != 0 && below(4) == 0;
    if (model.arenas[arena].failed)
        arena_fail(handle_of(arena), "on purpose");
    else
        arena_clear_error(handle_of(arena));
}

static void use_thing(int arena, model_thing *thing, int choice)
{
    if (choice < 14 && thing->kind == THING_MEMORY)
        touch_memory(thing);
    else if (choice >= 14 && choice < 20)
        part_with(thing);
    else if (choice >= 20 && choice < 25)
        move_things(arena, thing, choice == 20);
    else if (choice >= 25 && choice < 29)
        make_dependent(arena, thing);
    else if (choice == 29)
        CHECK_EQUAL(arena_label(handle_of(thing->owner), thing->handle, "label"), GPUSCOPE_OK);
}

static bool uses_gates, uses_captures;

/* NOLINTNEXTLINE(misc-no-recursion) */
static void take_step(void)
{
    const int arena = any_arena(), choice = below(100);
    model_thing *thing = any_thing();
    if (choice < 30 && thing && free_thing())
        use_thing(arena, thing, choice);
    else if (choice < 42)
        begin_arena(arena);
    else if (choice < 53 || !free_thing())
        end_arena(arena);
    else if (choice < 76)
        make_memory_thing(arena);
    else if (choice < 79)
        make_queue(arena);
    else if (choice < 84)
        borrow_queue(arena);
    else if (choice < 88)
        defer_step(arena);
    else if (choice < 90)
        make_other(arena);
    else if (choice < 93)
        CHECK_EQUAL(arena_collect(handle_of(arena)), GPUSCOPE_OK);
    else if (choice < 95)
        change_state(arena);
    else if (choice == 95 && uses_gates)
        make_gate(arena);
    else if (choice == 96 && uses_captures)
        capture_and_replay(arena);
    else if (choice == 97 && below(4) == 0)
        arena_trim(handle_of(arena));
    else
        look_around(arena);
}

static void begin_program(gpuscope_arena *outer)
{
    memset(&model, 0, sizeof model);
    capturing_queue = capturing_arena = NONE;
    was_put_off = false;
    uses_gates = below(3) == 0;
    uses_captures = hip && below(3) == 0;
    has_tight_limit = below(2);
    sim_seed(below(3) ? 1 + (unsigned)below(1 << 30) : 0);
    sim_reuse_handles(true);
    /* The last refuses managed memory during a capture. */
    sim_play_hip_release((const int[]){502, 507, 603, 604, CUDA, 702}[below(6 - uses_captures)]);
    /* At the pending limit, a bound on memory comes before this rule. */
    sim_tolerate_release_under_user_event(has_tight_limit);
    device = arena_cl_device(outer);
    for (int domain = 0; domain < domain_count(); domain++) {
        model_queue *foreign = &model.queues[domain];
        *foreign = (model_queue){NULL, domain, true};
        set_device(domain);
        if (domain >= FIRST_HIP_DOMAIN)
            foreign->handle = hip->foreign_stream();
        else
            foreign->handle = clCreateCommandQueue(
                contexts[domain] = clCreateContext(NULL, 1, &device, NULL, NULL, NULL), device, 0, NULL);
    }
    model.arenas[0] = (model_arena){quiet_root(), NONE, .budget = SIZE_MAX};
    model.lives[0] = ++model.counter;
    arena_set_pending_limit(handle_of(0), has_tight_limit ? (size_t)below(256 * KiB) : SIZE_MAX);
}

static bool run_program(uint64_t number)
{
    seed = number * 0x9e3779b97f4a7c15U;
    const long blocks = heap_blocks();
    gpuscope_arena *outer = quiet_root();
    begin_program(outer);
    for (int steps = 50 + below(500); steps > 0; steps--)
        take_step();
    CHECK_EQUAL(arena_end(handle_of(0)), subtree_has_failed(0) ? GPUSCOPE_USER_ERROR : GPUSCOPE_OK);
    for (int i = 0; i < model.clean_up_count; i++)
        CHECK_EQUAL(model.clean_ups[i].runs, 1);
    for (int domain = 0; domain < domain_count(); domain++) {
        set_device(domain);
        if (domain >= FIRST_HIP_DOMAIN) {
            hip->adopt_stream(outer, model.queues[domain].handle);
        } else {
            arena_cl_adopt_context(outer, contexts[domain]);
            arena_cl_adopt_queue(outer, model.queues[domain].handle);
        }
    }
    CHECK_EQUAL(arena_end(outer), GPUSCOPE_OK);
    CHECK_EQUAL(sim_live(), 0);
    CHECK_EQUAL(heap_blocks(), blocks);
    claim_failures();
    sim_reset();
    return !has_failed_check();
}

static uint64_t current_program;

static void name_program(int signal_number)
{
    (void)signal_number;
    /* NOLINTNEXTLINE(bugprone-signal-handler): abort raised it, on this thread */
    fprintf(stderr, "in RANDOM_SEED=%llu\n", (unsigned long long)current_program);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

TEST(random_programs_keep_every_promise)
{
    const uint64_t first = setting("RANDOM_SEED", 1),
                   count = setting("RANDOM_PROGRAMS", getenv("TEST_SMALL") ? 30 : 300);
    const time_t deadline = time(NULL) + (time_t)setting("RANDOM_SECONDS", 0);
    signal(SIGABRT, name_program);
    spy_reset();
    spy_stop_log();
    for (current_program = first; current_program < first + count || time(NULL) < deadline;
         current_program++) {
        clear_failure_log();
        if (!run_program(current_program)) {
            name_program(0);
            break;
        }
    }
    printf("# %llu programs\n", (unsigned long long)(current_program - first));
    signal(SIGABRT, SIG_DFL);
}
