/* Programs and kernels. */
#include "opencl.h"

#include <stdlib.h>

REFERENCE_CALLS(program, Program, CL_PROGRAM_REFERENCE_COUNT)
REFERENCE_CALLS(kernel, Kernel, CL_KERNEL_REFERENCE_COUNT)

static const gpuscope_kind program_kind = {"program", BACKEND, NEED_QUIET, KIND_SAFE_IN_USE,
                                           COUNTED(program)};
static const gpuscope_kind kernel_kind = {"kernel", BACKEND, NEED_QUIET, KIND_SAFE_IN_USE, COUNTED(kernel)};

static gpuscope_record *hold_context_of(const gpuscope_call *call, cl_program program)
{
    cl_context context = NULL;
    return GET(call, clGetProgramInfo, program, CL_PROGRAM_CONTEXT, cl_context, &context)
               ? gpuscope_cl_hold_context(call, context)
               : NULL;
}

/* What a kernel of the program depends on. */
static gpuscope_record *hold_program(const gpuscope_call *call, cl_program program)
{
    gpuscope_record *record = core.hold(BACKEND, 0, program, 0);
    return record ? record : hold_context_of(call, program);
}

static void *adopt_program(const gpuscope_call *call, gpuscope_resource *resource)
{
    resource->needs = hold_context_of(call, resource->handle);
    return core.own(call, resource);
}

static void *adopt_kernel(const gpuscope_call *call, gpuscope_resource *resource)
{
    cl_program program = NULL;
    cl_context context = NULL;
    if (GET(call, clGetKernelInfo, resource->handle, CL_KERNEL_PROGRAM, cl_program, &program))
        resource->needs = core.hold(BACKEND, 0, program, 0);
    /* Not through the program: Intel refuses one that only its kernels keep alive. */
    if (!resource->needs &&
        GET(call, clGetKernelInfo, resource->handle, CL_KERNEL_CONTEXT, cl_context, &context))
        resource->needs = gpuscope_cl_hold_context(call, context);
    return core.own(call, resource);
}

ADOPTERS(program, cl_program)
ADOPTERS(kernel, cl_kernel)

/* The log of the first device on which the build failed, for the caller to free, or NULL. */
static char *build_log(const gpuscope_call *call, cl_program program, cl_context context)
{
    char *log = NULL;
    cl_uint count = 0;
    cl_device_id *devices = gpuscope_cl_devices_of(call, context, &count);
    for (cl_uint i = 0; devices && !log && i < count; i++) {
        cl_build_status status = CL_BUILD_ERROR;
        size_t size = 0;
        DRIVER(clGetProgramBuildInfo)
        (program, devices[i], CL_PROGRAM_BUILD_STATUS, sizeof status, &status, NULL);
        DRIVER(clGetProgramBuildInfo)(program, devices[i], CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        if (status != CL_BUILD_SUCCESS && size > 1 && (log = calloc(1, size + 1)))
            DRIVER(clGetProgramBuildInfo)(program, devices[i], CL_PROGRAM_BUILD_LOG, size, log, NULL);
    }
    free(devices);
    return log;
}

typedef struct {
    cl_program program;
    cl_int error;
    const char *driver_call;
    const char *origin;  /* for the message */
    cl_device_id device; /* NULL: all of the context */
} unbuilt;

static cl_program build(const gpuscope_call *call, cl_context context, const unbuilt *made,
                        const char *options)
{
    cl_program program = made->program;
    if (!core.check(call, BACKEND, made->error, "%s on %s", made->driver_call, made->origin))
        return NULL;
    const cl_int error = DRIVER(clBuildProgram)(program, made->device ? 1 : 0,
                                                made->device ? &made->device : NULL, options, NULL, NULL);
    gpuscope_record *domain = error == CL_SUCCESS ? gpuscope_cl_hold_context(call, context) : NULL;
    if (domain)
        return core.own(call, &(gpuscope_resource){&program_kind, program, .needs = domain});
    if (error != CL_SUCCESS) {
        char *log = build_log(call, program, context);
        core.raise(call, gpuscope_cl_status_of(error), error,
                   "clBuildProgram on %s with options \"%s\" failed with %s (%d)%s%s", made->origin,
                   options ? options : "", gpuscope_cl_error_name(error), error, log ? ":\n" : "",
                   log ? log : "");
        free(log);
    }
    TRY(call, clReleaseProgram, program);
    return NULL;
}

static cl_program build_source(const gpuscope_call *call, cl_context context, const char *source,
                               const char *origin, const char *options)
{
    source = gpuscope_cl_skip_byte_order_mark(source);
    unbuilt made = {.driver_call = "clCreateProgramWithSource", .origin = origin};
    made.program = DRIVER(clCreateProgramWithSource)(context, 1, &source, NULL, &made.error);
    return build(call, context, &made, options);
}

cl_program gpuscope_cl_program(const char *site, gpuscope_arena *arena, cl_context context,
                               const char *source, const char *options)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_program");
    if (!can_make(call, context, "context") || !core.given(call, source, "source"))
        return NULL;
    return build_source(call, context, source, "the source", options);
}

cl_program gpuscope_cl_program_from_file(const char *site, gpuscope_arena *arena, cl_context context,
                                         const char *path, const char *options)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_program_from_file");
    if (!can_make(call, context, "context") || !core.given(call, path, "path"))
        return NULL;
    gpuscope_cl_source source;
    cl_program program = gpuscope_cl_open_source(call, path, options, &source)
                             ? build_source(call, context, source.text, path, source.options)
                             : NULL;
    gpuscope_cl_close_source(&source);
    return program;
}

static bool given_bytes(const gpuscope_call *call, const void *bytes, size_t size, const char *what)
{
    if (bytes && size == 0)
        core.raise(call, GPUSCOPE_INVALID, 0, "the size of the %s is 0", what);
    return core.given(call, bytes, what) && size > 0;
}

static cl_device_id first_device(const gpuscope_call *call, cl_context context)
{
    gpuscope_record *domain = gpuscope_cl_hold_context(call, context);
    cl_device_id device = domain ? domain_of(domain)->first_device : NULL;
    core.let_go(call, domain);
    return device;
}

cl_program gpuscope_cl_program_from_binary(const char *site, gpuscope_arena *arena, cl_context context,
                                           cl_device_id device, const void *binary, size_t size,
                                           const char *options)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_program_from_binary");
    if (!can_make(call, context, "context") || !given_bytes(call, binary, size, "binary") ||
        (!device && !(device = first_device(call, context))))
        return NULL;
    const unsigned char *bytes = binary;
    unbuilt made = {.driver_call = "clCreateProgramWithBinary", .origin = "the binary", .device = device};
    made.program = DRIVER(clCreateProgramWithBinary)(context, 1, &device, &size, &bytes, NULL, &made.error);
    return build(call, context, &made, options);
}

typedef __typeof__(clCreateProgramWithIL) il_constructor;

/* NULL and a failure if there is none. */
static il_constructor *find_il_constructor(const gpuscope_call *call, const known_context *domain,
                                           const char **name)
{
    size_t versions_size = 0;
    if (!gpuscope_cl_optional_info(call, domain->first_device, CL_DEVICE_IL_VERSION, 0, NULL, &versions_size))
        return NULL;
    /* The extension answers the same query, on platforms that lack the call. */
    if (versions_size > 1 && domain->version >= OPENCL_2_1 && DRIVER_HAS(clCreateProgramWithIL)) {
        *name = "clCreateProgramWithIL";
        return DRIVER(clCreateProgramWithIL);
    }
    union {
        void *address;
        il_constructor *function;
    } found = {NULL};
    *name = "clCreateProgramWithILKHR";
    if (versions_size > 1 &&
        !gpuscope_cl_find_extension(call, domain->first_device, "cl_khr_il_program", *name, &found.address))
        return NULL;
    if (!found.address)
        core.raise(call, GPUSCOPE_UNSUPPORTED, 0,
                   "the device takes no intermediate language: build from source");
    return found.function;
}

cl_program gpuscope_cl_program_from_il(const char *site, gpuscope_arena *arena, cl_context context,
                                       const void *il, size_t size, const char *options)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_program_from_il");
    gpuscope_record *domain = can_make(call, context, "context") && given_bytes(call, il, size, "IL")
                                  ? gpuscope_cl_hold_context(call, context)
                                  : NULL;
    unbuilt made = {.origin = "the IL"};
    il_constructor *create = domain ? find_il_constructor(call, domain_of(domain), &made.driver_call) : NULL;
    core.let_go(call, domain);
    if (!create)
        return NULL;
    made.program = create(context, il, size, &made.error);
    return build(call, context, &made, options);
}

cl_kernel gpuscope_cl_kernel(const char *site, gpuscope_arena *arena, cl_program program, const char *name)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_kernel");
    gpuscope_record *needs = can_make(call, program, "program") && core.given(call, name, "name")
                                 ? hold_program(call, program)
                                 : NULL;
    if (!needs)
        return NULL;
    cl_int error = CL_SUCCESS;
    cl_kernel kernel = DRIVER(clCreateKernel)(program, name, &error);
    if (core.check(call, BACKEND, error, "clCreateKernel for \"%s\"", name))
        return core.own(call, &(gpuscope_resource){&kernel_kind, kernel, .needs = needs});
    core.let_go(call, needs);
    return NULL;
}
