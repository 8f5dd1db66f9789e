/* Scratch against other pools, where the pool is most of the cost: no launch, or one. Also the early release.
 */
#include "frame.h"
#include "peers.h"
#include "process.h"
#include "stack.h"
#include "table.h"

#include <math.h>

#define USUAL_SIZE (256 * KIB)
#define SMALLEST_SIZE ((size_t)256)

enum {
    /* The floor, that again or the stack, and scratch. */
    MOST_WAYS = 3 + COUNT(backend.peers)
};

/* A peer that needs a process of its own, and its times there: by launches, then by whether sizes are mixed.
 */
typedef struct {
    const peer_source *source;
    double times[2][2];
} lone_peer;

typedef struct {
    double ours, best_peer, floor, noise;
} standing;

static const plan briefly = {.batch = MILLISECOND, .budget = 40 * MILLISECOND, .least = FRAMES_PER_FINISH};

static frame begin_frame(const memory_kind *kind, size_t launches, bool mixed)
{
    gpuscope_arena *root = begin_root();
    return (frame){.kind = kind,
                   .parent = root,
                   .queue = backend.queue(root),
                   .size = mixed ? SMALLEST_SIZE : USUAL_SIZE,
                   .mixed = mixed,
                   .launches = launches};
}

static void time_lone_peer(void *data)
{
    lone_peer *lone = data;
    const peer *other = load_peer(lone->source);
    for (size_t i = 0; other && i < 4; i++) {
        frame timed = frame_by_peer(begin_frame(backend.kinds[0], i / 2, i % 2), lone->source, other);
        measure_frames(&timed, 1, briefly, &lone->times[i / 2][i % 2]);
        other->trim();
        arena_end(timed.parent);
    }
}

static double cross_binding(void *data, size_t count)
{
    const frame *timed = data;
    const double start = now();
    for (size_t i = 0; i < count; i++)
        timed->peer->cross_binding();
    return now() - start;
}

static void print_binding(frame *timed)
{
    way crossing = {.run = cross_binding, .data = timed};
    measure(&crossing, 1, briefly);
    char column[64];
    snprintf(column, sizeof column, "%s's binding alone", timed->name);
    number_cell(column, crossing.time);
}

/* Prints the peers' cells, and returns the best one's time. */
static double print_peers(frame *frames, const double *times, size_t count, double unit)
{
    double best = INFINITY;
    for (size_t i = 0; i < count; i++) {
        number_cell(frames[i].name, times[i] / unit);
        best = fmin(best, times[i]);
        if (frames[i].launches == 0 && frames[i].peer->cross_binding)
            print_binding(&frames[i]);
    }
    return best;
}

static peer_list pools_for(const memory_kind *kind)
{
    const peer_list all = peers_for(kind);
    peer_list pools = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (all.sources[i]->caches) {
            pools.sources[pools.count] = all.sources[i];
            pools.at[pools.count++] = all.at[i];
        }
    }
    return pools;
}

/* Adds what no pool can beat, and returns how many ways that is. */
static size_t add_limits(frame *like, frame *frames)
{
    if (like->launches > 0) {
        like->floor = create_floor(like, false);
        frames[0] = frames[1] = frame_by(*like, "Floor", on_floor);
        return 2;
    }
    if (!serves(&bare_stack, like->kind->type))
        return 0;
    const size_t size = like->mixed ? like->size << BLOCKS : like->size * BLOCKS;
    frames[0] = frame_by_peer(*like, &bare_stack, reserve_stack(like->kind, like->queue, size));
    return 1;
}

static standing race(const memory_kind *kind, size_t launches, bool mixed, const lone_peer *lone)
{
    const peer_list peers = pools_for(kind);
    frame like = begin_frame(kind, launches, mixed), frames[MOST_WAYS];
    const size_t ours = add_limits(&like, frames);
    frames[ours] = frame_by(like, "gpuscope", on_scratch);
    for (size_t i = 0; i < peers.count; i++)
        frames[ours + 1 + i] = frame_by_peer(like, peers.sources[i], peers.at[i]);
    plan how = briefly;
    how.paired = launches > 0;
    double times[MOST_WAYS] = {0};
    measure_frames(frames, ours + 1 + peers.count, how, times);

    const double unit = launches > 0 ? MICROSECOND : BLOCKS;
    begin_row(launches > 0 ? "one-launch" : "warm");
    cell("Kind", "%s", kind->name);
    cell("Sizes", mixed ? "256 B to 8 MiB" : "256 KiB");
    if (ours > 0)
        number_cell(frames[0].name, times[0] / unit);
    number_cell("gpuscope", times[ours] / unit);
    double best = print_peers(frames + ours + 1, times + ours + 1, peers.count, unit);
    if (lone->times[launches][mixed] > 0 && serves(lone->source, kind->type)) {
        number_cell(lone->source->name, lone->times[launches][mixed] / unit);
        best = fmin(best, lone->times[launches][mixed]);
    }
    end_row();

    if (like.floor)
        destroy_floor(&like, like.floor);
    else if (ours > 0)
        frames[0].peer->trim();
    trim_peers(&peers);
    arena_end(like.parent);
    return (standing){times[ours], best, times[0], fabs(times[1] / times[0] - 1)};
}

/* Times in nanoseconds are promised for a GPU's host. */
static void judge_time(const char *what, const memory_kind *kind, double time, double most)
{
    char measure[64], goal[32];
    snprintf(measure, sizeof measure, "%s, %s", what, kind->name);
    snprintf(goal, sizeof goal, "at most %.0f ns", most);
    target(measure, goal, backend.is_gpu ? met_if(time <= most) : NOT_JUDGED, "%.1f ns", time);
}

static void time_warm_block(const memory_kind *kind, const lone_peer *lone)
{
    const standing same = race(kind, 0, false, lone);
    const standing mixed = kind == backend.kinds[0] ? race(kind, 0, true, lone) : same;
    const double lead = fmin(same.best_peer / same.ours, mixed.best_peer / mixed.ours);
    if (kind->type == BUFFER || kind->type == IMAGE)
        judge_time("A warm block", kind, fmax(same.ours, mixed.ours) / BLOCKS, 30);
    else if (isfinite(lead))
        target("A warm block, device memory", "30 times as fast as the best peer", met_if(lead >= 30),
               "%.1f times", lead);
}

static void time_one_launch(const memory_kind *kind, const lone_peer *lone)
{
    const standing same = race(kind, 1, false, lone), mixed = race(kind, 1, true, lone);
    const double excess = fmax(same.ours / same.floor, mixed.ours / mixed.floor) - 1;
    const double noise = fmax(same.noise, mixed.noise);
    target("Frame of 1 launch and 16 temporaries", "within 10% of the floor", within(0.1, excess, noise),
           "%+.1f%% (noise %.1f%%)", excess * 100, noise * 100);
}

/* Times only the releases. They go oldest first, which is the order that a stack cannot follow. */
static double release_early(void *data, size_t count)
{
    const frame *like = data;
    double time = 0;
    for (size_t done = 0; done < count; done++) {
        ARENA_SCOPE(scope, like->parent);
        void *blocks[BLOCKS];
        for (size_t i = 0; i < BLOCKS; i++)
            blocks[i] = like->kind->scratch(scope, like->queue, like->size);
        const double start = now();
        for (size_t i = 0; i < BLOCKS; i++)
            arena_release(scope, blocks[i]);
        time += now() - start;
    }
    backend.finish(like->queue);
    return time;
}

static void time_early_release(const memory_kind *kind)
{
    frame like = begin_frame(kind, 0, false);
    way releases = {.run = release_early, .data = &like};
    measure(&releases, 1, briefly);
    arena_end(like.parent);
    begin_row("release");
    cell("Kind", "%s", kind->name);
    number_cell("`arena_release`", releases.time / BLOCKS);
    end_row();
    if (kind->type == BUFFER || kind->type == IMAGE)
        judge_time("An early release", kind, releases.time / BLOCKS, 100);
}

static void time_all(void *lone)
{
    for (size_t i = 0; i < backend.kind_count; i++) {
        time_warm_block(backend.kinds[i], lone);
        time_early_release(backend.kinds[i]);
    }
    time_one_launch(backend.kinds[0], lone);
}

void bench_warm(void)
{
    lone_peer *lone = shared_memory(sizeof *lone);
    for (size_t i = 0; i < COUNT(backend.peers); i++) {
        if (backend.peers[i].settings)
            lone->source = &backend.peers[i];
    }
    if (lone->source && is_built(lone->source) && !run_apart(time_lone_peer, lone))
        absent(lone->source->name, "it failed on warm blocks");
    if (!run_apart(time_all, lone))
        die("the section warm failed");
}
