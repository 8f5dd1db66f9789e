/* Programs. Nothing is compiled: a binary is the source behind a signature, and any SPIR-V has every kernel.
 */
#include "front.h"

#include <stdio.h>
#include <stdlib.h>

#define SIGNATURE "simulated binary\n"
#define SIGNATURE_LENGTH (sizeof SIGNATURE - 1)
#define SPIRV_MAGIC UINT32_C(0x07230203)

static void finalise_program(object *base)
{
    free(((program *)base)->source);
    free(((program *)base)->log);
}

const object_kind program_kind = {
    .name = "program", .kept_by_dependents = true, .finalise = finalise_program};

static program *new_program(void **made, context *owner)
{
    program *own = create_member(&program_kind, sizeof *own, owner);
    own->status = CL_BUILD_NONE;
    own->source = engine_allocate(1);
    *made = handle_of(&own->base);
    return own;
}

static void append_source(program *own, const char *text, size_t length)
{
    size_t used = strlen(own->source);
    own->source = engine_reallocate(own->source, used + length + 1);
    memcpy(own->source + used, text, length);
    own->source[used + length] = '\0';
}

static cl_int create_from_source(void **made, cl_context handle, cl_uint count, const char **strings,
                                 const size_t *lengths)
{
    LOOK_UP_CONTEXT(owner, handle);
    REQUIRE(count && strings, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++)
        REQUIRE(strings[i], CL_INVALID_VALUE);
    program *own = new_program(made, owner);
    for (cl_uint i = 0; i < count; i++)
        append_source(own, strings[i], lengths && lengths[i] ? lengths[i] : strlen(strings[i]));
    return CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context owner, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error, create_from_source(&made, owner, count, strings, lengths));
}

static cl_int create_from_binary(void **made, cl_context handle, cl_uint count, const cl_device_id *devices,
                                 const size_t *lengths, const unsigned char **binaries, cl_int *statuses)
{
    LOOK_UP_CONTEXT(owner, handle);
    REQUIRE(count && devices && lengths && binaries, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(has_device(owner, devices[i]), CL_INVALID_DEVICE);
        REQUIRE(lengths[i] && binaries[i], CL_INVALID_VALUE);
        bool valid = lengths[i] >= SIGNATURE_LENGTH && memcmp(binaries[i], SIGNATURE, SIGNATURE_LENGTH) == 0;
        if (statuses)
            statuses[i] = valid ? CL_SUCCESS : CL_INVALID_BINARY;
        REQUIRE(valid, CL_INVALID_BINARY);
    }
    append_source(new_program(made, owner), (const char *)binaries[0] + SIGNATURE_LENGTH,
                  lengths[0] - SIGNATURE_LENGTH);
    return CL_SUCCESS;
}

cl_program clCreateProgramWithBinary(cl_context owner, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error,
           create_from_binary(&made, owner, count, devices, lengths, binaries, statuses));
}

static cl_int create_from_il(void **made, cl_context handle, const void *il, size_t length)
{
    LOOK_UP_CONTEXT(owner, handle);
    REQUIRE(only_has_gpu(owner), CL_INVALID_OPERATION);
    uint32_t magic = SPIRV_MAGIC;
    REQUIRE(il && length >= sizeof magic && memcmp(il, &magic, sizeof magic) == 0, CL_INVALID_VALUE);
    new_program(made, owner)->is_il = true;
    return CL_SUCCESS;
}

cl_program clCreateProgramWithIL(cl_context owner, const void *il, size_t length, cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error, create_from_il(&made, owner, il, length));
}

cl_program create_program_with_il_khr(cl_context owner, const void *il, size_t length, cl_int *error)
{
    CREATE(owner, CL_OUT_OF_HOST_MEMORY, error,
           engine.offer_il_extension ? create_from_il(&made, owner, il, length) : CL_INVALID_OPERATION);
}

DEFINE_RETAIN_AND_RELEASE(Program, cl_program, &program_kind, CL_INVALID_PROGRAM)

static char *log_for(const char *directive)
{
    size_t size = strcspn(directive, "\n") + sizeof "error: ";
    char *log = engine_allocate(size);
    snprintf(log, size, "error: %s", directive);
    return log;
}

cl_int clBuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data)
{
    (void)options, (void)data;
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_PROGRAM(own, handle);
    REQUIRE(!count == !devices, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++)
        REQUIRE(has_device(context_of(&own->base), devices[i]), CL_INVALID_DEVICE);
    /* Building in the background is not simulated. */
    REQUIRE(!own->base.dependents && !notify, CL_INVALID_OPERATION);
    const char *directive = strstr(own->source, "#error");
    own->status = directive ? CL_BUILD_ERROR : CL_BUILD_SUCCESS;
    if (directive && !own->log)
        own->log = log_for(directive);
    return directive ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

cl_int clGetProgramBuildInfo(cl_program handle, cl_device_id device, cl_program_build_info name,
                             INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_PROGRAM(own, handle);
    REQUIRE(has_device(context_of(&own->base), device), CL_INVALID_DEVICE);
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
        return ANSWER(cl_build_status, own->status);
    case CL_PROGRAM_BUILD_LOG:
        return ANSWER_TEXT(own->log ? own->log : "");
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int answer_binaries(const program *own, size_t count, INFO_PARAMETERS)
{
    unsigned char **binaries = value;
    REQUIRE(!binaries || capacity >= count * sizeof *binaries, CL_INVALID_VALUE);
    for (size_t i = 0; binaries && i < count; i++) {
        if (!binaries[i])
            continue;
        memcpy(binaries[i], SIGNATURE, SIGNATURE_LENGTH);
        memcpy(binaries[i] + SIGNATURE_LENGTH, own->source, strlen(own->source));
    }
    if (size_out)
        *size_out = count * sizeof *binaries;
    return CL_SUCCESS;
}

cl_int clGetProgramInfo(cl_program handle, cl_program_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_PROGRAM(own, handle);
    const context *owner = context_of(&own->base);
    size_t devices = owner->base.kept_count, sizes[MAX_KEPT];
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return ANSWER(cl_uint, reference_count(&own->base));
    case CL_PROGRAM_CONTEXT:
        return ANSWER(cl_context, handle_of(&owner->base));
    case CL_PROGRAM_NUM_DEVICES:
        return ANSWER(cl_uint, (cl_uint)devices);
    case CL_PROGRAM_DEVICES:
        return answer_devices(owner, capacity, value, size_out);
    case CL_PROGRAM_SOURCE:
        return ANSWER_TEXT(own->source);
    case CL_PROGRAM_BINARY_SIZES:
        for (size_t i = 0; i < devices; i++)
            sizes[i] = SIGNATURE_LENGTH + strlen(own->source);
        return ANSWER_BYTES(sizes, devices * sizeof *sizes);
    case CL_PROGRAM_BINARIES:
        return answer_binaries(own, devices, capacity, value, size_out);
    default:
        return CL_INVALID_VALUE;
    }
}
