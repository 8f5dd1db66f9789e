/* Work on one queue of a parent must not hold up work on another. Each is also done by hand, since a device
 * may not run two queues at once. */
#include "frame.h"
#include "table.h"

#include <math.h>
#include <pthread.h>

#define LONG_KERNEL (50 * MILLISECOND)

enum {
    SAMPLES = 3,
    SMALL = 4096,
    QUICK_SCOPES = 8
};

typedef struct {
    gpuscope_arena *root;
    void *kernel_queue, *copy_queue;
    void *spun, *copied, *source;
    size_t size;
    uint32_t steps;
    bool kernels, copies, on_scratch;
} pipeline;

static void *block_for(gpuscope_arena *scope, void *queue, size_t size, void *by_hand)
{
    return scope ? backend.kinds[0]->scratch(scope, queue, size) : by_hand;
}

static double run_pipeline(void *data, size_t count)
{
    const pipeline *own = data;
    const double start = now();
    for (size_t i = 0; i < count; i++) {
        if (own->kernels) {
            gpuscope_arena *scope = own->on_scratch ? arena_begin(own->root) : NULL;
            backend.spin(own->kernel_queue, block_for(scope, own->kernel_queue, SMALL, own->spun),
                         own->steps);
            backend.flush(own->kernel_queue);
            arena_end(scope);
        }
        if (own->copies) {
            gpuscope_arena *scope = own->on_scratch ? arena_begin(own->root) : NULL;
            backend.upload(own->copy_queue, block_for(scope, own->copy_queue, own->size, own->copied),
                           own->source, own->size);
            backend.flush(own->copy_queue);
            arena_end(scope);
        }
    }
    backend.await(backend.fence(own->kernel_queue));
    backend.await(backend.fence(own->copy_queue));
    return now() - start;
}

/* More frames than the default pending limit has room for. */
static const plan pipeline_plan = {.budget = 150 * MILLISECOND, .least = 32};

static void time_pipeline(void)
{
    gpuscope_arena *root = begin_root();
    pipeline copies = {root, backend.queue(root), backend.queue(root), .size = scaled(8 * MIB),
                       .copies = true};
    copies.spun = backend.kinds[0]->plain(root, copies.kernel_queue, SMALL);
    copies.copied = backend.kinds[0]->plain(root, copies.copy_queue, copies.size);
    copies.source = backend.staging(root, copies.copy_queue, copies.size);
    way copy = {.run = run_pipeline, .data = &copies};
    measure(&copy, 1, pipeline_plan);
    copies.steps = steps_for(copy.time, copies.kernel_queue, copies.spun);

    pipeline kernels = copies, both = copies;
    kernels.copies = false;
    kernels.kernels = both.kernels = true;
    pipeline ours = both;
    ours.on_scratch = true;
    way ways[] = {{.run = run_pipeline, .data = &copies},
                  {.run = run_pipeline, .data = &kernels},
                  {.run = run_pipeline, .data = &both},
                  {.run = run_pipeline, .data = &ours}};
    measure(ways, COUNT(ways), pipeline_plan);
    arena_end(root);

    static const char *const names[] = {"Copy alone", "Kernel alone", "Both by hand", "Both on scratch"};
    begin_row("overlap");
    for (size_t i = 0; i < COUNT(ways); i++)
        number_cell(names[i], ways[i].time / MICROSECOND);
    end_row();
    const double saved = ways[0].time + ways[1].time - ways[2].time, excess = ways[3].time / ways[2].time - 1;
    const bool device_overlaps = !backend.is_double && saved > fmin(ways[0].time, ways[1].time) / 2;
    target("Copies on one queue beside kernels on another", "within 10% of their overlap by hand",
           device_overlaps ? met_if(excess <= 0.1) : NOT_JUDGED, "%+.1f%%", excess * 100);
}

typedef enum {
    BY_HAND,
    ON_SCRATCH,
    WITH_CLEAN_UP
} manner;

typedef struct {
    gpuscope_arena *root;
    void *slow_queue, *quick_queue, *spun, *stamped;
    uint32_t steps;
    manner how;
    pthread_barrier_t turn;
    double time;
} crew;

static void do_nothing(void *data)
{
    (void)data;
}

static void *work_slowly(void *data)
{
    crew *own = data;
    gpuscope_arena *scope = own->how == BY_HAND ? NULL : arena_begin(own->root);
    backend.spin(own->slow_queue, block_for(scope, own->slow_queue, SMALL, own->spun), own->steps);
    backend.flush(own->slow_queue);
    pthread_barrier_wait(&own->turn);
    pthread_barrier_wait(&own->turn);
    arena_end(scope);
    backend.await(backend.fence(own->slow_queue));
    return NULL;
}

static void *work_quickly(void *data)
{
    crew *own = data;
    pthread_barrier_wait(&own->turn);
    const double start = now();
    for (size_t i = 0; i < QUICK_SCOPES; i++) {
        gpuscope_arena *scope = own->how == BY_HAND ? NULL : arena_begin(own->root);
        backend.kinds[0]->stamp(own->quick_queue, block_for(scope, own->quick_queue, SMALL, own->stamped), 1);
        if (own->how == WITH_CLEAN_UP)
            arena_defer(scope, do_nothing, scope);
        arena_end(scope);
        backend.finish(own->quick_queue);
    }
    own->time = now() - start;
    pthread_barrier_wait(&own->turn);
    return NULL;
}

/* The quick worker's time, while the slow one's kernel runs. The first round warms the pools. */
static double time_crew(crew *own, manner how)
{
    double times[SAMPLES + 1];
    own->how = how;
    for (size_t i = 0; i < COUNT(times); i++) {
        pthread_t slow, quick;
        if (pthread_create(&slow, NULL, work_slowly, own) != 0 ||
            pthread_create(&quick, NULL, work_quickly, own) != 0)
            die("cannot start a thread");
        pthread_join(slow, NULL);
        pthread_join(quick, NULL);
        times[i] = own->time;
    }
    return median(times + 1, SAMPLES);
}

static void time_workers(void)
{
    gpuscope_arena *root = begin_root();
    crew own = {root, backend.queue(root), .quick_queue = backend.queue(root)};
    own.spun = backend.kinds[0]->plain(root, own.slow_queue, SMALL);
    own.stamped = backend.kinds[0]->plain(root, own.quick_queue, SMALL);
    own.steps = options.quick ? 1 : steps_for(LONG_KERNEL, own.slow_queue, own.spun);
    const double start = now();
    backend.spin(own.slow_queue, own.spun, own.steps);
    backend.finish(own.slow_queue);
    const double kernel = now() - start;
    pthread_barrier_init(&own.turn, NULL, 2);
    const double hand = time_crew(&own, BY_HAND), scratch = time_crew(&own, ON_SCRATCH),
                 clean_up = time_crew(&own, WITH_CLEAN_UP);
    pthread_barrier_destroy(&own.turn);
    arena_end(root);

    begin_row("workers");
    number_cell("The other's kernel", kernel / MILLISECOND);
    number_cell("By hand", hand / MILLISECOND);
    number_cell("On scratch", scratch / MILLISECOND);
    number_cell("With a clean-up", clean_up / MILLISECOND);
    end_row();
    const double share = fmax(scratch, clean_up) / kernel;
    target("A worker beside another's long kernel", "does not wait for it: done in half its time",
           kernel > LONG_KERNEL / 4 && hand < kernel / 4 ? met_if(share < 0.5) : NOT_JUDGED, "%.1f%%",
           share * 100);
}

void bench_overlap(void)
{
    time_pipeline();
    time_workers();
}
