/* Clean-ups that use their own arena, or end those around it, while an end, a reset or a release runs. */
#include "device.h"

#include <pthread.h>
#include <stdatomic.h>

static gpuscope_arena *scope, *parent;
static gpuscope_status result;
static const memory_type *written_type;
static void *memory;
static work started;
static int runs;

static void end_arena(void *arena)
{
    result = arena_end(*(gpuscope_arena **)arena);
}

static void reset_arena(void *arena)
{
    result = arena_reset(*(gpuscope_arena **)arena);
}

TEST(a_clean_up_that_a_reset_or_release_runs_ends_neither_its_arena_nor_an_ancestor)
{
    for (int way = 0; way < 4; way++) {
        gpuscope_arena **ended = way & 1 ? &parent : &scope;
        parent = arena_begin(app);
        scope = arena_begin(parent);
        arena_defer(scope, end_arena, ended);
        CHECK_EQUAL(way & 2 ? arena_release(scope, ended) : arena_reset(scope),
                    way == 0 ? GPUSCOPE_INVALID : GPUSCOPE_OK);
        CHECK_EQUAL(result, GPUSCOPE_INVALID);
        if (way > 0)
            CHECK_FAILURE(*ended, GPUSCOPE_INVALID,
                          ended == &parent ? "cannot end an ancestor" : "cannot end its arena");
        CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
        CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    }
}

TEST(a_clean_up_cannot_reset_an_ancestor)
{
    runs = 0;
    parent = arena_begin(app);
    arena_defer(parent, count_run, &runs);
    scope = arena_begin(parent);
    arena_defer(scope, reset_arena, &parent);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    CHECK_EQUAL(result, GPUSCOPE_INVALID);
    CHECK_FAILURE(parent, GPUSCOPE_INVALID, "a clean-up cannot reset");
    CHECK_EQUAL(runs, 0);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK_EQUAL(runs, 1);
}

static void write_memory(void *unused)
{
    (void)unused;
    started = slow_write(queue, written_type, memory, 1);
}

TEST(pending_memory_outlives_the_work_of_a_childs_clean_up)
{
    FOR_EACH_TYPE (PLAIN | WAITS) {
        parent = arena_begin(app);
        scope = arena_begin(parent);
        memory = (written_type = type)->make(scope, queue, KiB);
        arena_defer(arena_begin(scope), write_memory, NULL);
        CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
        CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
        CHECK(is_finished(started));
    }
}

#ifdef SIMULATED
static atomic_bool stops;

static void *exceed_the_budget(void *unused)
{
    ARENA_SCOPE(worker, parent);
    for (void *own = new_queue(worker); !stops; arena_clear_error(worker))
        first_type(PLAIN)->make(worker, own, MiB);
    return unused;
}

TEST(an_arena_outlives_a_pending_child_that_another_thread_completes)
{
    pthread_t threads[3];
    spy_stop_log();
    parent = arena_begin(app);
    arena_set_handler(parent, NULL, NULL);
    arena_set_budget(parent, MiB);
    first_type(PLAIN)->make(parent, queue, KiB);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, exceed_the_budget, NULL);
    for (int round = 0; round < 10000; round++) {
        ARENA_SCOPE(outer, parent);
        gpuscope_arena *middle = arena_begin(outer), *inner = arena_begin(middle);
        first_type(PLAIN)->make(inner, queue, KiB);
        arena_end_async(inner);
        arena_end_async(middle);
    }
    stops = true;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
}

TEST(a_release_of_scratch_waits_for_nothing_when_there_is_no_slab_to_give_back)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        gpuscope_arena *holder = quiet_root();
        void *own = new_queue(holder), *small = type->make(holder, own, KiB);
        type->make(holder, own, KiB);
        scope = arena_begin(holder);
        type->make(scope, own, 8 * MiB);
        arena_end(scope);
        scope = arena_begin(holder);
        type->make(scope, own, 4 * MiB);
        arena_trim(app);
        arena_end_async(scope);
        arena_trim(app);
        const work running = slow_work(own);
        CHECK_EQUAL(arena_release(holder, small), GPUSCOPE_OK);
        CHECK(!is_finished(running));
        arena_end(holder);
    }
}

static void *home;

static void *use_scratch_once(void *unused)
{
    memory = written_type->make(scope, home, KiB);
    slow_write(home, written_type, memory, 1);
    CHECK_EQUAL(arena_release(scope, memory), GPUSCOPE_OK);
    return unused;
}

TEST(scratch_is_safe_on_the_queues_around_a_scope_that_comes_from_another_thread)
{
    written_type = first_type(DEVICE_ONLY);
    borrow(app, queue);
    scope = arena_begin(app);
    home = new_queue(scope);
    on_new_thread(use_scratch_once, NULL);
    check_value(queue, written_type, written_type->make(scope, home, KiB), 2);
}

static void *borrow_home(void *arena)
{
    borrow(arena, home);
    return NULL;
}

static void *move_scratch(void *to)
{
    CHECK_EQUAL(arena_move(scope, to, memory), GPUSCOPE_OK);
    return borrow_home(scope);
}

TEST(moved_scratch_is_safe_on_a_new_queue_of_the_thread_that_took_it)
{
    gpuscope_arena *root = quiet_root(), *to = arena_begin(root);
    written_type = first_type(DEVICE_ONLY);
    scope = arena_begin(root);
    home = raw_queue();
    use_scratch_once(NULL);
    memory = written_type->make(scope, home, KiB);
    on_new_thread(move_scratch, to);
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    check_value(new_queue(root), written_type, memory, 2);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    destroy_raw_queue(home);
}

TEST(scratch_is_safe_on_a_parents_new_queue_after_another_thread_has_passed_its_own)
{
    gpuscope_arena *root = quiet_root();
    written_type = first_type(DEVICE_ONLY);
    scope = arena_begin(root);
    home = new_queue(scope);
    use_scratch_once(NULL);
    memory = written_type->make(scope, home, KiB);
    on_new_thread(borrow_home, scope);
    check_value(new_queue(root), written_type, memory, 2);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
}
#endif
