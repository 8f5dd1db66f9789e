/* Follows creations, retains and releases. */
#ifndef CHECK_LIFETIMES_H
#define CHECK_LIFETIMES_H

#include "cl_visit.h"

cl_int invalid_handle_error(object_kind kind);

void lifetimes_create(cl_visit *current, void *handle);
/* After a command was added to a command buffer. */
void lifetimes_record(cl_visit *current);
void lifetimes_retain(cl_visit *current);
/* False if the driver is not to see it: it is refused, or held back. */
bool lifetimes_release(cl_visit *current);
void lifetimes_undo_release(cl_visit *current);
void lifetimes_learn_from_query(const call *facts);

#endif
