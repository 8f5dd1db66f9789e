#include "runtime.h"

#include <stdlib.h>
#include <string.h>

script cue;
int runtime_version = 60200000;
void *known_block;

void add_argument(argument_bytes *list, const void *argument, size_t size)
{
    memcpy(list->bytes + list->size, argument, size);
    list->size += size;
}

static hipError_t play(const char *name, const hip_call *facts, const argument_bytes *arguments)
{
    static uintptr_t last = (uintptr_t)1 << 32;
    void *result = (void *)(last += (uintptr_t)1 << 27);
    if (cue.name && strcmp(cue.name, name) == 0) {
        cue.arguments = *arguments;
        if (facts->effect == HIP_CALL_BACK && facts->callback.plain) {
            cue.callback = *facts->callback.plain;
            cue.data = *facts->callback.data;
        }
        if (cue.exits)
            exit(EXIT_SUCCESS);
        if (++cue.calls <= cue.failures)
            return (hipError_t)cue.error;
        result = cue.result ? cue.result : result;
    } else if (strcmp(name, "hipMemGetAddressRange") == 0) {
        void **base;
        memcpy(&base, arguments->bytes, sizeof base);
        return (*base = known_block) ? hipSuccess : hipErrorInvalidValue;
    }
    if (facts->result)
        memcpy((void *)facts->result, &result, sizeof result);
    return hipSuccess;
}

#define NOTE(argument) add_argument(&given, &(argument), sizeof(argument));
// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define HIP_CALL(function, parameters, arguments, ...)                                                       \
    hipError_t function parameters                                                                           \
    {                                                                                                        \
        argument_bytes given = {0};                                                                          \
        EACH(NOTE, arguments, arguments)                                                                     \
        return play(#function, &(hip_call){__VA_ARGS__}, &given);                                            \
    }
// NOLINTEND(bugprone-macro-parentheses)
#include "../../../lib/check/hip/calls.h"

/* What only the checker calls. */

hipError_t hipGetDevice(int *device)
{
    *device = 0;
    return hipSuccess;
}

hipError_t hipSetDevice(int device)
{
    return device == 0 ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipPeekAtLastError(void)
{
    return hipSuccess;
}

hipError_t hipGetLastError(void)
{
    return hipSuccess;
}

hipError_t hipRuntimeGetVersion(int *version)
{
    *version = runtime_version;
    return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(const int *mode)
{
    (void)mode;
    return hipSuccess;
}
