/* A platform's version, which says what may be called: the loader jumps through the platform's table without
 * looking, and an old table has NULL, or nothing, for a newer call. What a device answers proves nothing. */
#include "opencl.h"

#include <stdlib.h>
#include <string.h>

bool gpuscope_cl_platform_text(const gpuscope_call *call, cl_device_id device, cl_platform_info property,
                               char text[PLATFORM_TEXT_SIZE])
{
    cl_platform_id platform = NULL;
    return GET(call, clGetDeviceInfo, device, CL_DEVICE_PLATFORM, cl_platform_id, &platform) &&
           TRY(call, clGetPlatformInfo, platform, property, PLATFORM_TEXT_SIZE - 1, text, NULL);
}

cl_version gpuscope_cl_version(const gpuscope_call *call, cl_device_id device)
{
    char text[PLATFORM_TEXT_SIZE] = "";
    return gpuscope_cl_platform_text(call, device, CL_PLATFORM_VERSION, text)
               ? gpuscope_cl_parse_version(text)
               : 0;
}

cl_version gpuscope_cl_parse_version(const char *text)
{
    /* Mesa's Clover reports 1.1, but its table has every call of 1.2 that is made here. */
    if (strstr(text, "OpenCL 1.1 Mesa") == text)
        return OPENCL_1_2;
    /* "OpenCL major.minor anything" */
    char *end = NULL;
    const cl_version major = (cl_version)strtoul(text + strcspn(text, "0123456789"), &end, 10);
    return major > 0 && *end == '.' ? CL_MAKE_VERSION(major, (cl_version)strtoul(end + 1, NULL, 10), 0U)
                                    : OPENCL_1_0;
}

cl_version gpuscope_cl_usable_version(const gpuscope_call *call, cl_device_id device)
{
    const cl_version version = gpuscope_cl_version(call, device);
    if (!predates(version, OPENCL_1_2))
        return version;
    core.raise(call, GPUSCOPE_UNSUPPORTED, 0, "the platform has OpenCL %u.%u, and 1.2 is needed",
               CL_VERSION_MAJOR(version), CL_VERSION_MINOR(version));
    return 0;
}

cl_version gpuscope_cl_queue_version(const gpuscope_call *call, cl_command_queue queue)
{
    cl_device_id device = NULL;
    return GET(call, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, cl_device_id, &device)
               ? gpuscope_cl_version(call, device)
               : 0;
}

static bool has_word(const char *list, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at += length) {
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == 0))
            return true;
    }
    return false;
}

bool gpuscope_cl_find_extension(const gpuscope_call *call, cl_device_id device, const char *extension,
                                const char *function, void **address)
{
    cl_platform_id platform = NULL;
    size_t size = 0;
    if (!GET(call, clGetDeviceInfo, device, CL_DEVICE_PLATFORM, cl_platform_id, &platform) ||
        !TRY(call, clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS, 0, NULL, &size))
        return false;
    char *offered = core.calloc(call, size + 1);
    const bool read =
        offered && TRY(call, clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS, size, offered, NULL);
    /* An address alone does not mean that this device has the extension. */
    *address = read && has_word(offered, extension)
                   ? DRIVER(clGetExtensionFunctionAddressForPlatform)(platform, function)
                   : NULL;
    free(offered);
    return read;
}
