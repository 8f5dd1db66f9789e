/* OpenCL's error codes. */
#include "opencl.h"

#include <CL/cl_ext.h>
#include <string.h>

const char *gpuscope_cl_error_name(cl_int error)
{
#define NAME(code)                                                                                           \
    case code:                                                                                               \
        return #code;
    switch (error) {
        /* clang-format off */
        NAME(CL_SUCCESS) NAME(CL_DEVICE_NOT_FOUND) NAME(CL_DEVICE_NOT_AVAILABLE)
        NAME(CL_COMPILER_NOT_AVAILABLE) NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE) NAME(CL_OUT_OF_RESOURCES)
        NAME(CL_OUT_OF_HOST_MEMORY) NAME(CL_PROFILING_INFO_NOT_AVAILABLE) NAME(CL_MEM_COPY_OVERLAP)
        NAME(CL_IMAGE_FORMAT_MISMATCH) NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED) NAME(CL_BUILD_PROGRAM_FAILURE)
        NAME(CL_MAP_FAILURE) NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET)
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) NAME(CL_COMPILE_PROGRAM_FAILURE)
        NAME(CL_LINKER_NOT_AVAILABLE) NAME(CL_LINK_PROGRAM_FAILURE) NAME(CL_DEVICE_PARTITION_FAILED)
        NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE) NAME(CL_INVALID_VALUE) NAME(CL_INVALID_DEVICE_TYPE)
        NAME(CL_INVALID_PLATFORM) NAME(CL_INVALID_DEVICE) NAME(CL_INVALID_CONTEXT)
        NAME(CL_INVALID_QUEUE_PROPERTIES) NAME(CL_INVALID_COMMAND_QUEUE) NAME(CL_INVALID_HOST_PTR)
        NAME(CL_INVALID_MEM_OBJECT) NAME(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR) NAME(CL_INVALID_IMAGE_SIZE)
        NAME(CL_INVALID_SAMPLER) NAME(CL_INVALID_BINARY) NAME(CL_INVALID_BUILD_OPTIONS)
        NAME(CL_INVALID_PROGRAM) NAME(CL_INVALID_PROGRAM_EXECUTABLE) NAME(CL_INVALID_KERNEL_NAME)
        NAME(CL_INVALID_KERNEL_DEFINITION) NAME(CL_INVALID_KERNEL) NAME(CL_INVALID_ARG_INDEX)
        NAME(CL_INVALID_ARG_VALUE) NAME(CL_INVALID_ARG_SIZE) NAME(CL_INVALID_KERNEL_ARGS)
        NAME(CL_INVALID_WORK_DIMENSION) NAME(CL_INVALID_WORK_GROUP_SIZE) NAME(CL_INVALID_WORK_ITEM_SIZE)
        NAME(CL_INVALID_GLOBAL_OFFSET) NAME(CL_INVALID_EVENT_WAIT_LIST) NAME(CL_INVALID_EVENT)
        NAME(CL_INVALID_OPERATION) NAME(CL_INVALID_GL_OBJECT) NAME(CL_INVALID_BUFFER_SIZE)
        NAME(CL_INVALID_MIP_LEVEL) NAME(CL_INVALID_GLOBAL_WORK_SIZE) NAME(CL_INVALID_PROPERTY)
        NAME(CL_INVALID_IMAGE_DESCRIPTOR) NAME(CL_INVALID_COMPILER_OPTIONS) NAME(CL_INVALID_LINKER_OPTIONS)
        NAME(CL_INVALID_DEVICE_PARTITION_COUNT) NAME(CL_INVALID_PIPE_SIZE) NAME(CL_INVALID_DEVICE_QUEUE)
        NAME(CL_INVALID_SPEC_ID) NAME(CL_MAX_SIZE_RESTRICTION_EXCEEDED) NAME(CL_PLATFORM_NOT_FOUND_KHR)
            /* clang-format on */
            default : return "an unknown OpenCL error";
    }
#undef NAME
}

gpuscope_status gpuscope_cl_status_of(int error)
{
    switch (error) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE: /* size 0 never reaches the driver, so it is too large */
        return GPUSCOPE_OUT_OF_MEMORY;
    case CL_DEVICE_NOT_FOUND:
    case CL_PLATFORM_NOT_FOUND_KHR:
        return GPUSCOPE_NO_DEVICE;
    case CL_BUILD_PROGRAM_FAILURE:
    case CL_COMPILE_PROGRAM_FAILURE:
    case CL_LINK_PROGRAM_FAILURE:
    case CL_INVALID_BINARY:
    case CL_INVALID_BUILD_OPTIONS:
        return GPUSCOPE_BUILD_FAILED;
    case CL_COMPILER_NOT_AVAILABLE:
    case CL_IMAGE_FORMAT_NOT_SUPPORTED:
    case CL_INVALID_QUEUE_PROPERTIES:
        return GPUSCOPE_UNSUPPORTED;
    default:
        return GPUSCOPE_RUNTIME_ERROR;
    }
}

int gpuscope_cl_code_of(gpuscope_status status, const char *missing)
{
    static const struct {
        const char *argument;
        cl_int code;
    } for_null[] = {
        {"device", CL_INVALID_DEVICE},
        {"context", CL_INVALID_CONTEXT},
        {"queue", CL_INVALID_COMMAND_QUEUE},
        {"program", CL_INVALID_PROGRAM},
        {"kernel", CL_INVALID_KERNEL},
        {"sampler", CL_INVALID_SAMPLER},
        {"buffer", CL_INVALID_MEM_OBJECT},
        {"image", CL_INVALID_MEM_OBJECT},
        {"event", CL_INVALID_EVENT},
        {"format", CL_INVALID_IMAGE_FORMAT_DESCRIPTOR},
        {"shape", CL_INVALID_IMAGE_DESCRIPTOR},
    };
    for (size_t i = 0; missing && i < sizeof for_null / sizeof *for_null; i++) {
        if (strcmp(missing, for_null[i].argument) == 0)
            return for_null[i].code;
    }
    switch (status) {
    case GPUSCOPE_OUT_OF_MEMORY:
        return CL_OUT_OF_HOST_MEMORY;
    case GPUSCOPE_OVER_BUDGET:
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    case GPUSCOPE_NO_DEVICE:
        return CL_DEVICE_NOT_FOUND;
    case GPUSCOPE_INVALID:
    case GPUSCOPE_BUILD_FAILED: /* there is no source, so there is no program to ask for a log */
        return CL_INVALID_VALUE;
    default:
        return CL_INVALID_OPERATION;
    }
}

bool gpuscope_cl_tried_(const char *site, gpuscope_arena *arena, long long code, const char *text)
{
    /* OpenCL's codes are negative, also when a program keeps them in an unsigned variable. */
    return (cl_int)code < 0 ? core.tried(GPUSCOPE_CALL("arena_cl_try"), code, text)
                            : gpuscope_tried_(site, arena, code, text);
}

cl_int gpuscope_cl_end(const char *site, gpuscope_arena *arena)
{
    return core.end(GPUSCOPE_CALL("arena_cl_end"));
}
