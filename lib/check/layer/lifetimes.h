/* Follows creations, retains and releases. */
#ifndef CHECK_LIFETIMES_H
#define CHECK_LIFETIMES_H

#include "visit.h"

cl_int invalid_handle_error(object_kind kind);

void lifetimes_create(visit *current, void *handle);
void lifetimes_retain(visit *current);
/* False if the driver is not to see it: it is refused, or held back. */
bool lifetimes_release(visit *current);
void lifetimes_undo_release(visit *current);
void lifetimes_learn_from_query(const call *facts);

#endif
