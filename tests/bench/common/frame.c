#include "frame.h"

#include <math.h>
#include <stdlib.h>

_Static_assert((int)BLOCKS <= (int)PEER_SLOTS, "a peer holds all blocks of a frame");

static size_t size_of(const frame *self, size_t block)
{
    return self->mixed ? self->size << block * 7 % BLOCKS : self->size;
}

static void check(const frame *self, void *const *blocks)
{
    for (uint32_t i = 0; i < BLOCKS; i++) {
        if (self->kind->read(self->queue, blocks[i]) != self->stamp + i)
            die("%s, %s: block %u holds the wrong value", self->kind->name, self->name, i);
    }
}

static void work(frame *self, void *const *blocks)
{
    self->stamp += BLOCKS;
    if (self->launches == 1)
        backend.stamp_all(self->queue, blocks, self->stamp);
    for (uint32_t i = 0; self->launches == BLOCKS && i < BLOCKS; i++) {
        if (self->kind->host_touches)
            ((uint32_t *)blocks[i])[1] = i;
        self->kind->stamp(self->queue, blocks[i], self->stamp + i);
    }
    if (self->checking)
        check(self, blocks);
}

void on_floor(frame *self)
{
    floor_blocks *floor = self->floor;
    const size_t set = floor->next++ % floor->sets;
    if (floor->fences[set])
        backend.await(floor->fences[set]);
    work(self, floor->blocks[set]);
    if (self->kind->host_touches)
        floor->fences[set] = backend.fence(self->queue);
}

static void in_scope(frame *self, void *(*take)(gpuscope_arena *, void *, size_t))
{
    void *blocks[BLOCKS];
    ARENA_SCOPE(scope, self->parent);
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = take(scope, self->queue, size_of(self, i));
    work(self, blocks);
}

void on_scratch(frame *self)
{
    in_scope(self, self->kind->scratch);
}

void on_plain(frame *self)
{
    in_scope(self, self->kind->plain);
}

void on_peer(frame *self)
{
    void *blocks[BLOCKS];
    peer_request requests[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        requests[i] = (peer_request){self->kind->type, self->queue, size_of(self, i), i};
        blocks[i] = self->peer->take(&requests[i]);
    }
    work(self, blocks);
    /* The wrappers free SVM without waiting. */
    if (!self->peer_caches)
        self->kind->settle(self->queue);
    for (size_t i = BLOCKS; i-- > 0;)
        self->peer->give(&requests[i], blocks[i]);
}

static void with_raw_calls(frame *self, bool settles_each)
{
    void *blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = need(self->kind->create(size_of(self, i)));
    work(self, blocks);
    for (size_t i = BLOCKS; i-- > 0;) {
        if (settles_each || i == BLOCKS - 1)
            self->kind->settle(self->queue);
        self->kind->destroy(blocks[i]);
    }
}

void by_hand(frame *self)
{
    with_raw_calls(self, false);
}

void settling_each(frame *self)
{
    with_raw_calls(self, true);
}

frame frame_by(frame like, const char *name, void (*once)(frame *self))
{
    like.name = name;
    like.once = once;
    return like;
}

frame frame_by_peer(frame like, const peer_source *source, const peer *other)
{
    like.peer = other;
    like.peer_caches = source->caches;
    return frame_by(like, source->name, on_peer);
}

/* The host may run as far ahead as the library's default pending limit would let it. */
static size_t sets_to_run_ahead(const frame *like)
{
    const size_t sets = 128 * MIB / (BLOCKS * like->size) + 1;
    return sets < FRAMES_PER_FINISH ? sets : FRAMES_PER_FINISH;
}

floor_blocks *create_floor(const frame *like, bool runs_ahead)
{
    floor_blocks *floor = need(calloc(1, sizeof *floor));
    floor->sets = runs_ahead ? sets_to_run_ahead(like) : 1;
    for (size_t set = 0; set < floor->sets; set++) {
        for (size_t i = 0; i < BLOCKS; i++)
            floor->blocks[set][i] = need(like->kind->create(size_of(like, i)));
    }
    return floor;
}

void destroy_floor(const frame *like, floor_blocks *floor)
{
    backend.finish(like->queue);
    for (size_t set = 0; set < floor->sets; set++) {
        if (floor->fences[set])
            backend.await(floor->fences[set]);
        for (size_t i = 0; i < BLOCKS; i++)
            like->kind->destroy(floor->blocks[set][i]);
    }
    free(floor);
}

double run_frames(void *data, size_t count)
{
    frame *self = data;
    const double start = now();
    for (size_t done = 1; done <= count; done++) {
        self->once(self);
        if (done == count || (self->launches > 0 && done % FRAMES_PER_FINISH == 0))
            backend.finish(self->queue);
    }
    return now() - start;
}

void measure_frames(frame *frames, size_t count, plan how, double *times)
{
    if (count == 0)
        return;
    way *ways = need(calloc(count, sizeof *ways));
    for (size_t i = 0; i < count; i++) {
        frames[i].stamp = (uint32_t)i << 24;
        /* The OpenCL double runs no kernels. */
        frames[i].checking = frames[i].launches > 0 && !(backend.is_double && backend.context);
        run_frames(&frames[i], 1);
        frames[i].checking = false;
        ways[i] = (way){.run = run_frames, .data = &frames[i]};
    }
    measure(ways, count, how);
    for (size_t i = 0; i < count; i++)
        times[i] = ways[i].time;
    free(ways);
}

uint32_t steps_for(double time, void *queue, void *block)
{
    const uint32_t trial = 100000;
    double best = INFINITY;
    for (int i = 0; i < 5; i++) {
        const double start = now();
        backend.spin(queue, block, trial);
        backend.finish(queue);
        best = fmin(best, now() - start);
    }
    return (uint32_t)fmin(trial * time / best, 20 * time);
}
