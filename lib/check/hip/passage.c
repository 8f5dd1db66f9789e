#include "passage.h"

#include <string.h>

#include "../engine/record.h"
#include "../engine/state.h"
#include "addresses.h"
#include "callbacks.h"
#include "creations.h"
#include "details.h"
#include "fill.h"
#include "graphs.h"
#include "releases.h"
#include "runtime.h"
#include "streams.h"
#include "uses.h"

static bool names_stream(const hip_call *facts)
{
    return facts->enqueues || facts->stream || facts->effect == HIP_AWAIT_STREAM ||
           facts->effect == HIP_BEGIN_CAPTURE || facts->effect == HIP_END_CAPTURE;
}

static void find_stream_and_device(hip_visit *current, int ordinal)
{
    const hip_call *facts = current->facts;
    object *stream = names_stream(facts) ? streams_find(streams_named_by(facts), ordinal) : NULL;
    current->stream = object_pin(stream);
    current->common.device = stream && stream->context ? stream->context : device_at(ordinal);
    current->common.is_recorded = facts->edit || (facts->enqueues && streams_capture_of(stream));
}

static bool evict_all(object *device)
{
    return !graphs_may_capture() && quarantine_evict(&details_of(device)->held_frees, NULL);
}

/* The runtime must answer as it would for freed memory. */
static void hide_if_held(void *parameter)
{
    static const uintptr_t unmapped = 0x1000;
    const void *pointer;
    memcpy(&pointer, parameter, sizeof pointer);
    const object *item = ranges_find(&hip_addresses, pointer);
    if (item && item->quarantined)
        memcpy(parameter, &unmapped, sizeof unmapped);
}

static bool before_call(hip_visit *current)
{
    const hip_call *facts = current->facts;
    if (!uses_gather(current))
        return false;
    streams_prepare(current);
    uses_check_order(current);
    if (facts->effect == HIP_CALL_BACK)
        stream_callback_wrap(current);
    if (facts->effect == HIP_ASK)
        hide_if_held(facts->asked);
    if (facts->effect == HIP_RESET) {
        history_complete(&current->common.past);
        evict_all(current->common.device);
    }
    return facts->effect == HIP_FREE || facts->effect == HIP_DESTROY ? releases_begin(current) : true;
}

static void after_success(hip_visit *current)
{
    const hip_call *facts = current->facts;
    /* Another thread of a faulty program may have destroyed it meanwhile. */
    if (current->stream && object_is_gone(current->stream)) {
        object_unpin(current->stream);
        current->stream = NULL;
    }
    creations_note(current);
    uses_note_escapes(current);
    if (current->common.is_recorded)
        graphs_record(current);
    streams_commit(current);
    hip_details *device = details_of(current->common.device);
    if (facts->effect == HIP_BEGIN_CAPTURE) {
        graphs_begin_capture(current);
    } else if (facts->effect == HIP_TELL_FREE && facts->size_out) {
        *facts->size_out += quarantine_bytes_of(&device->held_frees, KIND_DEVICE_BLOCK);
    } else if (facts->effect == HIP_RESET) {
        quarantine_abandon(&device->held_frees);
        objects_release_all_in(current->common.device, visit_site(&current->common));
        hip_fill_forget(device->ordinal);
    }
}

static void leave(hip_visit *current)
{
    visit_clear(&current->common);
    object_unpin(current->stream);
    state_unlock();
    driver_depth--;
}

static hipError_t refusal_of(object_kind stale)
{
    const bool is_memory = is_hip_block(stale) || stale == KIND_HOST_MEMORY || stale == KIND_REGISTRATION;
    return is_memory ? hipErrorInvalidValue : hipErrorInvalidHandle;
}

bool hip_passage_begin(hip_visit *current)
{
    const hip_call *facts = current->facts;
    /* The runtime calls its own exported functions too. */
    current->is_checked = driver_depth == 0;
    if (!current->is_checked)
        return true;
    driver_depth++;
    const bool stream_tells_device = (uintptr_t)facts->stream > (uintptr_t)hipStreamPerThread;
    const int ordinal = stream_tells_device ? 0 : runtime_current_device();
    state_lock();
    record_call();
    find_stream_and_device(current, ordinal);
    if (!before_call(current)) {
        current->status = refusal_of(current->common.stale);
        leave(current);
        return false;
    }
    const int freed_on = current->is_held_back ? details_of(current->released->context)->ordinal : 0;
    quarantine_unlock();
    if (!current->is_held_back)
        return true;
    current->status = current->waits ? releases_wait_for(freed_on) : hipSuccess;
    hip_passage_end(current, hipSuccess);
    return false;
}

bool hip_passage_end(hip_visit *current, hipError_t status)
{
    const hip_call *facts = current->facts;
    if (!current->is_checked)
        return false;
    if (status == hipSuccess && facts->effect == HIP_LOAD)
        current->kernels = facts->code.path ? signatures_from_file(facts->code.path)
                                            : signatures_from_image(facts->code.image);
    state_lock();
    /* The memory that the checker holds back must not be what makes a program fail. */
    if (status == hipErrorOutOfMemory && !current->retried && evict_all(current->common.device)) {
        current->retried = true;
        quarantine_unlock();
        runtime.hipGetLastError();
        return true;
    }
    if (status == hipSuccess)
        after_success(current);
    else if (facts->effect == HIP_END_CAPTURE)
        graphs_fail_capture(current, status);
    else
        stream_callback_discard(current);
    releases_end(current, status == hipSuccess);
    leave(current);
    return false;
}
