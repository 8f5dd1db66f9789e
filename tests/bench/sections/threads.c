/* The rate of warm scopes on 8 threads, each with a queue of its own, against one thread's. */
#include "frame.h"
#include "table.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 8,
    SAMPLES = 7,
    SCOPES_PER_LOOK = 32
};

typedef enum {
    OWN_PARENT,
    SHARED_PARENT,
    SHARED_WITH_QUEUES /* the parent also owns the queues, and hands one to each thread */
} layout;

typedef struct {
    gpuscope_arena *root;
    void (*once)(frame *self);
    layout tree;
    void *queues[THREADS];
    atomic_size_t handed_out;
    pthread_barrier_t warm;
    atomic_bool stop;
    atomic_size_t scopes;
} race;

/* Shares nothing, so it shows how far the machine itself scales. */
static void only_compute(frame *self)
{
    volatile uint32_t words[BLOCKS] = {0};
    for (uint32_t i = 0; i < 32 * BLOCKS; i++)
        words[i % BLOCKS] += self->stamp;
}

static void *run_thread(void *data)
{
    race *shared = data;
    ARENA_SCOPE(own, shared->root);
    frame scope = {.kind = backend.kinds[0],
                   .parent = shared->tree == OWN_PARENT ? own : shared->root,
                   .queue = shared->tree == SHARED_WITH_QUEUES ? shared->queues[shared->handed_out++]
                                                               : backend.queue(own),
                   .size = 4 * KIB};
    for (size_t i = 0; i < WARM_UP_STEPS; i++)
        shared->once(&scope);
    pthread_barrier_wait(&shared->warm);
    size_t scopes = 0;
    for (; !atomic_load_explicit(&shared->stop, memory_order_relaxed); scopes += SCOPES_PER_LOOK) {
        for (size_t i = 0; i < SCOPES_PER_LOOK; i++)
            shared->once(&scope);
    }
    shared->scopes += scopes;
    return NULL;
}

/* In scopes per microsecond. */
static double rate_on(size_t count, void (*once)(frame *), layout tree)
{
    race shared = {.root = begin_root(), .once = once, .tree = tree};
    for (size_t i = 0; tree == SHARED_WITH_QUEUES && i < count; i++)
        shared.queues[i] = backend.queue(shared.root);
    pthread_t threads[THREADS];
    pthread_barrier_init(&shared.warm, NULL, (unsigned)count + 1);
    for (size_t i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, run_thread, &shared) != 0)
            die("cannot start a thread");
    }
    pthread_barrier_wait(&shared.warm);
    const double start = now();
    nanosleep(&(struct timespec){.tv_nsec = (long)scaled(40000000)}, NULL);
    shared.stop = true;
    const double time = now() - start;
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&shared.warm);
    arena_end(shared.root);
    return (double)shared.scopes / (time / MICROSECOND);
}

static double speed_up(const char *name, void (*once)(frame *), layout tree)
{
    double one[SAMPLES], all[SAMPLES];
    const size_t samples = scaled(SAMPLES);
    for (size_t i = 0; i < samples; i++) {
        one[i] = rate_on(1, once, tree);
        all[i] = rate_on(THREADS, once, tree);
    }
    begin_row("threads");
    cell("Work", "%s", name);
    number_cell("1 thread", median(one, samples));
    number_cell("8 threads", median(all, samples));
    end_row();
    return median(all, samples) / median(one, samples);
}

void bench_threads(void)
{
    if (sysconf(_SC_NPROCESSORS_ONLN) < THREADS && !options.quick) {
        absent("8 threads", "fewer than 8 processors");
        return;
    }
    const double ours = speed_up("scopes under each thread's own arena", on_scratch, OWN_PARENT);
    const double shared = speed_up("scopes under one shared parent", on_scratch, SHARED_PARENT);
    const double handed = speed_up("the same, with the parent's queues", on_scratch, SHARED_WITH_QUEUES);
    speed_up("control: arithmetic alone", only_compute, OWN_PARENT);
    target("Warm scopes on 8 threads", "6 times one thread's rate", met_if(ours >= 6), "%.1f times", ours);
    target("Warm scopes on 8 threads under one parent", "5 times one thread's rate",
           met_if(shared >= 5 && handed >= 5), "%.1f times, and %.1f with the parent's queues", shared,
           handed);
}
