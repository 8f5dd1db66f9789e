/* Devices and their contexts.
 *
 * arena_hip_context gives the primary context. hipCtxCreate would not make the device current on AMD, and on
 * NVIDIA it would leave a context on a thread's stack that no other thread can pop. */
#include "hip.h"

#include <stdlib.h>

enum {
    MOST_DEVICES = 256
};

/* Each device's primary context, as last seen. These hold no reference. */
static _Atomic(hipCtx_t) primaries[MOST_DEVICES];

/* Makes a call that needs no device, and leaves no error behind. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own */
#define ASK(name, arguments)                                                                                 \
    (was_clean = DRIVER(hipPeekAtLastError)() == hipSuccess, tidy(DRIVER(name) arguments, &was_clean))
/* NOLINTEND(bugprone-macro-parentheses) */

static int tidy(hipError_t error, const bool *was_clean)
{
    if (error != hipSuccess && *was_clean)
        (void)DRIVER(hipGetLastError)();
    return (int)error;
}

static void release_primary(const gpuscope_call *call, const gpuscope_object *object)
{
    const known_context *domain = object->state;
#ifdef __HIP_PLATFORM_NVIDIA__
    /* It needs no context, and may destroy this one. */
    core.check(call, BACKEND, (int)hipDevicePrimaryCtxRelease(domain->device), "hipDevicePrimaryCtxRelease");
#else
    gpuscope_hip_visit visit;
    TRY(call, domain, hipDevicePrimaryCtxRelease, (domain->device));
#endif
}

static void destroy_context(const gpuscope_call *call, const gpuscope_object *object)
{
    bool was_clean;
    core.check(call, BACKEND, ASK(hipCtxDestroy, (object->handle)), "hipCtxDestroy");
}

static const gpuscope_kind primary_kind = {"context", BACKEND, 0, KIND_DOMAIN | KIND_SAFE_IN_USE,
                                           .release = release_primary};

/* Reports that `error` came up, as a lack of devices if that is why. */
static bool check_device(const gpuscope_call *call, int error, const char *what, int device)
{
    if (error == hipSuccess)
        return true;
    bool was_clean;
    int count = 0;
    const int count_error = ASK(hipGetDeviceCount, (&count));
    if (count_error == hipSuccess && count > 0 && (device < 0 || device >= count))
        core.raise(call, GPUSCOPE_NO_DEVICE, error, "there is no HIP device %d, only 0 to %d", device,
                   count - 1);
    else if (count_error == hipSuccess ? count > 0 : BACKEND->status_of(count_error) != GPUSCOPE_NO_DEVICE)
        core.check(call, BACKEND, error, "%s", what);
    else
        core.raise(
            call, GPUSCOPE_NO_DEVICE, hipErrorNoDevice,
            "no HIP device (hipErrorNoDevice). Install the GPU's driver, get access to its device files "
            "(AMD: /dev/kfd, in the render group), and check HIP_VISIBLE_DEVICES or CUDA_VISIBLE_DEVICES");
    return false;
}

static bool find_release(const gpuscope_call *call, int *rocm)
{
#ifdef __HIP_PLATFORM_NVIDIA__
    (void)call;
    *rocm = INT_MAX;
    return true;
#else
    bool was_clean;
    return succeeded(call, ASK(hipRuntimeGetVersion, (rocm)), "hipRuntimeGetVersion");
#endif
}

/* A primary context comes with a reference, which is used up. */
static gpuscope_record *open_domain(const gpuscope_call *call, const gpuscope_kind *kind, hipCtx_t context,
                                    int device)
{
    bool was_clean;
    char name[256] = "", title[280];
    known_context state = {.device = device};
    int has_pools = 0;
    const gpuscope_opening opening = {
        kind, {context, 0}, &state, sizeof state, .has_reference = kind == &primary_kind};
    if (!succeeded(call, ASK(hipDeviceGetName, (name, sizeof name - 1, device)), "hipDeviceGetName") ||
        !succeeded(call, ASK(hipDeviceTotalMem, (&state.memory, device)), "hipDeviceTotalMem") ||
        !succeeded(call,
                   ASK(hipDeviceGetAttribute, (&has_pools, hipDeviceAttributeMemoryPoolsSupported, device)),
                   "hipDeviceGetAttribute") ||
        !find_release(call, &state.rocm)) {
        if (opening.has_reference)
            succeeded(call, ASK(hipDevicePrimaryCtxRelease, (device)), "hipDevicePrimaryCtxRelease");
        return NULL;
    }
    state.has_async_memory = has_pools;
    snprintf(title, sizeof title, "HIP %d: %s", device, name);
    return core.open_domain(call, &opening,
                            (gpuscope_domain_facts){.device = &primaries[device], .device_name = title});
}

static gpuscope_record *hold_device(const gpuscope_call *call, int device)
{
    const bool in_range = device >= 0 && device < MOST_DEVICES;
    hipCtx_t context = in_range ? primaries[device] : NULL;
    gpuscope_record *domain = context ? core.hold(BACKEND, KIND_DOMAIN, context, 0) : NULL;
    if (domain)
        return domain;
    bool was_clean;
    int count = 0;
    /* This also initialises the runtime. */
    int error = ASK(hipGetDeviceCount, (&count));
    if (error == hipSuccess)
        error = in_range && device < count ? ASK(hipDevicePrimaryCtxRetain, (&context, device))
                                           : hipErrorInvalidDevice;
    if (!check_device(call, error, "opening the device", device))
        return NULL;
    primaries[device] = context;
    return open_domain(call, &primary_kind, context, device);
}

bool gpuscope_hip_is_primary(hipCtx_t context)
{
    for (int device = 0; device < MOST_DEVICES; device++) {
        if (primaries[device] == context)
            return true;
    }
    return false;
}

static int current_device(const gpuscope_call *call)
{
    bool was_clean;
    int device = 0;
    return check_device(call, ASK(hipGetDevice, (&device)), "hipGetDevice", 0) ? device : -1;
}

static bool set_device(const gpuscope_call *call, int device)
{
    bool was_clean;
    return check_device(call, ASK(hipSetDevice, (device)), "hipSetDevice", device);
}

#ifdef __HIP_PLATFORM_NVIDIA__
/* Here a program can have contexts of its own, with their own memory and streams. */
static const gpuscope_kind created_kind = {"context", BACKEND, 0, KIND_DOMAIN, .release = destroy_context};

static gpuscope_record *hold_context(const gpuscope_call *call, hipCtx_t context)
{
    gpuscope_record *domain = core.hold(BACKEND, KIND_DOMAIN, context, 0);
    if (domain)
        return domain;
    gpuscope_hip_visit visit;
    hipDevice_t device = 0;
    if (!TRY(call, &(known_context){.id.handle = context}, hipCtxGetDevice, (&device)))
        return NULL;
    unsigned flags = 0;
    int active = 0;
    /* Retaining a primary context that is not active would create it. */
    if (hipDevicePrimaryCtxGetState(device, &flags, &active) == hipSuccess && active) {
        if (!(domain = hold_device(call, device)) || core.describe(domain).handle == context)
            return domain;
        core.let_go(call, domain);
    }
    return open_domain(call, &created_kind, context, device);
}

static hipCtx_t thread_context(void)
{
    hipCtx_t context = NULL;
    return hipCtxGetCurrent(&context) == hipSuccess ? context : NULL;
}

static gpuscope_record *hold_thread_context(const gpuscope_call *call)
{
    hipCtx_t context = thread_context();
    if (context)
        return hold_context(call, context);
    /* The module calls, unlike the runtime's, do not bind a context to the thread by themselves. */
    const int device = current_device(call);
    return device >= 0 && set_device(call, device) ? hold_device(call, device) : NULL;
}

gpuscope_record *gpuscope_hip_hold_device_of_stream(const gpuscope_call *call, hipStream_t stream)
{
    hipCtx_t context = NULL;
    return cuStreamGetCtx(stream, &context) == CUDA_SUCCESS ? hold_context(call, context)
                                                            : gpuscope_hip_hold_current(call);
}

gpuscope_record *gpuscope_hip_hold_device_of_memory(const gpuscope_call *call, void *memory)
{
    hipCtx_t context = NULL;
    const bool found =
        cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, (CUdeviceptr)memory) == CUDA_SUCCESS;
    return found && context ? hold_context(call, context) : gpuscope_hip_hold_current(call);
}

hipCtx_t gpuscope_hip_adopt_context(const char *site, gpuscope_arena *arena, hipCtx_t context)
{
    static const gpuscope_kind kind = {"context", BACKEND, DEVICE_NEEDS, KIND_BLOCKS,
                                       .release = destroy_context};
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_adopt_context");
    gpuscope_resource resource = {.kind = &kind, .handle = context, .way = OWN_ADOPTED};
    if (!gpuscope_hip_can_adopt(call, &resource))
        return NULL;
    resource.needs = hold_context(call, context);
    return core.own_shared(call, &resource);
}

static bool save_thread(const gpuscope_call *call, intptr_t *state)
{
    (void)call;
    *state = (intptr_t)thread_context();
    return true;
}

static void restore_thread(const gpuscope_call *call, intptr_t state)
{
    core.check(call, BACKEND, (int)hipCtxSetCurrent((hipCtx_t)state), "hipCtxSetCurrent");
}
#else
static hipCtx_t thread_context(void)
{
    int device = 0;
    if (DRIVER(hipGetDevice)(&device) == hipSuccess)
        return device < MOST_DEVICES ? primaries[device] : NULL;
    (void)DRIVER(hipGetLastError)();
    return NULL;
}

static gpuscope_record *hold_thread_context(const gpuscope_call *call)
{
    const int device = current_device(call);
    return device >= 0 ? hold_device(call, device) : NULL;
}

gpuscope_record *gpuscope_hip_hold_device_of_stream(const gpuscope_call *call, hipStream_t stream)
{
    const int device = DRIVER(hipGetStreamDeviceId)(stream);
    return check_device(call, device < 0 ? hipErrorInvalidHandle : hipSuccess, "hipGetStreamDeviceId", 0)
               ? hold_device(call, device)
               : NULL;
}

gpuscope_record *gpuscope_hip_hold_device_of_memory(const gpuscope_call *call, void *memory)
{
    bool was_clean;
    hipPointerAttribute_t attributes = {.device = -1};
    const bool found =
        ASK(hipPointerGetAttributes, (&attributes, memory)) == hipSuccess && attributes.device >= 0;
    return found ? hold_device(call, attributes.device) : gpuscope_hip_hold_current(call);
}

/* Here every context of a device is the same object, and destroying it frees nothing. */
hipCtx_t gpuscope_hip_adopt_context(const char *site, gpuscope_arena *arena, hipCtx_t context)
{
    static const gpuscope_kind kind = {"context", BACKEND, 0, KIND_REPEATS | KIND_SAFE_IN_USE,
                                       .release = destroy_context};
    return gpuscope_hip_adopt(GPUSCOPE_CALL("arena_hip_adopt_context"), &kind, context);
}

static bool save_thread(const gpuscope_call *call, intptr_t *state)
{
    return (*state = current_device(call)) >= 0;
}

static void restore_thread(const gpuscope_call *call, intptr_t state)
{
    set_device(call, (int)state);
}
#endif

hipCtx_t gpuscope_hip_quick_context(const gpuscope_arena *arena)
{
    const int chosen = core.setting(arena);
    return chosen >= 0 ? primaries[chosen] : thread_context();
}

gpuscope_record *gpuscope_hip_hold_current(const gpuscope_call *call)
{
    const int chosen = core.setting(call->arena);
    return chosen >= 0 ? hold_device(call, chosen) : hold_thread_context(call);
}

/* Much HIP work names no stream, and clean-ups must wait for that too. */
static gpuscope_record *with_null_stream(const gpuscope_call *call, gpuscope_record *domain)
{
    if (!domain || gpuscope_hip_borrow_null_stream(call, core.describe(domain).handle))
        return domain;
    core.let_go(call, domain);
    return NULL;
}

gpuscope_record *gpuscope_hip_hold_device_of_thread(const gpuscope_call *call)
{
    return with_null_stream(call, hold_thread_context(call));
}

gpuscope_record *gpuscope_hip_begin(const gpuscope_call *call)
{
    if (!core.ready(call) || !gpuscope_hip_has_runtime(call))
        return NULL;
    hipCtx_t context = gpuscope_hip_quick_context(call->arena);
    if (!context || !gpuscope_hip_is_primary(context))
        return with_null_stream(call, gpuscope_hip_hold_current(call));
    /* That stream leads to the domain with no look-up in the index. */
    known_stream *null_stream = gpuscope_hip_roots_null_stream(call, context);
    return null_stream ? core.hold_again(null_stream->domain->id.record) : NULL;
}

/* A switch of one thread's device, for as long as an arena lives. */
typedef struct choice {
    struct choice *older, *newer; /* in the ring of all threads' choices, or NULL */
    uintptr_t thread;
    intptr_t before; /* what was current on that thread */
} choice;

/* Takes the lock, and returns the head of the ring. A forked child starts with no choices. */
static choice *lock_choices(void)
{
    static choice head = {.older = &head, .newer = &head};
    static unsigned process;
    const unsigned now = core.lock();
    if (now != process)
        head.older = head.newer = &head;
    process = now;
    return &head;
}

static void enter_choice(choice *made)
{
    choice *head = lock_choices();
    made->older = head->older;
    made->newer = head;
    head->older->newer = made;
    head->older = made;
    core.unlock();
}

/* Sibling arenas end in any order, so a thread's choices do not nest. False if a newer one on the thread is
 * in force, which will restore in this one's place. */
static bool withdraw_choice(choice *made)
{
    choice *head = lock_choices(), *newer = made->newer;
    if (newer) {
        made->older->newer = newer;
        newer->older = made->older;
        made->older = made->newer = NULL;
        while (newer != head && newer->thread != made->thread)
            newer = newer->newer;
        if (newer != head)
            newer->before = made->before;
    }
    core.unlock();
    return newer == head;
}

static void release_choice(const gpuscope_call *call, const gpuscope_object *object)
{
    choice *made = object->state;
    /* Another thread's device is out of reach, and one that the program has changed since is its own affair.
     */
    if (withdraw_choice(made) && made->thread == core.this_thread() && thread_context() == object->handle)
        restore_thread(call, made->before);
}

static void forget_choice(const gpuscope_call *call, const gpuscope_object *object)
{
    (void)call;
    withdraw_choice(object->state);
}

static const gpuscope_kind choice_kind = {
    "current device",       BACKEND, 0, KIND_SETTING | KIND_REPEATS | KIND_SAFE_IN_USE, release_choice,
    .forget = forget_choice};

static hipCtx_t choose(const gpuscope_call *call, int device)
{
    gpuscope_record *domain = core.ready(call) && gpuscope_hip_has_runtime(call)
                                  ? with_null_stream(call, hold_device(call, device))
                                  : NULL;
    choice *made = domain ? core.calloc(call, sizeof *made) : NULL;
    if (made && save_thread(call, &made->before) && set_device(call, device)) {
        made->thread = core.this_thread();
        enter_choice(made);
        return core.own(call, &(gpuscope_resource){&choice_kind, core.describe(domain).handle,
                                                   .size = (size_t)device, .needs = domain, .state = made});
    }
    free(made);
    core.let_go(call, domain);
    return NULL;
}

hipCtx_t gpuscope_hip_context(const char *site, gpuscope_arena *arena, int device)
{
    return choose(GPUSCOPE_CALL("arena_hip_context"), device);
}

gpuscope_status gpuscope_hip_device(const char *site, gpuscope_arena *arena, int device)
{
    choose(GPUSCOPE_CALL("arena_hip_device"), device);
    return gpuscope_status_of(arena);
}
