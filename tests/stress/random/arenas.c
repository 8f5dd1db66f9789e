/* Begins arenas, changes their settings and their state, and looks at them. */
#include "program.h"

enum {
    MOST_ROOTS = 3
};

static int free_arena(void)
{
    return any_of((just(ARENAS) - 1) & ~live_arenas());
}

void set_flags(int arena)
{
    unsigned flags = below(4) ? 0 : GPUSCOPE_WAIT_FOR_BUFFERS;
    flags |= below(3) ? 0 : GPUSCOPE_CONFINE_SVM;
    flags |= below(3) ? 0 : GPUSCOPE_CONFINE_SCRATCH;
    say("set_flags(a%d, %u)", arena, flags);
    arena_set_flags(handle_of(arena), model.arenas[arena].flags = flags);
}

static void note_begun(int arena, gpuscope_arena *handle, int parent)
{
    model_arena *begun = &model.arenas[arena];
    *begun = (model_arena){.handle = handle,
                           .parent = parent,
                           .number = ++model.counter,
                           .device = NONE,
                           .threads = just(model.thread),
                           .budget = SIZE_MAX};
    if (parent != NONE) {
        begun->flags = model.arenas[parent].flags;
        begun->status = model.arenas[parent].status;
        begun->inherited_status = has_failed(parent);
    }
    /* Promise 5. */
    CHECK_EQUAL(arena_status(handle), begun->status);
    CHECK_EQUAL(claim_failures(), 0);
}

void begin_root(int unused)
{
    (void)unused;
    const int arena = free_arena();
    int roots = 0;
    FOR_EACH(other, live_arenas())
        roots += root_of(other) == other;
    if (arena == NONE || roots == MOST_ROOTS)
        return;
    const size_t limit = model.has_tight_limit ? (size_t)below(256 * KiB) : SIZE_MAX;
    say("a%d = begin(NULL), pending limit %zd", arena, limit);
    claim_failures();
    note_begun(arena, quiet_root(), NONE);
    arena_set_pending_limit(handle_of(arena), limit);
    if (model.has_tight_limit && below(4) == 0) {
        const size_t cap = (size_t)below(1024) * KiB;
        say("set_pool_limit(a%d, %zu)", arena, cap);
        arena_set_pool_limit(handle_of(arena), cap);
    }
}

void begin_child(int parent)
{
    const int arena = free_arena();
    if (arena == NONE)
        return;
    say("a%d = begin(a%d)", arena, parent);
    claim_failures();
    note_begun(arena, arena_begin(handle_of(parent)), parent);
    if (below(10) == 0 && !has_failed(arena)) {
        model.arenas[arena].budget = (size_t)(16 + below(64)) * KiB;
        say("set_budget(a%d, %zu)", arena, model.arenas[arena].budget);
        CHECK_EQUAL(arena_set_budget(handle_of(arena), model.arenas[arena].budget), GPUSCOPE_OK);
    }
}

/* Returns whether the scope is still live, and so ends as the block is left. */
static bool run_block(int arena, int parent, end_plan *plan)
{
    say("{ ARENA_SCOPE(a%d, a%d)", arena, parent);
    claim_failures();
    ARENA_SCOPE(scope, handle_of(parent));
    note_begun(arena, scope, parent);
    model.arenas[arena].is_scope = true;
    const int number = model.arenas[arena].number;
    gpuscope_status status = GPUSCOPE_OK;
    bool is_live = true;
    for (int i = below(8); i > 0 && is_live && !has_failed_check(); i--) {
        status = model.arenas[arena].status;
        take_inner_step(arena);
        is_live = handle_of(arena) && model.arenas[arena].number == number;
    }
    /* Promise 6: its error stays readable. */
    if (!is_live && status != GPUSCOPE_OK)
        CHECK_EQUAL(arena_status(scope), status);
    is_live = is_live && CHECK(prepare_end(plan, END, arena, NONE));
    say("}");
    return is_live;
}

void run_scope(int parent)
{
    const int arena = free_arena();
    end_plan plan;
    if (arena == NONE || model.capture.queue != NONE || !run_block(arena, parent, &plan))
        return;
    /* Its result went to nobody, so the parent's end returns it. */
    if (!model.arenas[arena].inherited_status)
        model.arenas[parent].unreturned |= plan.statuses;
    note_stale(handle_of(arena));
    conclude_end(&plan);
}

static void try_failing_call(int arena)
{
    model_arena *tried = &model.arenas[arena];
    const bool is_hip = hip && below(2);
    say("%s_try(a%d, a call that fails)", is_hip ? "hip" : "cl", arena);
    CHECK(is_hip ? !hip->try_failing_call(tried->handle)
                 : !arena_cl_try(tried->handle, CL_OUT_OF_HOST_MEMORY));
    if (!has_failed(arena))
        tried->status = GPUSCOPE_OUT_OF_MEMORY;
    tried->missed_a_call = tried->may_have_missed_a_call = true;
}

void fail_or_recover(int arena)
{
    model_arena *changed = &model.arenas[arena];
    const int way = below(changed->parent == NONE ? 12 : 4);
    if (way == 0 && !changed->inherited_status) {
        say("fail(a%d)", arena);
        arena_fail(changed->handle, "on purpose");
        if (!has_failed(arena))
            changed->status = GPUSCOPE_USER_ERROR;
    } else if (way == 1) {
        try_failing_call(arena);
    } else if (has_failed(arena)) {
        say("clear_error(a%d)", arena);
        arena_clear_error(changed->handle);
        changed->status = GPUSCOPE_OK;
        changed->inherited_status = changed->missed_a_call = false;
    }
    CHECK_EQUAL(arena_status(changed->handle), changed->status);
}

void look_around(int arena)
{
    gpuscope_device_counters devices[8];
    say("look at a%d", arena);
    const size_t count = arena_counters(handle_of(arena), devices, 8);
    for (size_t i = 0; i < count && i < 8; i++)
        CHECK(devices[i].pool_bytes >= devices[i].pool_in_use &&
              devices[i].total.bytes >= devices[i].pool_bytes);
    if (below(8) == 0)
        CHECK(is_json(report_of(handle_of(arena), GPUSCOPE_JSON)));
    /* Promise 3: nothing that a neighbour did has failed it. */
    FOR_EACH(each, live_arenas())
        CHECK_EQUAL(arena_status(handle_of(each)), model.arenas[each].status);
    /* Promise 7 among others: all that an arena or a graph has is still there. */
    FOR_EACH(thing, all_things()) {
        if (!CHECK_EQUAL(sim_identity(model.things[thing].handle), model.things[thing].identity))
            say("    t%d has gone", thing);
    }
    const int thing = any_of(live_things(0) & things_of(just(arena)));
    if (thing != NONE && !model.things[thing].has_ambiguous_handle)
        CHECK_EQUAL(arena_label(handle_of(arena), model.things[thing].handle, "label"), GPUSCOPE_OK);
}
