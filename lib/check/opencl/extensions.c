#include "extensions.h"

#include <stdio.h>

#include "../engine/record.h"
#include "../engine/state.h"
#include "../export.h"
#include "../grow.h"
#include "driver.h"

#define RESULT_CALL(type, function, ...) static any_function next_##function;
#define STATUS_CALL(function, ...) RESULT_CALL(cl_int, function, __VA_ARGS__)
#include "extension_calls.h"
#include "recording_calls.h"
#undef STATUS_CALL
#undef RESULT_CALL

#define NEXT(function) ((__typeof__(&CHECKED(function)))next_##function)
#include "wrappers.h"

#define CHECKED(function) checked_##function
#define WITH_PROPERTIES(parameter) parameter,
#include "extension_calls.h"
#include "recording_calls.h"
#undef CHECKED
#undef WITH_PROPERTIES

#define CHECKED(function) checked_early_##function
#define WITH_PROPERTIES(parameter)
#include "recording_calls.h"
#undef STATUS_CALL
#undef RESULT_CALL

static const struct {
    const char *name;
    any_function *next;
    any_function checked;
    any_function checked_early; /* for command buffers before 0.9.5 */
} followed[] = {
#define RESULT_CALL(type, function, ...)                                                                     \
    {#function, &next_##function, (any_function)checked_##function, NULL},
#define STATUS_CALL(function, ...) RESULT_CALL(cl_int, function, __VA_ARGS__)
#include "extension_calls.h"
#undef STATUS_CALL
#define STATUS_CALL(function, ...)                                                                           \
    {#function, &next_##function, (any_function)checked_##function, (any_function)checked_early_##function},
#include "recording_calls.h"
};

/* What a function that is not followed may make, going by its name. */
static const struct {
    const char *prefix;
    const char *word;
    object_kind kind;
} makers[] = {
    {"clEnqueue", "", KIND_EVENT},
    {"clImport", "", KIND_MEM},
    {"clCreateFrom", "", KIND_MEM},
    {"clCreateBuffer", "", KIND_MEM},
    {"clCreateImage", "", KIND_MEM},
    {"clCreate", "Event", KIND_EVENT},
    {"clCreate", "Program", KIND_PROGRAM},
    {"clCreate", "Kernel", KIND_KERNEL},
    {"clCreate", "Queue", KIND_QUEUE},
    {"clCreate", "Sampler", KIND_SAMPLER},
    {"clCreate", "Context", KIND_CONTEXT},
    {"clCreate", "Device", KIND_DEVICE},
    {"clCreate", "CommandBuffer", KIND_COMMAND_BUFFER},
    {"clRemap", "CommandBuffer", KIND_COMMAND_BUFFER},
    {"cl", "MemAllocINTEL", KIND_SVM},
    {"cl", "MemAllocINTEL", KIND_USM},
    {"clSVMAlloc", "", KIND_SVM},
};

static bool starts_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void expect_the_unseen(const char *name)
{
    for (size_t i = 0; i < sizeof makers / sizeof *makers; i++) {
        if (!starts_with(name, makers[i].prefix) || !strstr(name, makers[i].word))
            continue;
        objects_distrust(makers[i].kind);
        (void)snprintf(record_ledger()->unfollowed_maker, LEDGER_NAME_SIZE, "%s", name);
    }
    if (starts_with(name, "clEnqueue") || starts_with(name, "clSetKernel") || starts_with(name, "clRemap") ||
        (starts_with(name, "clCommand") && !starts_with(name, "clCommandBarrier")))
        record_unfollowed_user(name);
}

static cl_version command_buffer_version_on(cl_device_id device)
{
    size_t size = 0;
    driver.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, 0, NULL, &size);
    cl_name_version *all = must_have(calloc(1, size + 1));
    driver.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, size, all, NULL);
    cl_version version = 0;
    for (size_t i = 0; i < size / sizeof *all; i++)
        if (strcmp(all[i].name, "cl_khr_command_buffer") == 0)
            version = all[i].version;
    free(all);
    return version;
}

/* 0 if no device of the platform says. */
static cl_version command_buffer_version(cl_platform_id platform)
{
    cl_uint count = 0;
    if (platform)
        driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    cl_device_id *devices = must_have(calloc(count + 1, sizeof(cl_device_id)));
    if (count)
        driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices, NULL);
    cl_version version = 0;
    for (cl_uint i = 0; i < count && !version; i++)
        version = command_buffer_version_on(devices[i]);
    free((void *)devices);
    return version;
}

/* NULL if it cannot be told which signature the driver's function has. */
static any_function wrapper_for(size_t entry, cl_platform_id platform)
{
    if (!followed[entry].checked_early)
        return followed[entry].checked;
    const cl_version version = command_buffer_version(platform);
    if (!version)
        return NULL;
    return version < CL_MAKE_VERSION(0, 9, 5) ? followed[entry].checked_early : followed[entry].checked;
}

void *extensions_intercept(cl_platform_id platform, const char *name, void *address)
{
    if (!address)
        return NULL;
    const size_t count = sizeof followed / sizeof *followed;
    size_t entry = 0;
    while (entry < count && strcmp(followed[entry].name, name) != 0)
        entry++;
    const any_function wrapper = entry < count ? wrapper_for(entry, platform) : NULL;
    any_function function;
    memcpy(&function, &address, sizeof function);

    state_lock();
    if (wrapper && !*followed[entry].next)
        *followed[entry].next = function;
    /* One wrapper can stand for only one platform's function. */
    if (wrapper && *followed[entry].next == function)
        memcpy(&address, &wrapper, sizeof address);
    else
        expect_the_unseen(name);
    driver_free_usm = (__typeof__(driver_free_usm))next_clMemFreeINTEL;
    state_unlock();
    return address;
}

void extensions_forget(void)
{
    for (size_t entry = 0; entry < sizeof followed / sizeof *followed; entry++)
        *followed[entry].next = NULL;
    driver_free_usm = NULL;
}
