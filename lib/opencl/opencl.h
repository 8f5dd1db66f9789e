/* What the files of the OpenCL back end share. */
#ifndef GPUSCOPE_PRIVATE_OPENCL_H
#define GPUSCOPE_PRIVATE_OPENCL_H

#include "driver.h"

typedef struct {
    gpuscope_identity id;
    cl_device_id first_device;
    size_t max_allocation, memory;
    size_t alignment;      /* that a buffer over SVM needs */
    cl_version version;    /* of the platform */
    bool flush_hides_work; /* from a clFinish that comes next, as on older rusticl */
    bool markers_lag;      /* behind other queues' work, as on NVIDIA */
    bool misplaces_views;  /* a buffer over the middle of SVM is written at twice its offset, as on AMD */
    cl_uint device_count;
    gpuscope_record *sub_devices[]; /* a hold or NULL for each device */
} known_context;

typedef struct {
    gpuscope_identity id;
    const known_context *domain;
    cl_device_id device;
    gpuscope_record *sub_device; /* a hold, or NULL */
    bool out_of_order;
} known_queue;

enum {
    /* How long to give a driver's thread that is still tidying up after a wait has returned. */
    LATE_THREAD_NS = 100000000,
    /* For memory whose free does not wait, and which any queue of the context may be using. */
    SHARED_MEMORY_NEEDS = NEED_OWN | NEED_IDLE | NEED_QUIET
};

extern const gpuscope_backend gpuscope_cl_backend;
#define BACKEND (&gpuscope_cl_backend)

static inline bool succeeded(const gpuscope_call *call, int error, const char *what)
{
    return error == 0 || core.check(call, BACKEND, error, "%s", what);
}

static inline const known_context *domain_of(gpuscope_record *record)
{
    return core.describe(record).domain;
}

/* Calls the driver, and is true on success. */
#define TRY(call, name, ...) succeeded(call, DRIVER(name)(__VA_ARGS__), #name)
/* Reads one fixed-size property into `*value`. */
#define GET(call, name, handle, property, type, value)                                                       \
    core.check(call, BACKEND, DRIVER(name)(handle, property, sizeof(type), value, NULL),                     \
               #name "(" #property ")")

/* Defines retain_NAME, release_NAME and count_NAME. */
#define REFERENCE_CALLS(name, Type, COUNT)                                                                   \
    static bool retain_##name(const gpuscope_call *call, void *handle)                                       \
    {                                                                                                        \
        return TRY(call, clRetain##Type, handle);                                                            \
    }                                                                                                        \
    static void release_##name(const gpuscope_call *call, const gpuscope_object *object)                     \
    {                                                                                                        \
        TRY(call, clRelease##Type, object->handle);                                                          \
    }                                                                                                        \
    static unsigned count_##name(void *handle)                                                               \
    {                                                                                                        \
        cl_uint count = 0;                                                                                   \
        return DRIVER(clGet##Type##Info)(handle, COUNT, sizeof count, &count, NULL) == CL_SUCCESS ? count    \
                                                                                                  : 0;       \
    }
/* The rest of a kind, from those three. */
#define COUNTED(name) .release = release_##name, .retain = retain_##name, .count = count_##name

/* Whether a constructor can go on with its main argument. */
static inline bool can_make(const gpuscope_call *call, const void *argument, const char *what)
{
    return core.ready(call) && gpuscope_cl_has_runtime(call) && core.given(call, argument, what);
}

/* error.c */

gpuscope_status gpuscope_cl_status_of(int error);
int gpuscope_cl_code_of(gpuscope_status status, const char *missing);

/* adopt.c */

/* Finds out what an adopted handle depends on, and gives it to the arena. */
typedef void *gpuscope_cl_adopter(const gpuscope_call *call, gpuscope_resource *resource);
void *gpuscope_cl_take(const gpuscope_call *call, const gpuscope_kind *kind, gpuscope_cl_adopter *adopter,
                       void *handle, gpuscope_way way);

/* Defines gpuscope_cl_adopt_NAME and gpuscope_cl_retain_NAME, from NAME_kind and adopt_NAME. */
#define ADOPTERS(name, type)                                                                                 \
    type gpuscope_cl_adopt_##name(const char *site, gpuscope_arena *arena, type handle)                      \
    {                                                                                                        \
        return gpuscope_cl_take(GPUSCOPE_CALL("arena_cl_adopt_" #name), &name##_kind, adopt_##name, handle,  \
                                OWN_ADOPTED);                                                                \
    }                                                                                                        \
    type gpuscope_cl_retain_##name(const char *site, gpuscope_arena *arena, type handle)                     \
    {                                                                                                        \
        return gpuscope_cl_take(GPUSCOPE_CALL("arena_cl_retain_" #name), &name##_kind, adopt_##name, handle, \
                                OWN_RETAINED);                                                               \
    }

/* platform.c */

enum {
    OPENCL_1_0 = CL_MAKE_VERSION(1, 0, 0),
    OPENCL_1_2 = CL_MAKE_VERSION(1, 2, 0),
    OPENCL_2_0 = CL_MAKE_VERSION(2, 0, 0),
    OPENCL_2_1 = CL_MAKE_VERSION(2, 1, 0),
    PLATFORM_TEXT_SIZE = 1024
};

/* Each gives the version of the platform, or 0 and a failure. The second also fails before OpenCL 1.2. */
cl_version gpuscope_cl_version(const gpuscope_call *call, cl_device_id device);
cl_version gpuscope_cl_usable_version(const gpuscope_call *call, cl_device_id device);
cl_version gpuscope_cl_queue_version(const gpuscope_call *call, cl_command_queue queue);
cl_version gpuscope_cl_parse_version(const char *text);
/* Reads a text of the device's platform. */
bool gpuscope_cl_platform_text(const gpuscope_call *call, cl_device_id device, cl_platform_info property,
                               char text[PLATFORM_TEXT_SIZE]);
/* False on failure. `*address` is NULL if the device does not offer the extension. */
bool gpuscope_cl_find_extension(const gpuscope_call *call, cl_device_id device, const char *extension,
                                const char *function, void **address);

/* False for a version that could not be read, so that a failed query does not stop a release. */
static inline bool predates(cl_version version, cl_version needed)
{
    return version > 0 && version < needed;
}

/* choice.c */

/* As arena_cl_choose_device. */
cl_device_id gpuscope_cl_find_device(const gpuscope_call *call, const char *choice);

/* device.c */

/* Reads a property that an older device may not know, and then leaves `value` alone. */
bool gpuscope_cl_optional_info(const gpuscope_call *call, cl_device_id device, cl_device_info property,
                               size_t size, void *value, size_t *size_needed);

/* context.c */

/* A hold on the context's domain, which is opened if need be. */
gpuscope_record *gpuscope_cl_hold_context(const gpuscope_call *call, cl_context context);
/* The context's devices, in memory that the caller frees. */
cl_device_id *gpuscope_cl_devices_of(const gpuscope_call *call, cl_context context, cl_uint *count);

/* queue.c */

gpuscope_record *gpuscope_cl_meet_queue(const gpuscope_call *call, gpuscope_queue_key key);
bool gpuscope_cl_is_on_device(const gpuscope_call *call, cl_command_queue queue);
/* Borrows the queue that a constructor was given, if the constructor can go on. */
known_queue *gpuscope_cl_use(const gpuscope_call *call, cl_command_queue queue);
void *gpuscope_cl_allocate(const gpuscope_call *call, cl_command_queue queue,
                           const gpuscope_request *request);
void *gpuscope_cl_take_scratch(const gpuscope_call *call, cl_command_queue queue,
                               const gpuscope_request *request);

/* backend.c */

bool gpuscope_cl_drain(const gpuscope_call *call, cl_command_queue queue);

/* mem.c */

size_t gpuscope_cl_memory_limit(const gpuscope_call *call, void *domain, void *queue,
                                const gpuscope_request *request);
/* A hold on the memory object's record, which is made if need be. */
gpuscope_record *gpuscope_cl_hold_mem(const gpuscope_call *call, cl_mem memory, const known_context *domain);
bool gpuscope_cl_is_mem(const gpuscope_kind *kind);

/* event.c */

/* Releases the event in an arena's slot. False, and no failure, if it is no such slot. */
bool gpuscope_cl_empty_slot(const gpuscope_call *call, cl_event *slot);

/* source.c */

typedef struct {
    char *text;
    const char *options; /* to build it with */
    char *made_options;
    int folder; /* a descriptor that they name, or -1 */
} gpuscope_cl_source;

/* Close it afterwards, also if this failed. */
bool gpuscope_cl_open_source(const gpuscope_call *call, const char *path, const char *options,
                             gpuscope_cl_source *source);
void gpuscope_cl_close_source(gpuscope_cl_source *source);
const char *gpuscope_cl_skip_byte_order_mark(const char *source);

/* host.c */

bool gpuscope_cl_is_host(const gpuscope_kind *kind);
/* Keeps arena_cl_host memory until the driver has destroyed the object over it. `host` may be any record. */
void gpuscope_cl_outlive(const gpuscope_call *call, gpuscope_record *host, cl_mem memory);

/* svm.c */

/* Whether a platform of this version, and the loader, have the SVM calls. If not, that is a failure. */
bool gpuscope_cl_has_svm_calls(const gpuscope_call *call, cl_version version);
bool gpuscope_cl_has_svm(const gpuscope_call *call, const known_queue *queue, cl_svm_mem_flags flags);
bool gpuscope_cl_is_svm(const gpuscope_kind *kind);
/* Takes no lock. True only for an address in a pool's SVM, but not for every such address. */
bool gpuscope_cl_is_surely_scratch(const void *address);

#endif
