/* Byte budgets. A charge must not climb through all the budgets over it, so each budget favours one inner
 * budget, which knows how much it may use, and reports that only when another needs the figure. */
#include "scope.h"

#include <stdlib.h>

struct gpuscope_meter {
    gpuscope_lock own_lock, *lock; /* the outermost's */
    const gpuscope_scope *scope;
    gpuscope_meter *outer, *favoured;
    size_t budget, used;
    size_t reported;          /* the part of `used` that the outer one has counted */
    size_t ceiling;           /* for `used`, by this budget and those over it */
    gpuscope_meter *tightest; /* which sets that */
};

/* Brings `used` up to date, for a meter that is favoured or outermost. */
static void recall(gpuscope_meter *meter)
{
    gpuscope_meter *inner = meter;
    while (inner->favoured)
        inner = inner->favoured;
    for (; inner != meter; inner = inner->outer) {
        inner->outer->used += inner->used - inner->reported;
        inner->reported = inner->used;
        inner->outer->favoured = NULL;
    }
}

static void set_ceiling(gpuscope_meter *meter)
{
    const gpuscope_meter *outer = meter->outer;
    const size_t others = outer ? outer->used - meter->reported : 0;
    const size_t room = !outer ? SIZE_MAX : outer->ceiling > others ? outer->ceiling - others : 0;
    meter->ceiling = meter->budget <= room ? meter->budget : room;
    meter->tightest = meter->budget <= room ? meter : outer->tightest;
}

/* Locks the meter, and makes its `used` and `ceiling` exact. */
static void lock_meter(gpuscope_meter *meter)
{
    lock(meter->lock, RANK_BUDGET);
    gpuscope_meter *top = meter, *below = NULL;
    for (; top->outer && top->outer->favoured != top; below = top, top = top->outer)
        top->favoured = below;
    recall(top);
    for (top->favoured = below; below; below = below->favoured)
        set_ceiling(below);
}

gpuscope_meter *gpuscope_charge(gpuscope_scope *scope, size_t bytes, bool force)
{
    gpuscope_meter *meter = scope->meter;
    if (!meter || bytes == 0)
        return NULL;
    lock_meter(meter);
    const bool fits = force || (meter->used <= meter->ceiling && bytes <= meter->ceiling - meter->used);
    gpuscope_meter *refuser = fits ? NULL : meter->tightest;
    meter->used += fits ? bytes : 0;
    unlock(meter->lock);
    return refuser;
}

void gpuscope_refund(gpuscope_scope *scope, size_t bytes)
{
    gpuscope_charge(scope, 0 - bytes, true);
}

gpuscope_status gpuscope_over_budget(const gpuscope_call *call, gpuscope_meter *meter, size_t bytes)
{
    lock_meter(meter);
    const size_t used = meter->used, budget = meter->budget;
    unlock(meter->lock);
    return gpuscope_raise(call, GPUSCOPE_OVER_BUDGET, 0,
                          "%zu more bytes exceed the budget of the arena from %s: %zu of its %zu are in use",
                          bytes, meter->scope->site ? meter->scope->site : "?", used, budget);
}

bool gpuscope_could_fit(gpuscope_meter *meter, size_t bytes)
{
    lock(meter->lock, RANK_BUDGET);
    const bool could = bytes <= meter->budget;
    unlock(meter->lock);
    return could;
}

bool gpuscope_is_under(const gpuscope_scope *scope, const gpuscope_meter *meter)
{
    const gpuscope_meter *over = scope->meter;
    while (over && over != meter)
        over = over->outer;
    return over != NULL;
}

static gpuscope_meter *own_meter(const gpuscope_scope *scope)
{
    gpuscope_meter *meter = scope->meter;
    return meter && meter->scope == scope ? meter : NULL;
}

void gpuscope_close_meter(gpuscope_scope *scope)
{
    gpuscope_meter *meter = own_meter(scope);
    if (!meter)
        return;
    ASSERT(meter->used == 0);
    if (meter->outer) {
        lock_meter(meter->outer);
        unlock(meter->lock);
    }
    scope->meter = meter->outer;
    free(meter);
}

/* Returns the meter if the scope could not take it. */
static gpuscope_meter *add_meter(gpuscope_scope *scope, gpuscope_meter *meter)
{
    gpuscope_scope *child = gpuscope_walk(scope, scope, true);
    const bool has_children = child != NULL;
    while (child)
        child = gpuscope_walk(scope, child, false);
    gpuscope_lock_lanes(scope);
    const bool takes = !has_children && !own_meter(scope);
    if (takes) {
        meter->scope = scope;
        meter->outer = scope->meter;
        meter->lock = meter->outer ? meter->outer->lock : &meter->own_lock;
        LIST_FOR_EACH (at, &scope->records)
            meter->used += RECORD_AT(at)->owner ? bytes_of(RECORD_AT(at)) : 0;
        meter->reported = meter->used;
        scope->meter = meter;
    }
    gpuscope_unlock_lanes(scope);
    return takes ? NULL : meter;
}

gpuscope_status gpuscope_set_budget(const char *site, gpuscope_arena *arena, size_t bytes)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_set_budget");
    gpuscope_scope *scope = enter(call);
    if (!scope)
        return gpuscope_refusal(arena);
    if (!own_meter(scope)) {
        gpuscope_meter *fresh = gpuscope_calloc(call, sizeof *fresh);
        if (!fresh)
            return GPUSCOPE_OUT_OF_MEMORY;
        *fresh = (gpuscope_meter){.budget = bytes, .ceiling = bytes, .tightest = fresh};
        free(add_meter(scope, fresh));
    }
    gpuscope_meter *meter = own_meter(scope);
    if (!meter)
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0,
                              "the arena has children: set its first budget before they begin");
    lock_meter(meter);
    meter->budget = bytes;
    set_ceiling(meter);
    unlock(meter->lock);
    return GPUSCOPE_OK;
}
