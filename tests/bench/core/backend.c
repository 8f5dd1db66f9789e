/* No runtime at all, for the sections that time the core alone. */
#include "backend.h"

bench_backend backend = {.name = "core"};

bool open_backend(void)
{
    return true;
}

void close_backend(void)
{
}
