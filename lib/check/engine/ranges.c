#include "ranges.h"

#include <search.h>

#include "../grow.h"
#include "spares.h"

typedef struct {
    uintptr_t start;
    uintptr_t end;
    object *item;
} range;

/* Ranges that overlap count as equal. */
static int compare(const void *left, const void *right)
{
    const range *a = left;
    const range *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static range *find(const range_set *set, const void *start, size_t size)
{
    const range wanted = {(uintptr_t)start, (uintptr_t)start + size, NULL};
    if (wanted.start >= set->highest || wanted.end <= set->lowest)
        return NULL;
    range **node = tfind(&wanted, &set->tree, compare);
    return node ? *node : NULL;
}

object *ranges_find_among(const range_set *set, const void *start, size_t size)
{
    const range *found = find(set, start, size);
    return found ? found->item : NULL;
}

object *ranges_find(range_set *set, const void *pointer)
{
    __typeof__(*set->recent) *recent = &set->recent[hash_of_address(pointer) % RECENT_ADDRESSES];
    if (recent->pointer != pointer || recent->drops != set->drops || !recent->item)
        *recent = (__typeof__(*recent)){pointer, ranges_find_among(set, pointer, 1), set->drops};
    return recent->item;
}

static void drop(range_set *set, range *found)
{
    tdelete(found, &set->tree, compare);
    set->count--;
    set->drops++;
    object_unpin(found->item);
    spare_give(found, sizeof *found);
}

void ranges_put(range_set *set, const void *start, size_t size, object *item)
{
    if (size == 0)
        return;
    object_pin(item);
    range whole = {(uintptr_t)start, (uintptr_t)start + size, item};
    for (range *found; (found = find(set, start, size)); drop(set, found)) {
        if (found->item == item && found->start < whole.start)
            whole.start = found->start;
        if (found->item == item && found->end > whole.end)
            whole.end = found->end;
    }
    if (!item)
        return;
    range *added = spare_take(sizeof *added);
    *added = whole;
    must_have(tsearch(added, &set->tree, compare));
    set->count++;
    if (!set->highest || added->start < set->lowest)
        set->lowest = added->start;
    if (added->end > set->highest)
        set->highest = added->end;
}

void ranges_add(range_set *set, object *block)
{
    ranges_put(set, block->handle, block->size, block);
}

void ranges_remove(range_set *set, const object *block)
{
    range *found = find(set, block->handle, 1);
    if (found && found->item == block)
        drop(set, found);
}

static void list_node(const void *node, VISIT when, void *all)
{
    if (when == postorder || when == leaf)
        object_list_add(all, (*(const range *const *)node)->item);
}

void ranges_list(const range_set *set, object_list *all)
{
    twalk_r(set->tree, list_node, all);
}
