/* Simulated memory. It all comes from one reserved region, so that a freed pointer can be told from a host
 * pointer without a record of it, and so that untouched blocks cost nothing. Addresses are handed out in a
 * ring, which puts off their reuse. */
#include "engine.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGEST_REGION ((size_t)256 << 30)
#define SMALLEST_RING ((size_t)256 << 20)

typedef struct block {
    range addresses;
    object *owner;
    bool counted;
} block;

static char *region;
static size_t region_size;
static size_t accessible; /* the rest stays protected, since Valgrind scans all readable memory */
static size_t cursor, occupied;
static range *blocks;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* Valgrind and address-space limits allow less than the largest size. */
static bool reserve_region(void)
{
    for (size_t size = LARGEST_REGION; !region && size >= SMALLEST_RING; size /= 2) {
        void *mapped = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == MAP_FAILED)
            continue;
        madvise(mapped, size, MADV_DONTDUMP);
        madvise(mapped, size, MADV_NOHUGEPAGE);
        region = mapped;
        region_size = size;
    }
    return region != NULL;
}

static bool advance_to_gap(size_t size)
{
    while (cursor + size <= region_size) {
        uintptr_t start = (uintptr_t)region + cursor;
        range *obstacle = engine_tree_floor(blocks, start + size - 1);
        if (!obstacle || obstacle->start + obstacle->size <= start)
            return true;
        cursor = obstacle->start + obstacle->size - (uintptr_t)region;
    }
    return false;
}

static char *take_addresses(size_t size)
{
    if (cursor > SMALLEST_RING + 2 * occupied || !advance_to_gap(size)) {
        cursor = 0;
        if (!advance_to_gap(size))
            return NULL;
    }
    if (cursor + size > accessible) {
        size_t wanted = round_up(cursor + size, SMALLEST_RING / 16);
        if (mprotect(region + accessible, wanted - accessible, PROT_READ | PROT_WRITE) != 0)
            return NULL;
        accessible = wanted;
    }
    cursor += size;
    occupied += size;
    return region + cursor - size;
}

bool engine_back(object *owner, size_t size, bool counts_against_device)
{
    device_state *device = &engine.devices[owner->device];
    if (size > LARGEST_REGION || !reserve_region())
        return false;
    if (counts_against_device && device->live_bytes + size > device->capacity)
        return false;
    size_t padded = round_up(size, (size_t)sysconf(_SC_PAGESIZE));
    owner->data = take_addresses(padded);
    if (!owner->data)
        return false;

    owner->size = size;
    owner->block = engine_allocate(sizeof(block));
    *owner->block = (block){{.start = (uintptr_t)owner->data, .size = padded}, owner, counts_against_device};
    engine_tree_insert(&blocks, &owner->block->addresses);
    if (counts_against_device)
        device->live_bytes += size;
    if (device->live_bytes > device->peak_bytes)
        device->peak_bytes = device->live_bytes;
    return true;
}

void engine_unback(object *owner)
{
    block *freed = owner->block;
    if (!freed)
        return;
    if (freed->counted)
        engine.devices[owner->device].live_bytes -= owner->size;
    madvise(owner->data, freed->addresses.size, MADV_DONTNEED);
    occupied -= freed->addresses.size;
    engine_tree_remove(&blocks, &freed->addresses);
    free(freed);
    owner->block = NULL;
}

bool engine_is_storage(const void *address)
{
    return (uintptr_t)address - (uintptr_t)region < region_size;
}

object *engine_storage_owner(const void *address)
{
    range *found = engine_tree_find(blocks, (uintptr_t)address);
    return found ? CONTAINER_OF(found, block, addresses)->owner : NULL;
}

void engine_discard_storage(void)
{
    while (blocks) {
        block *freed = CONTAINER_OF(blocks, block, addresses);
        engine_tree_remove(&blocks, blocks);
        madvise((void *)freed->addresses.start, freed->addresses.size, MADV_DONTNEED);
        free(freed);
    }
    occupied = 0;
}
