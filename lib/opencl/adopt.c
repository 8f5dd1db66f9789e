/* Adopting and retaining, for every kind that has a reference count. */
#include "opencl.h"

void *gpuscope_cl_take(const gpuscope_call *call, const gpuscope_kind *kind, gpuscope_cl_adopter *adopter,
                       void *handle, gpuscope_way way)
{
    gpuscope_resource resource = {.kind = kind, .handle = handle, .way = way};
    if (way == OWN_RETAINED)
        return can_make(call, handle, kind->name) && kind->retain(call, handle) ? adopter(call, &resource)
                                                                                : NULL;
    return gpuscope_cl_has_runtime(call) && core.can_adopt(call, &resource) ? adopter(call, &resource) : NULL;
}
