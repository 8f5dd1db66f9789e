/* A program that is not linked with HIP. It opens those in HIP_LIBRARY, HIP_PLUGIN and HIP_WRANGLER. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "../subject/scenario.h"

int hipFree(void *) __attribute__((weak));

void set_up(void)
{
}

void tear_down(void)
{
}

static void find(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    EXPECT(address != NULL);
    memcpy(function, &address, sizeof address);
}

static void *open_library(const char *variable)
{
    void *library = dlopen(getenv(variable), RTLD_NOW | RTLD_LOCAL);
    EXPECT(library != NULL);
    return library;
}

SCENARIO(opened_runtime)
{
    int (*allocate)(void **, size_t);
    int (*release)(void *);
    void *library = open_library("HIP_LIBRARY"), *block = NULL;
    find(library, "hipMalloc", &allocate);
    find(library, "hipFree", &release);
    OK(allocate(&block, BYTES)); /* line: opened_malloc */
    if (!broken)
        OK(release(block));
}

SCENARIO(opened_plugin)
{
    void (*run)(bool);
    find(open_library("HIP_PLUGIN"), "run_plugin", &run);
    run(broken);
}

/* Loaders such as hipew keep each function in a variable of its name. */
SCENARIO(loader_with_variables)
{
    void (*run)(const char *, bool);
    find(open_library("HIP_WRANGLER"), "run_wrangler", &run);
    run(getenv("HIP_LIBRARY"), broken);
}

SCENARIO(worker_of_a_plugin)
{
    void (*start)(void);
    void *plugin = open_library("HIP_PLUGIN");
    find(plugin, "start_worker", &start);
    start();
    OK(dlclose(plugin));
}

SCENARIO(no_runtime)
{
    EXPECT(!hipFree);
    open_library("HIP_LIBRARY");
    EXPECT(!dlsym(RTLD_DEFAULT, "hipMalloc") && dlerror());
    EXPECT(!dlsym(dlopen(NULL, RTLD_NOW), "hipFree") && dlerror());
    /* What comes next after this program is the checker's own. */
    void *own = dlsym(RTLD_DEFAULT, "munmap");
    EXPECT(own && dlsym(RTLD_NEXT, "munmap") == own);
}
