/* Resources of extensions and of other libraries. */
#include "opencl.h"

/* For a queue that no end will wait for. The arena has failed, so its tries add no more work. */
static bool finish_unknown_queue(const gpuscope_call *call, cl_command_queue queue, gpuscope_custom *custom)
{
    if (!queue)
        return custom->destroy.form != GPUSCOPE_TAKES_CONTEXT_;
    return (gpuscope_cl_is_on_device(call, queue) || gpuscope_cl_drain(call, queue)) &&
           GET(call, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, cl_context, &custom->context);
}

void *gpuscope_cl_own_(const char *site, gpuscope_arena *arena, cl_command_queue queue, uintptr_t handle,
                       gpuscope_destroyer_ destroy, const char *text, gpuscope_own_options options)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_own");
    gpuscope_custom custom = {handle, destroy, text, .options = options};
    if (!handle)
        return core.own_custom(call, &custom, NULL);
    if (core.is_inherited(arena) || !gpuscope_cl_has_runtime(call))
        return NULL;
    if (!queue)
        can_make(call, queue, "queue");
    const known_queue *known =
        queue && core.is_live(arena) ? core.borrow(call, BACKEND, (gpuscope_queue_key){queue, 0}) : NULL;
    if (known) {
        custom.context = known->domain->id.handle;
        return core.own_custom(call, &custom, core.hold_again(known->domain->id.record));
    }
    if (finish_unknown_queue(call, queue, &custom))
        return core.own_custom(call, &custom, NULL);
    core.raise(call, GPUSCOPE_IN_USE, 0, "the handle is left alone, since its queue could not be used");
    return NULL;
}
