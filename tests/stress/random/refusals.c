/* Promise 6: calls that must be refused, and leave everything as it was. */
#include "program.h"

enum {
    STALE_ARENAS = 32,
    STALE_CALLS = 16
};

static gpuscope_arena *stale_arenas[STALE_ARENAS];
static int stale_count;

void forget_stale_arenas(void)
{
    stale_count = 0;
}

void note_stale(gpuscope_arena *arena)
{
    stale_arenas[stale_count++ % STALE_ARENAS] = arena;
}

static int runs;

static void count_run(void *unused)
{
    (void)unused;
    runs++;
}

static bool child_has_failed(gpuscope_arena *stale)
{
    gpuscope_arena *child = arena_begin(stale);
    const bool failed = arena_status(child) != GPUSCOPE_OK;
    return arena_end(child) != GPUSCOPE_OK && failed;
}

static bool releases_adoption(gpuscope_arena *stale)
{
    cl_mem buffer = clCreateBuffer(model.contexts[0], 0, KiB, NULL, NULL);
    return !arena_cl_adopt_mem(stale, buffer) && !sim_identity(buffer);
}

/* `live` and `owned`, which is one of its resources, may be NULL. */
static bool is_refused(int call, gpuscope_arena *stale, gpuscope_arena *live, void *owned)
{
    switch (call) {
    case 0:
        return arena_end(stale) == GPUSCOPE_INVALID;
    case 1:
        return arena_end_async(stale) == GPUSCOPE_INVALID;
    case 2:
        return arena_reset(stale) == GPUSCOPE_INVALID;
    case 3:
        return arena_collect(stale) == GPUSCOPE_INVALID;
    case 4:
        return arena_fail(stale, "on purpose") == GPUSCOPE_INVALID;
    case 5:
        return arena_set_budget(stale, 0) == GPUSCOPE_INVALID;
    case 6:
        return child_has_failed(stale);
    case 7:
        runs = 0;
        return arena_defer_nowait(stale, count_run, &runs) == GPUSCOPE_INVALID && runs == 1;
    case 8:
        return releases_adoption(stale);
    case 9:
        return !arena_cl_scratch(stale, model.queues[0].handle, KiB);
    case 10:
        return !hip || !make_memory(FIRST_HIP_TYPE, stale, NULL, KiB);
    case 11:
        return !arena_cl_try(stale, CL_SUCCESS);
    case 12:
        return !owned || arena_release(stale, owned) == GPUSCOPE_INVALID;
    case 13:
        return !owned || arena_detach(stale, owned) == GPUSCOPE_INVALID;
    case 14:
        return !owned || arena_move(stale, live, owned) == GPUSCOPE_INVALID;
    default:
        arena_clear_error(stale);
        arena_set_flags(stale, GPUSCOPE_WAIT_FOR_BUFFERS);
        arena_set_handler(stale, NULL, NULL);
        return arena_label(stale, NULL, "label") == GPUSCOPE_INVALID;
    }
}

/* A stale arena has no handler, so each refusal goes to stderr. Sanitizers write past the stream. */
static void silence_stderr(bool silent)
{
#ifdef __GLIBC__
    static FILE *real, *sink;
    if (!sink) {
        real = stderr;
        sink = fopen("/dev/null", "w");
    }
    stderr = silent && sink && !is_printing() ? sink : real;
#else
    (void)silent;
#endif
}

void call_stale_arena(int arena)
{
    if (stale_count == 0)
        return;
    gpuscope_arena *stale = stale_arenas[below(stale_count < STALE_ARENAS ? stale_count : STALE_ARENAS)];
    const int call = below(STALE_CALLS), thing = any_of(live_things(0) & things_of(just(arena)));

    say("call %d of refusals.c on an arena that has ended", call);
    silence_stderr(true);
    CHECK(thing == NONE ? is_refused(call, stale, NULL, NULL)
                        : is_refused(call, stale, handle_of(arena), model.things[thing].handle));
    silence_stderr(false);
    CHECK_EQUAL(arena_status(stale), GPUSCOPE_INVALID);

    FOR_EACH(each, live_arenas())
        CHECK_EQUAL(arena_status(handle_of(each)), model.arenas[each].status);
}

static void *adopt(gpuscope_arena *arena, const model_thing *thing)
{
    const unsigned traits = thing->kind->traits;
    if (traits & HIP)
        return hip->adopt_memory(arena, thing->handle);
    if (traits & CL_PROGRAM)
        return arena_cl_adopt_program(arena, thing->handle);
    if (traits & CL_KERNEL)
        return arena_cl_adopt_kernel(arena, thing->handle);
    if (traits & CL_SAMPLER)
        return arena_cl_adopt_sampler(arena, thing->handle);
    return arena_cl_adopt_mem(arena, thing->handle);
}

/* Arenas hold the only reference already. */
void adopt_again(int arena)
{
    const int number =
        any_of(live_things(CL_BUFFER | CL_IMAGE | CL_PROGRAM | CL_KERNEL | CL_SAMPLER | HIP_LINEAR));
    if (number == NONE || has_failed(arena) || model.things[number].has_users)
        return;
    say("adopt(a%d, t%d), then clear_error", arena, number);
    set_device(model.things[number].domain);
    CHECK(!adopt(handle_of(arena), &model.things[number]));
    CHECK_EQUAL(arena_status(handle_of(arena)), GPUSCOPE_INVALID);
    CHECK_EQUAL(sim_identity(model.things[number].handle), model.things[number].identity);
    arena_clear_error(handle_of(arena));
    model.arenas[root_of(arena)].may_use_streams |= null_stream_of(model.things[number].domain);
}

/* NULL is what a failed acquisition gives, and is no clean-up's handle. */
void pass_null(int arena)
{
    if (has_failed(arena))
        return;
    say("release, detach and move NULL in a child of a%d", arena);
    gpuscope_arena *child = arena_begin(handle_of(arena));
    runs = 0;
    arena_defer_nowait(child, count_run, NULL);
    CHECK_EQUAL(arena_release(child, NULL), GPUSCOPE_OK);
    CHECK_EQUAL(arena_detach(child, NULL), GPUSCOPE_OK);
    CHECK_EQUAL(arena_move(child, handle_of(arena), NULL), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 0);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
}
