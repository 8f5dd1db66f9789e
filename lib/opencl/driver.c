/* Finds the OpenCL loader at run time. Built only with the option `load_runtime`. */
#include "driver.h"

#ifdef _WIN32
#define LOADER "OpenCL.dll"
#else
#define LOADER "libOpenCL.so.1"
#endif

gpuscope_cl_calls gpuscope_cl_loaded;

static const char *load(void)
{
#define X(name) DRIVER(name) = (__typeof__(name) *)core.load_symbol(LOADER, #name);
    OPENCL_1_2_CALLS(X)
    OPENCL_LATER_CALLS(X)
#undef X
#define X(name) !DRIVER(name) ? #name:
    return OPENCL_1_2_CALLS(X) NULL;
#undef X
}

bool gpuscope_cl_has_runtime(const gpuscope_call *call)
{
    static atomic_bool loaded;
    const char *missing = core.load_once(&loaded, load);
    if (missing) {
        core.raise(call, GPUSCOPE_NO_DEVICE, 0,
                   "no OpenCL runtime: " LOADER " could not be loaded, or lacks %s. Install an ICD loader "
                   "(Debian: ocl-icd-libopencl1) and a driver, such as pocl-opencl-icd",
                   missing);
    }
    return !missing;
}
