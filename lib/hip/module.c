/* Modules. */
#include "hip.h"

#include <errno.h>
#include <string.h>

RELEASE_CALL(unload_module, hipModuleUnload, hipModule_t)

/* On AMD an unload does not wait, and takes the module's functions and globals with it. */
static const gpuscope_kind module_kind = {"module", BACKEND, NEED_DOMAIN, KIND_BLOCKS,
                                          .release = unload_module};

/* The runtimes' own errors do not tell a missing file from a bad one. */
static bool is_readable(const gpuscope_call *call, const char *path)
{
    FILE *file = fopen(path, "rb");
    const bool has_content = file && fgetc(file) != EOF;
    const char *trouble = has_content ? NULL : file && !ferror(file) ? "it is empty" : strerror(errno);
    if (file)
        fclose(file);
    if (trouble)
        gpuscope_raise(call, GPUSCOPE_BUILD_FAILED, hipErrorFileNotFound,
                       "cannot read the code object %s: %s", path, trouble);
    return has_content;
}

hipModule_t gpuscope_hip_module(const char *site, gpuscope_arena *arena, const char *path)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_module");
    gpuscope_hip_visit visit;
    hipModule_t module = NULL;
    gpuscope_record *domain = gpuscope_hip_begin(call);
    const bool made =
        domain && gpuscope_given(call, path, "path") && is_readable(call, path) &&
        gpuscope_check(call, BACKEND, UNDER(call, (gpuscope_domain *)domain, hipModuleLoad, (&module, path)),
                       "hipModuleLoad of %s", path);
    return gpuscope_hip_made(call, made, &module_kind, module, domain);
}

hipModule_t gpuscope_hip_module_from_memory(const char *site, gpuscope_arena *arena, const void *image)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_module_from_memory");
    gpuscope_hip_visit visit;
    hipModule_t module = NULL;
    gpuscope_record *domain = gpuscope_hip_begin(call);
    const bool made = domain && gpuscope_given(call, image, "image") &&
                      TRY(call, (gpuscope_domain *)domain, hipModuleLoadData, (&module, image));
    return gpuscope_hip_made(call, made, &module_kind, module, domain);
}

hipFunction_t gpuscope_hip_function(const char *site, gpuscope_arena *arena, hipModule_t module,
                                    const char *name)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_function");
    if (!gpuscope_ready(call) || !gpuscope_hip_has_runtime(call) || !gpuscope_given(call, module, "module") ||
        !gpuscope_given(call, name, "name"))
        return NULL;
    gpuscope_hip_visit visit;
    hipFunction_t function = NULL;
    gpuscope_record *record = gpuscope_hold(BACKEND, 0, module, 0);
    const int error = UNDER(call, domain_of(record), hipModuleGetFunction, (&function, module, name));
    gpuscope_let_go(call, record);
    return gpuscope_check(call, BACKEND, error, "hipModuleGetFunction for \"%s\"", name) ? function : NULL;
}

hipModule_t gpuscope_hip_adopt_module(const char *site, gpuscope_arena *arena, hipModule_t module)
{
    return gpuscope_hip_adopt(GPUSCOPE_CALL("arena_hip_adopt_module"), &module_kind, module);
}
