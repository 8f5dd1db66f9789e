/* Events, slots for them, and user events. */
#include "opencl.h"

#include <stdlib.h>

REFERENCE_CALLS(event, Event, CL_EVENT_REFERENCE_COUNT)

/* The program fills a slot, so this can be the library's first call of the runtime. */
static void release_in_slot(const gpuscope_call *call, cl_event event)
{
    if (event && gpuscope_cl_has_runtime(call))
        TRY(call, clReleaseEvent, event);
}

static void release_slot(const gpuscope_call *call, const gpuscope_object *object)
{
    release_in_slot(call, object->handle);
}

static void release_row(const gpuscope_call *call, const gpuscope_object *object)
{
    cl_event *row = object->handle;
    for (size_t i = object->size / sizeof(cl_event); i-- > 0;)
        release_in_slot(call, row[i]);
    free(object->handle);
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
static const gpuscope_kind row_kind = {
    "row of events", BACKEND, 0, KIND_SAFE_IN_USE | KIND_MEMORY | KIND_RANGE | KIND_ON_HOST | KIND_NO_DETACH,
    .release = release_row};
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

cl_event *gpuscope_cl_events(const char *site, gpuscope_arena *arena, size_t count)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_events");
    const size_t size = saturated_product(count, sizeof(cl_event));
    if (count == 0 || !core.usable(call))
        return NULL;
    if (count > CL_UINT_MAX) {
        core.raise(call, GPUSCOPE_INVALID, 0, "%zu events are more than a wait list can have", count);
        return NULL;
    }
    void *row = core.calloc(call, size);
    return row ? core.own(call, &(gpuscope_resource){&row_kind, row, .size = size}) : NULL;
}

bool gpuscope_cl_empty_slot(const gpuscope_call *call, cl_event *slot)
{
    gpuscope_record *record = core.hold(BACKEND, KIND_SLOT, slot, 0);
    if (!record)
        record = core.hold_around(BACKEND, slot);
    const gpuscope_kind *kind = core.describe(record).kind;
    const bool is_slot = kind == &slot_kind || kind == &row_kind;
    if (is_slot && *slot) {
        release_in_slot(call, *slot);
        *slot = NULL;
    }
    core.let_go(call, record);
    return is_slot;
}

cl_event *gpuscope_cl_refill(const char *site, gpuscope_arena *arena, cl_event *slot)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_refill");
    /* After a failure it may be the spare slot, or in a row that was never made. */
    if (slot && core.usable(call) && !gpuscope_cl_empty_slot(call, slot) && core.ready(call))
        core.raise(call, GPUSCOPE_INVALID, 0, "%p is no slot of arena_cl_event or arena_cl_events",
                   (void *)slot);
    return slot;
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
