#include "calls.h"
#include "measure.h"
#include "table.h"

typedef struct {
    const timed_call *call;
    gpuscope_arena *parent;
    size_t size;
} job;

static double run_in_scopes(void *data, size_t count)
{
    const job *own = data;
    const double start = now();
    for (size_t i = 0; i < count; i++) {
        ARENA_SCOPE(scope, own->parent);
        own->call->in_scope(scope, own->size);
    }
    return now() - start;
}

static double run_by_hand(void *data, size_t count)
{
    const job *own = data;
    const double start = now();
    for (size_t i = 0; i < count; i++)
        own->call->by_hand(own->size);
    return now() - start;
}

static void time_call(job own)
{
    way ways[] = {{.run = run_by_hand, .data = &own}, {.run = run_in_scopes, .data = &own}};
    measure(ways, COUNT(ways), (plan){.batch = 0.2 * MILLISECOND, .budget = 15 * MILLISECOND});
    begin_row("calls");
    cell("Call", "`%s`", own.call->name);
    if (own.call->sizes == SIZED)
        size_cell("Size", own.size);
    else
        cell("Size", " ");
    cell("By hand", "%.0f", ways[0].time);
    cell("gpuscope", "%.0f", ways[1].time);
    cell("Difference", "%+.0f", ways[1].time - ways[0].time);
    end_row();
}

void time_calls(gpuscope_arena *parent, const timed_call *calls)
{
    for (const timed_call *call = calls; call->name; call++) {
        time_call((job){call, parent, 256});
        if (call->sizes == SIZED)
            time_call((job){call, parent, 16 * MIB});
    }
}
