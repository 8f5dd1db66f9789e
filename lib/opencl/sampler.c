/* Samplers. */
#include "opencl.h"

REFERENCE_CALLS(sampler, Sampler, CL_SAMPLER_REFERENCE_COUNT)

static const gpuscope_kind sampler_kind = {"sampler", BACKEND, NEED_QUIET, KIND_SAFE_IN_USE,
                                           COUNTED(sampler)};

static void *adopt_sampler(const gpuscope_call *call, gpuscope_resource *resource)
{
    cl_context context = NULL;
    if (GET(call, clGetSamplerInfo, resource->handle, CL_SAMPLER_CONTEXT, cl_context, &context))
        resource->needs = gpuscope_cl_hold_context(call, context);
    return core.own(call, resource);
}

ADOPTERS(sampler, cl_sampler)

cl_sampler gpuscope_cl_sampler(const char *site, gpuscope_arena *arena, cl_context context,
                               cl_bool normalized, cl_addressing_mode addressing, cl_filter_mode filter)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_sampler");
    gpuscope_record *domain =
        can_make(call, context, "context") ? gpuscope_cl_hold_context(call, context) : NULL;
    if (!domain)
        return NULL;
    cl_int error = CL_SUCCESS;
    cl_sampler sampler = DRIVER(clCreateSampler)(context, normalized, addressing, filter, &error);
    if (core.check(call, BACKEND, error, "clCreateSampler"))
        return core.own(call, &(gpuscope_resource){&sampler_kind, sampler, .needs = domain});
    core.let_go(call, domain);
    return NULL;
}
