/* What the constructors, adopters and releases of all kinds share. */
#include "hip.h"

void *gpuscope_hip_made(const gpuscope_call *call, bool made, const gpuscope_kind *kind, void *handle,
                        gpuscope_record *needs)
{
    if (made)
        return core.own(call, &(gpuscope_resource){.kind = kind, .handle = handle, .needs = needs});
    core.let_go(call, needs);
    return NULL;
}

bool gpuscope_hip_can_adopt(const gpuscope_call *call, const gpuscope_resource *resource)
{
    return gpuscope_hip_has_runtime(call) && core.can_adopt(call, resource);
}

void *gpuscope_hip_adopt(const gpuscope_call *call, const gpuscope_kind *kind, void *handle)
{
    gpuscope_resource resource = {.kind = kind, .handle = handle, .way = OWN_ADOPTED};
    if (!gpuscope_hip_can_adopt(call, &resource))
        return NULL;
    resource.needs = gpuscope_hip_hold_current(call);
    return core.own(call, &resource);
}

bool gpuscope_hip_may_release(const gpuscope_call *call, const gpuscope_object *object)
{
    return object->domain || !(object->kind->needs & NEED_WAITS) || gpuscope_hip_wait_device(call, NULL);
}
