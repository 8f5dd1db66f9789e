/* What gpuscope calls, to tell the checker of its scratch. */
#include "engine/scratch.h"
#include "engine/state.h"
#include "export.h"
#include "hip/details.h"
#include "hip/fill.h"
#include "opencl/fill.h"

static void scratch_taken(const gpuscope_scratch_facts *facts)
{
    state_lock();
    object *block = scratch_mark(facts);
    const object_kind kind = block ? block->kind : KIND_NONE;
    const bool is_hips = is_hip_block(kind);
    const int ordinal = is_hips ? details_of(block->context)->ordinal : 0;
    state_unlock();
    driver_depth++;
    if (is_hips)
        hip_fill(facts, kind, ordinal);
#ifdef CHECK_OPENCL
    else if (block)
        opencl_fill(facts, kind);
#endif
    driver_depth--;
}

static void memory_leaves(const void *handle, const char *call_name, bool is_detached)
{
    visit current = {.origin = ORIGIN(call_name)};
    state_lock();
    object *block = scratch_find(handle);
    if (block && is_detached)
        scratch_unmark(block);
    else if (block && block->scratch)
        scratch_end(block, visit_site(&current));
    state_unlock();
}

EXPORTED gpuscope_checker_source gpuscope_check_hooks;

const gpuscope_checker *gpuscope_check_hooks(void)
{
    static const gpuscope_checker hooks = {scratch_taken, memory_leaves};
    return &hooks;
}
