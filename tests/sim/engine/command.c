/* Builds the graph of commands, and takes it apart as the host synchronises. */
#include "engine.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    void *destination;
    const void *source;
    size_t size;
} copy_payload;

typedef struct {
    char *destination;
    size_t size, pattern_size;
    char pattern[];
} fill_payload;

static list all_commands;
static uint64_t submitted;

command *engine_command(command_type type, void (*run)(void *), size_t payload_size)
{
    command *made = engine_allocate(sizeof *made + payload_size);
    made->references = 1;
    made->type = type;
    made->run = run;
    made->payload_size = payload_size;
    list_append(&all_commands, &made->among_all);
    return made;
}

static void run_copy(void *payload)
{
    copy_payload *copy = payload;
    if (copy->size)
        memmove(copy->destination, copy->source, copy->size);
}

command *engine_copy_command(void *destination, const void *source, size_t size)
{
    command *made = engine_command(COMMAND_WORK, run_copy, sizeof(copy_payload));
    memcpy(made->payload, &(copy_payload){destination, source, size}, sizeof(copy_payload));
    return made;
}

static void run_fill(void *payload)
{
    fill_payload *fill = payload;
    if (fill->pattern_size == 1) {
        memset(fill->destination, fill->pattern[0], fill->size);
        return;
    }
    for (size_t offset = 0; offset < fill->size; offset += fill->pattern_size)
        memcpy(fill->destination + offset, fill->pattern, fill->pattern_size);
}

command *engine_fill_command(void *destination, size_t size, const void *pattern, size_t pattern_size)
{
    command *made = engine_command(COMMAND_WORK, run_fill, sizeof(fill_payload) + pattern_size);
    fill_payload *fill = (void *)made->payload;
    *fill = (fill_payload){destination, size, pattern_size};
    memcpy(fill->pattern, pattern, pattern_size);
    return made;
}

command *engine_clone(const command *original)
{
    command *copy = engine_command(original->type, original->run, original->payload_size);
    memcpy(copy->payload, original->payload, original->payload_size);
    copy->faulty = original->faulty;
    copy->use_count = original->use_count;
    if (copy->use_count)
        copy->uses = engine_allocate(copy->use_count * sizeof(use));
    for (size_t i = 0; i < copy->use_count; i++) {
        const use *model = &original->uses[i];
        copy->uses[i] = (use){.by = copy, .of = engine_pin(model->of), .tag = model->tag};
    }
    return copy;
}

void engine_take_planned_fault(command *victim)
{
    victim->faulty = engine.fail_next_command;
    engine.fail_next_command = false;
}

command *engine_hold(command *held)
{
    held->references++;
    return held;
}

static void free_links(command *of)
{
    while (of->dependencies) {
        edge *freed = of->dependencies;
        of->dependencies = freed->next_of_later;
        free(freed);
    }
    free(of->uses);
    of->uses = NULL;
    of->use_count = 0;
}

static void cut_links(command *of)
{
    for (edge *link = of->dependencies; link; link = link->next_of_later)
        engine_drop(link->earlier);
    for (size_t i = 0; i < of->use_count; i++) {
        engine_unlist_use(&of->uses[i]);
        engine_unpin(of->uses[i].of);
    }
    free_links(of);
}

void engine_drop(command *dropped)
{
    if (!dropped || --dropped->references)
        return;
    cut_links(dropped);
    list_remove(&all_commands, &dropped->among_all);
    free(dropped);
}

void engine_depend(command *later, command *earlier)
{
    if (!earlier)
        return;
    later->failed |= earlier->failed;
    if (earlier->retired)
        return;
    edge *link = engine_allocate(sizeof *link);
    *link = (edge){.earlier = engine_hold(earlier), .later = later, .next_of_later = later->dependencies};
    later->dependencies = link;
}

static void depend_on_queue(queue *target, command *added)
{
    if (!target->out_of_order)
        added->covers_queue = added->is_barrier = true;
    if (!added->covers_queue) {
        engine_depend(added, target->barrier);
        return;
    }
    for (list_node *node = target->base.untagged_uses.last; node; node = node->previous) {
        engine_depend(added, user_at(node));
        if (user_at(node)->covers_queue)
            break;
    }
}

void engine_submit(queue *target, command *added)
{
    engine_hold(added); /* until it is retired */
    added->serial = ++submitted;
    added->queue = target;
    depend_on_queue(target, added);
    if (added->is_barrier)
        target->barrier = added;
    target->pending += added->type == COMMAND_WORK;

    added->blockers = 1;
    for (edge *link = added->dependencies; link; link = link->next_of_later) {
        if (link->earlier->finished)
            continue;
        added->blockers++;
        link->next_of_earlier = link->earlier->waiters;
        link->earlier->waiters = link;
    }
    engine_use(added, &target->base, 0);
    engine_list_uses(added);
    if (!target->needs_flush)
        engine_flush(target);
}

static bool is_idle_marker(const command *candidate)
{
    if (!candidate || candidate->type != COMMAND_MARKER || !candidate->finished)
        return false;
    for (edge *link = candidate->dependencies; link; link = link->next_of_later)
        if (!link->earlier->retired)
            return false;
    return true;
}

void engine_flush(queue *target)
{
    list *commands = &target->base.untagged_uses;
    list_node *oldest = NULL;
    for (list_node *node = commands->last; node && !user_at(node)->flushed; node = node->previous)
        oldest = node;

    engine_pin(&target->base);
    for (list_node *node = oldest; node; node = node->next) {
        user_at(node)->flushed = true;
        engine_unblock(user_at(node));
    }
    /* Such markers order nothing, and would pile up in a program that never waits for them. */
    while (is_idle_marker(user_at(commands->first)))
        engine_retire(user_at(commands->first));
    engine_unpin(&target->base);
}

void engine_retire(command *last)
{
    if (last->retired)
        return;
    vector due = {0};
    last->retired = true;
    vector_push(&due, last);
    while (due.count) {
        command *next = due.items[--due.count];
        for (edge *link = next->dependencies; link; link = link->next_of_later) {
            if (!link->earlier->retired)
                vector_push(&due, link->earlier);
            link->earlier->retired = true;
        }
        if (next->queue->barrier == next)
            next->queue->barrier = NULL;
        next->queue = NULL;
        cut_links(next);
        engine_drop(next);
    }
    free(due.items);
}

void engine_retire_users(object *used)
{
    engine_pin(used);
    while (used->untagged_uses.last)
        engine_retire(user_at(used->untagged_uses.last));
    engine_unpin(used);
}

void engine_discard_commands(void)
{
    while (all_commands.last) {
        command *freed = CONTAINER_OF(all_commands.last, command, among_all);
        list_remove(&all_commands, &freed->among_all);
        free_links(freed);
        free(freed);
    }
}
