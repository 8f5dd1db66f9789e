/* Devices, contexts, errors and the state of each thread. */
#include "front.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_RELEASE = 604 /* it has the most quirks */
};

typedef struct {
    object base;
    size_t created, retained; /* by hipCtxCreate and by hipDevicePrimaryCtxRetain */
} context;

static const object_kind context_kind = {.name = "HIP context"};
static void *context_handles[DEVICE_COUNT];

static _Thread_local thread_state own_state;
static pthread_key_t thread_exit_key;
static uint64_t threads_seen;

static void on_thread_exit(void *state)
{
    ENGINE_LOCKED;
    release_thread_streams(state);
}

__attribute__((constructor)) static void watch_thread_exits(void)
{
    pthread_key_create(&thread_exit_key, on_thread_exit);
}

thread_state *this_thread(void)
{
    if (own_state.generation != engine_generation) {
        own_state = (thread_state){.generation = engine_generation, .id = ++threads_seen};
        pthread_setspecific(thread_exit_key, &own_state);
    }
    return &own_state;
}

const hip_quirks *quirks(void)
{
    static hip_quirks played;
    static int usual;
    if (!usual) {
        const char *name = getenv("SIM_HIP_RELEASE");
        usual = !name ? USUAL_RELEASE : strcmp(name, "CUDA") == 0 ? CUDA : (int)strtol(name, NULL, 10);
    }
    const int release = engine.hip_release ? engine.hip_release : usual;
    if (played.release != release)
        played = quirks_of(release);
    return &played;
}

hipError_t remember(hipError_t error)
{
    if (error != hipSuccess && (error != hipErrorNotReady || quirks()->success_erases_error))
        this_thread()->last_error = error;
    return error;
}

hipError_t device_health(int device)
{
    if (engine.devices[device].lost)
        return hipErrorLaunchFailure;
    return engine.devices[device].hip_faulted ? hipErrorIllegalAddress : hipSuccess;
}

hipError_t enter_call(const char *call, const void *subject, hipError_t usual_error)
{
    if (quirks()->success_erases_error)
        this_thread()->last_error = hipSuccess;
    return (hipError_t)engine_enter(call, subject, usual_error);
}

hipError_t enter_runtime(const char *call, const void *subject, hipError_t usual_error)
{
    hipError_t injected = enter_call(call, subject, usual_error);
    if (injected == hipSuccess)
        engine.devices[this_thread()->device].hip_initialised = true;
    return injected;
}

void check_can_free(const object *freed)
{
    if (freed->device != this_thread()->device)
        engine_violation("%s %p belongs to device %d, but device %d is current", freed->kind->name,
                         handle_of(freed), freed->device, this_thread()->device);
    else if (freed->dependents)
        engine_violation("%s %p still has a texture or surface over it", freed->kind->name, handle_of(freed));
    else
        engine_require_idle(freed);
}

static bool exists(int device)
{
    return device >= 0 && device < DEVICE_COUNT;
}

hipError_t hipInit(unsigned flags)
{
    ENTER(NULL, hipErrorNotInitialized);
    REQUIRE(flags == 0, hipErrorInvalidValue);
    return hipSuccess;
}

hipError_t hipRuntimeGetVersion(int *version)
{
    ENTER_LIGHTLY(version, hipErrorInvalidValue);
    REQUIRE(version, hipErrorInvalidValue);
    *version = quirks()->release / 100 * 10000000 + quirks()->release % 100 * 100000;
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count)
{
    ENTER_LIGHTLY(count, hipErrorNoDevice);
    REQUIRE(count, hipErrorInvalidValue);
    *count = DEVICE_COUNT;
    return hipSuccess;
}

hipError_t hipGetDevice(int *device)
{
    ENTER_LIGHTLY(device, hipErrorInvalidDevice);
    REQUIRE(device, hipErrorInvalidValue);
    *device = this_thread()->device;
    return hipSuccess;
}

hipError_t hipSetDevice(int device)
{
    ENTER_LIGHTLY(NULL, hipErrorInvalidDevice);
    REQUIRE(exists(device), hipErrorInvalidDevice);
    this_thread()->device = device;
    return hipSuccess;
}

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal)
{
    ENTER(device, hipErrorInvalidDevice);
    REQUIRE(device, hipErrorInvalidValue);
    REQUIRE(exists(ordinal), hipErrorInvalidDevice);
    *device = ordinal;
    return hipSuccess;
}

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device)
{
    ENTER(name, hipErrorInvalidDevice);
    REQUIRE(name && length > 0, hipErrorInvalidValue);
    REQUIRE(exists(device), hipErrorInvalidDevice);
    snprintf(name, (size_t)length, "Simulated GPU %d", device);
    return hipSuccess;
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device)
{
    ENTER(bytes, hipErrorInvalidDevice);
    REQUIRE(bytes, hipErrorInvalidValue);
    REQUIRE(exists(device), hipErrorInvalidDevice);
    *bytes = engine.devices[device].capacity;
    return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device)
{
    ENTER_LIGHTLY(value, hipErrorInvalidDevice);
    REQUIRE(value && attribute == hipDeviceAttributeMemoryPoolsSupported, hipErrorInvalidValue);
    REQUIRE(exists(device), hipErrorInvalidDevice);
    *value = quirks()->has_async_memory;
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *available, size_t *total)
{
    ENTER(available, hipErrorInvalidValue);
    TRY(device_health(this_thread()->device));
    const device_state *device = &engine.devices[this_thread()->device];
    if (available)
        *available = device->capacity > device->live_bytes ? device->capacity - device->live_bytes : 0;
    if (total)
        *total = device->capacity;
    return hipSuccess;
}

/* As on AMD, there is one context per device, and taking it leaves the current device alone. */
static hipError_t take_context(hipCtx_t *handle, int device, bool primary)
{
    REQUIRE(handle, hipErrorInvalidValue);
    REQUIRE(exists(device), hipErrorInvalidDevice);
    TRY(device_health(device));
    context *shared = engine_peek(context_handles[device], &context_kind);
    if (shared)
        engine_retain(&shared->base);
    else
        shared = engine_create(&context_kind, sizeof *shared, device);
    ++*(primary ? &shared->retained : &shared->created);
    engine.devices[device].hip_initialised = true;
    *handle = context_handles[device] = handle_of(&shared->base);
    return hipSuccess;
}

static hipError_t give_context_back(context *shared, bool primary)
{
    size_t *count = !shared ? NULL : primary ? &shared->retained : &shared->created;
    if (!count || !*count) {
        engine_violation("no %s is left to undo", primary ? "hipDevicePrimaryCtxRetain" : "hipCtxCreate");
        return remember(hipErrorInvalidContext);
    }
    --*count;
    engine_release(&shared->base);
    return hipSuccess;
}

hipError_t hipDevicePrimaryCtxRetain(hipCtx_t *handle, hipDevice_t device)
{
    ENTER(handle, hipErrorOutOfMemory);
    return take_context(handle, device, true);
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t device)
{
    ENTER(NULL, hipErrorInvalidContext);
    REQUIRE(exists(device), hipErrorInvalidDevice);
    TRY(device_health(device));
    return give_context_back(engine_peek(context_handles[device], &context_kind), true);
}

hipError_t hipCtxCreate(hipCtx_t *handle, unsigned flags, hipDevice_t device)
{
    (void)flags;
    ENTER(handle, hipErrorOutOfMemory);
    return take_context(handle, device, false);
}

hipError_t hipCtxDestroy(hipCtx_t handle)
{
    ENTER(handle, hipErrorInvalidContext);
    LOOK_UP(context, shared, handle, &context_kind);
    return give_context_back(shared, false);
}

hipError_t hipPeekAtLastError(void)
{
    ENGINE_LOCKED;
    engine_enter(__func__, NULL, 0);
    return this_thread()->last_error;
}

hipError_t hipGetLastError(void)
{
    ENGINE_LOCKED;
    engine_enter(__func__, NULL, 0);
    hipError_t error = this_thread()->last_error;
    this_thread()->last_error = hipSuccess;
    return error;
}

static const char *name_of(hipError_t error)
{
#define NAMED(value)                                                                                         \
    {                                                                                                        \
        value, #value                                                                                        \
    }
    static const struct {
        hipError_t value;
        const char *name;
    } names[] = {
        NAMED(hipSuccess),
        NAMED(hipErrorInvalidValue),
        NAMED(hipErrorOutOfMemory),
        NAMED(hipErrorNotInitialized),
        NAMED(hipErrorDeinitialized),
        NAMED(hipErrorInvalidConfiguration),
        NAMED(hipErrorInvalidDevicePointer),
        NAMED(hipErrorNoDevice),
        NAMED(hipErrorInvalidDevice),
        NAMED(hipErrorInvalidImage),
        NAMED(hipErrorInvalidContext),
        NAMED(hipErrorNoBinaryForGpu),
        NAMED(hipErrorFileNotFound),
        NAMED(hipErrorInvalidHandle),
        NAMED(hipErrorIllegalState),
        NAMED(hipErrorNotFound),
        NAMED(hipErrorNotReady),
        NAMED(hipErrorIllegalAddress),
        NAMED(hipErrorLaunchOutOfResources),
        NAMED(hipErrorHostMemoryAlreadyRegistered),
        NAMED(hipErrorHostMemoryNotRegistered),
        NAMED(hipErrorLaunchFailure),
        NAMED(hipErrorNotSupported),
        NAMED(hipErrorStreamCaptureUnsupported),
        NAMED(hipErrorStreamCaptureInvalidated),
        NAMED(hipErrorStreamCaptureMerge),
        NAMED(hipErrorStreamCaptureUnmatched),
        NAMED(hipErrorStreamCaptureUnjoined),
        NAMED(hipErrorStreamCaptureIsolation),
        NAMED(hipErrorStreamCaptureImplicit),
        NAMED(hipErrorStreamCaptureWrongThread),
        NAMED(hipErrorCapturedEvent),
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].value == error)
            return names[i].name;
    return "hipErrorUnknown";
}

const char *hipGetErrorName(hipError_t error)
{
    ENGINE_LOCKED;
    engine_enter(__func__, NULL, 0);
    return name_of(error);
}

const char *hipGetErrorString(hipError_t error)
{
    ENGINE_LOCKED;
    engine_enter(__func__, NULL, 0);
    return name_of(error);
}
