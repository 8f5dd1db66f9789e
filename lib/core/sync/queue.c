/* Known queues: finding them, visiting them and forgetting them. */
#include "core.h"

gpuscope_queue *gpuscope_new_queue(const gpuscope_call *call, size_t size, const gpuscope_kind *kind,
                                   gpuscope_queue_key key, gpuscope_domain *domain)
{
    gpuscope_queue *queue =
        (gpuscope_queue *)gpuscope_new_foreign(call, size, kind, key.handle, &domain->record);
    if (!queue)
        return NULL;
    queue->tag = key.tag;
    queue->domain = domain;
    /* Ends that are pending already have no claim on a queue that they never knew. */
    queue->done = queue->active = clock_tick();
    mutex_init(&queue->lock);
    list_init(&queue->uses);
    list_init(&queue->in_capturable);
    list_init(&queue->fences);
    list_init(&queue->pool.in_device);
    return queue;
}

gpuscope_cursor gpuscope_queues_of(gpuscope_arena *arena, gpuscope_queue_set set)
{
    gpuscope_list *head = set == QUEUES_OWN ? &arena->uses : &arena->direct;
    return (gpuscope_cursor){set, &arena->lock, head, head, NULL};
}

gpuscope_cursor gpuscope_queues_in(gpuscope_domain *domain)
{
    gpuscope_list *head = domain ? &domain->queues : &world.queues;
    return (gpuscope_cursor){domain ? QUEUES_DOMAIN : QUEUES_ALL, &world.lock, head, head, NULL};
}

static gpuscope_queue *queue_at(const gpuscope_cursor *cursor)
{
    switch (cursor->set) {
    case QUEUES_OWN:
        return use_at(cursor)->queue;
    case QUEUES_DIRECT:
        return CONTAINER_OF(cursor->at, gpuscope_use, in_direct)->queue;
    case QUEUES_DOMAIN:
        return CONTAINER_OF(cursor->at, gpuscope_queue, in_domain);
    case QUEUES_CAPTURABLE:
        return CONTAINER_OF(cursor->at, gpuscope_queue, in_capturable);
    default:
        return CONTAINER_OF(cursor->at, gpuscope_queue, in_world);
    }
}

/* The lock of a list that the queue is in is held. */
bool gpuscope_pin(gpuscope_queue *queue)
{
    queue->pins++;
    if (!queue->gone)
        return true;
    queue->pins--;
    return false;
}

gpuscope_queue *gpuscope_next_queue(gpuscope_cursor *cursor)
{
    mutex_lock(cursor->lock);
    if (cursor->queue)
        cursor->queue->pins--;
    do {
        cursor->at = cursor->at->next;
        cursor->queue = cursor->at == cursor->head ? NULL : queue_at(cursor);
    } while (cursor->queue && !gpuscope_pin(cursor->queue));
    mutex_unlock(cursor->lock);
    return cursor->queue;
}

bool gpuscope_reaches(const gpuscope_queue *queue, const gpuscope_domain *domain)
{
    if (!domain || queue->domain == domain)
        return true;
    return backend_of(queue)->has_peers && backend_of(queue) == domain->record.kind->backend;
}

void gpuscope_each_queue(const gpuscope_call *call, gpuscope_domain *domain,
                         void (*visit)(const gpuscope_call *, gpuscope_queue *, void *data), void *data)
{
    gpuscope_cursor queues = gpuscope_queues_in(domain);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));)
        visit(call, queue, data);
}

gpuscope_capture gpuscope_capture_of(const gpuscope_call *call, gpuscope_queue *queue)
{
    return backend_of(queue)->capture_of ? backend_of(queue)->capture_of(call, queue) : CAPTURE_NONE;
}

bool gpuscope_is_capturing(const gpuscope_call *call, gpuscope_queue *queue)
{
    return gpuscope_capture_of(call, queue) != CAPTURE_NONE;
}

gpuscope_capture gpuscope_capture_among(const gpuscope_call *call, gpuscope_cursor cursor,
                                        const gpuscope_domain *domain)
{
    gpuscope_capture most = CAPTURE_NONE;
    if (domain && !domain->record.kind->backend->capture_of)
        return most;
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&cursor));) {
        const gpuscope_capture capture = most < CAPTURE_ACTIVE && gpuscope_reaches(queue, domain)
                                             ? gpuscope_capture_of(call, queue)
                                             : most;
        most = capture > most ? capture : most;
    }
    return most;
}

bool gpuscope_has_active_capture(const gpuscope_call *call, const gpuscope_domain *domain)
{
    const gpuscope_cursor capturable = {QUEUES_CAPTURABLE, &world.lock, &world.capturable, &world.capturable,
                                        NULL};
    return gpuscope_capture_among(call, capturable, domain) == CAPTURE_ACTIVE;
}

void gpuscope_forget_queue(const gpuscope_call *call, gpuscope_queue *queue, bool unsafe)
{
    /* Before anyone can stop seeing the queue. */
    if (unsafe && !backend_of(queue)->wait_domain)
        queue->domain->unsafe = true;
    mutex_lock(&queue->lock);
    queue->gone = true;
    mutex_unlock(&queue->lock);
    for (unsigned rounds = 0; queue->pins > 0;)
        gpuscope_pause(&rounds);

    gpuscope_drop_uses_of(queue, unsafe);
    gpuscope_destroy_pool(call, queue, unsafe);
    mutex_lock(&world.lock);
    list_remove(&queue->in_domain);
    list_remove(&queue->in_world);
    list_remove(&queue->in_capturable);
    mutex_unlock(&world.lock);
    gpuscope_drop_fences(call, queue);
}
