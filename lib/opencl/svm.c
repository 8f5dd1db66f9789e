/* Shared virtual memory. */
#include "opencl.h"

enum {
    MOST_RANGES = 128
};

/* Where the pools have SVM, so that a launch need not look its scratch up: that takes the lock of all
 * records, and gives a carved block a record. What does not fit here is only slower. A free entry is all
 * zero. */
static struct {
    atomic_uintptr_t start;
    atomic_size_t size;
} ranges[MOST_RANGES];
static atomic_size_t ranges_used;

static void list_range(const void *start, size_t size)
{
    core.lock();
    size_t i = 0;
    while (i < ranges_used && ranges[i].start)
        i++;
    if (i < MOST_RANGES) {
        ranges[i].start = (uintptr_t)start;
        ranges[i].size = size;
        ranges_used += i == ranges_used;
    }
    core.unlock();
}

static void unlist_range(const void *start)
{
    core.lock();
    for (size_t i = 0; i < ranges_used; i++) {
        if (ranges[i].start == (uintptr_t)start) {
            ranges[i].size = 0;
            ranges[i].start = 0;
        }
    }
    while (ranges_used > 0 && !ranges[ranges_used - 1].start)
        ranges_used--;
    core.unlock();
}

bool gpuscope_cl_is_surely_scratch(const void *address)
{
    for (size_t i = 0, count = ranges_used; i < count; i++) {
        const uintptr_t start = ranges[i].start;
        /* The second reading tells that the size was not that of the entry's next range. */
        if ((uintptr_t)address - start < ranges[i].size && start && ranges[i].start == start)
            return true;
    }
    return false;
}

static void release_svm(const gpuscope_call *call, const gpuscope_object *object)
{
    (void)call;
    const known_context *domain = object->domain;
    unlist_range(object->handle);
    DRIVER(clSVMFree)(domain->id.handle, object->handle);
}

/* clSVMFree does not wait. */
#define SVM_KIND(name, traits)                                                                               \
    {                                                                                                        \
        name, BACKEND, SHARED_MEMORY_NEEDS, KIND_MEMORY | KIND_RANGE | (traits), .release = release_svm      \
    }

static const gpuscope_kind svm_kind = SVM_KIND("SVM", KIND_CONFINABLE);
static const gpuscope_kind coarse_scratch_kind = SVM_KIND("scratch SVM", KIND_NO_DETACH);
static const gpuscope_kind fine_scratch_kind =
    SVM_KIND("scratch fine SVM", KIND_NO_DETACH | KIND_HOST_TOUCHES);

bool gpuscope_cl_is_svm(const gpuscope_kind *kind)
{
    return kind && kind->release == release_svm;
}

bool gpuscope_cl_has_svm_calls(const gpuscope_call *call, cl_version version)
{
    const char *too_old = predates(version, OPENCL_2_0) ? "platform"
                          : !DRIVER_HAS(clSVMAlloc)     ? "loader"
                                                        : NULL;
    if (too_old)
        core.raise(call, GPUSCOPE_UNSUPPORTED, 0,
                   "the %s is older than OpenCL 2.0, and has no SVM: use a buffer", too_old);
    return !too_old;
}

bool gpuscope_cl_has_svm(const gpuscope_call *call, const known_queue *queue, cl_svm_mem_flags flags)
{
    cl_device_svm_capabilities has = 0;
    if (!gpuscope_cl_has_svm_calls(call, queue->domain->version) ||
        !gpuscope_cl_optional_info(call, queue->device, CL_DEVICE_SVM_CAPABILITIES, sizeof has, &has, NULL))
        return false;
    const char *lacks = !(has & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) ? "SVM: use a buffer"
                        : flags & CL_MEM_SVM_FINE_GRAIN_BUFFER && !(has & CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
                            ? "fine-grained SVM: use coarse SVM and map it"
                        : flags & CL_MEM_SVM_ATOMICS && !(has & CL_DEVICE_SVM_ATOMICS) ? "SVM atomics"
                                                                                       : NULL;
    if (lacks)
        core.raise(call, GPUSCOPE_UNSUPPORTED, 0, "the queue's device has no %s", lacks);
    return !lacks;
}

static size_t svm_limit(const gpuscope_call *call, void *domain, void *queue, const gpuscope_request *request)
{
    const cl_svm_mem_flags flags = *(const cl_svm_mem_flags *)request->arguments;
    const cl_svm_mem_flags access =
        flags & ~(cl_svm_mem_flags)(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
    /* clSVMAlloc gives no reason, so bad flags would pass for a lack of memory. */
    if ((access != 0 && access != CL_MEM_READ_WRITE && access != CL_MEM_READ_ONLY &&
         access != CL_MEM_WRITE_ONLY) ||
        (flags & CL_MEM_SVM_ATOMICS && !(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER))) {
        core.raise(call, GPUSCOPE_INVALID, 0, "0x%lx is not a valid set of SVM flags", (unsigned long)flags);
        return 0;
    }
    return gpuscope_cl_has_svm(call, queue, flags) ? gpuscope_cl_memory_limit(call, domain, queue, request)
                                                   : 0;
}

static int create_svm(const gpuscope_call *call, void *domain, const gpuscope_request *request, size_t size,
                      void **handle)
{
    (void)call;
    cl_svm_mem_flags flags = *(const cl_svm_mem_flags *)request->arguments;
    if (!(flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)))
        flags |= CL_MEM_READ_WRITE;
    *handle = DRIVER(clSVMAlloc)(((const known_context *)domain)->id.handle, flags, size, 0);
    if (*handle && request->allocator->room)
        list_range(*handle, size);
    return *handle ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static gpuscope_room svm_room(const gpuscope_call *call, void *domain)
{
    (void)call;
    const known_context *context = domain;
    return context->misplaces_views ? (gpuscope_room){0}
                                    : (gpuscope_room){context->alignment, context->memory, false, false};
}

void *gpuscope_cl_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_bitfield flags,
                      size_t size)
{
    static const gpuscope_allocator allocator = {&svm_kind,  "clSVMAlloc", svm_limit,
                                                 create_svm, NULL,         CL_INVALID_BUFFER_SIZE};
    return gpuscope_cl_allocate(GPUSCOPE_CALL("arena_cl_svm"), queue,
                                &(gpuscope_request){&allocator, size, .arguments = &flags});
}

static void *take_coarse(const char *site, gpuscope_arena *arena, void *queue, size_t size)
{
    static const gpuscope_allocator allocator = {&coarse_scratch_kind, "clSVMAlloc", svm_limit,
                                                 create_svm,           svm_room,     CL_INVALID_BUFFER_SIZE};
    static const cl_svm_mem_flags flags = 0;
    return gpuscope_cl_take_scratch(GPUSCOPE_CALL("arena_cl_svm_scratch"), queue,
                                    &(gpuscope_request){&allocator, size, .arguments = &flags});
}

void *gpuscope_cl_svm_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue, size_t size)
{
    static const gpuscope_shortcut shortcut = {&coarse_scratch_kind, take_coarse};
    return core.next_block(site, arena, queue, size, &shortcut);
}

void *gpuscope_cl_fine_svm_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                   size_t size)
{
    static const gpuscope_allocator allocator = {&fine_scratch_kind, "clSVMAlloc", svm_limit,
                                                 create_svm,         svm_room,     CL_INVALID_BUFFER_SIZE};
    static const cl_svm_mem_flags flags = CL_MEM_SVM_FINE_GRAIN_BUFFER;
    return gpuscope_cl_take_scratch(GPUSCOPE_CALL("arena_cl_fine_svm_scratch"), queue,
                                    &(gpuscope_request){&allocator, size, .arguments = &flags});
}

/* SVM whose queue could not be made known. */
typedef struct {
    cl_command_queue queue;
    void *svm;
} unrecorded_svm;

static void release_unrecorded(const gpuscope_call *call, const gpuscope_object *object)
{
    const unrecorded_svm *given = object->handle;
    cl_context context = NULL;
    if (gpuscope_cl_has_svm_calls(call, gpuscope_cl_queue_version(call, given->queue)) &&
        (gpuscope_cl_is_on_device(call, given->queue) || gpuscope_cl_drain(call, given->queue)) &&
        GET(call, clGetCommandQueueInfo, given->queue, CL_QUEUE_CONTEXT, cl_context, &context))
        DRIVER(clSVMFree)(context, given->svm);
}

void *gpuscope_cl_adopt_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue, void *svm,
                            size_t size)
{
    static const gpuscope_kind unrecorded_kind = {"SVM", BACKEND, NEED_EVERY, .release = release_unrecorded};
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_adopt_svm");
    if (!svm)
        return can_make(call, svm, "SVM") ? svm : NULL;
    if (!gpuscope_cl_has_runtime(call) || !core.given(call, queue, "queue"))
        return NULL;
    known_queue *known = core.borrow(call, BACKEND, (gpuscope_queue_key){queue, 0});
    if (known && !gpuscope_cl_has_svm_calls(call, known->domain->version))
        return NULL;
    if (known)
        return core.own(call, &(gpuscope_resource){&svm_kind, svm, OWN_ADOPTED, size,
                                                   .needs = core.hold_again(known->domain->id.record)});
    /* What an arena has is not this call's to free. */
    gpuscope_record *owned = core.hold_around(BACKEND, svm);
    if (!owned)
        core.release_at_once(
            call, &(gpuscope_resource){.kind = &unrecorded_kind, .handle = &(unrecorded_svm){queue, svm}});
    core.let_go(call, owned);
    return NULL;
}
