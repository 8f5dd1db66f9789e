#include "workload.h"

#include "runtime.h"

static void do_nothing(void *data)
{
    (void)data;
}

static bool grow_index(gpuscope_arena *root, size_t records)
{
    static char handles[MOST_RECORDS];
    gpuscope_arena *from = arena_begin(root);
    for (size_t i = 0; i < records; i++)
        arena_defer_nowait(from, do_nothing, &handles[i]);
    arena_label(from, &handles[0], "moved");
    arena_move(from, root, &handles[0]);
    arena_label(from, &handles[1], "released");
    arena_release(from, &handles[1]);
    arena_label(from, &handles[2], "detached");
    arena_detach(from, &handles[2]);
    arena_move_all(from, root);
    return arena_end(from) == GPUSCOPE_OK;
}

static bool run_frames(gpuscope_arena *root, void *queue)
{
    bool fine = true;
    for (size_t i = 1; i <= 4; i++) {
        ARENA_SCOPE(frame, root);
        void *block = scratch_block(frame, queue, i * BLOCK_SIZE);
        arena_label(frame, block, "scratch");
        fill(frame, queue, block);
        fine &= arena_end(frame) == GPUSCOPE_OK;
    }
    return fine;
}

static bool leave_pending_end(gpuscope_arena *root, void *queue)
{
    gpuscope_arena *child = arena_begin(root);
    arena_label(child, NULL, "pending");
    fill(child, queue, plain_block(child, queue));
    fill(child, queue, scratch_block(child, queue, BLOCK_SIZE));
    arena_defer(child, do_nothing, child);
    return arena_end_async(child) == GPUSCOPE_OK;
}

static bool fail_in_three_ways(gpuscope_arena *root, void *queue)
{
    gpuscope_arena *child = arena_begin(root);
    arena_set_handler(child, NULL, NULL);
    arena_set_budget(child, 1);
    bool fine = !plain_block(child, queue) && arena_reset(child) == GPUSCOPE_OVER_BUDGET;
    fine &= arena_release(child, &fine) == GPUSCOPE_INVALID;
    arena_clear_error(child);
    /* The child stays alive, so this message goes up to the root. */
    return arena_fail(child, "%s", "planned") == GPUSCOPE_USER_ERROR && fine;
}

static bool write_reports(gpuscope_arena *root)
{
    FILE *sink = fopen("/dev/null", "w");
    if (!sink)
        return false;
    arena_report(root, sink, GPUSCOPE_TEXT);
    arena_report(root, sink, GPUSCOPE_JSON);
    return fclose(sink) == 0;
}

bool run_workload(gpuscope_arena *root, void *queue, size_t records)
{
    arena_label(root, NULL, "first name");
    arena_label(root, NULL, "root");
    fill(root, queue, scratch_block(root, queue, BLOCK_SIZE));
    bool fine = grow_index(root, records) && run_frames(root, queue);
    arena_trim(root);
    fine &= leave_pending_end(root, queue) && arena_collect(root) == GPUSCOPE_OK && run_frames(root, queue);

    gpuscope_arena *live = arena_begin(root);
    acquire_many_kinds(live, queue);
    fine &= arena_status(live) == GPUSCOPE_OK;
    fine &= leave_pending_end(root, queue) && fail_in_three_ways(root, queue) && write_reports(root);
    return fine && arena_status(root) == GPUSCOPE_OK;
}
