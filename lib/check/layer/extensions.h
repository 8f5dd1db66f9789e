/* Extension functions are fetched from the driver by name, and would go round the layer. */
#ifndef CHECK_EXTENSIONS_H
#define CHECK_EXTENSIONS_H

#include "../call.h"

/* The address to give the program in place of the driver's. */
void *extensions_intercept(const call *facts, void *address);

#endif
