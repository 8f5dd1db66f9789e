/* What all parts of the layer share. Unless it says otherwise, a function of the layer needs the lock. */
#ifndef CHECK_STATE_H
#define CHECK_STATE_H

#include "../call.h"

#include <CL/cl_icd.h>

/* The next layer, or the drivers. */
extern cl_icd_dispatch driver;

/* The calls that this thread has passed on and that have not returned, since the program last had control. */
extern _Thread_local unsigned driver_depth;

/* Never held across a call that can block or call back. */
void state_lock(void);
void state_unlock(void);

#endif
