/* Memory objects: buffers, their views, images and pipes. */
#include "opencl.h"

REFERENCE_CALLS(mem, MemObject)

#define MEM_KIND(name, needs, traits)                                                                        \
    {                                                                                                        \
        name, BACKEND, NEED_QUIET | NEED_FLUSH | (needs), KIND_MEMORY | KIND_SAFE_IN_USE | (traits),         \
            release_mem, .retain = retain_mem                                                                \
    }

static const gpuscope_kind mem_kind = MEM_KIND("buffer", 0, 0);
static const gpuscope_kind sub_buffer_kind = MEM_KIND("sub-buffer", 0, 0);
static const gpuscope_kind image_kind = MEM_KIND("image", 0, 0);
static const gpuscope_kind pipe_kind = MEM_KIND("pipe", 0, 0);
static const gpuscope_kind scratch_kind = MEM_KIND("scratch buffer", 0, 0);
static const gpuscope_kind image_scratch_kind = MEM_KIND("scratch image", 0, 0);
/* The runtime keeps a busy object alive, but not the host memory under it. */
static const gpuscope_kind host_buffer_kind = MEM_KIND("buffer", NEED_DOMAIN, KIND_CONFINABLE);
static const gpuscope_kind host_image_kind = MEM_KIND("image", NEED_DOMAIN, KIND_CONFINABLE);

typedef struct {
    cl_mem_flags flags;
    const void *host;
    const cl_image_format *format;
    const cl_image_desc *shape;
} mem_arguments;

size_t gpuscope_cl_memory_limit(const gpuscope_call *call, gpuscope_domain *domain, gpuscope_queue *queue,
                                const gpuscope_request *request)
{
    (void)call, (void)queue;
    const gpuscope_cl_domain *context = (gpuscope_cl_domain *)domain;
    /* NVIDIA allows more than the maximum that it reports, so only the driver can refuse that. */
    return request->size <= context->max_allocation ? context->max_allocation : context->memory;
}

static int create_mem(const gpuscope_call *call, gpuscope_domain *domain, const gpuscope_request *request,
                      size_t size, void **handle)
{
    (void)call;
    const mem_arguments *arguments = request->arguments;
    const union {
        const void *given;
        void *as_opencl_wants;
    } host = {arguments->host};
    cl_context context = domain->record.handle;
    cl_int error = CL_SUCCESS;
    *handle = arguments->shape
                  ? DRIVER(clCreateImage)(context, arguments->flags, arguments->format, arguments->shape,
                                          host.as_opencl_wants, &error)
                  : DRIVER(clCreateBuffer)(context, arguments->flags, size, host.as_opencl_wants, &error);
    return error;
}

#define ALLOCATOR(kind, driver_call)                                                                         \
    {                                                                                                        \
        &(kind), driver_call, gpuscope_cl_memory_limit, create_mem                                           \
    }

static const gpuscope_allocator buffers[2] = {ALLOCATOR(mem_kind, "clCreateBuffer"),
                                              ALLOCATOR(host_buffer_kind, "clCreateBuffer")};
static const gpuscope_allocator images[2] = {ALLOCATOR(image_kind, "clCreateImage"),
                                             ALLOCATOR(host_image_kind, "clCreateImage")};
static const gpuscope_allocator scratch_buffers = ALLOCATOR(scratch_kind, "clCreateBuffer");
static const gpuscope_allocator scratch_images = ALLOCATOR(image_scratch_kind, "clCreateImage");

/* What an object in the domain depends on: `under` if that is in the same domain. Both stay the caller's. */
static gpuscope_record *hold_base(gpuscope_record *under, gpuscope_domain *domain)
{
    return hold_again(under && domain_of(under) == domain ? under : &domain->record);
}

/* Where a memory object has its storage. */
typedef struct {
    cl_mem memory, parent;
    cl_mem_flags flags;
    const char *host; /* NULL without CL_MEM_USE_HOST_PTR */
    size_t excess;    /* what the runtime had added to `host` */
} placement;

static cl_int locate(cl_mem memory, placement *place)
{
    *place = (placement){.memory = memory};
#define ASK(property, type, value) DRIVER(clGetMemObjectInfo)(memory, property, sizeof(type), value, NULL)
    cl_int error = ASK(CL_MEM_FLAGS, cl_mem_flags, &place->flags);
    if (error == CL_SUCCESS)
        error = ASK(CL_MEM_ASSOCIATED_MEMOBJECT, cl_mem, &place->parent);
    if (error == CL_SUCCESS && place->flags & CL_MEM_USE_HOST_PTR)
        error = ASK(CL_MEM_HOST_PTR, void *, &place->host);
    /* Only a sub-buffer should have an offset. AMD gives one to a buffer over the middle of SVM, and adds it
     * to the host pointer a second time. */
    if (error == CL_SUCCESS && place->host && !place->parent)
        error = ASK(CL_MEM_OFFSET, size_t, &place->excess);
#undef ASK
    if (place->excess > 0)
        place->host -= place->excess;
    return error;
}

/* A hold on the nearest thing under the object that has a record, or NULL. Objects without one are looked
 * through, and the lowest is left in `place->memory`. */
static gpuscope_record *hold_under(const gpuscope_call *call, placement *place)
{
    for (placement below = *place; below.parent;) {
        gpuscope_record *known = gpuscope_hold(BACKEND, 0, below.parent, 0);
        if (known)
            return known;
        const cl_int error = locate(below.parent, &below);
        /* Intel refuses a parent that only views keep alive, and the one that it gives a buffer over SVM. */
        if (error == CL_INVALID_MEM_OBJECT || !succeeded(call, BACKEND, error, "clGetMemObjectInfo"))
            break;
        place->memory = below.memory;
        /* An image need not have an address, and on AMD a view's includes its buffer's excess. */
        if (!place->host || below.excess > 0)
            place->host = below.host;
    }
    return place->host ? gpuscope_hold_around(BACKEND, place->host) : NULL;
}

static cl_mem make_mem(const gpuscope_call *call, gpuscope_queue *queue,
                       const gpuscope_allocator allocators[2], const mem_arguments *arguments, size_t size)
{
    const bool over_host = arguments->flags & CL_MEM_USE_HOST_PTR;
    placement place = {.parent = arguments->shape ? arguments->shape->buffer : NULL,
                       .host = over_host ? arguments->host : NULL};
    gpuscope_record *under = hold_under(call, &place);
    if (!under && !gpuscope_ready(call))
        return NULL;
    const gpuscope_request request = {&allocators[over_host], size, .arguments = arguments,
                                      .is_view = place.parent || under};
    cl_mem memory = gpuscope_allocate(call, hold_base(under, queue->domain), queue, &request);
    if (memory && under)
        gpuscope_cl_outlive(call, under, place.memory ? place.memory : memory);
    gpuscope_let_go(call, under);
    return memory;
}

cl_mem gpuscope_cl_buffer(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_mem_flags flags,
                          size_t size, const void *host)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_buffer");
    gpuscope_queue *known = gpuscope_cl_use(call, queue);
    return known ? make_mem(call, known, buffers, &(mem_arguments){.flags = flags, .host = host}, size)
                 : NULL;
}

static bool given_image(const gpuscope_call *call, const cl_image_format *format, const cl_image_desc *shape)
{
    return gpuscope_given(call, format, "format") && gpuscope_given(call, shape, "shape");
}

cl_mem gpuscope_cl_image(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_mem_flags flags,
                         const cl_image_format *format, const cl_image_desc *shape, const void *host)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_image");
    gpuscope_queue *known = gpuscope_cl_use(call, queue);
    if (!known || !given_image(call, format, shape))
        return NULL;
    return make_mem(call, known, images, &(mem_arguments){flags, host, format, shape},
                    gpuscope_cl_image_bytes(format, shape));
}

cl_mem gpuscope_cl_sub_buffer(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_mem buffer,
                              cl_mem_flags flags, size_t origin, size_t size)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_sub_buffer");
    gpuscope_queue *known = gpuscope_cl_use(call, queue);
    if (!known || !gpuscope_given(call, buffer, "buffer"))
        return NULL;
    if (size == 0) {
        gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the size is 0");
        return NULL;
    }
    cl_int error = CL_SUCCESS;
    cl_mem view = DRIVER(clCreateSubBuffer)(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION,
                                            &(cl_buffer_region){origin, size}, &error);
    if (!gpuscope_check(call, BACKEND, error, "clCreateSubBuffer of %zu bytes at %zu", size, origin))
        return NULL;
    placement place = {.memory = view, .parent = buffer};
    gpuscope_record *under = hold_under(call, &place);
    gpuscope_record *needs =
        under && under->handle == buffer ? hold_again(under) : hold_base(under, known->domain);
    view = gpuscope_own(call, &(gpuscope_resource){&sub_buffer_kind, view, .needs = needs});
    if (view && under)
        gpuscope_cl_outlive(call, under, place.memory);
    gpuscope_let_go(call, under);
    return gpuscope_ready(call) ? view : NULL;
}

/* Scratch is always a whole object, since sub-buffers of one slab are far slower than new buffers on NVIDIA.
 */
cl_mem gpuscope_cl_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue, size_t size)
{
    static const mem_arguments arguments = {.flags = CL_MEM_READ_WRITE};
    return gpuscope_cl_take_scratch(GPUSCOPE_CALL("arena_cl_scratch"), queue,
                                    &(gpuscope_request){&scratch_buffers, size, .arguments = &arguments});
}

cl_mem gpuscope_cl_image_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                 const cl_image_format *format, const cl_image_desc *shape)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_image_scratch");
    if (!gpuscope_ready(call) || !given_image(call, format, shape))
        return NULL;
    if (shape->buffer || shape->image_row_pitch || shape->image_slice_pitch || shape->num_mip_levels ||
        shape->num_samples) {
        gpuscope_raise(call, GPUSCOPE_INVALID, 0,
                       "a scratch image has no buffer, pitches, mip levels or samples: use arena_cl_image");
        return NULL;
    }
    const gpuscope_shape key = gpuscope_cl_image_key(format, shape);
    const mem_arguments arguments = {CL_MEM_READ_WRITE, NULL, format, shape};
    return gpuscope_cl_take_scratch(call, queue,
                                    &(gpuscope_request){&scratch_images,
                                                        gpuscope_cl_image_bytes(format, shape), &key,
                                                        .arguments = &arguments});
}

gpuscope_record *gpuscope_cl_hold_mem(const gpuscope_call *call, cl_mem memory, gpuscope_domain *domain)
{
    gpuscope_record *record = gpuscope_hold(BACKEND, 0, memory, 0);
    if (record)
        return record;
    /* If the object is adopted later, this record speaks for it. */
    placement place;
    gpuscope_record *under = succeeded(call, BACKEND, locate(memory, &place), "clGetMemObjectInfo")
                                 ? hold_under(call, &place)
                                 : NULL;
    record = gpuscope_new_foreign(call, sizeof *record, &mem_kind, memory, hold_base(under, domain));
    gpuscope_let_go(call, under);
    return record ? gpuscope_publish(call, record, retain_mem) : NULL;
}

static const gpuscope_kind *kind_of(cl_mem_object_type type, cl_mem_flags flags, cl_mem parent)
{
    const bool over_host = flags & CL_MEM_USE_HOST_PTR;
    if (type == CL_MEM_OBJECT_BUFFER)
        return over_host ? &host_buffer_kind : parent ? &sub_buffer_kind : &mem_kind;
    return type == CL_MEM_OBJECT_PIPE ? &pipe_kind : over_host ? &host_image_kind : &image_kind;
}

static void *adopt_mem(const gpuscope_call *call, gpuscope_resource *resource)
{
    cl_mem memory = resource->handle;
    cl_context context = NULL;
    cl_mem_object_type type = 0;
    size_t size = 0;
    placement place;
    gpuscope_record *domain = NULL;
    if (GET(call, clGetMemObjectInfo, memory, CL_MEM_CONTEXT, cl_context, &context) &&
        GET(call, clGetMemObjectInfo, memory, CL_MEM_TYPE, cl_mem_object_type, &type) &&
        GET(call, clGetMemObjectInfo, memory, CL_MEM_SIZE, size_t, &size) &&
        succeeded(call, BACKEND, locate(memory, &place), "clGetMemObjectInfo"))
        domain = gpuscope_cl_hold_context(call, context);
    if (!domain) {
        resource->kind = &host_buffer_kind; /* what is not known gets the most care */
        return gpuscope_own(call, resource);
    }
    gpuscope_record *under = hold_under(call, &place);
    resource->kind = kind_of(type, place.flags, place.parent);
    resource->size = place.parent || under || resource->way == OWN_RETAINED ? 0 : size;
    resource->needs = hold_base(under, (gpuscope_domain *)domain);
    memory = gpuscope_own(call, resource);
    if (memory && under && resource->way == OWN_ADOPTED)
        gpuscope_cl_outlive(call, under, place.memory);
    gpuscope_let_go(call, under);
    gpuscope_let_go(call, domain);
    return memory;
}

ADOPTERS(mem, cl_mem)
