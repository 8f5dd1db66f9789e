#include "ranges.h"

#include <string.h>

#include "spares.h"

typedef struct {
    uintptr_t start;
    uintptr_t end;
    object *block; /* pinned */
} range;

/* Sorted, and never overlapping. */
static range *ranges;
static size_t range_count;
static size_t range_capacity;

static size_t first_ending_after(uintptr_t address)
{
    size_t low = 0;
    /* Without a branch, which would be mispredicted half the time. */
    for (size_t count = range_count; count > 0; count /= 2)
        low += (ranges[low + count / 2].end <= address) * ((count + 1) / 2);
    return low;
}

static void remove_at(size_t position)
{
    object_unpin(ranges[position].block);
    range_count--;
    memmove(&ranges[position], &ranges[position + 1], (range_count - position) * sizeof(range));
}

object *ranges_find(const void *pointer)
{
    size_t position = first_ending_after((uintptr_t)pointer);
    return position < range_count && ranges[position].start <= (uintptr_t)pointer ? ranges[position].block
                                                                                  : NULL;
}

void ranges_add(object *block)
{
    range added = {(uintptr_t)block->handle, (uintptr_t)block->handle + block->size, object_pin(block)};
    size_t position = first_ending_after(added.start);
    /* The driver took these back unseen, as it may with their context. */
    while (position < range_count && ranges[position].start < added.end)
        remove_at(position);
    ranges = spare_grow(ranges, range_count, &range_capacity, sizeof(range));
    memmove(&ranges[position + 1], &ranges[position], (range_count - position) * sizeof(range));
    ranges[position] = added;
    range_count++;
}

void ranges_remove(object *block)
{
    size_t position = first_ending_after((uintptr_t)block->handle);
    if (position < range_count && ranges[position].block == block)
        remove_at(position);
}

void ranges_disown(void)
{
    range_count = 0;
}
