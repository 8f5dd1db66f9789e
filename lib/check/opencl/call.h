/* What one OpenCL call does to lifetimes, and the words that calls.h says it in. */
#ifndef CHECK_CALL_H
#define CHECK_CALL_H

#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>

#include <stdbool.h>
#include <string.h>

#include "../kind.h"

/* Not every header has the extension. */
typedef struct _cl_command_buffer_khr *command_buffer; // NOLINT(bugprone-reserved-identifier)

typedef void(CL_CALLBACK *context_error_callback)(const char *, const void *, size_t, void *);
typedef void(CL_CALLBACK *context_callback)(cl_context, void *);
typedef void(CL_CALLBACK *mem_callback)(cl_mem, void *);
typedef void(CL_CALLBACK *program_callback)(cl_program, void *);
typedef void(CL_CALLBACK *event_callback)(cl_event, cl_int, void *);
typedef void(CL_CALLBACK *svm_free_callback)(cl_command_queue, cl_uint, void **, void *);
typedef void(CL_CALLBACK *native_kernel)(void *);

/* The subject is the first handle of `uses`. */
typedef enum {
    EFFECT_NONE,
    EFFECT_CREATE,        /* returns a new object of the kind `makes` */
    EFFECT_CREATE_MANY,   /* stores them in `created` */
    EFFECT_CLONE,         /* returns a copy of the subject */
    EFFECT_LINK,          /* returns a new program, which its `callback` may see first */
    EFFECT_RETAIN,        /* the subject */
    EFFECT_RELEASE,       /* the subject */
    EFFECT_FREE_SVM,      /* `pointers`, at once or as a command, unless `frees_by_callback` */
    EFFECT_MAP,           /* returns a mapping of the second handle */
    EFFECT_UNMAP,         /* `mapped`, of the second handle */
    EFFECT_MAP_SVM,       /* the first of `pointers` */
    EFFECT_UNMAP_SVM,     /* the first of `pointers` */
    EFFECT_LAUNCH,        /* the second handle, a kernel, with its arguments */
    EFFECT_RUN_NATIVE,    /* a function of the program's */
    EFFECT_WRITE,         /* `source_size` bytes into a buffer */
    EFFECT_REPLAY,        /* the second handle, a command buffer */
    EFFECT_REWRITE,       /* the commands of the subject, a command buffer */
    EFFECT_MARKER,        /* follows its wait list or, with none, the whole queue */
    EFFECT_BARRIER,       /* a marker that also holds back later commands */
    EFFECT_FINISH,        /* waits for the subject */
    EFFECT_WAIT,          /* for `waits` */
    EFFECT_SET_STATUS,    /* of a user event */
    EFFECT_SET_ORDER,     /* of a queue */
    EFFECT_SET_ARG,       /* `setting` */
    EFFECT_SET_SVM_ARG,   /* `setting`, to the first of `pointers` */
    EFFECT_SET_EXEC_INFO, /* `setting` */
    EFFECT_QUERY,         /* `query` */
    EFFECT_BUILD,         /* the subject, and hands it to `callback` */
    EFFECT_WATCH_EVENT,   /* `callback` */
    EFFECT_WATCH_MEM,     /* `callback` */
    EFFECT_WATCH_CONTEXT, /* `callback` */
    EFFECT_LOOK_UP,       /* returns an extension function */
} call_effect;

typedef struct {
    object_kind kind;
    cl_uint count;
    const void *items;
} handle_list;

enum {
    CALL_USES = 4,
    CALL_POINTERS = 2
};

/* A member that points to a parameter lets an interposer replace it before passing the call on. */
typedef struct {
    const char *name;
    call_effect effect;
    object_kind makes;
    bool enqueues;
    bool records; /* into the subject, a command buffer */
    bool blocks;
    bool frees_by_callback;
    bool uses_unseen; /* memory that its parameters do not show */
    handle_list uses[CALL_USES];
    handle_list waits;
    handle_list pointers[CALL_POINTERS]; /* that it touches, in SVM, USM or host memory */
    cl_event *event;
    cl_int *error;
    union {
        struct {
            size_t size;
            cl_mem_flags flags;
            const void *host;
            bool plain; /* a buffer that shares nothing with another object or API */
        } memory;
        struct {
            void *items;
            cl_uint **count;
        } created;
        struct {
            cl_uint index;
            size_t size;
            const void *value;
        } setting;
        struct {
            cl_uint what;
            size_t size;
            const void *value;
        } query;
        struct {
            event_callback *on_event;
            mem_callback *on_mem;
            context_callback *on_context;
            program_callback *on_program;
            svm_free_callback *on_free;
            void **data;
        } callback;
        struct {
            size_t size;
            const size_t *region, *row_pitch, *slice_pitch; /* of an image */
        } map;
        const void *mapped;
        size_t source_size; /* of a write, from the first of `pointers` */
    };
} call;

static inline void *handle_at(handle_list list, size_t position)
{
    void *handle = NULL;
    if (list.items && position < list.count)
        memcpy(&handle, (const char *)list.items + position * sizeof handle, sizeof handle);
    return handle;
}

static inline void *call_subject(const call *facts)
{
    return handle_at(facts->uses[0], 0);
}

// clang-format off
#define KIND_OF(handle) _Generic((handle), \
    cl_platform_id: KIND_PLATFORM, cl_device_id: KIND_DEVICE, cl_context: KIND_CONTEXT, \
    cl_command_queue: KIND_QUEUE, cl_mem: KIND_MEM, cl_sampler: KIND_SAMPLER, cl_program: KIND_PROGRAM, \
    cl_kernel: KIND_KERNEL, cl_event: KIND_EVENT, command_buffer: KIND_COMMAND_BUFFER, \
    void *: KIND_SVM, const void *: KIND_SVM)
#define ONE(handle) {KIND_OF(handle), 1, &(handle)}
#define MANY(count, handles) {KIND_OF(*(handles)), (handles) ? (count) : 0, (handles)}
#define USES(...) .uses = {__VA_ARGS__}
#define TOUCHES(...) .pointers = {__VA_ARGS__}
#define CREATES(kind) .effect = EFFECT_CREATE, .makes = KIND_##kind, .error = error
#define CREATES_MANY(kind, handles, count) \
    .effect = EFFECT_CREATE_MANY, .makes = KIND_##kind, .created = {(handles), &(count)}
#define IMAGE_SOURCE(description) {KIND_MEM, 1, (description) ? &(description)->buffer : NULL}

#define COMMAND_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define COMMAND_ARGUMENTS wait_count, wait_list, event
#define ENQUEUES .enqueues = true, .waits = MANY(wait_count, wait_list), .event = event

#define QUERY_PARAMETERS size_t size, void *value, size_t *size_out
#define QUERY_ARGUMENTS size, value, size_out
#define QUERIES .effect = EFFECT_QUERY, .query = {what, size, value}
// clang-format on

#endif
