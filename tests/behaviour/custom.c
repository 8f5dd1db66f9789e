/* Resources of other libraries are waited for, counted and moved like the library's own. */
#include "device.h"

#ifdef GPUSCOPE_OPENCL
#define OWN(arena, ...) arena_cl_own(arena, queue, __VA_ARGS__)
#else
#define OWN(arena, ...) arena_hip_own(arena, __VA_ARGS__, .stream = queue)
#endif

typedef struct {
    work last_use;
    int destroyed;
} thing;

static void destroy_idle(thing *it)
{
    CHECK(is_finished(it->last_use));
    it->destroyed++;
}

static thing current;
static void *worker;

static void *own_and_use(gpuscope_arena *scope)
{
    current = (thing){0};
    void *handle = OWN(scope, &current, destroy_idle);
    current.last_use = slow_work(worker);
    return handle;
}

static void check_destroyed(void)
{
    CHECK_EQUAL(current.destroyed, 1);
}

TEST(a_custom_resource_outlives_the_work_on_own_and_surrounding_queues)
{
    worker = queue;
    end_in_every_way(own_and_use, check_destroyed);
    worker = new_queue(app);
    end_in_every_way(own_and_use, check_destroyed);
}

TEST(a_custom_resource_waits_for_a_siblings_queue_only_if_it_asks_to)
{
    NEEDS_HOLD();
    void *siblings = new_queue(arena_begin(app));
    int destroyed = 0;
    hold(siblings);
    thing shared = {.last_use = slow_work(siblings)};
    gpuscope_arena *scope = arena_begin(app);
    OWN(scope, &destroyed, count_run);
    CHECK(arena_end(scope) == GPUSCOPE_OK && destroyed == 1 && !is_finished(shared.last_use));
    resume();
    scope = arena_begin(app);
    OWN(scope, &shared, destroy_idle, .after = GPUSCOPE_AFTER_ALL_QUEUES);
    CHECK(arena_end(scope) == GPUSCOPE_OK && shared.destroyed == 1);
}

TEST(a_resource_on_no_device_waits_for_a_queue_whose_borrower_has_ended)
{
    void *foreign = raw_queue();
    gpuscope_arena *owner = arena_begin(app), *sibling = arena_begin(app);
    thing shared = {0};
    arena_own(owner, &shared, destroy_idle, .after = GPUSCOPE_AFTER_ALL_QUEUES);
    borrow(sibling, foreign);
    shared.last_use = slow_work(foreign);
    arena_end(sibling);
    CHECK(arena_end(owner) == GPUSCOPE_OK && shared.destroyed == 1);
    destroy_raw_queue(foreign);
}

TEST(a_custom_resource_can_need_no_wait)
{
    int destroyed = 0;
    gpuscope_arena *scope = arena_begin(app);
    OWN(scope, &destroyed, count_run, .after = GPUSCOPE_AFTER_NOTHING);
    slow_work(queue);
    mark();
    CHECK(arena_end(scope) == GPUSCOPE_OK && destroyed == 1 && waits_since_mark() == 0);
}

TEST(an_async_end_below_the_limit_calls_no_destroy_function)
{
    int destroyed[2] = {0};
    for (int round = 0; round < 2; round++) {
        gpuscope_arena *scope = arena_begin(app);
        OWN(scope, &destroyed[round], count_run,
            .after = round ? GPUSCOPE_AFTER_SCOPE : GPUSCOPE_AFTER_NOTHING);
        arena_end_async(scope);
        finish(queue);
    }
    CHECK(destroyed[0] == 0 && destroyed[1] == 0);
    COLLECT_UNTIL(destroyed[0] == 1 && destroyed[1] == 1);
}

/* Each round leaves a MiB to an async end. Returns the most that were alive. */
static int run_rounds(gpuscope_arena *parent)
{
    enum {
        ROUNDS = 40
    };
    static thing things[ROUNDS];
    int most = 0;
    for (int round = 0; round < ROUNDS; round++) {
        gpuscope_arena *scope = arena_begin(parent);
        things[round] = (thing){0};
        OWN(scope, &things[round], destroy_idle, .size = MiB);
        things[round].last_use =
            quick_write(queue, first_type(PLAIN), first_type(PLAIN)->make(app, queue, KiB), 1);
        CHECK_EQUAL(arena_end_async(scope), GPUSCOPE_OK);
        int alive = 0;
        for (int i = 0; i <= round; i++)
            alive += !things[i].destroyed;
        most = alive > most ? alive : most;
    }
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    for (int i = 0; i < ROUNDS; i++)
        CHECK_EQUAL(things[i].destroyed, 1);
    return most;
}

TEST(the_pending_limit_bounds_custom_memory)
{
    gpuscope_arena *parent = arena_begin(app);
    arena_set_pending_limit(parent, 4 * MiB);
    CHECK_EQUAL(run_rounds(parent), 4);
}

TEST(a_budget_makes_room_for_custom_memory_before_it_fails)
{
    gpuscope_arena *parent = arena_begin(app);
    arena_set_budget(parent, 3 * MiB);
    CHECK_EQUAL(run_rounds(parent), 3);

    int destroyed[2] = {0};
    gpuscope_arena *small = arena_begin(app);
    arena_set_budget(small, MiB);
    CHECK(OWN(small, &destroyed[0], count_run, .size = 8 * MiB, .is_view = true));
    CHECK(OWN(small, &destroyed[1], count_run, .size = MiB + 1));
    CHECK(arena_native_error(small) != 0);
    CHECK_FAILURE(small, GPUSCOPE_OVER_BUDGET, "1048577 more bytes");
    arena_release(small, &destroyed[1]);
    CHECK(destroyed[1] == 1 && first_type(PLAIN)->make(small, queue, MiB));
    CHECK(arena_end(small) == GPUSCOPE_OK && destroyed[0] == 1);
}

TEST(a_custom_resource_is_counted_by_its_name_on_its_device)
{
    int destroyed[3] = {0};
    gpuscope_arena *scope = arena_begin(app);
    const size_t before = counters().total.bytes, devices = arena_counters(app, NULL, 0);
    OWN(scope, &destroyed[0], count_run, .name = "USM", .size = 3000);
    OWN(scope, &destroyed[1], count_run, .name = "USM", .size = 5000);
    OWN(scope, &destroyed[2], count_run);
    CHECK(live_objects("USM") == 2 && live_objects("count_run") == 1);
    CHECK(counters().total.bytes == before + 8000 && arena_counters(app, NULL, 0) == devices);
    CHECK_CONTAINS(report_of(scope, GPUSCOPE_TEXT), "USM, 5000 bytes, from " __FILE__);
    arena_end(scope);
    CHECK(live_objects("USM") == 0 && counters().total.bytes == before);
}

TEST(a_moved_custom_resource_is_waited_for_on_its_old_arenas_queues)
{
    gpuscope_arena *from = arena_begin(app), *to = arena_begin(app);
    void *foreign = raw_queue();
    borrow(from, foreign);
    thing moved = {0};
    OWN(from, &moved, destroy_idle, .size = KiB);
    moved.last_use = slow_work(foreign);
    CHECK_EQUAL(arena_move(from, to, &moved), GPUSCOPE_OK);
    CHECK(arena_end(from) == GPUSCOPE_OK && moved.destroyed == 0);
    CHECK(arena_end(to) == GPUSCOPE_OK && moved.destroyed == 1);
    destroy_raw_queue(foreign);
}

static const memory_type *registered_type;

static void unregister(void *memory)
{
    quick_write(queue, registered_type, memory, 5);
    check_value(queue, registered_type, memory, 5);
    current.destroyed++;
}

TEST(a_custom_resource_keeps_the_memory_that_has_its_handle)
{
    FOR_EACH_TYPE (0) {
        gpuscope_arena *from = arena_begin(app), *to = arena_begin(app);
        void *memory = type->make(from, queue, KiB);
        registered_type = type;
        current = (thing){0};
        OWN(from, memory, unregister);
        CHECK(arena_move(from, to, memory) == GPUSCOPE_OK && arena_end(from) == GPUSCOPE_OK);
        arena_trim(app);
        CHECK(type->make(to, queue, KiB) != memory);
        CHECK(arena_end(to) == GPUSCOPE_OK && current.destroyed == 1);
    }
}

TEST(a_stale_arena_destroys_a_custom_resource_at_once_after_a_wait)
{
    gpuscope_arena *stale = arena_begin(app);
    arena_end(stale);
    thing late = {.last_use = slow_work(queue)};
    CHECK(!OWN(stale, &late, destroy_idle) && late.destroyed == 1);
}
