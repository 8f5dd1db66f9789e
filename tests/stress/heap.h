/* Counts the library's allocations, and makes chosen ones fail. */
#ifndef HEAP_H
#define HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* Fails the nth allocation from now, and with `forever` all later ones. 0 fails none. */
void heap_fail(size_t nth, bool forever);
bool heap_has_failed(void);
long heap_blocks(void);
/* Frees the aligned blocks, which are host memory that the library had to leave alone. */
void heap_free_abandoned(void);

#endif
