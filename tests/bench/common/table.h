/* Results, as report.py reads them. Each row is a line of fields between tabs: the table's name, then each
 * column's name and value. The first column is the back end. */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

#include "bench.h"

void begin_row(const char *table);
void cell(const char *column, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* To three digits, or whole from 100 up. */
void number_cell(const char *column, double value);
void size_cell(const char *column, size_t bytes);
void end_row(void);

typedef enum {
    MISSED,
    MET,
    TOO_NOISY,
    NOT_JUDGED /* the target is not meant for this machine, or a peer is absent */
} verdict;

static inline verdict met_if(bool met)
{
    return met ? MET : MISSED;
}

/* `noise` is the difference between two measurements of the same thing. */
static inline verdict within(double tolerance, double excess, double noise)
{
    return noise > tolerance ? TOO_NOISY : met_if(excess <= tolerance);
}

void target(const char *measure, const char *goal, verdict result, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void absent(const char *name, const char *why);

#endif
