/* Gets between the driver and the program's callbacks, which show what has completed and what still lives. */
#ifndef CHECK_CALLBACKS_H
#define CHECK_CALLBACKS_H

#include "cl_visit.h"

/* Replaces the call's callback, if it has one. callbacks_settle must then follow the call. */
void callbacks_wrap(cl_visit *current);
void callbacks_settle(cl_visit *current, cl_int status, void *result);

#endif
