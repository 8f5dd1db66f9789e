#include "passage.h"

#include "../engine/escapes.h"
#include "../engine/record.h"
#include "../engine/scratch.h"
#include "../engine/state.h"
#include "callbacks.h"
#include "driver.h"
#include "kernels.h"
#include "lifetimes.h"
#include "mappings.h"
#include "memory.h"
#include "order.h"
#include "svm.h"

static bool is_command(const call *facts)
{
    return facts->enqueues || facts->records;
}

static void check_handles(cl_visit *current)
{
    const call *facts = current->facts;
    for (size_t i = 0; i < CALL_USES; i++) {
        for (cl_uint j = 0; j < facts->uses[i].count; j++) {
            object *item = object_find(facts->uses[i].kind, handle_at(facts->uses[i], j));
            if (facts->uses[i].kind == KIND_MEM && is_command(facts))
                visit_reach(&current->common, item);
            else
                visit_use(&current->common, item);
        }
    }
    for (cl_uint i = 0; i < facts->waits.count; i++)
        visit_use(&current->common, object_find(KIND_EVENT, handle_at(facts->waits, i)));
}

static void check_pointers(cl_visit *current)
{
    const call *facts = current->facts;
    const bool outlasts_call = !facts->blocks && !current->common.from_driver;
    for (size_t i = 0; i < CALL_POINTERS; i++) {
        for (cl_uint j = 0; j < facts->pointers[i].count; j++) {
            const void *pointer = handle_at(facts->pointers[i], j);
            if (!is_command(facts))
                visit_use(&current->common, ranges_find(&shared_blocks, pointer));
            else
                visit_reach(&current->common,
                            outlasts_call ? memory_at(pointer) : ranges_find(&shared_blocks, pointer));
        }
    }
}

static void check_replay(cl_visit *current)
{
    const object *commands = object_find(KIND_COMMAND_BUFFER, handle_at(current->facts->uses[1], 0));
    if (!commands)
        record_unfollowed_user(current->common.origin.call_name);
    visit_replay(&current->common, commands);
}

static bool are_never_ordered(void *queue, void *home)
{
    (void)queue;
    (void)home;
    return false;
}

static void check_uses(cl_visit *current)
{
    const call *facts = current->facts;
    check_handles(current);
    if (facts->effect == EFFECT_FREE_SVM)
        svm_check_free(current);
    else
        check_pointers(current);
    kernels_check(current);
    if (facts->effect == EFFECT_REPLAY)
        check_replay(current);
    if (facts->uses_unseen)
        record_unfollowed_user(current->common.origin.call_name);

    const object_kind stale = current->common.stale;
    if (stale)
        current->status =
            stale == KIND_EVENT && facts->enqueues ? CL_INVALID_EVENT_WAIT_LIST : invalid_handle_error(stale);
    else if (current->common.reached.count)
        scratch_check(&current->common, call_subject(facts),
                      facts->records || facts->effect == EFFECT_REPLAY ? NULL : are_never_ordered);
}

/* Whatever is given back is recorded first: once the driver has it, another thread may get the address. */
static bool before_call(cl_visit *current)
{
    const call *facts = current->facts;
    if (facts->effect == EFFECT_RELEASE) {
        current->done_unless_it_fails = true;
        return lifetimes_release(current);
    }
    check_uses(current);
    if (current->status != CL_SUCCESS)
        return false;
    if (facts->effect == EFFECT_UNMAP && !mappings_check_unmap(current))
        return false;
    order_prepare(current);
    switch (facts->effect) {
    case EFFECT_FREE_SVM:
        if (facts->frees_by_callback)
            callbacks_wrap(current);
        return svm_free(current);
    case EFFECT_RUN_NATIVE:
        /* The function may free what it follows, and has no data of the checker's to say when it runs. */
        if (!history_has_closed_gate(&current->common.past))
            history_complete(&current->common.past);
        return true;
    case EFFECT_WRITE:
        escapes_in_copy(&shared_blocks, handle_at(facts->pointers[0], 0), facts->source_size, facts->name);
        return true;
    case EFFECT_CREATE_MANY:
        if (!*facts->created.count)
            *facts->created.count = &current->created;
        return true;
    case EFFECT_QUERY:
        if (facts->query.what == CL_CONTEXT_REFERENCE_COUNT)
            quarantine_evict(&opencl_quarantine, call_subject(facts));
        return true;
    case EFFECT_BUILD:
    case EFFECT_LINK:
    case EFFECT_WATCH_EVENT:
    case EFFECT_WATCH_MEM:
    case EFFECT_WATCH_CONTEXT:
        callbacks_wrap(current);
        return true;
    case EFFECT_SET_ARG:
    case EFFECT_SET_SVM_ARG:
        /* A large value is read only once the driver has accepted its size. */
        current->done_unless_it_fails = facts->setting.size <= sizeof(cl_long16);
        if (current->done_unless_it_fails)
            kernels_set(current);
        return true;
    case EFFECT_LAUNCH:
        if (shared_blocks.count)
            return true;
        /* fall through */
    case EFFECT_NONE:
        current->done_unless_it_fails = !facts->event && !facts->records &&
                                        current->common.reached.capacity == 0 &&
                                        current->common.past.capacity == 0;
        return true;
    default:
        return true;
    }
}

static void after_success(cl_visit *current, void *result)
{
    const call *facts = current->facts;
    switch (facts->effect) {
    case EFFECT_CREATE:
    case EFFECT_CLONE:
        lifetimes_create(current, result);
        break;
    case EFFECT_CREATE_MANY:
        for (cl_uint i = 0; facts->created.items && i < **facts->created.count; i++)
            lifetimes_create(current, handle_at((handle_list){facts->makes, i + 1, facts->created.items}, i));
        break;
    case EFFECT_RETAIN:
        lifetimes_retain(current);
        break;
    case EFFECT_QUERY:
        lifetimes_learn_from_query(facts);
        break;
    case EFFECT_MAP:
    case EFFECT_MAP_SVM:
        mappings_add(current, result);
        break;
    case EFFECT_UNMAP:
    case EFFECT_UNMAP_SVM:
        mappings_remove(facts);
        break;
    case EFFECT_SET_ARG:
    case EFFECT_SET_EXEC_INFO:
        kernels_set(current);
        break;
    case EFFECT_REWRITE:
        if (find_subject(facts))
            recording_clear(find_subject(facts));
        break;
    default:
        break;
    }
    if (facts->records)
        lifetimes_record(current);
    order_commit(current);
}

static void after_failure(cl_visit *current, cl_int status)
{
    const call *facts = current->facts;
    if (facts->effect == EFFECT_RELEASE)
        lifetimes_undo_release(current);
    if (facts->effect == EFFECT_FREE_SVM)
        svm_undo_free(current);
    if (facts->effect == EFFECT_SET_ARG || facts->effect == EFFECT_SET_SVM_ARG)
        kernels_forget_argument(facts);
    /* The call did wait, and found that a command had failed. Some drivers give an event even so. */
    if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
        if (facts->blocks || facts->effect == EFFECT_WAIT)
            history_complete(&current->common.past);
        if (facts->event)
            object_vouch(KIND_EVENT, *facts->event);
    }
}

static bool may_lack_memory(const call *facts, cl_int status)
{
    bool allocates = facts->makes == KIND_MEM || facts->makes == KIND_SVM || facts->makes == KIND_USM ||
                     facts->effect == EFFECT_MAP;
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
           (allocates && (status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY));
}

bool passage_begin(cl_visit *current)
{
    const call *facts = current->facts;
    current->common.from_driver = driver_depth++ > 0;
    current->common.is_recorded = facts->records;
    state_lock();
    record_call();
    bool passes = before_call(current);
    if (!passes && !current->became_marker)
        visit_clear(&current->common);
    quarantine_unlock();

    if (current->became_marker) {
        current->status = driver.clEnqueueMarkerWithWaitList(call_subject(facts), facts->waits.count,
                                                             facts->waits.items, facts->event);
        current->retried = true;
        passage_end(current, current->status, NULL);
    } else if (!passes) {
        driver_depth--;
    }
    if (!passes && facts->error)
        *facts->error = current->status;
    return passes;
}

bool passage_end(cl_visit *current, cl_int status, void *result)
{
    if (status == CL_SUCCESS && current->done_unless_it_fails) {
        driver_depth--;
        return false;
    }
    state_lock();
    /* The memory that the checker holds back must not be what makes a program fail. */
    if (may_lack_memory(current->facts, status) && !current->retried &&
        quarantine_evict(&opencl_quarantine, NULL)) {
        current->retried = true;
        quarantine_unlock();
        return true;
    }
    if (status == CL_SUCCESS)
        after_success(current, result);
    else
        after_failure(current, status);
    if (current->facts->effect == EFFECT_LINK && !current->callback && result)
        lifetimes_create(current, result);
    if (current->callback)
        callbacks_settle(current, status, result);
    visit_clear(&current->common);
    state_unlock();
    driver_depth--;
    return false;
}
