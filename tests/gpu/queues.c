/* The devices' queues. Each has a thread, which takes one packet at a time. */
#include "address_space.h"
#include "dispatch.h"
#include "signals.h"

#include <hsa/amd_hsa_queue.h>

#include <stdatomic.h>
#include <stdlib.h>

enum {
    PACKET_TYPE_MASK = (1 << HSA_PACKET_HEADER_WIDTH_TYPE) - 1
};

typedef union {
    uint16_t header;
    hsa_kernel_dispatch_packet_t dispatch;
    hsa_barrier_and_packet_t barrier;
} packet;

typedef struct {
    amd_queue_t shared; /* the runtimes and kernels read this */
    pthread_t thread;
    atomic_bool is_destroyed;
} queue_state;

static queue_state *state_of(const hsa_queue_t *queue)
{
    return (queue_state *)(uintptr_t)queue;
}

static unsigned type_of(const packet *next)
{
    return __atomic_load_n(&next->header, __ATOMIC_ACQUIRE) & PACKET_TYPE_MASK;
}

static void run_packet(queue_state *queue, const packet *next)
{
    const hsa_barrier_and_packet_t *barrier = &next->barrier;
    switch (type_of(next)) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
        run_dispatch(&next->dispatch, queue);
        break;
    case HSA_PACKET_TYPE_BARRIER_AND:
        for (size_t i = 0; i < sizeof barrier->dep_signal / sizeof *barrier->dep_signal; i++) {
            if (barrier->dep_signal[i].handle)
                await_zero(barrier->dep_signal[i]);
        }
        break;
    default:
        stop("cannot run a packet of type %u", type_of(next));
    }
}

/* NULL once the queue is destroyed. */
static packet *await_packet(queue_state *queue, uint64_t index)
{
    const hsa_queue_t *ring = &queue->shared.hsa_queue;
    packet *next = (packet *)ring->base_address + index % ring->size;
    /* Threads that share a queue ring out of order, so the doorbell only says that something has changed. */
    while (!queue->is_destroyed) {
        const hsa_signal_value_t rung = hsa_signal_load_relaxed(ring->doorbell_signal);
        if (type_of(next) != HSA_PACKET_TYPE_INVALID)
            return next;
        if (!queue->is_destroyed)
            hsa_signal_wait_scacquire(ring->doorbell_signal, HSA_SIGNAL_CONDITION_NE, rung, UINT64_MAX,
                                      HSA_WAIT_STATE_BLOCKED);
    }
    return NULL;
}

static void *run_queue(void *argument)
{
    queue_state *queue = argument;
    packet *next;
    for (uint64_t index = 0; (next = await_packet(queue, index)); index++) {
        const uint64_t start = nanoseconds();
        run_packet(queue, next);
        const hsa_signal_t done = next->dispatch.completion_signal; /* it has one place in all packets */
        __atomic_store_n(&next->header, HSA_PACKET_TYPE_INVALID, __ATOMIC_RELEASE);
        __atomic_store_n(&queue->shared.read_dispatch_id, index + 1, __ATOMIC_RELEASE);
        complete(done, start);
    }
    return NULL;
}

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                              uint32_t private_size, uint32_t group_size, hsa_queue_t **made)
{
    static _Atomic uint64_t last_id;
    queue_state *queue = allocate(sizeof *queue);
    packet *packets = allocate(size * sizeof *packets);
    for (uint32_t i = 0; i < size; i++)
        packets[i].header = HSA_PACKET_TYPE_INVALID;
    *made = &queue->shared.hsa_queue;
    **made = (hsa_queue_t){.type = type,
                           .features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH,
                           .base_address = packets,
                           .size = size,
                           .id = last_id++};
    queue->shared.group_segment_aperture_base_hi = GROUP_APERTURE >> 32;
    queue->shared.private_segment_aperture_base_hi = PRIVATE_APERTURE >> 32;
    hsa_signal_create(-1, 0, NULL, &(*made)->doorbell_signal);
    add_region((region){REGION_INTERNAL, (char *)packets, .size = size * sizeof *packets});
    add_region((region){REGION_INTERNAL, (char *)queue, .size = sizeof *queue});
    queue->thread = start_thread(run_queue, queue);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t *ring)
{
    queue_state *queue = state_of(ring);
    queue->is_destroyed = true;
    hsa_signal_add_relaxed(ring->doorbell_signal, 1);
    pthread_join(queue->thread, NULL);
    hsa_signal_destroy(ring->doorbell_signal);
    free(remove_region(REGION_INTERNAL, ring->base_address).base);
    free(remove_region(REGION_INTERNAL, queue).base);
    return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t *queue, uint64_t count)
{
    return __atomic_fetch_add(&state_of(queue)->shared.write_dispatch_id, count, __ATOMIC_ACQ_REL);
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t *queue)
{
    return __atomic_load_n(&state_of(queue)->shared.write_dispatch_id, __ATOMIC_ACQUIRE);
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t *queue)
{
    return __atomic_load_n(&state_of(queue)->shared.read_dispatch_id, __ATOMIC_ACQUIRE);
}

uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t *queue)
{
    return hsa_queue_load_read_index_scacquire(queue);
}
