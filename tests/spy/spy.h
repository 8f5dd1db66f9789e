/* Records the calls that reach a driver, and makes chosen ones fail. Thread-safe.
 *
 * For programs that cannot call this interface: SPY_FAIL=N fails the Nth call, SPY_FAIL=N+ that one and
 * all after it, and SPY_SUMMARY=FILE gets "calls=N injected=NAME|none live=N" at exit. */
#ifndef SPY_H
#define SPY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;    /* "clFlush" */
    const void *subject; /* the call's first handle or pointer argument, or NULL */
} spy_call;

/* Forgets the log, the counts and any planned failure, and starts logging. Nothing is logged before. */
void spy_reset(void);
/* Stops logging, so that long loops keep a flat heap. Counting goes on. */
void spy_stop_log(void);

size_t spy_length(void);
spy_call spy_at(size_t position);
/* Calls with this name since the reset; NULL counts all. */
size_t spy_count(const char *name);
/* The first logged call at or after `from` with this name and subject (NULL: any), or -1. */
long spy_find(const char *name, const void *subject, long from);

/* Fails the nth call from now (1 is the next) with this name (NULL: any), and with `forever` all later such
 * calls too. A failed call has no effect. `error` 0 picks an ordinary error of the runtime. */
void spy_fail(const char *name, size_t nth, bool forever, int error);
/* The name of the first call that was made to fail since the reset, or NULL. */
const char *spy_injected(void);

/* References, allocations and mappings that were acquired and not given back. */
long spy_live(void);

/* For interposers and doubles. Logs a call; returns the error to fail it with, or 0. A call that cannot
 * report failure passes `usual_error` 0, and is logged but never chosen. */
int spy_enter(const char *name, const void *subject, int usual_error);
void spy_add_live(long change);

#endif
