/* Deferred steps, which check for themselves that they run once, in their turn, and in a call on their tree.
 */
#include "program.h"

enum {
    CLEAN_UPS = 1024
};

struct clean_up {
    gpuscope_arena *arena; /* NULL if it may have ended before the step runs */
    int holder;            /* the arena that has it, or in which it is pending; NONE if that is not known */
    int group, turn;       /* steps of one group run newest first; 0 is none */
    bool waits, is_due, is_kept, has_run;
};

static clean_up steps[CLEAN_UPS];
static int step_count, follow_ups;
static int current_root; /* its number */

void forget_clean_ups(void)
{
    step_count = follow_ups = 0;
}

void enter_tree_of(int arena)
{
    current_root = model.arenas[root_of(arena)].number;
}

static void follow_up(void *unused)
{
    (void)unused;
    follow_ups--;
}

static void run_step(void *data)
{
    clean_up *step = data;
    say("    clean-up %d runs", (int)(step - steps));
    CHECK(step->is_due && !step->has_run);
    step->has_run = true;
    /* Promise 1. */
    CHECK(!sim_in_use(step));
    /* Promise 3. */
    CHECK(step->holder == NONE || model.arenas[root_of(step->holder)].number == current_root);
    /* Promise 7 lets a step that does not wait overtake the others. */
    for (const clean_up *newer = steps; newer < steps + step_count; newer++) {
        if (step->group && newer->group == step->group && newer->turn > step->turn)
            CHECK(newer->has_run || (!step->waits && model.has_captured));
    }
    /* Promise 6, which does not hold for a clean-up that a graph has taken over. */
    if (step->arena && !(model.has_tied && step->is_kept && arena_status(step->arena) == GPUSCOPE_INVALID)) {
        follow_ups++;
        CHECK_EQUAL(arena_defer_nowait(step->arena, follow_up, &follow_ups), GPUSCOPE_OK);
    }
}

void defer_step(int arena)
{
    static const resource_kind waiting = {.name = "defer", .rule = STEP, .traits = MEMORY},
                               prompt = {.name = "defer_nowait", .rule = NOWAIT_STEP};
    const resource_kind *kind = below(3) ? &waiting : &prompt;
    const int thing = next_thing();
    if (thing == NONE || step_count == CLEAN_UPS)
        return;
    say("t%d = %s(a%d), clean-up %d", thing, kind->name, arena, step_count);
    clean_up *step = &steps[step_count++];
    *step = (clean_up){.arena = handle_of(arena),
                       .holder = arena,
                       .group = model.arenas[arena].number,
                       .turn = ++model.counter,
                       .waits = kind == &waiting};
    CHECK_EQUAL(step->waits ? arena_defer(step->arena, run_step, step)
                            : arena_defer_nowait(step->arena, run_step, step),
                GPUSCOPE_OK);
    add_thing(arena, kind, step, NONE);
    if (step->waits)
        use_thing(thing);
}

void note_step_moved(clean_up *step, int to)
{
    step->arena = handle_of(to);
    step->holder = to;
    step->group = 0;
}

void note_step_cancelled(clean_up *step)
{
    step->has_run = true;
}

void note_step_due(clean_up *step, way_to_end way)
{
    step->is_due = true;
    if (way != RELEASE && way != RESET)
        return;
    step->arena = NULL;
    /* A later end of the same arena need not come after one that was put off. */
    step->group = way == RESET && step->group ? -model.counter * ARENAS - step->holder : 0;
}

void pass_steps_on(set arenas, int heir, bool are_kept)
{
    for (clean_up *step = steps; step < steps + step_count; step++) {
        if (step->is_due && has(arenas, step->holder)) {
            step->holder = heir;
            step->is_kept |= are_kept;
        }
    }
}

void check_step_ran(const clean_up *step)
{
    if (!CHECK(step->has_run))
        say("    clean-up %d has not run", (int)(step - steps));
}

void check_pending_steps_ran(set arenas, bool kept_ones_too)
{
    for (const clean_up *step = steps; step < steps + step_count; step++) {
        if (!live_arenas() ||
            (step->is_due && has(arenas, step->holder) && (kept_ones_too || !step->is_kept)))
            check_step_ran(step);
    }
    CHECK(live_arenas() || follow_ups == 0);
}
