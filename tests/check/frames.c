#include "frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "subject/scenario.h"

enum {
    FEWEST_PAIRS = 15,
    MOST_PAIRS = 4000,
    SECONDS_PER_CASE = 3,
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

void print_header(void)
{
    EXPECT(printf("%-32s %5s %10s %10s %7s %9s %6s\n", "frame", "KiB", "direct us", "checked us", "ratio",
                  "added us", "pairs") > 0);
}

void measure(const char *name, size_t size, round_of_frames *run, void *data)
{
    static double times[2][MOST_PAIRS], ratios[MOST_PAIRS], added[MOST_PAIRS];
    run(0, data);
    run(1, data);
    size_t pairs = 0;
    for (double end = now() + SECONDS_PER_CASE; pairs < MOST_PAIRS && (pairs < FEWEST_PAIRS || now() < end);
         pairs++) {
        for (size_t turn = pairs; turn < pairs + 2; turn++) {
            const double start = now();
            run(turn % 2, data);
            times[turn % 2][pairs] = (now() - start) * 1e6 / FRAMES_PER_WAIT;
        }
        ratios[pairs] = times[1][pairs] / times[0][pairs];
        added[pairs] = times[1][pairs] - times[0][pairs];
    }
    EXPECT(printf("%-32s %5zu %10.1f %10.1f %7.3f %9.2f %6zu\n", name, size >> 10, median(times[0], pairs),
                  median(times[1], pairs), median(ratios, pairs), median(added, pairs), pairs) > 0);
}
