/* A pool's shelves, sorted by kind, shape and capacity. */
#include "pool.h"

#include <stdlib.h>
#include <string.h>

static const gpuscope_kind shelf_kind = {.name = "shelf"};

size_t gpuscope_extent(const gpuscope_record *record)
{
    return record->flags & RECORD_POOLED ? shelf_of(record)->capacity : bytes_of(record);
}

static int compare_sort(const gpuscope_shelf *shelf, const gpuscope_kind *kind, const gpuscope_shape *shape)
{
    if (shelf->kind != kind)
        return (uintptr_t)shelf->kind < (uintptr_t)kind ? -1 : 1;
    return shape ? memcmp(&shelf->shape, shape, sizeof *shape) : 0;
}

static size_t first_at_least(const gpuscope_pool *pool, const gpuscope_kind *kind,
                             const gpuscope_shape *shape, size_t capacity)
{
    size_t low = 0, high = pool->shelf_count;

    while (low < high) {
        const size_t middle = (low + high) / 2;
        const int order = compare_sort(pool->shelves[middle], kind, shape);
        if (order < 0 || (order == 0 && pool->shelves[middle]->capacity < capacity))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Size classes waste at most 1/8 of the peak. With 3/8 for larger blocks, what is in use stays within the
 * bound. */
static bool afford_padding(gpuscope_device *device, size_t excess)
{
    if (excess == 0 || atomic_fetch_add(&device->padding, excess) + excess <= device->peak / 8 * 3)
        return true;
    device->padding -= excess;
    return false;
}

gpuscope_record *gpuscope_pick(gpuscope_queue *queue, const gpuscope_request *request, bool settled,
                               uint64_t *busy_since)
{
    gpuscope_pool *pool = &queue->pool;
    gpuscope_device *device = queue->domain->device;
    const gpuscope_kind *kind = request->allocator->kind;
    *busy_since = UINT64_MAX;
    for (size_t i = first_at_least(pool, kind, request->shape, request->size); i < pool->shelf_count; i++) {
        const gpuscope_shelf *shelf = pool->shelves[i];
        if (compare_sort(shelf, kind, request->shape) != 0)
            break;
        if (list_empty(&shelf->idle))
            continue;
        /* The newest is the most likely to be in a cache, and the oldest to be idle. */
        gpuscope_record *block = RECORD_AT(settled ? shelf->idle.next : shelf->idle.prev);
        const size_t excess = gpuscope_excess(shelf, request->size);
        if (!afford_padding(device, excess))
            break;
        if (!settled || is_done(queue, block->idle_since)) {
            *hint_for(pool, shelf->capacity) = (uint8_t)i;
            gpuscope_unshelve(pool, block);
            return block;
        }
        if (excess > 0)
            device->padding -= excess;
        if (block->idle_since < *busy_since)
            *busy_since = block->idle_since;
    }
    return NULL;
}

gpuscope_record *gpuscope_longest_idle(const gpuscope_pool *pool)
{
    gpuscope_record *longest = NULL;
    for (size_t i = 0; pool->idle > 0 && i < pool->shelf_count; i++) {
        const gpuscope_list *idle = &pool->shelves[i]->idle;
        if (!list_empty(idle) && (!longest || RECORD_AT(idle->next)->idle_since < longest->idle_since))
            longest = RECORD_AT(idle->next);
    }
    return longest;
}

static bool make_space(gpuscope_pool *pool)
{
    if (pool->shelf_count < pool->shelf_room)
        return true;
    const size_t room = pool->shelf_room * 2 + 4;
    gpuscope_shelf **shelves = realloc(pool->shelves, room * sizeof(gpuscope_shelf *));
    if (!shelves)
        return false;
    pool->shelves = shelves;
    pool->shelf_room = room;
    return true;
}

gpuscope_shelf *gpuscope_join_shelf(gpuscope_queue *queue, const gpuscope_request *request, size_t capacity)
{
    gpuscope_pool *pool = &queue->pool;
    const gpuscope_kind *kind = request->allocator->kind;
    const size_t place = first_at_least(pool, kind, request->shape, capacity);
    gpuscope_shelf *shelf = place < pool->shelf_count ? pool->shelves[place] : NULL;
    if (!shelf || shelf->capacity != capacity || compare_sort(shelf, kind, request->shape) != 0) {
        if (!make_space(pool) || !(shelf = malloc(sizeof *shelf)))
            return NULL;
        *shelf = (gpuscope_shelf){
            .record = {.kind = &shelf_kind, .needs = &queue->record}, .kind = kind, .capacity = capacity};
        if (request->shape)
            shelf->shape = *request->shape;
        list_init(&shelf->idle);
        memmove(&pool->shelves[place + 1], &pool->shelves[place],
                (pool->shelf_count++ - place) * sizeof(gpuscope_shelf *));
        pool->shelves[place] = shelf;
    }
    shelf->blocks++;
    return shelf;
}

void gpuscope_leave_shelf(gpuscope_pool *pool, gpuscope_shelf *shelf)
{
    if (--shelf->blocks > 0)
        return;
    const size_t place = first_at_least(pool, shelf->kind, &shelf->shape, shelf->capacity);
    memmove(&pool->shelves[place], &pool->shelves[place + 1],
            (--pool->shelf_count - place) * sizeof(gpuscope_shelf *));
    free(shelf);
}

void gpuscope_publish_use(gpuscope_queue *queue, size_t bytes)
{
    if (bytes != queue->pool.published)
        queue->domain->device->in_use += bytes - queue->pool.published;
    queue->pool.published = bytes;
}

void gpuscope_pool_kinds(gpuscope_queue *queue, unsigned *needs, unsigned *traits)
{
    *needs = *traits = 0;
    mutex_lock(&queue->lock);
    for (size_t i = 0; i < queue->pool.shelf_count; i++) {
        *needs |= queue->pool.shelves[i]->kind->needs;
        *traits |= queue->pool.shelves[i]->kind->traits;
    }
    mutex_unlock(&queue->lock);
}
