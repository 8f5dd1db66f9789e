/* Byte budgets. Each arena points at the nearest budget over it, and each budget at the next. */
#include "core.h"

static void refund_up_to(gpuscope_arena *meter, const gpuscope_arena *end, size_t bytes)
{
    for (; meter != end; meter = meter->outer_meter)
        meter->metered -= bytes;
}

gpuscope_arena *gpuscope_charge(gpuscope_arena *arena, size_t bytes, bool force)
{
    gpuscope_arena *const nearest = arena->meter;
    for (gpuscope_arena *meter = nearest; meter && bytes > 0; meter = meter->outer_meter) {
        const size_t before = atomic_fetch_add(&meter->metered, bytes), budget = meter->budget;
        if (!force && (before > budget || bytes > budget - before)) {
            refund_up_to(nearest, meter->outer_meter, bytes);
            return meter;
        }
    }
    return NULL;
}

void gpuscope_refund(gpuscope_arena *arena, size_t bytes)
{
    refund_up_to(arena->meter, NULL, bytes);
}

gpuscope_status gpuscope_over_budget(const gpuscope_call *call, const gpuscope_arena *meter, size_t bytes)
{
    return gpuscope_raise(call, GPUSCOPE_OVER_BUDGET, 0,
                          "%zu more bytes exceed the budget of the arena from %s: %zu of its %zu are in use",
                          bytes, meter->site, (size_t)meter->metered, (size_t)meter->budget);
}

bool gpuscope_afford(const gpuscope_call *call, size_t bytes)
{
    const gpuscope_arena *relieved = NULL;
    for (const gpuscope_arena *meter; (meter = gpuscope_charge(call->arena, bytes, false));
         relieved = meter) {
        if (meter == relieved || bytes > meter->budget) {
            gpuscope_over_budget(call, meter, bytes);
            return false;
        }
        gpuscope_complete_all(call, meter, NULL);
    }
    return true;
}

gpuscope_status gpuscope_set_budget(const char *site, gpuscope_arena *arena, size_t bytes)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_set_budget");
    if (!gpuscope_usable(call))
        return gpuscope_status_of(arena);
    mutex_lock(&arena->lock);
    const bool possible = arena->meter == arena || list_empty(&arena->children);
    if (possible)
        arena->budget = bytes;
    if (possible && arena->meter != arena) {
        arena->metered = arena->bytes;
        arena->outer_meter = arena->meter;
        arena->meter = arena;
    }
    mutex_unlock(&arena->lock);
    if (possible)
        return GPUSCOPE_OK;
    return gpuscope_raise(call, GPUSCOPE_INVALID, 0,
                          "the arena has children: set its first budget before they begin");
}
