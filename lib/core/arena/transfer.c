/* How resources leave a live scope: released early, detached, or all at once in a reset. */
#include "acquire.h"
#include "base/site.h"
#include "warm.h"

gpuscope_status gpuscope_not_owned(const gpuscope_call *call, const void *handle)
{
    return gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the arena does not own %p, so it is left alone",
                          handle);
}

/* Ends the records as those of a failed child, so without a wait. False without memory. */
static bool end_in_child(gpuscope_retirement *retirement, gpuscope_scope *scope, gpuscope_list *records)
{
    const gpuscope_call *call = &retirement->call;
    gpuscope_scope *child = gpuscope_new_scope(scope, keep_site(call->site), NULL);
    if (!child)
        return false;
    FOR_EACH_QUEUE (queue, gpuscope_own_queues(retirement), NULL)
        child->uses.is_partial |= !gpuscope_add_use(call, child, known_of(queue), USE_RELIED);
    gpuscope_inherit_failure(child, scope);
    child->failure.missed_a_try =
        retirement->is_whole && atomic_exchange(&scope->failure.missed_a_try, false);
    lock_scope(child);
    list_splice(&child->records, records);
    unlock_scope(child);
    gpuscope_end_async(call->site, handle_in(child->slot));
    return true;
}

/* Retires records that were taken out of a live scope. Inside a capture they go back without an owner, until
 * its end. Returns whether they went. */
static bool retire_taken(gpuscope_retirement *retirement, gpuscope_scope *scope, gpuscope_list *records,
                         bool is_whole)
{
    gpuscope_turn_to(retirement, records, scope, later_of(retirement->began, retirement->floor));
    retirement->is_whole = is_whole;
    retirement->patience = WAIT_FINISH;
    const gpuscope_contents contents = gpuscope_prepare_all(retirement);
    const bool is_kept = gpuscope_is_inside_capture(retirement, contents.needs);
    const bool may_wait = contents.needs & NEED_WAITS || contents.traits & KIND_GRAPH;
    const bool stays = is_kept || (may_wait && retirement->must_not_hang);
    if (stays && !is_kept && end_in_child(retirement, scope, records)) {
        gpuscope_turn_to(retirement, NULL, NULL, 0);
        return false;
    }
    /* So that its clean-ups can end neither it nor an ancestor. */
    const bool is_claimed = contents.traits & (KIND_CLEAN_UP | KIND_GRAPH) && gpuscope_claim(scope);
    if (is_claimed)
        scope->outlives_claim = true;
    if (stays) {
        gpuscope_leave_behind(retirement, is_kept);
        lock_scope(scope);
        list_splice(&scope->records, records);
        unlock_scope(scope);
    } else {
        gpuscope_retire(retirement, contents);
    }
    if (is_claimed) {
        scope->outlives_claim = false;
        scope->state = SCOPE_LIVE;
    }
    gpuscope_turn_to(retirement, NULL, NULL, 0);
    gpuscope_reap_touched(retirement);
    return !stays;
}

static void start(gpuscope_retirement *retirement, const gpuscope_call *call, gpuscope_scope *scope,
                  gpuscope_list *records, bool is_whole)
{
    gpuscope_start_retirement(retirement, call, scope, WAIT_FINISH);
    gpuscope_unblock(retirement, records, is_whole ? scope : NULL);
    gpuscope_turn_to(retirement, records, scope, retirement->began);
    retirement->must_not_hang =
        scope->failure.status != GPUSCOPE_OK && gpuscope_is_behind_gate(retirement, is_whole);
}

/* Why the record cannot be detached, or NULL. */
static const char *detach_obstacle(const gpuscope_record *record)
{
    if (record->kind->traits & KIND_NO_DETACH)
        return record->flags & RECORD_POOLED ? "it is part of a pool: use plain memory"
                                             : "only an arena can release it";
    if (record->kind->traits & KIND_GRAPH && extras_of(record) && record->extras->hold_count > 0)
        return "scopes are tied to it";
    if (record->users > 1 && (!record->kind->retain || record->flags & RECORD_POOLED))
        return "another resource depends on it";
    for (const gpuscope_record *needs = under(record); needs; needs = under(needs)) {
        if (needs->flags & RECORD_POOLED)
            return "it is over scratch, which would be reused under it";
    }
    return NULL;
}

/* Hands the record's reference to the caller. Returns the record that stays for its dependents, if one does.
 * The records are locked. */
static gpuscope_record *disown(gpuscope_record *record)
{
    gpuscope_record *holder = record->flags & RECORD_PROXY ? record->needs : record;
    record->flags |= RECORD_FOREIGN | RECORD_PREPARED;
    holder->flags |= RECORD_FOREIGN;
    if (holder->flags & RECORD_COUNTED)
        gpuscope_count(holder, false);
    if (record->kind->retain && (holder != record || record->users > 1))
        return holder;
    holder->flags |= RECORD_NOT_OURS;
    if (record->flags & RECORD_INDEXED)
        gpuscope_index_remove(record);
    return NULL;
}

static gpuscope_status retire_one(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_record *record,
                                  bool detaches, const gpuscope_record *stays)
{
    const gpuscope_kind *kind = record->kind;
    gpuscope_list records = EMPTY_LIST(records);
    list_add_newest(&records, &record->link);
    if (kind->traits & KIND_SETTING)
        gpuscope_update_setting(scope);
    if (detaches && kind->traits & KIND_USER_EVENT && record->needs)
        gpuscope_remove_gate(domain_of(record), &record->extras->gate);
    gpuscope_retirement retirement;
    start(&retirement, call, scope, &records, false);
    gpuscope_record *home = detaches && record->flags & RECORD_POOLED ? gpuscope_unpool(record, true) : NULL;
    if (home && !drop_unless_last(home))
        list_add_oldest(&records, &home->link);
    /* The caller gets one reference, and what depends on the handle keeps another. If there is no second one,
     * the caller gets the failure instead. */
    if (stays)
        kind->retain(&retirement.call, stays->handle);
    const bool would_hang = !retire_taken(&retirement, scope, &records, false) && retirement.must_not_hang;
    return would_hang ? scope->failure.status : retirement.outcome.failure;
}

static gpuscope_status part_with(const gpuscope_call *call, gpuscope_query query, bool detaches)
{
    gpuscope_scope *scope = enter(call);
    /* NULL is what a failed acquisition gives. */
    if (!scope || !query.handle)
        return scope ? GPUSCOPE_OK : gpuscope_refusal(call->arena);

    gpuscope_record *stays = NULL;
    lock_both(scope);
    const bool has_memory = query.kind || gpuscope_name_block(scope, query.handle);
    gpuscope_record *record = gpuscope_find_owned(scope, query, ANY_RECORD);
    const gpuscope_kind *kind = record ? record->kind : NULL;
    const char *obstacle = record && detaches ? detach_obstacle(record) : NULL;
    if (record && !obstacle) {
        gpuscope_take_out(scope, record);
        if (query.only_prepare)
            record->flags |= RECORD_FOREIGN;
        stays = detaches ? disown(record) : NULL;
    }
    unlock_both(scope);
    if (!record && !has_memory)
        return gpuscope_out_of_memory(call);
    if (!record)
        return query.optional ? GPUSCOPE_OK : gpuscope_not_owned(call, query.handle);
    if (obstacle)
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the %s %p cannot be detached: %s", kind->name,
                              query.handle, obstacle);
    return retire_one(call, scope, record, detaches, stays);
}

gpuscope_status gpuscope_release_match(const gpuscope_call *call, gpuscope_query query)
{
    return part_with(call, query, false);
}

gpuscope_status gpuscope_release(const char *site, gpuscope_arena *arena, const void *handle)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_release");
    gpuscope_scope *scope = find_scope(arena);
    if (scope && handle && gpuscope_release_warm(call, scope, handle))
        return GPUSCOPE_OK;
    return part_with(call, (gpuscope_query){.handle = handle}, false);
}

gpuscope_status gpuscope_detach(const char *site, gpuscope_arena *arena, const void *handle)
{
    return part_with(GPUSCOPE_CALL("arena_detach"), (gpuscope_query){.handle = handle}, true);
}

/* Returns whether none is left. */
static bool end_all_children(gpuscope_retirement *retirement, gpuscope_scope *scope)
{
    retirement->patience = retirement->must_not_hang ? WAIT_POLL : WAIT_FINISH;
    const bool ended = gpuscope_end_children(retirement, scope) == END_DONE;
    gpuscope_turn_to(retirement, NULL, scope, retirement->began);
    const bool keeps = ended && gpuscope_ended_children(scope).has_kept &&
                       gpuscope_is_inside_capture(retirement, NEED_DEVICE | NEED_CHILDREN);
    for (gpuscope_scope *kept; ended && !keeps && (kept = gpuscope_claim_kept(scope));)
        gpuscope_leave_or_dispose(kept, gpuscope_end_tree(retirement, kept), false);
    retirement->call.arena = handle_in(scope->slot);
    return ended && !keeps && !retirement->must_not_hang;
}

gpuscope_status gpuscope_reset(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_reset");
    gpuscope_scope *scope = enter(call);
    if (!scope)
        return gpuscope_refusal(arena);
    if (is_ending_here(scope) || gpuscope_is_ending_under(scope, true))
        return gpuscope_raise(call, GPUSCOPE_INVALID, 0,
                              "a clean-up cannot reset an arena that is ending, or its ancestor");
    gpuscope_list records = EMPTY_LIST(records);
    lock_both(scope);
    while (!list_empty(&scope->records)) {
        gpuscope_record *newest = RECORD_AT(scope->records.prev);
        gpuscope_take_out(scope, newest);
        list_add_oldest(&records, &newest->link);
    }
    scope->unindexed = 0;
    scope->route = (gpuscope_route){0};
    gpuscope_forget_ties(arena);
    unlock_both(scope);

    gpuscope_retirement retirement;
    start(&retirement, call, scope, &records, true);
    const bool has_no_children = end_all_children(&retirement, scope);
    gpuscope_merge_uses(scope);
    const bool is_empty = retire_taken(&retirement, scope, &records, true) && has_no_children;
    gpuscope_empty_spare_slot(call, scope);
    if (scope->tree.setting >= 0)
        gpuscope_update_setting(scope);
    if (is_empty)
        gpuscope_reset_uses(scope);
    const gpuscope_status status = gpuscope_take_unreturned(scope, true).status;
    gpuscope_clear_error(arena);
    return status;
}
