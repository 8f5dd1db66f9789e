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

static gpuscope_record *hold_under(cl_mem parent, cl_mem_flags flags, const void *host)
{
    /* Intel gives a buffer over SVM a parent of its own making. */
    gpuscope_record *under = parent ? gpuscope_hold(BACKEND, 0, parent, 0) : NULL;
    return !under && flags & CL_MEM_USE_HOST_PTR && host ? gpuscope_hold_around(BACKEND, host) : under;
}

static cl_mem make_mem(const gpuscope_call *call, gpuscope_queue *queue,
                       const gpuscope_allocator allocators[2], const mem_arguments *arguments, size_t size)
{
    cl_mem parent = arguments->shape ? arguments->shape->buffer : NULL;
    gpuscope_record *under = hold_under(parent, arguments->flags, arguments->host);
    const gpuscope_request request = {&allocators[(arguments->flags & CL_MEM_USE_HOST_PTR) != 0], size,
                                      .arguments = arguments, .is_view = parent || under};
    cl_mem memory = gpuscope_allocate(call, hold_base(under, queue->domain), queue, &request);
    if (memory && under)
        gpuscope_cl_outlive(call, under, memory);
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
    gpuscope_record *parent = gpuscope_hold(BACKEND, 0, buffer, 0);
    return gpuscope_own(call,
                        &(gpuscope_resource){&sub_buffer_kind, view,
                                             .needs = parent ? parent : hold_again(&known->domain->record)});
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
    record = gpuscope_new_foreign(call, sizeof *record, &mem_kind, memory, hold_again(&domain->record));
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
    cl_mem memory = resource->handle, parent = NULL;
    cl_context context = NULL;
    cl_mem_object_type type = 0;
    cl_mem_flags flags = 0;
    size_t size = 0;
    void *host = NULL;
    gpuscope_record *domain = NULL;
    if (GET(call, clGetMemObjectInfo, memory, CL_MEM_CONTEXT, cl_context, &context) &&
        GET(call, clGetMemObjectInfo, memory, CL_MEM_TYPE, cl_mem_object_type, &type) &&
        GET(call, clGetMemObjectInfo, memory, CL_MEM_FLAGS, cl_mem_flags, &flags) &&
        GET(call, clGetMemObjectInfo, memory, CL_MEM_SIZE, size_t, &size) &&
        GET(call, clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT, cl_mem, &parent) &&
        (!(flags & CL_MEM_USE_HOST_PTR) ||
         GET(call, clGetMemObjectInfo, memory, CL_MEM_HOST_PTR, void *, &host)))
        domain = gpuscope_cl_hold_context(call, context);
    if (!domain) {
        resource->kind = &host_buffer_kind; /* what is not known gets the most care */
        return gpuscope_own(call, resource);
    }
    gpuscope_record *under = hold_under(parent, flags, host);
    resource->kind = kind_of(type, flags, parent);
    resource->size = parent || under || resource->way == OWN_RETAINED ? 0 : size;
    resource->needs = hold_base(under, (gpuscope_domain *)domain);
    memory = gpuscope_own(call, resource);
    if (memory && under && resource->way == OWN_ADOPTED)
        gpuscope_cl_outlive(call, under, memory);
    gpuscope_let_go(call, under);
    gpuscope_let_go(call, domain);
    return memory;
}

ADOPTERS(mem, cl_mem)
