/* The core's calls. Most have no counterpart by hand, so the difference is their whole cost. */
#include "calls.h"

static gpuscope_arena *root;
static FILE *sink;
static volatile int steps;
static char handle[1];

static void step(void *data)
{
    (void)data;
    steps++;
}

static void *deferred(gpuscope_arena *scope)
{
    arena_defer(scope, step, handle);
    return handle;
}

static void move_from_child(gpuscope_arena *scope, bool all)
{
    ARENA_SCOPE(child, scope);
    deferred(child);
    if (all)
        arena_move_all(child, scope);
    else
        arena_move(child, scope, handle);
}

static void fail_and_clear(gpuscope_arena *scope)
{
    arena_set_handler(scope, NULL, NULL);
    arena_fail(scope, "step %d failed", 1);
    arena_clear_error(scope);
}

static void read_error(const gpuscope_arena *scope)
{
    steps += (int)arena_status(scope) + arena_native_error(scope) + *arena_message(scope);
}

static void count(const gpuscope_arena *scope)
{
    gpuscope_device_counters counters;
    arena_counters(scope, &counters, 1);
}

/* clang-format off */
#define CORE_CALLS(X) \
    X(begin, UNSIZED, 0, 0) \
    X(end_async, UNSIZED, (deferred(scope), arena_end_async(scope), arena_collect(root)), step(handle)) \
    X(collect, UNSIZED, arena_collect(scope), 0) \
    X(reset, UNSIZED, (deferred(scope), arena_reset(scope)), step(handle)) \
    X(status, UNSIZED, read_error(scope), 0) \
    X(fail, UNSIZED, fail_and_clear(scope), 0) \
    X(set_handler, UNSIZED, arena_set_handler(scope, NULL, NULL), 0) \
    X(defer, UNSIZED, deferred(scope), step(handle)) \
    X(defer_nowait, UNSIZED, arena_defer_nowait(scope, step, handle), step(handle)) \
    X(own, UNSIZED, arena_own(scope, handle, step), step(handle)) \
    X(try, UNSIZED, arena_try(scope, steps & 0), 0) \
    X(release, UNSIZED, arena_release(scope, deferred(scope)), step(handle)) \
    X(move, UNSIZED, move_from_child(scope, false), step(handle)) \
    X(move_all, UNSIZED, move_from_child(scope, true), step(handle)) \
    X(detach, UNSIZED, arena_detach(scope, deferred(scope)), 0) \
    X(set_flags, UNSIZED, arena_set_flags(scope, GPUSCOPE_CONFINE_SVM), 0) \
    X(set_budget, UNSIZED, arena_set_budget(scope, MIB), 0) \
    X(set_pending_limit, UNSIZED, arena_set_pending_limit(scope, MIB), 0) \
    X(trim, UNSIZED, arena_trim(scope), 0) \
    X(label, UNSIZED, arena_label(scope, deferred(scope), "a label"), step(handle)) \
    X(report, UNSIZED, (deferred(scope), arena_report(scope, sink, GPUSCOPE_JSON)), step(handle)) \
    X(counters, UNSIZED, count(scope), 0)
/* clang-format on */

CORE_CALLS(DEFINE_CALL)

void bench_calls(void)
{
    root = begin_root();
    sink = need(fopen("/dev/null", "w"));
    TIME_CALLS(root, CORE_CALLS);
    fclose(sink);
    arena_end(root);
}
