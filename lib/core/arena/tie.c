/* Makes a graph one more user of a scope's memory and code, and of all that its kept children hold. */
#include "acquire.h"

#include <stdlib.h>

/* Has the records of kept children as its contents. Their scopes are gone, so its own wait stands in for that
 * of their clean-ups. It is found under the arena's handle while a graph has it, until a reset. */
static const gpuscope_kind bundle_kind = {"tied scopes", .needs = NEED_EVERY, .traits = KIND_SAFE_IN_USE};

/* The bundle's wait covers only known queues, so these must not become unknown with the scope's work on them.
 */
static void mark_queues(gpuscope_scope *scope)
{
    gpuscope_queue_set own = {0};
    gpuscope_gather_own(scope, 0, &own);
    FOR_EACH_QUEUE (queue, &own, NULL)
        advance_to(&known_of(queue)->tied, clock_now());
    FOR_EACH_QUEUE (queue, &scope->pending.awaited, NULL)
        advance_to(&known_of(queue)->tied, clock_now());
    gpuscope_clear_set(&own);
}

/* Empties a claimed kept scope, and those under it, into the bundle. */
static void dissolve(gpuscope_scope *top, gpuscope_scope *tied, gpuscope_list *contents)
{
    unsigned rounds = 0;
    for (gpuscope_scope *at = top; at != tied;) {
        uintptr_t ender;
        gpuscope_scope *child = gpuscope_claim_kept(at), *parent = at->tree.parent;
        if (child || (child = gpuscope_claim_pending(at, 0)) || (child = gpuscope_claim_newest(at, &ender))) {
            at = child;
            continue;
        }
        /* Another thread may be completing a child, to make room. */
        if (ender != this_thread() && (ender != 0 || gpuscope_ended_children(at).pending_count > 0)) {
            gpuscope_pause(&rounds);
            continue;
        }
        mark_queues(at);
        gpuscope_list staying = EMPTY_LIST(staying);
        lock_both(at);
        while (!list_empty(&at->records)) {
            gpuscope_record *record = RECORD_AT(at->records.prev);
            gpuscope_take_out(at, record);
            record->flags |= RECORD_KEPT;
            /* A graph must not hold itself, nor a borrowed stream, which need only outlive the arena. */
            const bool stays = first_with(record, KIND_GRAPH) ||
                               (!record->kind->backend && queue_kept_by(record)) ||
                               (record->kind->traits & KIND_QUEUE && record->flags & RECORD_NOT_OURS);
            list_add_oldest(stays ? &staying : contents, &record->link);
        }
        unlock_both(at);
        lock_scope(tied);
        list_splice(&tied->records, &staying);
        unlock_scope(tied);
        gpuscope_leave_or_dispose(at, END_DONE, false);
        at = parent;
    }
}

/* Returns a hold on the scope's newest bundle, which holds the one before, or NULL. */
static gpuscope_record *bundle_children(const gpuscope_call *call, gpuscope_scope *scope, bool *has_memory)
{
    gpuscope_record *earlier = gpuscope_hold(NULL, 0, call->arena, 0);
    if (!gpuscope_ended_children(scope).has_kept)
        return earlier;
    gpuscope_record *bundle = gpuscope_take_cell();
    if (bundle)
        *bundle = (gpuscope_record){
            .place = bundle->place, .users = 1, .kind = &bundle_kind, .handle = call->arena};
    if (!(*has_memory = bundle && gpuscope_add_extras(bundle))) {
        if (bundle)
            gpuscope_give_cell(bundle);
        return earlier;
    }
    bundle->needs = earlier;
    for (gpuscope_scope *kept; (kept = gpuscope_claim_kept(scope));)
        dissolve(kept, scope, &bundle->extras->contents);
    lock_records();
    gpuscope_enrol(bundle);
    gpuscope_unlock_records();
    return bundle;
}

void gpuscope_forget_ties(const gpuscope_arena *arena)
{
    for (gpuscope_record *bundle; (bundle = gpuscope_index_find(NULL, arena, 0));)
        gpuscope_index_remove(bundle);
}

gpuscope_status gpuscope_tie(const gpuscope_call *call, gpuscope_record *graph)
{
    gpuscope_scope *scope = find_scope(call->arena);
    bool has_memory = true;
    gpuscope_record *bundle = bundle_children(call, scope, &has_memory);
    lock_both(scope);
    has_memory = has_memory && gpuscope_name_all_blocks(scope);
    LIST_FOR_EACH (at, &scope->records) {
        gpuscope_record *held = RECORD_AT(at);
        if (has_memory && held->kind->traits & (KIND_MEMORY | KIND_CODE) &&
            (has_memory = gpuscope_attach(graph, held)))
            held->flags |= RECORD_KEPT;
    }
    /* It is the newest, since children end first. */
    has_memory = has_memory && (!bundle || gpuscope_attach(graph, bundle));
    unlock_both(scope);
    gpuscope_let_go(call, bundle);
    return has_memory ? GPUSCOPE_OK : gpuscope_out_of_memory(call);
}
