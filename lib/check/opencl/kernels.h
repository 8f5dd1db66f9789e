/* Remembers kernels' arguments. Setting one does not retain it, so it can be gone by the launch. */
#ifndef CHECK_KERNELS_H
#define CHECK_KERNELS_H

#include "cl_visit.h"

/* Finds an argument that is gone, in a call that sets it or launches with it. */
void kernels_check(cl_visit *current);
void kernels_set(cl_visit *current);
/* After a failure, when it is not known what the argument holds. */
void kernels_forget_argument(const call *facts);
void kernels_copy(object *clone, const object *source);

#endif
