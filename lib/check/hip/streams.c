#include "streams.h"

#include "../engine/commands.h"
#include "../engine/state.h"
#include "details.h"

enum {
    ORDINAL_BITS = 8
};

/* Whether any graph has a node that waits for an event. */
static bool graphs_wait;

static bool is_null(const void *stream)
{
    return !stream || stream == hipStreamLegacy;
}

hipStream_t streams_named_by(const hip_call *facts)
{
    return facts->per_thread && !facts->stream ? hipStreamPerThread : facts->stream;
}

object *streams_find(hipStream_t stream, int ordinal)
{
    if (is_null(stream))
        return details_of(device_at(ordinal))->null_stream;
    if (stream != hipStreamPerThread)
        return object_find(KIND_STREAM, stream);
    /* No real stream has an odd address. */
    const void *key =
        (const void *)(uintptr_t)((state_thread() << ORDINAL_BITS | (unsigned)ordinal) << 1 | 1);
    object *own = object_find(KIND_STREAM, key);
    if (!own) {
        own = object_create_implicit(KIND_STREAM, key);
        own->context = device_at(ordinal);
        details_of(own)->is_blocking = true;
    }
    return own;
}

static bool is_blocking(const void *stream)
{
    object *known = object_find_alive(KIND_STREAM, stream);
    return !known || details_of(known)->is_blocking;
}

bool streams_are_ordered(void *stream, void *home)
{
    return (is_null(stream) || !object_find_alive(KIND_STREAM, home)) && is_blocking(stream) &&
           is_blocking(home);
}

object *streams_capture_of(object *item)
{
    object *capture = item && !object_is_gone(item) ? details_of(item)->capture : NULL;
    return capture && !object_is_gone(capture) ? capture : NULL;
}

void streams_set_capture(object *item, object *capture)
{
    object *old = details_of(item)->capture;
    details_of(item)->capture = object_pin(capture);
    object_unpin(old);
}

static void follow_stream(history *past, object *stream)
{
    commands_follow(past, stream);
    if (!stream)
        return;
    const object *null_stream = details_of(stream->context)->null_stream;
    if (stream == null_stream)
        history_join(past, &stream->context->barriers);
    else if (details_of(stream)->is_blocking)
        commands_follow(past, null_stream);
}

static void follow_events(history *past, const hip_call *facts)
{
    for (size_t i = 0; i < HIP_USES; i++) {
        if (facts->uses[i].kind != KIND_HIP_EVENT)
            continue;
        object *event = find_named(facts, i);
        commands_follow(past, event && !details_of(event)->follows_anything ? event : NULL);
    }
}

/* Only AMD's runtime is checked, whose hipStreamDestroy waits. */
static void prepare_destroy(hip_visit *current, object *subject)
{
    current->waits = subject && !object_is_gone(subject) &&
                     (subject->kind == KIND_STREAM || current->facts->waits_for_device);
    if (current->waits && subject->kind == KIND_STREAM)
        follow_stream(&current->common.past, subject);
    else if (current->waits)
        commands_follow(&current->common.past, subject->context);
}

void streams_prepare(hip_visit *current)
{
    const hip_call *facts = current->facts;
    history *past = &current->common.past;
    if (current->common.is_recorded)
        return;
    if (facts->enqueues || facts->effect == HIP_AWAIT_STREAM)
        follow_stream(past, current->stream);
    if (facts->effect == HIP_FOLLOW_EVENT || facts->effect == HIP_AWAIT_EVENTS)
        follow_events(past, facts);
    else if (facts->effect == HIP_FOLLOW_UNSEEN || (facts->effect == HIP_REPLAY && graphs_wait))
        commands_follow(past, NULL);
    else if (facts->effect == HIP_AWAIT_DEVICE || facts->effect == HIP_RESET)
        commands_follow(past, current->common.device);
    else if (facts->effect == HIP_DESTROY)
        prepare_destroy(current, find_named(facts, 0));
    current->waits |= facts->effect == HIP_AWAIT_STREAM || facts->effect == HIP_AWAIT_EVENTS ||
                      facts->effect == HIP_AWAIT_DEVICE || facts->effect == HIP_RESET;
}

static void add_command(hip_visit *current, object *stream)
{
    commands_add(&current->common, stream);
    history_join(&stream->context->commands, &current->common.past);
    if (details_of(stream)->is_blocking)
        history_join(&stream->context->barriers, &current->common.past);
}

static void note_event(const hip_visit *current, object *event)
{
    const hip_call *facts = current->facts;
    details_of(event)->follows_anything |= facts->hides_events;
    if (facts->marks_events) {
        streams_set_capture(event, streams_capture_of(current->stream));
        history_clear(&event->commands);
        history_join(&event->commands, &current->common.past);
    } else if (facts->effect == HIP_FOLLOW_EVENT && streams_capture_of(event) && current->stream) {
        streams_set_capture(current->stream, streams_capture_of(event));
    } else if (facts->effect == HIP_FOLLOW_EVENT && current->common.is_recorded) {
        graphs_wait = true;
    }
}

void streams_commit(hip_visit *current)
{
    const hip_call *facts = current->facts;
    if (facts->enqueues && current->stream && !current->common.is_recorded)
        add_command(current, current->stream);
    for (size_t i = 0; i < HIP_USES; i++) {
        object *event = facts->uses[i].kind == KIND_HIP_EVENT ? find_named(facts, i) : NULL;
        if (event && !object_is_gone(event))
            note_event(current, event);
    }
    graphs_wait |= facts->effect == HIP_FOLLOW_UNSEEN && (!facts->enqueues || current->common.is_recorded);
    if (current->waits && !current->common.is_recorded)
        history_complete(&current->common.past);
}
