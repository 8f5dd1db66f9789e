/* Host memory that a device reads or writes. */
#include "opencl.h"

enum {
    PAGE = 4096,
    LARGEST_TYPE = 128
};

/* Lies behind the memory. A driver may use a CL_MEM_USE_HOST_PTR object's storage until its destructor
 * callback, which can come after both the wait and the release have returned. */
typedef struct {
    atomic_size_t holders;
    void *memory;
} footer;

static size_t footer_offset(size_t size)
{
    return (size + sizeof(footer) - 1) / sizeof(footer) * sizeof(footer);
}

static footer *footer_of(void *memory, size_t size)
{
    return (void *)((char *)memory + footer_offset(size));
}

static void CL_CALLBACK drop_holder(cl_mem destroyed, void *data)
{
    (void)destroyed;
    footer *end = data;
    if (--end->holders == 0)
        core.aligned_free(end->memory);
}

static void release_host(const gpuscope_call *call, const gpuscope_object *object)
{
    (void)call;
    footer *end = footer_of(object->handle, object->size);
    /* A callback that is merely late should not find this library unloaded. One that waits for a reference of
     * the user's frees the memory itself. */
    const uint64_t start = end->holders > 1 ? core.nanoseconds() : 0;
    for (unsigned rounds = 0; end->holders > 1 && core.nanoseconds() - start < LATE_THREAD_NS;)
        core.pause(&rounds);
    drop_holder(NULL, end);
}

static const gpuscope_kind host_kind = {
    "host memory", BACKEND, SHARED_MEMORY_NEEDS,
    KIND_MEMORY | KIND_RANGE | KIND_CONFINABLE | KIND_NO_DETACH | KIND_ON_HOST, .release = release_host};

bool gpuscope_cl_is_host(const gpuscope_kind *kind)
{
    return kind == &host_kind;
}

void gpuscope_cl_outlive(const gpuscope_call *call, gpuscope_record *host, cl_mem memory)
{
    const gpuscope_object object = core.describe(host);
    if (object.kind != &host_kind)
        return;
    footer *end = footer_of(object.handle, object.size);
    end->holders++;
    if (!TRY(call, clSetMemObjectDestructorCallback, memory, drop_holder, end))
        end->holders--;
}

static size_t host_limit(const gpuscope_call *call, void *domain, void *queue,
                         const gpuscope_request *request)
{
    (void)call, (void)domain, (void)queue, (void)request;
    return host_memory_limit();
}

static int create_host(const gpuscope_call *call, void *domain, const gpuscope_request *request, size_t size,
                       void **handle)
{
    (void)call, (void)domain, (void)request;
    /* Drivers share whole pages with the device, and copy anything less well aligned. */
    *handle = core.aligned_alloc(size < PAGE ? LARGEST_TYPE : PAGE, footer_offset(size) + sizeof(footer));
    if (!*handle)
        return CL_OUT_OF_HOST_MEMORY;
    *footer_of(*handle, size) = (footer){1, *handle};
    return CL_SUCCESS;
}

void *gpuscope_cl_host(const char *site, gpuscope_arena *arena, cl_command_queue queue, size_t size)
{
    static const gpuscope_allocator allocator = {&host_kind, "a host allocation", host_limit,
                                                 .create = create_host};
    return gpuscope_cl_allocate(GPUSCOPE_CALL("arena_cl_host"), queue,
                                &(gpuscope_request){.allocator = &allocator, .size = size});
}
