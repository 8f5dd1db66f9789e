#include "lifetimes.h"

#include "commands.h"
#include "kernels.h"
#include "quarantine.h"
#include "ranges.h"

cl_int invalid_handle_error(object_kind kind)
{
    static const cl_int errors[KIND_COUNT] = {
        [KIND_DEVICE] = CL_INVALID_DEVICE,       [KIND_CONTEXT] = CL_INVALID_CONTEXT,
        [KIND_QUEUE] = CL_INVALID_COMMAND_QUEUE, [KIND_MEM] = CL_INVALID_MEM_OBJECT,
        [KIND_SAMPLER] = CL_INVALID_SAMPLER,     [KIND_PROGRAM] = CL_INVALID_PROGRAM,
        [KIND_KERNEL] = CL_INVALID_KERNEL,       [KIND_EVENT] = CL_INVALID_EVENT,
    };
    return errors[kind] ? errors[kind] : CL_INVALID_VALUE;
}

static object *find_subject(const call *facts)
{
    return object_find(facts->uses[0].kind, call_subject(facts));
}

static void keep_sources(object *item, const call *facts)
{
    for (size_t i = 0; i < CALL_USES; i++)
        for (cl_uint j = 0; j < facts->uses[i].count; j++)
            object_keep(item, object_find(facts->uses[i].kind, handle_at(facts->uses[i], j)));
}

static void describe_mem(object *mem, const call *facts)
{
    bool over_host = facts->memory.flags & CL_MEM_USE_HOST_PTR;
    mem->release_can_wait = facts->memory.plain && !over_host;
    object *block = over_host ? ranges_find(facts->memory.host) : NULL;
    for (size_t i = 0; i < mem->kept.count && !block; i++)
        block = mem->kept.items[i]->svm;
    if (block) {
        mem->svm = object_pin(block);
        block->buffers++;
        block->last_buffer = mem->made;
    }
}

void lifetimes_create(visit *current, void *handle)
{
    const call *facts = current->facts;
    if (current->from_driver) {
        object_vouch(facts->makes, handle);
        return;
    }
    /* Asking again for the default device queue, or for a partition, may return the one that exists. */
    object *item = object_find(facts->makes, handle);
    if (item && !object_is_gone(item) && (item->kind == KIND_QUEUE || item->kind == KIND_DEVICE)) {
        object_retain(item, visit_site(current));
        return;
    }
    bool has_size = facts->makes == KIND_MEM || facts->makes == KIND_SVM;
    item = object_create(facts->makes, handle, has_size ? facts->memory.size : 0, visit_site(current));
    if (facts->effect == EFFECT_CLONE)
        kernels_copy(item, find_subject(facts));
    else if (facts->effect == EFFECT_LINK)
        object_keep(item, find_subject(facts));
    else if (item->kind != KIND_SVM)
        keep_sources(item, facts);

    if (item->kind == KIND_MEM)
        describe_mem(item, facts);
    else if (item->kind == KIND_SVM)
        ranges_add(item);
    else if (item->kind == KIND_QUEUE)
        commands_learn_order(item, handle);
    else if (item->kind == KIND_EVENT)
        history_add_gate(&item->commands);
}

void lifetimes_retain(visit *current)
{
    object *item = find_subject(current->facts);
    if (item && !object_is_gone(item))
        object_retain(item, visit_site(current));
}

bool lifetimes_release(visit *current)
{
    object *item = find_subject(current->facts);
    if (!item)
        return true;
    if (item->references == 0) {
        object_report(item, PROBLEM_DOUBLE_RELEASE, item->released, visit_site(current));
        current->status = invalid_handle_error(item->kind);
        return false;
    }
    if (item->references > 1) {
        object_release(item, 0);
        return true;
    }
    if (item->kind == KIND_CONTEXT)
        quarantine_evict_context(item->handle);
    bool held_back = item->release_can_wait && !item->keepers && quarantine_has_room(item, item->context);
    if (held_back)
        quarantine_add(item, item->context->handle);
    object_release(item, visit_site(current));
    return !held_back;
}

void lifetimes_undo_release(visit *current)
{
    object *item = find_subject(current->facts);
    if (item)
        object_undo_release(item);
}

static object_kind kind_of_answer(cl_uint what)
{
    switch (what) {
    case CL_DEVICE_PARENT_DEVICE:
    case CL_CONTEXT_DEVICES:
    case CL_QUEUE_DEVICE:
    case CL_PROGRAM_DEVICES:
        return KIND_DEVICE;
    case CL_QUEUE_CONTEXT:
    case CL_MEM_CONTEXT:
    case CL_SAMPLER_CONTEXT:
    case CL_PROGRAM_CONTEXT:
    case CL_KERNEL_CONTEXT:
    case CL_EVENT_CONTEXT:
        return KIND_CONTEXT;
    case CL_QUEUE_DEVICE_DEFAULT:
    case CL_EVENT_COMMAND_QUEUE:
        return KIND_QUEUE;
    case CL_MEM_ASSOCIATED_MEMOBJECT:
    case CL_IMAGE_BUFFER:
        return KIND_MEM;
    case CL_KERNEL_PROGRAM:
        return KIND_PROGRAM;
    default:
        return KIND_NONE;
    }
}

void lifetimes_learn_from_query(const call *facts)
{
    handle_list answer = {kind_of_answer(facts->query.what), (cl_uint)(facts->query.size / sizeof(void *)),
                          facts->query.value};
    for (cl_uint i = 0; answer.kind != KIND_NONE && answer.items && i < answer.count; i++)
        object_vouch(answer.kind, handle_at(answer, i));
}
