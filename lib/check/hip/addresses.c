#include "addresses.h"

#include "../engine/state.h"
#include "runtime.h"

enum {
    MOST_FREED = 2048
};

range_set hip_addresses;
static object_list freed; /* a ring */
static size_t free_count;

IN_FORKED_CHILD(disown_addresses)
{
    hip_addresses = (range_set){0};
}

void addresses_note_free(object *block)
{
    const size_t place = free_count++ % MOST_FREED;
    if (place < freed.count && freed.items[place])
        ranges_remove(&hip_addresses, freed.items[place]);
    object_list_set(&freed, place, block);
}

/* Outside the quarantine, the address may have gone to the host's heap, or to memory that the checker does
 * not follow. A pool keeps its freed blocks known to the runtime. */
static bool is_still_freed(const object *item, hip_place place)
{
    if (item->quarantined)
        return true;
    if (place.side == SIDE_HOST)
        return false;
    void *base = NULL;
    size_t size = 0;
    const bool had_error = runtime.hipPeekAtLastError() != hipSuccess;
    if (runtime.hipMemGetAddressRange(&base, &size, place.pointer) == hipSuccess)
        return item->kind == KIND_DEVICE_BLOCK && item->needs_wait && base == item->handle;
    if (!had_error)
        runtime.hipGetLastError();
    return place.side == SIDE_DEVICE && item->kind != KIND_REGISTRATION;
}

object *addresses_find(hip_place place)
{
    object *item = ranges_find(&hip_addresses, place.pointer);
    if (!item || !object_is_gone(item) || is_still_freed(item, place))
        return item;
    ranges_put(&hip_addresses, place.pointer, 1, NULL);
    return NULL;
}

object *addresses_find_argument(const void *pointer)
{
    const hip_place place = {pointer, SIDE_DEVICE};
    object *item = ranges_find(&hip_addresses, pointer);
    if (!pointer || (item && !object_is_gone(item)))
        return item;
    object *texture = object_find(KIND_TEXTURE, pointer);
    object *surface = object_find(KIND_SURFACE, pointer);
    object *view = !texture || (surface && object_is_gone(texture)) ? surface : texture;
    if (view && !object_is_gone(view))
        return view;
    if (item)
        return addresses_find(place);
    return view && is_still_freed(view, place) ? view : NULL;
}

void addresses_forget_freed(void)
{
    for (size_t i = 0; i < freed.count; i++) {
        if (freed.items[i] && !freed.items[i]->quarantined) {
            ranges_remove(&hip_addresses, freed.items[i]);
            object_list_set(&freed, i, NULL);
        }
    }
}
