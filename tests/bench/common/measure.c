#include "measure.h"

#include <stdlib.h>
#include <time.h>

enum {
    FEWEST_SAMPLES = 3,
    MOST_SAMPLES = 301
};

typedef struct {
    way *timed;
    size_t count;
    double spent;
    size_t taken;
    double samples[MOST_SAMPLES];
} series;

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * SECOND + (double)time.tv_nsec;
}

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Asks twice before it stops, since one slow batch may be a stall. */
static size_t fill_batch(const way *timed, size_t count, const plan *how)
{
    for (int full = 0; full < 2;) {
        const double time = timed->run(timed->data, count);
        if (time > how->budget)
            break;
        full = time < how->batch ? 0 : full + 1;
        count *= full ? 1 : 2;
    }
    return count;
}

static bool is_done(const series *own, double budget)
{
    return own->taken == MOST_SAMPLES || own->spent > (own->taken < FEWEST_SAMPLES ? 5 : 1) * budget;
}

static void sample(series *own)
{
    const double start = now();
    own->samples[own->taken++] = own->timed->run(own->timed->data, own->count) / (double)own->count;
    own->spent += now() - start;
}

static void shuffle(size_t *order, size_t count, uint64_t *seed)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = random_below(seed, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

/* False when no way needs another sample. */
static bool run_round(series *all, size_t *order, size_t count, const plan *how, uint64_t *seed)
{
    const bool first_is_done = is_done(&all[0], how->budget);
    bool sampled = false;
    shuffle(order, count, seed);
    for (size_t i = 0; i < count; i++) {
        if (!(how->paired ? first_is_done : is_done(&all[order[i]], how->budget))) {
            sample(&all[order[i]]);
            sampled = true;
        }
    }
    return sampled;
}

void measure(way *ways, size_t count, plan how)
{
    if (count == 0)
        return;
    if (options.quick)
        how.batch = how.budget = 0;
    const size_t least = how.least ? how.least : 1;
    series *all = need(calloc(count, sizeof *all));
    size_t *order = need(calloc(count, sizeof *order));
    for (size_t i = 0; i < count; i++) {
        all[i].timed = &ways[i];
        ways[i].run(ways[i].data, least);
        all[i].count = how.paired && i > 0 ? all[0].count : fill_batch(&ways[i], least, &how);
    }
    uint64_t seed = 1;
    while (run_round(all, order, count, &how, &seed)) {
    }
    for (size_t i = 1; how.paired && i < count; i++) {
        for (size_t round = 0; round < all[i].taken; round++)
            all[i].samples[round] /= all[0].samples[round];
    }
    for (size_t i = 0; i < count; i++)
        ways[i].time = median(all[i].samples, all[i].taken) * (how.paired && i > 0 ? ways[0].time : 1);
    free(order);
    free(all);
}
