#include "visit.h"

#include "callbacks.h"
#include "commands.h"
#include "extensions.h"
#include "kernels.h"
#include "lifetimes.h"
#include "mappings.h"
#include "quarantine.h"
#include "record.h"
#include "state.h"
#include "svm.h"

site_id visit_site(visit *current)
{
    if (!current->site)
        current->site = stacks_site(&current->origin);
    return current->site;
}

void visit_use(visit *current, object *item)
{
    if (!item || !object_is_gone(item))
        return;
    object_report(item, PROBLEM_USE_AFTER_RELEASE, item->released, visit_site(current));
    current->status = invalid_handle_error(item->kind);
}

static void check_handles(visit *current)
{
    const call *facts = current->facts;
    for (size_t i = 0; i < CALL_USES; i++)
        for (cl_uint j = 0; j < facts->uses[i].count; j++)
            visit_use(current, object_find(facts->uses[i].kind, handle_at(facts->uses[i], j)));
    cl_int before = current->status;
    for (cl_uint i = 0; i < facts->waits.count; i++)
        visit_use(current, object_find(KIND_EVENT, handle_at(facts->waits, i)));
    if (facts->enqueues && current->status != before)
        current->status = CL_INVALID_EVENT_WAIT_LIST;
}

static void check_block(visit *current, object *block)
{
    current->uses_svm = true;
    visit_use(current, block);
}

static void check_uses(visit *current)
{
    check_handles(current);
    if (current->facts->effect == EFFECT_FREE_SVM)
        svm_check_free(current);
    else
        svm_for_each_use(current, check_block);
    kernels_check(current);
}

/* Whatever is given back is recorded first: once the driver has it, another thread may get the address. */
static bool before_call(visit *current)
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
    commands_prepare(current);
    switch (facts->effect) {
    case EFFECT_FREE_SVM:
        return svm_free(current);
    case EFFECT_CREATE_MANY:
        if (!*facts->created.count)
            *facts->created.count = &current->created;
        return true;
    case EFFECT_QUERY:
        if (facts->query.what == CL_CONTEXT_REFERENCE_COUNT)
            quarantine_evict_context(call_subject(facts));
        return true;
    case EFFECT_BUILD:
    case EFFECT_LINK:
    case EFFECT_WATCH_EVENT:
    case EFFECT_WATCH_MEM:
        callbacks_wrap(current);
        return true;
    case EFFECT_SET_ARG:
    case EFFECT_SET_SVM_ARG:
        current->done_unless_it_fails = true;
        kernels_set(facts);
        return true;
    case EFFECT_NONE:
    case EFFECT_LAUNCH:
        current->done_unless_it_fails = !facts->event && !current->uses_svm && current->past.capacity == 0;
        return true;
    default:
        return true;
    }
}

static void after_success(visit *current, void **result)
{
    const call *facts = current->facts;
    switch (facts->effect) {
    case EFFECT_CREATE:
    case EFFECT_CLONE:
        lifetimes_create(current, *result);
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
        mappings_add(current, *result);
        break;
    case EFFECT_UNMAP:
    case EFFECT_UNMAP_SVM:
        mappings_remove(facts);
        break;
    case EFFECT_SET_EXEC_INFO:
        kernels_set(facts);
        break;
    case EFFECT_LOOK_UP:
        *result = extensions_intercept(facts, *result);
        break;
    default:
        break;
    }
    commands_commit(current);
}

static void after_failure(visit *current, cl_int status)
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
            history_complete(&current->past);
        if (facts->event)
            object_vouch(KIND_EVENT, *facts->event);
    }
}

static bool may_lack_memory(const call *facts, cl_int status)
{
    bool allocates = facts->makes == KIND_MEM || facts->makes == KIND_SVM || facts->effect == EFFECT_MAP;
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
           (allocates && (status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY));
}

bool visit_begin(visit *current)
{
    const call *facts = current->facts;
    current->from_driver = driver_depth++ > 0;
    state_lock();
    record_ledger()->calls++;
    bool passes = before_call(current);
    if (!passes && !current->became_marker)
        history_clear(&current->past);
    quarantine_unlock();

    if (current->became_marker) {
        current->status = driver.clEnqueueMarkerWithWaitList(call_subject(facts), facts->waits.count,
                                                             facts->waits.items, facts->event);
        current->retried = true;
        visit_end(current, current->status, &(void *){NULL});
    } else if (!passes) {
        driver_depth--;
    }
    if (!passes && facts->error)
        *facts->error = current->status;
    return passes;
}

bool visit_end(visit *current, cl_int status, void **result)
{
    if (status == CL_SUCCESS && current->done_unless_it_fails) {
        driver_depth--;
        return false;
    }
    state_lock();
    /* The memory that the checker holds back must not be what makes a program fail. */
    if (may_lack_memory(current->facts, status) && !current->retried && quarantine_evict_all()) {
        current->retried = true;
        quarantine_unlock();
        return true;
    }
    if (status == CL_SUCCESS)
        after_success(current, result);
    else
        after_failure(current, status);
    if (current->facts->effect == EFFECT_LINK && !current->callback && *result)
        lifetimes_create(current, *result);
    if (current->callback)
        callbacks_settle(current, status, *result);
    history_clear(&current->past);
    state_unlock();
    driver_depth--;
    return false;
}
