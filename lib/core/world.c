/* The state that all arenas share comes with the first root and goes with the last. */
#include "core.h"

#include <stdlib.h>
#include <string.h>

#define EMPTY(list) .list = {&world.list, &world.list}

gpuscope_world world = {
    .generation = 1, .lock = MUTEX_INITIALIZER, EMPTY(roots), EMPTY(pending), EMPTY(queues), EMPTY(devices)};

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
    list_init(&world.roots);
    list_init(&world.pending);
    list_init(&world.queues);
    close_world(true);
}

static bool open_world(void)
{
    static bool watches_forks;
    if (!watches_forks && !gpuscope_on_fork(forget_parent_process))
        return false;
    watches_forks = true;

    const char *no_pool = getenv("GPUSCOPE_NO_POOL");
    world.pooling = !no_pool || !*no_pool || strcmp(no_pool, "0") == 0;
    /* The trace file is the parent process's. */
    const char *trace = getenv("GPUSCOPE_TRACE");
    if (trace && *trace && world.generation == 1)
        gpuscope_open_trace(trace);
    return true;
}

bool gpuscope_add_root(gpuscope_arena *root)
{
    mutex_lock(&world.lock);
    const bool open = !list_empty(&world.roots) || open_world();
    if (open)
        list_add_newest(&world.roots, &root->sibling);
    mutex_unlock(&world.lock);
    return open;
}

void gpuscope_remove_root(gpuscope_arena *root)
{
    list_remove(&root->sibling);
    if (list_empty(&world.roots))
        close_world(false);
}
