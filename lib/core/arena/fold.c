/* Most scopes take scratch from the one queue around them, and nothing else. Such a scope stays *folded*: it
 * has no use and no borrow, since its parent has the queue and its blocks keep that known. Whoever locks it
 * for anything else unfolds it first, and closes its cursor, so no other code can tell. */
#include "use.h"

const gpuscope_kind gpuscope_borrow_kind = {.name = "borrow"};

void gpuscope_unfold(gpuscope_scope *scope)
{
    ASSERT_LOCKED(&scope->tree.lane.lock);
    gpuscope_pool *pool = scope->slot->pool;
    gpuscope_known_queue *queue = known_of(pool->home);
    PUBLISH(scope->slot->pool, NULL);
    close_cursor(pool);
    if (!scope->is_folded)
        return;
    PUBLISH(scope->is_folded, false);
    gpuscope_use *use = scope->cells_to_unfold[0];
    add_new_use(scope, use, queue, USE_SCRATCH | USE_ORDERED | USE_TAKES);
    scope->uses.table = (gpuscope_table){.only_chain = &use->node, .count = 1};
    use->ordered_until = NEVER;
    use->reviewed = scope->folded_on + scope->uses.version;
    hold_again(&queue->record);
    add_borrow(scope, use, scope->cells_to_unfold[1]);
    scope->cells_to_unfold[0] = scope->cells_to_unfold[1] = NULL;
}
