/* Finds the addresses of blocks among bytes that go to a device. A kernel can use such a block unseen, so its
 * free is not held back. The bytes may be padding or data, so nothing is reported. */
#ifndef CHECK_ESCAPES_H
#define CHECK_ESCAPES_H

#include "ranges.h"

void escapes_in_argument(const range_set *blocks, const void *bytes, size_t size, const char *call_name);
/* Looks at the start of a copy's source, and on while that is a table of addresses. The source need not be
 * readable. */
void escapes_in_copy(const range_set *blocks, const void *source, size_t size, const char *call_name);

#endif
