/* A workload, written down beforehand as a list of events, so that every way replays the same calls and none
 * is timed making them up. */
#ifndef BENCH_SCRIPT_H
#define BENCH_SCRIPT_H

#include "bench.h"

enum {
    DEEPEST_SCOPE = 16,
    QUICK_STEPS = 5,
    BLOCK_ALIGNMENT = 256
};

typedef enum {
    BEGIN_SCOPE,
    END_SCOPE,
    TAKE,
    TAKE_AND_FILL,
    RELEASE,
    END_STEP
} script_verb;

typedef struct {
    script_verb verb;
    uint32_t slot; /* where the block is kept; for END_SCOPE, the scope's first */
    size_t size;   /* in bytes; for END_SCOPE, the number of the scope's blocks */
} script_event;

typedef struct {
    script_event *events;
    size_t count, capacity;
    size_t steps; /* to play: after the last event, the list starts again */
    size_t slots;
    size_t peak;         /* the most bytes in use */
    size_t aligned_peak; /* the same with each block padded, for the stack; 0 unless all is in scopes */
} script;

/* The scoped workloads, with their sizes divided by `shrink`. */
enum {
    SCOPED_WORKLOADS = 6
};
const char *scoped_name(size_t workload);
script scoped_script(size_t workload, size_t shrink);

/* A CSV file with the columns id, lower, upper and size, as one step. Dies of a bad one, naming the line. */
script read_trace(const char *path, size_t shrink);

void append_event(script *to, script_event event);

#endif
