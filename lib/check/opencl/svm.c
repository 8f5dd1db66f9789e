#include "svm.h"

#include "../engine/commands.h"
#include "memory.h"

static object *freed_block(const call *facts, cl_uint position)
{
    const void *pointer = handle_at(facts->pointers[0], position);
    object *block = ranges_find(&shared_blocks, pointer);
    if (block)
        return block->handle == pointer ? block : NULL;
    block = object_find(KIND_SVM, pointer);
    return block ? block : object_find(KIND_USM, pointer);
}

void svm_check_free(cl_visit *current)
{
    const call *facts = current->facts;
    /* A callback may be given any pointer, and do with it what it likes. */
    for (cl_uint i = 0; !facts->frees_by_callback && i < facts->pointers[0].count; i++) {
        const object *block = freed_block(facts, i);
        if (block && object_is_gone(block)) {
            visit_report(&current->common, block, PROBLEM_DOUBLE_RELEASE, block->released);
            current->status = CL_INVALID_VALUE;
        }
    }
}

static bool report_early_free(cl_visit *current, const object *block)
{
    const bool is_early = commands_report_early_free(&current->common, block);
    return (!current->facts->enqueues && commands_report_live_view(&current->common, block)) || is_early;
}

/* With a context, the block goes into quarantine. */
static void give_back(cl_visit *current, object *block, const object *context)
{
    if (context)
        memory_hold_back(block, context);
    else
        ranges_remove(&shared_blocks, block);
    object_release(block, site_of(current));
}

static bool free_now(cl_visit *current)
{
    object *block = freed_block(current->facts, 0);
    if (!block)
        return true;
    const object *context = object_find(KIND_CONTEXT, call_subject(current->facts));
    if (current->facts->blocks)
        history_join(&current->common.past, &block->commands);
    const bool early = report_early_free(current, block);
    /* Holding it back could hide the crash of a kernel that follows a pointer into it. */
    const bool may_hold = memory_has_room(block, context) && !block->has_escaped &&
                          !history_outstanding(&launches_beside_blocks, NULL);
    const bool held_back = context && !current->facts->blocks && (early || may_hold);
    give_back(current, block, held_back ? context : NULL);
    return !held_back;
}

static bool free_as_command(cl_visit *current)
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
            visit_report(&current->common, block, PROBLEM_DOUBLE_RELEASE, block->released);
        } else if (block) {
            if (current->became_marker)
                history_join(&block->commands, &current->common.past);
            give_back(current, block, current->became_marker ? context : NULL);
        }
    }
    return !current->became_marker;
}

/* The callback runs behind all that the command follows, so its clSVMFree needs no other wait. */
static void hand_to_callback(const cl_visit *current)
{
    for (cl_uint i = 0; i < current->facts->pointers[0].count; i++) {
        object *block = freed_block(current->facts, i);
        if (block && !object_is_gone(block) && !commands_unawaited(&current->common, block))
            history_clear(&block->commands);
    }
}

bool svm_free(cl_visit *current)
{
    if (!current->facts->frees_by_callback)
        return current->facts->enqueues ? free_as_command(current) : free_now(current);
    hand_to_callback(current);
    return true;
}

void svm_undo_free(const cl_visit *current)
{
    /* The quarantine has taken over the blocks of a marker. */
    if (current->facts->frees_by_callback || current->became_marker)
        return;
    for (cl_uint i = 0; i < current->facts->pointers[0].count; i++) {
        object *block = freed_block(current->facts, i);
        if (block && object_is_gone(block)) {
            object_undo_release(block);
            ranges_add(&shared_blocks, block);
        }
    }
}
