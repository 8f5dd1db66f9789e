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
    if (!stream)
        return gpuscope_hip_hold_device_of_thread(call);
    const known_stream *queue = gpuscope_hip_use(call, stream);
    return queue ? core.hold_again(queue->domain->id.record) : NULL;
}

void *gpuscope_hip_own_(const char *site, gpuscope_arena *arena, uintptr_t handle,
                        gpuscope_destroyer_ destroy, const char *text, gpuscope_own_options options)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_own");
    if (!handle || !gpuscope_hip_has_runtime(call))
        return NULL;
    const gpuscope_custom custom = {handle, destroy, text, options, .release = release_custom};
    return core.own_custom(call, &custom, core.is_live(arena) ? hold_device(call, options.stream) : NULL);
}
