/* Plays a script on one pool, from cold, and measures its time and its memory. */
#ifndef BENCH_PLAY_H
#define BENCH_PLAY_H

#include "backend.h"
#include "script.h"

enum {
    /* A workload repeats from its fourth step. */
    FIRST_STEPS = 3
};

typedef struct {
    double time;
    size_t held; /* the most, between steps */
} span;

typedef struct {
    span all, repeating;
    size_t held_at_end;
    size_t allocations; /* from the driver, once it repeats */
    bool counts_allocations;
    size_t steps;   /* fewer than the script's, if it took too long */
    bool left_cold; /* the pool gave all its memory back, so another script can follow in this process */
} outcome;

outcome play_on_scratch(const script *work, const memory_kind *kind);
outcome play_on_stack(const script *work, const memory_kind *kind);
outcome play_on_peer(const script *work, const memory_kind *kind, const peer *other);

#endif
