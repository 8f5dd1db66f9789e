/* Follows frees, unloads and the destruction of handles. */
#ifndef CHECK_HIP_RELEASES_H
#define CHECK_HIP_RELEASES_H

#include "hip_visit.h"

/* False if the call is refused. What is given back is recorded first: once the runtime has it, another thread
 * may get the address. */
bool releases_begin(hip_visit *current);
void releases_end(hip_visit *current, bool succeeded);

/* Makes the wait that a free would have made, had it not been held back. Takes no lock. */
hipError_t releases_wait_for(int ordinal);

#endif
