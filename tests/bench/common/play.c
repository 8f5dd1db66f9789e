#include "play.h"
#include "measure.h"
#include "stack.h"

#include <stdlib.h>

/* A way is stopped after the step that passes this. */
#define TIME_LIMIT ((backend.is_gpu ? 10 : 60) * SECOND)
/* What the driver may keep for itself, of a pool that is empty. */
#define DRIVER_SLACK (4 * MIB)

typedef struct {
    const script *work;
    const memory_kind *kind;
    const peer *other; /* NULL: scratch */
    gpuscope_arena *root;
    void *queue;
    void **blocks;
    size_t used_before;
} player;

/* Each of these plays one step, and returns the event after it. */
static const script_event *step_on_scratch(const player *self, const script_event *event)
{
    gpuscope_arena *scopes[1 + DEEPEST_SCOPE] = {self->root};
    size_t depth = 0;
    for (; event->verb != END_STEP; event++) {
        if (event->verb == BEGIN_SCOPE) {
            scopes[depth + 1] = arena_begin(scopes[depth]);
            depth++;
        } else if (event->verb == END_SCOPE && depth > 0) {
            arena_end(scopes[depth--]);
        } else if (event->verb == RELEASE) {
            arena_release(scopes[depth], self->blocks[event->slot]);
        } else {
            self->blocks[event->slot] = self->kind->scratch(scopes[depth], self->queue, event->size);
            if (event->verb == TAKE_AND_FILL)
                self->kind->fill(self->queue, self->blocks[event->slot], event->size);
        }
    }
    return event + 1;
}

static const script_event *step_on_peer(const player *self, const script_event *event)
{
    peer_request request = {.type = self->kind->type, .queue = self->queue};
    for (; event->verb != END_STEP; event++) {
        request.slot = event->slot;
        if (event->verb == END_SCOPE) {
            for (request.slot += event->size; request.slot-- > event->slot;)
                self->other->give(&request, self->blocks[request.slot]);
        } else if (event->verb == RELEASE) {
            self->other->give(&request, self->blocks[event->slot]);
        } else if (event->verb != BEGIN_SCOPE) {
            request.size = event->size;
            self->blocks[event->slot] = self->other->take(&request);
            if (event->verb == TAKE_AND_FILL)
                self->kind->fill(self->queue, self->blocks[event->slot], event->size);
        }
    }
    return event + 1;
}

static peer_usage own_count(const player *self)
{
    if (self->other)
        return self->other->usage ? self->other->usage() : (peer_usage){0};
    const gpuscope_device_counters counters = read_counters(self->root);
    return (peer_usage){counters.pool_bytes, (size_t)counters.pool_misses};
}

static size_t held(const player *self)
{
    if (!backend.used_memory)
        return own_count(self).held;
    return larger(backend.used_memory(), self->used_before) - self->used_before;
}

/* Loads the kernels that fill, so that no way pays for them in time or in memory. */
static void warm_driver(const memory_kind *kind, void *queue)
{
    void *block = need(kind->create(MIB));
    kind->fill(queue, block, sizeof(uint32_t));
    kind->fill(queue, block, MIB);
    backend.finish(queue);
    kind->destroy(block);
}

static player prepare(const script *work, const memory_kind *kind)
{
    player self = {.work = work, .kind = kind, .root = begin_root()};
    self.queue = backend.queue(self.root);
    self.blocks = need(calloc(work->slots, sizeof *self.blocks));
    warm_driver(kind, self.queue);
    self.used_before = backend.used_memory ? backend.used_memory() : 0;
    return self;
}

static void extend(span *own, double time, size_t bytes)
{
    own->time += time;
    own->held = larger(own->held, bytes);
}

/* A new root has new pools, so scratch needs no trim. */
static bool clean_up(player *self)
{
    if (self->other)
        self->other->trim();
    const bool is_empty = !self->other || own_count(self).held == 0;
    arena_end(self->root);
    free(self->blocks);
    return is_empty && (!backend.used_memory || held(self) <= DRIVER_SLACK);
}

static outcome play(player *self)
{
    const script *work = self->work;
    const script_event *next = work->events;
    outcome result = {.counts_allocations = !self->other || self->other->usage};
    size_t early_allocations = 0;
    while (result.steps < work->steps && result.all.time < TIME_LIMIT) {
        const double start = now();
        next = self->other ? step_on_peer(self, next) : step_on_scratch(self, next);
        backend.finish(self->queue);
        const double time = now() - start;

        result.held_at_end = held(self);
        extend(&result.all, time, result.held_at_end);
        if (++result.steps > FIRST_STEPS)
            extend(&result.repeating, time, result.held_at_end);
        else
            early_allocations = own_count(self).allocations;
        if (next == work->events + work->count)
            next = work->events;
    }
    result.allocations = own_count(self).allocations - early_allocations;
    result.left_cold = clean_up(self);
    return result;
}

outcome play_on_scratch(const script *work, const memory_kind *kind)
{
    return play_on_peer(work, kind, NULL);
}

outcome play_on_stack(const script *work, const memory_kind *kind)
{
    player self = prepare(work, kind);
    self.other = reserve_stack(kind, self.queue, work->aligned_peak);
    return play(&self);
}

outcome play_on_peer(const script *work, const memory_kind *kind, const peer *other)
{
    player self = prepare(work, kind);
    self.other = other;
    return play(&self);
}
