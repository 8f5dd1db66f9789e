/* Events, slots for them, and user events. */
#include "opencl.h"

REFERENCE_CALLS(event, Event, CL_EVENT_REFERENCE_COUNT)

static void release_slot(const gpuscope_call *call, const gpuscope_object *object)
{
    if (object->handle)
        release_event(call, object);
}

/* Releasing an unset user event does not unblock the commands behind it. */
static bool fail_user_event(const gpuscope_call *call, const gpuscope_object *object)
{
    const cl_int error =
        DRIVER(clSetUserEventStatus)(object->handle, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    /* CL_INVALID_OPERATION: another thread has just set it. */
    return error == CL_INVALID_OPERATION || core.check(call, BACKEND, error, "clSetUserEventStatus");
}

static const gpuscope_kind event_kind = {"event", BACKEND, 0, KIND_SAFE_IN_USE, COUNTED(event)};
static const gpuscope_kind slot_kind = {"event", BACKEND, 0, KIND_SAFE_IN_USE | KIND_SLOT,
                                        .release = release_slot};
static const gpuscope_kind user_event_kind = {"user event",
                                              BACKEND,
                                              0,
                                              KIND_SAFE_IN_USE | KIND_USER_EVENT | KIND_FIRST,
                                              COUNTED(event),
                                              .prepare = fail_user_event};

cl_event *gpuscope_cl_event(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_event");
    void *slot = core.own(call, &(gpuscope_resource){.kind = &slot_kind});
    return slot ? slot : (void *)core.spare_slot(call, &slot_kind);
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
        resource->kind = &user_event_kind;
    return core.own(call, resource);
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
    if (core.check(call, BACKEND, error, "clCreateUserEvent"))
        return core.own(call, &(gpuscope_resource){&user_event_kind, event, .needs = domain});
    core.let_go(call, domain);
    return NULL;
}
