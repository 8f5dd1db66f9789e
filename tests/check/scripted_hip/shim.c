/* A preloaded library that forwards HIP's calls, as a tracer does. */
#include <dlfcn.h>
#include <stdio.h>

int hipMalloc(void **block, size_t size)
{
    int (*next)(void **, size_t);
    *(void **)&next = dlsym(RTLD_NEXT, "hipMalloc");
    puts("forwarded");
    return next(block, size);
}
