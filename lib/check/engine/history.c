#include "history.h"

#include "spares.h"

/* Beyond this many unordered commands, a queue's next ones share lanes. That can hide a fault, but cannot
 * invent one, and it bounds the cost of a call. */
enum {
    MOST_LANES = 128
};

struct lane {
    size_t pins;
    const void *queue; /* NULL for a gate */
    uint64_t last;
    uint64_t completed;
};

static bool is_complete(point at)
{
    return at.position <= at.lane->completed;
}

static lane *new_lane(const void *queue)
{
    lane *chain = spare_take(sizeof *chain);
    *chain = (lane){.queue = queue};
    return chain;
}

static void unpin(lane *chain)
{
    if (--chain->pins == 0)
        spare_give(chain, sizeof *chain);
}

static point *find_lane(const history *within, const lane *chain)
{
    for (size_t i = 0; i < within->count; i++)
        if (within->points[i].lane == chain)
            return &within->points[i];
    return NULL;
}

static inline void drop_complete(history *target)
{
    size_t kept = 0;
    for (size_t i = 0; i < target->count; i++) {
        if (is_complete(target->points[i]))
            unpin(target->points[i].lane);
        else
            target->points[kept++] = target->points[i];
    }
    target->count = kept;
}

static inline void merge(history *target, const point *added)
{
    point *known = find_lane(target, added->lane);
    if (!known) {
        target->points = spare_grow(target->points, target->count, &target->capacity, sizeof(point));
        target->points[target->count++] = *added;
        added->lane->pins++;
    } else if (known->position < added->position) {
        *known = *added;
    }
}

/* The commonest case: one queue's next command follows its last. */
static inline bool advance(history *target, const point *added)
{
    const bool is_next = target->count == 1 && target->points->lane == added->lane &&
                         target->points->position <= added->position;
    if (is_next)
        *target->points = *added;
    return is_next;
}

void history_add(history *target, const point *added)
{
    if (advance(target, added))
        return;
    merge(target, added);
    drop_complete(target);
}

void history_join(history *target, const history *source)
{
    if (source->count == 1 && advance(target, source->points))
        return;
    drop_complete(target);
    for (size_t i = 0; i < source->count; i++)
        if (!is_complete(source->points[i]))
            merge(target, &source->points[i]);
}

void history_clear(history *target)
{
    for (size_t i = 0; i < target->count; i++)
        unpin(target->points[i].lane);
    spare_give(target->points, target->capacity * sizeof(point));
    *target = (history){0};
}

static lane *choose_lane(const history *past, const void *queue, const history *queued)
{
    for (size_t i = 0; i < past->count; i++) {
        lane *chain = past->points[i].lane;
        if (chain->queue == queue && past->points[i].position == chain->last)
            return chain;
    }
    if (queued->count >= MOST_LANES)
        for (size_t i = queued->count; i-- > 0;)
            if (queued->points[i].lane->queue == queue)
                return queued->points[i].lane;
    return new_lane(queue);
}

const point *history_extend(history *past, const void *queue, const history *queued, site_id site)
{
    lane *chain = choose_lane(past, queue, queued);
    merge(past, &(point){chain, ++chain->last, site});
    return find_lane(past, chain);
}

void history_add_gate(history *target)
{
    lane *gate = new_lane(NULL);
    merge(target, &(point){gate, ++gate->last, 0});
}

bool history_has_closed_gate(const history *past)
{
    for (size_t i = 0; i < past->count; i++)
        if (!past->points[i].lane->queue && !is_complete(past->points[i]))
            return true;
    return false;
}

void history_complete(const history *past)
{
    for (size_t i = 0; i < past->count; i++)
        if (!is_complete(past->points[i]))
            past->points[i].lane->completed = past->points[i].position;
}

const point *history_outstanding(const history *commands, const history *past)
{
    for (size_t i = commands->count; i-- > 0;) {
        const point *command = &commands->points[i];
        const point *followed = past ? find_lane(past, command->lane) : NULL;
        if (!is_complete(*command) && (!followed || followed->position < command->position))
            return command;
    }
    return NULL;
}
