/* What the files that hand out scratch share: scratch.c decides the terms, and grow.c serves the misses. */
#ifndef GPUSCOPE_SCRATCH_H
#define GPUSCOPE_SCRATCH_H

#include "acquire.h"
#include "lot.h"

static inline bool host_touches(const gpuscope_request *request)
{
    return request->allocator->kind->traits & KIND_HOST_TOUCHES;
}

static inline unsigned confinement_of(const gpuscope_scope *scope)
{
    return scope->settings.flags & GPUSCOPE_CONFINE_SCRATCH ? RECORD_CONFINED : 0;
}

/* For the rest, the scope is locked, or has the cursor. */

static inline gpuscope_ticket ticket_for(const gpuscope_scope *scope, const gpuscope_known_queue *home,
                                         const gpuscope_kind *kind, uint64_t naming)
{
    return (gpuscope_ticket){
        handle_in(scope->slot), home->sync.key.handle, kind, running_thread(), naming, false};
}

/* Reserves what it would take to unfold it. */
static inline bool can_fold(gpuscope_scope *scope)
{
    void **cells = scope->cells_to_unfold;
    return scope->state == SCOPE_LIVE && !scope->tree.has_had_children && is_blank(scope) &&
           (cells[0] || (cells[0] = take_cell(&scope->spares))) &&
           (cells[1] || (cells[1] = take_cell(&scope->spares)));
}

static inline void set_folded(gpuscope_scope *scope, gpuscope_known_queue *home, uint64_t version,
                              bool is_alone)
{
    scope->folded_alone = is_alone;
    scope->folded_on = version;
    PUBLISH(scope->slot->queue, home->sync.key.handle);
    PUBLISH(scope->slot->pool, &home->pool);
    PUBLISH(scope->is_folded, true);
    PUBLISH(scope->tree.marks, MARK_LENDS | MARK_RELIES);
}

static inline void *give_to(gpuscope_scope *scope, gpuscope_record *block, const char *site)
{
    block->site = site;
    PUBLISH(block->flags, (uint16_t)((block->flags & ~(unsigned)RECORD_CONFINED) | confinement_of(scope)));
    PUBLISH(block->owner, scope);
    PUBLISH(block->users, 1);
    list_add_newest(&scope->records, &block->link);
    return block->handle;
}

static inline void *carve(gpuscope_scope *scope, gpuscope_heap *heap, gpuscope_taking *taking)
{
    const unsigned flags = RECORD_POOLED | confinement_of(scope);
    for (size_t i = 0; i < RECENT_LOTS; i++) {
        const gpuscope_lot *lot = scope->lots[i];
        if (lot && lot->heap == heap && record_of(lot->block)->flags == flags)
            return gpuscope_carve_block(heap, lot->block, taking);
    }
    gpuscope_record *record = take_cell(&scope->spares);
    if (record)
        *record = (gpuscope_record){.place = record->place, .flags = RECORD_POOLED, .kind = heap->kind};
    void *start = gpuscope_carve_block(heap, record ? &record->block : NULL, taking);
    if (start) {
        give_to(scope, record, taking->site);
        for (size_t i = RECENT_LOTS - 1; i > 0; i--)
            scope->lots[i] = scope->lots[i - 1];
        scope->lots[0] = lot_of(&record->block);
    } else if (record) {
        give_cell(&scope->spares, record);
    }
    return start;
}

/* grow.c. Gets the block from another pool or from the driver. Its bytes have been charged. */
void *gpuscope_grow(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_use *use,
                    gpuscope_taking *taking);

#endif
