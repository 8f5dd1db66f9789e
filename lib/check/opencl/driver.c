#include "driver.h"

cl_icd_dispatch driver;
cl_int(CL_API_CALL *driver_free_usm)(cl_context, void *);
