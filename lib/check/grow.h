/* Memory for the checker's own use. Without it no verdict could be trusted, so running out is fatal. */
#ifndef CHECK_GROW_H
#define CHECK_GROW_H

#include <stdio.h>
#include <stdlib.h>

/* For a call that can fail only for lack of memory, and then returns a negative number. */
static inline void must_succeed(int status)
{
    if (status < 0) {
        (void)fputs("gpuscope-check: out of memory\n", stderr);
        abort();
    }
}

static inline void *must_have(void *memory)
{
    must_succeed(memory ? 0 : -1);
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
