#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <gpuscope/core.h>

/* Makes the library allocate in every way that it can, and leaves as much as possible to the end of `root`:
 * live and pending children, pools, labels, an error, a budget and an index of `records` handles. True if all
 * went as planned; the end of `root` then returns GPUSCOPE_USER_ERROR. */
bool run_workload(gpuscope_arena *root, void *queue, size_t records);

enum {
    /* An index of this size is still on the heap when it has emptied. */
    MOST_RECORDS = 30000
};

#endif
