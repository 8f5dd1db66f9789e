/* Ends a tree of scopes, children first. It loops instead of recursing, so any depth is fine.
 *
 * An async end fences the queues that its waits would cover. Once they have passed, the same end is made
 * again, as of the same time, and finds those waits over. */
#include "end.h"
#include "base/observer.h"
#include "base/site.h"

enum {
    LEAST_WEIGHT = 64 << 10 /* so that the pending limit also bounds the number of scopes */
};

void gpuscope_unblock_one(gpuscope_retirement *retirement, const gpuscope_call *call, gpuscope_record *record)
{
    const bool is_gate = record->kind->traits & KIND_USER_EVENT;
    gpuscope_domain *domain = domain_of(record);
    record->flags |= RECORD_PREPARED;
    if (is_gate && record->kind->backend->is_set(record->handle))
        return;
    const bool is_prepared = gpuscope_prepare(call, record);
    if (is_gate && domain) {
        if (!is_prepared)
            domain->is_lost = true;
        record->flags |= RECORD_WAITS;
        gpuscope_distrust_fences(domain);
        retirement->is_suspect = true;
    }
}

static void unblock_all(gpuscope_retirement *retirement, const gpuscope_call *call, gpuscope_list *records)
{
    LIST_FOR_EACH_NEWEST (at, records) {
        if (RECORD_AT(at)->kind->traits & KIND_FIRST &&
            !(RECORD_AT(at)->flags & (RECORD_PREPARED | RECORD_PARKED)))
            gpuscope_unblock_one(retirement, call, RECORD_AT(at));
    }
}

void gpuscope_unblock(gpuscope_retirement *retirement, gpuscope_list *records, gpuscope_scope *top)
{
    if (gpuscope_first_count() == 0)
        return;
    unblock_all(retirement, &retirement->call, records);
    /* The others have been through this, or are going through it on another thread. */
    bool is_live = true;
    for (gpuscope_scope *at = top; at && (at = gpuscope_walk(top, at, is_live));) {
        const gpuscope_call call = call_on(&retirement->call, at);
        if ((is_live = at->state == SCOPE_LIVE))
            unblock_all(retirement, &call, &at->records);
    }
    retirement->began = clock_now();
}

static bool has_gated_queue(const gpuscope_queue_set *queues)
{
    bool has = false;
    FOR_EACH_QUEUE (queue, queues, NULL)
        has = has || is_gated(queue->domain);
    return has;
}

/* What is tied to one waits for every known queue. */
static bool is_tied_graph(const gpuscope_record *record)
{
    return record->kind->traits & KIND_GRAPH && extras_of(record);
}

static bool has_gated_record(gpuscope_list *records)
{
    LIST_FOR_EACH (at, records) {
        if (is_tied_graph(RECORD_AT(at)) ? has_gated_queue(&gpuscope_every_queue)
                                         : is_gated(domain_of(RECORD_AT(at))))
            return true;
    }
    return false;
}

bool gpuscope_is_behind_gate(gpuscope_retirement *retirement, bool with_descendants)
{
    if (gpuscope_first_count() == 0)
        return false;
    gpuscope_scope *top = retirement->scope;
    bool is_behind = has_gated_queue(gpuscope_own_queues(retirement)) ||
                     has_gated_queue(gpuscope_queues_around(retirement, AROUND_ALL)) ||
                     has_gated_record(retirement->outcome.records);
    if (is_behind || !with_descendants || !top->tree.has_had_children)
        return is_behind;
    gpuscope_queue_set around = {0};
    gpuscope_gather_around(top, AROUND_ANY_THREAD, &around);
    for (gpuscope_scope *at = top; (at = gpuscope_walk(top, at, at == top || at->state == SCOPE_LIVE));) {
        /* Another thread may be completing one that has ended, so its records cannot be read. */
        const bool is_live = at->state == SCOPE_LIVE;
        if (is_live)
            unfold(at);
        is_behind = is_behind || (is_live && has_gated_record(&at->records));
        around.is_all |= !is_live;
    }
    is_behind = is_behind || has_gated_queue(&around);
    gpuscope_clear_set(&around);
    return is_behind;
}

void gpuscope_empty_spare_slot(const gpuscope_call *call, gpuscope_scope *scope)
{
    const gpuscope_object slot = {.kind = scope->spare_slot_kind, .handle = scope->spare_slot};
    scope->spare_slot = NULL;
    if (slot.handle)
        slot.kind->release(call, &slot);
}

void gpuscope_leave_behind(gpuscope_retirement *retirement, bool is_kept)
{
    gpuscope_list *const records = retirement->outcome.records, prompt = EMPTY_LIST(prompt);
    gpuscope_scope *scope = retirement->scope;
    const uint64_t since = retirement->since;
    for (gpuscope_list *at = records->next, *next; at != records; at = next) {
        gpuscope_record *record = RECORD_AT(at);
        const unsigned traits = record->kind->traits;
        next = at->next;
        if (traits & KIND_SETTING || (is_kept && traits & KIND_CLEAN_UP && !record->kind->needs)) {
            list_remove(at);
            list_add_newest(&prompt, at);
        } else if (is_kept) {
            record->flags |= RECORD_KEPT;
        }
    }
    if (list_empty(&prompt))
        return;
    gpuscope_retire_list(retirement, &prompt, since);
    gpuscope_turn_to(retirement, records, scope, since);
}

/* Returns whether they have passed. */
static bool await_fences(gpuscope_retirement *retirement, gpuscope_scope *scope, gpuscope_patience patience)
{
    const gpuscope_call call = call_on(&retirement->call, scope);
    const uint64_t since = scope->pending.since;
    gpuscope_queue_set own = {0};
    const gpuscope_queue_set *const sets[] = {&own, &scope->pending.awaited};
    gpuscope_gather_own(scope, 0, &own);
    bool is_ahead = false;
    for (size_t i = 0; i < 2; i++) {
        FOR_EACH_QUEUE (queue, sets[i], NULL) {
            if (is_ahead && patience != WAIT_FENCE)
                continue;
            /* A neighbour's capture holds nothing up. */
            is_ahead = gpuscope_wait(&call, queue, since, patience) == FENCE_AHEAD &&
                       (sets[i] == &own || patience == WAIT_FENCE ||
                        !gpuscope_is_neighbours_capture(retirement, scope, queue));
            retirement->is_suspect |= queue->broken > since;
        }
    }
    gpuscope_clear_set(&own);
    return !is_ahead;
}

/* Whether one of the records would block in its wait after a clean-up, since it cannot be left pending. */
static bool has_blocking_wait(const gpuscope_retirement *retirement, gpuscope_scope *scope)
{
    LIST_FOR_EACH (at, &scope->records) {
        gpuscope_record *record = RECORD_AT(at);
        if (is_tied_graph(record))
            return true;
        if (!(record->kind->traits & KIND_CLEAN_UP) && gpuscope_needs(retirement, record) & NEED_WAITS &&
            !gpuscope_can_pend(record))
            return true;
    }
    return false;
}

static void fence_scope(gpuscope_retirement *retirement, gpuscope_scope *scope, gpuscope_contents contents,
                        gpuscope_children children)
{
    gpuscope_pending *pending = &scope->pending;
    gpuscope_choose_awaited(retirement, contents.needs);
    gpuscope_leave_behind(retirement, false);
    pending->since = retirement->since;
    pending->weight = (contents.bytes > LEAST_WEIGHT ? contents.bytes : LEAST_WEIGHT) + children.weight;
    /* Its descendants may have any. */
    pending->runs_clean_ups = contents.traits & KIND_CLEAN_UP || children.pending_count > 0;
    pending->waits_again = has_blocking_wait(retirement, scope);
    pending->blocks = contents.traits & KIND_BLOCKS || contents.needs & NEED_DEVICE;
    await_fences(retirement, scope, WAIT_FENCE);
}

/* Leaves a scope pending with nothing but the streams that it was the last to keep. */
static void keep_streams(gpuscope_retirement *retirement, gpuscope_scope *scope, gpuscope_children children)
{
    list_splice(&scope->records, &retirement->streams);
    if (!is_fenced(scope))
        fence_scope(retirement, scope, (gpuscope_contents){0}, children);
    scope->pending.blocks = true;
}

static void turn_to_scope(gpuscope_retirement *retirement, gpuscope_scope *scope)
{
    const bool is_resumed = is_fenced(scope);
    const uint64_t since = is_resumed ? scope->pending.since : retirement->began;
    retirement->call.arena = handle_in(scope->slot);
    gpuscope_turn_to(retirement, &scope->records, scope, later_of(since, retirement->floor));
    /* A parent's clean-ups wait for what its children's have queued. Siblings' do not, or each would wait
     * anew. */
    retirement->first_since = scope->tree.has_had_children && !is_resumed ? retirement->since : since;
    retirement->is_whole = true;
}

static void keep(gpuscope_retirement *retirement, gpuscope_scope *scope)
{
    if (scope->pending.since == 0)
        gpuscope_gather_around(scope, AROUND_ALL, &scope->pending.awaited);
    gpuscope_leave_behind(retirement, true);
    scope->pending.since = NEVER;
    scope->pending.weight = 0;
}

/* For a claimed scope with no live or pending children but those that an async end leaves. Returns a kept
 * child that must end first, or the scope itself if a clean-up may have begun children, or NULL. */
static gpuscope_scope *finish(gpuscope_retirement *retirement, gpuscope_scope *scope, gpuscope_result *result)
{
    const bool is_async = retirement->patience == WAIT_POLL && !is_fenced(scope);
    const gpuscope_children children = gpuscope_ended_children(scope);
    turn_to_scope(retirement, scope);
    gpuscope_contents contents = gpuscope_prepare_all(retirement);
    if (contents.bytes > scope->traced_bytes)
        scope->traced_bytes = contents.bytes;
    gpuscope_merge_uses(scope);
    *result = END_LEFT;
    /* A pending scope has passed its fences, but its kept children have none. */
    const bool may_be_kept = scope->pending.since == 0 || (is_fenced(scope) && children.has_kept);
    if (may_be_kept && !retirement->is_in_capture &&
        gpuscope_is_inside_capture(retirement,
                                   contents.needs | (children.has_kept ? NEED_DEVICE | NEED_CHILDREN : 0))) {
        if (scope->tree.parent) {
            keep(retirement, scope);
            return NULL;
        }
        retirement->is_in_capture = true;
    }
    if (children.has_kept)
        return gpuscope_claim_kept(scope);
    if (is_async && (contents.needs & (NEED_WAITS | NEED_FLUSH) ||
                     contents.traits & (KIND_CLEAN_UP | KIND_BLOCKS) || children.pending_count > 0)) {
        fence_scope(retirement, scope, contents, children);
        return NULL;
    }
    scope->route = (gpuscope_route){0};
    retirement->ran_clean_up = false;
    gpuscope_retire(retirement, contents);
    gpuscope_empty_spare_slot(&retirement->call, scope);
    if (!list_empty(&retirement->streams)) {
        keep_streams(retirement, scope, children);
        return NULL;
    }
    *result = END_DONE;
    return retirement->ran_clean_up && scope->tree.has_had_children ? scope : NULL;
}

static void close_scope(gpuscope_scope *scope)
{
    if (scope->trace)
        gpuscope_the_observer->scope_ends(scope->trace, scope->label ? scope->label : scope->name,
                                          scope->site, scope->traced_bytes);
    scope->trace = NULL;
    PUBLISH(scope->slot->open, 0);
    if (scope->failure.status != GPUSCOPE_OK || scope->failure.unreturned.status != GPUSCOPE_OK)
        gpuscope_leave_unreturned(scope->tree.parent, gpuscope_take_unreturned(scope, false));
}

void gpuscope_leave_or_dispose(gpuscope_scope *scope, gpuscope_result result, bool as_oldest)
{
    const bool was_open = scope->slot->open != 0;
    close_scope(scope);
    if (result == END_LEFT) {
        /* The plugin that began it may be unloaded. */
        if (was_open) {
            const char *name = keep_site(scope->name);
            lock_scope(scope);
            scope->name = name;
            unlock_scope(scope);
        }
        gpuscope_leave_pending(scope, as_oldest);
        return;
    }
    void (*const after_root)(void) = scope->after_root;
    gpuscope_scope *counting = scope->pending.since != 0 ? gpuscope_forget_pending_scope(scope) : NULL;
    if (scope->uses.version > 0)
        gpuscope_drop_uses(scope);
    if (scope->pending.capturer)
        gpuscope_drop_queue(scope->pending.capturer);
    if (scope->meter)
        gpuscope_close_meter(scope);
    gpuscope_remove_scope(scope);
    if (counting)
        gpuscope_count_child_out(counting);
    if (after_root)
        after_root();
}

/* Whether a claimed pending scope can be completed. One that a capture holds up is kept instead. */
static bool is_ready(gpuscope_retirement *retirement, gpuscope_scope *scope)
{
    const gpuscope_pending *pending = &scope->pending;
    if (retirement->readiness == WAIT_UNLESS_GATED && pending->waits_again &&
        (pending->runs_clean_ups || retirement->floor > pending->since)) {
        turn_to_scope(retirement, scope);
        if (gpuscope_is_behind_gate(retirement, false))
            return false;
    }
    if (await_fences(retirement, scope, retirement->readiness) || retirement->must_not_hang)
        return true;
    if (retirement->readiness >= WAIT_BLOCK) {
        turn_to_scope(retirement, scope);
        keep(retirement, scope);
    }
    return false;
}

/* The next child to end: those that are pending, then the newest live one. Returns the parent itself if a
 * child is being ended further up this thread's stack. */
static gpuscope_scope *claim_child(const gpuscope_retirement *retirement, gpuscope_scope *parent)
{
    const bool is_async = retirement->patience == WAIT_POLL;
    for (unsigned rounds = 0; parent->tree.has_had_children; gpuscope_pause(&rounds)) {
        uintptr_t ender;
        gpuscope_scope *child = is_async ? NULL : gpuscope_claim_pending(parent, 0);
        if (child || (child = gpuscope_claim_newest(parent, &ender)))
            return child;
        if (ender == this_thread())
            return parent;
        if (ender == 0 && (is_async || gpuscope_ended_children(parent).pending_count == 0))
            break;
    }
    return NULL;
}

/* Gives up the claims on the scopes from `at` up to `top`. */
static void unclaim(gpuscope_scope *at, const gpuscope_scope *top)
{
    for (gpuscope_scope *parent; at != top; at = parent) {
        parent = at->tree.parent;
        if (at->pending.since != 0)
            gpuscope_leave_or_dispose(at, END_LEFT, true);
        else
            at->state = SCOPE_LIVE;
    }
}

/* For a child that is not ready. Its ancestors must still wait for what clean-ups have queued so far. */
static gpuscope_result put_back(const gpuscope_retirement *retirement, gpuscope_scope *child,
                                const gpuscope_scope *top)
{
    for (gpuscope_scope *at = child; at != top;) {
        at = at->tree.parent;
        if (is_fenced(at))
            at->pending.since = later_of(at->pending.since, retirement->floor);
    }
    unclaim(child, top);
    return END_LEFT;
}

static gpuscope_result end_under(gpuscope_retirement *retirement, gpuscope_scope *top, bool ends_top)
{
    for (gpuscope_scope *at = top;;) {
        gpuscope_result result = END_DONE;
        gpuscope_scope *next = claim_child(retirement, at);
        if (next == at) {
            unclaim(at, top);
            return END_REFUSED;
        }
        if (next && is_fenced(next) && !is_ready(retirement, next)) {
            if (!is_kept(next))
                return put_back(retirement, next, top);
            unclaim(next, at);
            continue;
        }
        retirement->ends_descendant = at != top;
        if (!next && (at != top || ends_top))
            next = finish(retirement, at, &result);
        if (!next && at == top)
            return result;
        if (!next) {
            next = at->tree.parent;
            gpuscope_leave_or_dispose(at, result, false);
        }
        at = next;
    }
}

gpuscope_result gpuscope_end_children(gpuscope_retirement *retirement, gpuscope_scope *top)
{
    return end_under(retirement, top, false);
}

gpuscope_result gpuscope_end_tree(gpuscope_retirement *retirement, gpuscope_scope *top)
{
    const bool can_end = !is_fenced(top) || is_ready(retirement, top);
    const gpuscope_result result = can_end ? end_under(retirement, top, true) : END_LEFT;
    retirement->call.arena = handle_in(top->slot);
    gpuscope_turn_to(retirement, NULL, NULL, 0);
    return result;
}
