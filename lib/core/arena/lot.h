/* A scope's carved blocks. One record stands for a whole lot, and a block gets a record of its own, as a lot
 * of one, only when something has to name it. */
#ifndef GPUSCOPE_LOT_H
#define GPUSCOPE_LOT_H

#include "pool/heap.h"
#include "scope.h"

static inline gpuscope_record *record_of(gpuscope_block *block)
{
    return CONTAINER_OF(block, gpuscope_record, block);
}

static inline bool is_lot(const gpuscope_record *record)
{
    return record->flags & RECORD_POOLED && record->block.from->form == FORM_LOT;
}

/* Whether its blocks have no records yet. */
static inline bool is_open_lot(const gpuscope_record *record)
{
    return is_lot(record) && !record->handle;
}

static inline bool is_outermost_lender(const gpuscope_scope *scope)
{
    const gpuscope_scope *lender = scope->tree.lender;
    return !lender || !lender->tree.parent;
}

/* For the rest, the scope is locked or claimed. */

static inline void stop_adding_to(gpuscope_scope *scope, const gpuscope_lot *lot)
{
    for (size_t i = 0; i < RECENT_LOTS; i++)
        scope->lots[i] = scope->lots[i] == lot ? NULL : scope->lots[i];
}

static inline void forget_lots(gpuscope_scope *scope)
{
    for (size_t i = 0; i < RECENT_LOTS; i++)
        scope->lots[i] = NULL;
}

/* Frees the records of the lots that have gone back. `spares` may be NULL. */
static inline void give_cells_of(gpuscope_return *returning, gpuscope_spares *spares)
{
    for (gpuscope_list *at = returning->blocks.next, *next; at != &returning->blocks; at = next) {
        next = at->next;
        give_cell(spares, RECORD_AT(at));
    }
}

/* For one that is about to go back. `owner` may be NULL. */
void gpuscope_forget_lot(gpuscope_scope *owner, gpuscope_record *lot);
/* Takes a lot with no blocks from its scope. Returns whether it was the last that its pool had out. */
bool gpuscope_drop_lot(gpuscope_scope *scope, gpuscope_lot *lot);

/* For the next three, the records are locked too. */

/* Finds only what has a record. */
gpuscope_record *gpuscope_find_owned(gpuscope_scope *scope, gpuscope_query query, gpuscope_sort sort);

/* Gives the block at the address a record, if the scope has it in a lot. Both are false without memory. */
bool gpuscope_name_block(gpuscope_scope *scope, const void *address);
bool gpuscope_name_all_blocks(gpuscope_scope *scope);

/* As in gpuscope_core. Nothing is locked. */
gpuscope_record *gpuscope_hold_around(const gpuscope_backend *backend, const void *address);
/* Whether the address is in a slab. */
bool gpuscope_is_carved(const void *address);

#endif
