/* The known queues, and which of them capture. */
#include "sync.h"

#include <stdlib.h>

static gpuscope_lock lists_lock;
static gpuscope_list all_queues = EMPTY_LIST(all_queues), capturable = EMPTY_LIST(capturable);
static atomic_size_t capturable_count;
static gpuscope_group peers = {.queues = EMPTY_LIST(peers.queues)};

void gpuscope_init_domain(gpuscope_domain *domain)
{
    atomic_init(&domain->references, 1);
    list_init(&domain->gates);
    list_init(&domain->backlog.entries);
    list_init(&domain->backlog.kept);
    list_init(&domain->own_group.queues);
    domain->group = domain->backend->has_peers ? &peers : &domain->own_group;
    domain->group->domain_count++;
}

void gpuscope_drop_domain(gpuscope_domain *domain)
{
    if (--domain->references > 0)
        return;
    domain->group->domain_count--;
    free(domain->allocation);
}

void gpuscope_init_queue(gpuscope_queue *queue)
{
    atomic_init(&queue->references, 1);
    queue->domain->references++;
    /* What is pending already has no claim on a queue that it never knew. */
    atomic_init(&queue->done, clock_tick());
    list_init(&queue->fences);
    list_init(&queue->in_capturable);
}

void gpuscope_add_queue(gpuscope_queue *queue, bool is_answered_for)
{
    lock(&lists_lock, RANK_DOMAINS);
    list_add_newest(&queue->domain->group->queues, &queue->in_group);
    list_add_newest(&all_queues, &queue->in_process);
    if (queue->domain->backend->capture_of && !is_answered_for) {
        list_add_newest(&capturable, &queue->in_capturable);
        capturable_count++;
    }
    queue->domain->group->queue_count++;
    unlock(&lists_lock);
}

void gpuscope_remove_queue(gpuscope_queue *queue)
{
    ASSERT_UNLOCKED();
    queue->is_gone = true;
    for (unsigned rounds = 0; queue->visitors > 0;)
        gpuscope_pause(&rounds);
    lock(&lists_lock, RANK_DOMAINS);
    list_remove(&queue->in_group);
    list_remove(&queue->in_process);
    if (!list_empty(&queue->in_capturable))
        capturable_count--;
    list_remove(&queue->in_capturable);
    queue->domain->group->queue_count--;
    unlock(&lists_lock);
}

void gpuscope_drop_queue(gpuscope_queue *queue)
{
    if (--queue->references > 0)
        return;
    gpuscope_drop_domain(queue->domain);
    free(queue->allocation);
}

void gpuscope_forget_queues(void)
{
    break_lock(&lists_lock);
    list_init(&all_queues);
    list_init(&capturable);
    capturable_count = 0;
    peers = (gpuscope_group){.queues = EMPTY_LIST(peers.queues)};
}

gpuscope_cursor gpuscope_known_queues(gpuscope_domain *domain)
{
    return domain ? (gpuscope_cursor){&domain->group->queues, offsetof(gpuscope_queue, in_group), NULL}
                  : (gpuscope_cursor){&all_queues, offsetof(gpuscope_queue, in_process), NULL};
}

gpuscope_queue *gpuscope_next_queue(gpuscope_cursor *cursor)
{
    gpuscope_queue *last = cursor->queue;
    lock(&lists_lock, RANK_DOMAINS);
    gpuscope_list *at = last ? (gpuscope_list *)(void *)((char *)last + cursor->offset) : cursor->head;
    do {
        at = at->next;
        cursor->queue = at == cursor->head ? NULL : (gpuscope_queue *)(void *)((char *)at - cursor->offset);
    } while (cursor->queue && !visit(cursor->queue));
    if (last)
        leave(last);
    unlock(&lists_lock);
    return cursor->queue;
}

bool gpuscope_is_idle(const gpuscope_domain *domain, uint64_t time)
{
    const gpuscope_list *queues = &domain->group->queues;
    if (domain->done > time && domain->group->domain_count == 1)
        return true;
    lock(&lists_lock, RANK_DOMAINS);
    gpuscope_list *at = queues->next;
    while (at != queues && is_done(CONTAINER_OF(at, gpuscope_queue, in_group), time))
        at = at->next;
    unlock(&lists_lock);
    return at == queues;
}

bool gpuscope_is_elsewhere(const gpuscope_queue *queue)
{
    const gpuscope_backend *backend = queue->domain->backend;
    return backend->is_elsewhere && backend->is_elsewhere(queue->state);
}

bool gpuscope_has_capturable_queue(void)
{
    return capturable_count > 0;
}

gpuscope_capture gpuscope_capture_of(const gpuscope_call *call, gpuscope_queue *queue)
{
    ASSERT_UNLOCKED();
    const gpuscope_backend *backend = queue->domain->backend;
    if (!backend->capture_of || !visit(queue))
        return CAPTURE_NONE;
    const gpuscope_capture capture =
        gpuscope_is_elsewhere(queue) ? CAPTURE_NONE : backend->capture_of(call, queue->state);
    leave(queue);
    return capture;
}

gpuscope_capture gpuscope_capture_in(const gpuscope_call *call, const gpuscope_domain *domain)
{
    gpuscope_capture most = CAPTURE_NONE;
    if (capturable_count == 0 || (domain && !domain->backend->capture_of))
        return most;
    gpuscope_cursor queues = {&capturable, offsetof(gpuscope_queue, in_capturable), NULL};
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&queues));) {
        const gpuscope_capture capture = gpuscope_capture_of(call, queue);
        if (capture == CAPTURE_ACTIVE || capture == CAPTURE_NEARBY) {
            leave(queue);
            return CAPTURE_ACTIVE;
        }
        most = capture > most ? capture : most;
    }
    return most;
}
