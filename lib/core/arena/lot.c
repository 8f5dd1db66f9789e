/* Finds what a scope has. Clean-ups are indexed, and carved blocks get records, only when they are sought. */
#include "lot.h"

void gpuscope_forget_lot(gpuscope_scope *owner, gpuscope_record *lot)
{
    if (owner)
        stop_adding_to(owner, lot_of(&lot->block));
    if (!(lot->flags & RECORD_INDEXED))
        return;
    lock_records();
    gpuscope_index_remove(lot);
    gpuscope_unlock_records();
}

bool gpuscope_drop_lot(gpuscope_scope *scope, gpuscope_lot *lot)
{
    gpuscope_record *record = record_of(lot->block);
    stop_adding_to(scope, lot);
    list_remove(&record->link);
    const bool frees_home = gpuscope_close_lot(lot);
    give_cell(&scope->spares, record);
    return frees_home;
}

/* Without a slab, it takes the newest block. NULL without memory. */
static gpuscope_record *single_out(gpuscope_scope *scope, gpuscope_record *lot, gpuscope_record *slab,
                                   const void *address)
{
    ASSERT(lot->users == 1 && !extras_of(lot));
    gpuscope_record *single = take_cell(&scope->spares);
    if (!single)
        return NULL;
    *single = (gpuscope_record){.place = single->place, .flags = lot->flags, .users = 1, .kind = lot->kind};
    const char *site = NULL;
    single->handle =
        gpuscope_single_out(lot_of(&lot->block), slab ? &slab->block : NULL, address, &single->block, &site);
    if (!single->handle) {
        give_cell(&scope->spares, single);
        return NULL;
    }
    single->site = site;
    atomic_init(&single->owner, scope);
    list_insert(lot->link.next, &single->link);
    gpuscope_index_add(single);
    if (lot->size == 0)
        gpuscope_drop_lot(scope, lot_of(&lot->block));
    return single;
}

/* The open lot that has the address, or NULL. It can go at any time unless the caller knows of its block. */
static gpuscope_record *lot_around(gpuscope_record *slab, const void *address, gpuscope_scope **owner)
{
    gpuscope_pool *pool = slab->block.from->pool;
    lock_pool(pool);
    gpuscope_block *block = gpuscope_lot_around(&slab->block, address);
    gpuscope_record *lot = block && !record_of(block)->handle ? record_of(block) : NULL;
    *owner = lot ? lot->owner : NULL;
    unlock_pool(pool);
    return lot;
}

bool gpuscope_name_block(gpuscope_scope *scope, const void *address)
{
    gpuscope_record *slab = scope->tree.marks & MARK_LENDS ? gpuscope_index_slab(address) : NULL;
    gpuscope_scope *owner = NULL;
    gpuscope_record *lot = slab ? lot_around(slab, address, &owner) : NULL;
    return owner != scope || single_out(scope, lot, slab, address);
}

bool gpuscope_name_all_blocks(gpuscope_scope *scope)
{
    for (gpuscope_list *at = scope->records.prev, *older; at != &scope->records; at = older) {
        gpuscope_record *lot = RECORD_AT(at);
        older = at->prev;
        for (size_t left = is_open_lot(lot) && lot->owner ? lot->size : 0; left > 0;) {
            const gpuscope_record *single = single_out(scope, lot, NULL, NULL);
            if (!single)
                return false;
            left -= single->size;
        }
    }
    return true;
}

gpuscope_record *gpuscope_hold_around(const gpuscope_backend *backend, const void *address)
{
    lock_records();
    gpuscope_record *found = gpuscope_index_around(backend, address);
    gpuscope_record *slab = found ? NULL : gpuscope_index_slab(address);
    gpuscope_scope *owner = NULL;
    gpuscope_record *lot = slab && slab->kind->backend == backend ? lot_around(slab, address, &owner) : NULL;
    if (owner) {
        lock_scope(owner);
        found = single_out(owner, lot, slab, address);
        unlock_scope(owner);
    }
    found = found && try_hold(found) ? found : NULL;
    /* The whole slab stands in for a block that can get no record, and nothing in it is reused. */
    if (lot && !found) {
        gpuscope_taint_slab(&slab->block, RECORD_TROUBLED);
        /* The first user is its pool. */
        slab->users += slab->users == 0;
        found = hold_again(slab);
    }
    gpuscope_unlock_records();
    return found;
}

bool gpuscope_is_carved(const void *address)
{
    lock_records();
    const bool is_carved = gpuscope_index_slab(address) != NULL;
    gpuscope_unlock_records();
    return is_carved;
}

static bool is_unindexed(const gpuscope_record *record)
{
    return record->kind->traits & KIND_CLEAN_UP && !(record->flags & RECORD_INDEXED) && record->owner;
}

/* Clean-ups are the one kind that must be cheaper than a visit to the index. */
static void index_clean_ups(gpuscope_scope *scope)
{
    gpuscope_list *at = &scope->records;
    while (scope->unindexed > 0 && at->prev != &scope->records)
        scope->unindexed -= is_unindexed(RECORD_AT(at = at->prev));
    scope->unindexed = 0;
    for (; at != &scope->records; at = at->next) {
        if (is_unindexed(RECORD_AT(at)))
            gpuscope_index_add(RECORD_AT(at));
    }
}

gpuscope_record *gpuscope_find_owned(gpuscope_scope *scope, gpuscope_query query, gpuscope_sort sort)
{
    index_clean_ups(scope);
    return gpuscope_index_owned(scope, query, 0, sort);
}
