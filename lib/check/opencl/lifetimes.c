#include "lifetimes.h"

#include "../engine/commands.h"
#include "../engine/escapes.h"
#include "../engine/record.h"
#include "kernels.h"
#include "memory.h"
#include "order.h"

enum {
    INVALID_COMMAND_BUFFER = -1138
};

cl_int invalid_handle_error(object_kind kind)
{
    static const cl_int errors[KIND_COUNT] = {
        [KIND_DEVICE] = CL_INVALID_DEVICE,
        [KIND_CONTEXT] = CL_INVALID_CONTEXT,
        [KIND_QUEUE] = CL_INVALID_COMMAND_QUEUE,
        [KIND_MEM] = CL_INVALID_MEM_OBJECT,
        [KIND_SAMPLER] = CL_INVALID_SAMPLER,
        [KIND_PROGRAM] = CL_INVALID_PROGRAM,
        [KIND_KERNEL] = CL_INVALID_KERNEL,
        [KIND_EVENT] = CL_INVALID_EVENT,
        [KIND_COMMAND_BUFFER] = INVALID_COMMAND_BUFFER,
    };
    return errors[kind] ? errors[kind] : CL_INVALID_VALUE;
}

static void keep_sources(object *item, const call *facts)
{
    for (size_t i = 0; i < CALL_USES; i++)
        for (cl_uint j = 0; j < facts->uses[i].count; j++)
            if (facts->uses[i].kind != KIND_COMMAND_BUFFER)
                object_keep(item, object_find(facts->uses[i].kind, handle_at(facts->uses[i], j)));
}

static void describe_mem(object *mem, const call *facts)
{
    bool over_host = facts->memory.flags & CL_MEM_USE_HOST_PTR;
    mem->can_be_held_back = facts->memory.plain && !over_host;
    escapes_in_copy(&shared_blocks, facts->memory.host, facts->memory.size, facts->name);
    object *under = over_host ? memory_at(facts->memory.host) : NULL;
    for (size_t i = 0; i < mem->kept.count; i++)
        if (mem->kept.items[i]->kind == KIND_MEM)
            under = mem->kept.items[i];
    object_set_under(mem, under);
}

void lifetimes_create(cl_visit *current, void *handle)
{
    const call *facts = current->facts;
    if (current->common.from_driver) {
        object_vouch(facts->makes, handle);
        return;
    }
    /* Asking again for the default device queue, or for a partition, may return the one that exists. */
    object *item = object_find_alive(facts->makes, handle);
    if (item && (item->kind == KIND_QUEUE || item->kind == KIND_DEVICE)) {
        object_retain(item, site_of(current));
        return;
    }
    const bool is_block = facts->makes == KIND_SVM || facts->makes == KIND_USM;
    const bool has_size = is_block || facts->makes == KIND_MEM;
    item = object_create(facts->makes, handle, has_size ? facts->memory.size : 0, site_of(current));
    if (facts->effect == EFFECT_CLONE)
        kernels_copy(item, find_subject(facts));
    else if (facts->effect == EFFECT_LINK)
        object_keep(item, find_subject(facts));
    else if (!is_block)
        keep_sources(item, facts);

    item->needs_wait = is_block;
    if (item->kind == KIND_MEM)
        describe_mem(item, facts);
    else if (is_block)
        ranges_add(&shared_blocks, item);
    else if (item->kind == KIND_QUEUE)
        order_learn(item, handle);
    else if (item->kind == KIND_EVENT)
        history_add_gate(&item->commands);
}

void lifetimes_record(cl_visit *current)
{
    object *commands = object_find_alive(KIND_COMMAND_BUFFER, call_subject(current->facts));
    if (!commands) {
        record_unfollowed_user(current->common.origin.call_name);
        return;
    }
    visit_record(&current->common, commands);
    /* It retains what its calls name, and not a kernel's arguments. */
    keep_sources(commands, current->facts);
}

void lifetimes_retain(cl_visit *current)
{
    object *item = find_subject(current->facts);
    if (item && !object_is_gone(item))
        object_retain(item, site_of(current));
}

bool lifetimes_release(cl_visit *current)
{
    object *item = find_subject(current->facts);
    if (!item)
        return true;
    if (item->references == 0) {
        visit_report(&current->common, item, PROBLEM_DOUBLE_RELEASE, item->released);
        current->status = invalid_handle_error(item->kind);
        return false;
    }
    if (item->references > 1) {
        object_release(item, 0);
        return true;
    }
    if (item->kind == KIND_CONTEXT)
        quarantine_evict(&opencl_quarantine, item->handle);
    /* Only a replay counts among a buffer's commands: the others keep it alive. */
    const bool is_early =
        item->kind == KIND_MEM && !item->keepers && commands_report_early_free(&current->common, item);
    const bool held_back = item->can_be_held_back && !item->keepers &&
                           ((is_early && item->context) || memory_has_room(item, item->context));
    if (held_back)
        memory_hold_back(item, item->context);
    object_release(item, site_of(current));
    return !held_back;
}

void lifetimes_undo_release(cl_visit *current)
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
