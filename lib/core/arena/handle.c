/* The slots. They never move, and those past the first few go when none is in use. */
#include "handle.h"

#include <string.h>

#define GENERATION_OF(handle) ((handle) >> SLOT_BITS << SLOT_BITS)

gpuscope_slot gpuscope_first_slots[1 << FIRST_SLOT_BITS];

static gpuscope_lock slots_lock;
static _Atomic(gpuscope_slot *) chunks[SLOT_BITS]; /* chunk n has the slots from 2^n on */
static gpuscope_slot *free_slots;
static uintptr_t slot_count = OUT_OF_MEMORY_HANDLE + 1, in_use;
static uintptr_t last_generation;      /* of any slot that was given back */
static uintptr_t inherited_generation; /* the last before a fork */

static unsigned chunk_of(uintptr_t number)
{
    return 63 - (unsigned)__builtin_clzll(number);
}

gpuscope_slot *gpuscope_later_slot(uintptr_t number)
{
    const unsigned place = chunk_of(number | 1) % SLOT_BITS;
    gpuscope_slot *chunk = chunks[place];
    return chunk ? &chunk[number - ((uintptr_t)1 << place)] : NULL;
}

static gpuscope_slot *add_slot(void)
{
    const uintptr_t number = slot_count;
    if (number >> SLOT_BITS)
        return NULL;
    gpuscope_slot *slot = slot_at(number);
    if (!slot) {
        if (!(slot = gpuscope_aligned_alloc(_Alignof(gpuscope_slot), number * sizeof *slot)))
            return NULL;
        chunks[chunk_of(number)] = memset(slot, 0, number * sizeof *slot);
    }
    slot_count++;
    PUBLISH(slot->handle, last_generation + number);
    return slot;
}

gpuscope_slot *gpuscope_take_slot(gpuscope_scope *scope)
{
    lock(&slots_lock, RANK_LEAF);
    gpuscope_slot *slot = free_slots ? free_slots : add_slot();
    if (slot) {
        free_slots = free_slots ? slot->next_free : NULL;
        slot->scope = scope;
        in_use++;
    }
    unlock(&slots_lock);
    return slot;
}

static void note_generation(const gpuscope_slot *slot)
{
    if (GENERATION_OF(slot->handle) > last_generation)
        last_generation = GENERATION_OF(slot->handle);
}

void gpuscope_give_slot(gpuscope_slot *slot)
{
    ASSERT(!slot->open && !slot->readable && !slot->completer);
    lock(&slots_lock, RANK_LEAF);
    note_generation(slot);
    slot->scope = NULL;
    slot->next_free = free_slots;
    free_slots = slot;
    if (--in_use == 0 && slot_count > 1 << FIRST_SLOT_BITS && !inherited_generation) {
        for (unsigned i = FIRST_SLOT_BITS; i < SLOT_BITS; i++)
            gpuscope_aligned_free(atomic_exchange(&chunks[i], NULL));
        free_slots = NULL;
        slot_count = OUT_OF_MEMORY_HANDLE + 1;
    }
    unlock(&slots_lock);
}

/* The slots keep their scopes, so that leak checkers do not blame the child for them. */
void gpuscope_disown_slots(void)
{
    break_lock(&slots_lock);
    for (uintptr_t number = OUT_OF_MEMORY_HANDLE + 1; number < slot_count; number++) {
        gpuscope_slot *slot = slot_at(number);
        if (!slot)
            break;
        note_generation(slot);
        slot->open = slot->readable = slot->completer = 0;
    }
    inherited_generation = last_generation;
    free_slots = NULL;
    in_use = 0;
}

bool gpuscope_is_inherited(const gpuscope_arena *arena)
{
    const uintptr_t generation = GENERATION_OF((uintptr_t)arena);
    return generation > 0 && generation <= inherited_generation;
}
