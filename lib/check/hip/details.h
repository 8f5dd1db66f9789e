/* What the checker keeps of HIP's objects, beside what it keeps of any. */
#ifndef CHECK_HIP_DETAILS_H
#define CHECK_HIP_DETAILS_H

#include "../engine/quarantine.h"
#include "metadata.h"

typedef struct {
    /* A device. Its object's `commands` are those of all its streams, and its `barriers` those that the null
     * stream waits for. */
    int ordinal;
    object *null_stream;
    quarantine held_frees;

    bool is_blocking;      /* a stream */
    object *capture;       /* that a stream or an event was last in; pinned */
    bool follows_anything; /* an event */

    bool host_touches; /* a block */

    signatures *kernels; /* a module */
    uint64_t edits;      /* a graph: the count of edits to unknown graphs that it has taken in */
} hip_details;

/* For an object that is not gone. */
hip_details *details_of(object *item);
object *device_at(int ordinal);

#endif
