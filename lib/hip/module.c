/* Modules. */
#include "code_object.h"
#include "hip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

RELEASE_CALL(unload_module, hipModuleUnload, hipModule_t)

/* On AMD an unload does not wait, and takes the module's functions and globals with it. */
static const gpuscope_kind module_kind = {"module", BACKEND, DEVICE_NEEDS, KIND_CODE | KIND_BLOCKS,
                                          .release = unload_module};

/* The runtimes' own errors do not tell a missing file from a bad one. */
static FILE *open_code(const gpuscope_call *call, const char *path, uint64_t *size)
{
    struct stat facts;
    const bool exists = stat(path, &facts) == 0;
    const char *trouble = NULL;
    /* Opening a FIFO would block. */
    if (exists && !S_ISREG(facts.st_mode))
        trouble = "it is not a regular file";
    else if (exists && facts.st_size == 0)
        trouble = "it is empty";
    FILE *file = exists && !trouble ? fopen(path, "rb") : NULL;
    if (file)
        *size = (uint64_t)facts.st_size;
    else
        core.raise(call, GPUSCOPE_BUILD_FAILED, hipErrorFileNotFound, "cannot read the code object %s: %s",
                   path, trouble ? trouble : strerror(errno));
    return file;
}

#ifdef __HIP_PLATFORM_NVIDIA__
static bool load(const gpuscope_call *call, known_context *domain, const char *path, gpuscope_hip_code *code,
                 hipModule_t *module)
{
    gpuscope_hip_visit visit;
    if (!path)
        return TRY(call, domain, hipModuleLoadData, (module, code->image));
    return core.check(call, BACKEND, UNDER(call, domain, hipModuleLoad, (module, path)),
                      "hipModuleLoad of %s", path);
}
#else
/* Before 6.4, hipModuleLoad aborts on a compressed bundle that does not suit, and hipModuleLoadData does not.
 * The runtime keeps only what it has unpacked. */
static int load_compressed(const gpuscope_call *call, known_context *domain, const gpuscope_hip_code *code,
                           hipModule_t *module)
{
    gpuscope_hip_visit visit;
    void *copy = malloc(code->size);
    if (!copy)
        return hipErrorOutOfMemory;
    rewind(code->file);
    const int error = fread(copy, 1, code->size, code->file) == code->size
                          ? UNDER(call, domain, hipModuleLoadData, (module, copy))
                          : hipErrorInvalidImage;
    free(copy);
    return error;
}

static int hand_over(const gpuscope_call *call, known_context *domain, const char *path,
                     const gpuscope_hip_code *code, hipModule_t *module)
{
    gpuscope_hip_visit visit;
    if (!path)
        return UNDER(call, domain, hipModuleLoadData, (module, code->image));
    if (code->is_compressed)
        return load_compressed(call, domain, code, module);
    return UNDER(call, domain, hipModuleLoad, (module, path));
}

static bool load(const gpuscope_call *call, known_context *domain, const char *path, gpuscope_hip_code *code,
                 hipModule_t *module)
{
    gpuscope_hip_visit visit;
    hipDeviceProp_t device;
    if (!TRY(call, domain, hipGetDeviceProperties, (&device, domain->device)))
        return false;
    code->runtime = domain->rocm;
    code->device = device.gcnArchName;
    const char *trouble = gpuscope_hip_inspect(code);
    const int error = trouble ? hipErrorInvalidImage : hand_over(call, domain, path, code, module);
    if (error == hipSuccess)
        return true;
    char refusal[128];
    snprintf(refusal, sizeof refusal, "%s failed with %s (%d)", path ? "hipModuleLoad" : "hipModuleLoadData",
             BACKEND->error_name(error), error);
    /* 6.4 calls a bundle for another device an invalid value. */
    const gpuscope_status status =
        error == hipErrorInvalidValue ? GPUSCOPE_BUILD_FAILED : BACKEND->status_of(error);
    const char *targets = code->is_compressed ? "architectures that its compression hides" : code->targets;
    core.raise(call, status, error, "cannot load the code object %s: %s. %s%s%s device is %s",
               path ? path : "in memory", trouble ? trouble : refusal, *targets ? "It is for " : "", targets,
               *targets ? ", and the" : "The", device.gcnArchName);
    return false;
}
#endif

hipModule_t gpuscope_hip_module(const char *site, gpuscope_arena *arena, const char *path)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_module");
    gpuscope_hip_code code = {0};
    hipModule_t module = NULL;
    gpuscope_record *domain = gpuscope_hip_begin(call);
    if (domain && core.given(call, path, "path"))
        code.file = open_code(call, path, &code.size);
    const bool made = code.file && load(call, domain_of(domain), path, &code, &module);
    if (code.file)
        fclose(code.file);
    return gpuscope_hip_made(call, made, &module_kind, module, domain);
}

hipModule_t gpuscope_hip_module_from_memory(const char *site, gpuscope_arena *arena, const void *image)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_module_from_memory");
    gpuscope_hip_code code = {.image = image, .size = UINT64_MAX};
    hipModule_t module = NULL;
    gpuscope_record *domain = gpuscope_hip_begin(call);
    const bool made =
        domain && core.given(call, image, "image") && load(call, domain_of(domain), NULL, &code, &module);
    return gpuscope_hip_made(call, made, &module_kind, module, domain);
}

hipFunction_t gpuscope_hip_function(const char *site, gpuscope_arena *arena, hipModule_t module,
                                    const char *name)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_function");
    if (!core.ready(call) || !gpuscope_hip_has_runtime(call) || !core.given(call, module, "module") ||
        !core.given(call, name, "name"))
        return NULL;
    gpuscope_hip_visit visit;
    hipFunction_t function = NULL;
    gpuscope_record *record = core.hold(BACKEND, 0, module, 0);
    const int error = UNDER(call, domain_of(record), hipModuleGetFunction, (&function, module, name));
    core.let_go(call, record);
    return core.check(call, BACKEND, error, "hipModuleGetFunction for \"%s\"", name) ? function : NULL;
}

hipModule_t gpuscope_hip_adopt_module(const char *site, gpuscope_arena *arena, hipModule_t module)
{
    return gpuscope_hip_adopt(GPUSCOPE_CALL("arena_hip_adopt_module"), &module_kind, module);
}
