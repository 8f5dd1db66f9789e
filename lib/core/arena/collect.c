/* The calls that end scopes, and that complete the pending ones. */
#include "end.h"
#include "warm.h"

static atomic_size_t live_roots;
/* Only a search completes a scope whose parent stays pending. */
static atomic_size_t searches;

void gpuscope_count_root(void)
{
    live_roots++;
}

void gpuscope_forget_roots(void)
{
    live_roots = searches = 0;
}

/* Completes a claimed scope if its fences pass with that patience, or else puts it back. */
static bool complete(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_patience patience,
                     gpuscope_status *failure)
{
    gpuscope_retirement retirement;
    const gpuscope_call own = call_on(call, scope);
    gpuscope_start_retirement(&retirement, &own, scope,
                              patience == WAIT_POLL ? WAIT_POLL : WAIT_UNLESS_GATED);
    retirement.readiness = patience;
    const bool is_done = gpuscope_end_tree(&retirement, scope) == END_DONE;
    if (is_done)
        gpuscope_reap_touched(&retirement);
    if (failure && *failure == GPUSCOPE_OK)
        *failure = scope->failure.unreturned.status;
    gpuscope_leave_or_dispose(scope, is_done ? END_DONE : END_LEFT, patience != WAIT_COLLECT);
    return is_done;
}

/* Completes what it can without blocking, then waits until that much more fits under the pending limit. */
static void limit_pending(const gpuscope_call *call, gpuscope_scope *parent, size_t weight)
{
    for (gpuscope_scope *oldest; (oldest = gpuscope_claim_pending(parent, 0));) {
        const bool needs_patience = oldest->pending.runs_clean_ups || oldest->pending.blocks;
        if (needs_patience)
            gpuscope_leave_pending(oldest, true);
        if (needs_patience || !complete(call, oldest, WAIT_POLL, NULL))
            break;
    }
    const size_t limit = gpuscope_settings_of(parent).pending_limit,
                 room = weight < limit ? limit - weight : 0;
    for (gpuscope_scope *oldest; room < SIZE_MAX && (oldest = gpuscope_claim_pending(parent, room + 1));) {
        if (!complete(call, oldest, WAIT_UNLESS_GATED, NULL))
            break;
    }
}

gpuscope_status gpuscope_collect(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_collect");
    gpuscope_scope *scope = enter(call);
    if (!scope)
        return gpuscope_refusal(arena);
    gpuscope_status failure = GPUSCOPE_OK;
    /* Each that is not ready goes to the back, so one round keeps their order. */
    gpuscope_scope *oldest;
    for (size_t left = gpuscope_ended_children(scope).pending_count;
         left > 0 && (oldest = gpuscope_claim_pending(scope, 0)); left--)
        complete(call, oldest, WAIT_COLLECT, &failure);
    const gpuscope_status reaped = gpuscope_reap(call, scope, NULL, WAIT_COLLECT);
    return failure != GPUSCOPE_OK ? failure : reaped;
}

bool gpuscope_complete_holders(const gpuscope_call *call, gpuscope_search search)
{
    bool found = false;
    searches++;
    for (unsigned rounds = 0;; gpuscope_pause(&rounds)) {
        search.left = SIZE_MAX;
        search.met_others = false;
        for (gpuscope_scope *holder; (holder = gpuscope_claim_holder(&search));)
            found |= complete(call, holder, WAIT_UNLESS_GATED, NULL);
        found |= search.met_others;
        if (!search.met_others || !search.meter)
            break;
    }
    searches--;
    return found;
}

/* Nobody else is left to end a capture on a stream that the root owns and was the last to pass. */
static void abandon_captures(const gpuscope_call *call, gpuscope_scope *root)
{
    gpuscope_queue_set owned = {0};
    if (gpuscope_has_capturable_queue())
        gpuscope_gather_own(root, USE_OWNED, &owned);
    FOR_EACH_QUEUE (queue, &owned, NULL) {
        if (queue->last_root != root || known_of(queue)->record.flags & RECORD_FOREIGN || !visit(queue))
            continue;
        if (gpuscope_capture_of(call, queue) != CAPTURE_NONE)
            queue->domain->backend->abandon_capture(call, queue->state);
        leave(queue);
    }
    gpuscope_clear_set(&owned);
}

static gpuscope_cause refuse(const gpuscope_call *call, gpuscope_scope *scope)
{
    scope->state = SCOPE_LIVE;
    gpuscope_raise(call, GPUSCOPE_INVALID, 0, "a clean-up cannot end an ancestor of its own arena");
    return (gpuscope_cause){.status = GPUSCOPE_INVALID};
}

static gpuscope_cause end_claimed(const gpuscope_call *call, gpuscope_scope *scope, bool is_async,
                                  bool for_caller)
{
    gpuscope_scope *parent = scope->tree.parent;
    gpuscope_retirement retirement;
    gpuscope_start_retirement(&retirement, call, scope, WAIT_FINISH);
    /* A user event cannot be unfailed, nor a capture resumed. */
    if ((!parent || gpuscope_first_count() > 0) && gpuscope_is_ending_under(scope, !parent || searches > 0))
        return refuse(call, scope);
    gpuscope_unblock(&retirement, &scope->records, scope);
    bool would_hang = false;
    if (scope->failure.status != GPUSCOPE_OK) {
        gpuscope_turn_to(&retirement, &scope->records, scope, retirement.began);
        would_hang = gpuscope_is_behind_gate(&retirement, true);
    }
    if (!parent)
        abandon_captures(call, scope);
    retirement.ends_root = !parent;
    retirement.must_not_hang = would_hang && !parent;
    retirement.patience = retirement.must_not_hang             ? WAIT_BRIEFLY
                          : parent && (is_async || would_hang) ? WAIT_POLL
                                                               : WAIT_FINISH;
    retirement.readiness = retirement.must_not_hang ? WAIT_BRIEFLY : WAIT_BLOCK;

    const gpuscope_result result = gpuscope_end_tree(&retirement, scope);
    if (result == END_REFUSED)
        return refuse(call, scope);
    if (result == END_LEFT && !is_kept(scope)) {
        if (!is_async)
            gpuscope_add_to_message(scope,
                                    " (a user event is unset, so the arena ends as by arena_end_async)");
        limit_pending(call, parent, scope->pending.weight);
    }
    if (!parent)
        gpuscope_leave_kept(&retirement);
    gpuscope_reap_touched(&retirement);
    if (!parent)
        gpuscope_drain(&retirement, --live_roots == 0);
    const bool has_failed = scope->failure.status != GPUSCOPE_OK || scope->tree.has_had_children;
    const gpuscope_cause cause =
        for_caller && has_failed ? gpuscope_take_unreturned(scope, true) : (gpuscope_cause){0};
    gpuscope_leave_or_dispose(scope, result, false);
    return cause;
}

static void remove_emptied(gpuscope_scope *scope)
{
    PUBLISH(scope->slot->open, 0);
    scope->ended_blank = scope->tree.setting < 0 && !scope->route.to &&
                         !scope->failure.unreturned_by_children.status && scope->unindexed == 0;
    gpuscope_remove_scope(scope);
}

static inline gpuscope_cause end(const gpuscope_call *call, bool is_async)
{
    if (!call->arena)
        return (gpuscope_cause){0};
    gpuscope_scope *scope = enter(call);
    if (!scope)
        return (gpuscope_cause){.status = gpuscope_refusal(call->arena)};
    const gpuscope_warm_end warm = gpuscope_end_warm(call, scope, !is_async);
    if (warm == WARM_EMPTIED) {
        remove_emptied(scope);
        return (gpuscope_cause){0};
    }
    if (warm == WARM_CLAIMED || gpuscope_claim(scope))
        return end_claimed(call, scope, is_async, true);
    /* The caller is one of its clean-ups, or of its descendants'. */
    if (!scope->outlives_claim)
        return gpuscope_cause_of(scope);
    gpuscope_raise(call, GPUSCOPE_INVALID, 0,
                   "a clean-up that a reset or a release runs cannot end its arena");
    return (gpuscope_cause){.status = GPUSCOPE_INVALID};
}

gpuscope_status gpuscope_end(const char *site, gpuscope_arena *arena)
{
    return end(GPUSCOPE_CALL("arena_end"), false).status;
}

gpuscope_status gpuscope_end_async(const char *site, gpuscope_arena *arena)
{
    return end(GPUSCOPE_CALL("arena_end_async"), true).status;
}

int gpuscope_end_with_code(const gpuscope_call *call)
{
    const gpuscope_cause cause = end(call, false);
    return cause.status == GPUSCOPE_OK      ? 0
           : cause.runtime == call->backend ? cause.native
                                            : call->backend->code_of(cause.status, NULL);
}

void gpuscope_scope_exit_(gpuscope_arena *const *variable)
{
    gpuscope_slot *slot = slot_of(*variable);
    if (!slot || slot->readable != (uintptr_t)*variable)
        return;
    gpuscope_scope *scope = slot->scope;
    PUBLISH(slot->readable, 0);
    const gpuscope_call call = {scope->site, "ARENA_SCOPE", .arena = *variable};
    const gpuscope_warm_end warm = gpuscope_end_warm(&call, scope, true);
    if (warm == WARM_UNCLAIMED && !gpuscope_claim(scope)) {
        gpuscope_drop_scope(scope);
        return;
    }
    PUBLISH(scope->tree.holders, 1);
    if (warm == WARM_EMPTIED)
        remove_emptied(scope);
    else
        end_claimed(&call, scope, false, false);
}
