/* Holds freed buffers and SVM back from the driver for a while. A stale handle then cannot be mistaken for
 * a new object at the same address, and SVM that was freed too early stays until its commands are done. */
#ifndef CHECK_QUARANTINE_H
#define CHECK_QUARANTINE_H

#include "objects.h"

bool quarantine_has_room(const object *item, const object *context);
/* Takes over the program's last reference. */
void quarantine_add(object *item, const void *context);

/* These choose what goes back to the driver at the next quarantine_unlock. */
void quarantine_evict_context(const void *context);
/* False if nothing could go. */
bool quarantine_evict_all(void);

/* Drops the lock, then releases what was evicted. */
void quarantine_unlock(void);
void quarantine_disown(void);

#endif
