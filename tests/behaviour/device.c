/* The part of the fixture that is the same for every back end. */
#include "device.h"

#include <pthread.h>
#include <time.h>

gpuscope_arena *app;
void *queue;

static long live_before;
static const char *no_device;

const memory_type *first_type(unsigned traits)
{
    FOR_EACH_TYPE (traits)
        return type;
    return NULL;
}

gpuscope_device_counters counters(void)
{
    gpuscope_device_counters devices[4], sum = {0};
    for (size_t i = 0, count = arena_counters(app, devices, 4); i < count && i < 4; i++) {
        sum.total.bytes += devices[i].total.bytes;
        sum.total.peak_bytes += devices[i].total.peak_bytes;
        sum.pool_hits += devices[i].pool_hits;
        sum.pool_misses += devices[i].pool_misses;
        sum.pool_bytes += devices[i].pool_bytes;
        sum.pool_in_use += devices[i].pool_in_use;
        sum.pool_peak_in_use += devices[i].pool_peak_in_use;
        sum.pending_bytes += devices[i].pending_bytes;
        sum.waits += devices[i].waits;
        sum.wait_nanoseconds += devices[i].wait_nanoseconds;
    }
    return sum;
}

size_t live_objects(const char *kind)
{
    gpuscope_device_counters devices[4];
    size_t objects = 0;
    for (size_t i = 0, count = arena_counters(app, devices, 4); i < count && i < 4; i++) {
        for (size_t k = 0; k < devices[i].kind_count; k++)
            objects += strcmp(devices[i].kinds[k].kind, kind) == 0 ? devices[i].kinds[k].objects : 0;
    }
    return objects;
}

void begin_app(void)
{
    app = quiet_root();
    queue = new_queue(app);
}

void end_app(gpuscope_status expected)
{
    CHECK_EQUAL(arena_end(app), expected);
    app = NULL;
}

void end_in_every_way(void *(*fill)(gpuscope_arena *), void (*check)(void))
{
    for (int way = 0; way < 3; way++) {
        gpuscope_arena *scope = arena_begin(app);
        void *handle = fill(scope);
        const bool ends = way == 0 || (way == 2 && !handle);
        CHECK_EQUAL(ends       ? arena_end(scope)
                    : way == 1 ? arena_reset(scope)
                               : arena_release(scope, handle),
                    GPUSCOPE_OK);
        check();
        if (!ends)
            CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    }
    {
        ARENA_SCOPE(scope, app);
        fill(scope);
    }
    check();
}

bool collect_again(int tries)
{
    if (tries > 1)
        pause_for(1);
    return tries < 3000 && CHECK_EQUAL(arena_collect(app), GPUSCOPE_OK);
}

void check_finished(void *started)
{
    CHECK(is_finished(*(work *)started));
}

void *end_well(void *arena)
{
    CHECK_EQUAL(arena_end(arena), GPUSCOPE_OK);
    return NULL;
}

void on_new_thread(void *(*run)(void *), void *data)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, data);
    pthread_join(thread, NULL);
}

void pause_for(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static const char *set_up(void)
{
    if ((no_device = open_device()))
        return no_device;
    spy_reset();
    live_before = spy_live();
    begin_app();
    return NULL;
}

static void tear_down(void)
{
    if (no_device)
        return;
    resume();
    if (app)
        end_app(GPUSCOPE_OK);
    forget_work();
#ifdef SIMULATED
    /* A test that forces a leak says so by resetting the double itself. */
    if (sim_live() > 0)
        CHECK_EQUAL(spy_live(), live_before);
    sim_reset();
#else
    CHECK_EQUAL(spy_live(), live_before);
#endif
}

__attribute__((constructor)) static void install_fixture(void)
{
    before_test = set_up;
    after_test = tear_down;
}

void do_nothing(void *unused)
{
    (void)unused;
}

void count_run(void *count)
{
    ++*(int *)count;
}
