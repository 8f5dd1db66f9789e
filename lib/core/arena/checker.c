/* Tells gpuscope-check what is scratch, and answers whether a queue may use it. The pools are off under the
 * checker, so none of this is on their paths. */
#include "acquire.h"

const gpuscope_checker *gpuscope_find_checker(void)
{
    gpuscope_checker_source *source =
        (gpuscope_checker_source *)gpuscope_find_symbol(GPUSCOPE_EXPAND_(CHECKER_SOURCE));
    return source ? source() : NULL;
}

static bool has_queue(const gpuscope_queue_set *set, gpuscope_queue_key key)
{
    bool has = set->is_all;
    for (size_t i = 0; i < set->count; i++)
        has = has || has_key(member_of(set, i), key);
    return has;
}

static bool covers(gpuscope_scope *scope, gpuscope_queue_key key, bool is_confined)
{
    gpuscope_pull_uses(scope);
    lock_scope(scope);
    const gpuscope_use *use = find_use(scope, key);
    const bool is_own = scope->uses.is_partial || (use && !(use->flags & USE_UNPASSED));
    unlock_scope(scope);
    if (is_own || is_confined)
        return is_own;
    gpuscope_queue_set around = {0};
    gpuscope_gather_around(scope, AROUND_SCRATCH, &around);
    const bool is_around = has_queue(&around, key);
    gpuscope_clear_set(&around);
    return is_around;
}

/* Under the checker a record leaves its scope only while the records are locked, so the scope stays. */
static gpuscope_standing standing_on(const gpuscope_scratch_facts *facts, void *queue)
{
    const gpuscope_backend *backend = facts->backend;
    gpuscope_standing standing = SCRATCH_COVERED;
    lock_records();
    gpuscope_record *record = gpuscope_index_find(backend, facts->block, 0);
    gpuscope_scope *scope = record ? record->owner : NULL;
    /* It may be kept for a view, and clean-ups and unmaps may be using it. */
    if (scope && !(record->flags & RECORD_KEPT)) {
        const gpuscope_queue_key key = backend->key_of
                                           ? backend->key_of(known_domain_of(record)->state, queue)
                                           : (gpuscope_queue_key){queue, 0};
        if (scope->state == SCOPE_PENDING && is_fenced(scope) && record->users == 1 &&
            !scope->pending.runs_clean_ups)
            standing = SCRATCH_RETURNED;
        else if (scope->state == SCOPE_LIVE && !covers(scope, key, facts->is_confined))
            standing = SCRATCH_UNCOVERED;
    }
    gpuscope_unlock_records();
    return standing;
}

void gpuscope_tell_checker(gpuscope_scope *scope, const gpuscope_known_queue *home, void *block, size_t size)
{
    gpuscope_the_checker->scratch_taken(
        &(gpuscope_scratch_facts){block, size, home->sync.key.handle, standing_on, home->sync.domain->backend,
                                  gpuscope_settings_of(scope).flags & GPUSCOPE_CONFINE_SCRATCH});
}
