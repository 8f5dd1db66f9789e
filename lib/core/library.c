/* The state that all arenas share comes with the first root and goes with the last. */
#include "core.h"

#include <stdlib.h>
#include <string.h>

#define EMPTY(list) .list = {&world.list, &world.list}

gpuscope_world world = {.generation = 1,
                        EMPTY(roots),
                        EMPTY(pending),
                        EMPTY(queues),
                        EMPTY(devices),
                        EMPTY(choices),
                        EMPTY(capturable)};

static gpuscope_mutex loading;

const char *gpuscope_load_once(gpuscope_loader *loader)
{
    if (loader->loaded)
        return NULL;
    mutex_lock(&loading);
    const char *missing = loader->loaded ? NULL : loader->load();
    loader->loaded = !missing;
    mutex_unlock(&loading);
    return missing;
}

static void close_world(bool forked)
{
    gpuscope_close_index(forked);
    gpuscope_close_cells(forked);
    gpuscope_close_devices(forked);
    gpuscope_close_trace(forked);
}

/* Drivers do not survive a fork, so the child disowns all that it inherited, without touching it. */
static void forget_parent_process(void)
{
    world.generation++;
    world.first_count = 0;
    mutex_init(&world.lock);
    mutex_init(&loading);
    list_init(&world.roots);
    list_init(&world.pending);
    list_init(&world.queues);
    list_init(&world.choices);
    list_init(&world.capturable);
    close_world(true);
}

static void open_world(void)
{

    const char *no_pool = getenv("GPUSCOPE_NO_POOL");
    world.pooling = !no_pool || !*no_pool || strcmp(no_pool, "0") == 0;
    /* The trace file is the parent process's. */
    const char *trace = getenv("GPUSCOPE_TRACE");
    if (trace && *trace && world.generation == 1)
        gpuscope_open_trace(trace);
}

bool gpuscope_add_root(gpuscope_arena *root)
{
    /* Before any lock is taken. If two threads both get here, the hook runs twice, which does no harm. */
    static atomic_bool watches_forks;
    if (!watches_forks && !gpuscope_on_fork(forget_parent_process))
        return false;
    watches_forks = true;
    mutex_lock(&world.lock);
    if (list_empty(&world.roots))
        open_world();
    list_add_newest(&world.roots, &root->sibling);
    mutex_unlock(&world.lock);
    return true;
}

void gpuscope_remove_root(gpuscope_arena *root)
{
    list_remove(&root->sibling);
    if (list_empty(&world.roots))
        close_world(false);
}
