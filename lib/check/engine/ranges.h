/* Finds the object around an address. */
#ifndef CHECK_RANGES_H
#define CHECK_RANGES_H

#include "objects.h"

enum {
    RECENT_ADDRESSES = 256
};

/* Ranges that never overlap, each of which pins its object. All zero is the empty set. */
typedef struct {
    void *tree;
    size_t count;
    uintptr_t lowest, highest; /* that it has ever held */
    uint64_t drops;
    struct {
        const void *pointer;
        object *item;
        uint64_t drops; /* it holds until the next */
    } recent[RECENT_ADDRESSES];
} range_set;

/* An object with an address among these `size` bytes, or NULL. */
object *ranges_find_among(const range_set *set, const void *start, size_t size);

object *ranges_find(range_set *set, const void *pointer);

/* Replaces the ranges that have any of these addresses, and joins those of the same object. With no object,
 * it only clears them. */
void ranges_put(range_set *set, const void *start, size_t size, object *item);

/* These two are for an object whose handle is its address. */
void ranges_add(range_set *set, object *block);
void ranges_remove(range_set *set, const object *block);

/* Adds all of its objects to the list. */
void ranges_list(const range_set *set, object_list *all);

#endif
