/* Times several ways of doing one thing against each other. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "bench.h"

typedef struct {
    /* Does the thing `count` times, and returns how long that took. */
    double (*run)(void *data, size_t count);
    void *data;
    double time; /* the result: the median time to do it once */
} way;

typedef struct {
    double batch;  /* the least time for one sample */
    double budget; /* the time to spend on each way */
    size_t least;  /* the count is this times a power of two; 0 means 1 */
    /* For ways that differ little. All use the first one's count, and each time is the first one's, times the
     * median ratio to it within a round. */
    bool paired;
} plan;

/* Warms each way up, then samples them in turn, in a new order each round, so that drift and neighbours hit
 * all alike. */
void measure(way *ways, size_t count, plan how);

double now(void);
/* Sorts the values. */
double median(double *values, size_t count);

#endif
