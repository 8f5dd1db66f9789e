/* A scope of 16 deferred clean-ups, against talloc's destructors. */
#include "measure.h"
#include "table.h"

#include <pthread.h>
#ifdef HAVE_TALLOC
#include <talloc.h>
#endif

static size_t steps[BLOCKS];

static void clean_up(void *data)
{
    ++*(size_t *)data;
}

static double checked(double start, size_t count)
{
    const double time = now() - start;
    for (size_t i = 0; i < BLOCKS; i++) {
        if (steps[i] != count)
            die("a clean-up ran %zu times instead of %zu", steps[i], count);
        steps[i] = 0;
    }
    return time;
}

static double run_deferred(void *root, size_t count)
{
    const double start = now();
    for (size_t done = 0; done < count; done++) {
        ARENA_SCOPE(scope, root);
        for (size_t i = 0; i < BLOCKS; i++)
            arena_defer(scope, clean_up, &steps[i]);
    }
    return checked(start, count);
}

#ifdef HAVE_TALLOC
static int destruct(void **data)
{
    clean_up(*data);
    return 0;
}

static double with_talloc(void *parent, size_t count)
{
    const double start = now();
    for (size_t done = 0; done < count; done++) {
        void *scope = need(talloc_new(parent));
        for (size_t i = 0; i < BLOCKS; i++) {
            void **step = need(talloc(scope, void *));
            *step = &steps[i];
            talloc_set_destructor(step, destruct);
        }
        talloc_free(scope);
    }
    return checked(start, count);
}

static void race_talloc(way ours, plan how)
{
    void *parent = need(talloc_new(NULL)), *pool = need(talloc_pool(NULL, 16 * KIB));
    way ways[] = {ours, {.run = with_talloc, .data = parent}, {.run = with_talloc, .data = pool}};
    measure(ways, COUNT(ways), how);
    talloc_free(pool);
    talloc_free(parent);

    begin_row("cleanups");
    number_cell("gpuscope", ways[0].time);
    number_cell("talloc", ways[1].time);
    number_cell("talloc, in a `talloc_pool`", ways[2].time);
    end_row();
    target("Scope of 16 deferred clean-ups", "no slower than talloc", met_if(ways[0].time <= ways[1].time),
           "%.2f times its time", ways[0].time / ways[1].time);
}
#else
static void race_talloc(way ours, plan how)
{
    measure(&ours, 1, how);
    begin_row("cleanups");
    number_cell("gpuscope", ours.time);
    end_row();
    absent("talloc", "not found");
}
#endif

static void *do_nothing(void *data)
{
    return data;
}

void bench_cleanups(void)
{
    /* glibc's locks skip their atomic instructions until a process has started a thread. */
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_nothing, NULL) != 0)
        die("cannot start a thread");
    pthread_join(thread, NULL);

    gpuscope_arena *root = begin_root();
    race_talloc((way){.run = run_deferred, .data = root},
                (plan){.batch = 0.5 * MILLISECOND, .budget = 200 * MILLISECOND});
    arena_end(root);
}
