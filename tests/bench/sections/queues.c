/* Scopes of scratch that need fences, with one launch on each queue, for 1 block and for 1,000. */
#include "frame.h"
#include "table.h"

typedef struct {
    gpuscope_arena *root;
    void *queues[2]; /* the second may be NULL */
    size_t blocks;
    void *bystander; /* what the second queue works on */
} job;

static void scope_once(const job *own)
{
    const memory_kind *kind = backend.kinds[0];
    void *block = NULL;
    ARENA_SCOPE(scope, own->root);
    if (own->queues[1])
        backend.borrow(scope, own->queues[1]);
    for (size_t i = 0; i < own->blocks; i++)
        block = kind->scratch(scope, own->queues[own->queues[1] ? i % 2 : 0], 4 * KIB);
    kind->stamp(own->queues[0], block, 1);
    if (own->queues[1])
        kind->stamp(own->queues[1], own->bystander, 1);
}

static double run_scopes(void *data, size_t count)
{
    job *own = data;
    const double start = now();
    for (size_t done = 1; done <= count; done++) {
        scope_once(own);
        for (size_t i = 0; done % FRAMES_PER_FINISH == 0 && i < 2 && own->queues[i]; i++)
            backend.finish(own->queues[i]);
    }
    return now() - start;
}

/* Returns the waits. */
static uint64_t time_queues(const char *name, void *(*first)(gpuscope_arena *), bool has_second)
{
    gpuscope_arena *root = begin_root();
    job one = {root, {first(root), has_second ? backend.queue(root) : NULL}, .blocks = 1};
    one.bystander = backend.kinds[0]->plain(root, one.queues[0], 4 * KIB);
    job many = one;
    many.blocks = scaled(1000);
    for (size_t i = 0; i < WARM_UP_STEPS; i++)
        run_scopes(&many, FRAMES_PER_FINISH);
    const uint64_t before = read_counters(root).waits;
    way ways[] = {{.run = run_scopes, .data = &one}, {.run = run_scopes, .data = &many}};
    measure(ways, COUNT(ways),
            (plan){.batch = MILLISECOND, .budget = 80 * MILLISECOND, .least = FRAMES_PER_FINISH});
    const uint64_t waits = read_counters(root).waits - before;
    arena_end(root);

    begin_row("queues");
    cell("Queues", "%s", name);
    number_cell("1 block", ways[0].time / MICROSECOND);
    number_cell("1,000 blocks", ways[1].time / MICROSECOND);
    end_row();
    return waits;
}

void bench_queues(void)
{
    time_queues("one, in order", backend.queue, false);
    uint64_t waits = time_queues("two", backend.queue, true);
    if (backend.unordered_queue)
        waits += time_queues("one, out of order", backend.unordered_queue, false);
    target("Scopes on two queues, or out of order", "no wait", met_if(waits == 0), "%zu waits",
           (size_t)waits);
}
