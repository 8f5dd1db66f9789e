/* Remembers kernels' arguments. Setting one does not retain it, so it can be gone by the launch. */
#ifndef CHECK_KERNELS_H
#define CHECK_KERNELS_H

#include "visit.h"

/* Refuses a call that sets, or launches with, an argument that is gone. */
void kernels_check(visit *current);
void kernels_set(const call *facts);
/* After a failure, when it is not known what the argument holds. */
void kernels_forget_argument(const call *facts);
void kernels_copy(object *clone, const object *source);

#endif
