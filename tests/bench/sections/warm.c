/* Scratch against caching allocators, where the allocator is most of the cost: no launch, or one. */
#include "frame.h"
#include "peers.h"
#include "table.h"

#include <math.h>

enum {
    MOST_WAYS = 2 + COUNT(backend.peer_modules)
};

typedef struct {
    const char *table, *measure, *goal, *panel;
    size_t launches;
    double factor;
} contest;

static const contest contests[] = {
    {"warm", "Take and return a warm block", "4 times as fast as the best peer",
     "Take and return a warm block", 0, 4},
    {"one-launch", "Frame of 1 launch and 16 temporaries", "2 times as fast as the best peer",
     "Frame of 1 launch and 16 temporaries", 1, 2},
};

/* Returns the best peer's time over ours. */
static double race(const contest *rules, const memory_kind *kind, bool mixed, const peer_list *peers)
{
    gpuscope_arena *root = begin_root();
    frame like = {.kind = kind,
                  .parent = root,
                  .queue = backend.queue(root),
                  .size = mixed ? 256 : 256 * KIB,
                  .mixed = mixed,
                  .launches = rules->launches};
    frame frames[MOST_WAYS];
    size_t count = 0;
    if (rules->launches > 0) {
        like.floor = create_floor(&like, false);
        frames[count++] = frame_by(like, "Floor", on_floor);
    }
    const size_t ours = count;
    frames[count++] = frame_by(like, "gpuscope", on_scratch);
    for (size_t i = 0; i < peers->count; i++)
        frames[count++] = frame_by_peer(like, peers->at[i]);
    double times[MOST_WAYS], best = INFINITY;
    measure_frames(
        frames, count,
        (plan){.batch = MILLISECOND, .budget = 40 * MILLISECOND, .least = FRAMES_PER_FINISH, .paired = true},
        times);

    begin_row(rules->table);
    cell("Kind", "%s", kind->name);
    cell("Sizes", mixed ? "256 B to 8 MiB" : "256 KiB");
    for (size_t i = 0; i < count; i++) {
        times[i] /= rules->launches > 0 ? 1 : BLOCKS;
        number_cell(frames[i].name, times[i] / (rules->launches > 0 ? MICROSECOND : 1));
        best = i > ours ? fmin(best, times[i]) : best;
    }
    end_row();
    for (size_t i = 0; peers->count > 0 && !mixed && i < count; i++)
        bar(rules->panel, frames[i].name, times[i]);

    if (like.floor)
        destroy_floor(&like, like.floor);
    trim_peers(peers);
    arena_end(root);
    return best / times[ours];
}

static void hold(const contest *rules, const memory_kind *kind)
{
    const peer_list peers = kind->type == DEVICE_MEMORY ? peers_for(kind) : (peer_list){0};
    double lead = race(rules, kind, false, &peers);
    if (kind == backend.kinds[0])
        lead = fmin(lead, race(rules, kind, true, &peers));
    if (peers.count > 0)
        target(rules->measure, rules->goal,
               peers.count < COUNT(peers.at) ? NOT_JUDGED : met_if(lead >= rules->factor), "%.2f times",
               lead);
}

void bench_warm(void)
{
    for (size_t i = 0; i < backend.kind_count; i++)
        hold(&contests[0], backend.kinds[i]);
    hold(&contests[1], backend.kinds[0]);
}
