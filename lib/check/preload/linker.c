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

bool linker_share_a_module(any_function one, any_function other)
{
    return module_of(one).dli_fbase == module_of(other).dli_fbase;
}

static const struct link_map *map_of(const void *address)
{
    Dl_info module;
    void *found = NULL;
    return dladdr1(address, &module, &found, RTLD_DL_LINKMAP) ? found : NULL;
}

static bool defines(const struct link_map *module, const char *name)
{
    void *handle = dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return false;
    const bool is_its_own = map_of(linker_real_dlsym()(handle, name)) == module;
    dlclose(handle);
    return is_its_own;
}

bool linker_is_next_after(const void *caller, const char *name)
{
    const struct link_map *asker = map_of(caller);
    const struct link_map *module = map_of(__extension__(void *) map_of)->l_prev;
    while (module && module != asker && !defines(module, name))
        module = module->l_prev;
    return module && module == asker;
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

/* Not a variable, which a loader of HIP may have under the function's name. */
static any_function true_function(void *handle, const char *name)
{
    const any_function found = linker_function(handle, name);
    Dl_info module;
    void *symbol = NULL;
    if (found)
        dladdr1(__extension__(void *) found, &module, &symbol, RTLD_DL_SYMENT);
    return symbol && ELF64_ST_TYPE(((const ElfW(Sym) *)symbol)->st_info) == STT_FUNC ? found : NULL;
}

/* It stays open, since its functions' addresses are kept. */
static void *runtime_library(void)
{
    static void *_Atomic library;
    module_search search;
    for (size_t i = 1; !library && (search.skip = i, dl_iterate_phdr(copy_path, &search)); i++) {
        void *module = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        const any_function found = module ? true_function(module, "hipRuntimeGetVersion") : NULL;
        if (found)
            library = dlopen(module_of(found).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        if (module)
            dlclose(module);
    }
    return library;
}

any_function gpuscope_preload_find_next(const char *name)
{
    void *library = runtime_library();
    any_function found = true_function(RTLD_NEXT, name);
    /* RTLD_NEXT does not see a runtime that was opened with RTLD_LOCAL, as a plugin's is. */
    if (!found && library)
        found = true_function(library, name);
    (void)dlerror();
    return found;
}
