/* One hash table finds a record by its handle, by an address inside it, or by its owner and handle.
 *
 * Memory of at most 2^n bytes is filed under its address >> n, so an address inside it is at most one step
 * from that key. Secondary records mix their owner in: any number of arenas can share a handle without
 * sharing a chain. Chains run from the newest record to the oldest. */
#include "core.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BITS = 6,
    LEVELS = 64
};

/* The first buckets are static, so that adding a record never fails. */
static gpuscope_record *first_buckets[1 << FIRST_BITS];

static struct {
    gpuscope_record **buckets;
    unsigned bits;
    size_t count;
    size_t per_level[LEVELS];
    uint64_t levels; /* a bit for each level in use */
} table = {.buckets = first_buckets, .bits = FIRST_BITS};

static gpuscope_record **bucket(uintptr_t key, uintptr_t salt)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint64_t hash = (key + salt * golden) * golden;
    hash = (hash ^ hash >> 32) * golden;
    return &table.buckets[hash >> (64 - table.bits)];
}

static const void *key_of(const gpuscope_record *record)
{
    return record->kind->traits & KIND_SLOT ? &record->handle : record->handle;
}

static gpuscope_record **bucket_of(const gpuscope_record *record)
{
    const uintptr_t key = (uintptr_t)key_of(record);
    if (record->flags & RECORD_SECONDARY)
        return bucket(key, (uintptr_t)record->owner);
    return bucket(key >> record->level, record->level);
}

static void push(gpuscope_record **chain, gpuscope_record *record)
{
    record->next_in_index = *chain;
    *chain = record;
}

static void resize(unsigned bits)
{
    gpuscope_record **const old = table.buckets;
    const size_t old_count = (size_t)1 << table.bits;
    gpuscope_record **fresh =
        bits == FIRST_BITS ? first_buckets : calloc((size_t)1 << bits, sizeof(gpuscope_record *));
    if (!fresh)
        return; /* longer chains still work */
    table.buckets = fresh;
    table.bits = bits;
    for (size_t i = 0; i < old_count; i++) {
        gpuscope_record *oldest_first = NULL;
        for (gpuscope_record *record; (record = old[i]);) {
            old[i] = record->next_in_index;
            push(&oldest_first, record);
        }
        for (gpuscope_record *record; (record = oldest_first);) {
            oldest_first = record->next_in_index;
            push(bucket_of(record), record);
        }
    }
    if (old != first_buckets)
        free(old);
}

void gpuscope_index_add(gpuscope_record *record)
{
    const bool is_range = record->kind->traits & KIND_RANGE && !(record->flags & RECORD_SECONDARY);
    const size_t extent = is_range ? gpuscope_extent(record) : 0;
    /* An adopter can claim any size, and a shift must stay within the word. */
    record->level = extent <= 1             ? 0
                    : extent > SIZE_MAX / 2 ? sizeof extent * 8 - 1
                                            : (uint8_t)(64 - __builtin_clzll(extent - 1));
    table.per_level[record->level]++;
    table.levels |= (uint64_t)1 << record->level;
    push(bucket_of(record), record);
    set_flags(record, RECORD_INDEXED);
    /* Growing at a load of 4/3 keeps the table under 12 bytes a record. */
    if (++table.count > ((size_t)4 << table.bits) / 3)
        resize(table.bits + 1);
}

void gpuscope_index_remove(gpuscope_record *record)
{
    gpuscope_record **at = bucket_of(record);
    while (*at != record)
        at = &(*at)->next_in_index;
    *at = record->next_in_index;
    clear_flags(record, RECORD_INDEXED);
    if (--table.per_level[record->level] == 0)
        table.levels &= ~((uint64_t)1 << record->level);
    if (--table.count < (size_t)1 << table.bits >> 5 && table.bits >= FIRST_BITS + 4)
        resize(table.bits - 4);
}

typedef bool matcher(const gpuscope_record *record, const void *address, const void *wanted);

static gpuscope_record *find_primary(const void *address, bool around, matcher *matches, const void *wanted)
{
    for (uint64_t levels = table.levels; levels; levels &= levels - 1) {
        const unsigned level = (unsigned)__builtin_ctzll(levels);
        for (unsigned step = 0; step <= (unsigned)around; step++) {
            gpuscope_record *record = *bucket(((uintptr_t)address >> level) - step, level);
            for (; record; record = record->next_in_index) {
                if (!(record->flags & RECORD_SECONDARY) && record->users > 0 &&
                    matches(record, address, wanted))
                    return record;
            }
        }
    }
    return NULL;
}

typedef struct {
    const gpuscope_backend *backend;
    uint64_t tag;
} identity;

static bool is_identical(const gpuscope_record *record, const void *handle, const void *wanted)
{
    const identity *sought = wanted;
    return key_of(record) == handle && record->kind->backend == sought->backend &&
           (!(record->kind->traits & KIND_QUEUE) || ((const gpuscope_queue *)record)->tag == sought->tag);
}

gpuscope_record *gpuscope_index_find(const gpuscope_backend *backend, const void *handle, uint64_t tag)
{
    return find_primary(handle, false, is_identical, &(identity){backend, tag});
}

static bool is_around(const gpuscope_record *record, const void *address, const void *backend)
{
    if (!(record->kind->traits & KIND_RANGE) || record->kind->backend != backend)
        return false;
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)record->handle;
    return offset == 0 || offset < gpuscope_extent(record);
}

gpuscope_record *gpuscope_index_around(const gpuscope_backend *backend, const void *address)
{
    return find_primary(address, true, is_around, backend);
}

typedef struct {
    const gpuscope_arena *arena;
    gpuscope_query query;
    unsigned without_flags;
} ownership;

static bool is_owned(const gpuscope_record *record, const void *handle, const void *wanted)
{
    const ownership *sought = wanted;
    if (key_of(record) != handle || record->owner != sought->arena || record->flags & sought->without_flags)
        return false;
    if (sought->query.kind ? record->kind != sought->query.kind : record->kind->traits & KIND_OWN_CALL)
        return false;
    const gpuscope_record *needs = record->needs;
    return !sought->query.over || (needs && needs->handle == sought->query.over);
}

gpuscope_record *gpuscope_index_owned(const gpuscope_arena *arena, gpuscope_query query,
                                      unsigned without_flags)
{
    const ownership sought = {arena, query, without_flags};
    gpuscope_record *record = *bucket((uintptr_t)query.handle, (uintptr_t)arena);
    for (; record; record = record->next_in_index) {
        if (record->flags & RECORD_SECONDARY && is_owned(record, query.handle, &sought))
            return record;
    }
    return find_primary(query.handle, false, is_owned, &sought);
}

void gpuscope_close_index(bool forked)
{
    if (!forked && table.buckets != first_buckets)
        free(table.buckets);
    if (forked || table.buckets != first_buckets) {
        memset(first_buckets, 0, sizeof first_buckets);
        memset(&table, 0, sizeof table);
        table.buckets = first_buckets;
        table.bits = FIRST_BITS;
    }
}
