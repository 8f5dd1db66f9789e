#ifndef CHECK_OPENCL_FILL_H
#define CHECK_OPENCL_FILL_H

#include "../../check_hook.h"
#include "../kind.h"

/* Fills fresh scratch with the pattern, and waits for that alone. Takes no lock. */
void opencl_fill(const gpuscope_scratch_facts *scratch, object_kind kind);

#endif
