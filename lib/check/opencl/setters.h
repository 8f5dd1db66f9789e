/* Which thread set each argument of a kernel. A kernel has one set of them, which threads can overwrite for
 * each other. */
#ifndef CHECK_SETTERS_H
#define CHECK_SETTERS_H

#include "cl_visit.h"

void setters_note(visit *current, object *kernel, cl_uint index, const void *value, size_t size);
/* Reports each argument that this thread set, and that another has since set to something else. */
void setters_check_launch(visit *current, const object *kernel);

#endif
