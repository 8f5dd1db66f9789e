/* What the ICD loader sees of the layer. */
#include "driver.h"

#include <CL/cl_layer.h>
#include <stdatomic.h>

#include "../engine/record.h"
#include "../engine/state.h"
#include "../export.h"
#include "extensions.h"
#include "memory.h"

#define CHECKED(function) checked_##function
#define NEXT(function) driver.function
#include "wrappers.h"

#include "calls.h"
#include "loader_calls.h"

#undef STATUS_CALL
#undef RESULT_CALL
#undef VOID_CALL

static cl_icd_dispatch checked;
static atomic_bool was_shut_down;

static void *CL_API_CALL look_up(const char *name)
{
    return extensions_intercept(NULL, name, checked_clGetExtensionFunctionAddress(name));
}

static void *CL_API_CALL look_up_for_platform(cl_platform_id platform, const char *name)
{
    return extensions_intercept(platform, name,
                                checked_clGetExtensionFunctionAddressForPlatform(platform, name));
}

static void fill_dispatch(void)
{
    checked = driver;
#define STATUS_CALL(function, ...) checked.function = checked_##function;
#define RESULT_CALL(type, function, ...) checked.function = checked_##function;
#define VOID_CALL(function, ...) checked.function = checked_##function;
#include "calls.h"
#include "loader_calls.h"
    checked.clGetExtensionFunctionAddress = look_up;
    checked.clGetExtensionFunctionAddressForPlatform = look_up_for_platform;
}

static cl_int answer(const void *fact, size_t fact_size, size_t size, void *value, size_t *size_out)
{
    if (value && size < fact_size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, fact, fact_size);
    if (size_out)
        *size_out = fact_size;
    return CL_SUCCESS;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *size_out)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "gpuscope-check";
    if (what == CL_LAYER_API_VERSION)
        return answer(&version, sizeof version, size, value, size_out);
    return what == CL_LAYER_NAME ? answer(name, sizeof name, size, value, size_out) : CL_INVALID_VALUE;
}

static cl_int attach(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                     const cl_icd_dispatch **dispatch_out)
{
    const cl_uint own_count = sizeof checked / sizeof checked.clFinish;
    if (!target || !count_out || !dispatch_out || count < own_count)
        return CL_INVALID_VALUE;
    /* Listed twice, it would call itself for ever. */
    if (target->clFinish == checked_clFinish)
        return CL_INVALID_OPERATION;
    state_lock();
    /* A loader that is opened anew has drivers at other addresses. */
    if (atomic_exchange(&was_shut_down, false)) {
        quarantine_abandon(&opencl_quarantine);
        extensions_forget();
    }
    driver = *target;
    fill_dispatch();
    record_ledger();
    state_unlock();
    *count_out = own_count;
    *dispatch_out = &checked;
    return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                        const cl_icd_dispatch **dispatch_out)
{
    return attach(count, target, count_out, dispatch_out);
}

/* Khronos's loader wants these two since May 2026. Older headers lack them. */
// NOLINTBEGIN(readability-redundant-declaration)
cl_int CL_API_CALL clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                             const cl_icd_dispatch **dispatch_out,
                                             const cl_ulong *properties);
cl_int CL_API_CALL clDeinitLayer(void);
// NOLINTEND(readability-redundant-declaration)

EXPORTED cl_int CL_API_CALL clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target,
                                                      cl_uint *count_out,
                                                      const cl_icd_dispatch **dispatch_out,
                                                      const cl_ulong *properties)
{
    (void)properties;
    return attach(count, target, count_out, dispatch_out);
}

/* It runs at an exit, so it calls no driver, whose destructors may have run, and waits for no lock. */
EXPORTED cl_int CL_API_CALL clDeinitLayer(void)
{
    was_shut_down = true;
    record_loader_shutdown();
    return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
