/* Eight threads share a parent, its pools and its queues. */
#include "stress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    THREADS = 8,
    QUEUES = 4
};

static gpuscope_arena *parent;
static cl_context context;
static void *queues[2][QUEUES];
static atomic_int last_tag, deferred, cleaned_up;

static void count_clean_up(void *data)
{
    (void)data;
    cleaned_up++;
}

static void *pick_queue(uint64_t *seed, gpuscope_arena *scope, bool is_hip)
{
    const uint32_t choice = random_below(seed, 16);
    if (choice == 0)
        return is_hip ? hip->stream(scope) : arena_cl_queue(scope, context, NULL, 0);
    void *queue = queues[is_hip][choice % QUEUES];
    if (!is_hip)
        return arena_cl_borrow(scope, queue);
    return hip->borrow(scope, choice == 1 ? hip->per_thread_stream : choice == 2 ? NULL : queue);
}

static void use_memory(uint64_t *seed, gpuscope_arena *scope)
{
    const int type = (int)random_below(seed, hip ? MEMORY_TYPES : FIRST_HIP_TYPE), tag = ++last_tag;
    const bool is_hip = memory_types[type].is_hip;
    void *home = pick_queue(seed, scope, is_hip);
    const size_t size = 256U << random_below(seed, 6);
    void *memory = make_memory(type, scope, home, size);
    sim_set_block(memory, size);
    if (memory_types[type].host_touches)
        sim_host_touch(memory, tag);
    sim_touch(type == 12 || random_below(seed, 3) ? home : pick_queue(seed, scope, is_hip), memory, tag);
    const uint32_t fate = random_below(seed, 12);
    if (fate == 0) {
        arena_release(scope, memory);
    } else if (fate == 1) {
        arena_move(scope, parent, memory);
        arena_label(parent, memory, "shared");
        arena_release(parent, memory);
    }
}

static void *work(void *number)
{
    uint64_t seed = (uintptr_t)number;
    FILE *sink = fopen("/dev/null", "w");
    for (int round = 0; round < (getenv("TEST_SMALL") ? 60 : 400); round++) {
        gpuscope_arena *scope = arena_begin(parent);
        for (uint32_t i = random_below(&seed, 4); i < 4; i++)
            use_memory(&seed, i == 1 ? arena_begin(scope) : scope);
        const uint32_t extra = random_below(&seed, 24);
        if (extra < 4) {
            deferred++;
            arena_defer(extra == 0 ? parent : scope, count_clean_up, NULL);
        } else if (extra == 4) {
            arena_report(parent, sink, GPUSCOPE_JSON);
        } else if (extra == 5) {
            arena_trim(parent);
        } else if (extra == 6) {
            arena_reset(scope);
        } else if (extra == 7) {
            arena_release(parent, arena_cl_event(parent));
            arena_cl_retain_context(scope, context);
        } else if (extra < 12) {
            arena_collect(parent);
        }
        random_below(&seed, 3) ? arena_end(scope) : arena_end_async(scope);
    }
    fclose(sink);
    return NULL;
}

TEST(eight_threads_share_a_parent_pools_and_queues)
{
    const long blocks = heap_blocks();
    spy_stop_log();
    sim_seed(5);
    gpuscope_arena *root = quiet_root();
    cl_device_id device = arena_cl_device(root);
    context = arena_cl_context(root, device);
    parent = arena_begin(root);
    arena_set_pending_limit(parent, 1024 * KiB);
    arena_set_budget(parent, SIZE_MAX);
    /* The last of each runtime is foreign, so it keeps being met and forgotten. */
    for (int i = 0; i < QUEUES - 1; i++)
        queues[0][i] =
            arena_cl_queue(root, context, NULL, i == 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
    queues[0][QUEUES - 1] = clCreateCommandQueue(context, device, 0, NULL);
    if (hip) {
        hip->hold_device(root, 0);
        for (int i = 0; i < QUEUES; i++)
            queues[1][i] = i < QUEUES - 1 ? hip->stream(root) : hip->foreign_stream();
    }

    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK_EQUAL(cleaned_up, deferred);
    arena_cl_adopt_queue(root, queues[0][QUEUES - 1]);
    if (hip)
        hip->adopt_stream(root, queues[1][QUEUES - 1]);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(sim_live(), 0);
    CHECK_EQUAL(heap_blocks(), blocks);
    sim_reset();
}

static atomic_bool is_over;

static void *watch(void *root)
{
    FILE *sink = fopen("/dev/null", "w");
    for (int round = 1; !is_over; round++) {
        arena_report(root, sink, GPUSCOPE_JSON);
        gpuscope_counters(root, &(gpuscope_device_counters){0}, 1);
        if (round % 64 == 0)
            arena_trim(root);
    }
    fclose(sink);
    return NULL;
}

/* ThreadSanitizer is the judge. */
TEST(warm_scopes_come_and_go_while_another_thread_reports_and_trims)
{
    spy_stop_log();
    gpuscope_arena *root = quiet_root();
    cl_command_queue queue = arena_cl_queue(root, arena_cl_context(root, arena_cl_device(root)), NULL, 0);
    pthread_t watcher;
    pthread_create(&watcher, NULL, watch, root);
    uint64_t seed = 1;
    for (int round = 0; round < (getenv("TEST_SMALL") ? 2000 : 40000); round++) {
        ARENA_SCOPE(scope, root);
        for (uint32_t i = random_below(&seed, 4); i < 4; i++) {
            void *block = round % 2 ? arena_cl_svm_scratch(scope, queue, KiB)
                                    : (void *)arena_cl_scratch(scope, queue, KiB);
            if (round % 7 == 0 && i > 0)
                arena_release(scope, block);
        }
    }
    is_over = true;
    pthread_join(watcher, NULL);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(sim_live(), 0);
    sim_reset();
}

static void *begin_and_end_roots(void *shared)
{
    for (int round = 0; round < 200; round++) {
        gpuscope_arena *root = quiet_root();
        const int tag = ++last_tag;
        sim_touch(shared, arena_cl_svm_scratch(root, shared, KiB), tag);
        if (hip)
            sim_touch(NULL, hip->memory(HIP_SCRATCH_TYPE, root, NULL, KiB), tag);
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    }
    return NULL;
}

TEST(roots_come_and_go_on_many_threads)
{
    gpuscope_arena *finder = quiet_root();
    cl_device_id device = arena_cl_device(finder);
    arena_end(finder);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue shared = clCreateCommandQueue(context, device, 0, NULL);
    const long blocks = heap_blocks();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, begin_and_end_roots, shared);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK_EQUAL(heap_blocks(), blocks);
    clFinish(shared);
    clReleaseCommandQueue(shared);
    clReleaseContext(context);
    CHECK_EQUAL(sim_live(), 0);
    sim_reset();
}

static atomic_int stage;

static void end_slowly(void *data)
{
    (void)data;
    stage = 1;
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    stage = 2;
}

static void *end_arena(void *arena)
{
    arena_end(arena);
    return NULL;
}

TEST(a_parents_end_waits_for_a_child_that_another_thread_is_ending)
{
    gpuscope_arena *root = quiet_root(), *child = arena_begin(root);
    arena_defer(child, end_slowly, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, end_arena, child);
    while (stage == 0)
        sched_yield();
    arena_reset(root);
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    CHECK_EQUAL(stage, 2);
    pthread_join(thread, NULL);
}
