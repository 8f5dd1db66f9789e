/* Blocks at a pool's cursor. Once it is open, these take the pool's lock alone, and write to the scope under
 * it: whoever locks the scope closes the cursor first. */
#include "base/site.h"
#include "pool/shelf.h"
#include "pool/tail.h"
#include "scratch.h"

/* The pool whose cursor may be the arena's. */
static inline gpuscope_pool *pool_for(const gpuscope_slot *slot, const gpuscope_arena *arena,
                                      const void *queue)
{
    return slot->open == (uintptr_t)arena && slot->queue == queue ? slot->pool : NULL;
}

/* The pool is locked, by the thread that opened the cursor. */
static inline bool is_at_cursor(const gpuscope_pool *pool, const gpuscope_arena *arena, const void *queue,
                                const gpuscope_kind *kind)
{
    const gpuscope_ticket *ticket = &pool->cursor.ticket;
    return ticket->taker == arena && ticket->kind == kind && ticket->queue == queue &&
           ticket->version == gpuscope_naming_version.time;
}

__attribute__((always_inline)) static inline void *take_object(gpuscope_pool *pool, gpuscope_scope *scope,
                                                               size_t size, const gpuscope_kind *kind,
                                                               const gpuscope_shape *shape, const char *site)
{
    gpuscope_block *taken = take_at_cursor(pool, kind, size, shape);
    return taken ? give_to(scope, record_of(taken), site) : NULL;
}

/* The scope and the pool are locked. */
static inline void *take_first(gpuscope_scope *scope, gpuscope_pool *pool, size_t size,
                               const gpuscope_kind *kind, const gpuscope_shape *shape, const char *site)
{
    gpuscope_heap *heap = heap_for(pool, kind);
    if (!heap) {
        pool->cursor.usable_until = NEVER;
        scope->has_objects = true;
        return take_object(pool, scope, size, kind, shape, site);
    }
    gpuscope_record *lot = take_cell(&scope->spares);
    if (!lot)
        return NULL;
    if (!open_at_tail(heap, &lot->block, size)) {
        give_cell(&scope->spares, lot);
        return NULL;
    }
    *lot = (gpuscope_record){.place = lot->place, .flags = RECORD_POOLED, .kind = kind};
    give_to(scope, lot, site);
    scope->lots[0] = pool->cursor.lot;
    return carve_at_cursor(&pool->cursor, size, site);
}

/* A scope's first block, if its memory was last that of a sibling which was folded on the same queue. */
__attribute__((noinline)) static void *fold_again(gpuscope_scope *scope, const void *queue, size_t size,
                                                  const gpuscope_kind *kind, const gpuscope_shape *shape,
                                                  const char *site)
{
    const uint64_t naming = gpuscope_naming_version.time;
    const uintptr_t thread = this_thread();
    void *block = NULL;
    lock_folded(scope);
    gpuscope_known_queue *home = scope->last_fold.home;
    if (home && scope->last_fold.version == version_for(naming, thread) && home->sync.key.handle == queue &&
        scope->last_fold.parent == handle_in(scope->tree.parent->slot) && can_fold(scope)) {
        gpuscope_pool *pool = &home->pool;
        note_passed_by(thread, scope, &home->sync);
        lock_pool(pool);
        if (may_serve(pool, false) && (block = take_first(scope, pool, size, kind, shape, site)))
            pool->cursor.ticket = ticket_for(scope, home, kind, naming);
        unlock_pool(pool);
    }
    if (block)
        set_folded(scope, home, version_for(naming, thread), scope->last_fold.was_alone);
    unlock_scope(scope);
    return block;
}

/* For a first block, a call site that must be copied, a lock with no bias, or one of many arenas. */
__attribute__((noinline)) static void *take_in_any_case(const char *site, gpuscope_arena *arena, void *queue,
                                                        size_t size, const gpuscope_kind *kind,
                                                        const gpuscope_shape *shape)
{
    const gpuscope_slot *slot = slot_of(arena);
    if (!slot || slot->open != (uintptr_t)arena)
        return NULL;
    const char *kept = keep_site(site);
    gpuscope_pool *pool = pool_for(slot, arena, queue);
    if (!pool)
        return slot->scope->tree.marks ? NULL : fold_again(slot->scope, queue, size, kind, shape, kept);
    lock(&pool->lock, RANK_POOL);
    void *block = !is_at_cursor(pool, arena, queue, kind) || pool->cursor.ticket.thread != running_thread()
                      ? NULL
                  : pool->cursor.split_lot ? gpuscope_carve_piece_at_cursor(pool, size, kept)
                  : pool->cursor.lot       ? carve_at_cursor(&pool->cursor, size, kept)
                                           : take_object(pool, slot->scope, size, kind, shape, kept);
    unlock(&pool->lock);
    return block;
}

__attribute__((noinline)) static void *next_or_other(const char *site, gpuscope_arena *arena, void *queue,
                                                     size_t size, const gpuscope_shortcut *shortcut)
{
    void *block = take_in_any_case(site, arena, queue, size, shortcut->kind, NULL);
    return block ? block : shortcut->otherwise(site, arena, queue, size);
}

/* Returns the pool, locked by its bias, if the arena has its cursor and nothing has to be called. */
static inline gpuscope_pool *lock_at_once(const char *site, const gpuscope_arena *arena, const void *queue,
                                          const gpuscope_kind *kind)
{
    /* If the arena's slot is a later one, this one has another handle. */
    gpuscope_pool *pool =
        pool_for(&gpuscope_first_slots[(uintptr_t)arena % (1 << FIRST_SLOT_BITS)], arena, queue);
    if (!pool || !is_constant_site(site) || !try_lock_by_bias(&pool->lock, RANK_POOL))
        return NULL;
    if (is_at_cursor(pool, arena, queue, kind))
        return pool;
    unlock_by_bias(&pool->lock);
    return NULL;
}

/* The pool is locked by its bias, and is unlocked here. */
__attribute__((noinline)) static void *piece_or_other(const char *site, gpuscope_arena *arena, void *queue,
                                                      size_t size, const gpuscope_shortcut *shortcut,
                                                      gpuscope_pool *pool)
{
    void *block = pool->cursor.split_lot ? gpuscope_carve_piece_at_cursor(pool, size, site) : NULL;
    unlock_by_bias(&pool->lock);
    return block ? block : next_or_other(site, arena, queue, size, shortcut);
}

void *gpuscope_next_block(const char *site, gpuscope_arena *arena, void *queue, size_t size,
                          const gpuscope_shortcut *shortcut)
{
    gpuscope_pool *pool = lock_at_once(site, arena, queue, shortcut->kind);
    if (pool && fits_at_cursor(&pool->cursor, size)) {
        void *block = carve_at_cursor(&pool->cursor, size, site);
        unlock_by_bias(&pool->lock);
        return block;
    }
    return pool ? piece_or_other(site, arena, queue, size, shortcut, pool)
                : next_or_other(site, arena, queue, size, shortcut);
}

void *gpuscope_next_object(const char *site, gpuscope_arena *arena, void *queue, size_t size,
                           const gpuscope_kind *kind, const gpuscope_shape *shape)
{
    gpuscope_pool *pool = lock_at_once(site, arena, queue, kind);
    if (!pool)
        return take_in_any_case(site, arena, queue, size, kind, shape);
    gpuscope_scope *scope = gpuscope_first_slots[(uintptr_t)arena % (1 << FIRST_SLOT_BITS)].scope;
    void *object = shape ? take_object(pool, scope, size, kind, shape, site)
                         : take_object(pool, scope, size, kind, NULL, site);
    unlock_by_bias(&pool->lock);
    return object;
}
