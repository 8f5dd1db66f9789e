/* Buffers, sub-buffers and SVM. */
#include "front.h"

#include <stdlib.h>

#define HOST_POINTER_FLAGS (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)

typedef struct {
    void(CL_CALLBACK *function)(cl_mem, void *);
    cl_mem handle;
    void *data;
} destructor;

static void call_destructor(void *data)
{
    destructor *due = data;
    due->function(due->handle, due->data);
}

static void schedule_destructors(object *base)
{
    const vector *destructors = &((memory *)base)->destructors;
    for (size_t i = destructors->count; i--;)
        engine_call_later(call_destructor, destructors->items[i], sizeof(destructor));
}

static void free_destructors(object *base)
{
    vector *destructors = &((memory *)base)->destructors;
    while (destructors->count)
        free(destructors->items[--destructors->count]);
    free(destructors->items);
}

static void memory_dies(object *base)
{
    if (engine.free_buffers_at_once)
        engine_require_idle(base);
}

const object_kind memory_kind = {.name = "memory object",
                                 .is_memory = true,
                                 .kept_by_dependents = true,
                                 .die = memory_dies,
                                 .dispose = schedule_destructors,
                                 .finalise = free_destructors};
const object_kind svm_kind = {.name = "SVM allocation", .is_memory = true};

void check_last_release(const memory *own)
{
    if (own->maps)
        engine_violation("%s %p is released while it is mapped", own->base.kind->name, handle_of(&own->base));
}

static void lay_over(memory *own, object *under, char *data, size_t size)
{
    engine_keep(&own->base, under);
    own->base.backing = under;
    own->base.data = data;
    own->base.size = size;
}

/* The SVM or host memory that a CL_MEM_USE_HOST_PTR object lies over, pinned. */
static object *memory_under(void *host_pointer, size_t size)
{
    if (!engine_is_storage(host_pointer))
        return engine_host_memory(host_pointer, size);
    object *under = engine_find_memory(host_pointer);
    if (under && size <= under->size && (size_t)((char *)host_pointer - under->data) <= under->size - size)
        return engine_pin(under);
    engine_violation("%zu bytes at %p are freed, or overrun their allocation", size, host_pointer);
    return NULL;
}

cl_int create_memory(memory **made, context *owner, cl_mem_flags flags, size_t size, void *host_pointer)
{
    cl_mem_flags access = flags & (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY);
    REQUIRE(!(access & (access - 1)), CL_INVALID_VALUE);
    REQUIRE(!(flags & CL_MEM_USE_HOST_PTR) || !(flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)),
            CL_INVALID_VALUE);
    REQUIRE(size && size <= LARGEST_ALLOCATION, CL_INVALID_BUFFER_SIZE);
    REQUIRE(!host_pointer == !(flags & HOST_POINTER_FLAGS), CL_INVALID_HOST_PTR);
    object *under = flags & CL_MEM_USE_HOST_PTR ? memory_under(host_pointer, size) : NULL;
    REQUIRE(under || !(flags & CL_MEM_USE_HOST_PTR), CL_INVALID_HOST_PTR);

    memory *own = create_member(&memory_kind, sizeof *own, owner);
    own->type = CL_MEM_OBJECT_BUFFER;
    own->flags = flags;
    if (under) {
        lay_over(own, under, host_pointer, size);
        own->host_pointer = host_pointer;
        if (engine.double_svm_offsets && under->kind == &svm_kind)
            own->excess = own->origin = (size_t)(own->base.data - under->data);
        engine_unpin(under);
    } else if (!engine_back(&own->base, size, true)) {
        engine_release(&own->base);
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    } else if (host_pointer) {
        memcpy(own->base.data, host_pointer, size);
    }
    *made = own;
    return CL_SUCCESS;
}

memory *create_view(memory *parent, cl_mem_flags flags, size_t origin, size_t size)
{
    memory *own = create_member(&memory_kind, sizeof *own, context_of(&parent->base));
    lay_over(own, &parent->base, parent->base.data + origin, size);
    own->type = CL_MEM_OBJECT_BUFFER;
    own->flags =
        flags ? flags | (parent->flags & (HOST_POINTER_FLAGS | CL_MEM_ALLOC_HOST_PTR)) : parent->flags;
    own->host_pointer = parent->host_pointer ? own->base.data : NULL;
    own->excess = parent->excess;
    own->parent = &parent->base;
    own->origin = origin;
    return own;
}

static cl_int create_buffer(void **made, cl_context handle, cl_mem_flags flags, size_t size,
                            void *host_pointer)
{
    LOOK_UP_CONTEXT(owner, handle);
    memory *own;
    TRY(create_memory(&own, owner, flags, size, host_pointer));
    *made = handle_of(&own->base);
    return CL_SUCCESS;
}

cl_mem clCreateBuffer(cl_context owner, cl_mem_flags flags, size_t size, void *host_pointer, cl_int *error)
{
    CREATE(owner, CL_MEM_OBJECT_ALLOCATION_FAILURE, error,
           create_buffer(&made, owner, flags, size, host_pointer));
}

static cl_int create_sub_buffer(void **made, cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                                const cl_buffer_region *region)
{
    LOOK_UP_MEMORY(parent, handle);
    REQUIRE(parent->type == CL_MEM_OBJECT_BUFFER && !parent->parent, CL_INVALID_MEM_OBJECT);
    REQUIRE(type == CL_BUFFER_CREATE_TYPE_REGION && region && !(flags & HOST_POINTER_FLAGS),
            CL_INVALID_VALUE);
    REQUIRE(region->size, CL_INVALID_BUFFER_SIZE);
    REQUIRE(holds_range(parent, region->origin, region->size), CL_INVALID_VALUE);
    REQUIRE(region->origin % BASE_ALIGNMENT == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    *made = handle_of(&create_view(parent, flags, region->origin, region->size)->base);
    return CL_SUCCESS;
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region,
                         cl_int *error)
{
    CREATE(parent, CL_OUT_OF_HOST_MEMORY, error, create_sub_buffer(&made, parent, flags, type, region));
}

static cl_int refuse_pipe(cl_context handle)
{
    LOOK_UP_CONTEXT(owner, handle);
    return CL_INVALID_OPERATION;
}

/* Neither device supports pipes. */
cl_mem clCreatePipe(cl_context owner, cl_mem_flags flags, cl_uint packet_size, cl_uint packets,
                    const cl_pipe_properties *properties, cl_int *error)
{
    (void)flags, (void)packet_size, (void)packets, (void)properties;
    CREATE(owner, CL_MEM_OBJECT_ALLOCATION_FAILURE, error, refuse_pipe(owner));
}

DEFINE_RETAIN_AND_RELEASE(MemObject, cl_mem, &memory_kind, CL_INVALID_MEM_OBJECT)

cl_int clSetMemObjectDestructorCallback(cl_mem handle, void(CL_CALLBACK *function)(cl_mem, void *),
                                        void *data)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_MEMORY(own, handle);
    REQUIRE(function, CL_INVALID_VALUE);
    destructor *added = engine_allocate(sizeof *added);
    *added = (destructor){function, handle, data};
    vector_push(&own->destructors, added);
    return CL_SUCCESS;
}

static bool lies_over_svm(const object *view)
{
    return view && (view->kind == &svm_kind || lies_over_svm(view->backing));
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_MEMORY(own, handle);
    switch (name) {
    case CL_MEM_TYPE:
        return ANSWER(cl_mem_object_type, own->type);
    case CL_MEM_FLAGS:
        return ANSWER(cl_mem_flags, own->flags);
    case CL_MEM_SIZE:
        return ANSWER(size_t, own->base.size);
    case CL_MEM_HOST_PTR:
        return ANSWER(void *, own->host_pointer ? (char *)own->host_pointer + own->excess : NULL);
    case CL_MEM_MAP_COUNT:
        return ANSWER(cl_uint, (cl_uint)own->maps);
    case CL_MEM_REFERENCE_COUNT:
        return ANSWER(cl_uint, reference_count(&own->base));
    case CL_MEM_CONTEXT:
        return ANSWER(cl_context, handle_of(&context_of(&own->base)->base));
    case CL_MEM_ASSOCIATED_MEMOBJECT:
        return ANSWER(cl_mem, own->parent ? handle_of(own->parent) : NULL);
    case CL_MEM_OFFSET:
        return ANSWER(size_t, own->origin);
    case CL_MEM_USES_SVM_POINTER:
        return own->base.device == GPU ? ANSWER(cl_bool, lies_over_svm(&own->base)) : CL_INVALID_VALUE;
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int allocate_svm(void **made, cl_context handle, cl_svm_mem_flags flags, size_t size,
                           cl_uint alignment)
{
    LOOK_UP_CONTEXT(owner, handle);
    REQUIRE(only_has_gpu(owner) && !(flags & CL_MEM_SVM_ATOMICS), CL_INVALID_OPERATION);
    REQUIRE(size && alignment <= 4096 && !(alignment & (alignment - 1)), CL_INVALID_VALUE);
    /* SVM does not keep its context alive, so it must not be a member. */
    svm *own = engine_create(&svm_kind, sizeof *own, owner->base.device);
    if (!engine_back(&own->memory.base, size, true)) {
        engine_release(&own->memory.base);
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    own->context = handle;
    engine_place(&own->memory.base, own->memory.base.data, size);
    *made = own->memory.base.data;
    return CL_SUCCESS;
}

void *clSVMAlloc(cl_context owner, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    cl_int *no_error = NULL;
    CREATE(owner, CL_MEM_OBJECT_ALLOCATION_FAILURE, no_error,
           allocate_svm(&made, owner, flags, size, alignment));
}

void clSVMFree(cl_context owner, void *pointer)
{
    ENGINE_LOCKED;
    enter_call(__func__, owner, 0);
    if (!pointer || (owner && !engine_expect(owner, &context_kind)))
        return;
    svm *own = engine_expect(pointer, &svm_kind);
    if (!own)
        return;
    if (own->context != owner)
        engine_violation("SVM allocation %p belongs to context %p, not %p", pointer, (void *)own->context,
                         (void *)owner);
    else if (own->memory.base.dependents)
        engine_violation("SVM allocation %p still has a memory object over it", pointer);
    else if (own->memory.maps)
        check_last_release(&own->memory);
    else
        engine_require_idle(&own->memory.base);
    engine_release(&own->memory.base);
}
