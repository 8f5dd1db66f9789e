/* What an end promises on any back end: to a scope that went well, to its neighbours, and after a failure. */
#include "device.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

static int runs;
static work started[2];

static void run_after_work(void *count)
{
    CHECK(is_finished(started[0]) && is_finished(started[1]));
    count_run(count);
}

static void *defer_behind_own_and_surrounding_work(gpuscope_arena *scope)
{
    void *own = new_queue(arena_begin(app));
    borrow(scope, own);
    started[0] = slow_work(own);
    started[1] = slow_work(queue);
    runs = 0;
    arena_defer(scope, run_after_work, &runs);
    return &runs;
}

static void check_one_run(void)
{
    CHECK_EQUAL(runs, 1);
}

TEST(every_way_to_end_runs_a_clean_up_after_own_and_surrounding_work)
{
    end_in_every_way(defer_behind_own_and_surrounding_work, check_one_run);
}

static void *take_busy_scratch(gpuscope_arena *scope)
{
    void *block = NULL;
    hold(queue);
    FOR_EACH_TYPE (SCRATCH)
        started[0] = slow_write(queue, type, block = type->make(scope, queue, KiB), 1);
    mark();
    return block;
}

static void check_no_wait(void)
{
    CHECK(waits_since_mark() == 0 && !is_finished(started[0]));
    resume();
    finish(queue);
}

TEST(no_way_to_end_waits_for_scratch)
{
    NEEDS_HOLD();
    new_queue(app);
    end_in_every_way(take_busy_scratch, check_no_wait);
}

static void *borrow_briefly(void *handed)
{
    ARENA_SCOPE(scope, app);
    borrow(scope, handed);
    return NULL;
}

static void end_a_clean_up(void)
{
    runs = 0;
    gpuscope_arena *scope = arena_begin(app);
    arena_defer(scope, count_run, &runs);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
}

TEST(an_ancestors_queue_is_around_only_the_thread_that_passed_it_last)
{
    void *handed = new_queue(app);
    on_new_thread(borrow_briefly, handed);
    mark();
    const work running = slow_work(handed);
    end_a_clean_up();
    CHECK(spy_find(fence_call, handed, 0) < 0 && spy_find(wait_call, handed, 0) < 0);
    borrow_briefly(handed);
    end_a_clean_up();
    CHECK(is_finished(running));
}

static void *run_frames(void *handed)
{
    for (int round = 1; round <= 100; round++) {
        ARENA_SCOPE(frame, app);
        const memory_type *type = first_type(DEVICE_ONLY);
        quick_write(handed, type, type->make(frame, handed, MiB), round);
        if (round % 10 == 0)
            arena_defer(frame, count_run, &runs);
    }
    return NULL;
}

TEST(workers_that_were_each_handed_a_queue_never_wait_for_each_other)
{
    NEEDS_HOLD();
    void *stalled = new_queue(app), *running = new_queue(app);
    on_new_thread(borrow_briefly, stalled);
    /* On a real device, an allocation may wait for every queue. */
    on_new_thread(run_frames, running);
    hold(stalled);
    const work held = slow_work(stalled);
    runs = 0;
    on_new_thread(run_frames, running);
    CHECK(runs == 10 && !is_finished(held));
    CHECK_EQUAL(counters().pool_bytes, MiB);
}

TEST(a_neighbours_failure_changes_no_end)
{
    gpuscope_arena *neighbours[] = {quiet_root(), arena_begin(app)};
    for (int i = 0; i < 2; i++) {
        borrow(neighbours[i], queue);
        CHECK(!try_and_fail(neighbours[i]));
    }
    end_in_every_way(defer_behind_own_and_surrounding_work, check_one_run);
    for (int i = 0; i < 2; i++)
        CHECK_EQUAL(arena_end(neighbours[i]), GPUSCOPE_RUNTIME_ERROR);
    CHECK_EQUAL(claim_failures(), 2);
}

TEST(no_call_runs_another_roots_clean_ups)
{
    const memory_type *type = first_type(PLAIN);
    gpuscope_arena *other = quiet_root(), *pending = arena_begin(other);
    void *others = new_queue(other);
    runs = 0;
    type->make(pending, others, MiB);
    arena_defer(pending, count_run, &runs);
    arena_end_async(pending);
    finish(others);

    arena_set_pending_limit(app, MiB);
    for (int round = 0; round < 4; round++) {
        gpuscope_arena *scope = arena_begin(app);
        type->make(scope, queue, MiB);
        CHECK_EQUAL(round % 2 ? arena_end(scope) : arena_end_async(scope), GPUSCOPE_OK);
    }
    arena_collect(app);
    arena_trim(app);
#ifdef SIMULATED
    sim_set_capacity(0, MiB);
    if (!type->make(app, queue, MiB))
        CHECK_FAILURE(app, GPUSCOPE_OUT_OF_MEMORY, "bytes");
#endif
    end_app(GPUSCOPE_OK);
    CHECK_EQUAL(runs, 0);
    CHECK_EQUAL(arena_end(other), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
}

TEST(what_outlives_a_root_does_not_point_to_its_call_sites)
{
    const size_t page = (size_t)64 * KiB;
    char *site = aligned_alloc(page, page);
    memcpy(site, "plugin.c:1", sizeof "plugin.c:1");
    gpuscope_arena *plugin = gpuscope_begin(site, NULL);
    make_memory_at(site, plugin, new_queue(plugin));
    const work running = slow_work(queue);
    CHECK_EQUAL(gpuscope_end(site, plugin), GPUSCOPE_OK);

    CHECK_EQUAL(mprotect(site, page, PROT_NONE), 0);
    CHECK(is_json(report_of(app, GPUSCOPE_JSON)));
    arena_collect(app);
    end_app(GPUSCOPE_OK);
    CHECK(is_finished(running));
    CHECK_EQUAL(mprotect(site, page, PROT_READ | PROT_WRITE), 0);
    free(site);
}

TEST(the_end_after_a_failed_or_skipped_try_waits_for_own_and_surrounding_queues)
{
    const memory_type *type = first_type(DEVICE_ONLY);
    void *own = new_queue(arena_begin(app));
    for (int way = 0; way < 6; way++) {
        gpuscope_arena *parent = arena_begin(app);
        if (way / 2 == 2)
            arena_fail(parent, "before the scope began");
        gpuscope_arena *scope = arena_begin(parent);
        if (way / 2 < 2)
            started[0] = slow_write(own, type, type->make(scope, own, KiB), way + 1);
        started[1] = slow_work(queue);
        if (way / 2 == 1)
            arena_fail(scope, "before the try");
        CHECK(way / 2 == 0 ? !try_and_fail(scope) : !try_to_finish(scope, queue));
        CHECK((way % 2 ? arena_reset(scope) : arena_end(scope)) != GPUSCOPE_OK);
        CHECK(is_finished(started[0]) && is_finished(started[1]));
        arena_end(parent);
        CHECK_EQUAL(claim_failures(), 1);
    }
}

TEST(clearing_the_error_does_not_make_up_for_a_skipped_finish)
{
    gpuscope_arena *scope = arena_begin(app);
    const work running = slow_work(queue);
    arena_fail(scope, "passing");
    CHECK(!try_to_finish(scope, queue));
    CHECK_FAILURE(scope, GPUSCOPE_USER_ERROR, "passing");
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK(is_finished(running));
}

TEST(the_end_after_a_failed_try_does_not_wait_for_a_siblings_queue)
{
    NEEDS_HOLD();
    void *siblings = new_queue(arena_begin(app));
    hold(siblings);
    const work held = slow_work(siblings);
    gpuscope_arena *scope = arena_begin(app);
    CHECK(!try_and_fail(scope));
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_RUNTIME_ERROR);
    CHECK(!is_finished(held));
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_child_of_a_failed_parent_reaches_no_driver)
{
    gpuscope_arena *parent = arena_begin(app);
    CHECK(!first_type(PLAIN)->make(parent, queue, SIZE_MAX));
    gpuscope_arena *child = arena_begin(parent);
    mark();
    FOR_EACH_TYPE (0)
        CHECK(!type->make(child, queue, KiB));
    CHECK(!try_to_finish(child, queue));
    CHECK_EQUAL(calls_since_mark(), 0);
    CHECK_EQUAL(arena_end(child), GPUSCOPE_OUT_OF_MEMORY);
    arena_end(parent);
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_stale_arena_acquires_nothing_and_releases_what_it_is_given)
{
    gpuscope_arena *stale = arena_begin(app);
    arena_end(stale);
    gpuscope_arena *successor = arena_begin(app);
    mark();
    FOR_EACH_TYPE (0)
        CHECK(!type->make(stale, queue, KiB));
    CHECK(!new_queue(stale) && !try_to_finish(stale, queue));
    CHECK_EQUAL(calls_since_mark(), 0);

    CHECK(!adopt_queue(stale, raw_queue()));
    if (first_type(WAITS))
        CHECK(!adopt_memory(stale, raw_memory(KiB), KiB));
    CHECK(!has_spy || spy_count(destroy_queue_call) == 1);
    CHECK(!has_spy || !first_type(WAITS) || spy_count(first_type(WAITS)->free_call) == 1);
    CHECK_EQUAL(counters().total.bytes, 0);
    CHECK_EQUAL(arena_end(successor), GPUSCOPE_OK);
    claim_failures();
}

static const memory_type *moved_type;

static void need_the_memory(void *memory)
{
    CHECK(memory && live_objects(moved_type->name) > 0);
    CHECK(moved_type->traits & PLAIN || counters().pool_in_use == KiB);
    runs++;
}

/* Moving both is right, and so is refusing. */
TEST(a_move_does_not_part_memory_from_the_clean_up_that_has_its_handle)
{
    FOR_EACH_TYPE (0) {
        for (int first = 0; first < 2; first++) {
            gpuscope_arena *arenas[] = {arena_begin(app), arena_begin(app)};
            void *memory = type->make(arenas[0], queue, KiB);
            moved_type = type;
            runs = 0;
            arena_defer(arenas[0], need_the_memory, memory);
            if (arena_move(arenas[0], arenas[1], memory) != GPUSCOPE_OK)
                CHECK_FAILURE(arenas[0], GPUSCOPE_INVALID, "arena_move");
            CHECK_EQUAL(arena_end(arenas[first]) | arena_end(arenas[!first]), GPUSCOPE_OK);
            CHECK_EQUAL(runs, 1);
        }
    }
}

TEST(a_queue_that_came_with_a_move_goes_with_what_was_moved)
{
    NEEDS_SPY();
    spy_stop_log();
    FOR_EACH_TYPE (PLAIN) {
        for (int is_foreign = 0; is_foreign < 2; is_foreign++) {
            const long before = spy_live();
            for (int round = 0; round < 100; round++) {
                gpuscope_arena *request = arena_begin(app);
                void *on = is_foreign ? raw_queue() : new_queue(request);
                void *result = type->make(request, on, KiB);
                arena_move(request, app, result);
                arena_end(request);
                if (is_foreign)
                    destroy_raw_queue(on);
                arena_release(app, result);
            }
            COLLECT_UNTIL(spy_live() - before < 20);
        }
    }
}

static atomic_bool is_completing;

/* The pause only makes the race likely. */
static void linger(void *unused)
{
    (void)unused;
    is_completing = true;
    pause_for(50);
}

static void *collect_the_lingerer(void *parent)
{
    while (!is_completing)
        CHECK_EQUAL(arena_collect(parent), GPUSCOPE_OK);
    return NULL;
}

TEST(a_budget_waits_for_a_pending_end_that_another_thread_is_completing)
{
    const memory_type *type = first_type(PLAIN);
    gpuscope_arena *limited = arena_begin(app);
    arena_set_budget(limited, MiB);
    gpuscope_arena *pending = arena_begin(limited);
    type->make(pending, queue, MiB);
    arena_defer(pending, linger, &runs);
    arena_end_async(pending);
    finish(queue);

    pthread_t thread;
    pthread_create(&thread, NULL, collect_the_lingerer, limited);
    while (!is_completing)
        pause_for(1);
    CHECK(type->make(limited, queue, MiB));
    pthread_join(thread, NULL);
}
