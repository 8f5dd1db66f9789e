/* The frame on scratch under a parent with three more queues, which are idle. */
#include "frame.h"
#include "table.h"

#include <math.h>

enum {
    IDLE_QUEUES = 3
};

enum {
    FLOOR,
    FLOOR_AGAIN,
    SCRATCH,
    WAYS
};

typedef struct {
    double over_floor, noise;
} summary;

static void time_size(const memory_kind *kind, size_t size, summary *worst)
{
    gpuscope_arena *root = begin_root();
    frame like = {
        .kind = kind, .parent = root, .queue = backend.queue(root), .size = size, .launches = BLOCKS};
    like.floor = create_floor(&like, false);
    frame frames[WAYS] = {frame_by(like, "Floor", on_floor), frame_by(like, "Floor again", on_floor),
                          frame_by(like, "Scratch", on_scratch)};
    for (size_t i = 0; i < IDLE_QUEUES; i++)
        backend.queue(root);
    double times[WAYS];
    measure_frames(
        frames, WAYS,
        (plan){.batch = MILLISECOND, .budget = 150 * MILLISECOND, .least = FRAMES_PER_FINISH, .paired = true},
        times);
    destroy_floor(&like, like.floor);
    arena_end(root);

    begin_row("idle");
    cell("Kind", "%s", kind->name);
    size_cell("Size", size);
    for (size_t i = 0; i < WAYS; i++)
        number_cell(frames[i].name, times[i] / MICROSECOND);
    end_row();
    worst->over_floor = fmax(worst->over_floor, times[SCRATCH] / times[FLOOR] - 1);
    worst->noise = fmax(worst->noise, fabs(times[FLOOR_AGAIN] / times[FLOOR] - 1));
}

void bench_idle(void)
{
    for (size_t i = 0; i < backend.kind_count; i++) {
        summary worst = {-INFINITY, 0};
        time_size(backend.kinds[i], 4 * KIB, &worst);
        time_size(backend.kinds[i], options.quick ? 64 * KIB : 4 * MIB, &worst);
        char measure[64];
        snprintf(measure, sizeof measure, "Frame on scratch beside 3 idle queues, %s",
                 backend.kinds[i]->name);
        /* A double's launches cost next to nothing. */
        target(measure, "within 10% of the floor",
               backend.is_double ? NOT_JUDGED : within(0.1, worst.over_floor, worst.noise),
               "%+.1f%% (noise %.1f%%)", worst.over_floor * 100, worst.noise * 100);
    }
}
