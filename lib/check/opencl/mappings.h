/* Pairs maps with unmaps. One pointer can be mapped several times, and needs an unmap for each. */
#ifndef CHECK_MAPPINGS_H
#define CHECK_MAPPINGS_H

#include "cl_visit.h"

void mappings_add(cl_visit *current, const void *result);
/* False, with a report, if the memory object has no such mapping. */
bool mappings_check_unmap(cl_visit *current);
void mappings_remove(const call *facts);

#endif
