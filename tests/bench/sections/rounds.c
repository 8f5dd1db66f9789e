/* Rounds of begin and end, each with a buffer and a kernel or module: the last must cost what the first did.
 */
#include "backend.h"
#include "measure.h"
#include "table.h"

#include <malloc.h>

enum {
    WINDOW = 1000
};

typedef struct {
    double first, last;
    double heap_growth; /* of the whole process, from the end of the first window */
} outcome;

static void round_in_arena(gpuscope_arena *root, void *queue)
{
    ARENA_SCOPE(round, root);
    backend.kinds[0]->plain(round, queue, 4 * KIB);
    backend.code(round);
}

static void round_by_hand(gpuscope_arena *root, void *queue)
{
    (void)root;
    const memory_kind *kind = backend.kinds[0];
    void *block = need(kind->create(4 * KIB)), *code = need(backend.create_code());
    kind->settle(queue);
    backend.destroy_code(code);
    kind->destroy(block);
}

static double heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static outcome play(void (*round)(gpuscope_arena *, void *))
{
    gpuscope_arena *root = begin_root();
    void *queue = backend.queue(root);
    /* Without a neighbour, each small block would make the driver map and unmap a whole chunk. */
    backend.kinds[0]->plain(root, queue, 4 * KIB);
    const size_t window = scaled(WINDOW), rounds = scaled(options.rounds);
    for (size_t i = 0; i < window / 10; i++)
        round(root, queue);

    outcome result = {0};
    double times[WINDOW];
    for (size_t i = 0; i < rounds; i++) {
        const double start = now();
        round(root, queue);
        times[i % window] = now() - start;
        if (i + 1 == window) {
            result.first = median(times, window);
            result.heap_growth = -heap_bytes();
        }
    }
    result.last = median(times, window);
    result.heap_growth += heap_bytes();
    arena_end(root);
    return result;
}

static void print(const char *name, outcome result)
{
    begin_row("rounds");
    cell("Way", "%s", name);
    cell("Rounds", "%zu", options.rounds);
    cell("First 1,000", "%.0f", result.first);
    cell("Last 1,000", "%.0f", result.last);
    cell("Heap growth, bytes", "%.0f", result.heap_growth);
    end_row();
}

void bench_rounds(void)
{
    print("by hand", play(round_by_hand));
    const outcome ours = play(round_in_arena);
    print("gpuscope", ours);
    const double change = ours.last / ours.first - 1, growth = ours.heap_growth / (double)options.rounds;
    target("Rounds of begin and end", "last 1,000 within 10% of the first, heap flat",
           met_if(change <= 0.1 && growth < 1), "%+.1f%%, %.2f bytes a round", change * 100, growth);
}
