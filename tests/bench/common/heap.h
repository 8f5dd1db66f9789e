/* What the library itself takes from malloc, apart from what drivers take. heap.c counts it when preloaded.
 */
#ifndef BENCH_HEAP_H
#define BENCH_HEAP_H

#include <stdatomic.h>

typedef struct {
    atomic_size_t allocations;
    atomic_size_t live_bytes; /* with glibc's header and rounding */
} heap_counts;

extern heap_counts library_heap;

#endif
