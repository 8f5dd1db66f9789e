/* What the files of the OpenCL double share. */
#ifndef SIM_OPENCL_FRONT_H
#define SIM_OPENCL_FRONT_H

#include "../engine/engine.h"

/* The double exports every version's calls, whatever its users target. */
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <string.h>

#pragma GCC visibility push(hidden)

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        cl_int failure = (call);                                                                             \
        if (failure != CL_SUCCESS)                                                                           \
            return failure;                                                                                  \
    } while (0)
#define REQUIRE(condition, error) TRY((condition) ? CL_SUCCESS : (error))

#define ENTER(subject, usual_error)                                                                          \
    ENGINE_LOCKED;                                                                                           \
    TRY(enter_call(__func__, subject, usual_error))

/* The body of a call that returns a handle. `attempt` returns a cl_int and stores the handle in `made`. */
#define CREATE(subject, usual_error, error_out, attempt)                                                     \
    ENGINE_LOCKED;                                                                                           \
    void *made = NULL;                                                                                       \
    cl_int outcome = enter_call(__func__, subject, usual_error);                                             \
    if (outcome == CL_SUCCESS)                                                                               \
        outcome = (attempt);                                                                                 \
    if (error_out)                                                                                           \
        *error_out = outcome;                                                                                \
    return outcome == CL_SUCCESS ? made : NULL

/* Declares `name` as the object behind a handle, or returns. */
#define LOOK_UP(type, name, handle, kind, invalid)                                                           \
    type *name = engine_expect(handle, kind);                                                                \
    REQUIRE(name, invalid);                                                                                  \
    REQUIRE(!engine.devices[((object *)name)->device].lost, CL_OUT_OF_RESOURCES)

#define DEFINE_RETAIN_AND_RELEASE(Name, handle_type, kind, invalid)                                          \
    cl_int clRetain##Name(handle_type handle)                                                                \
    {                                                                                                        \
        ENTER(handle, CL_OUT_OF_HOST_MEMORY);                                                                \
        LOOK_UP(object, found, handle, kind, invalid);                                                       \
        engine_retain(found);                                                                                \
        return CL_SUCCESS;                                                                                   \
    }                                                                                                        \
    cl_int clRelease##Name(handle_type handle)                                                               \
    {                                                                                                        \
        ENTER(handle, CL_OUT_OF_HOST_MEMORY);                                                                \
        LOOK_UP(object, found, handle, kind, invalid);                                                       \
        return release_reference(found, context_of(found)) ? CL_SUCCESS : invalid;                           \
    }

/* The info calls all name their last three parameters alike, for these. */
#define INFO_PARAMETERS size_t capacity, void *value, size_t *size_out
#define ANSWER_BYTES(bytes, size) answer(bytes, size, capacity, value, size_out)
#define ANSWER(type, result) ANSWER_BYTES(&(type){result}, sizeof(type))
#define ANSWER_TEXT(text) ANSWER_BYTES(text, strlen(text) + 1)

static inline cl_int answer(const void *bytes, size_t size, INFO_PARAMETERS)
{
    REQUIRE(!value || capacity >= size, CL_INVALID_VALUE);
    if (value && size)
        memcpy(value, bytes, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

/* device.c */

enum {
    GPU = 0,
    CPU = 1,
    BASE_ALIGNMENT = 128
};

#define LARGEST_ALLOCATION ((size_t)64 << 30)
#define QUEUE_PROPERTIES (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)

/* engine_enter, and a violation if the platform is too old to have the call. */
cl_int enter_call(const char *name, const void *subject, cl_int usual_error);
object *find_device(cl_device_id);
object *root_device(int number);
bool is_of_type(int number, cl_device_type);

/* context.c */

/* It keeps its devices and nothing else. Every command of its queues uses it. */
typedef struct {
    object base;
    size_t awaited_user_events;
    void *default_device_queue; /* a handle, or NULL */
} context;

extern const object_kind context_kind;
#define LOOK_UP_CONTEXT(name, handle) LOOK_UP(context, name, handle, &context_kind, CL_INVALID_CONTEXT)
/* Makes an object that keeps the context. */
void *create_member(const object_kind *, size_t size, context *);
/* False, after a violation, if the program holds no reference. */
bool release_reference(object *, const context *);
bool has_device(const context *, const void *device_handle);
bool only_has_gpu(const context *);
cl_int answer_devices(const context *, INFO_PARAMETERS);

static inline context *context_of(const object *of)
{
    return (context *)(of->kind == &context_kind ? of : of->kept[0]);
}

static inline cl_uint reference_count(const object *of)
{
    return (cl_uint)(of->references + of->dependents);
}

/* queue.c */

typedef struct {
    queue queue;
    cl_command_queue_properties properties;
    bool flushed_since_enqueue;
    bool finished_early; /* such a finish still synchronises what turns out to be complete */
} command_queue;

/* What every enqueue call ends with. */
typedef struct {
    cl_command_type type;
    cl_bool blocking;
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event_out;
} request;

#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event_out
#define REQUEST(type, blocking) ((request){type, blocking, wait_count, wait_list, event_out})

extern const object_kind queue_kind;
/* Finds only host queues. */
#define LOOK_UP_QUEUE(name, handle)                                                                          \
    LOOK_UP(command_queue, name, handle, &queue_kind, CL_INVALID_COMMAND_QUEUE);                             \
    REQUIRE(!(name->properties & CL_QUEUE_ON_DEVICE), CL_INVALID_COMMAND_QUEUE)
/* Takes over the caller's reference to the command. */
cl_int enqueue(command_queue *, command *, request);

/* event.c */

extern const object_kind event_kind;
cl_int check_wait_list(const context *, cl_uint count, const cl_event *events);
void depend_on_events(command *, cl_uint count, const cl_event *events);
cl_event event_for(command *, command_queue *, cl_command_type);
cl_int wait_for(command *);

/* memory.c */

typedef struct {
    object base;
    cl_mem_object_type type;
    cl_mem_flags flags;
    void *host_pointer;
    object *parent;
    size_t origin;
    size_t excess; /* see sim_double_svm_offsets */
    size_t maps;
    vector destructors;
    cl_image_format format;
    size_t element_size, extent[3];
} memory;

typedef struct {
    memory memory;
    cl_context context;
} svm;

static inline bool holds_range(const memory *of, size_t offset, size_t size)
{
    return offset <= of->base.size && size <= of->base.size - offset;
}

extern const object_kind memory_kind, svm_kind;
#define LOOK_UP_MEMORY(name, handle) LOOK_UP(memory, name, handle, &memory_kind, CL_INVALID_MEM_OBJECT)
cl_int create_memory(memory **, context *, cl_mem_flags, size_t, void *host_pointer);
void check_last_release(const memory *);
memory *create_view(memory *parent, cl_mem_flags, size_t origin, size_t size);

/* program.c */

typedef struct {
    object base;
    cl_build_status status;
    bool is_il;
    char *source, *log;
} program;

extern const object_kind program_kind;
cl_program create_program_with_il_khr(cl_context, const void *il, size_t length, cl_int *error);
#define LOOK_UP_PROGRAM(name, handle) LOOK_UP(program, name, handle, &program_kind, CL_INVALID_PROGRAM)

#pragma GCC visibility pop

#endif
