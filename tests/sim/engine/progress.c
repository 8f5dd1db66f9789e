/* Decides when commands run. */
#include "engine.h"

#include <stdlib.h>

enum {
    POLLS_TO_FINISH = 256
};

static vector ready; /* work with nothing left in its way */
static uint64_t visits;

uint64_t engine_new_visit(void)
{
    return ++visits;
}

static bool on_lost_device(const command *candidate)
{
    return candidate->queue && engine.devices[candidate->queue->base.device].lost;
}

void engine_discard_ready(void)
{
    free(ready.items);
    ready = (vector){0};
}

static void remove_from_ready(command *removed)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `removed` is among them */
    command *moved = ready.items[--ready.count];
    moved->ready_position = removed->ready_position;
    ready.items[moved->ready_position] = moved;
    if (!ready.count)
        engine_discard_ready();
}

static void remove_blocker(command *blocked, vector *due_markers)
{
    if (--blocked->blockers)
        return;
    if (blocked->type == COMMAND_WORK) {
        blocked->ready_position = ready.count;
        vector_push(&ready, blocked);
    } else if (!on_lost_device(blocked)) {
        vector_push(due_markers, blocked);
    }
}

static void finish_one(command *done, vector *due_markers)
{
    done->finished = true;
    for (size_t i = 0; i < done->use_count; i++) {
        done->uses[i].of->unfinished--;
        engine_dispose_if_idle(done->uses[i].of);
    }
    for (edge *link = done->waiters; link; link = link->next_of_earlier) {
        link->later->failed |= done->failed;
        remove_blocker(link->later, due_markers);
    }
    done->waiters = NULL;
}

static void finish_markers(vector *due)
{
    while (due->count)
        finish_one(due->items[--due->count], due);
    free(due->items);
}

static void finish(command *done)
{
    vector due_markers = {0};
    finish_one(done, &due_markers);
    finish_markers(&due_markers);
}

void engine_unblock(command *blocked)
{
    vector due_markers = {0};
    remove_blocker(blocked, &due_markers);
    finish_markers(&due_markers);
}

void engine_open_gate(command *gate, bool failed)
{
    gate->failed = failed;
    gate->retired = true;
    finish(gate);
}

static void run(command *work)
{
    remove_from_ready(work);
    if (on_lost_device(work))
        return;
    work->failed |= work->faulty;
    if (work->faulty && work->queue->faults_are_sticky)
        engine.devices[work->queue->base.device].hip_faulted = true;
    if (work->run && !work->failed)
        work->run(work->payload);
    work->queue->pending--;
    finish(work);
}

static run_result check_can_finish(const command *needed, bool is_wait)
{
    if (on_lost_device(needed))
        return RUN_DEVICE_LOST;
    if (!is_wait)
        return needed->type == COMMAND_GATE || !needed->flushed ? RUN_WOULD_HANG : RUN_FINISHED;
    if (needed->type == COMMAND_GATE)
        engine_violation("the wait would hang: it needs a user event that is not set");
    else if (!needed->flushed)
        engine_violation("the wait would hang: it needs an unflushed command of queue %p",
                         handle_of(&needed->queue->base));
    else
        return RUN_FINISHED;
    return RUN_WOULD_HANG;
}

static int by_serial(const void *left, const void *right)
{
    const command *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static run_result run_through(command *last, bool is_wait)
{
    if (last->finished)
        return RUN_FINISHED;
    uint64_t visit = engine_new_visit();
    run_result result = RUN_FINISHED;
    vector needed = {0};
    vector_push(&needed, last);
    for (size_t i = 0; i < needed.count && result == RUN_FINISHED; i++) {
        command *next = needed.items[i];
        result = check_can_finish(next, is_wait);
        for (edge *link = next->dependencies; link; link = link->next_of_later) {
            if (!link->earlier->finished && link->earlier->visit != visit)
                vector_push(&needed, link->earlier);
            link->earlier->visit = visit;
        }
    }
    if (result == RUN_FINISHED) {
        qsort(needed.items, needed.count, sizeof *needed.items, by_serial);
        for (size_t i = 0; i < needed.count; i++)
            if (!((command *)needed.items[i])->finished)
                run(needed.items[i]);
    }
    free(needed.items);
    return result;
}

run_result engine_run_through(command *last)
{
    return run_through(last, true);
}

void engine_note_poll(command *polled)
{
    polled->polls = polled->poll_round == engine.poll_round ? polled->polls : 0;
    polled->poll_round = engine.poll_round;
    if (++polled->polls % POLLS_TO_FINISH == 0)
        run_through(polled, false);
}

run_result engine_run_users(object *used)
{
    run_result result = RUN_FINISHED;
    for (list_node *node = used->untagged_uses.last; node && result == RUN_FINISHED; node = node->previous)
        result = engine_run_through(user_at(node));
    return result;
}

static size_t random_below(size_t limit)
{
    engine.random ^= engine.random << 13;
    engine.random ^= engine.random >> 7;
    engine.random ^= engine.random << 17;
    return (size_t)(engine.random >> 16) % limit;
}

void engine_run_some(void)
{
    if (!engine.random || !ready.count || random_below(2))
        return;
    for (size_t budget = 1 + random_below(4); budget && ready.count; budget--)
        run(ready.items[random_below(ready.count)]);
}

void engine_run_all(void)
{
    while (ready.count)
        run(ready.items[engine.random ? random_below(ready.count) : 0]);
}
