/* Adopting, releasing early, moving, detaching and budgets. */
#include "device.h"

#include <pthread.h>

TEST(an_early_release_follows_the_same_rules)
{
    FOR_EACH_TYPE (0) {
        void *memory = type->make(app, queue, MiB);
        const work running = slow_write(queue, type, memory, 1);
        mark();
        CHECK_EQUAL(arena_release(app, memory), GPUSCOPE_OK);
        CHECK(type->traits & WAITS ? is_finished(running) : waits_since_mark() == 0);
        CHECK_EQUAL(live_objects(type->name), type->traits & SCRATCH ? 1 : 0);
        CHECK_EQUAL(arena_release(app, memory), GPUSCOPE_INVALID);
        CHECK_FAILURE(app, GPUSCOPE_INVALID, "does not own");
    }
}

TEST(a_queue_released_early_takes_its_pool_along_once_the_blocks_are_back)
{
    FOR_EACH_TYPE (SCRATCH) {
        void *own = new_queue(app), *block = type->make(app, own, MiB);
        arena_release(app, own);
        const work running = slow_write(own, type, block, 1);
        arena_release(app, block);
        CHECK(is_finished(running));
        CHECK_EQUAL(counters().pool_bytes, 0);
    }
}

TEST(adopted_memory_is_freed_once_even_by_a_failed_arena)
{
    NEEDS_TYPE(WAITS);
    const memory_type *type = first_type(WAITS);
    gpuscope_arena *scope = arena_begin(app), *other = arena_begin(app);
    void *memory = raw_memory(MiB);
    arena_fail(scope, "earlier");
    CHECK(adopt_memory(scope, memory, MiB) == memory);
    CHECK(!adopt_memory(scope, NULL, MiB));
    CHECK_EQUAL(claim_failures(), 1);
    arena_clear_error(scope);
    CHECK(!adopt_memory(scope, memory, MiB));
    CHECK_FAILURE(scope, GPUSCOPE_INVALID, "has an owner already");
    CHECK(!adopt_memory(other, memory, MiB));
    CHECK_FAILURE(other, GPUSCOPE_INVALID, "has an owner already");
    CHECK(!adopt_memory(other, NULL, MiB));
    CHECK_FAILURE(other, GPUSCOPE_INVALID, "is NULL");
    CHECK_EQUAL(counters().total.bytes, MiB);
    const work running = slow_write(queue, type, memory, 1);
    mark();
    arena_end(other);
    arena_end(scope);
    CHECK(is_finished(running));
    CHECK(!has_spy || spy_count(type->free_call) == 1);
}

TEST(a_queue_can_be_borrowed_first_and_adopted_later)
{
    gpuscope_arena *borrower = arena_begin(app), *owner = arena_begin(app);
    void *raw = raw_queue();
    borrow(borrower, raw);
    CHECK(adopt_queue(owner, raw) == raw);
    CHECK(!adopt_queue(owner, raw));
    CHECK_FAILURE(owner, GPUSCOPE_INVALID, "has an owner already");
    arena_end(borrower);
    const work running = slow_work(raw);
    arena_end(owner);
    CHECK(is_finished(running));
}

TEST(what_is_detached_is_the_callers_again)
{
    NEEDS_TYPE(WAITS);
    const memory_type *type = first_type(WAITS);
    gpuscope_arena *scope = arena_begin(app);
    void *own = new_queue(scope), *memory = type->make(scope, queue, MiB);
    CHECK_EQUAL(arena_detach(scope, memory), GPUSCOPE_OK);
    CHECK_EQUAL(arena_detach(scope, own), GPUSCOPE_OK);
    CHECK_EQUAL(counters().total.bytes, 0);
    arena_end(scope);
    quick_write(own, type, memory, 7);
    check_value(own, type, memory, 7);
    free_raw_memory(memory);
    destroy_raw_queue(own);
}

TEST(scratch_that_is_a_pointer_cannot_be_detached_and_stays_with_its_arena)
{
    FOR_EACH_TYPE (SCRATCH) {
        if (!type->is_pointer)
            continue;
        void *block = type->make(app, queue, MiB);
        CHECK_EQUAL(arena_detach(app, block), GPUSCOPE_INVALID);
        CHECK_FAILURE(app, GPUSCOPE_INVALID, "use plain memory");
        CHECK_EQUAL(counters().pool_in_use, MiB);
        CHECK_EQUAL(arena_release(app, block), GPUSCOPE_OK);
        CHECK_EQUAL(counters().pool_in_use, 0);
    }
}

TEST(a_move_carries_the_queues_along)
{
    void *foreign = raw_queue();
    FOR_EACH_TYPE (0) {
        for (int all = 0; all < 2 && type->traits & (WAITS | DEVICE_ONLY); all++) {
            gpuscope_arena *from = arena_begin(app), *to = arena_begin(app);
            void *memory = type->make(from, queue, MiB);
            borrow(from, foreign);
            CHECK_EQUAL(all ? arena_move_all(from, to) : arena_move(from, to, memory), GPUSCOPE_OK);
            arena_end(from);
            const work running = slow_write(foreign, type, memory, 1);
            arena_end(to);
            if (type->traits & SCRATCH) {
                ARENA_SCOPE(next, app);
                CHECK(type->make(next, queue, MiB) == memory);
                quick_write(queue, type, memory, 2);
                finish(queue);
            }
            CHECK(is_finished(running));
        }
    }
    destroy_raw_queue(foreign);
}

TEST(moved_scratch_is_safe_on_its_new_arenas_queues)
{
    void *second = new_queue(app);
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *first = arena_begin(app), *from = arena_begin(app), *to = arena_begin(app);
        slow_write(queue, type, type->make(first, queue, MiB), 1);
        arena_end(first);
        borrow(to, second);
        void *block = type->make(from, queue, MiB);
        arena_move(from, to, block);
        quick_write(second, type, block, 2);
        finish(second);
        check_value(queue, type, block, 2);
        arena_end(from);
        arena_end(to);
    }
}

TEST(a_clean_up_moved_to_another_tree_still_waits_for_its_queues)
{
    gpuscope_arena *scope = arena_begin(app), *elsewhere = quiet_root();
    work started = slow_work(queue);
    arena_defer(scope, check_finished, &started);
    arena_move(scope, elsewhere, &started);
    arena_end(elsewhere);
}

TEST(a_moved_queue_goes_with_its_new_arena)
{
    gpuscope_arena *from = arena_begin(app), *to = arena_begin(app), *under = arena_begin(to);
    void *own = new_queue(from);
    CHECK_EQUAL(arena_move(from, to, own), GPUSCOPE_OK);
    work started = slow_work(own);
    arena_defer(under, check_finished, &started);
    arena_end(under);
    mark();
    arena_end(to);
    CHECK(!has_spy || spy_count(destroy_queue_call) == 1);
}

TEST(a_reset_releases_all_and_keeps_the_parents_pool_warm)
{
    gpuscope_arena *lap = arena_begin(app);
    void *foreign = raw_queue();
    for (int round = 0; round < 3; round++) {
        FOR_EACH_TYPE (0)
            type->make(type->traits & PLAIN ? arena_begin(lap) : lap, queue, KiB);
        borrow(lap, foreign);
        const work running = slow_work(new_queue(lap));
        CHECK_EQUAL(arena_reset(lap), GPUSCOPE_OK);
        CHECK(is_finished(running));
        COLLECT_UNTIL(counters().total.bytes == counters().pool_bytes);
        CHECK_EQUAL(counters().pool_in_use, 0);
    }
    CHECK(counters().pool_hits >= 2);
    destroy_raw_queue(foreign);
}

TEST(a_reset_waits_for_a_foreign_queue_that_only_a_child_borrowed)
{
    void *foreign = raw_queue();
    gpuscope_arena *lap = arena_begin(app);
    borrow(arena_begin(lap), foreign);
    work started = slow_work(foreign);
    arena_defer(lap, check_finished, &started);
    arena_reset(lap);
    destroy_raw_queue(foreign);
}

TEST(an_arena_can_end_on_another_thread)
{
    gpuscope_arena *scope = arena_begin(app);
    void *own = new_queue(scope);
    work last = 0;
    FOR_EACH_TYPE (0)
        last = quick_write(own, type, type->make(scope, own, KiB), 1);
    pthread_t thread;
    pthread_create(&thread, NULL, end_well, scope);
    pthread_join(thread, NULL);
    CHECK(is_finished(last));
    COLLECT_UNTIL(counters().total.bytes == 0);
}

TEST(a_budget_covers_descendants_and_exceeding_it_is_recoverable)
{
    FOR_EACH_TYPE (0) {
        gpuscope_arena *outer = arena_begin(app);
        void *first = type->make(outer, queue, MiB);
        arena_set_budget(outer, 3 * MiB);
        gpuscope_arena *inner = arena_begin(outer);
        arena_set_budget(inner, 100 * MiB);
        gpuscope_arena *scope = arena_begin(inner);
        CHECK(type->make(scope, queue, MiB) && type->make(scope, queue, MiB));
        CHECK(!type->make(scope, queue, 1));
        CHECK_FAILURE(scope, GPUSCOPE_OVER_BUDGET, "1 more bytes exceed the budget");
        arena_release(outer, first);
        CHECK(type->make(scope, queue, MiB));
        arena_end(scope);
        CHECK(type->make(inner, queue, 3 * MiB));
        CHECK(!type->make(inner, queue, SIZE_MAX));
        claim_failures();
        arena_clear_error(inner);
        arena_set_budget(outer, SIZE_MAX);
        CHECK(type->make(inner, queue, MiB));
        arena_end(outer);
    }
}

TEST(a_move_past_a_budget_leaves_the_resource_where_it_is)
{
    const memory_type *type = first_type(PLAIN);
    gpuscope_arena *from = arena_begin(app), *to = arena_begin(app);
    arena_set_budget(from, 2 * MiB);
    arena_set_budget(to, MiB);
    void *first = type->make(from, queue, MiB), *second = type->make(from, queue, MiB);
    CHECK_EQUAL(arena_move_all(from, to), GPUSCOPE_OVER_BUDGET);
    CHECK_FAILURE(from, GPUSCOPE_OVER_BUDGET, "exceed the budget");
    CHECK(!type->make(from, queue, 1));
    CHECK_FAILURE(from, GPUSCOPE_OVER_BUDGET, "exceed the budget");
    CHECK_EQUAL(arena_move(from, to, first), GPUSCOPE_OK);
    CHECK(type->make(from, queue, MiB));
    CHECK_EQUAL(arena_release(from, second), GPUSCOPE_OK);
}

TEST(adoption_past_a_budget_fails_the_arena_and_loses_nothing)
{
    NEEDS_TYPE(WAITS);
    gpuscope_arena *scope = arena_begin(app);
    arena_set_budget(scope, KiB);
    void *memory = adopt_memory(scope, raw_memory(MiB), MiB);
    CHECK_FAILURE(scope, GPUSCOPE_OVER_BUDGET, "exceed the budget");
    arena_release(scope, memory);
    CHECK(first_type(PLAIN)->make(scope, queue, KiB));
}
