/* What an end waits for. */
#include "device.h"

TEST(memory_survives_an_end_under_a_running_kernel)
{
    FOR_EACH_TYPE (PLAIN) {
        gpuscope_arena *scope = arena_begin(app);
        const work running = slow_write(queue, type, type->make(scope, queue, 4 * MiB), 1);
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK(!(type->traits & WAITS) || is_finished(running));
        CHECK_EQUAL(live_objects(type->name), 0);
    }
}

TEST(memory_outlives_work_on_a_second_queue)
{
    NEEDS_TYPE(WAITS);
    void *second = new_queue(arena_begin(app));
    FOR_EACH_TYPE (WAITS) {
        gpuscope_arena *scope = arena_begin(app);
        void *memory = type->make(scope, queue, MiB);
        const work first_work = slow_work(queue), second_work = slow_write(second, type, memory, 1);
        arena_end(scope);
        CHECK(is_finished(first_work) && (live_objects(type->name) == 1 || is_finished(second_work)));
        finish(second);
        COLLECT_UNTIL(live_objects(type->name) == 0);
    }
}

TEST(a_hundred_blocks_cost_one_wait)
{
    NEEDS_TYPE(WAITS);
    FOR_EACH_TYPE (WAITS) {
        gpuscope_arena *scope = arena_begin(app);
        for (int i = 0; i < 100; i++)
            type->make(i % 10 ? scope : arena_begin(scope), queue, KiB);
        mark();
        arena_end(scope);
        CHECK_EQUAL(waits_since_mark(), 1);
        CHECK(!has_spy || spy_count(type->free_call) == 100);
    }
}

TEST(an_owned_queue_is_waited_for_once)
{
    gpuscope_arena *scope = arena_begin(app);
    void *own = new_queue(scope);
    gpuscope_arena *inner = arena_begin(scope);
    borrow(inner, own);
    const work running = slow_work(own);
    mark();
    arena_end(inner);
    CHECK_EQUAL(waits_since_mark(), 0);
    arena_end(scope);
    CHECK(is_finished(running));
    CHECK_EQUAL(waits_since_mark(), 1);
    CHECK(!has_spy || spy_count(destroy_queue_call) == 1);
}

TEST(a_queue_outlives_a_sibling_that_borrows_it_and_its_later_work)
{
    gpuscope_arena *owner = arena_begin(app), *borrower = arena_begin(app);
    void *shared = new_queue(owner);
    borrow(borrower, shared);
    const work earlier = slow_work(shared);
    mark();
    arena_end(owner);
    CHECK(is_finished(earlier));
    CHECK_EQUAL(spy_count(destroy_queue_call), 0);
    const work later = slow_work(shared);
    arena_end(borrower);
    CHECK(is_finished(later));
    CHECK(!has_spy || spy_count(destroy_queue_call) == 1);
}

TEST(a_clean_up_runs_after_the_work_of_own_and_ancestors_queues)
{
    gpuscope_arena *parent = arena_begin(app), *scope = arena_begin(arena_begin(parent));
    void *late = new_queue(parent), *siblings = new_queue(arena_begin(app));
    gpuscope_arena *child = arena_begin(scope);
    borrow(child, siblings);
    work started[] = {slow_work(queue), slow_work(late), slow_work(siblings)};
    arena_end(child);
    for (int i = 0; i < 3; i++)
        arena_defer(scope, check_finished, &started[i]);
    arena_end(scope);
}

TEST(a_clean_up_does_not_wait_for_a_siblings_queue)
{
    NEEDS_HOLD();
    void *siblings = new_queue(arena_begin(app));
    hold(siblings);
    const work held = slow_work(siblings);
    gpuscope_arena *scope = arena_begin(app);
    arena_defer(scope, do_nothing, NULL);
    arena_end(scope);
    CHECK(!is_finished(held));
}

TEST(clean_ups_share_one_wait_and_the_variant_has_none)
{
    size_t waits[3];
    for (int round = 0; round < 3; round++) {
        gpuscope_arena *scope = arena_begin(app);
        for (int i = 0; i < (round == 0 ? 1 : 16); i++)
            (round == 2 ? gpuscope_defer_nowait : gpuscope_defer)(GPUSCOPE_HERE, scope, do_nothing, NULL);
        mark();
        arena_end(scope);
        waits[round] = waits_since_mark();
    }
    CHECK(waits[0] > 0 && waits[1] == waits[0] && waits[2] == 0);
}

typedef struct {
    const memory_type *type;
    void *memory;
    work started;
} late_work;

static void queue_work(void *data)
{
    late_work *late = data;
    late->started = slow_write(queue, late->type, late->memory, 1);
}

TEST(memory_released_after_a_clean_up_is_waited_for_again)
{
    NEEDS_TYPE(WAITS);
    FOR_EACH_TYPE (WAITS) {
        for (int way = 0; way < 3; way++) {
            gpuscope_arena *scope = arena_begin(app);
            late_work late = {type, type->make(scope, queue, MiB), 0};
            arena_defer(way == 2 ? arena_begin(scope) : scope, queue_work, &late);
            if (way == 1) {
                arena_end_async(scope);
                finish(queue);
                while (live_objects(type->name) > 0 && CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK)) {
                }
            } else {
                arena_end(scope);
            }
            CHECK(is_finished(late.started));
        }
    }
}

TEST(work_on_a_queue_that_an_ended_child_borrowed_is_not_forgotten)
{
    NEEDS_TYPE(WAITS);
    void *foreign = raw_queue();
    for (int way = 0; way < 3; way++) {
        const memory_type *type = first_type(WAITS);
        gpuscope_arena *parent = arena_begin(app), *user = way == 1 ? quiet_root() : arena_begin(parent);
        work started;
        borrow(user, foreign);
        if (way == 2) {
            started = slow_work(foreign);
            arena_defer(parent, check_finished, &started);
        } else {
            started = slow_write(foreign, type, type->make(parent, queue, MiB), 1);
        }
        arena_end(user);
        arena_end(parent);
        /* What another root borrowed is not the parent's own, so the memory may be pending instead. */
        CHECK((way == 1 && live_objects(type->name) == 1) || is_finished(started));
    }
    destroy_raw_queue(foreign);
}

TEST(bad_sizes_get_a_quick_clear_error)
{
    FOR_EACH_TYPE (0) {
        gpuscope_arena *scope = arena_begin(app);
        CHECK(type->make(scope, queue, KiB));
        mark();
        CHECK(!type->make(scope, queue, 0));
#ifdef GPUSCOPE_OPENCL
        CHECK_EQUAL(arena_native_error(scope), CL_INVALID_BUFFER_SIZE);
        CHECK_FAILURE(scope, GPUSCOPE_INVALID, "the size is 0");
        const int too_large = CL_INVALID_BUFFER_SIZE;
#else
        CHECK_EQUAL(arena_status(scope), GPUSCOPE_OK);
        const int too_large = hipErrorOutOfMemory;
#endif
        for (size_t size = SIZE_MAX; size >= SIZE_MAX >> 12; size >>= 4) {
            CHECK(!type->make(scope, queue, size));
            CHECK_EQUAL(arena_native_error(scope), too_large);
            CHECK_FAILURE(scope, GPUSCOPE_OUT_OF_MEMORY, "bytes is more than the");
        }
        CHECK_EQUAL(waits_since_mark(), 0);
        CHECK(counters().pool_peak_in_use <= PAGE);
        arena_end(scope);
    }
}

TEST(a_failed_arena_acquires_nothing)
{
    gpuscope_arena *scope = arena_begin(app);
    arena_fail(scope, "earlier");
    mark();
    FOR_EACH_TYPE (0)
        CHECK(!type->make(scope, queue, KiB));
    CHECK(!new_queue(scope));
    CHECK_EQUAL(calls_since_mark(), 0);
    CHECK_EQUAL(claim_failures(), 1);
    arena_end(scope);
}
