/* How much the pools hold, and when they give it back. */
#include "device.h"

#include <time.h>

typedef struct {
    const memory_type *type;
    size_t unit; /* that all sizes are multiples of */
    size_t in_use, peak;
    uint64_t seed;
    size_t most_percent_held; /* from the fourth step on */
} workload;

static void *take(workload *load, gpuscope_arena *scope, size_t units)
{
    load->in_use += units * load->unit;
    load->peak = load->in_use > load->peak ? load->in_use : load->peak;
    void *block = !load->type ? NULL : load->type->make(scope, queue, units * load->unit);
    CHECK(block);
    return block;
}

/* One large block among small ones, under a block that lives for the whole step. */
static void layers(workload *load, size_t n)
{
    const size_t before = load->in_use;
    ARENA_SCOPE(step, app);
    take(load, step, n);
    for (int layer = 0; layer < 3; layer++) {
        ARENA_SCOPE(inner, step);
        take(load, inner, 3 * n);
        take(load, inner, n * n);
        load->in_use = before + n * load->unit;
    }
    load->in_use = before;
}

static void random_layers(workload *load, int step)
{
    (void)step;
    layers(load, 8 + random_below(&load->seed, 56));
}

static void phases(workload *load, int step)
{
    ARENA_SCOPE(scope, app);
    for (int i = 0; i < (step % 2 ? 1 : 512); i++)
        take(load, scope, step % 2 ? 4096 : 8);
    load->in_use -= 4096 * load->unit;
}

/* Blocks that go in any order, the same at each step. */
static void trace(workload *load, int step)
{
    (void)step;
    uint64_t seed = 5;
    void *blocks[200] = {0};
    size_t units[200] = {0};
    for (uint32_t event = 0; event < 1200; event++) {
        const uint32_t i = event < 1000 ? random_below(&seed, 200) : event - 1000;
        arena_release(app, blocks[i]);
        load->in_use -= units[i] * load->unit;
        units[i] = event < 1000 ? 1 + random_below(&seed, 8U << random_below(&seed, 5)) : 0;
        blocks[i] = units[i] ? take(load, app, units[i]) : NULL;
    }
}

typedef void step_of_work(workload *, int step);

/* Returns the misses from the fourth step on. */
static uint64_t run(workload *load, step_of_work *step_of, int steps)
{
    uint64_t misses = 0;
    for (int step = 0; step < steps; step++) {
        misses = step == 3 ? counters().pool_misses : misses;
        step_of(load, step);
        finish(queue);
        const size_t hundredth = load->peak / 100,
                     percent = (counters().pool_bytes + hundredth - 1) / hundredth;
        CHECK(percent <= 150);
        if (step >= 3 && percent > load->most_percent_held)
            load->most_percent_held = percent;
    }
    return counters().pool_misses - misses;
}

static workload begin_work(const memory_type *type)
{
    end_app(GPUSCOPE_OK);
    begin_app();
    spy_stop_log();
    return (workload){type, 32 * KiB, .seed = 1};
}

#define carved_type() first_type(CARVED | DEVICE_ONLY)

#define NEEDS_SLABS() SKIP_UNLESS(carved_type(), "this runtime has no scratch that is carved")

/* On a busy machine a real fence can miss the pool's short poll, which puts a merge off. */
#ifdef SIMULATED
#define TRIES 1
#else
#define TRIES 3
#endif

/* `prepare` may be NULL. */
static void check_settling(void (*prepare)(workload *), step_of_work *step_of, int steps, size_t percent_held,
                           uint64_t most_misses)
{
    workload load;
    uint64_t misses;
    int tries = 0;
    do {
        load = begin_work(carved_type());
        if (prepare)
            prepare(&load);
        misses = run(&load, step_of, steps);
    } while (++tries < TRIES && (misses > most_misses || load.most_percent_held > percent_held));
    CHECK(misses <= most_misses);
    CHECK(load.most_percent_held <= percent_held);
}

static void one_step(workload *load)
{
    layers(load, 40);
}

static void one_step_beside_a_block(workload *load)
{
    take(load, app, 32);
    one_step(load);
}

TEST(changing_sizes_hold_little_more_than_their_peak_also_beside_a_block_that_stays)
{
    NEEDS_SLABS();
    /* A few misses for each new peak. */
    check_settling(one_step, random_layers, 60, 106, 20);
    check_settling(one_step_beside_a_block, random_layers, 60, 106, 20);
}

TEST(many_small_blocks_and_one_large_one_share_a_slab)
{
    NEEDS_SLABS();
    check_settling(NULL, phases, 8, 105, 0);
}

TEST(a_trace_needs_no_allocation_once_it_repeats)
{
    NEEDS_SLABS();
    check_settling(NULL, trace, 6, 130, 0);
}

static void growing_layers(workload *load, int step)
{
    layers(load, 4 + (size_t)step / 2);
    take(load, app, 1);
}

TEST(work_that_keeps_growing_stays_within_the_bound)
{
    NEEDS_SLABS();
    workload load = begin_work(carved_type());
    run(&load, growing_layers, 100);
}

static void creeping(workload *load, int step)
{
    layers(load, 300 + (size_t)step);
}

TEST(work_that_grows_by_a_little_at_each_step_allocates_rarely)
{
    NEEDS_SLABS();
    workload load = begin_work(carved_type());
    load.unit = 512;
    CHECK(run(&load, creeping, 400) <= 80);
}

#ifdef SIMULATED
TEST(any_work_runs_from_cold_on_a_device_of_130_percent_of_its_peak)
{
    step_of_work *const works[] = {random_layers, phases, trace, growing_layers};
    for (size_t i = 0; i < 4 * 3; i++) {
        size_t peak = (size_t)64 << 30;
        for (int pass = 0; pass < 2; pass++) {
            sim_set_capacity(0, peak / 10 * 13);
            workload load = begin_work(carved_type());
            load.seed = i;
            for (int step = 0; step < (works[i % 4] == trace ? 3 : 30); step++)
                works[i % 4](&load, step);
            peak = load.peak;
        }
    }
}
#endif

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void use_each_type(gpuscope_arena *parent, void *on, size_t size)
{
    ARENA_SCOPE(scope, parent);
    FOR_EACH_TYPE (SCRATCH)
        type->make(scope, on, size);
    arena_end(scope);
    finish(on);
}

TEST(a_spike_goes_back_within_five_seconds_and_work_that_repeats_keeps_its_memory)
{
    gpuscope_arena *other = quiet_root();
    void *repeating = new_queue(other);
    use_each_type(other, repeating, 4 * MiB);
    const size_t kept = counters().pool_bytes;
    use_each_type(app, queue, 40 * MiB);
    /* Taken between steps, so it must not pin the spike's slab. */
    first_type(DEVICE_ONLY)->make(app, queue, 64 * KiB);
    FOR_EACH_TYPE (DEVICE_ONLY)
        type->make(app, queue, 100 * KiB);
    double last = seconds();
    for (int round = 1; round <= 50; round++) {
        pause_for(100);
        use_each_type(app, queue, 16 * KiB);
        if (round % 24 != 0)
            continue;
        const uint64_t misses = counters().pool_misses;
        use_each_type(other, repeating, 4 * MiB);
        /* On a loaded machine it may not have repeated in time. */
        CHECK(counters().pool_misses == misses || seconds() - last > 3);
        last = seconds();
    }
    CHECK(counters().pool_bytes <= kept + 2 * MiB);
    arena_end(other);
}

TEST(room_for_a_first_step_that_left_holes_goes_back_under_slightly_smaller_steps)
{
    NEEDS_SLABS();
    workload load = begin_work(carved_type());
    gpuscope_arena *first = arena_begin(app);
    arena_release(first, take(&load, first, 208));
    load.in_use = 0;
    void *hole = take(&load, first, 200);
    take(&load, first, 8);
    arena_release(first, hole);
    load.in_use -= 200 * load.unit;
    take(&load, first, 2000);
    arena_end(first);
    const double start = seconds();
    /* The count is for a loaded machine. */
    for (int round = 0; round < 50 || seconds() - start < 3; round++) {
        load.in_use = 0;
        layers(&load, 41);
        finish(queue);
        pause_for(50);
    }
    CHECK(counters().pool_bytes <= load.peak + load.peak / 16);
}

TEST(a_spike_goes_back_also_under_frames_that_overlap)
{
    NEEDS_SLABS();
    begin_work(carved_type());
    use_each_type(app, queue, 40 * MiB);
    gpuscope_arena *frames[2] = {0};
    const double start = seconds();
    /* The count is for a loaded machine. */
    for (int round = 0; round < 90 || seconds() - start < 5; round++) {
        arena_end(frames[round % 2]);
        frames[round % 2] = arena_begin(app);
        FOR_EACH_TYPE (SCRATCH)
            quick_write(queue, type, type->make(frames[round % 2], queue, MiB), round + 1);
        finish(queue);
        pause_for(50);
    }
    CHECK(counters().pool_bytes <= 20 * MiB);
}

TEST(a_spike_that_comes_again_uses_the_slab_that_a_block_has_pinned)
{
    NEEDS_SLABS();
    workload load = begin_work(carved_type());
    phases(&load, 1);
    take(&load, app, 64);
    for (const double start = seconds(); seconds() - start < 4.5; pause_for(50))
        layers(&load, 8);
    for (int step = 0; step < 4; step++) {
        layers(&load, 60);
        CHECK(counters().pool_bytes <= load.peak + load.peak / 4);
    }
}

#ifdef SIMULATED
TEST(giving_back_the_memory_of_many_queues_fences_each_only_a_few_times)
{
    enum {
        QUEUES = 40
    };
    const memory_type *type = first_type(DEVICE_ONLY);
    gpuscope_arena *scopes[QUEUES];
    void *queues[QUEUES];
    for (int i = 0; i < QUEUES; i++) {
        gpuscope_arena *owner = arena_begin(app);
        queues[i] = new_queue(owner);
        type->make(scopes[i] = arena_begin(owner), queues[i], MiB);
    }
    for (int i = 0; i < QUEUES; i++)
        arena_end(scopes[i]);
    mark();
    for (int round = 0; round < 120 && counters().pool_bytes >= MiB; round++) {
        pause_for(50);
        ARENA_SCOPE(scope, app);
        type->make(scope, queue, PAGE);
    }
    CHECK(counters().pool_bytes < MiB);
    CHECK(fences_since_mark() + spy_count("hipStreamQuery") <= 8 * QUEUES);
}
#endif

TEST(after_a_trim_the_pools_do_not_fill_up_to_the_old_peak)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        workload load = begin_work(type);
        layers(&load, 60);
        arena_trim(app);
        CHECK(counters().pool_bytes == 0 && counters().pool_peak_in_use == 0);
        load.peak = 0;
        for (size_t n = 2; n < 16; n++)
            layers(&load, n);
        CHECK(counters().pool_bytes <= load.peak + load.peak / 2);
    }
}

static void check_cap(const memory_type *type, size_t cap)
{
    workload load = {type, 32 * KiB, .seed = 1};
    for (int step = 0; step < 30; step++) {
        layers(&load, 4 + random_below(&load.seed, 13));
        CHECK(counters().total.peak_bytes <= cap);
    }
    /* More than the cap is served, and not kept. */
    layers(&load, 30);
    CHECK(counters().pool_bytes <= cap);
}

TEST(a_call_or_a_variable_caps_what_the_pools_hold)
{
    FOR_EACH_TYPE (DEVICE_ONLY) {
        begin_work(type);
        arena_set_pool_limit(app, 13 * MiB);
        check_cap(type, 13 * MiB);
        arena_set_pool_limit(app, 0);
        CHECK_EQUAL(counters().pool_bytes, 0);

        set_variable("GPUSCOPE_POOL_LIMIT", "13M");
        begin_work(type);
        set_variable("GPUSCOPE_POOL_LIMIT", NULL);
        check_cap(type, 13 * MiB);

        workload load = begin_work(type);
        layers(&load, 30);
        CHECK(counters().pool_bytes >= load.peak);
    }
}

#ifdef SIMULATED
/* On NVIDIA's OpenCL the slow work here can be over before the scope begins. */
TEST(over_the_cap_an_end_that_can_give_nothing_back_waits_for_nothing)
{
    NEEDS_SLABS();
    workload load = begin_work(carved_type());
    arena_set_pool_limit(app, 10 * MiB);
    arena_release(app, take(&load, app, 32));
    take(&load, app, 1);
    take(&load, app, 640);
    layers(&load, 2);
    const work running = slow_work(queue);
    layers(&load, 2);
    CHECK(!is_finished(running));
}
#endif

#define NEEDS_BUFFERS()                                                                                      \
    const memory_type *type = first_type(DEVICE_ONLY);                                                       \
    SKIP_UNLESS(!type->is_pointer, "this runtime has no buffers")

TEST(a_small_request_never_takes_a_much_larger_buffer)
{
    NEEDS_BUFFERS();
    gpuscope_arena *scope = arena_begin(app);
    type->make(scope, queue, 64 * MiB);
    void *larger = type->make(scope, queue, MiB);
    arena_end(scope);
    CHECK(type->make(app, queue, 4) != larger);
    CHECK(type->make(app, queue, MiB / 2 - 1) != larger);
    CHECK(type->make(app, queue, MiB / 2) == larger);
}

TEST(idle_buffers_are_bounded_in_number)
{
    NEEDS_BUFFERS();
    spy_stop_log();
    type->make(app, queue, 64 * MiB);
    for (size_t size = 64; size <= 4 * KiB; size *= 2) {
        ARENA_SCOPE(scope, app);
        for (int i = 0; i < 500; i++)
            type->make(scope, queue, size);
    }
    CHECK(live_objects(type->name) <= 501 + 1000);
}
