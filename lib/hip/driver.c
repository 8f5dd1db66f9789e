/* Finds AMD's HIP runtime at run time. Built only with the option `load_runtime`. */
#include "driver.h"

/* Each major version has another ABI. */
#define RUNTIME "libamdhip64.so." GPUSCOPE_EXPAND_(HIP_VERSION_MAJOR)

gpuscope_hip_calls gpuscope_hip_loaded;

static const char *load(void)
{
#define LOAD(name, symbol) !(DRIVER(name) = (__typeof__(name) *)core.load_symbol(RUNTIME, symbol)) ? #name:
/* 6.0 renames hipGetDeviceProperties by a macro. */
#define X(name) LOAD(name, GPUSCOPE_EXPAND_(name))
    return HIP_CALLS(X) LOAD(hipCreateSurfaceObject, CREATE_SURFACE_SYMBOL)
        LOAD(hipDestroySurfaceObject, DESTROY_SURFACE_SYMBOL) NULL;
#undef X
#undef LOAD
}

bool gpuscope_hip_has_runtime(const gpuscope_call *call)
{
    static atomic_bool loaded;
    const char *missing = core.load_once(&loaded, load);
    if (missing && call) {
        core.raise(call, GPUSCOPE_NO_DEVICE, 0,
                   "no HIP runtime: " RUNTIME
                   " could not be loaded, or lacks %s. Install ROCm, or add its lib "
                   "folder to LD_LIBRARY_PATH",
                   missing);
    }
    return !missing;
}
