/* What the layer passes calls on to. */
#ifndef CHECK_OPENCL_DRIVER_H
#define CHECK_OPENCL_DRIVER_H

#include "call.h"

#include <CL/cl_icd.h>

/* The next layer, or the drivers. */
extern cl_icd_dispatch driver;
/* clMemFreeINTEL, once the program has fetched it. */
extern cl_int(CL_API_CALL *driver_free_usm)(cl_context, void *);

#endif
