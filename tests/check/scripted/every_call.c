/* Makes every call that the checker follows. What a parameter is comes from its C type, not from what the
 * tables say of it, so a handle that they leave out fails here. */
#include "driver.h"

#include <stddef.h>
#include <stdio.h>

typedef enum {
    ROLE_OTHER,
    ROLE_COUNT,
    ROLE_NUMBER,
    ROLE_MEMORY,
    ROLE_HANDLE,
    ROLE_LIST,
    ROLE_IMAGE,
    ROLE_NEW_HANDLE,
} role;

typedef struct {
    role role;
    object_kind kind;
} parameter;

// clang-format off
#define IS(role, kind) (parameter){ROLE_##role, KIND_##kind}
#define PARAMETER(value) _Generic((value), \
    cl_device_id: IS(HANDLE, DEVICE), cl_context: IS(HANDLE, CONTEXT), cl_command_queue: IS(HANDLE, QUEUE), \
    cl_mem: IS(HANDLE, MEM), cl_sampler: IS(HANDLE, SAMPLER), cl_program: IS(HANDLE, PROGRAM), \
    cl_kernel: IS(HANDLE, KERNEL), cl_event: IS(HANDLE, EVENT), \
    command_buffer: IS(HANDLE, COMMAND_BUFFER), const cl_command_queue *: IS(LIST, QUEUE), \
    const cl_device_id *: IS(LIST, DEVICE), cl_command_queue *: IS(LIST, QUEUE), const cl_mem *: IS(LIST, MEM), \
    const cl_program *: IS(LIST, PROGRAM), const cl_event *: IS(LIST, EVENT), \
    const cl_image_desc *: IS(IMAGE, MEM), \
    cl_event *: IS(NEW_HANDLE, EVENT), cl_kernel *: IS(NEW_HANDLE, KERNEL), cl_device_id *: IS(NEW_HANDLE, DEVICE), \
    cl_uint: IS(COUNT, NONE), cl_ulong: IS(NUMBER, NONE), \
    void *: IS(MEMORY, NONE), const void *: IS(MEMORY, NONE), void **: IS(MEMORY, NONE), \
    const void **: IS(MEMORY, NONE), const char *: IS(MEMORY, NONE), cl_int *: IS(MEMORY, NONE), \
    cl_uint *: IS(MEMORY, NONE), const cl_ulong *: IS(MEMORY, NONE), \
    default: IS(OTHER, NONE))
// clang-format on

enum {
    NO_POSITION = MOST_ARGUMENTS
};

static void *live[KIND_COUNT];
static uint64_t memory[MOST_ARGUMENTS];

/* One making of one call. */
static struct attempt {
    bool all_zero;
    size_t dead_position;
    object_kind dead_kind;
    argument_list arguments;
    void *handles[MOST_ARGUMENTS];
    cl_image_desc image;
    object_kind stored_kind;
    void *stored;
    object_kind returned_kind;
    void *returned;
    cl_int status; /* CL_INVALID_VALUE for a NULL result */
} attempt;

static void *make(object_kind kind)
{
    cl_device_id part = NULL;
    switch (kind) {
    case KIND_DEVICE:
        OK(clCreateSubDevices(device, NULL, 1, &part, NULL));
        return part;
    case KIND_CONTEXT:
        return clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    case KIND_QUEUE:
        return new_queue(0);
    case KIND_MEM:
        return new_buffer();
    case KIND_SAMPLER:
        return clCreateSamplerWithProperties(context, NULL, NULL);
    case KIND_PROGRAM:
        return new_program();
    case KIND_KERNEL:
        return new_kernel();
    case KIND_COMMAND_BUFFER:
        return new_command_buffer();
    default:
        return clCreateUserEvent(context, NULL);
    }
}

static cl_int count_reference(object_kind kind, void *handle, bool more)
{
    switch (kind) {
    case KIND_DEVICE:
        return (more ? clRetainDevice : clReleaseDevice)(handle);
    case KIND_CONTEXT:
        return (more ? clRetainContext : clReleaseContext)(handle);
    case KIND_QUEUE:
        return (more ? clRetainCommandQueue : clReleaseCommandQueue)(handle);
    case KIND_MEM:
        return (more ? clRetainMemObject : clReleaseMemObject)(handle);
    case KIND_SAMPLER:
        return (more ? clRetainSampler : clReleaseSampler)(handle);
    case KIND_PROGRAM:
        return (more ? clRetainProgram : clReleaseProgram)(handle);
    case KIND_KERNEL:
        return (more ? clRetainKernel : clReleaseKernel)(handle);
    case KIND_COMMAND_BUFFER:
        return call_on_command_buffer(more ? "clRetainCommandBufferKHR" : "clReleaseCommandBufferKHR",
                                      handle);
    default:
        return (more ? clRetainEvent : clReleaseEvent)(handle);
    }
}

static void *dead[KIND_COUNT];

/* Live objects have two references, so that a release reaches the driver. The dead buffer is in quarantine.
 */
static void make_objects(void)
{
    cue = (script){0};
    for (object_kind kind = KIND_DEVICE; kind <= KIND_COMMAND_BUFFER; kind++) {
        live[kind] = make(kind);
        OK(count_reference(kind, live[kind], true));
        dead[kind] = make(kind);
        OK(count_reference(kind, dead[kind], false));
    }
    /* The pointer that clEnqueueUnmapMemObject gets. */
    cue = (script){.name = "clEnqueueMapBuffer", .result = &memory[2]};
    clEnqueueMapBuffer(queue, live[KIND_MEM], CL_TRUE, CL_MAP_READ, 0, 1, 0, NULL, NULL, NULL);
    memset(memory, 0, sizeof memory);
}

static void *pointer_for(parameter what, size_t position)
{
    void **handle = &attempt.handles[position];
    *handle = live[what.kind];
    if (position == attempt.dead_position && what.role != ROLE_NEW_HANDLE) {
        attempt.dead_kind = what.kind;
        *handle = dead[what.kind];
    }
    switch (what.role) {
    case ROLE_HANDLE:
        return *handle;
    case ROLE_LIST:
        return handle;
    case ROLE_IMAGE:
        attempt.image.buffer = *handle;
        return &attempt.image;
    case ROLE_NEW_HANDLE:
        attempt.stored_kind = what.kind;
        return &attempt.stored;
    default:
        return &memory[position];
    }
}

static void choose(void *argument, size_t size, parameter what)
{
    size_t position = attempt.arguments.count;
    if (attempt.all_zero || what.role == ROLE_OTHER)
        memset(argument, 0, size);
    else if (what.role == ROLE_COUNT)
        *(cl_uint *)argument = 1;
    else if (what.role == ROLE_NUMBER)
        *(cl_ulong *)argument = (position + 1) << 8;
    else
        memcpy(argument, &(void *){pointer_for(what, position)}, size);
    add_argument(&attempt.arguments, argument, size);
}

static void note_result(void *result, parameter what)
{
    attempt.returned = result;
    attempt.returned_kind = what.kind;
    attempt.status = result ? CL_SUCCESS : CL_INVALID_VALUE;
}

// NOLINTBEGIN(bugprone-macro-parentheses): declarations, and lists that bring their own
#define DECLARE(declaration) declaration;
#define CHOOSE(argument) choose(&argument, sizeof argument, PARAMETER(argument));
#define COMES_LATER(argument)                                                                                \
    EXPECT(offsetof(struct in_order, argument) > previous);                                                  \
    previous = offsetof(struct in_order, argument);
#define ATTEMPT(type, function, parameters, arguments, statement)                                            \
    static void attempt_##function(void)                                                                     \
    {                                                                                                        \
        struct in_order {                                                                                    \
            char start;                                                                                      \
            EACH(DECLARE, arguments, parameters)                                                             \
        };                                                                                                   \
        size_t previous = 0;                                                                                 \
        EACH(COMES_LATER, arguments, arguments)                                                              \
        (void)previous;                                                                                      \
        type(CL_API_CALL *entry) parameters;                                                                 \
        FIND(function);                                                                                      \
        EACH(DECLARE, arguments, parameters)                                                                 \
        EACH(CHOOSE, arguments, arguments)                                                                   \
        statement;                                                                                           \
    }
#define STATUS_CALL(function, parameters, arguments, ...)                                                    \
    ATTEMPT(cl_int, function, parameters, arguments, attempt.status = entry arguments)
#define RESULT_CALL(type, function, parameters, arguments, ...)                                              \
    ATTEMPT(type, function, parameters, arguments, note_result(entry arguments, PARAMETER((type)NULL)))
#define VOID_CALL(function, parameters, arguments, ...)                                                      \
    ATTEMPT(void, function, parameters, arguments, entry arguments)
// NOLINTEND(bugprone-macro-parentheses)

#define FIND(function) entry = layer->function
#include "../../../lib/check/opencl/calls.h"
#include "../../../lib/check/opencl/loader_calls.h"
#undef FIND
#define FIND(function) fetch(#function, &entry)
#include "../../../lib/check/opencl/extension_calls.h"
#include "../../../lib/check/opencl/recording_calls.h"
#undef STATUS_CALL
#undef RESULT_CALL
#undef VOID_CALL

typedef struct {
    const char *name;
    void (*make)(void);
    bool can_fail;
} entry_point;

static const entry_point entry_points[] = {
#define STATUS_CALL(function, ...) {#function, attempt_##function, true},
#define RESULT_CALL(type, function, ...) {#function, attempt_##function, true},
#define VOID_CALL(function, ...) {#function, attempt_##function, false},
#include "../../../lib/check/opencl/calls.h"
#include "../../../lib/check/opencl/extension_calls.h"
#include "../../../lib/check/opencl/loader_calls.h"
#include "../../../lib/check/opencl/recording_calls.h"
};

static void run(const entry_point *entry, struct attempt how, cl_int error)
{
    make_objects();
    attempt = how;
    /* With no place for its error code, a call is taken to lack memory, and made again. */
    cue = (script){.name = entry->name, .error = error, .failures = how.all_zero ? 2 : 1};
    entry->make();
}

static void for_every_call(void (*test)(const entry_point *))
{
    for (size_t i = 0; i < sizeof entry_points / sizeof *entry_points; i++) {
        /* After a failure, the last line names the call. */
        EXPECT(printf("trying %s\n", entry_points[i].name) > 0 && fflush(stdout) == 0);
        test(&entry_points[i]);
    }
    EXPECT(puts("done") >= 0);
}

static void expect_followed(object_kind kind, void *handle)
{
    if (kind == KIND_NONE || !handle)
        return;
    OK(count_reference(kind, handle, false));
    EXPECT(count_reference(kind, handle, false) != CL_SUCCESS);
}

static void passes_on(const entry_point *entry)
{
    run(entry, (struct attempt){.dead_position = NO_POSITION}, CL_SUCCESS);
    EXPECT(cue.calls == 1 && attempt.status == CL_SUCCESS);
    EXPECT(memcmp(&cue.arguments, &attempt.arguments, sizeof cue.arguments) == 0);
    expect_followed(attempt.returned_kind, attempt.returned);
    expect_followed(attempt.stored_kind, attempt.stored);
}

SCENARIO(every_call_well_formed)
{
    for_every_call(passes_on);
}

static void leaves_nulls_to_the_driver(const entry_point *entry)
{
    run(entry, (struct attempt){.all_zero = true}, CL_INVALID_VALUE);
    EXPECT(cue.calls >= 1 && attempt.status == (entry->can_fail ? CL_INVALID_VALUE : CL_SUCCESS));
}

SCENARIO(every_call_with_nulls)
{
    for_every_call(leaves_nulls_to_the_driver);
}

static void refuses_dead_handles(const entry_point *entry)
{
    size_t position = 0;
    do {
        run(entry, (struct attempt){.dead_position = position}, CL_SUCCESS);
        if (attempt.dead_kind == KIND_NONE)
            continue;
        EXPECT(cue.calls == 0 && (attempt.status != CL_SUCCESS || !entry->can_fail));
        EXPECT(printf("refused %s\n", entry->name) > 0);
    } while (++position < attempt.arguments.count);
}

SCENARIO(every_call_with_dead_handles)
{
    for_every_call(refuses_dead_handles);
}

static void is_repeated_with_more_memory(const entry_point *entry)
{
    /* A look-up cannot say why it failed, and needs no memory. */
    if (!entry->can_fail || strstr(entry->name, "ExtensionFunctionAddress"))
        return;
    run(entry, (struct attempt){.dead_position = NO_POSITION}, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    EXPECT(cue.calls >= 2 && attempt.status == CL_SUCCESS);
}

SCENARIO(every_call_short_of_memory)
{
    for_every_call(is_repeated_with_more_memory);
}
