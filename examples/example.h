/* What the examples share: their exit statuses, and the check of a result. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <gpuscope.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    EXIT_SKIPPED = 77
};

/* The library has printed the message already. */
static inline int exit_status(gpuscope_status status)
{
    if (status == GPUSCOPE_NO_DEVICE || status == GPUSCOPE_UNSUPPORTED)
        return EXIT_SKIPPED;
    return status == GPUSCOPE_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* For a lack that the library cannot see. */
static inline int unsupported(const char *reason)
{
    (void)fprintf(stderr, "unsupported: %s\n", reason);
    return exit_status(GPUSCOPE_UNSUPPORTED);
}

/* Prints PASSED!, or fails the arena at the first difference. The examples compute only what a float holds
 * exactly, so no tolerance is needed. */
static inline void check_result(gpuscope_arena *arena, const float *actual, const float *expected,
                                size_t count)
{
    if (arena_status(arena) != GPUSCOPE_OK)
        return;
    for (size_t i = 0; i < count; i++) {
        if (actual[i] != expected[i]) {
            arena_fail(arena, "wrong result: element %zu is %g, not %g", i, actual[i], expected[i]);
            return;
        }
    }
    puts("PASSED!");
}

#endif
