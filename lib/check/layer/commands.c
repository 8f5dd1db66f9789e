#include "commands.h"

#include "state.h"
#include "svm.h"

/* Stands in for the past of a queue or event that the layer did not see made: it may follow anything. */
static history every_command;

void commands_learn_order(object *queue, cl_command_queue handle)
{
    cl_command_queue_properties properties = 0;
    driver.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    queue->out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
}

static object *find_alive(object_kind kind, const void *handle)
{
    object *item = object_find(kind, handle);
    return item && !object_is_gone(item) ? item : NULL;
}

void commands_follow_event(history *past, const void *event)
{
    const object *known = find_alive(KIND_EVENT, event);
    history_join(past, known ? &known->commands : &every_command);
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

void commands_prepare(visit *current)
{
    const call *facts = current->facts;
    for (cl_uint i = 0; i < facts->waits.count; i++)
        commands_follow_event(&current->past, handle_at(facts->waits, i));
    if (facts->enqueues || facts->effect == EFFECT_FINISH) {
        const object *queue = find_alive(KIND_QUEUE, call_subject(facts));
        if (!queue)
            history_join(&current->past, &every_command);
        else
            history_join(&current->past,
                         follows_whole_queue(facts, queue) ? &queue->commands : &queue->barriers);
    } else if (asks_for_status(facts)) {
        commands_follow_event(&current->past, call_subject(facts));
    } else if (facts->effect == EFFECT_SET_STATUS) {
        const object *event = find_alive(KIND_EVENT, call_subject(facts));
        if (event)
            history_join(&current->past, &event->commands);
    }
}

static void note_use(visit *current, object *block)
{
    object *queue = find_alive(KIND_QUEUE, call_subject(current->facts));
    if (!queue || object_is_gone(block))
        return;
    if (!current->command.lane) {
        current->command = history_extend(&current->past, queue, &queue->commands, visit_site(current));
        history_add(&every_command, current->command);
    }
    history_add(&block->commands, current->command);
}

static void add_event(visit *current, object *queue)
{
    if (current->from_driver) {
        object_vouch(KIND_EVENT, *current->facts->event);
        return;
    }
    object *event = object_create(KIND_EVENT, *current->facts->event, 0, visit_site(current));
    history_join(&event->commands, &current->past);
    if (queue)
        object_keep(event, queue->context);
}

static void add_command(visit *current)
{
    const call *facts = current->facts;
    if (current->uses_svm)
        svm_for_each_use(current, note_use);
    object *queue = find_alive(KIND_QUEUE, call_subject(facts));
    if (queue) {
        history_join(&queue->commands, &current->past);
        if (facts->effect == EFFECT_BARRIER)
            history_join(&queue->barriers, &current->past);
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

void commands_commit(visit *current)
{
    const call *facts = current->facts;
    if (facts->enqueues)
        add_command(current);
    if (has_waited(facts))
        history_complete(&current->past);
    object *queue = facts->effect == EFFECT_SET_ORDER ? find_alive(KIND_QUEUE, call_subject(facts)) : NULL;
    if (queue) {
        history_join(&queue->barriers, &queue->commands);
        commands_learn_order(queue, call_subject(facts));
    }
}

void commands_disown(void)
{
    history_clear(&every_command);
}
