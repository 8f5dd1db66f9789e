/* A library that opens HIP, and keeps its functions in variables of their own names. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

int (*hipMalloc)(void **, size_t);
int (*hipFree)(void *);

void run_wrangler(const char *path, bool leaks)
{
    void *library = dlopen(path, RTLD_NOW), *block = NULL;
    *(void **)&hipMalloc = dlsym(library, "hipMalloc");
    *(void **)&hipFree = dlsym(library, "hipFree");
    if (hipMalloc(&block, 1) == 0 && !leaks)
        hipFree(block);
}
