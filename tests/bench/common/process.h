/* Runs a measurement in a process of its own. A driver does not survive a fork, so the caller must not have
 * opened the back end. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include "bench.h"

enum {
    /* The status by which Meson knows a skipped test. */
    EXIT_SKIPPED = 77
};

/* Opens the back end and names its device, or exits with EXIT_SKIPPED. */
void open_or_skip(void);

/* Opens the back end in a child, and calls `work` there. False if the child died. */
bool run_apart(void (*work)(void *data), void *data);

/* Zeroed memory in which children leave their results. It lasts until the process ends. */
void *shared_memory(size_t size);

#endif
