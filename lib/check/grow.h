/* Memory for the checker's own use. Without it no verdict could be trusted, so running out is fatal. */
#ifndef CHECK_GROW_H
#define CHECK_GROW_H

#include <stdio.h>
#include <stdlib.h>

_Noreturn static inline void run_out_of_memory(void)
{
    (void)fputs("gpuscope-check: out of memory\n", stderr);
    abort();
}

/* For a call that can fail only for lack of memory, and then returns a negative number. */
static inline void must_succeed(int status)
{
    if (status < 0)
        run_out_of_memory();
}

__attribute__((returns_nonnull)) static inline void *must_have(void *memory)
{
    if (!memory)
        run_out_of_memory();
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
