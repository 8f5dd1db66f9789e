/* A scope's uses, and the sets of queues that are gathered from them.
 *
 * A new use goes to the nearest few ancestors at once, and to the others when the scopes between end, or when
 * one of them pulls it up. Copying it into every ancestor would make deep nesting quadratic. */
#include "use.h"

#include <stdlib.h>
#include <string.h>

enum {
    NEARBY_NAMERS = 16,
    LEAST_TO_PRUNE = 16,
    USE_EXISTS = 1 << 8
};

_Static_assert(sizeof(gpuscope_use) <= CELL_SIZE, "a use fits in a cell");

gpuscope_clock gpuscope_naming_version = {1}, gpuscope_deep_version;
const gpuscope_queue_set gpuscope_every_queue = {.is_all = true};

static uint64_t hash_of(gpuscope_node *node)
{
    const gpuscope_queue_key key = USE_AT(node, node)->queue->sync.key;
    return hash_of_pair((uintptr_t)key.handle, key.tag);
}

static gpuscope_use *use_of(gpuscope_scope *scope, const gpuscope_known_queue *queue)
{
    FOR_EACH_IN_CHAIN (node, &scope->uses.table,
                       hash_of_pair((uintptr_t)queue->sync.key.handle, queue->sync.key.tag)) {
        if (USE_AT(node, node)->queue == queue)
            return USE_AT(node, node);
    }
    return NULL;
}

/* One that was lost stays, so that later waits for it fail. */
static bool is_over(const gpuscope_use *use)
{
    return use->queue->sync.is_gone && use->queue->sync.done == NEVER;
}

static void free_use(gpuscope_scope *scope, gpuscope_use *use)
{
    list_remove(&use->in_all);
    scope->uses.unpassed -= (use->flags & USE_UNPASSED) != 0;
    if (use->flags & USE_RELIED)
        use->queue->reliers--;
    gpuscope_drop_queue(&use->queue->sync);
    give_cell(&scope->spares, use);
}

static void prune(gpuscope_scope *scope)
{
    gpuscope_uses *uses = &scope->uses;
    for (gpuscope_list *at = uses->all.next, *next; at != &uses->all; at = next) {
        gpuscope_use *use = USE_AT(at, in_all);
        next = at->next;
        if (is_over(use)) {
            table_remove(&uses->table, &use->node, hash_of);
            list_remove(&use->in_named);
            free_use(scope, use);
        }
    }
    uses->count_to_prune = 2 * uses->table.count;
}

gpuscope_use *gpuscope_enter_use(gpuscope_scope *scope, gpuscope_known_queue *queue, unsigned flags)
{
    ASSERT_LOCKED(&scope->tree.lane.lock);
    gpuscope_uses *uses = &scope->uses;
    gpuscope_use *use = use_of(scope, queue);
    if (!use) {
        if (uses->table.count >= uses->count_to_prune + LEAST_TO_PRUNE)
            prune(scope);
        if (!(use = take_cell(&scope->spares)))
            return NULL;
        add_new_use(scope, use, queue, flags & USE_IMPLICIT ? USE_UNPASSED : 0);
        uses->unpassed += use->flags != 0;
        table_add(&uses->table, &use->node, hash_of);
    }
    if (use->flags & USE_UNPASSED && !(flags & USE_IMPLICIT)) {
        use->flags &= (uint8_t)~USE_UNPASSED;
        uses->unpassed--;
        uses->version++;
    }
    const unsigned added = flags & ~(unsigned)use->flags;
    if (added & USE_NAMED)
        list_add_newest(&uses->named, &use->in_named);
    if (added & USE_RELIED)
        queue->reliers++;
    if (added & USE_SCRATCH) {
        list_remove(&use->in_all);
        list_add_oldest(&uses->all, &use->in_all);
    }
    use->flags |= (uint8_t)(added & USE_NAMED ? flags : flags & ~(unsigned)USE_IMPLICIT);
    if ((flags & (USE_NAMED | USE_IMPLICIT)) == USE_NAMED)
        use->flags &= (uint8_t)~USE_IMPLICIT;
    return use;
}

unsigned gpuscope_flags_in(gpuscope_scope *scope, const gpuscope_known_queue *queue)
{
    gpuscope_lane *lane = gpuscope_lock_lane(scope);
    const gpuscope_use *use = use_of(scope, queue);
    const unsigned flags = use ? use->flags | USE_EXISTS : 0;
    unlock(&lane->lock);
    return flags;
}

/* The ancestor's lanes are locked, and then the scope. */
static void copy_uses(gpuscope_scope *scope, gpuscope_scope *ancestor, unsigned flags)
{
    ancestor->uses.is_partial |= scope->uses.is_partial;
    LIST_FOR_EACH (at, &scope->uses.all) {
        const gpuscope_use *use = USE_AT(at, in_all);
        if (!is_over(use) && !gpuscope_enter_use(ancestor, use->queue, (use->flags & USE_SHARED) | flags))
            ancestor->uses.is_partial = true;
    }
}

void gpuscope_merge_uses(gpuscope_scope *scope)
{
    gpuscope_scope *parent = scope->tree.parent;
    if (!parent)
        return;
    const unsigned relied = relies(parent) ? USE_RELIED : 0;
    gpuscope_lane *lane = gpuscope_lock_lane(parent);
    lock_scope(scope);
    bool has_all = !scope->uses.is_partial;
    for (gpuscope_list *at = scope->uses.all.next; has_all && at != &scope->uses.all; at = at->next) {
        const gpuscope_use *own = USE_AT(at, in_all), *above = use_of(parent, own->queue);
        has_all = above ? !(((own->flags & USE_SHARED) | relied) & ~(unsigned)above->flags) : is_over(own);
    }
    unlock_scope(scope);
    unlock(&lane->lock);
    if (has_all)
        return;
    gpuscope_lock_lanes(parent);
    lock_scope(scope);
    copy_uses(scope, parent, relied);
    unlock_scope(scope);
    gpuscope_unlock_lanes(parent);
}

void gpuscope_pull_uses(gpuscope_scope *top)
{
    const uint64_t version = gpuscope_deep_version.time;
    if (!top->tree.has_had_children || top->uses.pulled == version)
        return;
    for (gpuscope_scope *at = top; (at = gpuscope_walk(top, at, at == top || at->slot->open));) {
        gpuscope_lock_lanes(top);
        lock_scope(at);
        copy_uses(at, top, 0);
        unlock_scope(at);
        gpuscope_unlock_lanes(top);
    }
    top->uses.pulled = version;
}

void gpuscope_reset_uses(gpuscope_scope *scope)
{
    gpuscope_lock_lanes(scope);
    /* A clean-up may have given it more. */
    if (!list_empty(&scope->records)) {
        gpuscope_unlock_lanes(scope);
        return;
    }
    LIST_FOR_EACH (at, &scope->uses.all) {
        gpuscope_use *use = USE_AT(at, in_all);
        if (use->flags & USE_RELIED)
            use->queue->reliers--;
        use->flags &= (uint8_t) ~(USE_RELIED | USE_TAKES | USE_NAMED | USE_IMPLICIT);
        list_remove(&use->in_named);
    }
    if (scope->tree.has_had_children && scope->tree.marks & MARK_NAMES)
        gpuscope_naming_version.time++;
    scope->tree.marks = 0;
    scope->uses.took_settled = scope->failure.missed_a_try = false;
    scope->uses.version++;
    gpuscope_unlock_lanes(scope);
}

void gpuscope_drop_uses(gpuscope_scope *scope)
{
    lock_scope(scope);
    while (!list_empty(&scope->uses.all))
        free_use(scope, USE_AT(scope->uses.all.next, in_all));
    list_init(&scope->uses.named);
    gpuscope_table_clear(&scope->uses.table, NULL);
    unlock_scope(scope);
}

void gpuscope_add_to_set(gpuscope_queue_set *set, gpuscope_queue *queue)
{
    const size_t room = set->many ? set->room : sizeof set->few / sizeof(gpuscope_queue *);
    if (set->count == room && !set->is_all) {
        gpuscope_queue **many = realloc((void *)set->many, 4 * room * sizeof(gpuscope_queue *));
        set->is_all = !many;
        if (many && !set->many)
            memcpy((void *)many, (void *)set->few, sizeof set->few);
        set->many = many ? many : set->many;
        set->room = many ? 4 * room : set->room;
    }
    if (!set->is_all)
        (set->many ? set->many : set->few)[set->count++] = refer_to(queue);
}

void gpuscope_clear_set(gpuscope_queue_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        gpuscope_drop_queue(member_of(set, i));
    if (set->many)
        free((void *)set->many);
    set->many = NULL;
    set->count = 0;
    set->is_all = false;
}

void gpuscope_gather_own(gpuscope_scope *scope, unsigned flags, gpuscope_queue_set *set)
{
    size_t over = 0;
    /* The descendants of one that has ended have given it theirs. */
    if (!(flags & USE_SCRATCH) && scope->slot->open)
        gpuscope_pull_uses(scope);
    lock_scope(scope);
    LIST_FOR_EACH (at, &scope->uses.all) {
        gpuscope_use *use = USE_AT(at, in_all);
        if (flags & USE_SCRATCH && !(use->flags & USE_SCRATCH))
            break;
        if (is_over(use))
            over++;
        else if ((use->flags & flags) == flags)
            gpuscope_add_to_set(set, &use->queue->sync);
    }
    set->is_all |= scope->uses.is_partial && !flags;
    unlock_scope(scope);
    if (over > LEAST_TO_PRUNE + set->count && !flags) {
        gpuscope_lock_lanes(scope);
        prune(scope);
        gpuscope_unlock_lanes(scope);
    }
}

/* For a queue that an ancestor has named. */
static inline bool is_around(gpuscope_scope *scope, const gpuscope_use *use, gpuscope_around which)
{
    return !(which == AROUND_SCRATCH && use->flags & USE_IMPLICIT) &&
           (which == AROUND_ANY_THREAD || note_reach(scope, &use->queue->sync)) &&
           !use_of(scope, use->queue) && !is_over(use);
}

void gpuscope_gather_around(gpuscope_scope *scope, gpuscope_around which, gpuscope_queue_set *set)
{
    size_t left = which == AROUND_NEARBY ? NEARBY_NAMERS : SIZE_MAX;
    for (gpuscope_scope *namer = scope->tree.namer; namer && left-- > 0; namer = namer->tree.namer) {
        gpuscope_lane *lane = gpuscope_lock_lane(namer);
        lock_scope(scope);
        LIST_FOR_EACH (at, &namer->uses.named) {
            const gpuscope_use *use = USE_AT(at, in_named);
            if (is_around(scope, use, which))
                gpuscope_add_to_set(set, &use->queue->sync);
        }
        unlock_scope(scope);
        unlock(&lane->lock);
    }
}

bool gpuscope_has_queue_around(gpuscope_scope *scope, const gpuscope_known_queue *home)
{
    bool has = false;
    for (gpuscope_scope *namer = scope->tree.namer; namer && !has; namer = namer->tree.namer) {
        gpuscope_lane *lane = gpuscope_lock_lane(namer);
        for (gpuscope_list *at = namer->uses.named.next; !has && at != &namer->uses.named; at = at->next) {
            const gpuscope_use *use = USE_AT(at, in_named);
            if (use->queue == home || !reaches(&use->queue->sync, home->sync.domain))
                continue;
            lock_folded(scope);
            has = is_around(scope, use, AROUND_SCRATCH);
            unlock_scope(scope);
        }
        unlock(&lane->lock);
    }
    return has;
}
