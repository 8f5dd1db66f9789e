/* Events, slots for them, and user events. */
#include "opencl.h"

#include <stdlib.h>

REFERENCE_CALLS(event, Event)

static void release_slot(const gpuscope_call *call, gpuscope_record *record)
{
    if (record->handle)
        release_event(call, record);
}

static bool is_set(const gpuscope_record *record)
{
    cl_int state = CL_SUBMITTED;
    DRIVER(clGetEventInfo)(record->handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

/* Releasing an unset user event does not unblock the commands behind it. */
static bool fail_user_event(const gpuscope_call *call, gpuscope_record *record)
{
    const cl_int error =
        DRIVER(clSetUserEventStatus)(record->handle, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    /* CL_INVALID_OPERATION: another thread has just set it. */
    return error == CL_INVALID_OPERATION || gpuscope_check(call, BACKEND, error, "clSetUserEventStatus");
}

static const gpuscope_kind event_kind = {"event",          BACKEND,       0,
                                         KIND_SAFE_IN_USE, release_event, .retain = retain_event};
static const gpuscope_kind slot_kind = {"event", BACKEND, 0, KIND_SAFE_IN_USE | KIND_SLOT,
                                        .release = release_slot};
static const gpuscope_kind user_event_kind = {"user event",
                                              BACKEND,
                                              0,
                                              KIND_SAFE_IN_USE | KIND_GATE | KIND_FIRST,
                                              release_event,
                                              .retain = retain_event,
                                              .prepare = fail_user_event,
                                              .is_set = is_set};

cl_event *gpuscope_cl_event(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_event");
    void *slot = gpuscope_own(call, &(gpuscope_resource){.kind = &slot_kind});
    return slot ? slot : (void *)gpuscope_spare_slot(call, &slot_kind);
}

static void *own_user_event(const gpuscope_call *call, gpuscope_resource *resource)
{
    resource->kind = &user_event_kind;
    resource->record = gpuscope_calloc(call, sizeof(gpuscope_gate));
    if (resource->record)
        return gpuscope_own(call, resource);
    gpuscope_release_at_once(call, resource);
    return NULL;
}

static void *adopt_event(const gpuscope_call *call, gpuscope_resource *resource)
{
    cl_context context = NULL;
    cl_command_type type = 0;
    if (GET(call, clGetEventInfo, resource->handle, CL_EVENT_CONTEXT, cl_context, &context))
        resource->needs = gpuscope_cl_hold_context(call, context);
    if (resource->way == OWN_ADOPTED &&
        GET(call, clGetEventInfo, resource->handle, CL_EVENT_COMMAND_TYPE, cl_command_type, &type) &&
        type == CL_COMMAND_USER)
        return own_user_event(call, resource);
    return gpuscope_own(call, resource);
}

ADOPTERS(event, cl_event)

cl_event gpuscope_cl_user_event(const char *site, gpuscope_arena *arena, cl_context context)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_user_event");
    gpuscope_record *domain =
        can_make(call, context, "context") ? gpuscope_cl_hold_context(call, context) : NULL;
    if (!domain)
        return NULL;
    cl_int error = CL_SUCCESS;
    cl_event event = DRIVER(clCreateUserEvent)(context, &error);
    if (gpuscope_check(call, BACKEND, error, "clCreateUserEvent"))
        return own_user_event(call, &(gpuscope_resource){.handle = event, .needs = domain});
    gpuscope_let_go(call, domain);
    return NULL;
}
