/* Events, user events and waits. */
#include "front.h"

typedef struct {
    object base;
    command *command;
    cl_command_type type;
    cl_command_queue queue;
    bool profiled;
    cl_int user_status;
    bool awaited; /* a user event that a command waits on */
} event;

static void event_dies(object *base)
{
    engine_drop(((event *)base)->command);
}

const object_kind event_kind = {.name = "event", .die = event_dies};

#define LOOK_UP_EVENT(name, handle) LOOK_UP(event, name, handle, &event_kind, CL_INVALID_EVENT)

cl_event event_for(command *of, command_queue *source, cl_command_type type)
{
    event *made = create_member(&event_kind, sizeof *made, context_of(&source->queue.base));
    made->base.device = source->queue.base.device;
    made->command = engine_hold(of);
    made->type = type;
    made->queue = handle_of(&source->queue.base);
    made->profiled = source->properties & CL_QUEUE_PROFILING_ENABLE;
    return handle_of(&made->base);
}

cl_int check_wait_list(const context *owner, cl_uint count, const cl_event *events)
{
    REQUIRE(!count == !events, CL_INVALID_EVENT_WAIT_LIST);
    for (cl_uint i = 0; i < count; i++) {
        const object *awaited = engine_expect(events[i], &event_kind);
        REQUIRE(awaited, CL_INVALID_EVENT_WAIT_LIST);
        REQUIRE(context_of(awaited) == owner, CL_INVALID_CONTEXT);
    }
    return CL_SUCCESS;
}

void depend_on_events(command *later, cl_uint count, const cl_event *events)
{
    for (cl_uint i = 0; i < count; i++) {
        event *awaited = engine_peek(events[i], &event_kind);
        engine_depend(later, awaited->command);
        if (awaited->type == CL_COMMAND_USER && !awaited->command->finished && !awaited->awaited) {
            awaited->awaited = true;
            context_of(&awaited->base)->awaited_user_events++;
        }
    }
}

cl_int wait_for(command *awaited)
{
    if (awaited->queue)
        engine_flush(awaited->queue);
    REQUIRE(engine_run_through(awaited) == RUN_FINISHED, CL_OUT_OF_RESOURCES);
    /* A failed command does not prove that earlier ones are over, so this is no synchronisation. */
    REQUIRE(!awaited->failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    engine_retire(awaited);
    return CL_SUCCESS;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    ENTER(count && events ? events[0] : NULL, CL_OUT_OF_RESOURCES);
    REQUIRE(count && events, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) {
        LOOK_UP_EVENT(awaited, events[i]);
        REQUIRE(context_of(&awaited->base) == context_of(engine_find(events[0])), CL_INVALID_CONTEXT);
    }
    for (cl_uint i = 0; i < count; i++) {
        queue *source = ((event *)engine_find(events[i]))->command->queue;
        if (source)
            engine_flush(source);
    }
    cl_int first_error = CL_SUCCESS;
    for (cl_uint i = 0; i < count; i++) {
        cl_int error = wait_for(((event *)engine_find(events[i]))->command);
        if (first_error == CL_SUCCESS)
            first_error = error;
    }
    return first_error;
}

static cl_int create_user_event(void **made, cl_context handle)
{
    LOOK_UP_CONTEXT(owner, handle);
    event *own = create_member(&event_kind, sizeof *own, owner);
    own->command = engine_command(COMMAND_GATE, NULL, 0);
    own->type = CL_COMMAND_USER;
    own->user_status = CL_SUBMITTED;
    *made = handle_of(&own->base);
    return CL_SUCCESS;
}

cl_event clCreateUserEvent(cl_context owner, cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error, create_user_event(&made, owner));
}

cl_int clSetUserEventStatus(cl_event handle, cl_int status)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_EVENT(own, handle);
    REQUIRE(own->type == CL_COMMAND_USER, CL_INVALID_EVENT);
    REQUIRE(status <= CL_COMPLETE, CL_INVALID_VALUE);
    REQUIRE(!own->command->finished, CL_INVALID_OPERATION);
    own->user_status = status;
    context_of(&own->base)->awaited_user_events -= own->awaited;
    engine_open_gate(own->command, status < 0);
    return CL_SUCCESS;
}

DEFINE_RETAIN_AND_RELEASE(Event, cl_event, &event_kind, CL_INVALID_EVENT)

static cl_int status_of(const event *own)
{
    if (own->type == CL_COMMAND_USER)
        return own->user_status;
    if (own->command->finished)
        return own->command->failed ? CL_OUT_OF_RESOURCES : CL_COMPLETE;
    return own->command->flushed ? CL_SUBMITTED : CL_QUEUED;
}

cl_int clGetEventInfo(cl_event handle, cl_event_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_EVENT(own, handle);
    switch (name) {
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        if (own->type != CL_COMMAND_USER)
            engine_note_poll(own->command);
        /* Seeing CL_COMPLETE here does not synchronise memory by itself. */
        if (status_of(own) == CL_COMPLETE && own->command->queue &&
            ((command_queue *)own->command->queue)->finished_early)
            wait_for(own->command);
        return ANSWER(cl_int, status_of(own));
    case CL_EVENT_COMMAND_TYPE:
        return ANSWER(cl_command_type, own->type);
    case CL_EVENT_COMMAND_QUEUE:
        return ANSWER(cl_command_queue, own->queue);
    case CL_EVENT_CONTEXT:
        return ANSWER(cl_context, handle_of(&context_of(&own->base)->base));
    case CL_EVENT_REFERENCE_COUNT:
        return ANSWER(cl_uint, reference_count(&own->base));
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetEventProfilingInfo(cl_event handle, cl_profiling_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_EVENT(own, handle);
    REQUIRE(own->profiled && status_of(own) == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE);
    REQUIRE(name >= CL_PROFILING_COMMAND_QUEUED && name <= CL_PROFILING_COMMAND_COMPLETE, CL_INVALID_VALUE);
    /* Every command takes a microsecond. */
    return ANSWER(cl_ulong, own->command->serial * 1000 + (name - CL_PROFILING_COMMAND_QUEUED) * 200);
}
