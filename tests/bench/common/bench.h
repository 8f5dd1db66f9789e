/* What every part of the benchmarks shares. */
#ifndef BENCH_H
#define BENCH_H

#include <gpuscope/core.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Times are in nanoseconds. */
#define MICROSECOND 1e3
#define MILLISECOND 1e6
#define SECOND 1e9

/* The blocks in a frame, or the clean-ups in a scope. */
enum {
    BLOCKS = 16
};

enum {
    USUAL_ROUNDS = 10000
};

typedef struct {
    bool quick;          /* only shows that everything runs: the figures mean nothing */
    size_t rounds;       /* of the section "rounds" */
    size_t shrink;       /* divides the sizes of workloads and traces; 0 leaves that to the device */
    const char **traces; /* the files of the section "replay" */
    size_t trace_count;
} bench_options;

extern bench_options options;

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Dies of NULL. */
void *need(void *handle);
/* `full`, or a small part of it in a quick run. */
size_t scaled(size_t full);

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* Uniform in [0, 1), and the same on every machine. */
double random_unit(uint64_t *seed);
size_t random_below(uint64_t *seed, size_t limit);

/* A root that dies of any failure, with the back end's device if there is one. */
gpuscope_arena *begin_root(void);
/* The counters of all devices, added up. */
gpuscope_device_counters read_counters(const gpuscope_arena *arena);

/* The sections, in the order in which they run. */
void bench_warm(void);
void bench_workloads(void);
void bench_replay(void);
void bench_frames(void);
void bench_plain(void);
void bench_queues(void);
void bench_idle(void);
void bench_overlap(void);
void bench_threads(void);
void bench_backlog(void);
void bench_cleanups(void);
void bench_memory(void);
void bench_ownership(void);
void bench_trace(void);
void bench_rounds(void);
void bench_alive(void);
void bench_growth(void);
void bench_calls(void);

#endif
