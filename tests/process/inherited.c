#include "inherited.h"

#include "child.h"
#include "runtime.h"
#include "tripwire.h"
#include "workload.h"

#include <string.h>

estate build_estate(void)
{
    estate built = {.root = arena_begin(NULL)};
    built.queue = open_queue(built.root);
    REQUIRE(run_workload(built.root, built.queue, 100));
    built.child = arena_begin(built.root);
    built.block = plain_block(built.child, built.queue);
    fill(built.child, built.queue, built.block);
    arena_defer(built.child, guarded_clean_up, NULL);
    arena_defer_nowait(built.root, guarded_clean_up, NULL);
    REQUIRE(built.block && tripwire_is_connected());
    return built;
}

static void try_core_calls(gpuscope_arena *arena, gpuscope_arena *other, void *block)
{
    arena_set_handler(arena, NULL, NULL);
    arena_set_flags(arena, GPUSCOPE_WAIT_FOR_BUFFERS);
    arena_set_pending_limit(arena, 0);
    arena_clear_error(arena);
    arena_trim(arena);
    REQUIRE(arena_status(arena) == GPUSCOPE_INVALID);
    REQUIRE(arena_native_error(arena) == 0);
    REQUIRE(strstr(arena_message(arena), "fork"));
    REQUIRE(arena_fail(arena, "%s", "ignored") == GPUSCOPE_INVALID);
    REQUIRE(arena_set_budget(arena, 1) == GPUSCOPE_INVALID);
    REQUIRE(arena_defer(arena, guarded_clean_up, &block) == GPUSCOPE_INVALID);
    REQUIRE(arena_defer_nowait(arena, guarded_clean_up, &block) == GPUSCOPE_INVALID);
    REQUIRE(arena_label(arena, block, "label") == GPUSCOPE_INVALID);
    REQUIRE(arena_move(arena, other, block) == GPUSCOPE_INVALID);
    REQUIRE(arena_move_all(arena, other) == GPUSCOPE_INVALID);
    REQUIRE(arena_release(arena, block) == GPUSCOPE_INVALID);
    REQUIRE(arena_detach(arena, block) == GPUSCOPE_INVALID);
    REQUIRE(arena_report(arena, stderr, GPUSCOPE_JSON) == GPUSCOPE_INVALID);
    REQUIRE(arena_counters(arena, &(gpuscope_device_counters){0}, 1) == 0);
    REQUIRE(arena_collect(arena) == GPUSCOPE_INVALID);
    REQUIRE(arena_reset(arena) == GPUSCOPE_INVALID);
}

void try_every_call(const estate *inherited)
{
    gpuscope_arena *const arenas[] = {inherited->child, inherited->root};
    for (size_t i = 0; i < 2; i++) {
        try_core_calls(arenas[i], arenas[1 - i], inherited->block);
        try_every_runtime_call(arenas[i], inherited->queue, inherited->block);
        ARENA_SCOPE(scope, arenas[i]);
        try_every_runtime_call(scope, inherited->queue, inherited->block);
        REQUIRE(arena_end(arena_begin(scope)) == GPUSCOPE_INVALID);
    }
    REQUIRE(arena_end_async(inherited->child) == GPUSCOPE_INVALID);
    REQUIRE(arena_end(inherited->root) == GPUSCOPE_INVALID);
}
