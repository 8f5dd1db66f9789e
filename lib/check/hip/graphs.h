/* Keeps for each graph all that its nodes use. */
#ifndef CHECK_HIP_GRAPHS_H
#define CHECK_HIP_GRAPHS_H

#include "hip_visit.h"

/* Whether a stream may be capturing, so that a wait for a device would fail. */
bool graphs_may_capture(void);

void graphs_begin_capture(hip_visit *current);
/* `graph` is what the capture gave, or NULL. */
void graphs_end_capture(hip_visit *current, object *graph);
void graphs_fail_capture(hip_visit *current, hipError_t error);

/* Gives a new graph, or executable graph, what the call's graphs use. */
void graphs_fill(const hip_call *facts, object *graph);
/* After a command was captured, or a node added or changed. */
void graphs_record(hip_visit *current);

#endif
