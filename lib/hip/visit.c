/* Brackets the library's own calls, so that they leave the thread's device, capture mode and last error
 * alone. */
#include "hip.h"

#ifdef __HIP_PLATFORM_NVIDIA__
/* Switching back with hipSetDevice would create a context on a device that the thread never used. */
static hipError_t switch_to(gpuscope_hip_visit *visit, const known_context *domain, bool careful)
{
    hipCtx_t current = NULL;
    hipError_t error = domain ? hipCtxGetCurrent(&current) : hipSuccess;
    if (error == hipSuccess && domain && current != domain->id.handle) {
        error = hipCtxPushCurrent(domain->id.handle);
        visit->switched = error == hipSuccess;
    }
    visit->was_clean = !careful || hipPeekAtLastError() == hipSuccess;
    return error;
}

static hipError_t switch_back(const gpuscope_hip_visit *visit)
{
    (void)visit;
    hipCtx_t ours;
    return hipCtxPopCurrent(&ours);
}
#else
static hipError_t switch_to(gpuscope_hip_visit *visit, const known_context *domain, bool careful)
{
    visit->was_clean = !careful || DRIVER(hipPeekAtLastError)() == hipSuccess;
    hipError_t error = domain ? DRIVER(hipGetDevice)(&visit->device) : hipSuccess;
    if (error == hipSuccess && domain && visit->device != domain->device) {
        error = DRIVER(hipSetDevice)(domain->device);
        visit->switched = error == hipSuccess;
    }
    return error;
}

static hipError_t switch_back(const gpuscope_hip_visit *visit)
{
    return DRIVER(hipSetDevice)(visit->device);
}
#endif

hipError_t gpuscope_hip_enter(gpuscope_hip_visit *visit, const known_context *domain, bool careful)
{
    *visit = (gpuscope_hip_visit){.mode = hipStreamCaptureModeRelaxed};
    visit->error = switch_to(visit, domain, careful);
    if (visit->error == hipSuccess && careful) {
        visit->error = DRIVER(hipThreadExchangeStreamCaptureMode)(&visit->mode);
        visit->relaxed = visit->error == hipSuccess;
    }
    return visit->error;
}

int gpuscope_hip_leave(const gpuscope_call *call, const gpuscope_hip_visit *visit, hipError_t error)
{
    hipStreamCaptureMode mode = visit->mode;
    const hipError_t mode_error =
        visit->relaxed ? DRIVER(hipThreadExchangeStreamCaptureMode)(&mode) : hipSuccess;
    if (visit->was_clean && (error != hipSuccess || mode_error != hipSuccess))
        (void)DRIVER(hipGetLastError)();
    const hipError_t switch_error = visit->switched ? switch_back(visit) : hipSuccess;
    if (visit->was_clean && switch_error != hipSuccess)
        (void)DRIVER(hipGetLastError)();
    succeeded(call, (int)mode_error, "restoring the thread's capture mode");
    succeeded(call, (int)switch_error, "restoring the thread's device");
    return (int)error;
}
