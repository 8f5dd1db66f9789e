/* Recycles the layer's small allocations. Going to malloc in each call would contend with the driver's
 * threads, which cost more than all the checking. */
#ifndef CHECK_SPARES_H
#define CHECK_SPARES_H

#include <stddef.h>

/* Never NULL. The contents are undefined. */
void *spare_take(size_t size);
/* `size` is what was asked for. Takes NULL. */
void spare_give(void *memory, size_t size);

/* Makes room for one more item in an array that came from here, or is NULL with no capacity. */
void *spare_grow(void *items, size_t count, size_t *capacity, size_t item_size);

#endif
