/* Release, move and detach by handle, in an arena of 1,000 resources and in one of a million. */
#include "measure.h"
#include "table.h"

#include <stdlib.h>

enum {
    CALLS_PER_BATCH = 100
};

typedef enum {
    RELEASE,
    MOVE,
    DETACH
} operation;

typedef struct {
    gpuscope_arena *root, *full;
    size_t count;
    void **handles;
    uint64_t seed;
} population;

typedef struct {
    population *among;
    operation what;
} job;

static void do_nothing(void *data)
{
    (void)data;
}

/* Puts random handles first. */
static void draw(population *among)
{
    for (size_t i = 0; i < CALLS_PER_BATCH; i++) {
        void **other = &among->handles[i + random_below(&among->seed, among->count - i)];
        void *handle = *other;
        *other = among->handles[i];
        among->handles[i] = handle;
    }
}

static double run_batch(population *among, operation what)
{
    ARENA_SCOPE(other, among->root);
    draw(among);
    const double start = now();
    for (size_t i = 0; i < CALLS_PER_BATCH; i++) {
        if (what == RELEASE)
            arena_release(among->full, among->handles[i]);
        else if (what == MOVE)
            arena_move(among->full, other, among->handles[i]);
        else
            arena_detach(among->full, among->handles[i]);
    }
    const double time = now() - start;
    arena_end(other);
    for (size_t i = 0; i < CALLS_PER_BATCH; i++)
        arena_defer(among->full, do_nothing, among->handles[i]);
    return time;
}

static double run_batches(void *data, size_t count)
{
    const job *own = data;
    double time = 0;
    for (size_t i = 0; i < count; i++)
        time += run_batch(own->among, own->what);
    return time;
}

static void time_among(size_t count)
{
    gpuscope_arena *root = begin_root();
    population among = {root, arena_begin(root), count, need(calloc(count, sizeof(void *))), 1};
    for (size_t i = 0; i < count; i++) {
        among.handles[i] = (void *)((i + 1) * 16);
        arena_defer(among.full, do_nothing, among.handles[i]);
    }
    const double start = now();
    arena_release(among.full, among.handles[0]);
    const double first = now() - start;
    arena_defer(among.full, do_nothing, among.handles[0]);

    job jobs[] = {{&among, RELEASE}, {&among, MOVE}, {&among, DETACH}};
    way ways[COUNT(jobs)];
    for (size_t i = 0; i < COUNT(jobs); i++)
        ways[i] = (way){.run = run_batches, .data = &jobs[i]};
    measure(ways, COUNT(ways), (plan){.batch = 0.2 * MILLISECOND, .budget = 60 * MILLISECOND});
    arena_end(root);
    free(among.handles);

    begin_row("ownership");
    cell("Resources", "%zu", count);
    number_cell("`arena_release`", ways[RELEASE].time / CALLS_PER_BATCH);
    number_cell("`arena_move`", ways[MOVE].time / CALLS_PER_BATCH);
    number_cell("`arena_detach`", ways[DETACH].time / CALLS_PER_BATCH);
    number_cell("First lookup, per resource", first / (double)count);
    end_row();
}

void bench_ownership(void)
{
    time_among(1000);
    time_among(scaled(1000000));
}
