/* Command queues, and the calls that name one to get memory. */
#include "opencl.h"

REFERENCE_CALLS(queue, CommandQueue)

/* PoCL's threads drop their last command after a finish has returned, and read a sub-device that the queue
 * does not keep alive. The count is stale, so it only ever delays the release. */
static void release_known_queue(const gpuscope_call *call, gpuscope_record *record)
{
    const uint64_t start = gpuscope_nanoseconds();
    cl_uint references = 0;
    for (unsigned rounds = 0;
         ((gpuscope_cl_known_queue *)record)->sub_device && !(record->flags & RECORD_FOREIGN);
         gpuscope_pause(&rounds)) {
        if (DRIVER(clGetCommandQueueInfo)(record->handle, CL_QUEUE_REFERENCE_COUNT, sizeof references,
                                          &references, NULL) != CL_SUCCESS ||
            references <= 1 || gpuscope_nanoseconds() - start > LATE_THREAD_NS)
            break;
    }
    release_queue(call, record);
}

static void forget_queue(const gpuscope_call *call, gpuscope_record *record)
{
    gpuscope_let_go(call, ((gpuscope_cl_known_queue *)record)->sub_device);
}

static const gpuscope_kind known_queue_kind = {
    "queue", BACKEND, NEED_QUIET, KIND_QUEUE | KIND_SAFE_IN_USE, release_known_queue, .forget = forget_queue};
static const gpuscope_kind queue_kind = {"queue",          BACKEND,       NEED_QUIET | NEED_HOME,
                                         KIND_SAFE_IN_USE, release_queue, .retain = retain_queue};

/* Only kernels can enqueue on it, so it is never a known queue. Their host queues stand for its work. */
static const gpuscope_kind device_queue_kind = {"on-device queue", BACKEND,       NEED_QUIET | NEED_DOMAIN,
                                                KIND_SAFE_IN_USE,  release_queue, .retain = retain_queue};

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
    gpuscope_cl_known_queue *queue = (gpuscope_cl_known_queue *)gpuscope_new_queue(
        call, sizeof *queue, &known_queue_kind, (gpuscope_queue_key){handle, 0}, (gpuscope_domain *)domain);
    if (!queue)
        return NULL;
    queue->base.out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    queue->device = device;
    queue->sub_device = gpuscope_hold(BACKEND, 0, device, 0);
    return gpuscope_publish(call, &queue->base.record, retain ? retain_queue : NULL);
}

static gpuscope_record *open_foreign_queue(const gpuscope_call *call, cl_command_queue handle,
                                           const queue_facts *facts, bool retain)
{
    gpuscope_record *domain = gpuscope_cl_hold_context(call, facts->context);
    return domain ? open_queue(call, handle, domain, facts->device, facts->properties, retain) : NULL;
}

gpuscope_queue *gpuscope_cl_meet_queue(const gpuscope_call *call, gpuscope_queue_key key)
{
    queue_facts facts;
    if (!gpuscope_cl_has_runtime(call) || !describe(call, key.handle, &facts))
        return NULL;
    if (!(facts.properties & CL_QUEUE_ON_DEVICE))
        return (gpuscope_queue *)open_foreign_queue(call, key.handle, &facts, true);
    gpuscope_raise(
        call, GPUSCOPE_INVALID, 0,
        "the queue has CL_QUEUE_ON_DEVICE, so the host cannot flush it or wait for it: name a host queue");
    return NULL;
}

static void *adopt_queue(const gpuscope_call *call, gpuscope_resource *resource)
{
    queue_facts facts;
    resource->needs = gpuscope_hold(BACKEND, KIND_QUEUE, resource->handle, 0);
    if (resource->needs || !describe(call, resource->handle, &facts))
        return gpuscope_own_shared(call, resource);
    if (facts.properties & CL_QUEUE_ON_DEVICE) {
        resource->kind = &device_queue_kind;
        resource->needs = gpuscope_cl_hold_context(call, facts.context);
        return gpuscope_own(call, resource);
    }
    resource->needs = open_foreign_queue(call, resource->handle, &facts, false);
    return gpuscope_own_shared(call, resource);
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
        device = ((gpuscope_cl_domain *)domain)->first_device;
    cl_int error = CL_SUCCESS;
    cl_command_queue queue = DRIVER(clCreateCommandQueue)(context, device, properties, &error);
    if (!gpuscope_check(call, BACKEND, error, "clCreateCommandQueue")) {
        gpuscope_let_go(call, domain);
        return NULL;
    }
    if (properties & CL_QUEUE_ON_DEVICE) {
        /* Asking for a default queue again gives another reference to the first. */
        const gpuscope_way way = properties & CL_QUEUE_ON_DEVICE_DEFAULT ? OWN_RETAINED : OWN_CREATED;
        return gpuscope_own(call, &(gpuscope_resource){&device_queue_kind, queue, way, .needs = domain});
    }
    gpuscope_record *known = open_queue(call, queue, domain, device, properties, false);
    return gpuscope_own_shared(call, &(gpuscope_resource){&queue_kind, queue, .needs = known}) && known
               ? queue
               : NULL;
}

cl_command_queue gpuscope_cl_borrow(const char *site, gpuscope_arena *arena, cl_command_queue queue)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_borrow");
    if (queue)
        gpuscope_borrow(call, BACKEND, (gpuscope_queue_key){queue, 0});
    else
        can_make(call, queue, "queue");
    return queue;
}

gpuscope_queue *gpuscope_cl_use(const gpuscope_call *call, cl_command_queue queue)
{
    return can_make(call, queue, "queue") ? gpuscope_borrow(call, BACKEND, (gpuscope_queue_key){queue, 0})
                                          : NULL;
}

void *gpuscope_cl_allocate(const gpuscope_call *call, cl_command_queue queue, const gpuscope_request *request)
{
    gpuscope_queue *known = gpuscope_cl_use(call, queue);
    return known ? gpuscope_allocate(call, hold_again(&known->domain->record), known, request) : NULL;
}

void *gpuscope_cl_take_scratch(const gpuscope_call *call, cl_command_queue queue,
                               const gpuscope_request *request)
{
    const gpuscope_queue_key key = {queue, 0};
    void *block = gpuscope_warm_scratch(call, key, request);
    return block || !can_make(call, queue, "queue") ? block : gpuscope_scratch(call, key, request);
}
