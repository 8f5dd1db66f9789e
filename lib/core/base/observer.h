/* How the layers tell the trace and the checker what happens, without knowing them. No lock is held in any of
 * these. */
#ifndef GPUSCOPE_OBSERVER_H
#define GPUSCOPE_OBSERVER_H

#include "../../check_hook.h"
#include "backend.h"

typedef struct {
    /* Returns a token for `scope_ends`, or NULL. */
    void *(*scope_begins)(void);
    void (*scope_ends)(void *token, const char *name, const char *site, size_t bytes);
    void (*waited)(const gpuscope_call *, const char *device, uint64_t start, uint64_t end);
    /* Only `device`, `total` and `kinds` are filled in. */
    void (*memory_changed)(const gpuscope_device_counters *);
} gpuscope_observer;

/* NULL for none. They change only while there is no root. */
extern const gpuscope_observer *gpuscope_the_observer;
extern const gpuscope_checker *gpuscope_the_checker;

#endif
