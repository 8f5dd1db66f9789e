/* What the files of the HIP back end share. A domain is a context: nearly always a device's primary one. */
#ifndef GPUSCOPE_PRIVATE_HIP_H
#define GPUSCOPE_PRIVATE_HIP_H

#include "driver.h"
#include "rocm.h"

typedef struct {
    gpuscope_identity id;
    int device;
    size_t memory;
    int rocm; /* the release that runs, from hipRuntimeGetVersion. NVIDIA counts as newer than any. */
    bool has_async_memory;
    /* Until when, in nanoseconds, the memory of queued frees may come up. UINT64_MAX before the first trim.
     */
    _Atomic uint64_t late_frees_until;
} known_context;

/* The releases from which on ROCm acts otherwise than before. */
enum {
    /* A launch of a graph holds only one of its roots behind the stream's earlier work. */
    ROCM_FIRST_RUSHING_ROOTS = ROCM(5, 3),
    /* The end of a texture leaves the image of its array alone. */
    ROCM_FIRST_SPARING_ARRAYS = ROCM(5, 4),
    /* The end of a capture takes its forked streams out of it. */
    ROCM_FIRST_ENDING_FORKS = ROCM(5, 5),
    /* Asking the null stream fails while a blocking stream captures. */
    ROCM_FIRST_SHOWING_CAPTURES = ROCM(5, 5),
    /* The end of a capture does not write to its destroyed events. */
    ROCM_FIRST_FORGETTING_EVENTS = ROCM(5, 7),
    /* A launch holds all roots back. */
    ROCM_FIRST_HOLDING_ROOTS = ROCM(6, 0),
    /* A wait on a capturing stream invalidates the capture. */
    ROCM_FIRST_INVALIDATING_WAITS = ROCM(6, 2),
    /* A hipMallocAsync that finds the device full corrupts its pool. */
    ROCM_FIRST_MAPPING_POOLS = ROCM(7, 0),
    /* A launch holds only one root back again. */
    ROCM_FIRST_RUSHING_ROOTS_AGAIN = ROCM(7, 2),
};

static inline bool is_older_than(const known_context *domain, int rocm)
{
    return domain->rocm < rocm;
}

static inline known_context *domain_of(gpuscope_record *record)
{
    return core.describe(record).domain;
}

typedef struct {
    gpuscope_identity id;
    known_context *domain;
    hipStream_t stream;
    uint64_t thread;              /* whose per-thread stream it is, or 0 */
    gpuscope_record *null_stream; /* a hold on the one that reports this one's captures, or NULL */
    _Atomic(hipEvent_t) spare_event;
    _Atomic uint64_t capture;            /* changes whenever an arena begins or ends one */
    _Atomic unsigned long long stuck_in; /* 1 + the id of an ended capture that it cannot leave, or 0 */
} known_stream;

/* A capture that an arena began. */
typedef struct {
    uint64_t number;
    hipStreamCaptureMode mode;
    uintptr_t thread;
} gpuscope_hip_capture;

extern const gpuscope_backend gpuscope_hip_backend;
#define BACKEND (&gpuscope_hip_backend)

static inline bool succeeded(const gpuscope_call *call, int error, const char *what)
{
    return error == 0 || core.check(call, BACKEND, error, "%s", what);
}

/* visit.c */

/* What a thread's state was, before calls of ours. */
typedef struct {
    bool switched, relaxed, was_clean;
    int device;
    hipStreamCaptureMode mode;
    hipError_t error; /* why it could not be entered */
} gpuscope_hip_visit;

/* Makes the domain current, unless it is NULL. With `careful`, it also keeps calls from invalidating other
 * threads' captures, and a failure from erasing the user's last error. */
hipError_t gpuscope_hip_enter(gpuscope_hip_visit *visit, const known_context *domain, bool careful);
/* Undoes that, also if it failed. `error` is the result of the calls made, and is passed through. */
int gpuscope_hip_leave(const gpuscope_call *call, const gpuscope_hip_visit *visit, hipError_t error);

/* Each makes one call under a domain, and needs a gpuscope_hip_visit named `visit`. The last two are true on
 * success. TRY_LIGHTLY is for a call that harms no capture. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own */
#define VISIT(call, domain, careful, name, arguments)                                                        \
    gpuscope_hip_leave(call, &visit,                                                                         \
                       gpuscope_hip_enter(&visit, domain, careful) == hipSuccess ? DRIVER(name) arguments    \
                                                                                 : visit.error)
/* NOLINTEND(bugprone-macro-parentheses) */
#define UNDER(call, domain, name, arguments) VISIT(call, domain, true, name, arguments)
#define TRY(call, domain, name, arguments) succeeded(call, UNDER(call, domain, name, arguments), #name)
#define TRY_LIGHTLY(call, domain, name, arguments)                                                           \
    succeeded(call, VISIT(call, domain, false, name, arguments), #name)

/* Defines the release of a kind, by one call that takes the handle. */
#define RELEASE_CALL(function, name, type)                                                                   \
    static void function(const gpuscope_call *call, const gpuscope_object *object)                           \
    {                                                                                                        \
        gpuscope_hip_visit visit;                                                                            \
        if (gpuscope_hip_may_release(call, object))                                                          \
            succeeded(call, UNDER(call, object->domain, name, ((type)(uintptr_t)object->handle)), #name);    \
    }

/* If the object's device could not be found out, nothing has waited for it yet, so this does. */
bool gpuscope_hip_may_release(const gpuscope_call *call, const gpuscope_object *object);

enum {
    /* For what work on any stream may be using. */
    DEVICE_NEEDS = NEED_DEVICE | NEED_IDLE
};

/* context.c */

/* The context that the arena's constructors use, if that can be told without a lock. Else NULL. */
hipCtx_t gpuscope_hip_quick_context(const gpuscope_arena *arena);
bool gpuscope_hip_is_primary(hipCtx_t context);
/* Each returns a hold on a domain, which is opened if need be. The first is the one that constructors use. */
gpuscope_record *gpuscope_hip_hold_current(const gpuscope_call *call);
gpuscope_record *gpuscope_hip_hold_device_of_stream(const gpuscope_call *call, hipStream_t stream);
gpuscope_record *gpuscope_hip_hold_device_of_memory(const gpuscope_call *call, void *memory);
/* The thread's current one, whose null stream the root then borrows. */
gpuscope_record *gpuscope_hip_hold_device_of_thread(const gpuscope_call *call);
/* gpuscope_hip_hold_current, if the arena is ready. The root then borrows the null stream. */
gpuscope_record *gpuscope_hip_begin(const gpuscope_call *call);

/* own.c */

/* Owns what a call has made, or if that failed only lets go of `needs`. */
void *gpuscope_hip_made(const gpuscope_call *call, bool made, const gpuscope_kind *kind, void *handle,
                        gpuscope_record *needs);
bool gpuscope_hip_can_adopt(const gpuscope_call *call, const gpuscope_resource *resource);
/* Adopts a handle of the device that constructors use. */
void *gpuscope_hip_adopt(const gpuscope_call *call, const gpuscope_kind *kind, void *handle);

/* stream.c */

gpuscope_record *gpuscope_hip_meet_stream(const gpuscope_call *call, gpuscope_queue_key key);
known_stream *gpuscope_hip_roots_null_stream(const gpuscope_call *call, hipCtx_t primary);
bool gpuscope_hip_borrow_null_stream(const gpuscope_call *call, hipCtx_t context);
/* Borrows a stream, also for a failed arena. */
known_stream *gpuscope_hip_use(const gpuscope_call *call, hipStream_t stream);
void *gpuscope_hip_take_scratch(const gpuscope_call *call, hipStream_t stream,
                                const gpuscope_request *request);
/* Whether it is the per-thread stream of another thread, which this one has no way to name. */
bool gpuscope_hip_is_elsewhere(const void *queue);
gpuscope_queue_key gpuscope_hip_key_of(const void *domain, void *stream);

/* backend.c */

bool gpuscope_hip_wait_device(const gpuscope_call *call, const known_context *domain);
bool gpuscope_hip_wait_stream(const gpuscope_call *call, known_stream *queue);

/* capture.c */

gpuscope_capture gpuscope_hip_capture_of(const gpuscope_call *call, void *state);
/* Whether it is still in a capture that is over. It then counts as not capturing. */
bool gpuscope_hip_is_stuck(const gpuscope_call *call, const known_stream *queue);
bool gpuscope_hip_blocking_stream_captures(const gpuscope_call *call, const known_context *domain);

/* While a blocking stream captures, any use of the null stream would invalidate that capture. */
static inline bool is_off_limits(const gpuscope_call *call, const known_stream *queue)
{
    return !queue->stream && gpuscope_hip_blocking_stream_captures(call, queue->domain);
}

/* hipStreamEndCapture, whose error it returns unreported. A capture that cannot give a graph is over too. */
int gpuscope_hip_finish_capture(const gpuscope_call *call, known_stream *queue, hipGraph_t *graph);
/* Ends any capture of the stream, and keeps no graph. `begun` is NULL if the program began it. */
void gpuscope_hip_drop_capture(const gpuscope_call *call, known_stream *queue,
                               const gpuscope_hip_capture *begun);

#endif
