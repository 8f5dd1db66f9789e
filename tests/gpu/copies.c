/* The copy engines. Each device has one for each direction, which works in order on a thread of its own. */
#include "address_space.h"
#include "signals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    TO_DEVICE,
    TO_HOST,
    DIRECTIONS
};

typedef struct {
    uint64_t address;
    size_t row_pitch, slice_pitch;
} copy_side;

typedef struct {
    copy_side to, from;
    size_t width, rows, slices;
    hsa_signal_t done;
} copy_shape;

typedef struct copy {
    copy_shape shape;
    STAILQ_ENTRY(copy) link;
    uint32_t dependency_count;
    hsa_signal_t dependencies[];
} copy;

typedef struct {
    bool started;
    STAILQ_HEAD(, copy) copies;
    pthread_cond_t has_work;
} engine;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static engine engines[AGENT_END][DIRECTIONS];

static void *row_of(const copy_side *side, size_t slice, size_t row, size_t width)
{
    return reach(side->address + slice * side->slice_pitch + row * side->row_pitch, width, "a copy");
}

static void run_copy(const copy *next)
{
    const copy_shape *shape = &next->shape;
    for (uint32_t i = 0; i < next->dependency_count; i++)
        await_zero(next->dependencies[i]);
    const uint64_t start = nanoseconds();
    begin_access();
    for (size_t slice = 0; slice < shape->slices; slice++) {
        for (size_t row = 0; row < shape->rows; row++)
            memmove(row_of(&shape->to, slice, row, shape->width),
                    row_of(&shape->from, slice, row, shape->width), shape->width);
    }
    end_access();
    complete(shape->done, start);
}

static void *run_engine(void *argument)
{
    for (engine *own = argument;;) {
        pthread_mutex_lock(&lock);
        while (STAILQ_EMPTY(&own->copies))
            pthread_cond_wait(&own->has_work, &lock);
        copy *next = STAILQ_FIRST(&own->copies);
        STAILQ_REMOVE_HEAD(&own->copies, link);
        pthread_mutex_unlock(&lock);
        run_copy(next);
        free(next);
    }
    return NULL;
}

static hsa_status_t submit(engine *chosen, copy_shape shape, uint32_t dependency_count,
                           const hsa_signal_t *dependencies)
{
    copy *added = allocate(sizeof *added + dependency_count * sizeof *dependencies);
    added->shape = shape;
    added->dependency_count = dependency_count;
    for (uint32_t i = 0; i < dependency_count; i++)
        added->dependencies[i] = dependencies[i];
    pthread_mutex_lock(&lock);
    if (!chosen->started) {
        chosen->started = true;
        STAILQ_INIT(&chosen->copies);
        pthread_cond_init(&chosen->has_work, NULL);
        pthread_detach(start_thread(run_engine, chosen));
    }
    STAILQ_INSERT_TAIL(&chosen->copies, added, link);
    pthread_cond_signal(&chosen->has_work);
    pthread_mutex_unlock(&lock);
    return HSA_STATUS_SUCCESS;
}

static unsigned direction_to(hsa_agent_t receiver)
{
    return receiver.handle == CPU ? TO_HOST : TO_DEVICE;
}

hsa_status_t hsa_amd_memory_async_copy(void *to, hsa_agent_t receiver, const void *from, hsa_agent_t sender,
                                       size_t size, uint32_t dependency_count,
                                       const hsa_signal_t *dependencies, hsa_signal_t done)
{
    const hsa_agent_t device = sender.handle == CPU ? receiver : sender;
    const copy_shape shape = {{.address = (uintptr_t)to}, {.address = (uintptr_t)from}, size, 1, 1, done};
    return submit(&engines[device.handle][direction_to(receiver)], shape, dependency_count, dependencies);
}

ENTRY_POINT(hsa_amd_memory_async_copy_on_engine, void *to, hsa_agent_t receiver, const void *from,
            hsa_agent_t sender, size_t size, uint32_t dependency_count, const hsa_signal_t *dependencies,
            hsa_signal_t done, int engine_id, bool force_engine)
{
    return hsa_amd_memory_async_copy(to, receiver, from, sender, size, dependency_count, dependencies, done);
}

ENTRY_POINT(hsa_amd_memory_copy_engine_status, hsa_agent_t receiver, hsa_agent_t sender, uint32_t *value)
{
    ANSWER(uint32_t, 1U << direction_to(receiver));
}

ENTRY_POINT(hsa_amd_memory_get_preferred_copy_engine, hsa_agent_t receiver, hsa_agent_t sender,
            uint32_t *mask)
{
    return own_hsa_amd_memory_copy_engine_status(receiver, sender, mask);
}

static copy_side side_of(const hsa_pitched_ptr_t *memory, const hsa_dim3_t *origin)
{
    return (copy_side){(uintptr_t)memory->base + origin->x + origin->y * memory->pitch +
                           origin->z * memory->slice,
                       memory->pitch, memory->slice};
}

hsa_status_t hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *to, const hsa_dim3_t *to_origin,
                                            const hsa_pitched_ptr_t *from, const hsa_dim3_t *from_origin,
                                            const hsa_dim3_t *extent, hsa_agent_t device,
                                            hsa_amd_copy_direction_t direction, uint32_t dependency_count,
                                            const hsa_signal_t *dependencies, hsa_signal_t done)
{
    const copy_shape shape = {
        side_of(to, to_origin), side_of(from, from_origin), extent->x, extent->y, extent->z, done};
    return submit(&engines[device.handle][direction == hsaDeviceToHost ? TO_HOST : TO_DEVICE], shape,
                  dependency_count, dependencies);
}

hsa_status_t hsa_memory_copy(void *to, const void *from, size_t size)
{
    memmove((void *)((uintptr_t)to & ~LOCKED_ALIAS), (const void *)((uintptr_t)from & ~LOCKED_ALIAS), size);
    return HSA_STATUS_SUCCESS;
}
