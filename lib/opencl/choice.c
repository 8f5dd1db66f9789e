/* Chooses a device. */
#include "opencl.h"

#include <CL/cl_ext.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PLATFORMS = 32,
    MOST_DEVICES = 64,
    LONGEST_INDEX = 2, /* a longer number is part of a name, such as 4090 */
    NAME_SIZE = 256,
    LIST_SIZE = 4096
};

typedef enum {
    SOFTWARE_RENDERER = 1,
    CPU,
    ACCELERATOR,
    INTEGRATED_GPU,
    DISCRETE_GPU
} device_rank;

static const char *const types[] = {[SOFTWARE_RENDERER] = "cpu",
                                    [CPU] = "cpu",
                                    [ACCELERATOR] = "accelerator",
                                    [INTEGRATED_GPU] = "gpu",
                                    [DISCRETE_GPU] = "gpu"};

typedef struct {
    const char *start;
    size_t length;
} word;

/* A platform or device that is broken must not hide the others, so its error is told only if there are none.
 */
typedef struct {
    word choice;
    cl_device_id best;
    uint64_t score;
    unsigned count;
    char list[LIST_SIZE];
    cl_int error;
    const char *failed_call;
} search;

static word trimmed(const char *text)
{
    word found = {text ? text : "", 0};
    while (isspace((unsigned char)*found.start))
        found.start++;
    for (found.length = strlen(found.start);
         found.length > 0 && isspace((unsigned char)found.start[found.length - 1]);)
        found.length--;
    return found;
}

/* Not by the locale, in which I and i may differ. */
static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool contains(const char *text, word part)
{
    for (; *text; text++) {
        size_t same = 0;
        while (same < part.length && lower(text[same]) == lower(part.start[same]))
            same++;
        if (same == part.length)
            return true;
    }
    return false;
}

static bool is_word(const char *text, word whole)
{
    return strlen(text) == whole.length && contains(text, whole);
}

static bool note(search *found, cl_int error, const char *driver_call)
{
    if (error != CL_SUCCESS && error != CL_DEVICE_NOT_FOUND && error != CL_PLATFORM_NOT_FOUND_KHR &&
        !found->error) {
        found->error = error;
        found->failed_call = driver_call;
    }
    return error == CL_SUCCESS;
}

static device_rank rank_of(cl_device_id device, const char *name)
{
    /* These run on the CPU, far slower than a driver that was made for it, and some call themselves GPUs. */
    static const char *const renderers[] = {"llvmpipe", "softpipe", "SwiftShader", "Basic Render Driver"};
    for (size_t i = 0; i < sizeof renderers / sizeof *renderers; i++) {
        if (strstr(name, renderers[i]))
            return SOFTWARE_RENDERER;
    }
    cl_bool integrated = CL_FALSE;
    cl_device_type type = 0;
    DRIVER(clGetDeviceInfo)(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    DRIVER(clGetDeviceInfo)(device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof integrated, &integrated, NULL);
    return type & CL_DEVICE_TYPE_GPU           ? (integrated ? INTEGRATED_GPU : DISCRETE_GPU)
           : type & CL_DEVICE_TYPE_ACCELERATOR ? ACCELERATOR
                                               : CPU;
}

static bool matches(word choice, unsigned index, device_rank rank, const char *name, const char *platform)
{
    if (choice.length == 0)
        return true;
    if (choice.length <= LONGEST_INDEX && strspn(choice.start, "0123456789") == choice.length)
        return strtoul(choice.start, NULL, 10) == index;
    for (device_rank any = CPU; any <= DISCRETE_GPU; any++) {
        if (is_word(types[any], choice))
            return is_word(types[rank], choice);
    }
    return contains(name, choice) || contains(platform, choice);
}

static void append(char *name, size_t room, const char *added)
{
    const size_t used = strlen(name);
    if (*added)
        snprintf(name + used, room - used, ", %s", added);
}

static void consider_device(search *found, cl_device_id device, const char *platform)
{
    cl_bool available = CL_FALSE;
    cl_uint units = 0;
    char name[PLATFORM_TEXT_SIZE] = "";
    note(found, DRIVER(clGetDeviceInfo)(device, CL_DEVICE_AVAILABLE, sizeof available, &available, NULL),
         "clGetDeviceInfo");
    if (!available)
        return;
    DRIVER(clGetDeviceInfo)(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    /* AMD's is only the architecture. */
    char board[NAME_SIZE] = "";
    if (strncmp(platform, "AMD", 3) == 0)
        DRIVER(clGetDeviceInfo)(device, CL_DEVICE_BOARD_NAME_AMD, sizeof board - 1, board, NULL);
    append(name, sizeof name, board);
    DRIVER(clGetDeviceInfo)(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    const device_rank rank = rank_of(device, name);
    const uint64_t score = (uint64_t)rank << 32 | units;
    if (score > found->score && matches(found->choice, found->count, rank, name, platform)) {
        found->best = device;
        found->score = score;
    }
    const size_t used = strlen(found->list);
    snprintf(found->list + used, sizeof found->list - used, "\n  %u: %.128s (%s, %.128s)", found->count++,
             name, types[rank], platform);
}

static void consider_platform(search *found, cl_platform_id platform)
{
    char version[PLATFORM_TEXT_SIZE] = "", name[PLATFORM_TEXT_SIZE] = "", vendor[PLATFORM_TEXT_SIZE] = "";
    cl_device_id devices[MOST_DEVICES];
    cl_uint count = 0;
    if (!note(found,
              DRIVER(clGetPlatformInfo)(platform, CL_PLATFORM_VERSION, sizeof version - 1, version, NULL),
              "clGetPlatformInfo") ||
        gpuscope_cl_parse_version(version) < OPENCL_1_2 ||
        !note(found, DRIVER(clGetPlatformInfo)(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL),
              "clGetPlatformInfo") ||
        !note(found, DRIVER(clGetPlatformInfo)(platform, CL_PLATFORM_VENDOR, sizeof vendor - 1, vendor, NULL),
              "clGetPlatformInfo") ||
        !note(found, DRIVER(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count),
              "clGetDeviceIDs"))
        return;
    append(name, sizeof name, vendor);
    for (cl_uint i = 0; i < count && i < MOST_DEVICES; i++)
        consider_device(found, devices[i], name);
}

cl_device_id gpuscope_cl_find_device(const gpuscope_call *call, const char *choice)
{
    search found = {.choice = trimmed(choice)};
    const bool is_from_environment = found.choice.length == 0;
    if (is_from_environment)
        found.choice = trimmed(getenv("GPUSCOPE_DEVICE"));
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    if (!note(&found, DRIVER(clGetPlatformIDs)(MOST_PLATFORMS, platforms, &count), "clGetPlatformIDs"))
        count = 0;
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++)
        consider_platform(&found, platforms[i]);
    if (found.best)
        return found.best;
    if (found.count > 0)
        core.raise(call, GPUSCOPE_NO_DEVICE, 0, "no OpenCL device matches %s\"%.*s\". The devices are:%s",
                   is_from_environment ? "GPUSCOPE_DEVICE=" : "", (int)found.choice.length,
                   found.choice.start, found.list);
    else if (core.check(call, BACKEND, found.error, "no device could be used: %s", found.failed_call))
        core.raise(
            call, GPUSCOPE_NO_DEVICE, 0,
            "no OpenCL device of version 1.2 or later on %u platforms. Install your GPU's OpenCL driver, or "
            "pocl-opencl-icd for the CPU, or set OCL_ICD_VENDORS to a driver's .icd file",
            count);
    return NULL;
}

cl_device_id gpuscope_cl_device(const char *site, gpuscope_arena *arena)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_device");
    return can_make(call, arena, "arena") ? gpuscope_cl_find_device(call, NULL) : NULL;
}

cl_device_id gpuscope_cl_choose_device(const char *site, gpuscope_arena *arena, const char *choice)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_choose_device");
    return can_make(call, arena, "arena") ? gpuscope_cl_find_device(call, choice) : NULL;
}
