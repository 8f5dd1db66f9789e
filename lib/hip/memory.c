/* Device memory, host memory that devices can reach, and arrays. */
#include "hip.h"

enum {
    POOL_SLACK = 64 << 20 /* AMD's pool maps chunks of 32 MiB, and a block can straddle them at both ends */
};

RELEASE_CALL(free_memory, hipFree, void *)
RELEASE_CALL(free_pinned, hipHostFree, void *)
RELEASE_CALL(unregister, hipHostUnregister, void *)
RELEASE_CALL(free_array, hipFreeArray, hipArray_t)

static void free_async(const gpuscope_call *call, const gpuscope_object *object)
{
    gpuscope_hip_visit visit;
    known_stream *home = object->queue;
    if (!gpuscope_hip_is_elsewhere(home) && !is_off_limits(call, home)) {
        const int error = UNDER(call, home->domain, hipFreeAsync, (object->handle, home->stream));
        home->domain->late_frees_until = UINT64_MAX;
        /* From ROCm 6.4 on it is refused while a blocking stream captures. */
        if (error != hipErrorStreamCaptureUnsupported) {
            succeeded(call, error, "hipFreeAsync");
            return;
        }
    }
    if (gpuscope_hip_wait_stream(call, home))
        free_memory(call, object);
}

/* These frees may wait for the device, but differ by vendor and version in what they wait for. */
#define MEMORY_KIND(name, needs, traits, free)                                                               \
    {                                                                                                        \
        name, BACKEND, needs, KIND_MEMORY | KIND_BLOCKS | (traits), .release = (free)                        \
    }

static const gpuscope_kind device_kind = MEMORY_KIND("device memory", DEVICE_NEEDS, KIND_RANGE, free_memory);
static const gpuscope_kind managed_kind =
    MEMORY_KIND("managed memory", DEVICE_NEEDS, KIND_RANGE, free_memory);
static const gpuscope_kind pinned_kind = MEMORY_KIND("pinned memory", DEVICE_NEEDS, KIND_RANGE, free_pinned);
static const gpuscope_kind registered_kind =
    MEMORY_KIND("registered memory", NEED_EVERY, KIND_RANGE | KIND_IN_PROGRAM, unregister);
static const gpuscope_kind array_kind = MEMORY_KIND("array", DEVICE_NEEDS, 0, free_array);
static const gpuscope_kind scratch_kind =
    MEMORY_KIND("scratch memory", DEVICE_NEEDS | NEED_OWN, KIND_RANGE | KIND_NO_DETACH, free_memory);
static const gpuscope_kind pinned_scratch_kind =
    MEMORY_KIND("scratch pinned memory", DEVICE_NEEDS | NEED_OWN,
                KIND_RANGE | KIND_NO_DETACH | KIND_HOST_TOUCHES, free_pinned);
/* hipFreeAsync is ordered against one stream only. */
static const gpuscope_kind async_kind = {"async memory", BACKEND, NEED_JOIN, KIND_MEMORY | KIND_RANGE,
                                         .release = free_async};

static size_t device_limit(const gpuscope_call *call, void *domain, void *queue,
                           const gpuscope_request *request)
{
    (void)call, (void)queue, (void)request;
    return ((known_context *)domain)->memory;
}

static size_t host_limit(const gpuscope_call *call, void *domain, void *queue,
                         const gpuscope_request *request)
{
    (void)call, (void)domain, (void)queue, (void)request;
    return host_memory_limit();
}

/* Each runtime promises 256 bytes, and gives these. NVIDIA's textures need as much. */
#define ALIGNMENT (IS_AMD ? 4096 : 512)

static gpuscope_room device_room(const gpuscope_call *call, void *domain)
{
    gpuscope_hip_visit visit;
    size_t available = 0, total = 0;
    return UNDER(call, domain, hipMemGetInfo, (&available, &total)) == hipSuccess
               ? (gpuscope_room){ALIGNMENT, available, true, true}
               : (gpuscope_room){ALIGNMENT, ((known_context *)domain)->memory, false, true};
}

static gpuscope_room host_room(const gpuscope_call *call, void *domain)
{
    (void)call, (void)domain;
    return (gpuscope_room){ALIGNMENT, host_memory_limit(), false, false};
}

typedef struct {
    unsigned flags;
    hipStream_t stream;
    void *host;
    size_t *pitch, width, height;
    const hipChannelFormatDesc *format;
} memory_arguments;

/* Defines the allocator `name`. Its driver call can use `handle`, `size` and `given`. */
#define ANY_ALLOCATOR(name, kind, limit, room, size_error, driver_call, arguments_of_call)                   \
    static int create_##name(const gpuscope_call *call, void *domain, const gpuscope_request *request,       \
                             size_t size, void **handle)                                                     \
    {                                                                                                        \
        gpuscope_hip_visit visit;                                                                            \
        const memory_arguments *given = request->arguments;                                                  \
        (void)given, (void)size;                                                                             \
        return UNDER(call, domain, driver_call, arguments_of_call);                                          \
    }                                                                                                        \
    static const gpuscope_allocator name = {&(kind), #driver_call, limit, create_##name, room, size_error}
#define ALLOCATOR(name, kind, limit, ...) ANY_ALLOCATOR(name, kind, limit, NULL, 0, __VA_ARGS__)
#define CARVED_ALLOCATOR(name, kind, limit, room, ...) ANY_ALLOCATOR(name, kind, limit, room, 0, __VA_ARGS__)
#define NONEMPTY_ALLOCATOR(name, kind, limit, ...)                                                           \
    ANY_ALLOCATOR(name, kind, limit, NULL, hipErrorInvalidValue, __VA_ARGS__)

ALLOCATOR(device_memory, device_kind, device_limit, hipMalloc, (handle, size));
CARVED_ALLOCATOR(scratch_memory, scratch_kind, device_limit, device_room, hipMalloc, (handle, size));
ALLOCATOR(managed_memory, managed_kind, host_limit, hipMallocManaged, (handle, size, hipMemAttachGlobal));
ALLOCATOR(pitched_memory, device_kind, device_limit, hipMallocPitch,
          (handle, given->pitch, given->width, given->height));
ALLOCATOR(pinned_memory, pinned_kind, host_limit, hipHostMalloc, (handle, size, given->flags));
CARVED_ALLOCATOR(pinned_scratch, pinned_scratch_kind, host_limit, host_room, hipHostMalloc,
                 (handle, size, hipHostMallocPortable));
NONEMPTY_ALLOCATOR(registered_memory, registered_kind, host_limit, hipHostRegister,
                   (*handle = given->host, size, given->flags));
NONEMPTY_ALLOCATOR(arrays, array_kind, device_limit, hipMallocArray,
                   ((hipArray_t *)handle, given->format, given->width, given->height, given->flags));

static bool may_corrupt_pool(const gpuscope_call *call, const known_context *domain, size_t size)
{
    gpuscope_hip_visit visit;
    size_t available = 0, total = 0;
    return IS_AMD && !is_older_than(domain, ROCM_FIRST_MAPPING_POOLS) &&
           (UNDER(call, domain, hipMemGetInfo, (&available, &total)) != hipSuccess ||
            available < size + POOL_SLACK);
}

/* hipFreeAsync takes plain memory too. */
static int create_async(const gpuscope_call *call, void *domain, const gpuscope_request *request, size_t size,
                        void **handle)
{
    gpuscope_hip_visit visit;
    const memory_arguments *given = request->arguments;
    const int error = may_corrupt_pool(call, domain, size)
                          ? hipErrorOutOfMemory
                          : UNDER(call, domain, hipMallocAsync, (handle, size, given->stream));
    const bool is_refusal = error == hipErrorOutOfMemory || error == hipErrorNotSupported ||
                            error == hipErrorStreamCaptureUnsupported;
    return is_refusal ? create_device_memory(call, domain, request, size, handle) : error;
}

static const gpuscope_allocator async_memory = {&async_kind, "hipMallocAsync", device_limit,
                                                .create = create_async};

static void *allocate(const gpuscope_call *call, const gpuscope_allocator *allocator, size_t size,
                      const memory_arguments *arguments)
{
    gpuscope_record *domain = gpuscope_hip_begin(call);
    return domain ? core.allocate(call, domain, NULL,
                                  &(gpuscope_request){allocator, size, .arguments = arguments})
                  : NULL;
}

void *gpuscope_hip_malloc(const char *site, gpuscope_arena *arena, size_t size)
{
    return allocate(GPUSCOPE_CALL("arena_hip_malloc"), &device_memory, size, NULL);
}

void *gpuscope_hip_managed(const char *site, gpuscope_arena *arena, size_t size)
{
    return allocate(GPUSCOPE_CALL("arena_hip_managed"), &managed_memory, size, NULL);
}

void *gpuscope_hip_pitched(const char *site, gpuscope_arena *arena, size_t *pitch, size_t width,
                           size_t height)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_pitched");
    if (!core.ready(call) || !core.given(call, pitch, "place for the pitch"))
        return NULL;
    *pitch = 0;
    return allocate(call, &pitched_memory, saturated_product(width, height),
                    &(memory_arguments){.pitch = pitch, .width = width, .height = height});
}

void *gpuscope_hip_pinned(const char *site, gpuscope_arena *arena, size_t size, unsigned flags)
{
    return allocate(GPUSCOPE_CALL("arena_hip_pinned"), &pinned_memory, size,
                    &(memory_arguments){.flags = flags});
}

void *gpuscope_hip_register(const char *site, gpuscope_arena *arena, void *memory, size_t size,
                            unsigned flags)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_register");
    if (!core.ready(call) || !core.given(call, memory, "memory"))
        return NULL;
    return allocate(call, &registered_memory, size, &(memory_arguments){.flags = flags, .host = memory});
}

hipArray_t gpuscope_hip_array(const char *site, gpuscope_arena *arena, const hipChannelFormatDesc *format,
                              size_t width, size_t height, unsigned flags)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_array");
    if (!core.ready(call) || !core.given(call, format, "format"))
        return NULL;
    const size_t element =
        ((size_t)format->x + (size_t)format->y + (size_t)format->z + (size_t)format->w) / 8;
    const size_t size = saturated_product(saturated_product(width, height > 0 ? height : 1), element);
    return allocate(call, &arrays, size,
                    &(memory_arguments){.flags = flags, .width = width, .height = height, .format = format});
}

static bool can_order_memory(const gpuscope_call *call, known_stream *queue)
{
    /* ROCm before 6.2 takes the calls and says that it has no such memory: there they can crash or hang. In a
     * capture the memory would belong to the graph, and beside one it can be refused. */
    return queue->domain->has_async_memory && gpuscope_hip_capture_of(call, queue) == CAPTURE_NONE &&
           !gpuscope_hip_blocking_stream_captures(call, queue->domain);
}

void *gpuscope_hip_malloc_async(const char *site, gpuscope_arena *arena, hipStream_t stream, size_t size)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_malloc_async");
    known_stream *queue = core.ready(call) ? gpuscope_hip_use(call, stream) : NULL;
    if (!queue)
        return NULL;
    const bool ordered = can_order_memory(call, queue);
    const gpuscope_request request = {ordered ? &async_memory : &device_memory, size,
                                      .arguments = &(memory_arguments){.stream = queue->stream}};
    return core.allocate(call, core.hold_again(ordered ? queue->id.record : queue->domain->id.record), queue,
                         &request);
}

static void *take_scratch(const char *site, gpuscope_arena *arena, void *stream, size_t size)
{
    return gpuscope_hip_take_scratch(GPUSCOPE_CALL("arena_hip_scratch"), stream,
                                     &(gpuscope_request){.allocator = &scratch_memory, .size = size});
}

void *gpuscope_hip_scratch(const char *site, gpuscope_arena *arena, hipStream_t stream, size_t size)
{
    static const gpuscope_shortcut shortcut = {&scratch_kind, take_scratch};
    return core.next_block(site, arena, stream, size, &shortcut);
}

void *gpuscope_hip_pinned_scratch(const char *site, gpuscope_arena *arena, hipStream_t stream, size_t size)
{
    return gpuscope_hip_take_scratch(GPUSCOPE_CALL("arena_hip_pinned_scratch"), stream,
                                     &(gpuscope_request){.allocator = &pinned_scratch, .size = size});
}

/* `needs` is a hold, or NULL for the memory's own device. */
static void *own_adopted(const gpuscope_call *call, const gpuscope_kind *kind, void *memory,
                         gpuscope_record *needs)
{
    gpuscope_resource resource = {kind, memory, OWN_ADOPTED,
                                  .needs = needs ? needs : gpuscope_hip_hold_device_of_memory(call, memory)};
    gpuscope_hip_visit visit;
    hipDeviceptr_t base;
    /* As for a constructor. Without it, the end of registered memory would not wait for that stream. */
    if (resource.needs)
        gpuscope_hip_borrow_null_stream(call, domain_of(resource.needs)->id.handle);
    /* The size is only for counters and budgets, and not every runtime can tell it. */
    if (UNDER(call, domain_of(resource.needs), hipMemGetAddressRange,
              (&base, &resource.size, (hipDeviceptr_t)memory)) != hipSuccess)
        resource.size = 0;
    return core.own(call, &resource);
}

static void *adopt(const gpuscope_call *call, const gpuscope_kind *kind, void *memory)
{
    return gpuscope_hip_can_adopt(call, &(gpuscope_resource){.kind = kind, .handle = memory})
               ? own_adopted(call, kind, memory, NULL)
               : NULL;
}

void *gpuscope_hip_adopt_memory(const char *site, gpuscope_arena *arena, void *memory)
{
    return adopt(GPUSCOPE_CALL("arena_hip_adopt_memory"), &device_kind, memory);
}

void *gpuscope_hip_adopt_pinned(const char *site, gpuscope_arena *arena, void *memory)
{
    return adopt(GPUSCOPE_CALL("arena_hip_adopt_pinned"), &pinned_kind, memory);
}

void *gpuscope_hip_adopt_registered(const char *site, gpuscope_arena *arena, void *memory)
{
    return adopt(GPUSCOPE_CALL("arena_hip_adopt_registered"), &registered_kind, memory);
}

void *gpuscope_hip_adopt_async(const char *site, gpuscope_arena *arena, hipStream_t stream, void *memory)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_adopt_async");
    if (!gpuscope_hip_can_adopt(call, &(gpuscope_resource){.kind = &device_kind, .handle = memory}))
        return NULL;
    /* After a wait for the device, hipFree takes this memory too. */
    known_stream *queue = gpuscope_hip_use(call, stream);
    if (!queue || !can_order_memory(call, queue))
        return own_adopted(call, &device_kind, memory, NULL);
    return own_adopted(call, &async_kind, memory, core.hold_again(queue->id.record));
}

hipArray_t gpuscope_hip_adopt_array(const char *site, gpuscope_arena *arena, hipArray_t array)
{
    return gpuscope_hip_adopt(GPUSCOPE_CALL("arena_hip_adopt_array"), &array_kind, array);
}
