/* Ten times the work, in shapes that invite a search of everything for each thing. */
#include "backend.h"
#include "measure.h"
#include "table.h"

#include <math.h>
#include <stdlib.h>

#define MOST_GROWTH 15
/* A count is left out if one sample of it would take longer. */
#define TIME_LIMIT (1.5 * SECOND)

enum {
    SMALLEST_COUNT = 100,
    BLOCK_SIZE = 256,
    MOVES_PER_BATCH = 100
};

typedef struct {
    gpuscope_arena *parent;
    void *queue;  /* the root's */
    void **items; /* room for `count` arenas or handles */
    size_t count;
} job;

typedef struct {
    const char *name;
    void (*run)(const job *);
    /* The driver's part. It is timed after a miss, since it may itself be worse than linear. */
    void (*by_hand)(const job *);
} shape;

static void do_nothing(void *data)
{
    (void)data;
}

static void add_block(const job *own, gpuscope_arena *arena)
{
    backend.kinds[0]->plain(arena, own->queue, BLOCK_SIZE);
}

/* Each builder hands over a queue, which all the parent's children then have around them. */
static void move_all_into_parent(const job *own)
{
    for (size_t i = 0; i < own->count; i++)
        arena_defer(arena_begin(own->parent), do_nothing, &own->items[i]);
    for (size_t i = 0; i < own->count; i++) {
        ARENA_SCOPE(builder, own->parent);
        backend.kinds[0]->plain(builder, backend.queue(builder), BLOCK_SIZE);
        arena_move_all(builder, own->parent);
    }
}

static void live_objects(const job *own)
{
    for (size_t i = 0; i < own->count; i++) {
        own->items[i] = arena_begin(own->parent);
        backend.host(own->items[i], backend.queue(own->items[i]), BLOCK_SIZE);
    }
    for (size_t i = 0; i < own->count; i++)
        arena_end(own->items[i]);
}

static void nest_queues(const job *own)
{
    gpuscope_arena *level = own->parent;
    for (size_t i = 0; i < own->count; i++) {
        own->items[i] = level = arena_begin(level);
        backend.queue(level);
    }
    for (size_t i = own->count; i-- > 0;)
        arena_end(own->items[i]);
}

static void nest_budgets(const job *own)
{
    gpuscope_arena *level = own->parent;
    for (size_t i = 0; i < own->count; i++) {
        own->items[i] = level = arena_begin(level);
        arena_set_budget(level, (own->count - i) * BLOCK_SIZE);
        add_block(own, level);
    }
    for (size_t i = own->count; i-- > 0;)
        arena_end(own->items[i]);
}

static void nest_async_ends(const job *own)
{
    gpuscope_arena *level = own->parent;
    for (size_t i = 0; i < own->count; i++) {
        own->items[i] = level = arena_begin(level);
        backend.borrow(level, own->queue);
        arena_defer(level, do_nothing, level);
    }
    for (size_t i = own->count; i-- > 0;)
        arena_end_async(own->items[i]);
}

static void nest_beside_a_user_event(const job *own)
{
    backend.unset_user_event(own->parent);
    nest_async_ends(own);
}

/* The second scope finds them all in the pool. */
static void image_shapes(const job *own)
{
    for (int pass = 0; pass < 2; pass++) {
        ARENA_SCOPE(scope, own->parent);
        for (size_t i = 0; i < own->count; i++)
            backend.shaped_scratch(scope, own->queue, i);
    }
}

static void labels_in_no_order(const job *own)
{
    const memory_kind *kind = backend.kinds[0];
    ARENA_SCOPE(scope, own->parent);
    for (size_t i = 0; i < own->count; i++)
        own->items[i] = kind->scratch(scope, own->queue, BLOCK_SIZE);
    for (size_t i = 0; i < own->count; i++)
        arena_label(scope, own->items[i * 7919 % own->count], "block");
}

static void queues_by_hand(const job *own)
{
    for (size_t i = 0; i < own->count; i++)
        own->items[i] = need(backend.create_queue());
    for (size_t i = 0; i < own->count; i++) {
        backend.finish(own->items[i]);
        backend.destroy_queue(own->items[i]);
    }
}

static void blocks_by_hand(const job *own)
{
    for (size_t i = 0; i < own->count; i++)
        own->items[i] = need(backend.kinds[0]->create(BLOCK_SIZE));
    for (size_t i = own->count; i-- > 0;)
        backend.kinds[0]->destroy(own->items[i]);
}

static void images_by_hand(const job *own)
{
    for (size_t i = 0; i < own->count; i++)
        own->items[i] = need(backend.create_shaped(i));
    for (size_t i = own->count; i-- > 0;)
        find_kind(IMAGE)->destroy(own->items[i]);
}

static const shape shapes[] = {
    {"`arena_move_all` into a parent with many children", move_all_into_parent, queues_by_hand},
    {"live objects with a queue and host memory each", live_objects, queues_by_hand},
    {"nesting with a queue at each level", nest_queues, queues_by_hand},
    {"nesting with a budget and a block at each level", nest_budgets, blocks_by_hand},
    {"nesting with an async end at each level", nest_async_ends, NULL},
    {"nested async ends beside a user event", nest_beside_a_user_event, NULL},
    {"image shapes", image_shapes, images_by_hand},
    {"labels on scratch, in no order", labels_in_no_order, NULL},
};

typedef struct {
    void (*run)(const job *);
    size_t count;
} trial;

/* The parent's end and a trim are timed too, so that no work can be put off. */
static double run_trials(void *data, size_t count)
{
    const trial *own = data;
    double time = 0;
    for (size_t i = 0; i < count; i++) {
        gpuscope_arena *root = begin_root();
        const job work = {arena_begin(root), backend.queue(root), need(calloc(own->count, sizeof(void *))),
                          own->count};
        const double start = now();
        own->run(&work);
        arena_end(work.parent);
        arena_trim(root);
        time += now() - start;
        arena_end(root);
        free(work.items);
    }
    return time;
}

typedef struct {
    double time, growth;
} step;

/* Of `count`, against a tenth of it. */
static step time_step(void (*run)(const job *), size_t count)
{
    trial few = {run, count / 10}, many = {run, count};
    way ways[] = {{.run = run_trials, .data = &few}, {.run = run_trials, .data = &many}};
    measure(ways, COUNT(ways), (plan){.budget = 60 * MILLISECOND});
    return (step){ways[1].time, ways[1].time / ways[0].time};
}

/* The largest count is judged, since fixed costs hide the growth of the smaller ones. */
static void time_shape(const shape *timed)
{
    /* Real drivers are slow to make queues, and may run out of them. */
    const size_t most = options.quick                                            ? SMALLEST_COUNT
                        : timed->by_hand == queues_by_hand && !backend.is_double ? 1000
                                                                                 : 10000;
    size_t count = SMALLEST_COUNT;
    step ours = time_step(timed->run, count);
    for (; count < most && ours.time * fmax(ours.growth, 10) < TIME_LIMIT; count *= 10)
        ours = time_step(timed->run, count * 10);
    const bool missed = ours.growth > MOST_GROWTH;
    const double drivers = missed && timed->by_hand ? time_step(timed->by_hand, count).growth : 0;

    begin_row("growth");
    cell("Work", "%s", timed->name);
    cell("Count", "%zu", count);
    number_cell("Time, ms", ours.time / MILLISECOND);
    number_cell("Against a tenth", ours.growth);
    if (drivers > 0)
        number_cell("The driver alone", drivers);
    end_row();
    char measure[80];
    snprintf(measure, sizeof measure, "Ten times the work: %s", timed->name);
    const bool is_the_drivers = drivers > MOST_GROWTH && ours.growth <= drivers * MOST_GROWTH / 10;
    target(measure, "at most 15 times as long", is_the_drivers ? NOT_JUDGED : met_if(!missed),
           "%.1f times, up to %zu", ours.growth, count);
}

typedef struct {
    gpuscope_arena *from, *to;
} route;

static route route_with_queues(gpuscope_arena *root, size_t queues)
{
    const route made = {arena_begin(root), arena_begin(root)};
    for (size_t i = 0; i < queues; i++)
        backend.queue(made.from);
    return made;
}

static double run_moves(void *data, size_t count)
{
    static char handles[MOVES_PER_BATCH];
    const route *own = data;
    double time = 0;
    while (count-- > 0) {
        for (size_t i = 0; i < MOVES_PER_BATCH; i++)
            arena_defer(own->from, do_nothing, &handles[i]);
        const double start = now();
        for (size_t i = 0; i < MOVES_PER_BATCH; i++)
            arena_move(own->from, own->to, &handles[i]);
        time += now() - start;
        for (size_t i = 0; i < MOVES_PER_BATCH; i++)
            arena_detach(own->to, &handles[i]);
    }
    return time;
}

static void time_moves(void)
{
    gpuscope_arena *root = begin_root();
    route one = route_with_queues(root, 1), many = route_with_queues(root, scaled(1000));
    way ways[] = {{.run = run_moves, .data = &one}, {.run = run_moves, .data = &many}};
    measure(ways, COUNT(ways), (plan){.batch = 0.2 * MILLISECOND, .budget = 60 * MILLISECOND});
    arena_end(root);

    begin_row("moves");
    number_cell("1 queue", ways[0].time / MOVES_PER_BATCH);
    number_cell("1,000 queues", ways[1].time / MOVES_PER_BATCH);
    end_row();
    const double ratio = ways[1].time / ways[0].time;
    target("`arena_move` from an arena with 1,000 queues", "at most 1.5 times as long as with one",
           met_if(ratio <= 1.5), "%.1f times", ratio);
}

void bench_growth(void)
{
    for (size_t i = 0; i < COUNT(shapes); i++) {
        if ((shapes[i].run != image_shapes || find_kind(IMAGE)) &&
            (shapes[i].run != nest_beside_a_user_event || backend.unset_user_event))
            time_shape(&shapes[i]);
    }
    time_moves();
}
