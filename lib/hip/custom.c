/* Resources of other libraries. */
#include "hip.h"

static void release_custom(const gpuscope_call *call, const gpuscope_object *object)
{
    gpuscope_hip_visit visit;
    if (!gpuscope_hip_may_release(call, object))
        return;
    hipError_t error = gpuscope_hip_enter(&visit, object->domain, true);
    if (succeeded(call, (int)error, "switching to its device") && !core.run_destroy(call, object))
        error = hipErrorUnknown;
    gpuscope_hip_leave(call, &visit, error);
}

static gpuscope_record *hold_device(const gpuscope_call *call, hipStream_t stream)
{
    const bool is_live = core.is_live(call->arena);
    if (!stream)
        return is_live ? gpuscope_hip_hold_device_of_thread(call) : NULL;
    const known_stream *queue = is_live ? gpuscope_hip_use(call, stream) : NULL;
    if (queue)
        return core.hold_again(queue->domain->id.record);
    /* No end will wait for this stream. The arena has failed, so its tries add no more work. */
    gpuscope_hip_visit visit;
    TRY(call, NULL, hipStreamSynchronize, (stream));
    return NULL;
}

void *gpuscope_hip_own_(const char *site, gpuscope_arena *arena, uintptr_t handle,
                        gpuscope_destroyer_ destroy, const char *text, gpuscope_own_options options)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_own");
    if (core.is_inherited(arena) || (handle && !gpuscope_hip_has_runtime(call)))
        return NULL;
    gpuscope_custom custom = {handle, destroy, text, options, .release = release_custom};
    custom.options.stream = NULL;
    return core.own_custom(call, &custom, handle ? hold_device(call, options.stream) : NULL);
}
