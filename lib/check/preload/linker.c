#include "linker.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

symbol_finder *linker_real_dlsym(void)
{
    /* The C library has it under one of these. */
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static symbol_finder *_Atomic real;
    for (size_t i = 0; !real && i < sizeof versions / sizeof *versions; i++)
        real = __extension__(symbol_finder *) dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return real;
}

any_function linker_function(void *handle, const char *name)
{
    /* Volatile, for a tail call would make RTLD_NEXT mean what is next after the caller. */
    void *volatile address = linker_real_dlsym()(handle, name);
    return __extension__(any_function) address;
}

static Dl_info module_of(any_function function)
{
    Dl_info module = {0};
    dladdr(__extension__(void *) function, &module);
    return module;
}

any_function linker_checker_function(const char *name)
{
    static void *_Atomic checker;
    static atomic_bool is_missing;
    if (!checker && !is_missing) {
        const char *own = module_of((any_function)module_of).dli_fname;
        const char *slash = strrchr(own, '/');
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - own) : 0, own,
                       CHECK_LAYER_NAME);
        checker = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (!checker && !atomic_exchange(&is_missing, true))
            (void)fprintf(stderr, "gpuscope-check: this process goes unchecked: %s\n", dlerror());
    }
    return checker ? linker_function(checker, name) : NULL;
}

typedef struct {
    size_t skip;
    char path[PATH_MAX];
} module_search;

static int copy_path(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    module_search *search = data;
    if (search->skip-- > 0)
        return 0;
    (void)snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
    return 1;
}

/* RTLD_NEXT does not see a runtime that was opened with RTLD_LOCAL, as a plugin's is. */
static any_function find_in_any_module(const char *name)
{
    const void *own = module_of((any_function)module_of).dli_fbase;
    any_function found = NULL;
    module_search search;
    for (size_t i = 1; !found && (search.skip = i, dl_iterate_phdr(copy_path, &search)); i++) {
        void *module = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        found = module ? linker_function(module, name) : NULL;
        if (found && module_of(found).dli_fbase == own)
            found = NULL;
        if (module)
            dlclose(module);
    }
    return found;
}

any_function gpuscope_preload_find_next(const char *name)
{
    any_function found = linker_function(RTLD_NEXT, name);
    if (!found)
        found = find_in_any_module(name);
    /* Callers keep the address, so its library must stay. */
    if (found)
        (void)dlopen(module_of(found).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    (void)dlerror();
    return found;
}
