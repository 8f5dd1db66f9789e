/* Ends a tree of arenas, children first. It loops instead of recursing, so any depth is fine. */
#include "ending.h"

static bool claim(gpuscope_arena *arena, gpuscope_state from)
{
    if (!atomic_compare_exchange_strong(&arena->state, &from, ARENA_ENDING))
        return false;
    atomic_store_explicit(&arena->ender, this_thread(), memory_order_relaxed);
    return true;
}

static void unclaim(gpuscope_arena *arena, gpuscope_state to)
{
    arena->ender = 0;
    arena->state = to;
}

static gpuscope_arena *claim_pending_child(gpuscope_arena *parent)
{
    gpuscope_arena *child = gpuscope_claim_oldest(parent, &parent->pending, 0);
    return child ? child : gpuscope_claim_oldest(parent, &parent->kept, 0);
}

/* The next child to end: those that ended earlier, then the newest. Returns the parent itself if a child is
 * being ended further up this thread's stack. */
static gpuscope_arena *claim_child(gpuscope_arena *parent, uint64_t attempt)
{
    for (unsigned rounds = 0;; gpuscope_pause(&rounds)) {
        mutex_lock(&parent->lock);
        const bool has_pending = !list_empty(&parent->pending) || !list_empty(&parent->kept);
        gpuscope_arena *child = list_empty(&parent->children)
                                    ? NULL
                                    : CONTAINER_OF(parent->children.prev, gpuscope_arena, sibling);
        bool decided = false;
        if (!has_pending) {
            if (child && child->state == ARENA_NESTED && child->shelved_by == attempt)
                child = NULL;
            decided = !child || claim(child, ARENA_LIVE) || claim(child, ARENA_NESTED);
            if (!decided && child->ender == this_thread()) {
                child = parent;
                decided = true;
            }
        }
        mutex_unlock(&parent->lock);
        if (decided || (has_pending && (child = claim_pending_child(parent))))
            return child;
    }
}

static void close_arena(gpuscope_arena *arena)
{
    if (arena->trace_start)
        gpuscope_trace_end(arena);
    atomic_store_explicit(&arena->closed, true, memory_order_release);
}

static void dispose(gpuscope_arena *arena)
{
    gpuscope_arena *parent = arena->parent;
    close_arena(arena);
    gpuscope_drop_uses(arena);
    gpuscope_leave_untold(parent, gpuscope_take_untold(arena));
    if (parent) {
        gpuscope_lock_parent(arena);
        list_remove(&arena->sibling);
        gpuscope_pass_spare_cells(arena, parent);
        mutex_unlock(&parent->lock);
    } else {
        gpuscope_pass_spare_cells(arena, NULL);
        mutex_lock(&world.lock);
        gpuscope_remove_root(arena);
        mutex_unlock(&world.lock);
    }
    atomic_store_explicit(&arena->state, ARENA_ENDED, memory_order_release);
    gpuscope_drop_arena(arena);
}

/* Leaves a child that is not ready in its parent, behind those still to be tried. */
static void shelve(gpuscope_arena *arena, gpuscope_verdict verdict, uint64_t attempt)
{
    gpuscope_arena *parent = arena->parent;
    close_arena(arena);
    gpuscope_leave_untold(parent, gpuscope_take_untold(arena));
    parent->children_verdict = worse(parent->children_verdict, verdict);
    gpuscope_lock_parent(arena);
    list_remove(&arena->sibling);
    list_add_oldest(&parent->children, &arena->sibling);
    arena->shelved_by = attempt;
    unclaim(arena, ARENA_NESTED);
    mutex_unlock(&parent->lock);
}

/* False if the caller is a clean-up of an arena in this tree, which then stays live. */
static bool end_tree(gpuscope_ending *ending, gpuscope_arena *top, gpuscope_verdict *verdict)
{
    uint64_t attempt = 0;
    top->children_verdict = SETTLED;
    for (gpuscope_arena *at = top;;) {
        gpuscope_arena *child = claim_child(at, attempt);
        if (child == at) {
            for (; at != top; at = at->parent)
                unclaim(at, ARENA_LIVE);
            return false;
        }
        if (child) {
            at = child;
            at->children_verdict = SETTLED;
            continue;
        }
        if (at->trace_start && at->bytes > at->trace_bytes)
            at->trace_bytes = at->bytes;
        ending->call.arena = at;
        ending->ran_clean_up = false;
        *verdict = gpuscope_retire(ending, at->children_verdict);
        /* A clean-up may have begun children. */
        if (ending->ran_clean_up && *verdict == SETTLED && gpuscope_has_children(at))
            continue;
        if (at == top)
            return true;
        gpuscope_arena *parent = at->parent;
        if (*verdict == SETTLED)
            dispose(at);
        else
            shelve(at, *verdict, attempt ? attempt : (attempt = clock_tick()));
        at = parent;
    }
}

/* A root has no parent to leave its contents with. Returns true if another root took them. */
static bool escape_captures(gpuscope_ending *ending, gpuscope_arena *root, bool abandon)
{
    bool fostered = false;
    gpuscope_cursor all = gpuscope_queues_in(NULL);
    for (gpuscope_queue *queue; (queue = gpuscope_next_queue(&all));) {
        if (fostered || !gpuscope_is_capturing(&ending->call, queue))
            continue;
        if (!abandon)
            fostered = gpuscope_foster(root, queue, false);
        else if (!(queue->record.flags & RECORD_FOREIGN) && !gpuscope_foster(root, queue, true))
            backend_of(queue)->abandon_capture(&ending->call, queue); /* nobody is left to end it */
    }
    return fostered;
}

/* False if it was refused. Otherwise the arena is still claimed, and `*verdict` says whether it is empty. */
static bool attempt_end(const gpuscope_call *call, gpuscope_arena *top, gpuscope_patience patience,
                        bool ignore_gates, gpuscope_verdict *verdict)
{
    gpuscope_ending ending;
    for (int round = 0;; round++) {
        ending = (gpuscope_ending){.call = {call->site, call->name, top, NULL},
                                   .patience = top->parent ? patience : END_WAIT,
                                   .ignore_gates = ignore_gates || !top->parent,
                                   .hopeless = round == 2};
        ending.suspect = world.first_count > 0 && !top->closed && gpuscope_unblock(call, top);
        ending.began = clock_now();
        if (!end_tree(&ending, top, verdict))
            return false;
        if (*verdict == SETTLED || top->parent || escape_captures(&ending, top, round == 0))
            break;
    }
    top->needs_patience = ending.needs_patience;
    /* Each new guest is an occasion to see the old ones off, unless this end is such an occasion itself. */
    if (ending.left_guest && top->parent && !top->closed && !(top->is_fragment && patience == END_ASYNC))
        gpuscope_reap_guests(call, top->parent);
    return true;
}

typedef enum {
    TELL_CALLER,
    TELL_PARENTS_END,
    TELL_PARENT
} audience;

static gpuscope_status end(const gpuscope_call *call, gpuscope_arena *arena, gpuscope_patience patience,
                           audience told)
{
    gpuscope_verdict verdict;
    if (!attempt_end(call, arena, patience, false, &verdict)) {
        unclaim(arena, ARENA_LIVE);
        return gpuscope_raise(&(gpuscope_call){call->site, call->name, arena, NULL}, GPUSCOPE_INVALID, 0,
                              "a clean-up cannot end an ancestor of its own arena");
    }
    const gpuscope_status status = told == TELL_PARENTS_END ? GPUSCOPE_OK : gpuscope_take_untold(arena);
    if (told == TELL_PARENT)
        gpuscope_pass_failure(arena, status);
    if (verdict == SETTLED) {
        dispose(arena);
        return status;
    }
    if (!awaits_graph(arena))
        gpuscope_limit_pending(call, arena->parent, gpuscope_weigh(arena));
    close_arena(arena);
    gpuscope_pend(arena, false);
    return status;
}

static gpuscope_status end_live(const gpuscope_call *call, gpuscope_patience patience, audience told)
{
    gpuscope_arena *arena = call->arena;
    if (!arena)
        return GPUSCOPE_OK;
    if (!is_real(arena) || !claim(arena, ARENA_LIVE))
        return gpuscope_status_of(arena);
    return end(call, arena, patience, told);
}

gpuscope_status gpuscope_end(const char *site, gpuscope_arena *arena)
{
    return end_live(GPUSCOPE_CALL("arena_end"), END_WAIT, TELL_CALLER);
}

gpuscope_status gpuscope_end_async(const char *site, gpuscope_arena *arena)
{
    return end_live(GPUSCOPE_CALL("arena_end_async"), END_ASYNC, TELL_CALLER);
}

void gpuscope_scope_exit_(gpuscope_arena *const *variable)
{
    gpuscope_arena *arena = *variable;
    if (!is_real(arena))
        return;
    if (arena->state == ARENA_LIVE)
        end_live(&(gpuscope_call){arena->site, "ARENA_SCOPE", arena, NULL}, END_WAIT, TELL_PARENTS_END);
    gpuscope_drop_arena(arena);
}

gpuscope_status gpuscope_end_fragment(const gpuscope_call *call, gpuscope_arena *fragment,
                                      gpuscope_patience patience, bool sticks)
{
    return end(call, fragment, patience,
               sticks                  ? TELL_PARENT
               : patience == END_ASYNC ? TELL_PARENTS_END
                                       : TELL_CALLER);
}

bool gpuscope_complete(const gpuscope_call *call, gpuscope_arena *arena, gpuscope_patience patience,
                       bool ignore_gates, gpuscope_status *status)
{
    gpuscope_verdict verdict = LATER;
    attempt_end(call, arena, patience, ignore_gates, &verdict);
    if (*status == GPUSCOPE_OK)
        *status = arena->untold;
    if (verdict == SETTLED)
        dispose(arena);
    return verdict == SETTLED;
}
