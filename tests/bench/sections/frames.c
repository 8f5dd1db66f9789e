/* The frame of 16 launches, on every kind of scratch and at every size, against the floor and the peers. */
#include "frame.h"
#include "peers.h"
#include "table.h"

#include <math.h>

#define USUAL_SIZE (256 * KIB)
/* A way whose frame took longer than this is left out at larger sizes. */
#define TOO_SLOW (100 * MILLISECOND)

enum {
    FLOOR,
    FLOOR_AGAIN,
    SCRATCH,
    MOST_WAYS = 4 + COUNT(backend.peers)
};

/* Ways that free their blocks are timed apart, because drivers do some of that work later. */
enum {
    RAW_CALLS,
    SETTLING_EACH
};

typedef struct {
    frame frames[MOST_WAYS];
    double times[MOST_WAYS];
    size_t count;
} group;

/* The worst of each over all sizes. */
typedef struct {
    double over_floor, noise, lead_over_raw, lead_over_arm;
} summary;

static void add(group *ways, frame added)
{
    ways->frames[ways->count++] = added;
}

static void add_peers(group *ways, frame like, const peer_list *peers, bool caching)
{
    for (size_t i = 0; i < peers->count; i++) {
        if (peers->sources[i]->caches == caching)
            add(ways, frame_by_peer(like, peers->sources[i], peers->at[i]));
    }
}

static group time_keeping(frame like, const peer_list *peers)
{
    group ways = {0};
    frame ahead = like;
    like.floor = create_floor(&like, false);
    ahead.floor = like.kind->host_touches ? create_floor(&like, true) : NULL;
    add(&ways, frame_by(like, "Floor", on_floor));
    add(&ways, frame_by(like, "Floor again", on_floor));
    add(&ways, frame_by(like, "gpuscope", on_scratch));
    if (ahead.floor)
        add(&ways, frame_by(ahead, "Floor, running ahead", on_floor));
    add_peers(&ways, like, peers, true);
    const plan how = {.batch = 0.5 * MILLISECOND,
                      .budget = (backend.is_gpu ? 80 : 300) * MILLISECOND,
                      .least = FRAMES_PER_FINISH,
                      .paired = true};
    measure_frames(ways.frames, ways.count, how, ways.times);
    destroy_floor(&like, like.floor);
    if (ahead.floor)
        destroy_floor(&like, ahead.floor);
    trim_peers(peers);
    arena_trim(like.parent);
    return ways;
}

static group time_freeing(frame like, const peer_list *peers)
{
    group ways = {0};
    add(&ways, frame_by(like, "Raw calls", by_hand));
    if (backend.context)
        add(&ways, frame_by(like, "Arm Compute's way", settling_each));
    add_peers(&ways, like, peers, false);
    measure_frames(ways.frames, ways.count, (plan){.batch = 4 * MILLISECOND, .budget = 40 * MILLISECOND},
                   ways.times);
    return ways;
}

static void print_group(const group *ways)
{
    for (size_t i = 0; i < ways->count; i++) {
        if (ways->frames[i].once != on_floor || i != FLOOR_AGAIN)
            number_cell(ways->frames[i].name, ways->times[i] / MICROSECOND);
    }
}

static void summarise(summary *worst, size_t size, const group *keeping, const group *freeing)
{
    const double floor = keeping->times[FLOOR], ours = keeping->times[SCRATCH];
    worst->over_floor = fmax(worst->over_floor, ours / floor - 1);
    worst->noise = fmax(worst->noise, fabs(keeping->times[FLOOR_AGAIN] / floor - 1));
    if (freeing->count > RAW_CALLS && size >= 256 * KIB)
        worst->lead_over_raw = fmin(worst->lead_over_raw, freeing->times[RAW_CALLS] / ours);
    if (freeing->count > SETTLING_EACH)
        worst->lead_over_arm = fmin(worst->lead_over_arm, freeing->times[SETTLING_EACH] / ours);
}

/* Returns whether the ways that free are fast enough to go on with. */
static bool time_size(const memory_kind *kind, size_t size, bool with_freeing, summary *worst)
{
    const peer_list peers = peers_for(kind);
    gpuscope_arena *root = begin_root();
    const frame like = {
        .kind = kind, .parent = root, .queue = backend.queue(root), .size = size, .launches = BLOCKS};
    const group keeping = time_keeping(like, &peers);
    const group freeing = with_freeing ? time_freeing(like, &peers) : (group){0};
    arena_end(root);

    begin_row(backend.context ? "frames-opencl" : "frames-hip");
    cell("Kind", "%s", kind->name);
    size_cell("Size", size);
    print_group(&keeping);
    print_group(&freeing);
    end_row();
    summarise(worst, size, &keeping, &freeing);
    return with_freeing && (size < USUAL_SIZE || freeing.times[RAW_CALLS] < TOO_SLOW);
}

static void judge(const memory_kind *kind, const summary *worst)
{
    char measure[64];
    snprintf(measure, sizeof measure, "Frame on scratch, %s", kind->name);
    target(measure, "within 5% of the floor at every size", within(0.05, worst->over_floor, worst->noise),
           "%+.1f%% (noise %.1f%%)", worst->over_floor * 100, worst->noise * 100);
    if (kind == backend.kinds[0] || kind->type == COARSE_SVM)
        target(measure, "3 times as fast as raw calls from 256 KiB", met_if(worst->lead_over_raw >= 3),
               "%.1f times", worst->lead_over_raw);
    if (kind->type == COARSE_SVM && backend.is_gpu)
        target(measure, "100 times as fast as a finish per free", met_if(worst->lead_over_arm >= 100),
               "%.0f times", worst->lead_over_arm);
}

void bench_frames(void)
{
    static const size_t sizes[] = {256, 4 * KIB, 256 * KIB, 4 * MIB, 64 * MIB, 256 * MIB};
    /* Every caching way holds a frame's blocks at once, and a CPU device shares its memory. */
    const size_t largest = options.quick ? USUAL_SIZE : backend.memory / BLOCKS / (backend.is_gpu ? 8 : 16);
    for (size_t k = 0; k < backend.kind_count; k++) {
        summary worst = {.over_floor = -INFINITY, .lead_over_raw = INFINITY, .lead_over_arm = INFINITY};
        bool with_freeing = true;
        for (size_t i = 0; i < COUNT(sizes) && sizes[i] <= largest; i++)
            with_freeing = time_size(backend.kinds[k], sizes[i], with_freeing, &worst);
        judge(backend.kinds[k], &worst);
    }
}
