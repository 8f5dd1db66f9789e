#include "quarantine.h"

#include <stdlib.h>

#include "record.h"
#include "spares.h"
#include "state.h"

enum {
    MOST_INMATES = 64
};

typedef struct inmate {
    object *record; /* pinned until it is evicted */
    held_memory memory;
    struct inmate *next;
} inmate;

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

static void push(quarantine *ward, inmate *added)
{
    added->next = NULL;
    *(ward->count++ ? &ward->newest->next : &ward->oldest) = added;
    ward->newest = added;
    ward->bytes += added->memory.size;
}

static inmate *pop(quarantine *ward)
{
    inmate *oldest = ward->oldest;
    ward->oldest = oldest->next;
    ward->count--;
    ward->bytes -= oldest->memory.size;
    return oldest;
}

static void discharge(quarantine *ward, object *record)
{
    record->quarantined = false;
    if (ward->addresses)
        ranges_remove(ward->addresses, record);
    object_unpin(record);
}

/* Evicts the oldest inmate if it is idle and of this context (NULL: any), else puts it last. */
static bool consider_oldest(quarantine *ward, const void *context)
{
    inmate *oldest = pop(ward);
    const bool goes = (!context || oldest->memory.context == context) && !oldest->record->views &&
                      !history_outstanding(&oldest->record->commands, NULL);
    if (goes)
        discharge(ward, oldest->record);
    push(goes ? &evicted : ward, oldest);
    return goes;
}

void quarantine_add(quarantine *ward, object *item, held_memory memory)
{
    while (ward->count && (ward->count >= MOST_INMATES || ward->bytes + memory.size > most_bytes))
        if (!consider_oldest(ward, NULL))
            break;
    inmate *newest = spare_take(sizeof *newest);
    *newest = (inmate){.record = object_pin(item), .memory = memory};
    item->quarantined = true;
    push(ward, newest);
    record_ledger()->frees_held_back++;
}

bool quarantine_evict(quarantine *ward, const void *context)
{
    for (size_t left = ward->count; left > 0; left--)
        consider_oldest(ward, context);
    return evicted.count > 0;
}

void quarantine_abandon(quarantine *ward)
{
    while (ward->count) {
        inmate *oldest = pop(ward);
        discharge(ward, oldest->record);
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
        inmate *oldest = pop(&leaving);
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
