/* The program's own memory, while a transfer, a buffer, a registration or a graph has its address. */
#ifndef CHECK_HOST_H
#define CHECK_HOST_H

#include "objects.h"

/* The record of an address, whose free is watched from now on. Takes NULL. */
object *host_memory_at(const void *pointer);

#endif
