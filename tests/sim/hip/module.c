/* Modules, their functions and launches. */
#include "code.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROCESSOR "gfx906"
#define FEATURES ":sramecc-:xnack-"
#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

enum {
    PROCESSOR_FLAGS = 0x2f,
    MAX_BLOCK_THREADS = 1024
};

typedef struct {
    object base;
    code *code;
    vector functions;
} module;

typedef struct {
    object base;
    module *module;
    const sim_kernel *kernel;
} function;

typedef struct {
    const sim_kernel *kernel;
    sim_launch_shape shape;
    char arguments[]; /* packed */
} launch;

static void module_dies(object *base)
{
    module *own = (module *)base;
    while (own->functions.count)
        engine_release(own->functions.items[--own->functions.count]);
    code_release(own->code);
}

static void finalise_module(object *base)
{
    free(((module *)base)->functions.items);
}

static const object_kind module_kind = {.name = "module", .die = module_dies, .finalise = finalise_module};
static const object_kind function_kind = {.name = "function of a loaded module", .internal = true};

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device)
{
    ENTER_LIGHTLY(properties, hipErrorInvalidDevice);
    REQUIRE(properties, hipErrorInvalidValue);
    REQUIRE(device >= 0 && device < DEVICE_COUNT, hipErrorInvalidDevice);
    *properties = (hipDeviceProp_t){.gcnArchName = PROCESSOR FEATURES};
    snprintf(properties->name, sizeof properties->name, "Simulated GPU %d", device);
    return hipSuccess;
}

static hipError_t crash_on(const char *what)
{
    engine_violation("AMD's runtime crashes on %s", what);
    return hipErrorInvalidImage;
}

static bool has_magic(const char *image, size_t limit, const char *magic)
{
    return limit >= strlen(magic) && strncmp(image, magic, strlen(magic)) == 0;
}

static bool suits(const char *id, size_t size)
{
    static const char *const features[] = {"", ":sramecc-", ":xnack-", FEATURES};
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        char wanted[64];
        const int length =
            snprintf(wanted, sizeof wanted, "hipv4-amdgcn-amd-amdhsa--" PROCESSOR "%s", features[i]);
        if (size == (size_t)length && memcmp(id, wanted, size) == 0)
            return true;
    }
    return false;
}

/* Narrows a bundle to the device's entry. */
static hipError_t unbundle(const char **image, size_t *limit)
{
    struct {
        uint64_t offset, size, id_size;
    } entry;
    uint64_t count = 0;
    size_t at = strlen(BUNDLE_MAGIC) + sizeof count;
    if (at > *limit)
        return crash_on("a bundle that is cut short");
    memcpy(&count, *image + at - sizeof count, sizeof count);
    for (; count; count--, at += entry.id_size) {
        if (sizeof entry > *limit - at)
            return crash_on("a bundle that is cut short");
        memcpy(&entry, *image + at, sizeof entry);
        at += sizeof entry;
        if (entry.id_size > *limit - at)
            return crash_on("a bundle that is cut short");
        if (!suits(*image + at, entry.id_size) || (!entry.size && quirks()->release >= 604))
            continue;
        if (entry.offset > *limit || entry.size > *limit - entry.offset)
            return crash_on("an entry outside its bundle");
        *image += entry.offset;
        *limit = entry.size;
        return hipSuccess;
    }
    if (quirks()->release >= 604)
        return hipErrorInvalidValue;
    return quirks()->release >= 504 && quirks()->release < 600 ? hipErrorNoBinaryForGpu
                                                               : crash_on("a bundle for another device");
}

/* `limit` is SIZE_MAX for an image in memory. */
static hipError_t load(hipModule_t *handle, const char *image, size_t limit)
{
    int device = this_thread()->device;
    TRY(device_health(device));
    const bool is_file = limit != SIZE_MAX;
    if (has_magic(image, limit, "CCOB"))
        TRY(quirks()->release < 602 || is_file ? crash_on("a compressed bundle") : hipErrorInvalidImage);
    if (has_magic(image, limit, BUNDLE_MAGIC))
        TRY(unbundle(&image, &limit));
    if (!has_magic(image, limit, "\177ELF"))
        TRY(is_file ? crash_on("a file of garbage") : hipErrorInvalidImage);
    size_t size = code_size(image, limit);
    if (!size)
        TRY(crash_on("an ELF file that is cut short or damaged"));
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    if (header.e_machine != EM_AMDGPU)
        TRY(quirks()->release < 700 ? crash_on("an ELF file for a CPU") : hipErrorInvalidImage);
    REQUIRE(header.e_flags == PROCESSOR_FLAGS, hipErrorNoBinaryForGpu);
    code *loaded = code_acquire(image, size, device);
    REQUIRE(loaded, hipErrorInvalidImage);
    module *made = engine_create(&module_kind, sizeof *made, device);
    made->code = loaded;
    *handle = handle_of(&made->base);
    return hipSuccess;
}

hipError_t hipModuleLoad(hipModule_t *handle, const char *path)
{
    ENTER(handle, hipErrorOutOfMemory);
    REQUIRE(handle && path, hipErrorInvalidValue);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(file >= 0, hipErrorFileNotFound);
    struct stat facts;
    size_t size = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) ? (size_t)facts.st_size : 0;
    void *image = engine_reallocate(NULL, size + 1);
    ssize_t length = read(file, image, size);
    close(file);
    hipError_t error = load(handle, image, length > 0 ? (size_t)length : 0);
    free(image);
    return error;
}

hipError_t hipModuleLoadData(hipModule_t *handle, const void *image)
{
    ENTER(handle, hipErrorOutOfMemory);
    REQUIRE(handle && image, hipErrorInvalidValue);
    return load(handle, image, SIZE_MAX);
}

hipError_t hipModuleUnload(hipModule_t handle)
{
    ENTER(handle, hipErrorInvalidHandle);
    LOOK_UP(object, gone, handle, &module_kind);
    TRY(check_unsafe_call());
    check_can_free(gone);
    engine_release(gone);
    return hipSuccess;
}

static function *function_for(module *owner, const sim_kernel *kernel)
{
    for (size_t i = 0; i < owner->functions.count; i++)
        if (((function *)owner->functions.items[i])->kernel == kernel)
            return owner->functions.items[i];
    function *made = engine_create(&function_kind, sizeof *made, owner->base.device);
    made->module = owner;
    made->kernel = kernel;
    vector_push(&owner->functions, made);
    return made;
}

hipError_t hipModuleGetFunction(hipFunction_t *result, hipModule_t handle, const char *name)
{
    ENTER(result, hipErrorNotFound);
    LOOK_UP(module, owner, handle, &module_kind);
    REQUIRE(result && name, hipErrorInvalidValue);
    const sim_kernel *kernel = code_kernel(owner->code, name);
    REQUIRE(kernel, hipErrorNotFound);
    *result = handle_of(&function_for(owner, kernel)->base);
    return hipSuccess;
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *pointer, size_t *size, hipModule_t handle, const char *name)
{
    ENTER(pointer, hipErrorNotFound);
    LOOK_UP(module, owner, handle, &module_kind);
    REQUIRE(name, hipErrorInvalidValue);
    const object *global = code_global(owner->code, name);
    REQUIRE(global, hipErrorNotFound);
    if (pointer)
        *pointer = global->data;
    if (size)
        *size = global->size;
    return hipSuccess;
}

static void run_kernel(void *payload)
{
    launch *own = payload;
    void *arguments[SIM_MAX_PARAMETERS];
    char *next = own->arguments;
    for (size_t i = 0; i < own->kernel->parameter_count; i++) {
        arguments[i] = next;
        next += own->kernel->parameters[i].size;
    }
    own->kernel->launch(own->kernel->address, &own->shape, arguments);
}

/* NULL if an argument points to freed memory. */
static command *launch_command(const sim_kernel *kernel, sim_launch_shape shape, void **arguments)
{
    size_t size = sizeof(launch);
    for (size_t i = 0; i < kernel->parameter_count; i++)
        size += kernel->parameters[i].size;
    command *made = engine_command(COMMAND_WORK, run_kernel, size);
    launch *own = (void *)made->payload;
    *own = (launch){kernel, shape};

    char *next = own->arguments;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        memcpy(next, arguments[i], kernel->parameters[i].size);
        next += kernel->parameters[i].size;
        void *pointer = NULL;
        if (kernel->parameters[i].is_pointer)
            memcpy(&pointer, arguments[i], sizeof pointer);
        if (pointer && !engine_use_memory(made, pointer, 0, 0)) {
            engine_drop(made);
            return NULL;
        }
    }
    return made;
}

hipError_t hipModuleLaunchKernel(hipFunction_t handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream_handle, void **arguments, void **extra)
{
    (void)shared_bytes;
    ENTER(handle, hipErrorLaunchOutOfResources);
    LOOK_UP(function, entry, handle, &function_kind);
    LOOK_UP_STREAM(target, stream_handle);
    REQUIRE(!extra, hipErrorNotSupported);
    REQUIRE(arguments || !entry->kernel->parameter_count, hipErrorInvalidValue);
    REQUIRE(entry->base.device == target->queue.base.device, hipErrorInvalidHandle);
    double threads = (double)block_x * block_y * block_z;
    REQUIRE(grid_x && grid_y && grid_z && threads > 0 && threads <= MAX_BLOCK_THREADS,
            hipErrorInvalidConfiguration);

    sim_launch_shape shape = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}};
    command *work = launch_command(entry->kernel, shape, arguments);
    REQUIRE(work, hipErrorInvalidValue);
    engine_use(work, &entry->module->base, 0);
    engine_take_planned_fault(work);
    hipError_t error = enqueue(target, work);
    engine_drop(work);
    return error;
}
