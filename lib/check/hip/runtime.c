#include "runtime.h"

#include "../preload/preload.h"

hip_runtime runtime;

bool runtime_load(void)
{
    bool has_all = true;
    any_function found;
// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define X(name, parameters)                                                                                  \
    found = gpuscope_preload_find_next(#name);                                                               \
    runtime.name = (hipError_t(*) parameters)found;                                                          \
    has_all = has_all && found;
    RUNTIME_CALLS(X)
#undef X
    // NOLINTEND(bugprone-macro-parentheses)
    return has_all;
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
