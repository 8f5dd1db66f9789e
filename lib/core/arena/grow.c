/* Serves a request that its pool could not: with another pool's memory, a new slab or a new object. */
#include "scratch.h"

#include <string.h>

enum {
    /* One block can pin a slab and strand the rest of it. With slabs in at most a fifth of the device, and
     * whole objects beyond that, any work fits in 1.3 times its peak. */
    SLABS_SHARE = 5
};

/* One miss. */
typedef struct {
    const gpuscope_call *call;
    gpuscope_scope *scope;
    gpuscope_taking *taking;
    gpuscope_pool *pool;
    gpuscope_known_domain *domain;
    size_t limit; /* of one allocation */
} miss;

/* Gives a block that changes pools a cell of this thread's, or it would share cache lines with its former
 * neighbours. */
static gpuscope_block *rehouse(gpuscope_block *block, const gpuscope_block *changed)
{
    gpuscope_record *record = record_of(block), *fresh = gpuscope_take_cell();
    lock_records();
    gpuscope_index_remove(record);
    if (fresh) {
        const uint8_t place = fresh->place;
        memcpy(fresh, record, sizeof *fresh);
        fresh->place = place;
        gpuscope_give_cell(record);
        record = fresh;
    }
    record->block = *changed;
    gpuscope_index_add(record);
    gpuscope_unlock_records();
    return &record->block;
}

/* A record with new memory of `*capacity` bytes, or of no more than were asked for. NULL is a failure. */
static gpuscope_record *create(const miss *missed, size_t *capacity)
{
    const gpuscope_call *call = missed->call;
    const gpuscope_request *request = missed->taking->request;
    gpuscope_pools *device = missed->pool->device;
    const size_t in_use =
        gpuscope_make_room(call, missed->pool, request->size, *capacity, gpuscope_free_block, missed->scope);
    if (device->held + *capacity > gpuscope_pool_limit)
        gpuscope_trim_pools(call, missed->scope, missed->domain->device);
    gpuscope_record *record = gpuscope_take_cell();
    if (!record) {
        gpuscope_out_of_memory(call);
        return NULL;
    }
    *record =
        (gpuscope_record){.place = record->place, .flags = RECORD_POOLED, .kind = request->allocator->kind};
    if (!(record->handle = gpuscope_create(call, missed->domain, request, capacity))) {
        gpuscope_give_cell(record);
        return NULL;
    }
    gpuscope_note_peak(device, in_use);
    return record;
}

/* With no memory to keep it in a pool, it serves as plain memory. */
static void *serve_plain(const miss *missed, gpuscope_record *created)
{
    const gpuscope_resource plain = {created->kind, created->handle, .size = missed->taking->request->size,
                                     .needs = hold_again(&missed->domain->record)};
    gpuscope_give_cell(created);
    return gpuscope_own_paid(missed->call, &plain);
}

static void *refuse(const miss *missed)
{
    gpuscope_refund(missed->scope, missed->taking->request->size);
    return NULL;
}

static void *add_object(const miss *missed)
{
    gpuscope_scope *scope = missed->scope;
    gpuscope_taking *taking = missed->taking;
    const gpuscope_request *request = taking->request;
    gpuscope_block *taken = gpuscope_take_from_others(missed->call, missed->pool, taking, rehouse);
    gpuscope_record *created = NULL;
    if (!taken) {
        size_t capacity = request->shape ? request->size : size_class(request->size);
        capacity = capacity > missed->limit ? missed->limit : capacity;
        if (!(created = create(missed, &capacity)))
            return refuse(missed);
        if (!gpuscope_add_block(missed->pool, taken = &created->block, capacity, taking))
            return serve_plain(missed, created);
    }
    lock_both(scope);
    if (created && created->kind->needs & NEED_FLUSH && scope->settings.flags & GPUSCOPE_WAIT_FOR_BUFFERS)
        created->flags |= RECORD_WAITS;
    if (created)
        gpuscope_enrol(created);
    void *handle = give_to(scope, record_of(taken), taking->site);
    unlock_both(scope);
    return handle;
}

/* The most that one more slab may have. */
static size_t room_for_slab(const miss *missed, const gpuscope_heap *heap, gpuscope_room room)
{
    const gpuscope_pools *device = missed->pool->device;
    const size_t taken = room.are_all_free || !fills_device(heap->kind, missed->domain)
                             ? 0
                             : missed->domain->device->live_bytes;
    const size_t all = (room.bytes > taken ? room.bytes - taken : 0) + device->held,
                 limit = gpuscope_pool_limit;
    const size_t share = (all < limit ? all : limit) / SLABS_SHARE, held = device->held_in_slabs;
    const size_t left = share > held ? share - held : 0;
    return (left < missed->limit ? left : missed->limit) & ~(heap->alignment - 1);
}

static gpuscope_block *take_others_slab(const miss *missed, gpuscope_heap *heap, size_t size)
{
    gpuscope_block *slab = gpuscope_take_slab_from_others(missed->call, heap, size);
    if (slab) {
        lock_records();
        gpuscope_queue *old_home = slab->from->pool->home;
        slab->from->pool = missed->pool;
        gpuscope_unlock_records();
        leave(old_home);
    }
    return slab;
}

static void *carve_anew(const miss *missed, gpuscope_heap *heap)
{
    gpuscope_list_pool(missed->pool);
    lock_scope(missed->scope);
    void *start = carve(missed->scope, heap, missed->taking);
    unlock_scope(missed->scope);
    if (!start && missed->taking->slab) {
        gpuscope_out_of_memory(missed->call);
        refuse(missed);
    }
    return start;
}

static void *add_slab(const miss *missed, gpuscope_heap *heap, gpuscope_room room)
{
    gpuscope_taking *taking = missed->taking;
    const size_t bytes = aligned_size(heap, taking->request->size), most = room_for_slab(missed, heap, room);
    size_t size = gpuscope_size_for_slab(heap, bytes, &taking->is_aside);
    if (!taking->is_aside && (taking->slab = take_others_slab(missed, heap, size)))
        return carve_anew(missed, heap);
    if (bytes == 0 || most < bytes) {
        taking->gets_no_slab = true;
        void *start = carve_anew(missed, heap);
        return start ? start : add_object(missed);
    }
    size = size < most ? size : most;
    gpuscope_record *created = create(missed, &size);
    if (!created)
        return refuse(missed);
    /* Short of memory, the driver may have given just what was asked. */
    if (size < bytes || !gpuscope_make_slab(missed->pool, &created->block, created->handle, size))
        return serve_plain(missed, created);
    lock_records();
    gpuscope_enrol(created);
    gpuscope_unlock_records();
    taking->slab = &created->block;
    taking->is_miss = true;
    return carve_anew(missed, heap);
}

void *gpuscope_grow(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_use *use,
                    gpuscope_taking *taking)
{
    const gpuscope_request *request = taking->request;
    const gpuscope_allocator *allocator = request->allocator;
    gpuscope_known_domain *domain = (gpuscope_known_domain *)use->queue->record.needs;
    const size_t limit = gpuscope_admit(call, domain, use->queue->state, request);
    const miss missed = {call, scope, taking, &use->queue->pool, domain, limit};
    if (missed.limit == 0)
        return refuse(&missed);
    taking->ticket.taker = NULL;
    /* Every block returned from now on is younger than those that are idle. */
    clock_tick();
    const gpuscope_room room = allocator->room ? allocator->room(call, domain->state) : (gpuscope_room){0};
    gpuscope_heap *heap = room.alignment && !taking->lacks_memory
                              ? gpuscope_open_heap(missed.pool, allocator->kind, room)
                              : NULL;
    return heap ? add_slab(&missed, heap, room) : add_object(&missed);
}
