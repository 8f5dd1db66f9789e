/* Handles, reference counts and the order in which objects go. */
#include "engine.h"

#include <stdio.h>
#include <stdlib.h>

/* Handles are numbers in a part of the address space that no process uses. They are never dereferenced and
 * never repeat by themselves, so a stale one is always caught. */
#define FIRST_HANDLE ((uintptr_t)0x300000000000)

enum {
    HANDLE_SPACING = 64,
    SPARE_QUEUE_HANDLES = 64,
    LISTED_LEAKS = 20
};

static list all_objects;
static range *living;
static uint64_t created;
static size_t referenced;
static uintptr_t spare_queue_handles[SPARE_QUEUE_HANDLES];
static size_t spare_count;

static bool recycles_handle(const object_kind *kind)
{
    return engine.reuse_handles && kind->enqueue && !kind->internal;
}

static void leave_index(object *leaving)
{
    if (leaving->index)
        engine_tree_remove(leaving->index, &leaving->addresses);
    leaving->index = NULL;
}

void engine_place(object *placed, const void *start, size_t size)
{
    leave_index(placed);
    placed->addresses = (range){.start = (uintptr_t)start, .size = size};
    placed->index = &living;
    engine_tree_insert(&living, &placed->addresses);
}

void *engine_create(const object_kind *kind, size_t size, int device)
{
    object *made = engine_allocate(size);
    *made = (object){.kind = kind, .number = ++created, .device = device, .pins = 1};
    uintptr_t handle = FIRST_HANDLE + made->number * HANDLE_SPACING;
    if (recycles_handle(kind) && spare_count)
        handle = spare_queue_handles[--spare_count];
    engine_place(made, (void *)handle, 1);
    list_append(&all_objects, &made->among_all);
    engine_retain(made);
    return made;
}

bool engine_is_handle(const void *address)
{
    return (uintptr_t)address - FIRST_HANDLE <= created * HANDLE_SPACING;
}

void *engine_pin(object *pinned)
{
    pinned->pins++;
    return pinned;
}

static void destroy(object *gone)
{
    leave_index(gone);
    list_remove(&all_objects, &gone->among_all);
    if (gone->kind->finalise)
        gone->kind->finalise(gone);
    free(gone);
}

void engine_unpin(object *pinned)
{
    if (!pinned || --pinned->pins)
        return;
    for (size_t i = 0; i < pinned->kept_count; i++)
        engine_unpin(pinned->kept[i]);
    destroy(pinned);
}

void engine_dispose_if_idle(object *candidate)
{
    if (!candidate->dead || candidate->unfinished)
        return;
    engine_unback(candidate);
    if (candidate->kind->dispose)
        candidate->kind->dispose(candidate);
    engine_unpin(candidate);
}

static void die_if_unwanted(object *candidate)
{
    const object_kind *kind = candidate->kind;
    if (candidate->dead || candidate->references || (kind->kept_by_dependents && candidate->dependents))
        return;
    if (kind->die)
        kind->die(candidate);
    candidate->dead = true;
    leave_index(candidate);
    if (recycles_handle(kind)) {
        if (spare_count < SPARE_QUEUE_HANDLES)
            spare_count++;
        spare_queue_handles[spare_count - 1] = candidate->addresses.start;
    }

    engine_pin(candidate);
    engine_dispose_if_idle(candidate);
    for (size_t i = candidate->kept_count; i--;) {
        candidate->kept[i]->dependents--;
        die_if_unwanted(candidate->kept[i]);
    }
    engine_unpin(candidate);
}

void engine_retain(object *retained)
{
    retained->references++;
    if (retained->kind->internal)
        return;
    referenced += retained->references == 1;
    engine_add_live(1);
}

void engine_release(object *released)
{
    released->references--;
    if (!released->kind->internal) {
        referenced -= released->references == 0;
        engine_add_live(-1);
    }
    die_if_unwanted(released);
}

void engine_keep(object *dependent, object *kept)
{
    kept->dependents++;
    dependent->kept[dependent->kept_count++] = engine_pin(kept);
}

object *engine_find(const void *address)
{
    range *found = engine_tree_find(living, (uintptr_t)address);
    return found ? CONTAINER_OF(found, object, addresses) : NULL;
}

bool engine_overlaps(const void *start, size_t size)
{
    range *last = engine_tree_floor(living, (uintptr_t)start + size - 1);
    return last && last->start + last->size > (uintptr_t)start;
}

void *engine_peek(const void *handle, const object_kind *kind)
{
    object *found = engine_find(handle);
    return found && found->kind == kind && handle_of(found) == handle ? found : NULL;
}

void *engine_expect(const void *handle, const object_kind *kind)
{
    object *found = engine_peek(handle, kind);
    if (found || !handle)
        return found;
    object *other = engine_find(handle);
    if (!other)
        engine_violation("%p is no live %s: it was released, or never made", handle, kind->name);
    else if (other->kind == kind)
        engine_violation("%p is inside %s %p, not its start", handle, kind->name, handle_of(other));
    else
        engine_violation("%p is of the wrong kind: %s, not %s", handle, other->kind->name, kind->name);
    return NULL;
}

object *engine_find_dead(const void *handle)
{
    for (list_node *node = all_objects.last; node; node = node->previous) {
        object *candidate = CONTAINER_OF(node, object, among_all);
        if (candidate->dead && (uintptr_t)handle - candidate->addresses.start < candidate->addresses.size)
            return candidate;
    }
    return NULL;
}

size_t engine_live_objects(void)
{
    return referenced;
}

void engine_list_live_objects(void)
{
    fprintf(stderr, "sim: %zu objects were never released\n", referenced);
    size_t listed = 0;
    for (list_node *node = all_objects.first; node && listed < LISTED_LEAKS; node = node->next) {
        object *leak = CONTAINER_OF(node, object, among_all);
        if (leak->kind->internal || !leak->references)
            continue;
        fprintf(stderr, "sim:   %s %p on device %d, %zu references, %zu bytes\n", leak->kind->name,
                handle_of(leak), leak->device, leak->references, leak->size);
        listed++;
    }
}

void engine_discard_objects(void)
{
    while (all_objects.last)
        destroy(CONTAINER_OF(all_objects.last, object, among_all));
    referenced = spare_count = 0;
}
