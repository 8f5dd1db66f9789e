/* Memory for the checker's own use. Without it no verdict could be trusted, so running out is fatal. */
#ifndef CHECK_GROW_H
#define CHECK_GROW_H

#include <stdio.h>
#include <stdlib.h>

static inline void *must_have(void *memory)
{
    if (!memory) {
        (void)fputs("gpuscope-check: out of memory\n", stderr);
        abort();
    }
    return memory;
}

/* Makes room for one more item in an array of `count`, which grows only through this. */
static inline void *grow(void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    return must_have(realloc(items, (count ? 2 * count : 1) * item_size));
}

#endif
