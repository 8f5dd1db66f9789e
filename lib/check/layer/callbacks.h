/* Gets between the driver and the program's callbacks, which show what has completed and what still lives. */
#ifndef CHECK_CALLBACKS_H
#define CHECK_CALLBACKS_H

#include "visit.h"

/* Replaces the call's callback, if it has one. callbacks_settle must then follow the call. */
void callbacks_wrap(visit *current);
void callbacks_settle(visit *current, cl_int status, void *result);

#endif
