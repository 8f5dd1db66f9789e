#include "svm.h"

#include "quarantine.h"
#include "ranges.h"

static void visit_block_of(visit *current, object *item, void (*action)(visit *, object *))
{
    object *block = item && item->kind != KIND_SVM ? item->svm : item;
    if (block)
        action(current, block);
}

void svm_for_each_use(visit *current, void (*action)(visit *, object *))
{
    const call *facts = current->facts;
    for (size_t i = 0; i < CALL_POINTERS; i++)
        for (cl_uint j = 0; j < facts->pointers[i].count; j++)
            visit_block_of(current, ranges_find(handle_at(facts->pointers[i], j)), action);
    if (!facts->enqueues)
        return;
    for (size_t i = 0; i < CALL_USES; i++)
        for (cl_uint j = 0; facts->uses[i].kind == KIND_MEM && j < facts->uses[i].count; j++)
            visit_block_of(current, object_find(KIND_MEM, handle_at(facts->uses[i], j)), action);
    const object *kernel =
        facts->effect == EFFECT_LAUNCH ? object_find(KIND_KERNEL, handle_at(facts->uses[1], 0)) : NULL;
    for (size_t i = 0; kernel && i < kernel->arguments.count; i++)
        visit_block_of(current, kernel->arguments.items[i], action);
    for (size_t i = 0; kernel && i < kernel->indirect.count; i++)
        visit_block_of(current, kernel->indirect.items[i], action);
}

static object *freed_block(const call *facts, cl_uint position)
{
    return object_find(KIND_SVM, handle_at(facts->pointers[0], position));
}

void svm_check_free(visit *current)
{
    const call *facts = current->facts;
    /* A callback may be given any pointer, and do with it what it likes. */
    for (cl_uint i = 0; !facts->frees_by_callback && i < facts->pointers[0].count; i++) {
        const object *block = freed_block(facts, i);
        if (block && object_is_gone(block)) {
            object_report(block, PROBLEM_DOUBLE_RELEASE, block->released, visit_site(current));
            current->status = CL_INVALID_VALUE;
        }
    }
}

static const point *unawaited_command(const visit *current, const object *block)
{
    /* The host may yet wait, and only then set the user event that holds this free back. */
    if (history_has_closed_gate(&current->past))
        return NULL;
    return history_outstanding(&block->commands, &current->past);
}

static bool report_early_free(visit *current, const object *block)
{
    const point *command = unawaited_command(current, block);
    if (command)
        object_report(block, PROBLEM_FREE_WITHOUT_WAIT, command->site, visit_site(current));
    bool under_buffer = block->buffers && !current->facts->enqueues;
    if (under_buffer)
        object_report(block, PROBLEM_FREE_UNDER_BUFFER, block->last_buffer, visit_site(current));
    return command || under_buffer;
}

/* With a context, the block goes into quarantine. */
static void give_back(visit *current, object *block, const object *context)
{
    if (context)
        quarantine_add(block, context->handle);
    else
        ranges_remove(block);
    object_release(block, visit_site(current));
}

static bool free_now(visit *current)
{
    object *block = freed_block(current->facts, 0);
    if (!block)
        return true;
    const object *context = object_find(KIND_CONTEXT, call_subject(current->facts));
    bool early = report_early_free(current, block);
    bool held_back = context && (early || quarantine_has_room(block, context));
    give_back(current, block, held_back ? context : NULL);
    return !held_back;
}

static bool free_as_command(visit *current)
{
    const call *facts = current->facts;
    const object *queue = object_find(KIND_QUEUE, call_subject(facts));
    const object *context = queue ? queue->context : NULL;
    bool early = false;
    for (cl_uint i = 0; i < facts->pointers[0].count; i++)
        if (freed_block(facts, i))
            early |= report_early_free(current, freed_block(facts, i));
    /* The program still gets its event, and the quarantine frees the blocks when that is safe. */
    current->became_marker = early && context;
    for (cl_uint i = 0; i < facts->pointers[0].count; i++) {
        object *block = freed_block(facts, i);
        if (block && object_is_gone(block)) {
            object_report(block, PROBLEM_DOUBLE_RELEASE, block->released, visit_site(current));
        } else if (block) {
            if (current->became_marker)
                history_join(&block->commands, &current->past);
            give_back(current, block, current->became_marker ? context : NULL);
        }
    }
    return !current->became_marker;
}

/* The callback runs behind all that the command follows, so its clSVMFree needs no other wait. */
static void hand_to_callback(const visit *current)
{
    for (cl_uint i = 0; i < current->facts->pointers[0].count; i++) {
        object *block = freed_block(current->facts, i);
        if (block && !object_is_gone(block) && !unawaited_command(current, block))
            history_clear(&block->commands);
    }
}

bool svm_free(visit *current)
{
    if (!current->facts->frees_by_callback)
        return current->facts->enqueues ? free_as_command(current) : free_now(current);
    hand_to_callback(current);
    return true;
}

void svm_undo_free(const visit *current)
{
    /* The quarantine has taken over the blocks of a marker. */
    if (current->facts->frees_by_callback || current->became_marker)
        return;
    for (cl_uint i = 0; i < current->facts->pointers[0].count; i++) {
        object *block = freed_block(current->facts, i);
        if (block && object_is_gone(block)) {
            object_undo_release(block);
            ranges_add(block);
        }
    }
}
