/* Scratch is safe on the queues of its arena's ancestors, and holds none of them up. */
#include "device.h"

/* A scope whose only own queue is the fixture's, with a write to its block on `worker`. */
static void *use_block(gpuscope_arena *parent, const memory_type *type, void *worker, int value)
{
    ARENA_SCOPE(scope, parent);
    void *block = type->make(scope, queue, MiB);
    (value == 1 ? slow_write : quick_write)(worker, type, block, value);
    return block;
}

/* The next block keeps what `writer` puts there, whatever `earlier` still had to do. */
static void check_next_user(gpuscope_arena *parent, const memory_type *type, void *earlier, void *writer)
{
    ARENA_SCOPE(next, parent);
    void *block = type->make(next, queue, MiB);
    quick_write(writer, type, block, 2);
    finish(writer);
    finish(earlier);
    check_value(writer, type, block, 2);
}

TEST(scratch_is_safe_on_a_queue_that_an_ancestor_made_or_borrowed)
{
    void *foreign = raw_queue();
    FOR_EACH_TYPE (SCRATCH) {
        for (int way = 0; way < 4; way++) {
            gpuscope_arena *ancestor = arena_begin(app);
            gpuscope_arena *parent = way / 2 ? arena_begin(arena_begin(ancestor)) : ancestor;
            void *around = way % 2 ? foreign : new_queue(ancestor);
            borrow(ancestor, around);
            use_block(parent, type, around, 1);
            check_next_user(parent, type, around, queue);
            use_block(parent, type, queue, 1);
            check_next_user(parent, type, queue, around);
            CHECK_EQUAL(arena_end(ancestor), GPUSCOPE_OK);
            arena_trim(app);
        }
    }
    destroy_raw_queue(foreign);
}

TEST(a_block_that_went_back_busy_is_safe_on_the_queues_around_its_next_user)
{
    FOR_EACH_TYPE (SCRATCH) {
        gpuscope_arena *parent = arena_begin(app);
        void *around = new_queue(parent);
        use_block(app, type, queue, 1);
        check_next_user(parent, type, queue, around);
        arena_end(parent);
        arena_trim(app);
    }
}

TEST(scratch_is_safe_on_a_queue_that_an_ancestor_names_after_the_block_was_taken)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *parent = arena_begin(app), *scope = arena_begin(parent);
        use_block(parent, type, queue, 1);
        void *block = type->make(scope, queue, MiB), *late = new_queue(parent);
        quick_write(late, type, block, 3);
        finish(late);
        check_value(queue, type, block, 3);
        slow_write(late, type, block, 3);
        arena_end(scope);
        check_next_user(parent, type, late, queue);
        arena_end(parent);
        arena_trim(app);
    }
}

static void *begin_and_move(void *arenas)
{
    gpuscope_arena **pair = arenas;
    pair[1] = arena_begin(pair[1]);
    CHECK_EQUAL(arena_move_all(pair[0], pair[1]), GPUSCOPE_OK);
    return NULL;
}

TEST(scratch_that_another_thread_moves_is_safe_on_its_takers_queue_around_the_destination)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *other = quiet_root(), *scope = arena_begin(app);
        void *around = new_queue(other);
        use_block(app, type, queue, 1);
        void *block = type->make(scope, queue, MiB);
        on_new_thread(begin_and_move, (gpuscope_arena *[]){scope, other});
        quick_write(around, type, block, 3);
        finish(around);
        check_value(queue, type, block, 3);
        arena_end(other);
        arena_end(scope);
        arena_trim(app);
    }
}

TEST(a_long_loop_never_hands_out_a_block_that_a_surrounding_queue_still_uses)
{
    void *queues[] = {queue, new_queue(app), new_queue(app)};
    uint64_t seed = 3;
    arena_set_pending_limit(app, 8 * MiB);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        for (int round = 2; round < 200; round++) {
            use_block(app, type, queues[random_below(&seed, 3)], round);
            finish(queues[random_below(&seed, 3)]);
        }
        arena_trim(app);
    }
}

static void check_costs_nothing(gpuscope_arena *parent)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        void *block = use_block(parent, type, queue, 1);
        mark();
        for (int round = 0; round < 100; round++) {
            ARENA_SCOPE(scope, parent);
            CHECK(type->make(scope, queue, MiB) == block);
        }
        CHECK(calls_since_mark() == 0 && waits_since_mark() == 0);
    }
}

TEST(a_neighbours_queue_costs_scratch_nothing)
{
    gpuscope_arena *other = quiet_root();
    new_queue(other);
    new_queue(arena_begin(app));
    check_costs_nothing(app);
    arena_end(other);
}

TEST(confined_scratch_needs_no_driver_call_and_the_flag_is_inherited)
{
    new_queue(app);
    gpuscope_arena *confined = arena_begin(app);
    arena_set_flags(confined, GPUSCOPE_CONFINE_SCRATCH);
    check_costs_nothing(arena_begin(confined));
}

TEST(the_flag_does_not_confine_scratch_that_was_taken_before)
{
    void *around = new_queue(app);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *scope = arena_begin(app), *confined = arena_begin(app);
        slow_write(around, type, type->make(scope, queue, MiB), 1);
        arena_set_flags(scope, GPUSCOPE_CONFINE_SCRATCH);
        arena_end(scope);
        arena_set_flags(confined, GPUSCOPE_CONFINE_SCRATCH);
        check_next_user(confined, type, around, queue);
    }
}

TEST(a_stalled_surrounding_queue_holds_up_neither_the_host_nor_another_queue)
{
    NEEDS_HOLD();
    const memory_type *type = first_type(DEVICE_ONLY);
    void *around = new_queue(app);
    arena_set_pending_limit(app, 4 * KiB);
    hold(around);
    const work held = slow_work(around);
    mark();
    for (int round = 1; round <= 40; round++) {
        ARENA_SCOPE(frame, app);
        quick_write(queue, type, type->make(frame, queue, KiB), round);
    }
    finish(queue);
    CHECK(!is_finished(held) && spy_count(order_call) == 0);
}

TEST(at_the_limit_the_host_waits_for_a_resting_blocks_own_queue)
{
    void *around = new_queue(app);
    arena_set_pending_limit(app, 4 * MiB);
    FOR_EACH_TYPE (SCRATCH) {
        for (int round = 1; round <= 100; round++) {
            use_block(app, type, queue, round);
            finish(around);
        }
        CHECK(counters().total.peak_bytes <= 32 * MiB);
        arena_trim(app);
    }
}

TEST(surrounding_queues_are_fenced_once_for_many_blocks)
{
    NEEDS_SPY();
    const memory_type *type = first_type(DEVICE_ONLY);
    void *around = new_queue(app);
    size_t fences = 0;
    mark();
    for (int round = 0; round < 10; round++) {
        ARENA_SCOPE(frame, app);
        for (int i = 0; i < 100; i++)
            type->make(frame, queue, 256);
    }
    for (long at = -1; (at = spy_find(fence_call, around, at + 1)) >= 0;)
        fences++;
    CHECK(fences <= 100);
}

TEST(a_resting_block_counts_toward_no_budget)
{
    NEEDS_HOLD();
    const memory_type *type = first_type(DEVICE_ONLY);
    void *around = new_queue(app);
    gpuscope_arena *limited = arena_begin(app);
    arena_set_budget(limited, MiB);
    hold(around);
    const work held = slow_work(around);
    for (int round = 2; round < 6; round++)
        CHECK(use_block(limited, type, around, round));
    CHECK(!is_finished(held));
}

TEST(a_root_that_leaves_a_block_resting_does_not_stop_a_neighbours_reuse)
{
    void *foreign = raw_queue(), *around = new_queue(app);
    arena_set_pending_limit(app, 4 * MiB);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *other = quiet_root();
        borrow(other, foreign);
        use_block(other, type, foreign, 1);
        CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
        for (int round = 2; round < 100; round++) {
            use_block(app, type, queue, round);
            finish(around);
            finish(foreign);
        }
        CHECK(counters().pool_bytes <= 32 * MiB);
        arena_trim(app);
        CHECK_EQUAL(counters().pool_bytes, 0);
    }
    destroy_raw_queue(foreign);
}

#ifdef SIMULATED
TEST(on_a_full_device_the_host_waits_for_the_surrounding_queues)
{
    void *around = new_queue(app);
    sim_set_capacity(0, 3 * MiB);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        for (int round = 1; round <= 10; round++)
            CHECK(use_block(app, type, around, round));
    }
}
#endif
