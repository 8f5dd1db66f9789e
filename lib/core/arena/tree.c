/* The tree of arenas, and what children inherit. */
#include "core.h"

#include <stdlib.h>

enum {
    DEFAULT_PENDING_LIMIT = 128 << 20
};

/* Shared by all callers, and never written. */
static gpuscope_arena out_of_memory = {.status = GPUSCOPE_OUT_OF_MEMORY, .device = -1};

/* The parent is locked. */
static void derive(gpuscope_arena *arena, gpuscope_arena *parent)
{
    atomic_store_explicit(&arena->root, parent ? parent->root : arena, memory_order_release);
    atomic_store_explicit(&arena->above,
                          !parent                       ? NULL
                          : list_empty(&parent->direct) ? parent->above
                                                        : parent,
                          memory_order_release);
    atomic_store_explicit(&arena->device,
                          parent && arena->own_device < 0 ? parent->device : arena->own_device,
                          memory_order_release);
}

gpuscope_arena *gpuscope_new_arena(const char *site, gpuscope_arena *parent, bool is_fragment)
{
    gpuscope_arena *arena = malloc(sizeof *arena);
    if (!arena)
        return NULL;
    *arena = (gpuscope_arena){
        .generation = world.generation,
        .state = is_fragment ? ARENA_ENDING : ARENA_LIVE,
        .ender = is_fragment ? this_thread() : 0,
        .is_fragment = is_fragment,
        .parent = parent,
        .holders = 1,
        .own_device = -1,
        .settings = {.handler = gpuscope_print_failure, .pending_limit = DEFAULT_PENDING_LIMIT},
        .site = site,
    };
    gpuscope_list *const lists[] = {&arena->records, &arena->spare_cells, &arena->uses,    &arena->direct,
                                    &arena->guests,  &arena->children,    &arena->pending, &arena->kept};
    for (size_t i = 0; i < sizeof lists / sizeof(gpuscope_list *); i++)
        list_init(lists[i]);

    if (!parent) {
        derive(arena, NULL);
        if (gpuscope_add_root(arena))
            return arena;
        free(arena);
        return NULL;
    }
    mutex_lock(&parent->lock);
    derive(arena, parent);
    atomic_store_explicit(&arena->meter, parent->meter, memory_order_relaxed);
    arena->settings = parent->settings;
    /* The cells go back at the end, so a warm scope allocates nothing but itself. */
    if (!is_fragment)
        gpuscope_pass_spare_cells(parent, arena);
    list_add_newest(&parent->children, &arena->sibling);
    mutex_unlock(&parent->lock);
    return arena;
}

static gpuscope_arena *begin(const char *site, gpuscope_arena *parent, const char *name)
{
    const gpuscope_call call = {site, name ? "ARENA_SCOPE" : "arena_begin", parent, NULL};
    if (parent && !is_real(parent))
        return parent;
    const bool is_stray = parent && parent->closed;
    gpuscope_arena *arena = gpuscope_new_arena(site, is_stray ? NULL : parent, false);
    if (!arena) {
        gpuscope_orphan_failure(&call);
        return &out_of_memory;
    }
    if (name) {
        arena->name = name;

        atomic_store_explicit(&arena->holders, 2, memory_order_relaxed);
    }
    if (world.tracing)
        gpuscope_trace_begin(arena);
    if (is_stray)
        gpuscope_raise(&(gpuscope_call){site, call.name, arena, NULL}, GPUSCOPE_INVALID, 0,
                       "the parent has ended");
    return arena;
}

gpuscope_arena *gpuscope_begin(const char *site, gpuscope_arena *parent)
{
    return begin(site, parent, NULL);
}

gpuscope_arena *gpuscope_scope_begin_(const char *site, gpuscope_arena *parent, const char *name)
{
    return begin(site, parent, name);
}

void gpuscope_drop_arena(gpuscope_arena *arena)
{
    if (arena->holders > 1 && --arena->holders > 0)
        return;
    free(arena->message);
    free(arena->label);
    free(arena);
}

/* Pins the child after `after` in the parent's list, and unpins `done`. */
static gpuscope_arena *pin_next(gpuscope_arena *parent, gpuscope_arena *done)
{
    mutex_lock(&parent->lock);
    gpuscope_list *next = done ? done->sibling.next : parent->children.next;
    gpuscope_arena *child = next == &parent->children ? NULL : CONTAINER_OF(next, gpuscope_arena, sibling);
    if (child)
        child->pins++;
    if (done)
        done->pins--;
    mutex_unlock(&parent->lock);
    return child;
}

gpuscope_arena *gpuscope_walk_counting(gpuscope_arena *top, gpuscope_arena *at, bool descend, size_t *left)
{
    gpuscope_arena *next = descend ? pin_next(at, NULL) : NULL;
    while (!next && at != top) {
        gpuscope_arena *parent = at->parent;
        next = pin_next(parent, at);
        at = parent;
        ++*left;
    }
    return next;
}

gpuscope_arena *gpuscope_walk(gpuscope_arena *top, gpuscope_arena *at, bool descend)
{
    return gpuscope_walk_counting(top, at, descend, &(size_t){0});
}

bool gpuscope_has_children(gpuscope_arena *arena)
{
    mutex_lock(&arena->lock);
    const bool has = !list_empty(&arena->children);
    mutex_unlock(&arena->lock);
    return has;
}

void gpuscope_lock_parent(gpuscope_arena *child)
{
    mutex_lock(&child->parent->lock);
    for (unsigned rounds = 0; child->pins > 0;) {
        mutex_unlock(&child->parent->lock);
        gpuscope_pause(&rounds);
        mutex_lock(&child->parent->lock);
    }
}

static void derive_again(gpuscope_arena *arena)
{
    gpuscope_arena *parent = arena->parent;
    if (parent)
        mutex_lock(&parent->lock);
    mutex_lock(&arena->lock);
    derive(arena, parent);
    mutex_unlock(&arena->lock);
    if (parent)
        mutex_unlock(&parent->lock);
}

void gpuscope_refresh(gpuscope_arena *top)
{
    for (gpuscope_arena *at = top; at; at = gpuscope_walk(top, at, true))
        derive_again(at);
}

void gpuscope_choose_device(gpuscope_arena *arena, int device)
{
    mutex_lock(&arena->lock);
    arena->own_device = device;
    mutex_unlock(&arena->lock);
    gpuscope_refresh(arena);
}

int gpuscope_chosen_device(const gpuscope_arena *arena)
{
    return is_real(arena) ? arena->device : -1;
}

void gpuscope_make_root(gpuscope_arena *arena)
{
    gpuscope_arena *parent = arena->parent;
    for (gpuscope_arena *at = arena; at; at = gpuscope_walk(arena, at, true)) {
        gpuscope_refund(at, at->bytes);
        at->meter = NULL;
    }
    gpuscope_lock_parent(arena);
    list_remove(&arena->sibling);
    arena->parent = NULL;
    mutex_unlock(&parent->lock);
    gpuscope_add_root(arena);
    gpuscope_refresh(arena);
}

bool gpuscope_foster(gpuscope_arena *root, gpuscope_queue *queue, bool look_only)
{
    bool found = false;
    mutex_lock(&world.lock);
    for (gpuscope_list *at = world.roots.next; !found && at != &world.roots; at = at->next) {
        gpuscope_arena *other = CONTAINER_OF(at, gpuscope_arena, sibling);
        mutex_lock(&other->lock);
        found = other->state == ARENA_LIVE && gpuscope_find_use(other, queue);
        if (found && !look_only) {
            list_remove(&root->sibling);
            list_add_oldest(&other->children, &root->sibling);
            root->parent = other;
        }
        mutex_unlock(&other->lock);
    }
    mutex_unlock(&world.lock);
    if (found && !look_only)
        gpuscope_refresh(root);
    return found;
}

#define SET(arena, assignments)                                                                              \
    do {                                                                                                     \
        if (is_real(arena)) {                                                                                \
            mutex_lock(&(arena)->lock);                                                                      \
            assignments;                                                                                     \
            mutex_unlock(&(arena)->lock);                                                                    \
        }                                                                                                    \
    } while (0)

void gpuscope_set_handler(gpuscope_arena *arena, gpuscope_handler *handler, void *data)
{
    SET(arena, (arena->settings.handler = handler, arena->settings.handler_data = data));
}

void gpuscope_set_flags(gpuscope_arena *arena, unsigned flags)
{
    SET(arena, arena->settings.flags = flags);
}

void gpuscope_set_pending_limit(gpuscope_arena *arena, size_t bytes)
{
    SET(arena, arena->settings.pending_limit = bytes);
}

gpuscope_settings gpuscope_settings_of(gpuscope_arena *arena)
{
    mutex_lock(&arena->lock);
    const gpuscope_settings settings = arena->settings;
    mutex_unlock(&arena->lock);
    return settings;
}
