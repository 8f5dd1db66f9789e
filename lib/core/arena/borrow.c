/* How a queue becomes a scope's own. */
#include "retire.h"

/* For scratch that is handed out already, so that taking a new block instead is not possible. */
static void order_behind(const gpuscope_call *call, gpuscope_queue *queue, gpuscope_known_queue *home)
{
    if (queue == &home->sync || !reaches(queue, home->sync.domain))
        return;
    const uint64_t time = gpuscope_facts_of_pool(&home->pool).lent_until;
    if (is_done(&home->sync, time) || gpuscope_capture_of(call, &home->sync) == CAPTURE_ACTIVE)
        return;
    /* A capturing stream cannot wait for an event from outside. */
    if (gpuscope_capture_of(call, queue) != CAPTURE_NONE)
        gpuscope_wait(call, &home->sync, time, WAIT_BLOCK);
    else
        gpuscope_follow(call, queue, &home->sync, time);
}

void gpuscope_order_behind(const gpuscope_call *call, const gpuscope_queue_set *queues,
                           gpuscope_known_queue *home)
{
    FOR_EACH_QUEUE (queue, queues, home->sync.domain)
        order_behind(call, queue, home);
}

/* A queue that is new to a scope may be used on the scratch that it has. One that it names may also be used
 * on that of its descendants on this thread. */
static void order_behind_scratch(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_queue *queue,
                                 bool is_named)
{
    gpuscope_queue_set homes = {0};
    gpuscope_gather_own(scope, is_named ? USE_SCRATCH : USE_SCRATCH | USE_TAKES, &homes);
    bool skipped = false;
    FOR_EACH_QUEUE (home, &homes, queue->domain) {
        if (home->last_thread == this_thread() || gpuscope_flags_in(scope, known_of(home)) & USE_TAKES)
            order_behind(call, queue, known_of(home));
        else
            skipped = skipped || !is_done(home, gpuscope_facts_of_pool(&known_of(home)->pool).lent_until);
    }
    gpuscope_clear_set(&homes);
    /* Another thread may have passed a home since a descendant on this one took from it. */
    for (gpuscope_scope *at = scope; skipped && (at = gpuscope_walk(scope, at, true));) {
        if (at->uses.passers & bit_of_thread(this_thread()))
            gpuscope_gather_own(at, USE_SCRATCH | USE_TAKES, &homes);
    }
    FOR_EACH_QUEUE (home, &homes, queue->domain) {
        if (home->last_thread != this_thread())
            order_behind(call, queue, known_of(home));
    }
    gpuscope_clear_set(&homes);
}

/* With `borrow`, a hold, the scope keeps the queue known by its oldest record, so while all others go.
 * `*borrow` becomes NULL if the hold was used. Until the queue is ordered, other threads order it too. */
static gpuscope_use *add_to(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *queue,
                            unsigned flags, gpuscope_record **borrow)
{
    gpuscope_lock_lanes(scope);
    gpuscope_use *use = gpuscope_enter_use(scope, queue, flags & USE_IMPLICIT);
    const unsigned before = use ? use->flags : 0;
    gpuscope_record *record = use && borrow && use->holds == 0 ? take_cell(&scope->spares) : NULL;
    if (record) {
        add_borrow(scope, use, record);
        *borrow = NULL;
    }
    const bool is_added = use && (!borrow || use->holds > 0);
    const bool names = flags & USE_NAMED && (!(before & USE_NAMED) || (before & ~flags & USE_IMPLICIT));
    const bool names_for_children = names && !(flags & USE_IMPLICIT) && scope->tree.has_had_children;
    const unsigned ordered = flags & USE_IMPLICIT ? 0 : USE_ORDERED;
    const bool orders = names_for_children || (ordered & ~before && scope->tree.marks & MARK_LENDS);
    if (is_added)
        gpuscope_enter_use(scope, queue, orders ? flags : flags | ordered);
    gpuscope_unlock_lanes(scope);
    if (!is_added)
        return NULL;
    mark(scope, (names ? MARK_NAMES : 0) | (flags & USE_TAKES ? MARK_LENDS | MARK_RELIES : 0));
    if (names_for_children)
        gpuscope_naming_version.time++;
    if (orders) {
        order_behind_scratch(call, scope, &queue->sync, names_for_children);
        gpuscope_lock_lanes(scope);
        gpuscope_enter_use(scope, queue, USE_ORDERED);
        gpuscope_unlock_lanes(scope);
    }
    return use;
}

/* Gives the use to the nearest ancestors, and to all that have scratch. */
static bool spread(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *queue,
                   unsigned flags)
{
    gpuscope_scope *at = scope->tree.parent;
    for (unsigned height = 1; at; height++) {
        if (!((flags | USE_ORDERED) & ~gpuscope_flags_in(at, queue)))
            break;
        if (!add_to(call, at, queue, flags, NULL))
            return false;
        if (height == NEAREST_ANCESTORS && at->tree.parent)
            gpuscope_deep_version.time++;
        at = height < NEAREST_ANCESTORS ? at->tree.parent : at->tree.lender;
    }
    return true;
}

static gpuscope_use *add_use(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *queue,
                             unsigned flags, gpuscope_record **borrow)
{
    /* The ancestors first, since a use that the scope has is trusted. */
    gpuscope_use *use =
        spread(call, scope, queue, flags & USE_SHARED) ? add_to(call, scope, queue, flags, borrow) : NULL;
    if (!use)
        gpuscope_out_of_memory(call);
    return use;
}

gpuscope_use *gpuscope_add_use(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *queue,
                               unsigned flags)
{
    return add_use(call, scope, queue, flags, NULL);
}

/* Returns whether a near ancestor has named the queue. If one knows it, `*held` gets a hold. */
static bool is_named_above(const gpuscope_scope *scope, gpuscope_queue_key key, gpuscope_record **held)
{
    gpuscope_scope *at = scope->tree.parent;
    bool is_named = false;
    for (int height = 0; at && !is_named && height <= NEAREST_ANCESTORS; at = at->tree.namer, height++) {
        gpuscope_lane *lane = gpuscope_lock_lane(at);
        gpuscope_use *use = find_use(at, key);
        if (use && !*held && try_hold(&use->queue->record))
            *held = &use->queue->record;
        is_named =
            use && *held == &use->queue->record && (use->flags & (USE_NAMED | USE_IMPLICIT)) == USE_NAMED;
        unlock(&lane->lock);
    }
    return is_named;
}

void gpuscope_name_queue(const gpuscope_call *call, gpuscope_scope *scope, gpuscope_known_queue *queue,
                         bool is_passed)
{
    const bool is_named = is_named_above(scope, queue->sync.key, &(gpuscope_record *){&queue->record});
    gpuscope_use *use = add_use(call, scope, queue, is_named ? USE_OWNED : USE_OWNED | USE_NAMED, NULL);
    lock_scope(scope);
    if (use)
        use->holds++;
    else
        scope->uses.is_partial = true;
    unlock_scope(scope);
    if (is_passed)
        note_passed(scope, &queue->sync);
}

gpuscope_use *gpuscope_borrow_use(const gpuscope_call *call, gpuscope_scope *scope,
                                  const gpuscope_backend *backend, gpuscope_queue_key key, unsigned flags)
{
    const unsigned wanted = flags & USE_IMPLICIT ? 0 : flags | USE_ORDERED;
    lock_scope(scope);
    gpuscope_use *use = find_use(scope, key);
    const bool is_complete =
        use && use->holds > 0 && (use->flags & wanted) == wanted && !(use->flags & ~flags & USE_IMPLICIT);
    unlock_scope(scope);
    if (!is_complete) {
        gpuscope_record *held = NULL;
        const bool is_named = is_named_above(scope, key, &held);
        if (!held && !(held = gpuscope_hold(backend, KIND_QUEUE, key.handle, key.tag)) &&
            !(held = backend->meet_queue(call, key)))
            return NULL;
        use = add_use(call, scope, (gpuscope_known_queue *)held, is_named ? flags : flags | USE_NAMED, &held);
        gpuscope_let_go(call, held);
    }
    if (use && !(flags & USE_IMPLICIT))
        note_passed(scope, &use->queue->sync);
    return use;
}
