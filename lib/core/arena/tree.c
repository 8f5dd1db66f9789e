/* The tree of scopes, and what children inherit. */
#include "scope.h"

#include <stdlib.h>
#include <string.h>

enum {
    LANE_COUNT = 32,
    DEEPEST_SPARE = 8
};

/* A parent gets these when a second thread begins a child. */
struct gpuscope_lanes {
    struct {
        _Alignas(128) gpuscope_lane lane;
    } of[LANE_COUNT];
};

#define SCOPE_AT(at) CONTAINER_OF(at, gpuscope_scope, tree.sibling)

/* The scope's own lane comes first. NULL past the last. */
static gpuscope_lane *next_lane(gpuscope_scope *scope, gpuscope_lane *lane)
{
    gpuscope_lanes *lanes = scope->tree.lanes;
    if (!lanes || lane == &lanes->of[LANE_COUNT - 1].lane)
        return NULL;
    return lane == &scope->tree.lane ? &lanes->of[0].lane
                                     : (gpuscope_lane *)(void *)((char *)lane + sizeof *lanes->of);
}

#define FOR_EACH_LANE(lane, scope)                                                                           \
    for (gpuscope_lane * (lane) = &(scope)->tree.lane; (lane); (lane) = next_lane(scope, lane))

static gpuscope_lane *lane_of_thread(gpuscope_lanes *lanes)
{
    const uintptr_t thread = this_thread();
    const size_t first = thread;
    for (size_t i = 0; i < LANE_COUNT; i++) {
        gpuscope_lane *lane = &lanes->of[(first + i) % LANE_COUNT].lane;
        uintptr_t user = lane->thread;
        if (user == thread || (user == 0 && atomic_compare_exchange_strong(&lane->thread, &user, thread)))
            return lane;
    }
    return &lanes->of[first % LANE_COUNT].lane;
}

gpuscope_lane *gpuscope_lock_lane(gpuscope_scope *scope)
{
    gpuscope_lanes *lanes = scope->tree.lanes;
    gpuscope_lane *lane = lanes ? lane_of_thread(lanes) : &scope->tree.lane;
    lock(&lane->lock, RANK_TREE);
    return lane;
}

void gpuscope_lock_lanes(gpuscope_scope *scope)
{
    lock_scope(scope);
    for (gpuscope_lane *lane = &scope->tree.lane; (lane = next_lane(scope, lane));)
        lock(&lane->lock, RANK_TREE);
}

void gpuscope_unlock_lanes(gpuscope_scope *scope)
{
    for (gpuscope_lane *lane = &scope->tree.lane; (lane = next_lane(scope, lane));)
        unlock(&lane->lock);
    unlock_scope(scope);
}

/* The scope is locked. Without memory, its threads just share that lock. */
static void add_lanes(gpuscope_scope *scope)
{
    if (scope->slot->pool)
        gpuscope_unfold(scope);
    gpuscope_lanes *lanes = gpuscope_aligned_alloc(_Alignof(gpuscope_lanes), sizeof *lanes);
    if (!lanes)
        return;
    memset(lanes, 0, sizeof *lanes);
    for (size_t i = 0; i < LANE_COUNT; i++)
        list_init(&lanes->of[i].lane.children);
    scope->tree.lanes = lanes;
}

/* Returns whether anything changed. A lane of the parent is locked. */
static inline bool derive(gpuscope_branch *tree, gpuscope_scope *parent)
{
    const unsigned marks = parent->tree.marks;
    gpuscope_scope *namer = marks & MARK_NAMES ? parent : parent->tree.namer;
    gpuscope_scope *lender = marks & MARK_LENDS ? parent : parent->tree.lender;
    const int own = parent->tree.setting, setting = own >= 0 ? own : parent->tree.inherited_setting;
    const bool is_under_relier = relies(parent);
    const bool changed = tree->namer != namer || tree->lender != lender ||
                         tree->inherited_setting != setting || tree->is_under_relier != is_under_relier;
    PUBLISH(tree->namer, namer);
    PUBLISH(tree->lender, lender);
    PUBLISH(tree->inherited_setting, setting);
    PUBLISH(tree->is_under_relier, is_under_relier);
    return changed;
}

static gpuscope_scope *allocate_scope(void)
{
    gpuscope_scope *scope = malloc(sizeof *scope);
    if (scope && !(scope->slot = gpuscope_take_slot(scope))) {
        free(scope);
        return NULL;
    }
    if (scope) {
        scope->spares = (gpuscope_spares){0};
        scope->cells_to_unfold[0] = scope->cells_to_unfold[1] = NULL;
        scope->last_fold.home = NULL;
        scope->ended_blank = false;
        scope->tree.lane = (gpuscope_lane){0};
        scope->failure.message = scope->label = NULL;
    }
    return scope;
}

static void clear(gpuscope_scope *scope)
{
    gpuscope_scope *spare = scope->tree.lane.spare;
    if (scope->failure.message || scope->label) {
        free(scope->failure.message);
        free(scope->label);
    }
    /* The lock keeps its bias. */
    const size_t kept = offsetof(gpuscope_scope, tree.lane.thread);
    memset((char *)scope + kept, 0, sizeof *scope - kept);
    scope->tree.lane.spare = spare;

    atomic_init(&scope->tree.setting, -1);
    atomic_init(&scope->tree.inherited_setting, -1);
    list_init(&scope->tree.lane.children);
    list_init(&scope->records);
    list_init(&scope->uses.all);
    list_init(&scope->uses.named);
    list_init(&scope->pending.children);
    list_init(&scope->pending.kept_children);
}

static inline void renew(gpuscope_scope *scope, bool is_named)
{
    if (scope->ended_blank) {
        atomic_init(&scope->state, SCOPE_LIVE);
        atomic_init(&scope->tree.marks, 0);
        atomic_init(&scope->uses.passers, 0);
        atomic_init(&scope->tree.has_had_children, false);
        scope->has_objects = scope->ended_blank = false;
    } else {
        clear(scope);
    }
    atomic_init(&scope->tree.holders, is_named ? 2 : 1);
}

static void free_spares(gpuscope_scope *scope);

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_SPARE deep */
static void discard(gpuscope_scope *ended)
{
    /* These must go before the last root does, and its block may be left after that. */
    gpuscope_give_spares(&ended->spares);
    if (ended->last_fold.home)
        gpuscope_drop_queue(&ended->last_fold.home->sync);
    for (size_t i = 0; i < 2; i++) {
        if (ended->cells_to_unfold[i])
            gpuscope_give_cell(ended->cells_to_unfold[i]);
    }
    free_spares(ended);
    gpuscope_drop_scope(ended);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void free_spares(gpuscope_scope *scope)
{
    FOR_EACH_LANE (lane, scope) {
        if (lane->spare)
            discard(lane->spare);
        lane->spare = NULL;
    }
    gpuscope_aligned_free(scope->tree.lanes);
    PUBLISH(scope->tree.lanes, NULL);
}

gpuscope_scope *gpuscope_new_scope(gpuscope_scope *parent, const char *site, const char *name)
{
    const bool is_named = name != NULL;
    const uintptr_t thread = this_thread();
    if (parent && !parent->tree.has_had_children)
        parent->tree.has_had_children = true;
    gpuscope_lane *lane = parent ? gpuscope_lock_lane(parent) : NULL;
    gpuscope_scope *scope = lane && lane->spare && lane->spare->tree.holders == 1 ? lane->spare : NULL;
    if (scope)
        lane->spare = NULL;
    if (scope || (scope = allocate_scope())) {
        renew(scope, is_named);
        scope->site = site;
        scope->name = name;
        atomic_init(&scope->uses.thread, thread);
        scope->tree.root = parent ? parent->tree.root : scope;
        open_slot(scope->slot, is_named);
    }
    if (scope && lane) {
        scope->tree.parent = parent;
        scope->tree.home = lane;
        scope->tree.depth = parent->tree.depth + 1;
        scope->tree.begun = parent->tree.lanes ? gpuscope_nanoseconds() : 0;
        scope->settings = parent->settings;
        atomic_init(&scope->meter, parent->meter);
        derive(&scope->tree, parent);
        list_add_newest(&lane->children, &scope->tree.sibling);
        if (lane->thread == 0)
            PUBLISH(lane->thread, thread);
        else if (lane->thread != thread && !parent->tree.lanes)
            add_lanes(parent);
    }
    if (lane)
        unlock(&lane->lock);
    return scope;
}

void gpuscope_drop_scope(gpuscope_scope *scope)
{
    if (scope->tree.holders > 1 && --scope->tree.holders > 0)
        return;
    gpuscope_give_slot(scope->slot);
    free(scope->failure.message);
    free(scope->label);
    free(scope);
}

void gpuscope_remove_scope(gpuscope_scope *scope)
{
    ASSERT(scope->state == SCOPE_ENDING && list_empty(&scope->records) && list_empty(&scope->uses.all));
    gpuscope_lane *home = scope->tree.home;
    gpuscope_scope *surplus = scope;
    PUBLISH(scope->slot->completer, 0);
    if (home) {
        lock(&home->lock, RANK_TREE);
        for (unsigned rounds = 0; scope->tree.pins > 0; lock(&home->lock, RANK_TREE)) {
            unlock(&home->lock);
            gpuscope_pause(&rounds);
        }
        list_remove(&scope->tree.sibling);
        if (scope->tree.lanes)
            free_spares(scope);
        if (MOST_SPARE_CELLS > 0 && scope->tree.depth <= DEEPEST_SPARE) {
            surplus = home->spare;
            home->spare = scope;
        }
        PUBLISH(scope->state, SCOPE_ENDED);
        /* Under the lock, since the parent and its root may end as soon as that is free. */
        if (surplus)
            discard(surplus);
        unlock(&home->lock);
    } else {
        PUBLISH(scope->state, SCOPE_ENDED);
        discard(scope);
    }
}

/* Pins the child after `done`, or the first, and unpins `done`. */
static gpuscope_scope *pin_next(gpuscope_scope *parent, gpuscope_scope *done)
{
    gpuscope_scope *child = NULL;
    for (gpuscope_lane *lane = done ? done->tree.home : &parent->tree.lane; lane && !child;
         lane = next_lane(parent, lane)) {
        lock(&lane->lock, RANK_TREE);
        gpuscope_list *next = done ? done->tree.sibling.next : lane->children.next;
        child = next == &lane->children ? NULL : SCOPE_AT(next);
        if (child)
            child->tree.pins++;
        if (done)
            done->tree.pins--;
        done = NULL;
        unlock(&lane->lock);
    }
    return child;
}

gpuscope_scope *gpuscope_walk(gpuscope_scope *top, gpuscope_scope *at, bool descend)
{
    gpuscope_scope *next = descend && at->tree.has_had_children ? pin_next(at, NULL) : NULL;
    while (!next && at != top) {
        gpuscope_scope *parent = at->tree.parent;
        next = pin_next(parent, at);
        at = parent;
    }
    return next;
}

bool gpuscope_is_ending_under(gpuscope_scope *top, bool also_under_pending)
{
    bool is_ending = false;
    for (gpuscope_scope *at = top;
         (at = gpuscope_walk(top, at, also_under_pending || at->state != SCOPE_PENDING));)
        is_ending |= is_ending_here(at);
    return is_ending;
}

bool gpuscope_claim(gpuscope_scope *scope)
{
    lock_scope(scope);
    const bool is_live = scope->state == SCOPE_LIVE;
    if (is_live)
        set_ending(scope);
    unlock_scope(scope);
    return is_live;
}

gpuscope_scope *gpuscope_claim_newest(gpuscope_scope *parent, uintptr_t *ender)
{
    gpuscope_scope *newest = NULL;
    *ender = 0;
    gpuscope_lock_lanes(parent);
    FOR_EACH_LANE (lane, parent) {
        /* A child that is not live goes to the back, so that it is stepped over only once. */
        gpuscope_list *const head = &lane->children, *first_moved = NULL;
        while (!list_empty(head) && head->prev != first_moved && SCOPE_AT(head->prev)->state != SCOPE_LIVE) {
            gpuscope_scope *child = SCOPE_AT(head->prev);
            /* The state first: until a pending child is claimed, it names the thread that left it. */
            if (child->state == SCOPE_ENDING && *ender != this_thread())
                *ender = child->ender;
            first_moved = first_moved ? first_moved : head->prev;
            list_remove(&child->tree.sibling);
            list_add_oldest(head, &child->tree.sibling);
        }
        gpuscope_scope *last = list_empty(head) || head->prev == first_moved ? NULL : SCOPE_AT(head->prev);
        if (last && (!newest || last->tree.begun >= newest->tree.begun))
            newest = last;
    }
    if (newest && !gpuscope_claim(newest)) {
        *ender = newest->ender;
        newest = NULL;
    }
    gpuscope_unlock_lanes(parent);
    return newest;
}

void gpuscope_refresh(gpuscope_scope *top)
{
    bool changed = true;
    for (gpuscope_scope *at = top; (at = gpuscope_walk(top, at, changed));) {
        lock(&at->tree.home->lock, RANK_TREE);
        changed = derive(&at->tree, at->tree.parent);
        unlock(&at->tree.home->lock);
    }
}

gpuscope_settings gpuscope_settings_of(gpuscope_scope *scope)
{
    gpuscope_lane *lane = gpuscope_lock_lane(scope);
    const gpuscope_settings settings = scope->settings;
    unlock(&lane->lock);
    return settings;
}

#define SET(arena, assignments)                                                                              \
    do {                                                                                                     \
        gpuscope_scope *scope = find_scope(arena);                                                           \
        if (scope) {                                                                                         \
            gpuscope_lock_lanes(scope);                                                                      \
            assignments;                                                                                     \
            gpuscope_unlock_lanes(scope);                                                                    \
        }                                                                                                    \
    } while (0)

void gpuscope_set_handler(gpuscope_arena *arena, gpuscope_handler *handler, void *data)
{
    SET(arena, (scope->settings.handler = handler, scope->settings.handler_data = data));
}

void gpuscope_set_flags(gpuscope_arena *arena, unsigned flags)
{
    SET(arena, (scope->settings.flags = flags, scope->uses.version++));
}

void gpuscope_set_pending_limit(gpuscope_arena *arena, size_t bytes)
{
    SET(arena, scope->settings.pending_limit = bytes);
}
