/* Allocation. No free waits for the device, since not every runtime's does. */
#include "front.h"

enum {
    PITCH_ALIGNMENT = 256
};

/* What a pool holds counts against its device. */
typedef struct {
    unsigned generation;
    bool was_freed_to;
    size_t held;
    uint64_t release_threshold;
} memory_pool;

static void return_to_pool(object *freed);

static const object_kind device_kind = {.name = "hipMalloc memory", .is_memory = true};
static const object_kind async_kind = {
    .name = "hipMallocAsync memory", .is_memory = true, .dispose = return_to_pool};
static const object_kind pinned_kind = {.name = "hipHostMalloc memory", .is_memory = true};
static const object_kind registered_kind = {.name = "registered host memory", .is_memory = true};
const object_kind array_kind = {.name = "array", .is_memory = true};

static memory_pool pools[DEVICE_COUNT];

static memory_pool *pool_of(int device)
{
    if (pools[device].generation != engine_generation)
        pools[device] = (memory_pool){.generation = engine_generation};
    return &pools[device];
}

static void trim_pool(int device, uint64_t bytes_to_keep)
{
    memory_pool *pool = pool_of(device);
    if (pool->held <= bytes_to_keep || engine.failures_before_async_frees > 0)
        return;
    engine.devices[device].live_bytes -= pool->held - bytes_to_keep;
    pool->held = bytes_to_keep;
}

static void return_to_pool(object *freed)
{
    if (!((allocation *)freed)->returns_to_pool)
        return;
    memory_pool *pool = pool_of(freed->device);
    pool->held += freed->size;
    engine.devices[freed->device].live_bytes += freed->size;
    trim_pool(freed->device, pool->release_threshold);
}

static hipError_t allocate(void **pointer, const object_kind *kind, int device, size_t size, unsigned flags)
{
    REQUIRE(pointer, hipErrorInvalidValue);
    *pointer = NULL;
    TRY(device_health(device));
    if (kind != &async_kind)
        TRY(check_unsafe_call());
    if (!size)
        return hipSuccess;
    /* This stands for reusing what the pool holds. */
    if (kind == &async_kind)
        trim_pool(device, 0);

    allocation *made = engine_create(kind, sizeof *made, device);
    if (!engine_back(&made->base, size, kind != &pinned_kind)) {
        if (kind == &async_kind && quirks()->full_device_corrupts_pool)
            engine_violation("AMD's runtime corrupts its pool when the device is full");
        engine_release(&made->base);
        if (engine.failures_before_async_frees > 0)
            engine.failures_before_async_frees--;
        trim_pool(device, pool_of(device)->release_threshold);
        return remember(hipErrorOutOfMemory);
    }
    made->flags = flags;
    if (kind != &array_kind)
        engine_place(&made->base, made->base.data, size);
    *pointer = handle_of(&made->base);
    return hipSuccess;
}

static hipError_t free_now(void *pointer, const object_kind *kind)
{
    if (!pointer)
        return hipSuccess;
    object *gone = engine_expect(pointer, kind);
    REQUIRE(gone, hipErrorInvalidValue);
    TRY(device_health(gone->device));
    if (kind != &array_kind && quirks()->release == CUDA)
        TRY(check_device_wait(gone->device));
    TRY(check_unsafe_call());
    check_can_free(gone);
    engine_release(gone);
    return hipSuccess;
}

static size_t saturating_product(size_t a, size_t b)
{
    return b && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

hipError_t hipMalloc(void **pointer, size_t size)
{
    ENTER(pointer, hipErrorOutOfMemory);
    return allocate(pointer, &device_kind, this_thread()->device, size, 0);
}

hipError_t hipMallocManaged(void **pointer, size_t size, unsigned flags)
{
    ENTER(pointer, hipErrorOutOfMemory);
    REQUIRE(size && (flags == hipMemAttachGlobal || flags == hipMemAttachHost), hipErrorInvalidValue);
    REQUIRE(!quirks()->refuses_managed_memory || !is_any_capture_on(), hipErrorStreamCaptureUnsupported);
    return allocate(pointer, &device_kind, this_thread()->device, size, flags);
}

hipError_t hipMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    ENTER(pointer, hipErrorOutOfMemory);
    REQUIRE(pitch, hipErrorInvalidValue);
    *pitch = saturating_product(width / PITCH_ALIGNMENT + (width % PITCH_ALIGNMENT != 0), PITCH_ALIGNMENT);
    return allocate(pointer, &device_kind, this_thread()->device, saturating_product(*pitch, height), 0);
}

hipError_t hipFree(void *pointer)
{
    ENTER(pointer, hipErrorInvalidValue);
    return free_now(pointer, engine_peek(pointer, &async_kind) ? &async_kind : &device_kind);
}

hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags)
{
    ENTER(pointer, hipErrorOutOfMemory);
    return allocate(pointer, &pinned_kind, this_thread()->device, size, flags);
}

hipError_t hipHostFree(void *pointer)
{
    ENTER(pointer, hipErrorInvalidValue);
    return free_now(pointer, &pinned_kind);
}

hipError_t hipHostRegister(void *pointer, size_t size, unsigned flags)
{
    ENTER(pointer, hipErrorOutOfMemory);
    REQUIRE(pointer && size && !engine_is_storage(pointer), hipErrorInvalidValue);
    TRY(device_health(this_thread()->device));
    TRY(check_unsafe_call());
    REQUIRE(!engine_overlaps(pointer, size), hipErrorHostMemoryAlreadyRegistered);
    allocation *made = engine_create(&registered_kind, sizeof *made, this_thread()->device);
    made->flags = flags;
    made->base.data = pointer;
    made->base.size = size;
    engine_place(&made->base, pointer, size);
    return hipSuccess;
}

hipError_t hipHostUnregister(void *pointer)
{
    ENTER(pointer, hipErrorInvalidValue);
    object *gone = engine_expect(pointer, &registered_kind);
    REQUIRE(gone, hipErrorHostMemoryNotRegistered);
    TRY(device_health(gone->device));
    TRY(check_unsafe_call());
    engine_require_idle(gone);
    engine_release(gone);
    return hipSuccess;
}

hipError_t hipMallocAsync(void **pointer, size_t size, hipStream_t handle)
{
    ENTER(pointer, hipErrorOutOfMemory);
    LOOK_UP_STREAM(target, handle);
    REQUIRE(!target->capture, hipErrorNotSupported);
    TRY(check_async_memory_call(target->queue.base.device));
    return allocate(pointer, &async_kind, target->queue.base.device, size, 0);
}

hipError_t hipFreeAsync(void *pointer, hipStream_t handle)
{
    ENTER(pointer, hipErrorInvalidValue);
    LOOK_UP_STREAM(target, handle);
    object *gone = engine_expect(pointer, engine_peek(pointer, &device_kind) ? &device_kind : &async_kind);
    REQUIRE(gone, hipErrorInvalidValue);
    REQUIRE(!target->capture, hipErrorNotSupported);
    TRY(check_async_memory_call(target->queue.base.device));

    command *point = engine_command(COMMAND_MARKER, NULL, 0);
    hipError_t error = enqueue(target, point);
    if (error == hipSuccess) {
        if (point->retired ? engine_in_use(gone) : !engine_follows_all_users(point, gone))
            engine_violation("the free of %p is not ordered after every use of it", pointer);
        else if (gone->dependents)
            engine_violation("%p still has a texture over it", pointer);
        pool_of(gone->device)->was_freed_to = true;
        ((allocation *)gone)->returns_to_pool = true;
        engine_release(gone);
    }
    engine_drop(point);
    return error;
}

bool async_pool_holds_memory(int device)
{
    return pool_of(device)->was_freed_to;
}

hipError_t hipDeviceGetMemPool(hipMemPool_t *pool, int device)
{
    ENTER(pool, hipErrorInvalidDevice);
    REQUIRE(device >= 0 && device < DEVICE_COUNT, hipErrorInvalidDevice);
    *pool = (hipMemPool_t)&pools[device];
    return hipSuccess;
}

static int device_of_pool(hipMemPool_t pool)
{
    return (int)((memory_pool *)pool - pools);
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void *value)
{
    ENTER(pool, hipErrorInvalidValue);
    REQUIRE(pool && value, hipErrorInvalidValue);
    REQUIRE(attribute == hipMemPoolAttrReleaseThreshold, hipErrorNotSupported);
    pool_of(device_of_pool(pool))->release_threshold = *(uint64_t *)value;
    return hipSuccess;
}

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t bytes_to_keep)
{
    ENTER(pool, hipErrorInvalidValue);
    REQUIRE(pool, hipErrorInvalidValue);
    TRY(check_unsafe_call());
    trim_pool(device_of_pool(pool), bytes_to_keep);
    return hipSuccess;
}

hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, enum hipChannelFormatKind format)
{
    ENGINE_LOCKED;
    engine_enter(__func__, NULL, 0);
    return (hipChannelFormatDesc){x, y, z, w, format};
}

hipError_t hipMallocArray(hipArray_t *array, const hipChannelFormatDesc *format, size_t width, size_t height,
                          unsigned flags)
{
    ENTER(array, hipErrorOutOfMemory);
    REQUIRE(array && format && width, hipErrorInvalidValue);
    int element = (format->x + format->y + format->z + format->w) / 8;
    REQUIRE(element > 0, hipErrorInvalidValue);
    size_t size = saturating_product(saturating_product(width, height ? height : 1), (size_t)element);
    void *handle;
    TRY(allocate(&handle, &array_kind, this_thread()->device, size, flags));
    ((allocation *)engine_expect(handle, &array_kind))->format = *format;
    *array = handle;
    return hipSuccess;
}

hipError_t hipGetChannelDesc(hipChannelFormatDesc *format, hipArray_const_t array)
{
    ENTER(array, hipErrorInvalidValue);
    REQUIRE(format && array, hipErrorInvalidValue);
    LOOK_UP(allocation, own, array, &array_kind);
    *format = own->format;
    return hipSuccess;
}

hipError_t hipFreeArray(hipArray_t array)
{
    ENTER(array, hipErrorInvalidValue);
    return free_now(array, &array_kind);
}

static bool is_on_host(const object *memory)
{
    return memory->kind == &pinned_kind || memory->kind == &registered_kind;
}

static bool is_managed(const object *memory)
{
    return memory->kind == &device_kind && ((const allocation *)memory)->flags;
}

bool is_host_visible(const object *memory)
{
    return is_on_host(memory) || is_managed(memory);
}

static object *find_pointer(const void *pointer)
{
    return engine_is_handle(pointer) ? NULL : engine_find(pointer);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer)
{
    ENTER(pointer, hipErrorInvalidValue);
    const object *memory = find_pointer(pointer);
    REQUIRE(attributes && memory, hipErrorInvalidValue);
    TRY(device_health(memory->device));
    *attributes = (hipPointerAttribute_t)
    {
#if HIP_VERSION_MAJOR < 6
        .memoryType =
#else
        .type =
#endif
            is_on_host(memory) ? hipMemoryTypeHost : hipMemoryTypeDevice,
        .device = memory->device, .devicePointer = (void *)pointer,
        .hostPointer = is_host_visible(memory) ? (void *)pointer : NULL, .isManaged = is_managed(memory),
        .allocationFlags = is_host_visible(memory) ? ((const allocation *)memory)->flags : 0,
    };
    return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t pointer)
{
    ENTER(base, hipErrorNotFound);
    const object *memory = find_pointer(pointer);
    REQUIRE(memory, hipErrorNotFound);
    TRY(device_health(memory->device));
    if (base)
        *base = memory->data;
    if (size)
        *size = memory->size;
    return hipSuccess;
}
