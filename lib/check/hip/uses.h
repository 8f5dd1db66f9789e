/* Finds all that a HIP call uses, and reports what is wrong with that. */
#ifndef CHECK_HIP_USES_H
#define CHECK_HIP_USES_H

#include "hip_visit.h"

/* False if the call is refused. */
bool uses_gather(hip_visit *current);
/* Once the command's past is known. */
void uses_check_order(hip_visit *current);
/* After a copy has succeeded. */
void uses_note_escapes(const hip_visit *current);

#endif
