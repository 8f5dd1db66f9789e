#include "callbacks.h"

#include "../engine/commands.h"
#include "../engine/state.h"
#include "../grow.h"
#include "lifetimes.h"
#include "order.h"

struct callback {
    event_callback on_event;
    mem_callback on_mem;
    context_callback on_context;
    program_callback on_program;
    svm_free_callback on_free;
    void *data;
    object *event; /* pinned and kept alive */
    history past;
    object *under;     /* pinned */
    cl_visit *linking; /* until clLinkProgram returns */
    cl_program made;   /* what it is about to return */
    callback_record *older;
};

/* Never freed, since whether and how often a failed build calls back differs between drivers. */
static callback_record *build_callbacks;

static void discard(callback_record *record)
{
    if (record->event)
        object_drop_keeper(record->event);
    object_unpin(record->event);
    object_unpin(record->under);
    history_clear(&record->past);
    free(record);
}

/* A callback may run inside one of the program's calls, and what it makes is the program's all the same. */
static unsigned leave_for_program(void)
{
    state_unlock();
    unsigned depth = driver_depth;
    driver_depth = 0;
    return depth;
}

static void return_from_program(callback_record *finished, unsigned depth)
{
    driver_depth = depth;
    state_lock();
    discard(finished);
    state_unlock();
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data)
{
    callback_record *record = data;
    state_lock();
    if (status <= CL_COMPLETE)
        history_complete(&record->past);
    unsigned depth = leave_for_program();
    record->on_event(event, status, record->data);
    return_from_program(record, depth);
}

static void CL_CALLBACK on_mem(cl_mem mem, void *data)
{
    callback_record *record = data;
    state_lock();
    /* A buffer is destroyed only after its commands, so this is the place to free the memory under it. */
    if (record->under && !object_is_gone(record->under))
        history_clear(&record->under->commands);
    unsigned depth = leave_for_program();
    destructor_depth++;
    record->on_mem(mem, record->data);
    destructor_depth--;
    return_from_program(record, depth);
}

static void CL_CALLBACK on_context(cl_context context, void *data)
{
    callback_record *record = data;
    state_lock();
    unsigned depth = leave_for_program();
    destructor_depth++;
    record->on_context(context, record->data);
    destructor_depth--;
    return_from_program(record, depth);
}

static void CL_CALLBACK on_free(cl_command_queue queue, cl_uint count, void **pointers, void *data)
{
    callback_record *record = data;
    state_lock();
    history_complete(&record->past);
    unsigned depth = leave_for_program();
    record->on_free(queue, count, pointers, record->data);
    return_from_program(record, depth);
}

static void CL_CALLBACK on_program(cl_program program, void *data)
{
    callback_record *record = data;
    state_lock();
    if (record->linking && program && !record->made) {
        record->made = program;
        lifetimes_create(record->linking, program);
    }
    object_vouch(KIND_PROGRAM, program);
    unsigned depth = leave_for_program();
    record->on_program(program, record->data);
    driver_depth = depth;
}

static void watch_event(callback_record *record, const call *facts)
{
    record->on_event = *facts->callback.on_event;
    *facts->callback.on_event = on_event;
    order_follow_event(&record->past, call_subject(facts));
    record->event = object_pin(object_find(KIND_EVENT, call_subject(facts)));
    if (record->event)
        object_add_keeper(record->event);
}

static void watch_mem(callback_record *record, const call *facts)
{
    record->on_mem = *facts->callback.on_mem;
    *facts->callback.on_mem = on_mem;
    object *mem = object_find(KIND_MEM, call_subject(facts));
    if (mem) {
        mem->can_be_held_back = false;
        record->under = object_pin(mem->under);
    }
}

static void watch_context(callback_record *record, const call *facts)
{
    record->on_context = *facts->callback.on_context;
    *facts->callback.on_context = on_context;
}

static void watch_free(callback_record *record, const cl_visit *current)
{
    record->on_free = *current->facts->callback.on_free;
    *current->facts->callback.on_free = on_free;
    history_join(&record->past, &current->common.past);
}

static void watch_build(callback_record *record, cl_visit *current)
{
    record->on_program = *current->facts->callback.on_program;
    *current->facts->callback.on_program = on_program;
    record->older = build_callbacks;
    build_callbacks = record;
    if (current->facts->effect == EFFECT_LINK) {
        record->linking = current;
        /* The callback may come on another thread, with another stack. */
        site_of(current);
    }
}

static bool has_callback(const call *facts)
{
    if (facts->effect == EFFECT_WATCH_EVENT)
        return *facts->callback.on_event != NULL;
    if (facts->effect == EFFECT_WATCH_MEM)
        return *facts->callback.on_mem != NULL;
    if (facts->effect == EFFECT_WATCH_CONTEXT)
        return *facts->callback.on_context != NULL;
    return facts->effect == EFFECT_FREE_SVM || *facts->callback.on_program != NULL;
}

void callbacks_wrap(cl_visit *current)
{
    const call *facts = current->facts;
    if (!has_callback(facts))
        return;
    callback_record *record = must_have(calloc(1, sizeof *record));
    record->data = *facts->callback.data;
    *facts->callback.data = record;
    current->callback = record;
    if (facts->effect == EFFECT_WATCH_EVENT)
        watch_event(record, facts);
    else if (facts->effect == EFFECT_WATCH_MEM)
        watch_mem(record, facts);
    else if (facts->effect == EFFECT_WATCH_CONTEXT)
        watch_context(record, facts);
    else if (facts->effect == EFFECT_FREE_SVM)
        watch_free(record, current);
    else
        watch_build(record, current);
}

static void settle_link(cl_visit *current, void *result)
{
    callback_record *record = current->callback;
    record->linking = NULL;
    if (result && !record->made)
        lifetimes_create(current, result);
    /* A program that only the callback saw was the driver's to release. */
    object *withheld = result ? NULL : object_find(KIND_PROGRAM, record->made);
    if (withheld)
        object_forget(withheld);
}

void callbacks_settle(cl_visit *current, cl_int status, void *result)
{
    call_effect effect = current->facts->effect;
    if (effect == EFFECT_LINK)
        settle_link(current, result);
    else if (effect != EFFECT_BUILD && status != CL_SUCCESS)
        discard(current->callback);
}
