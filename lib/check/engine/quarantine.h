/* Holds freed memory back for a while. A stale handle then cannot be mistaken for a new object at the same
 * address, and what was freed too early stays until its commands are done. */
#ifndef CHECK_QUARANTINE_H
#define CHECK_QUARANTINE_H

#include "ranges.h"

typedef struct held_memory held_memory;
struct held_memory {
    void (*release)(const held_memory *); /* runs without the lock */
    void *handle;
    void *context;
    size_t size;
};

/* All zero is an empty one. */
typedef struct {
    struct held_entry *oldest, *newest;
    size_t count;
    uint64_t bytes;
    range_set *addresses; /* if set, what is evicted is removed from it */
} quarantine;

bool quarantine_has_room(size_t size);
/* Takes over the release of an object, and evicts older ones to make room. */
void quarantine_add(quarantine *held, object *item, held_memory memory);

/* Chooses what is idle, of this context or with NULL of any, to go at the next quarantine_unlock. False if
 * nothing could. */
bool quarantine_evict(quarantine *held, const void *context);
size_t quarantine_bytes_of(const quarantine *held, object_kind kind);
/* Empties it, and releases nothing. */
void quarantine_abandon(quarantine *held);

/* Drops the lock, then releases what was evicted. */
void quarantine_unlock(void);

#endif
