/* Which commands come before which, as vector clocks.
 *
 * A lane is a chain of commands, each ordered behind the one before. A history holds the latest point of each
 * lane that something follows. Only commands that use something whose free needs a wait, and events that the
 * host sets, get a point. A point that the program has waited for drops out, so most histories are empty. */
#ifndef CHECK_HISTORY_H
#define CHECK_HISTORY_H

#include <stddef.h>

#include "../ledger.h"

typedef struct lane lane;

typedef struct {
    lane *lane;
    uint64_t position;
    site_id site;
} point;

/* All zero is the empty history. */
typedef struct {
    point *points;
    size_t count;
    size_t capacity;
} history;

void history_add(history *target, const point *added);
void history_join(history *target, const history *source);
void history_clear(history *target);

/* Adds a new command of `queue` behind all of `past`. `queued` is all that is on that queue. The point is
 * valid until `past` changes. */
const point *history_extend(history *past, const void *queue, const history *queued, site_id site);

/* Adds a gate: a point that opens for a reason that no call shows, as a user event does. */
void history_add_gate(history *target);
bool history_has_closed_gate(const history *past);

/* The program has waited for all of it. */
void history_complete(const history *past);

/* A point of `commands` that is neither complete nor in `past`, or NULL. */
const point *history_outstanding(const history *commands, const history *past);

#endif
