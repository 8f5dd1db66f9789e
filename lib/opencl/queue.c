/* Command queues, and the calls that name one to get memory. */
#include "opencl.h"

REFERENCE_CALLS(queue, CommandQueue, CL_QUEUE_REFERENCE_COUNT)

/* PoCL's threads drop their last command after a finish has returned, and read a sub-device that the queue
 * does not keep alive. The count is stale, so it only ever delays the release, also if it cannot be read. */
static void release_known_queue(const gpuscope_call *call, const gpuscope_object *object)
{
    const known_queue *queue = object->state;
    const uint64_t start = core.nanoseconds();
    for (unsigned rounds = 0; queue->sub_device && !object->is_foreign && count_queue(object->handle) != 1 &&
                              core.nanoseconds() - start <= LATE_THREAD_NS;)
        core.pause(&rounds);
    release_queue(call, object);
}

static void forget_queue(const gpuscope_call *call, const gpuscope_object *object)
{
    const known_queue *queue = object->state;
    core.let_go(call, queue->sub_device);
}

static const gpuscope_kind known_kind = {
    "queue", BACKEND, NEED_QUIET, KIND_QUEUE | KIND_SAFE_IN_USE, release_known_queue, .forget = forget_queue};
static const gpuscope_kind queue_kind = {"queue", BACKEND, NEED_QUIET | NEED_HOME, KIND_SAFE_IN_USE,
                                         COUNTED(queue)};

/* Only kernels can enqueue on it, so it is never a known queue. Their host queues stand for its work. */
static const gpuscope_kind device_queue_kind = {"on-device queue", BACKEND, NEED_QUIET | NEED_EVERY,
                                                KIND_SAFE_IN_USE, COUNTED(queue)};

typedef struct {
    cl_context context;
    cl_device_id device;
    cl_command_queue_properties properties;
} queue_facts;

static bool describe(const gpuscope_call *call, cl_command_queue queue, queue_facts *facts)
{
    return GET(call, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, cl_context, &facts->context) &&
           GET(call, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, cl_device_id, &facts->device) &&
           GET(call, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, cl_command_queue_properties,
               &facts->properties);
}

bool gpuscope_cl_is_on_device(const gpuscope_call *call, cl_command_queue queue)
{
    queue_facts facts;
    return describe(call, queue, &facts) && facts.properties & CL_QUEUE_ON_DEVICE;
}

/* The hold on `domain` is used up. Without `retain`, the new record expects the caller's reference. */
static gpuscope_record *open_queue(const gpuscope_call *call, cl_command_queue handle,
                                   gpuscope_record *domain, cl_device_id device,
                                   cl_command_queue_properties properties, bool retain)
{
    const known_queue state = {.domain = domain_of(domain),
                               .device = device,
                               .sub_device = core.hold(BACKEND, 0, device, 0),
                               .out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    const gpuscope_opening opening = {
        &known_kind, {handle, 0}, &state, sizeof state, .retain = retain ? retain_queue : NULL};
    /* A release flushes, and no marker can follow it. */
    const gpuscope_queue_facts facts = {.out_of_order = state.out_of_order,
                                        .release_hides_work = state.domain->flush_hides_work};
    return core.open_queue(call, &opening, facts, domain);
}

static gpuscope_record *open_foreign_queue(const gpuscope_call *call, cl_command_queue handle,
                                           const queue_facts *facts, bool retain)
{
    gpuscope_record *domain = gpuscope_cl_hold_context(call, facts->context);
    return domain ? open_queue(call, handle, domain, facts->device, facts->properties, retain) : NULL;
}

gpuscope_record *gpuscope_cl_meet_queue(const gpuscope_call *call, gpuscope_queue_key key)
{
    queue_facts facts;
    if (!gpuscope_cl_has_runtime(call) || !describe(call, key.handle, &facts))
        return NULL;
    if (!(facts.properties & CL_QUEUE_ON_DEVICE))
        return open_foreign_queue(call, key.handle, &facts, true);
    core.raise(
        call, GPUSCOPE_INVALID, CL_INVALID_COMMAND_QUEUE,
        "the queue has CL_QUEUE_ON_DEVICE, so the host cannot flush it or wait for it: name a host queue");
    return NULL;
}

static void *adopt_queue(const gpuscope_call *call, gpuscope_resource *resource)
{
    queue_facts facts;
    resource->needs = core.hold(BACKEND, KIND_QUEUE, resource->handle, 0);
    if (resource->needs || !describe(call, resource->handle, &facts))
        return core.own_shared(call, resource);
    if (facts.properties & CL_QUEUE_ON_DEVICE) {
        resource->kind = &device_queue_kind;
        resource->needs = gpuscope_cl_hold_context(call, facts.context);
        return core.own(call, resource);
    }
    resource->needs = open_foreign_queue(call, resource->handle, &facts, false);
    return core.own_shared(call, resource);
}

ADOPTERS(queue, cl_command_queue)

cl_command_queue gpuscope_cl_queue(const char *site, gpuscope_arena *arena, cl_context context,
                                   cl_device_id device, cl_command_queue_properties properties)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_queue");
    gpuscope_record *domain =
        can_make(call, context, "context") ? gpuscope_cl_hold_context(call, context) : NULL;
    if (!domain)
        return NULL;
    if (!device)
        device = domain_of(domain)->first_device;
    cl_int error = CL_SUCCESS;
    cl_command_queue queue = DRIVER(clCreateCommandQueue)(context, device, properties, &error);
    if (!core.check(call, BACKEND, error, "clCreateCommandQueue")) {
        core.let_go(call, domain);
        return NULL;
    }
    if (properties & CL_QUEUE_ON_DEVICE) {
        /* Asking for a default queue again gives another reference to the first. */
        const gpuscope_way way = properties & CL_QUEUE_ON_DEVICE_DEFAULT ? OWN_RETAINED : OWN_CREATED;
        return core.own(call, &(gpuscope_resource){&device_queue_kind, queue, way, .needs = domain});
    }
    gpuscope_record *known = open_queue(call, queue, domain, device, properties, false);
    return core.own_shared(call, &(gpuscope_resource){&queue_kind, queue, .needs = known}) && known ? queue
                                                                                                    : NULL;
}

cl_command_queue gpuscope_cl_borrow(const char *site, gpuscope_arena *arena, cl_command_queue queue)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_borrow");
    if (queue)
        core.borrow(call, BACKEND, (gpuscope_queue_key){queue, 0});
    else
        can_make(call, queue, "queue");
    return queue;
}

known_queue *gpuscope_cl_use(const gpuscope_call *call, cl_command_queue queue)
{
    return can_make(call, queue, "queue") ? core.borrow(call, BACKEND, (gpuscope_queue_key){queue, 0}) : NULL;
}

void *gpuscope_cl_allocate(const gpuscope_call *call, cl_command_queue queue, const gpuscope_request *request)
{
    known_queue *known = gpuscope_cl_use(call, queue);
    return known ? core.allocate(call, core.hold_again(known->domain->id.record), known, request) : NULL;
}

void *gpuscope_cl_take_scratch(const gpuscope_call *call, cl_command_queue queue,
                               const gpuscope_request *request)
{
    const gpuscope_queue_key key = {queue, 0};
    void *block = core.warm_scratch(call, key, request);
    return block || !can_make(call, queue, "queue") ? block : core.scratch(call, key, request);
}
