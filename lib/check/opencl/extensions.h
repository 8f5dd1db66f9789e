/* Extension functions are fetched from the driver by name, and would go round the layer. */
#ifndef CHECK_EXTENSIONS_H
#define CHECK_EXTENSIONS_H

#include "call.h"

/* The address to give the program in place of the driver's. `platform` may be NULL. Takes the lock itself. */
void *extensions_intercept(cl_platform_id platform, const char *name, void *address);
/* For when the drivers are unloaded. */
void extensions_forget(void);

#endif
