/* gpuscope's scratch, which has stricter rules than the plain memory that it is under the checker. */
#ifndef CHECK_SCRATCH_H
#define CHECK_SCRATCH_H

#include "visit.h"

/* The byte that fresh scratch is filled with. Floats of every width read it as NaN. */
enum {
    SCRATCH_PATTERN = 0xff
};

/* Both return the block, or NULL if the checker did not see it made. */
object *scratch_mark(const gpuscope_scratch_facts *facts);
object *scratch_find(const void *block);
void scratch_unmark(object *block);
void scratch_end(object *block, site_id site);

/* Whether the runtime itself orders the two queues. */
typedef bool queue_relation(void *queue, void *home);

/* Reports the scratch that a command reached, if its scope is over or does not cover the queue. A replay or a
 * recording has no `are_ordered`, since any queue will do for it. */
void scratch_check(visit *current, void *queue, queue_relation *are_ordered);

#endif
