/* The frame that most sections time: it gets BLOCKS blocks, launches on them, and gives them back. */
#ifndef BENCH_FRAME_H
#define BENCH_FRAME_H

#include "backend.h"
#include "measure.h"

enum {
    WARM_UP_STEPS = 3, /* after which a pool has its slabs */
    FRAMES_PER_FINISH = 8
};

typedef struct frame frame;

/* Blocks that are allocated once. The host may touch a set only after the fence of its last frame. */
typedef struct {
    void *blocks[FRAMES_PER_FINISH][BLOCKS];
    void *fences[FRAMES_PER_FINISH];
    size_t sets, next;
} floor_blocks;

struct frame {
    const char *name;
    void (*once)(frame *self);
    const memory_kind *kind;
    gpuscope_arena *parent;
    void *queue;
    size_t size;
    bool mixed;      /* each block has another size, from `size` up */
    size_t launches; /* 0, 1 or BLOCKS */
    floor_blocks *floor;
    const peer *peer;
    bool peer_caches;
    bool checking;
    uint32_t stamp;
};

/* The values of `once`. */
void on_floor(frame *self);
void on_scratch(frame *self);
void on_plain(frame *self);
void on_peer(frame *self);
/* Creates the blocks; then one flush or wait, and the releases. */
void by_hand(frame *self);
/* A flush or wait before each release, as in Arm's Compute Library. */
void settling_each(frame *self);

/* `like`, done another way. */
frame frame_by(frame like, const char *name, void (*once)(frame *self));
frame frame_by_peer(frame like, const peer_source *source, const peer *other);

floor_blocks *create_floor(const frame *like, bool runs_ahead);
void destroy_floor(const frame *like, floor_blocks *floor);

/* A way's `run`, for a frame. */
double run_frames(void *data, size_t count);
/* Checks that each frame's launches reach BLOCKS distinct blocks, then stores the time of each. */
void measure_frames(frame *frames, size_t count, plan how, double *times);

/* The steps for which `backend.spin` takes about this long. */
uint32_t steps_for(double time, void *queue, void *block);

#endif
