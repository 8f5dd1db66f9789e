/* The lists of the scopes that have ended while their contents could not go. One lock covers them all. */
#include "end.h"

static gpuscope_lock ends_lock;
/* Those that are not kept, also while a thread is completing them. */
static gpuscope_list all_pending = EMPTY_LIST(all_pending);
static size_t pending_count;

#define SCOPE_AT(at, member) CONTAINER_OF(at, gpuscope_scope, pending.member)

static void unlist(gpuscope_scope *scope)
{
    if (!scope->pending.in_process.next)
        return;
    list_remove(&scope->pending.in_process);
    scope->pending.in_process.next = NULL;
    pending_count--;
}

void gpuscope_leave_pending(gpuscope_scope *scope, bool as_oldest)
{
    ASSERT(scope->state == SCOPE_ENDING && scope->pending.since != 0);
    gpuscope_pending *own = &scope->pending, *parents = &scope->tree.parent->pending;
    scope->slot->completer = 0;
    lock(&ends_lock, RANK_ENDS);
    (as_oldest ? list_add_oldest : list_add_newest)(
        is_kept(scope) ? &parents->kept_children : &parents->children, &own->in_parent);
    parents->weight_of_children += own->weight;
    if (is_kept(scope)) {
        parents->count_of_children -= own->in_process.next != NULL;
        unlist(scope);
    } else if (!own->in_process.next) {
        list_add_newest(&all_pending, &own->in_process);
        pending_count++;
        parents->count_of_children++;
    }
    scope->state = SCOPE_PENDING;
    unlock(&ends_lock);
}

gpuscope_scope *gpuscope_forget_pending_scope(gpuscope_scope *scope)
{
    lock(&ends_lock, RANK_ENDS);
    gpuscope_scope *parent = scope->pending.in_process.next ? scope->tree.parent : NULL;
    unlist(scope);
    unlock(&ends_lock);
    gpuscope_clear_set(&scope->pending.awaited);
    return parent;
}

void gpuscope_count_child_out(gpuscope_scope *parent)
{
    lock(&ends_lock, RANK_ENDS);
    parent->pending.count_of_children--;
    unlock(&ends_lock);
}

static gpuscope_scope *claim(gpuscope_scope *scope)
{
    ASSERT_LOCKED(&ends_lock);
    ASSERT(scope->state == SCOPE_PENDING);
    list_remove(&scope->pending.in_parent);
    scope->tree.parent->pending.weight_of_children -= scope->pending.weight;
    lock_scope(scope);
    scope->slot->completer = scope->ender = this_thread();
    scope->state = SCOPE_ENDING;
    unlock_scope(scope);
    return scope;
}

static gpuscope_scope *claim_oldest(gpuscope_scope *parent, const gpuscope_list *children,
                                    size_t least_weight)
{
    lock(&ends_lock, RANK_ENDS);
    const bool has_one = !list_empty(children) && parent->pending.weight_of_children >= least_weight;
    gpuscope_scope *oldest = has_one ? claim(SCOPE_AT(children->next, in_parent)) : NULL;
    unlock(&ends_lock);
    return oldest;
}

gpuscope_scope *gpuscope_claim_pending(gpuscope_scope *parent, size_t least_weight)
{
    return claim_oldest(parent, &parent->pending.children, least_weight);
}

gpuscope_scope *gpuscope_claim_kept(gpuscope_scope *parent)
{
    return claim_oldest(parent, &parent->pending.kept_children, 0);
}

gpuscope_children gpuscope_ended_children(gpuscope_scope *parent)
{
    const gpuscope_pending *pending = &parent->pending;
    if (!parent->tree.has_had_children)
        return (gpuscope_children){0};
    lock(&ends_lock, RANK_ENDS);
    const gpuscope_children children = {pending->weight_of_children, pending->count_of_children,
                                        !list_empty(&pending->kept_children)};
    unlock(&ends_lock);
    return children;
}

/* NULL is any device. The scope is pending. */
static size_t bytes_on(const gpuscope_device *device, const gpuscope_scope *scope)
{
    size_t bytes = 0;
    LIST_FOR_EACH (at, &scope->records) {
        const gpuscope_known_domain *domain = known_domain_of(RECORD_AT(at));
        bytes += !device || (domain && domain->device == device) ? bytes_of(RECORD_AT(at)) : 0;
    }
    return bytes;
}

gpuscope_scope *gpuscope_claim_holder(gpuscope_search *search)
{
    gpuscope_scope *found = NULL;
    lock(&ends_lock, RANK_ENDS);
    for (search->left = search->left < pending_count ? search->left : pending_count;
         !found && search->left > 0; search->left--) {
        gpuscope_scope *scope = SCOPE_AT(list_pop(&all_pending), in_process);
        list_add_newest(&all_pending, &scope->pending.in_process);
        if ((search->meter && !gpuscope_is_under(scope, search->meter)) ||
            (scope->tree.root != search->root && scope->pending.runs_clean_ups))
            continue;
        if (scope->state != SCOPE_PENDING)
            search->met_others |= scope->ender != this_thread();
        else if (bytes_on(search->device, scope) > 0)
            found = claim(scope);
    }
    unlock(&ends_lock);
    return found;
}

size_t gpuscope_pending_bytes_on(const gpuscope_device *device)
{
    size_t bytes = 0;
    lock(&ends_lock, RANK_ENDS);
    LIST_FOR_EACH (at, &all_pending)
        bytes +=
            SCOPE_AT(at, in_process)->state == SCOPE_PENDING ? bytes_on(device, SCOPE_AT(at, in_process)) : 0;
    unlock(&ends_lock);
    return bytes;
}

void gpuscope_forget_pending_scopes(void)
{
    break_lock(&ends_lock);
    list_init(&all_pending);
    pending_count = 0;
}
