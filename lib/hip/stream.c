/* Streams and events.
 *
 * The null stream is another one in each context, and the per-thread stream also in each thread. So their
 * keys are the context's address plus 1 or 2, which no real stream has, and a number that no other thread
 * ever gets. */
#include "hip.h"

enum {
    NULL_STREAM = 1, /* also the value of hipStreamLegacy */
    PER_THREAD_STREAM = 2
};

static uint64_t thread_number(void)
{
    static _Atomic uint64_t last;
    static _Thread_local uint64_t number;
    return number ? number : (number = ++last);
}

bool gpuscope_hip_is_elsewhere(const void *queue)
{
    const uint64_t thread = ((const known_stream *)queue)->thread;
    return thread != 0 && thread != thread_number();
}

static bool is_special(hipStream_t stream)
{
    return (uintptr_t)stream <= PER_THREAD_STREAM;
}

static gpuscope_queue_key special_key(hipCtx_t context, hipStream_t stream)
{
    const bool per_thread = stream == hipStreamPerThread;
    return (gpuscope_queue_key){(char *)context + (per_thread ? PER_THREAD_STREAM : NULL_STREAM),
                                per_thread ? thread_number() : 0};
}

gpuscope_queue_key gpuscope_hip_key_of(const void *domain, void *stream)
{
    return is_special(stream) ? special_key(((const known_context *)domain)->id.handle, stream)
                              : (gpuscope_queue_key){stream, 0};
}

RELEASE_CALL(destroy_stream, hipStreamDestroy, hipStream_t)
RELEASE_CALL(destroy_event, hipEventDestroy, hipEvent_t)

static void forget_stream(const gpuscope_call *call, const gpuscope_object *object)
{
    gpuscope_hip_visit visit;
    known_stream *queue = object->state;
    if (queue->spare_event)
        TRY(call, queue->domain, hipEventDestroy, (queue->spare_event));
    core.let_go(call, queue->null_stream);
}

/* Destroying a stream blocks on AMD, and is no fence on NVIDIA. */
static const gpuscope_kind known_stream_kind = {"stream",
                                                BACKEND,
                                                0,
                                                KIND_QUEUE | KIND_BLOCKS | KIND_SAFE_IN_USE,
                                                destroy_stream,
                                                .forget = forget_stream};
static const gpuscope_kind stream_kind = {"stream", BACKEND, NEED_HOME, KIND_BLOCKS | KIND_SAFE_IN_USE,
                                          .release = destroy_stream};
static const gpuscope_kind event_kind = {"event", BACKEND, 0, KIND_SAFE_IN_USE, .release = destroy_event};
/* Its need makes it outlive any capture. */
static const gpuscope_kind captured_event_kind = {"event", BACKEND, NEED_DEVICE, KIND_SAFE_IN_USE,
                                                  .release = destroy_event};

/* The hold on `domain` is used up. */
static gpuscope_record *open_stream(const gpuscope_call *call, gpuscope_queue_key key, hipStream_t stream,
                                    gpuscope_record *domain, bool is_blocking)
{
    if (!domain)
        return NULL;
    known_stream state = {.domain = domain_of(domain), .stream = stream, .thread = key.tag};
    /* Then an end need not ask each of thousands of streams. */
    if (is_blocking && !is_older_than(state.domain, ROCM_FIRST_SHOWING_CAPTURES))
        state.null_stream =
            core.hold(BACKEND, KIND_QUEUE, special_key(state.domain->id.handle, NULL).handle, 0);
    const gpuscope_opening opening = {&known_stream_kind, key, &state, .state_size = sizeof state};
    return core.open_queue(call, &opening,
                           (gpuscope_queue_facts){.is_answered_for = state.null_stream != NULL}, domain);
}

gpuscope_record *gpuscope_hip_meet_stream(const gpuscope_call *call, gpuscope_queue_key key)
{
    const uintptr_t special = (uintptr_t)key.handle % 4;
    if (!special)
        return open_stream(call, key, key.handle, gpuscope_hip_hold_device_of_stream(call, key.handle),
                           false);
    hipStream_t stream = special == PER_THREAD_STREAM ? hipStreamPerThread : NULL;
    gpuscope_record *domain = core.hold(BACKEND, KIND_DOMAIN, (char *)key.handle - special, 0);
    /* The key came from a remembered context, which may have another address once it is opened again. */
    if (!domain && !(domain = gpuscope_hip_hold_current(call)))
        return NULL;
    return open_stream(call, special_key(core.describe(domain).handle, stream), stream, domain, false);
}

known_stream *gpuscope_hip_roots_null_stream(const gpuscope_call *call, hipCtx_t primary)
{
    return core.borrow_for_root(call, BACKEND, special_key(primary, NULL));
}

bool gpuscope_hip_borrow_null_stream(const gpuscope_call *call, hipCtx_t context)
{
    /* The program may destroy a context of its own before the root ends. */
    return !gpuscope_hip_is_primary(context) || gpuscope_hip_roots_null_stream(call, context);
}

static bool find_key(const gpuscope_call *call, hipStream_t stream, gpuscope_queue_key *key)
{
    *key = (gpuscope_queue_key){stream, 0};
    if (!is_special(stream))
        return true;
    hipCtx_t context = gpuscope_hip_quick_context(call->arena);
    gpuscope_record *domain = context ? NULL : gpuscope_hip_hold_current(call);
    if (domain)
        context = core.describe(domain).handle;
    core.let_go(call, domain);
    *key = special_key(context, stream);
    return context && (stream == hipStreamPerThread || gpuscope_hip_borrow_null_stream(call, context));
}

known_stream *gpuscope_hip_use(const gpuscope_call *call, hipStream_t stream)
{
    gpuscope_queue_key key;
    return core.usable(call) && gpuscope_hip_has_runtime(call) && find_key(call, stream, &key)
               ? core.borrow(call, BACKEND, key)
               : NULL;
}

void *gpuscope_hip_take_scratch(const gpuscope_call *call, hipStream_t stream,
                                const gpuscope_request *request)
{
    gpuscope_queue_key key = {stream, 0};
    if (is_special(stream)) {
        if (!core.ready(call) || !gpuscope_hip_has_runtime(call))
            return NULL;
        hipCtx_t context = gpuscope_hip_quick_context(call->arena);
        key = context ? special_key(context, stream) : key;
    }
    void *block = core.warm_scratch(call, key, request);
    if (block || !core.ready(call) || !gpuscope_hip_has_runtime(call) || !find_key(call, stream, &key))
        return block;
    return core.scratch(call, key, request);
}

hipStream_t gpuscope_hip_borrow(const char *site, gpuscope_arena *arena, hipStream_t stream)
{
    /* On a failed arena, NULL is more likely a stream that was never made. */
    if (stream || !arena || gpuscope_status_of(arena) == GPUSCOPE_OK)
        gpuscope_hip_use(GPUSCOPE_CALL("arena_hip_borrow"), stream);
    return stream;
}

hipStream_t gpuscope_hip_stream(const char *site, gpuscope_arena *arena, unsigned flags)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_stream");
    gpuscope_hip_visit visit;
    hipStream_t stream = NULL;
    gpuscope_record *domain = gpuscope_hip_begin(call);
    if (!domain || !TRY(call, domain_of(domain), hipStreamCreateWithFlags, (&stream, flags))) {
        core.let_go(call, domain);
        return NULL;
    }
    gpuscope_record *known = open_stream(call, (gpuscope_queue_key){stream, 0}, stream,
                                         core.hold_again(domain), flags == hipStreamDefault);
    if (!known)
        TRY(call, domain_of(domain), hipStreamDestroy, (stream));
    core.let_go(call, domain);
    return known ? core.own_shared(call, &(gpuscope_resource){&stream_kind, stream, .needs = known}) : NULL;
}

hipStream_t gpuscope_hip_adopt_stream(const char *site, gpuscope_arena *arena, hipStream_t stream)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_adopt_stream");
    gpuscope_resource resource = {.kind = &stream_kind, .handle = stream, .way = OWN_ADOPTED};
    if (stream && is_special(stream)) {
        core.raise(call, GPUSCOPE_INVALID, 0, "the runtime's own streams cannot be destroyed: borrow them");
        return NULL;
    }
    if (!gpuscope_hip_can_adopt(call, &resource))
        return NULL;
    resource.needs = core.hold(BACKEND, KIND_QUEUE, stream, 0);
    if (!resource.needs)
        resource.needs = gpuscope_hip_meet_stream(call, (gpuscope_queue_key){stream, 0});
    return core.own_shared(call, &resource);
}

static void note_capture(const gpuscope_call *call, void *queue, void *found)
{
    *(bool *)found = *(bool *)found || gpuscope_hip_capture_of(call, queue) != CAPTURE_NONE;
}

hipEvent_t gpuscope_hip_event(const char *site, gpuscope_arena *arena, unsigned flags)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_event");
    gpuscope_hip_visit visit;
    hipEvent_t event = NULL;
    gpuscope_record *domain = gpuscope_hip_begin(call);
    const bool made = domain && TRY(call, domain_of(domain), hipEventCreateWithFlags, (&event, flags));
    bool in_capture = false;
    if (made && is_older_than(domain_of(domain), ROCM_FIRST_FORGETTING_EVENTS))
        core.each_queue(call, domain, note_capture, &in_capture);
    return gpuscope_hip_made(call, made, in_capture ? &captured_event_kind : &event_kind, event, domain);
}

hipEvent_t gpuscope_hip_adopt_event(const char *site, gpuscope_arena *arena, hipEvent_t event)
{
    return gpuscope_hip_adopt(GPUSCOPE_CALL("arena_hip_adopt_event"), &event_kind, event);
}
