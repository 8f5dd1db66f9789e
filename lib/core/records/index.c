/* One hash table finds a record by its handle, by an address inside it, or by its owner and handle.
 *
 * Memory of at most 2^n bytes is filed under its address >> n, so an address inside it is at most one step
 * from that key. Secondary records mix their owner in: any number of arenas can share a handle without
 * sharing a chain. */
#include "record.h"

#include <string.h>

#define RECORD_OF(at) CONTAINER_OF(at, gpuscope_record, node)

static gpuscope_table table;
static size_t per_level[64];
static uint64_t levels; /* a bit for each level in use */

static const void *key_of(const gpuscope_record *record)
{
    return record->kind->traits & KIND_SLOT ? &record->handle : record->handle;
}

static unsigned level_of(const gpuscope_record *record)
{
    return record->kind->traits & KIND_RANGE ? record->level : 0;
}

static uint64_t hash_of(gpuscope_node *node)
{
    const gpuscope_record *record = RECORD_OF(node);
    const uintptr_t key = (uintptr_t)key_of(record);
    if (record->flags & RECORD_SECONDARY)
        return hash_of_pair(key, (uintptr_t)record->owner);
    return hash_of_pair(key >> level_of(record), level_of(record));
}

void gpuscope_index_add(gpuscope_record *record)
{
    ASSERT_LOCKED(&gpuscope_records_lock);
    const size_t extent = extent_of(record);
    /* An adopter can claim any size, and a shift must stay within the word. */
    if (record->kind->traits & KIND_RANGE)
        record->level = extent <= 1             ? 0
                        : extent > SIZE_MAX / 2 ? sizeof extent * 8 - 1
                                                : (uint8_t)(64 - __builtin_clzll(extent - 1));
    per_level[level_of(record)]++;
    levels |= (uint64_t)1 << level_of(record);
    record->flags |= RECORD_INDEXED;
    table_add(&table, &record->node, hash_of);
}

void gpuscope_index_remove(gpuscope_record *record)
{
    ASSERT_LOCKED(&gpuscope_records_lock);
    table_remove(&table, &record->node, hash_of);
    record->flags &= (uint16_t)~RECORD_INDEXED;
    if (--per_level[level_of(record)] == 0)
        levels &= ~((uint64_t)1 << level_of(record));
}

typedef bool matcher(const gpuscope_record *record, const void *address, const void *wanted);

static gpuscope_record *find_primary(const void *address, bool around, matcher *matches, const void *wanted)
{
    ASSERT_LOCKED(&gpuscope_records_lock);
    for (uint64_t left = levels; left; left &= left - 1) {
        const unsigned level = (unsigned)__builtin_ctzll(left);
        for (unsigned step = 0; step <= (unsigned)around; step++) {
            FOR_EACH_IN_CHAIN (node, &table, hash_of_pair(((uintptr_t)address >> level) - step, level)) {
                gpuscope_record *record = RECORD_OF(node);
                if (!(record->flags & RECORD_SECONDARY) && matches(record, address, wanted))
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
    return key_of(record) == handle && record->users > 0 && record->kind->backend == sought->backend &&
           (!(record->kind->traits & KIND_QUEUE) ||
            ((const gpuscope_known_queue *)record)->sync.key.tag == sought->tag);
}

gpuscope_record *gpuscope_index_find(const gpuscope_backend *backend, const void *handle, uint64_t tag)
{
    return find_primary(handle, false, is_identical, &(identity){backend, tag});
}

static bool covers(const gpuscope_record *record, const void *address)
{
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)record->handle;
    return record->kind->traits & KIND_RANGE && (offset == 0 || offset < extent_of(record));
}

static bool is_around(const gpuscope_record *record, const void *address, const void *backend)
{
    return record->users > 0 && record->kind->backend == backend && covers(record, address);
}

gpuscope_record *gpuscope_index_around(const gpuscope_backend *backend, const void *address)
{
    return find_primary(address, true, is_around, backend);
}

static bool is_slab_around(const gpuscope_record *record, const void *address, const void *nothing)
{
    (void)nothing;
    return record->flags & RECORD_POOLED && record->block.from->form == FORM_SLAB && covers(record, address);
}

gpuscope_record *gpuscope_index_slab(const void *address)
{
    return find_primary(address, true, is_slab_around, NULL);
}

typedef struct {
    const void *owner;
    gpuscope_query query;
    unsigned without_flags;
    gpuscope_sort sort;
} ownership;

static bool is_owned(const gpuscope_record *record, const void *handle, const void *wanted)
{
    const ownership *sought = wanted;
    const unsigned traits = record->kind->traits;
    if (key_of(record) != handle || record->users == 0 || record->owner != sought->owner ||
        record->flags & sought->without_flags ||
        sought->sort == (traits & KIND_CLEAN_UP ? NO_CLEAN_UPS : ONLY_CLEAN_UPS))
        return false;
    if (sought->query.kind ? record->kind != sought->query.kind : traits & KIND_OWN_CALL)
        return false;
    return !sought->query.over || (under(record) && under(record)->handle == sought->query.over);
}

gpuscope_record *gpuscope_index_owned(const void *owner, gpuscope_query query, unsigned without_flags,
                                      gpuscope_sort sort)
{
    const ownership sought = {owner, query, without_flags, sort};
    FOR_EACH_IN_CHAIN (node, &table, hash_of_pair((uintptr_t)query.handle, (uintptr_t)owner)) {
        if (RECORD_OF(node)->flags & RECORD_SECONDARY && is_owned(RECORD_OF(node), query.handle, &sought))
            return RECORD_OF(node);
    }
    return find_primary(query.handle, false, is_owned, &sought);
}

void gpuscope_close_index(bool forked)
{
    if (!forked)
        gpuscope_table_clear(&table, NULL);
    table = (gpuscope_table){0};
    if (levels)
        memset(per_level, 0, sizeof per_level);
    levels = 0;
}
