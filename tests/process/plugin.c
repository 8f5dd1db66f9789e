#include "plugin.h"

#include "runtime.h"
#include "workload.h"

static bool use(void *queue)
{
    static unsigned uses;
    gpuscope_arena *root = arena_begin(NULL);
    const bool fine = run_workload(root, queue, 300);
    return arena_end(root) == GPUSCOPE_USER_ERROR && fine && ++uses == 1;
}

const plugin_interface plugin = {open_foreign_queue, close_foreign_queue, use};
