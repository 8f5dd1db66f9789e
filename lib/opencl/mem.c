/* Memory objects: buffers, their views, images and pipes. */
#include "image.h"
#include "opencl.h"

REFERENCE_CALLS(mem, MemObject, CL_MEM_REFERENCE_COUNT)

/* Whose memory is under an object. The runtime keeps a busy object alive, but not the host memory under it.
 */
typedef enum {
    OVER_NOTHING,
    OVER_ARENAS, /* SVM or arena_cl_host memory */
    OVER_PROGRAMS
} backing;

#define MEM_KIND(name, needs, traits)                                                                        \
    {                                                                                                        \
        name, BACKEND, needs, KIND_MEMORY | KIND_SAFE_IN_USE | (traits), COUNTED(mem)                        \
    }
#define PLAIN_KIND(name) MEM_KIND(name, NEED_QUIET | NEED_FLUSH, 0)
#define KINDS_BY_BACKING(name)                                                                               \
    {                                                                                                        \
        PLAIN_KIND(name), MEM_KIND(name, SHARED_MEMORY_NEEDS, KIND_CONFINABLE),                              \
            MEM_KIND(name, NEED_EVERY, KIND_CONFINABLE | KIND_IN_PROGRAM)                                    \
    }

static const gpuscope_kind buffer_kinds[] = KINDS_BY_BACKING("buffer");
static const gpuscope_kind image_kinds[] = KINDS_BY_BACKING("image");
static const gpuscope_kind sub_buffer_kind = PLAIN_KIND("sub-buffer");
static const gpuscope_kind pipe_kind = PLAIN_KIND("pipe");
static const gpuscope_kind scratch_kind = PLAIN_KIND("scratch buffer");
static const gpuscope_kind image_scratch_kind = PLAIN_KIND("scratch image");
/* For a memory object of which nothing is known yet. */
#define mem_kind buffer_kinds[OVER_NOTHING]

typedef struct {
    cl_mem_flags flags;
    const void *host;
    const cl_image_format *format;
    const cl_image_desc *shape;
    size_t origin; /* if not 0, the buffer is made as the part from here on of one over `host` */
} mem_arguments;

bool gpuscope_cl_is_mem(const gpuscope_kind *kind)
{
    return kind && kind->release == release_mem;
}

size_t gpuscope_cl_memory_limit(const gpuscope_call *call, void *domain, void *queue,
                                const gpuscope_request *request)
{
    (void)call, (void)queue;
    const known_context *context = domain;
    /* NVIDIA allows more than the maximum that it reports, so only the driver can refuse that. */
    return request->size <= context->max_allocation ? context->max_allocation : context->memory;
}

static int create_mem(const gpuscope_call *call, void *domain, const gpuscope_request *request, size_t size,
                      void **handle)
{
    const mem_arguments *arguments = request->arguments;
    const union {
        const void *given;
        void *as_opencl_wants;
    } host = {arguments->host};
    cl_context context = ((const known_context *)domain)->id.handle;
    cl_int error = CL_SUCCESS;
    *handle = arguments->shape ? DRIVER(clCreateImage)(context, arguments->flags, arguments->format,
                                                       arguments->shape, host.as_opencl_wants, &error)
                               : DRIVER(clCreateBuffer)(context, arguments->flags, arguments->origin + size,
                                                        host.as_opencl_wants, &error);
    if (error == CL_SUCCESS && arguments->origin > 0) {
        cl_mem whole = *handle;
        *handle = DRIVER(clCreateSubBuffer)(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                            &(cl_buffer_region){arguments->origin, size}, &error);
        TRY(call, clReleaseMemObject, whole);
    }
    return error;
}

#define ALLOCATOR(kind, is_image)                                                                            \
    {                                                                                                        \
        &(kind), (is_image) ? "clCreateImage" : "clCreateBuffer", gpuscope_cl_memory_limit, create_mem,      \
            NULL, (is_image) ? CL_INVALID_IMAGE_SIZE : CL_INVALID_BUFFER_SIZE                                \
    }

static const gpuscope_allocator scratch_buffers = ALLOCATOR(scratch_kind, false);
static const gpuscope_allocator scratch_images = ALLOCATOR(image_scratch_kind, true);

/* What an object in the domain depends on: `under` if that is in the same domain. Both stay the caller's. */
static gpuscope_record *hold_base(gpuscope_record *under, const known_context *domain)
{
    return core.hold_again(under && domain_of(under) == domain ? under : domain->id.record);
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
        gpuscope_record *known = core.hold(BACKEND, 0, below.parent, 0);
        if (known)
            return known;
        const cl_int error = locate(below.parent, &below);
        /* Intel refuses a parent that only views keep alive, and the one that it gives a buffer over SVM. */
        if (error == CL_INVALID_MEM_OBJECT || !succeeded(call, error, "clGetMemObjectInfo"))
            break;
        place->memory = below.memory;
        /* An image need not have an address, and on AMD a view's includes its buffer's excess. */
        if (!place->host || below.excess > 0)
            place->host = below.host;
    }
    return place->host ? core.hold_around(BACKEND, place->host) : NULL;
}

static backing backing_of(const gpuscope_call *call, const placement *place)
{
    if (!(place->flags & CL_MEM_USE_HOST_PTR))
        return OVER_NOTHING;
    gpuscope_record *owned = place->host ? core.hold_around(BACKEND, place->host) : NULL;
    core.let_go(call, owned);
    return owned ? OVER_ARENAS : OVER_PROGRAMS;
}

/* AMD writes a buffer over the middle of SVM at twice its offset, but not a sub-buffer of one over the start.
 * False on failure. */
static bool move_to_start(const gpuscope_call *call, const known_queue *queue, gpuscope_record *under,
                          mem_arguments *arguments)
{
    const gpuscope_object svm = core.describe(under);
    if (!queue->domain->misplaces_views || arguments->shape || !gpuscope_cl_is_svm(svm.kind))
        return true;
    cl_uint bits = 0;
    if (!GET(call, clGetDeviceInfo, queue->device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint, &bits))
        return false;
    arguments->origin = (uintptr_t)arguments->host - (uintptr_t)svm.handle;
    arguments->host = svm.handle;
    if (bits < 8 || arguments->origin % (bits / 8) == 0)
        return true;
    core.raise(
        call, GPUSCOPE_UNSUPPORTED, CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "AMD's OpenCL would misplace a buffer at offset %zu of SVM: start it at a multiple of %u bytes",
        arguments->origin, bits / 8);
    return false;
}

static cl_mem make_mem(const gpuscope_call *call, known_queue *queue, mem_arguments *arguments, size_t size)
{
    const bool over_host = arguments->flags & CL_MEM_USE_HOST_PTR;
    placement place = {.parent = arguments->shape ? arguments->shape->buffer : NULL,
                       .flags = arguments->flags,
                       .host = over_host ? arguments->host : NULL};
    gpuscope_record *under = hold_under(call, &place);
    if (under ? !move_to_start(call, queue, under, arguments) : !core.ready(call)) {
        core.let_go(call, under);
        return NULL;
    }
    const gpuscope_kind *kinds = arguments->shape ? image_kinds : buffer_kinds;
    const gpuscope_allocator allocator = ALLOCATOR(kinds[backing_of(call, &place)], arguments->shape);
    const gpuscope_request request = {&allocator, size, .arguments = arguments,
                                      .is_view = place.parent || under};
    cl_mem memory = core.allocate(call, hold_base(under, queue->domain), queue, &request);
    if (memory && under)
        gpuscope_cl_outlive(call, under, place.memory ? place.memory : memory);
    core.let_go(call, under);
    return memory;
}

cl_mem gpuscope_cl_buffer(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_mem_flags flags,
                          size_t size, const void *host)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_buffer");
    known_queue *known = gpuscope_cl_use(call, queue);
    return known ? make_mem(call, known, &(mem_arguments){.flags = flags, .host = host}, size) : NULL;
}

static bool given_image(const gpuscope_call *call, const cl_image_format *format, const cl_image_desc *shape)
{
    if (!format || !shape)
        core.given(call, NULL, format ? "shape" : "format");
    return format && shape;
}

cl_mem gpuscope_cl_image(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_mem_flags flags,
                         const cl_image_format *format, const cl_image_desc *shape, const void *host)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_image");
    known_queue *known = gpuscope_cl_use(call, queue);
    if (!known || !given_image(call, format, shape))
        return NULL;
    return make_mem(call, known, &(mem_arguments){flags, host, format, shape, 0},
                    gpuscope_cl_image_bytes(format, shape));
}

cl_mem gpuscope_cl_sub_buffer(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_mem buffer,
                              cl_mem_flags flags, size_t origin, size_t size)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_sub_buffer");
    known_queue *known = gpuscope_cl_use(call, queue);
    if (!known || !core.given(call, buffer, "buffer"))
        return NULL;
    if (size == 0) {
        core.raise(call, GPUSCOPE_INVALID, CL_INVALID_BUFFER_SIZE, "the size is 0");
        return NULL;
    }
    cl_int error = CL_SUCCESS;
    cl_mem view = DRIVER(clCreateSubBuffer)(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION,
                                            &(cl_buffer_region){origin, size}, &error);
    if (!core.check(call, BACKEND, error, "clCreateSubBuffer of %zu bytes at %zu", size, origin))
        return NULL;
    placement place = {.memory = view, .parent = buffer};
    gpuscope_record *under = hold_under(call, &place);
    gpuscope_record *needs =
        core.describe(under).handle == buffer ? core.hold_again(under) : hold_base(under, known->domain);
    view = core.own(call, &(gpuscope_resource){&sub_buffer_kind, view, .needs = needs});
    if (view && under)
        gpuscope_cl_outlive(call, under, place.memory);
    core.let_go(call, under);
    return core.ready(call) ? view : NULL;
}

/* Scratch is always a whole object, since sub-buffers of one slab are far slower than new buffers on NVIDIA.
 */
cl_mem gpuscope_cl_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue, size_t size)
{
    static const mem_arguments arguments = {.flags = CL_MEM_READ_WRITE};
    cl_mem next = core.next_object(site, arena, queue, size, &scratch_kind, NULL);
    return next ? next
                : gpuscope_cl_take_scratch(
                      GPUSCOPE_CALL("arena_cl_scratch"), queue,
                      &(gpuscope_request){&scratch_buffers, size, .arguments = &arguments});
}

void gpuscope_cl_never_reuse_(cl_mem scratch)
{
    core.never_reuse(BACKEND, scratch);
}

static bool is_plain_shape(const cl_image_desc *shape)
{
    return !shape->buffer &&
           !(shape->image_row_pitch | shape->image_slice_pitch | shape->num_mip_levels | shape->num_samples);
}

__attribute__((noinline)) static cl_mem take_image(const gpuscope_call *call, cl_command_queue queue,
                                                   const cl_image_format *format, const cl_image_desc *shape)
{
    if (!core.ready(call) || !given_image(call, format, shape))
        return NULL;
    if (!is_plain_shape(shape)) {
        core.raise(call, GPUSCOPE_INVALID, CL_INVALID_IMAGE_DESCRIPTOR,
                   "a scratch image has no buffer, pitches, mip levels or samples: use arena_cl_image");
        return NULL;
    }
    const gpuscope_shape key = image_key(format, shape);
    const mem_arguments arguments = {CL_MEM_READ_WRITE, NULL, format, shape, 0};
    return gpuscope_cl_take_scratch(call, queue,
                                    &(gpuscope_request){&scratch_images,
                                                        gpuscope_cl_image_bytes(format, shape), &key,
                                                        .arguments = &arguments});
}

static inline cl_mem next_image(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                const cl_image_format *format, const cl_image_desc *shape)
{
    const gpuscope_shape key = image_key(format, shape);
    return core.next_object(site, arena, queue, 0, &image_scratch_kind, &key);
}

cl_mem gpuscope_cl_image_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                 const cl_image_format *format, const cl_image_desc *shape)
{
    cl_mem next =
        format && shape && is_plain_shape(shape) ? next_image(site, arena, queue, format, shape) : NULL;
    return next ? next : take_image(GPUSCOPE_CALL("arena_cl_image_scratch"), queue, format, shape);
}

cl_mem gpuscope_cl_image2d_scratch(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                   cl_channel_order order, cl_channel_type type, size_t width, size_t height)
{
    const cl_image_format format = {order, type};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
    cl_mem next = next_image(site, arena, queue, &format, &shape);
    return next ? next : take_image(GPUSCOPE_CALL("arena_cl_image2d_scratch"), queue, &format, &shape);
}

gpuscope_record *gpuscope_cl_hold_mem(const gpuscope_call *call, cl_mem memory, const known_context *domain)
{
    gpuscope_record *record = core.hold(BACKEND, 0, memory, 0);
    if (record)
        return record;
    /* If the object is adopted later, the new reference depends on this record. */
    placement place;
    gpuscope_record *under =
        succeeded(call, locate(memory, &place), "clGetMemObjectInfo") ? hold_under(call, &place) : NULL;
    record = core.open_foreign(call, &mem_kind, memory, hold_base(under, domain));
    core.let_go(call, under);
    return record;
}

static const gpuscope_kind *kind_of(cl_mem_object_type type, backing over, cl_mem parent)
{
    if (type == CL_MEM_OBJECT_BUFFER)
        return parent && over == OVER_NOTHING ? &sub_buffer_kind : &buffer_kinds[over];
    return type == CL_MEM_OBJECT_PIPE ? &pipe_kind : &image_kinds[over];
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
        succeeded(call, locate(memory, &place), "clGetMemObjectInfo"))
        domain = gpuscope_cl_hold_context(call, context);
    if (!domain) {
        resource->kind = &buffer_kinds[OVER_PROGRAMS]; /* what is not known gets the most care */
        return core.own(call, resource);
    }
    gpuscope_record *under = hold_under(call, &place);
    resource->kind = kind_of(type, backing_of(call, &place), place.parent);
    resource->size = place.parent || under || resource->way == OWN_RETAINED ? 0 : size;
    resource->needs = hold_base(under, domain_of(domain));
    memory = core.own(call, resource);
    if (memory && under && resource->way == OWN_ADOPTED)
        gpuscope_cl_outlive(call, under, place.memory);
    core.let_go(call, under);
    core.let_go(call, domain);
    return memory;
}

ADOPTERS(mem, cl_mem)
