#include "releases.h"

#include "../engine/commands.h"
#include "addresses.h"
#include "details.h"
#include "graphs.h"
#include "runtime.h"

enum {
    ROCM_7 = 70000000
};

/* Whether an eviction has made the wait that this thread's free is owed. */
static _Thread_local bool has_waited;

static void free_device_block(const held_memory *memory)
{
    has_waited = runtime.hipFree(memory->handle) == hipSuccess;
}

/* From ROCm 7 on, this one does not wait. */
static void free_ordered_block(const held_memory *memory)
{
    runtime.hipFree(memory->handle);
}

static void free_pinned_block(const held_memory *memory)
{
    runtime.hipHostFree(memory->handle);
}

static void unload_module(const held_memory *memory)
{
    runtime.hipModuleUnload(memory->handle);
}

/* Each device has its own quarantine, since an eviction waits for the device, as the program's free does. */
static void hold_back(hip_visit *current, object *item)
{
    held_memory memory = {unload_module, handle_of(item), NULL, item->size};
    if (item->kind == KIND_PINNED_BLOCK)
        memory.release = free_pinned_block;
    else if (item->kind == KIND_DEVICE_BLOCK)
        memory.release = item->needs_wait ? free_ordered_block : free_device_block;
    has_waited = false;
    quarantine_add(&details_of(item->context)->held_frees, item, memory);
    current->is_held_back = true;
}

static bool free_waits_for(const object *block)
{
    int version = 0;
    return !block->needs_wait || (runtime.hipRuntimeGetVersion(&version) == hipSuccess && version < ROCM_7);
}

/* Whether it is to be held back. Stream-ordered memory is only if it goes early: its pool keeps it known. */
static bool judge_free(hip_visit *current, object *block)
{
    const hip_call *facts = current->facts;
    /* hipFreeAsync of other memory is a hipFree. */
    if (facts->enqueues && !block->needs_wait)
        return false;
    current->waits = !facts->enqueues && free_waits_for(block);
    if (current->waits)
        commands_follow(&current->common.past, block->context);
    return commands_report_early_free(&current->common, block) ||
           (!block->needs_wait && block->kind == facts->kind && !block->has_escaped &&
            quarantine_has_room(block->size));
}

static object *find_block(hip_place place)
{
    object *block = addresses_find(place);
    return block && is_hip_block(block->kind) && block->handle == place.pointer ? block : NULL;
}

bool releases_begin(hip_visit *current)
{
    const hip_call *facts = current->facts;
    const bool frees = facts->effect == HIP_FREE;
    object *item = frees ? find_block(facts->places[0]) : find_named(facts, 0);
    if (!item)
        return true;
    if (!item->references) {
        visit_report(&current->common, item, PROBLEM_DOUBLE_RELEASE, item->released);
        current->common.stale = item->kind;
        return false;
    }
    /* It is the graph's to free from now on. */
    if (current->common.is_recorded) {
        ranges_remove(&hip_addresses, item);
        object_forget(item);
        return true;
    }
    const bool holds = frees
                           ? judge_free(current, item)
                           : item->kind == KIND_MODULE && commands_report_early_free(&current->common, item);
    if (holds && !graphs_may_capture())
        hold_back(current, item);
    current->released = object_pin(item);
    object_add_keeper(item);
    object_release(item, visit_site(&current->common));
    return true;
}

void releases_end(hip_visit *current, bool succeeded)
{
    object *item = current->released;
    if (!item)
        return;
    if (!succeeded)
        object_retain(item, 0);
    else if (item->kind == KIND_REGISTRATION)
        ranges_remove(&hip_addresses, item);
    else if (current->facts->effect == HIP_FREE)
        addresses_note_free(item);
    object_drop_keeper(item);
    object_unpin(item);
}

hipError_t releases_wait_for(int ordinal)
{
    if (has_waited)
        return hipSuccess;
    thread_state before = runtime_enter(ordinal);
    const hipError_t status = runtime.hipDeviceSynchronize();
    /* Its failure is the free's. */
    before.had_error = true;
    runtime_leave(before);
    return status;
}
