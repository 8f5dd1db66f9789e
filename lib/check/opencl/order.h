/* Follows the order of OpenCL's commands, and the program's waits for them. */
#ifndef CHECK_OPENCL_ORDER_H
#define CHECK_OPENCL_ORDER_H

#include "cl_visit.h"

void order_learn(object *queue, cl_command_queue handle);

/* Adds what the event follows to `past`. */
void order_follow_event(history *past, const void *event);

/* Fills in the visit's `past` before the call, since what other threads enqueue during it does not count. */
void order_prepare(cl_visit *current);
/* After any call that succeeded. */
void order_commit(cl_visit *current);

#endif
