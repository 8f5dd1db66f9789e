/* Follows the order of HIP's commands, the program's waits for them, and which streams capture. */
#ifndef CHECK_HIP_STREAMS_H
#define CHECK_HIP_STREAMS_H

#include "hip_visit.h"

/* The handle that the call means. */
hipStream_t streams_named_by(const hip_call *facts);
/* NULL if it is not known. The special streams are those of the device with this ordinal. */
object *streams_find(hipStream_t stream, int ordinal);
/* Whether each waits for the other by itself. A `home` that is not known is a special stream. */
bool streams_are_ordered(void *stream, void *home);

/* The capture that a stream or an event is in, or NULL. Takes NULL. */
object *streams_capture_of(object *item);
void streams_set_capture(object *item, object *capture);

/* Fills in the visit's `past` before the call, since what other threads enqueue during it does not count. */
void streams_prepare(hip_visit *current);
/* After any call that succeeded. */
void streams_commit(hip_visit *current);

#endif
