#include "commands.h"

#include "state.h"

static history every_command;
_Thread_local unsigned destructor_depth;

IN_FORKED_CHILD(disown_commands)
{
    every_command = (history){0};
}

void commands_follow(history *past, const object *known)
{
    history_join(past, known ? &known->commands : &every_command);
}

static const point *new_point(visit *current, const object *queue)
{
    const point *command = history_extend(&current->past, queue, &queue->commands, visit_site(current));
    history_add(&every_command, command);
    return command;
}

const point *commands_add(visit *current, object *queue)
{
    const point *command = NULL;
    for (size_t i = 0; i < current->reached.count; i++) {
        object *item = current->reached.items[i];
        if (!object_needs_wait(item, current->device) || object_is_gone(item))
            continue;
        if (!command)
            command = new_point(current, queue);
        history_add(&item->commands, command);
    }
    history_join(&queue->commands, &current->past);
    return command;
}

const point *commands_add_point(visit *current, object *queue)
{
    const point *command = new_point(current, queue);
    history_add(&queue->commands, command);
    return command;
}

const point *commands_unawaited(const visit *current, const object *item)
{
    /* The host may yet wait, and only then set the user event that holds this free back. */
    if (history_has_closed_gate(&current->past) || destructor_depth)
        return NULL;
    return history_outstanding(&item->commands, &current->past);
}

bool commands_report_early_free(visit *current, const object *item)
{
    const point *command = commands_unawaited(current, item);
    if (command)
        visit_report(current, item, PROBLEM_FREE_WITHOUT_WAIT, command->site);
    return command != NULL;
}

bool commands_report_live_view(visit *current, const object *item)
{
    if (item->views)
        visit_report(current, item,
                     item->is_registered ? PROBLEM_FREE_WHILE_REGISTERED : PROBLEM_FREE_UNDER_BUFFER,
                     item->last_view);
    return item->views > 0;
}
