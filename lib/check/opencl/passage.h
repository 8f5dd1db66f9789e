/* Takes a call through the checks. These take the lock themselves. */
#ifndef CHECK_OPENCL_PASSAGE_H
#define CHECK_OPENCL_PASSAGE_H

#include "cl_visit.h"

/* True if the call goes on to the driver; passage_end must then follow. */
bool passage_begin(cl_visit *current);
/* True if the call is to be made again, with another passage_end. */
bool passage_end(cl_visit *current, cl_int status, void *result);

#endif
