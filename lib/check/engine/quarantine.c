#include "quarantine.h"

#include <stdlib.h>

#include "record.h"
#include "spares.h"
#include "state.h"

enum {
    MOST_HELD = 64
};

typedef struct held_entry {
    object *record; /* pinned until it is evicted */
    held_memory memory;
    struct held_entry *next;
} held_entry;

static quarantine evicted;
static uint64_t most_bytes;

__attribute__((constructor)) static void read_limit(void)
{
    const char *mebibytes = getenv(QUARANTINE_VARIABLE);
    most_bytes = mebibytes ? (uint64_t)strtoull(mebibytes, NULL, 10) << 20 : 0;
}

bool quarantine_has_room(size_t size)
{
    return most_bytes > 0 && size <= most_bytes;
}

static void push(quarantine *held, held_entry *added)
{
    added->next = NULL;
    *(held->count++ ? &held->newest->next : &held->oldest) = added;
    held->newest = added;
    held->bytes += added->memory.size;
}

static held_entry *pop(quarantine *held)
{
    held_entry *oldest = held->oldest;
    held->oldest = oldest->next;
    held->count--;
    held->bytes -= oldest->memory.size;
    return oldest;
}

static void let_go_of(quarantine *held, object *record)
{
    record->quarantined = false;
    if (held->addresses)
        ranges_remove(held->addresses, record);
    object_unpin(record);
}

/* Evicts the oldest entry if it is idle and of this context (NULL: any), else puts it last. */
static bool consider_oldest(quarantine *held, const void *context)
{
    held_entry *oldest = pop(held);
    const bool goes = (!context || oldest->memory.context == context) && !oldest->record->views &&
                      !history_outstanding(&oldest->record->commands, NULL);
    if (goes)
        let_go_of(held, oldest->record);
    push(goes ? &evicted : held, oldest);
    return goes;
}

void quarantine_add(quarantine *held, object *item, held_memory memory)
{
    while (held->count && (held->count >= MOST_HELD || held->bytes + memory.size > most_bytes))
        if (!consider_oldest(held, NULL))
            break;
    held_entry *newest = spare_take(sizeof *newest);
    *newest = (held_entry){.record = object_pin(item), .memory = memory};
    item->quarantined = true;
    push(held, newest);
    record_ledger()->frees_held_back++;
}

bool quarantine_evict(quarantine *held, const void *context)
{
    for (size_t left = held->count; left > 0; left--)
        consider_oldest(held, context);
    return evicted.count > 0;
}

size_t quarantine_bytes_of(const quarantine *held, object_kind kind)
{
    size_t bytes = 0;
    for (const held_entry *each = held->oldest; each; each = each->next)
        bytes += each->record->kind == kind ? each->memory.size : 0;
    return bytes;
}

void quarantine_abandon(quarantine *held)
{
    while (held->count) {
        held_entry *oldest = pop(held);
        let_go_of(held, oldest->record);
        spare_give(oldest, sizeof *oldest);
    }
}

void quarantine_unlock(void)
{
    quarantine leaving = evicted;
    evicted = (quarantine){0};
    if (!leaving.count)
        state_unlock();
    while (leaving.count) {
        held_entry *oldest = pop(&leaving);
        const held_memory memory = oldest->memory;
        spare_give(oldest, sizeof *oldest);
        state_unlock();
        driver_depth++;
        memory.release(&memory);
        driver_depth--;
        if (leaving.count)
            state_lock();
    }
}
