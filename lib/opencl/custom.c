/* Resources of extensions and of other libraries. */
#include "opencl.h"

void *gpuscope_cl_own_(const char *site, gpuscope_arena *arena, cl_command_queue queue, uintptr_t handle,
                       gpuscope_destroyer_ destroy, const char *text, gpuscope_own_options options)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_own");
    if (!handle || core.is_inherited(arena) || !gpuscope_cl_has_runtime(call))
        return NULL;
    gpuscope_custom custom = {handle, destroy, text, .options = options};
    const known_queue *known = core.given(call, queue, "queue") && core.is_live(arena)
                                   ? core.borrow(call, BACKEND, (gpuscope_queue_key){queue, 0})
                                   : NULL;
    if (known) {
        custom.context = known->domain->id.handle;
        return core.own_custom(call, &custom, core.hold_again(known->domain->id.record));
    }
    /* No end will wait for this queue. The arena has failed, so its tries add no more work. */
    if (queue && (gpuscope_cl_is_on_device(call, queue) || gpuscope_cl_drain(call, queue)) &&
        GET(call, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, cl_context, &custom.context))
        return core.own_custom(call, &custom, NULL);
    core.raise(call, GPUSCOPE_IN_USE, 0, "the handle is left alone, since its queue could not be waited for");
    return NULL;
}
