/* Peak memory when the host runs ahead of a slow queue and never finishes it. */
#include "frame.h"
#include "table.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#define PENDING_LIMIT (128 * MIB)
/* How long the device works on each frame. */
#define FRAME_TIME (0.5 * MILLISECOND)

typedef struct {
    const char *name;
    const memory_kind *kind;
    size_t frames, size;
    bool ends_async;
    gpuscope_arena *root;
    void *queue, *spun;
    uint32_t steps;
    size_t peak_blocks;
} loop;

/* Buffers count until the driver says that it has freed them, which may be long after their release. */
static atomic_size_t live_blocks;

static void count_freed(void)
{
    live_blocks--;
}

static bool is_watched(const loop *own)
{
    return own->kind->type == BUFFER;
}

static void work(loop *own, void *block)
{
    const size_t live = ++live_blocks;
    own->peak_blocks = live > own->peak_blocks ? live : own->peak_blocks;
    if (is_watched(own))
        backend.watch(block, count_freed);
    backend.spin(own->queue, own->spun, own->steps);
    own->kind->stamp(own->queue, block, 1);
}

static void in_scopes(loop *own)
{
    gpuscope_arena *parent = arena_begin(own->root);
    for (size_t i = 0; i < own->frames; i++) {
        ARENA_SCOPE(scope, parent);
        work(own, own->kind->plain(scope, own->queue, own->size));
        if (own->ends_async)
            arena_end_async(scope);
    }
    if (!is_watched(own)) {
        own->peak_blocks = read_counters(parent).total.peak_bytes / own->size;
        live_blocks = 0;
    }
    arena_end(parent);
}

static void releasing_at_once(loop *own)
{
    for (size_t i = 0; i < own->frames; i++) {
        void *block = need(own->kind->create(own->size));
        work(own, block);
        own->kind->settle(own->queue);
        own->kind->destroy(block);
    }
}

static void freeing_behind_fences(loop *own)
{
    struct {
        void *block, *fence;
    } *pending = need(calloc(own->frames, sizeof *pending));
    for (size_t made = 0, freed = 0; freed < own->frames;) {
        if (made == own->frames || (freed < made && backend.has_passed(pending[freed].fence))) {
            backend.await(pending[freed].fence);
            own->kind->destroy(pending[freed++].block);
            live_blocks--;
        } else {
            pending[made].block = need(own->kind->create(own->size));
            work(own, pending[made].block);
            pending[made++].fence = backend.fence(own->queue);
        }
    }
    free(pending);
}

typedef struct {
    double mebibytes, time;
} outcome;

static outcome play(loop *own, void (*run)(loop *))
{
    own->peak_blocks = 0;
    const double start = now();
    run(own);
    /* On rusticl, a finish right after a flush does not wait. */
    backend.await(backend.fence(own->queue));
    const double end = now();
    while (live_blocks > 0) {
        if (now() > end + 10 * SECOND)
            die("the driver never freed %zu buffers", (size_t)live_blocks);
        sched_yield();
    }
    return (outcome){(double)(own->peak_blocks * own->size) / MIB, end - start};
}

/* Returns the library's peak. */
static double compare(loop own)
{
    own.root = begin_root();
    own.queue = backend.queue(own.root);
    own.spun = backend.kinds[0]->plain(own.root, own.queue, 256);
    own.steps = steps_for(FRAME_TIME, own.queue, own.spun);
    const outcome hand = play(&own, is_watched(&own) ? releasing_at_once : freeing_behind_fences);
    const outcome ours = play(&own, in_scopes);
    arena_end(own.root);

    begin_row("backlog");
    cell("Loop", "%s", own.name);
    cell("Kind", "%s", own.kind->name);
    cell("By hand, MiB", "%.0f", hand.mebibytes);
    cell("gpuscope, MiB", "%.0f", ours.mebibytes);
    cell("By hand, ms", "%.0f", hand.time / MILLISECOND);
    cell("gpuscope, ms", "%.0f", ours.time / MILLISECOND);
    end_row();
    return ours.mebibytes;
}

void bench_backlog(void)
{
    loop async = {"1,000 async scopes of 2 MB", backend.kinds[0], scaled(1000), 2000000, .ends_async = true};
    double peak = compare(async);
    async.kind = find_kind(COARSE_SVM);
    if (async.kind)
        peak = fmax(peak, compare(async));
    if (find_kind(BUFFER))
        peak = fmax(peak,
                    compare((loop){"400 frames of 4 MiB", find_kind(BUFFER), scaled(400), .size = 4 * MIB}));
    /* Pending ends and released buffers each have the limit. */
    target("Memory behind a slow queue", "bounded: 2 pending limits of 128 MiB, and a frame",
           met_if(peak * MIB <= 2 * PENDING_LIMIT + 4 * MIB), "%.0f MiB", peak);
}
