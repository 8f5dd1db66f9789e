#include "order.h"

#include "../engine/commands.h"
#include "../engine/record.h"
#include "driver.h"
#include "memory.h"

void order_learn(object *queue, cl_command_queue handle)
{
    cl_command_queue_properties properties = 0;
    driver.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    queue->out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
}

void order_follow_event(history *past, const void *event)
{
    commands_follow(past, object_find_alive(KIND_EVENT, event));
}

/* A replay that names no queue goes to the one that its command buffer was made for. */
static object *queue_of(const call *facts)
{
    if (facts->effect != EFFECT_REPLAY || call_subject(facts))
        return object_find_alive(KIND_QUEUE, call_subject(facts));
    const object *commands = object_find_alive(KIND_COMMAND_BUFFER, handle_at(facts->uses[1], 0));
    object *first = commands && commands->kept.count ? commands->kept.items[0] : NULL;
    return first && first->kind == KIND_QUEUE ? first : NULL;
}

static bool follows_whole_queue(const call *facts, const object *queue)
{
    bool is_fence = facts->effect == EFFECT_MARKER || facts->effect == EFFECT_BARRIER;
    return !queue->out_of_order || facts->effect == EFFECT_FINISH || (is_fence && facts->waits.count == 0);
}

static bool asks_for_status(const call *facts)
{
    return facts->effect == EFFECT_QUERY && facts->query.what == CL_EVENT_COMMAND_EXECUTION_STATUS &&
           facts->query.value;
}

void order_prepare(cl_visit *current)
{
    const call *facts = current->facts;
    for (cl_uint i = 0; i < facts->waits.count; i++)
        order_follow_event(&current->common.past, handle_at(facts->waits, i));
    if (facts->enqueues || facts->effect == EFFECT_FINISH) {
        const object *queue = queue_of(facts);
        if (!queue || follows_whole_queue(facts, queue))
            commands_follow(&current->common.past, queue);
        else
            history_join(&current->common.past, &queue->barriers);
    } else if (asks_for_status(facts)) {
        order_follow_event(&current->common.past, call_subject(facts));
    } else if (facts->effect == EFFECT_SET_STATUS) {
        const object *event = object_find_alive(KIND_EVENT, call_subject(facts));
        if (event)
            history_join(&current->common.past, &event->commands);
    }
}

static void add_event(cl_visit *current, object *queue)
{
    if (current->common.from_driver) {
        object_vouch(KIND_EVENT, *current->facts->event);
        return;
    }
    object *event = object_create(KIND_EVENT, *current->facts->event, 0, site_of(current));
    history_join(&event->commands, &current->common.past);
    if (queue)
        object_keep(event, queue->context);
}

/* A buffer that a command buffer does not retain must outlive the replay, as a block must. */
static void note_replay(visit *current, object *queue)
{
    const point *replay = commands_add_point(current, queue);
    for (size_t i = 0; i < current->reached.count; i++)
        if (current->reached.items[i]->kind == KIND_MEM && !current->reached.items[i]->keepers)
            history_add(&current->reached.items[i]->commands, replay);
}

static void add_command(cl_visit *current)
{
    const call *facts = current->facts;
    object *queue = queue_of(facts);
    if (queue) {
        const point *command = commands_add(&current->common, queue);
        if (shared_blocks.count && (facts->effect == EFFECT_LAUNCH || facts->effect == EFFECT_REPLAY))
            history_add(&launches_beside_blocks,
                        command ? command : commands_add_point(&current->common, queue));
        if (facts->effect == EFFECT_REPLAY)
            note_replay(&current->common, queue);
        if (facts->effect == EFFECT_BARRIER)
            history_join(&queue->barriers, &current->common.past);
    } else if (current->common.reached.count) {
        record_unfollowed_user(current->common.origin.call_name);
    }
    if (facts->event && *facts->event)
        add_event(current, queue);
}

static bool has_waited(const call *facts)
{
    if (asks_for_status(facts)) {
        cl_int status;
        memcpy(&status, facts->query.value, sizeof status);
        return status <= CL_COMPLETE;
    }
    return facts->blocks || facts->effect == EFFECT_FINISH || facts->effect == EFFECT_WAIT ||
           facts->effect == EFFECT_SET_STATUS;
}

void order_commit(cl_visit *current)
{
    const call *facts = current->facts;
    if (facts->enqueues)
        add_command(current);
    if (has_waited(facts))
        history_complete(&current->common.past);
    object *queue =
        facts->effect == EFFECT_SET_ORDER ? object_find_alive(KIND_QUEUE, call_subject(facts)) : NULL;
    if (queue) {
        history_join(&queue->barriers, &queue->commands);
        order_learn(queue, call_subject(facts));
    }
}
