/* Gathers the findings of all processes, and groups those that read the same. */
#ifndef CHECK_FINDINGS_H
#define CHECK_FINDINGS_H

#include "../ledger.h"
#include "options.h"

typedef struct {
    problem problem;
    object_kind kind;
    char *stacks;
    uint64_t count;
    uint64_t bytes;
    uint64_t extra_references;
    size_t order;
    bool is_ignored;
} finding;

typedef struct {
    finding *items;
    size_t count;
} findings;

void findings_add(findings *all, const ledger *book, const ledger_tally *tally, const options *chosen);

typedef struct {
    size_t shown;
    size_t ignored;
} findings_total;

/* Prints them on standard error, and frees them. */
findings_total findings_print(findings *all);

#endif
