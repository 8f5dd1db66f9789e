/* A block never reaches a new user while earlier work can touch it, and reuse costs next to nothing. */
#include "device.h"

#include <stdlib.h>

/* Leaves a block in the queue's pool, with slow work on it queued on `worker`. */
static void *leave_busy_block(const memory_type *type, void *home, void *worker, work *started)
{
    gpuscope_arena *scope = arena_begin(app);
    void *block = type->make(scope, home, MiB);
    borrow(scope, worker);
    *started = slow_write(worker, type, block, 1);
    arena_end(scope);
    return block;
}

TEST(on_one_queue_a_block_is_reused_at_once_with_no_driver_call)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        work earlier;
        void *block = leave_busy_block(type, queue, queue, &earlier);
        mark();
        for (int round = 0; round < 10; round++) {
            ARENA_SCOPE(frame, app);
            ARENA_SCOPE(pass, frame);
            CHECK(type->make(pass, queue, MiB - (size_t)round) == block);
        }
        CHECK_EQUAL(calls_since_mark(), 0);
        CHECK(spy_count(NULL) <= 10);
        CHECK_EQUAL(waits_since_mark(), 0);
    }
}

TEST(blocks_of_one_scope_are_distinct_and_large_enough)
{
    FOR_EACH_TYPE (SCRATCH) {
        for (int round = 0; round < 2; round++) {
            ARENA_SCOPE(scope, app);
            void *blocks[8];
            for (int i = 0; i < 8; i++)
                quick_write(queue, type, blocks[i] = type->make(scope, queue, 1000 + (size_t)(i % 2)),
                            10 * round + i + 1);
            for (int i = 0; i < 8; i++)
                check_value(queue, type, blocks[i], 10 * round + i + 1);
            for (int i = 0; i < 8 * 8; i++)
                CHECK(i / 8 == i % 8 || blocks[i / 8] != blocks[i % 8]);
            CHECK(counters().pool_bytes >= counters().pool_in_use && counters().pool_in_use == 8004);
        }
    }
}

TEST(the_next_user_is_ordered_behind_all_of_the_last_ones_queues)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *second = new_queue(app);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        work earlier;
        mark();
        void *block = leave_busy_block(type, queue, second, &earlier);
        CHECK_EQUAL(waits_since_mark(), 0);
        ARENA_SCOPE(next, app);
        CHECK(type->make(next, queue, MiB) == block);
        quick_write(queue, type, block, 2);
        finish(queue);
        CHECK(is_finished(earlier));
        check_value(second, type, block, 2);
    }
}

TEST(all_of_a_scopes_queues_are_ordered_behind_the_last_user)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *second = new_queue(app);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        /* The second queue joins before the block, after it, or through a child. */
        for (int way = 0; way < 4; way++) {
            work earlier;
            void *block = leave_busy_block(type, queue, queue, &earlier);
            ARENA_SCOPE(next, app);
            mark();
            if (way < 2)
                borrow(way == 0 ? next : arena_begin(next), second);
            CHECK(type->make(next, queue, MiB) == block);
            if (way >= 2)
                borrow(way == 2 ? next : arena_begin(arena_begin(next)), second);
            CHECK_EQUAL(waits_since_mark(), 0);
            quick_write(second, type, block, 2);
            finish(second);
            check_value(queue, type, block, 2);
        }
    }
}

TEST(after_a_reset_a_new_queue_is_ordered_again)
{
    void *second = new_queue(app), *third = new_queue(app);
    const memory_type *type = first_type(DEVICE_ONLY);
    gpuscope_arena *first = arena_begin(app), *lap = arena_begin(app);
    slow_write(queue, type, type->make(first, queue, MiB), 1);
    type->make(first, queue, KiB);
    arena_end(first);
    borrow(lap, second);
    type->make(lap, queue, KiB);
    arena_reset(lap);
    borrow(lap, third);
    void *block = type->make(lap, queue, MiB);
    quick_write(third, type, block, 2);
    finish(third);
    check_value(queue, type, block, 2);
}

TEST(a_block_that_came_back_meanwhile_needs_a_new_fence)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *second = new_queue(app);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        work earlier;
        leave_busy_block(type, queue, queue, &earlier);
        ARENA_SCOPE(both, app);
        borrow(both, second);
        type->make(both, queue, MiB);
        void *block = leave_busy_block(type, queue, queue, &earlier);
        CHECK(type->make(both, queue, MiB) == block);
        quick_write(second, type, block, 2);
        finish(second);
        check_value(queue, type, block, 2);
    }
}

TEST(scratch_is_safe_on_the_queue_of_a_child_that_has_ended)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *queues[] = {new_queue(app), raw_queue()};
    FOR_EACH_TYPE (DEVICE_ONLY) {
        for (int i = 0; i < 2; i++) {
            gpuscope_arena *parent = arena_begin(app), *child = arena_begin(parent);
            void *block = type->make(parent, queue, MiB);
            borrow(child, queues[i]);
            slow_write(queues[i], type, block, 1);
            arena_end(child);
            arena_end(parent);
            ARENA_SCOPE(next, app);
            CHECK(type->make(next, queue, MiB) == block);
            quick_write(queue, type, block, 2);
            finish(queue);
            check_value(queues[i], type, block, 2);
        }
    }
    destroy_raw_queue(queues[1]);
}

TEST(two_queues_cost_the_same_few_calls_for_1_block_or_1000)
{
    NEEDS_SPY();
    void *second = new_queue(app);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        size_t calls[5];
        for (int round = 0; round < 5; round++) {
            gpuscope_arena *scope = arena_begin(app);
            mark();
            borrow(scope, second);
            for (int i = 0; i < (round == 3 ? 1 : 1000); i++)
                type->make(scope, queue, 256);
            arena_end(scope);
            calls[round] = spy_count(NULL);
            CHECK(round < 2 ||
                  (waits_since_mark() == 0 && fences_since_mark() == 2 && spy_count(order_call) == 2));
        }
        CHECK_EQUAL(calls[4], calls[3]);
    }
}

TEST(blocks_from_two_queues_in_turn_cost_no_more_calls_than_two)
{
    NEEDS_SPY();
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *queues[] = {queue, new_queue(app)};
    FOR_EACH_TYPE (SCRATCH) {
        size_t calls[2];
        for (int round = 0; round < 2; round++) {
            gpuscope_arena *scope = arena_begin(app);
            for (int i = 0; i < (round ? 200 : 2); i++)
                type->make(scope, queues[i % 2], 256);
            mark();
            arena_end(scope);
            calls[round] = spy_count(fence_call) + spy_count(order_call) + spy_count("hipStreamIsCapturing");
            CHECK(spy_count(order_call) == 2 && waits_since_mark() == 0);
        }
        CHECK_EQUAL(calls[1], calls[0]);
    }
}

TEST(a_pool_goes_only_after_the_work_that_was_joined_to_its_queue)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *second = new_queue(app);
    FOR_EACH_TYPE (SCRATCH) {
        gpuscope_arena *scope = arena_begin(app);
        void *own = new_queue(scope), *block = type->make(scope, own, MiB);
        borrow(scope, second);
        const work running = slow_write(second, type, block, 1);
        arena_end(scope);
        CHECK(is_finished(running));
        CHECK_EQUAL(counters().pool_bytes, 0);
    }
}

TEST(the_host_gets_a_block_only_after_its_fence)
{
    NEEDS_TYPE(HOST_TOUCHES);
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *second = new_queue(app);
    FOR_EACH_TYPE (HOST_TOUCHES) {
        for (int way = 0; way < 2; way++) {
            work earlier;
            void *worker = way ? second : queue;
            arena_trim(app);
            hold(worker);
            void *busy = leave_busy_block(type, queue, worker, &earlier);
            ARENA_SCOPE(next, app);
            CHECK(type->make(next, queue, MiB) != busy);
            CHECK(!is_finished(earlier));
            resume();
            finish(queue);
            CHECK(type->make(next, queue, MiB) == busy);
            CHECK(is_finished(earlier));
        }
    }
}

TEST(the_host_runs_only_so_far_ahead_on_memory_that_it_touches)
{
    NEEDS_TYPE(HOST_TOUCHES);
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    const memory_type *type = first_type(HOST_TOUCHES);
    for (int way = 0; way < 2; way++) {
        gpuscope_arena *parent = arena_begin(app);
        void *own = new_queue(parent);
        arena_set_pending_limit(parent, way ? 4 * PAGE : MiB);
        for (int round = 1; round <= 100; round++) {
            ARENA_SCOPE(scope, parent);
            volatile int *block = type->make(scope, own, PAGE);
#ifdef SIMULATED
            sim_host_touch((void *)block, round);
#endif
            *block = -round;
            (round % 50 == 1 ? slow_write : quick_write)(own, type, (void *)block, round);
        }
        /* The last slab can be an eighth of all before it. */
        CHECK(counters().pool_bytes <= (way ? 6 : 33 + 4) * PAGE);
        arena_end(parent);
    }
}

TEST(a_warm_scope_gives_the_host_no_block_that_is_still_in_use)
{
    NEEDS_TYPE(HOST_TOUCHES);
    const memory_type *type = first_type(HOST_TOUCHES);
    for (int round = 0; round < 2; round++) {
        gpuscope_arena *scope = arena_begin(app);
        void *used = type->make(scope, queue, KiB);
        const work earlier =
            round == 0 ? quick_write(queue, type, used, 1) : slow_write(queue, type, used, 2);
        arena_end(scope);
        if (round == 1) {
            ARENA_SCOPE(next, app);
            borrow(next, queue);
            CHECK(type->make(next, queue, KiB) != used || is_finished(earlier));
        }
        finish(queue);
    }
}

TEST(what_one_queue_leaves_idle_serves_another)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *second = new_queue(app);
    FOR_EACH_TYPE (SCRATCH) {
        work earlier;
        bool reused = false;
        /* An idle queue gets only a moment to say so, which a loaded machine can miss. */
        for (int tries = 0; tries < 20 && !reused; tries++) {
            arena_trim(app);
            void *block = leave_busy_block(type, queue, queue, &earlier);
            finish(queue);
            ARENA_SCOPE(next, app);
            reused = type->make(next, second, MiB) == block && counters().pool_bytes == MiB;
        }
        CHECK(reused);
    }
}

TEST(a_busy_block_stays_with_its_queue_and_stalls_no_other)
{
    NEEDS_HOLD();
    void *second = new_queue(app);
    FOR_EACH_TYPE (SCRATCH) {
        work earlier;
        arena_trim(app);
        hold(queue);
        void *busy = leave_busy_block(type, queue, queue, &earlier);
        mark();
        ARENA_SCOPE(next, app);
        CHECK(type->make(next, second, MiB) != busy);
        CHECK_EQUAL(waits_since_mark(), 0);
        CHECK(!is_finished(earlier));
        CHECK_EQUAL(counters().pool_bytes, 2 * MiB);
        resume();
    }
}

TEST(a_foreign_queues_pool_lasts_while_it_is_borrowed)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    void *foreign = raw_queue();
    FOR_EACH_TYPE (DEVICE_ONLY) {
        work earlier;
        leave_busy_block(type, foreign, foreign, &earlier);
        CHECK(!type->is_pointer || counters().pool_bytes > 0 || is_finished(earlier));
        finish(foreign);
        COLLECT_UNTIL(counters().pool_bytes == 0);
        gpuscope_arena *keeper = arena_begin(app);
        borrow(keeper, foreign);
        void *block = leave_busy_block(type, foreign, foreign, &earlier);
        CHECK(leave_busy_block(type, foreign, foreign, &earlier) == block);
        arena_end(keeper);
        finish(foreign);
        COLLECT_UNTIL(counters().pool_bytes == 0);
    }
    destroy_raw_queue(foreign);
}

TEST(trim_gives_idle_memory_back_after_its_work)
{
    FOR_EACH_TYPE (SCRATCH) {
        work earlier;
        ARENA_SCOPE(scope, app);
        type->make(scope, queue, PAGE);
        leave_busy_block(type, queue, queue, &earlier);
        mark();
        arena_trim(app);
        CHECK(is_finished(earlier));
        CHECK(!has_spy || spy_count(type->free_call) >= 1);
        CHECK_EQUAL(counters().pool_bytes, PAGE);
    }
}

TEST(an_evicted_block_outlives_its_work)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        work earlier;
        end_app(GPUSCOPE_OK);
        begin_app();
        leave_busy_block(type, queue, queue, &earlier);
        mark();
        type->make(app, queue, MiB + MiB / 2);
        CHECK_EQUAL(counters().pool_bytes, MiB + MiB / 2);
        CHECK(type->is_pointer ? is_finished(earlier) : spy_find("clFlush", queue, 0) >= 0);
    }
}

static size_t next_size(int pattern, int round, uint64_t *seed)
{
    const size_t noise = random_below(seed, 16 * KiB);
    switch (pattern) {
    case 0:
        return 1 + noise;
    case 1:
        return 4 * KiB + (size_t)round * 16 + noise / 16;
    case 2:
        return 40 * KiB - (size_t)round * 16 + noise / 16;
    default:
        return (size_t)KiB << (round / 250 * 5 % 7) | noise % KiB;
    }
}

TEST(changing_sizes_hit_98_percent_within_the_bound)
{
    const memory_type *type = first_type(DEVICE_ONLY);
    for (int pattern = 0; pattern < 4; pattern++) {
        uint64_t seed = 7;
        size_t peak = 0, asked_peak = 0;
        end_app(GPUSCOPE_OK);
        begin_app();
        spy_stop_log();
        for (int round = 0; round < 2000; round++) {
            ARENA_SCOPE(scope, app);
            size_t in_use = 0, asked = 0;
            for (int i = 0; i < 16; i++) {
                const size_t size = next_size(pattern, round, &seed);
                type->make(scope, queue, size);
                asked += size;
                in_use += type->is_pointer ? (size + PAGE - 1) / PAGE * PAGE : size;
            }
            peak = in_use > peak ? in_use : peak;
            asked_peak = asked > asked_peak ? asked : asked_peak;
            arena_end(scope);
            CHECK(counters().pool_bytes <= peak + peak / 2);
        }
        const gpuscope_device_counters now = counters();
        /* A carved block counts with its alignment. */
        CHECK(asked_peak <= now.pool_peak_in_use && now.pool_peak_in_use <= peak);
        CHECK(type->is_pointer || now.total.peak_bytes <= peak + peak / 2);
        CHECK_EQUAL(now.pool_hits + now.pool_misses, 32000);
        CHECK(now.pool_hits >= 32000 / 100 * 98);
    }
}

TEST(small_requests_cannot_pin_large_blocks_past_the_bound)
{
    arena_set_flags(app, GPUSCOPE_CONFINE_SCRATCH);
    const memory_type *type = first_type(DEVICE_ONLY);
    void *queues[] = {queue, new_queue(app)};
    for (int round = 0; round < 4; round++) {
        ARENA_SCOPE(scope, app);
        for (int i = 0; i < 8 * (round % 2); i++)
            type->make(scope, queues[round / 2], 16);
        for (int i = 0; i < 8; i++)
            type->make(scope, queues[round / 2], MiB + (size_t)(round / 2) * MiB / 4);
        arena_end(scope);
        finish(queues[round / 2]);
        CHECK(counters().total.peak_bytes <= counters().pool_peak_in_use / 2 * 3);
    }
}

TEST(without_pooling_scratch_is_not_confined_as_svm)
{
    end_app(GPUSCOPE_OK);
    set_variable("GPUSCOPE_NO_POOL", "1");
    begin_app();
    set_variable("GPUSCOPE_NO_POOL", NULL);
    void *around = new_queue(app);
    arena_set_flags(app, GPUSCOPE_CONFINE_SVM);
    FOR_EACH_TYPE (SCRATCH) {
        gpuscope_arena *scope = arena_begin(app);
        const work running = slow_write(around, type, type->make(scope, queue, KiB), 1);
        arena_end(scope);
        CHECK(!type->is_pointer || is_finished(running) || counters().total.bytes == KiB);
        finish(around);
        arena_trim(app);
    }
}

TEST(without_pooling_each_block_has_its_true_life_and_size)
{
    end_app(GPUSCOPE_OK);
    set_variable("GPUSCOPE_NO_POOL", "1");
    begin_app();
    set_variable("GPUSCOPE_NO_POOL", NULL);
    FOR_EACH_TYPE (SCRATCH) {
        gpuscope_arena *scope = arena_begin(app);
        const work running = slow_write(queue, type, type->make(scope, queue, 1001), 1);
        CHECK_EQUAL(counters().total.bytes, 1001);
        arena_end(scope);
        CHECK_EQUAL(counters().total.bytes, 0);
        CHECK(!type->is_pointer || is_finished(running));
    }
}
