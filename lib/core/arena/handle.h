/* A gpuscope_arena pointer is a slot's number and a generation, so one that has ended names nothing. */
#ifndef GPUSCOPE_HANDLE_H
#define GPUSCOPE_HANDLE_H

#include "base/lock.h"

typedef struct gpuscope_scope gpuscope_scope;

enum {
    SLOT_BITS = sizeof(uintptr_t) == 8 ? 24 : 18,
    FIRST_SLOT_BITS = 5,
    OUT_OF_MEMORY_HANDLE = 1 /* shared by all arenas that could not begin */
};

/* Each of the first three is the arena's handle, or 0. */
typedef struct gpuscope_slot {
    _Alignas(128) _Atomic uintptr_t open; /* until its end returns */
    _Atomic uintptr_t readable;           /* until its ARENA_SCOPE's block is left */
    _Atomic uintptr_t handle;
    _Atomic uintptr_t completer; /* the thread that is completing its pending end */
    gpuscope_scope *scope;
    _Atomic(struct gpuscope_pool *) pool; /* in which it may have the cursor, or NULL */
    _Atomic(const void *) queue;          /* the handle of that pool's home */
    struct gpuscope_slot *next_free;
} gpuscope_slot;

extern gpuscope_slot gpuscope_first_slots[1 << FIRST_SLOT_BITS];

/* NULL if there is no such slot. */
gpuscope_slot *gpuscope_later_slot(uintptr_t number);
gpuscope_slot *gpuscope_take_slot(gpuscope_scope *scope);
void gpuscope_give_slot(gpuscope_slot *slot);
void gpuscope_disown_slots(void);
bool gpuscope_is_inherited(const gpuscope_arena *arena);

static inline gpuscope_arena *handle_in(const gpuscope_slot *slot)
{
    return (gpuscope_arena *)slot->handle; /* NOLINT(performance-no-int-to-ptr): it is never dereferenced */
}

static inline gpuscope_slot *slot_at(uintptr_t number)
{
    return number < 1 << FIRST_SLOT_BITS ? &gpuscope_first_slots[number] : gpuscope_later_slot(number);
}

static inline gpuscope_slot *slot_of(const gpuscope_arena *arena)
{
    const uintptr_t number = (uintptr_t)arena & (((uintptr_t)1 << SLOT_BITS) - 1);
    return number > OUT_OF_MEMORY_HANDLE ? slot_at(number) : NULL;
}

/* The arena's scope, if this thread may use it. */
static inline gpuscope_scope *find_scope(const gpuscope_arena *arena)
{
    const gpuscope_slot *slot = slot_of(arena);
    const uintptr_t handle = (uintptr_t)arena;
    const bool is_usable =
        slot && (slot->open == handle || (slot->completer == this_thread() && slot->handle == handle));
    return is_usable ? slot->scope : NULL;
}

/* The same, or one whose failure may still be read. */
static inline gpuscope_scope *find_readable(const gpuscope_arena *arena)
{
    const gpuscope_slot *slot = slot_of(arena);
    return slot && slot->readable == (uintptr_t)arena ? slot->scope : find_scope(arena);
}

/* Gives the slot's scope a new handle. */
static inline void open_slot(gpuscope_slot *slot, bool stays_readable)
{
    const uintptr_t handle = slot->handle + ((uintptr_t)1 << SLOT_BITS);
    PUBLISH(slot->handle, handle);
    PUBLISH(slot->readable, stays_readable ? handle : 0);
    PUBLISH(slot->open, handle);
}

#endif
