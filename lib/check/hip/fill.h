#ifndef CHECK_HIP_FILL_H
#define CHECK_HIP_FILL_H

#include "../../check_hook.h"
#include "../kind.h"

/* Fills fresh scratch with the pattern, and waits for that alone. Neither takes the lock. */
void hip_fill(const gpuscope_scratch_facts *scratch, object_kind kind, int ordinal);
/* After a reset of the device. */
void hip_fill_forget(int ordinal);

#endif
