#ifndef CHECK_VERDICT_H
#define CHECK_VERDICT_H

#include "child.h"
#include "options.h"

typedef enum {
    VERDICT_CLEAN,
    VERDICT_FINDINGS,
    VERDICT_NO_CALLS,
    VERDICT_UNREADABLE,
} verdict;

/* Reads every ledger in the directory, and reports on standard error. */
verdict verdict_reach(const char *directory, child ended, const options *chosen);

#endif
