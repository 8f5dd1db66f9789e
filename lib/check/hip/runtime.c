#include "runtime.h"

#include "../preload/preload.h"

hip_runtime runtime;

bool runtime_load(void)
{
#define X(name, parameters)                                                                                  \
    (runtime.name = (hipError_t(*) parameters)gpuscope_preload_find_next(#name)) !=                          \
        NULL && // NOLINT(bugprone-macro-parentheses)
    return RUNTIME_CALLS(X) true;
#undef X
}

int runtime_current_device(void)
{
    int device = 0;
    runtime.hipGetDevice(&device);
    return device;
}

thread_state runtime_enter(int device)
{
    const bool had_error = runtime.hipPeekAtLastError() != hipSuccess;
    const thread_state before = {runtime_current_device(), device, had_error};
    if (device != before.device)
        runtime.hipSetDevice(device);
    return before;
}

void runtime_leave(thread_state before)
{
    if (before.entered != before.device)
        runtime.hipSetDevice(before.device);
    if (!before.had_error)
        runtime.hipGetLastError();
}
