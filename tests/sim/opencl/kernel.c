/* Kernels, which do nothing but use their arguments. */
#include "front.h"

#include <ctype.h>

enum {
    MAX_ARGUMENTS = 32
};

typedef struct {
    object base;
    program *program;
    const void *arguments[MAX_ARGUMENTS]; /* handles and SVM pointers; setting one does not retain it */
    char name[];
} kernel;

static const object_kind kernel_kind = {.name = "kernel"};

#define LOOK_UP_KERNEL(name, handle) LOOK_UP(kernel, name, handle, &kernel_kind, CL_INVALID_KERNEL)

/* The function's parameter list, or NULL. */
static const char *parameters_of(const char *source, const char *name)
{
    for (const char *found = *name ? strstr(source, name) : NULL; found; found = strstr(found + 1, name)) {
        const char *after = found + strlen(name);
        after += strspn(after, " \t\n");
        if (found > source && isspace((unsigned char)found[-1]) && *after == '(')
            return after + 1;
    }
    return NULL;
}

static cl_uint count_parameters(const kernel *own)
{
    const char *at = own->program->is_il ? ")" : parameters_of(own->program->source, own->name);
    cl_uint count = *at != ')';
    for (; *at && *at != ')'; at++)
        count += *at == ',';
    return count;
}

static kernel *new_kernel(void **made, program *source, const char *name)
{
    kernel *own = create_member(&kernel_kind, sizeof *own + strlen(name) + 1, context_of(&source->base));
    engine_keep(&own->base, &source->base);
    own->program = source;
    memcpy(own->name, name, strlen(name) + 1);
    *made = handle_of(&own->base);
    return own;
}

static cl_int create_kernel(void **made, cl_program handle, const char *name)
{
    LOOK_UP_PROGRAM(source, handle);
    REQUIRE(name, CL_INVALID_VALUE);
    REQUIRE(source->status == CL_BUILD_SUCCESS, CL_INVALID_PROGRAM_EXECUTABLE);
    REQUIRE(source->is_il || parameters_of(source->source, name), CL_INVALID_KERNEL_NAME);
    new_kernel(made, source, name);
    return CL_SUCCESS;
}

cl_kernel clCreateKernel(cl_program source, const char *name, cl_int *error)
{
    CREATE(source, CL_OUT_OF_HOST_MEMORY, error, create_kernel(&made, source, name));
}

static cl_int clone_kernel(void **made, cl_kernel handle)
{
    LOOK_UP_KERNEL(model, handle);
    REQUIRE(only_has_gpu(context_of(&model->base)), CL_INVALID_OPERATION);
    memcpy(new_kernel(made, model->program, model->name)->arguments, model->arguments,
           sizeof model->arguments);
    return CL_SUCCESS;
}

cl_kernel clCloneKernel(cl_kernel model, cl_int *error)
{
    CREATE(model, CL_OUT_OF_HOST_MEMORY, error, clone_kernel(&made, model));
}

DEFINE_RETAIN_AND_RELEASE(Kernel, cl_kernel, &kernel_kind, CL_INVALID_KERNEL)

cl_int clGetKernelInfo(cl_kernel handle, cl_kernel_info name, INFO_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_KERNEL(own, handle);
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME:
        return ANSWER_TEXT(own->name);
    case CL_KERNEL_REFERENCE_COUNT:
        return ANSWER(cl_uint, reference_count(&own->base));
    case CL_KERNEL_NUM_ARGS:
        return ANSWER(cl_uint, count_parameters(own));
    case CL_KERNEL_CONTEXT:
        return ANSWER(cl_context, handle_of(&context_of(&own->base)->base));
    case CL_KERNEL_PROGRAM:
        return ANSWER(cl_program, handle_of(&own->program->base));
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_KERNEL(own, handle);
    REQUIRE(index < MAX_ARGUMENTS, CL_INVALID_ARG_INDEX);
    /* The parameter's type is unknown, but a handle can be told from a number by its value. */
    void *argument = NULL;
    if (value && size == sizeof argument)
        memcpy(&argument, value, size);
    own->arguments[index] = engine_is_handle(argument) ? argument : NULL;
    return CL_SUCCESS;
}

cl_int clSetKernelArgSVMPointer(cl_kernel handle, cl_uint index, const void *pointer)
{
    ENTER(handle, CL_OUT_OF_HOST_MEMORY);
    LOOK_UP_KERNEL(own, handle);
    REQUIRE(only_has_gpu(context_of(&own->base)), CL_INVALID_OPERATION);
    REQUIRE(index < MAX_ARGUMENTS, CL_INVALID_ARG_INDEX);
    own->arguments[index] = pointer;
    return CL_SUCCESS;
}

static bool use_argument(command *work, const void *argument)
{
    const object *found = engine_find(argument);
    bool is_sampler = found && !found->kind->is_memory;
    return is_sampler || engine_use_memory(work, argument, 0, 0);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue_handle, cl_kernel handle, cl_uint dimensions,
                              const size_t *offset, const size_t *global_size, const size_t *local_size,
                              EVENT_PARAMETERS)
{
    (void)offset, (void)local_size;
    ENTER(queue_handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_QUEUE(target, queue_handle);
    LOOK_UP_KERNEL(own, handle);
    REQUIRE(context_of(&own->base) == context_of(&target->queue.base), CL_INVALID_CONTEXT);
    REQUIRE(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION);
    REQUIRE(global_size, CL_INVALID_GLOBAL_WORK_SIZE);
    command *work = engine_command(COMMAND_WORK, NULL, 0);
    for (size_t i = 0; i < MAX_ARGUMENTS; i++) {
        if (own->arguments[i] && !use_argument(work, own->arguments[i])) {
            engine_drop(work);
            return CL_INVALID_KERNEL_ARGS;
        }
    }
    engine_take_planned_fault(work);
    return enqueue(target, work, REQUEST(CL_COMMAND_NDRANGE_KERNEL, CL_FALSE));
}
