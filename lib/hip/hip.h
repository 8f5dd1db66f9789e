/* What the files of the HIP back end share. A domain is a context: nearly always a device's primary one. */
#ifndef GPUSCOPE_PRIVATE_HIP_H
#define GPUSCOPE_PRIVATE_HIP_H

#include "driver.h"

typedef struct {
    gpuscope_domain base;
    int device;
    size_t memory;
    int rocm; /* the release that runs, as 100 * major + minor. NVIDIA counts as newer than any. */
    bool has_async_memory;
} gpuscope_hip_domain;

/* The releases from which on ROCm acts otherwise than before. */
enum {
    ROCM_FIRST_ENDING_FORKS = 505,
    ROCM_FIRST_SHOWING_CAPTURES = 505,   /* asking the null stream fails while a blocking stream captures */
    ROCM_FIRST_FORGETTING_EVENTS = 507,  /* the end of a capture does not write to its destroyed events */
    ROCM_FIRST_INVALIDATING_WAITS = 602, /* a wait on a capturing stream invalidates the capture */
    ROCM_FIRST_MAPPING_POOLS = 700,      /* a hipMallocAsync that finds the device full corrupts its pool */
};

static inline bool is_older_than(const gpuscope_domain *domain, int rocm)
{
    return ((const gpuscope_hip_domain *)domain)->rocm < rocm;
}

typedef struct {
    gpuscope_queue base;
    hipStream_t stream;
    _Atomic(hipEvent_t) spare_event;
    _Atomic uint64_t capture;            /* changes whenever an arena begins or ends one */
    _Atomic unsigned long long stuck_in; /* 1 + the id of an ended capture that it cannot leave, or 0 */
} gpuscope_hip_queue;

/* A capture that an arena began. */
typedef struct {
    gpuscope_record record;
    uint64_t number;
    hipStreamCaptureMode mode;
    uintptr_t thread;
} gpuscope_hip_capture;

extern const gpuscope_backend gpuscope_hip_backend;
#define BACKEND (&gpuscope_hip_backend)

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
hipError_t gpuscope_hip_enter(gpuscope_hip_visit *visit, const gpuscope_domain *domain, bool careful);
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
#define TRY(call, domain, name, arguments)                                                                   \
    succeeded(call, BACKEND, UNDER(call, domain, name, arguments), #name)
#define TRY_LIGHTLY(call, domain, name, arguments)                                                           \
    succeeded(call, BACKEND, VISIT(call, domain, false, name, arguments), #name)

/* Defines the release of a kind, by one call that takes the handle. On NVIDIA a wait for the whole device
 * fails in any capture, so after one there is none left to harm. */
#define RELEASE_CALL(function, name, type)                                                                   \
    static void function(const gpuscope_call *call, gpuscope_record *record)                                 \
    {                                                                                                        \
        gpuscope_hip_visit visit;                                                                            \
        const bool careful =                                                                                 \
            !(record->kind->needs & NEED_DOMAIN) || record->flags & RECORD_POOLED || IS_AMD;                 \
        if (gpuscope_hip_may_release(call, record))                                                          \
            succeeded(call, BACKEND,                                                                         \
                      VISIT(call, domain_of(record), careful, name, ((type)(uintptr_t)record->handle)),      \
                      #name);                                                                                \
    }

/* If the record's device could not be found out, nothing has waited for it yet, so this does. */
bool gpuscope_hip_may_release(const gpuscope_call *call, gpuscope_record *record);

/* context.c */

/* The context that the arena's constructors use, if that can be told without a lock. Else NULL. */
hipCtx_t gpuscope_hip_quick_context(const gpuscope_arena *arena);
bool gpuscope_hip_is_primary(hipCtx_t context);
/* Each returns a hold on a domain, which is opened if need be. The first is the one that constructors use. */
gpuscope_record *gpuscope_hip_hold_current(const gpuscope_call *call);
gpuscope_record *gpuscope_hip_hold_device_of_stream(const gpuscope_call *call, hipStream_t stream);
gpuscope_record *gpuscope_hip_hold_device_of_memory(const gpuscope_call *call, void *memory);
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

gpuscope_queue *gpuscope_hip_meet_stream(const gpuscope_call *call, gpuscope_queue_key key);
gpuscope_queue *gpuscope_hip_roots_null_stream(const gpuscope_call *call, hipCtx_t primary);
bool gpuscope_hip_borrow_null_stream(const gpuscope_call *call, hipCtx_t context);
/* Borrows a stream, also for a failed arena. */
gpuscope_queue *gpuscope_hip_use(const gpuscope_call *call, hipStream_t stream);
void *gpuscope_hip_take_scratch(const gpuscope_call *call, hipStream_t stream,
                                const gpuscope_request *request);
/* Whether it is the per-thread stream of another thread, which this one has no way to name. */
bool gpuscope_hip_is_elsewhere(const gpuscope_queue *queue);

static inline hipStream_t stream_of(const gpuscope_queue *queue)
{
    return ((const gpuscope_hip_queue *)queue)->stream;
}

/* backend.c */

bool gpuscope_hip_wait_device(const gpuscope_call *call, gpuscope_domain *domain);
bool gpuscope_hip_wait_stream(const gpuscope_call *call, gpuscope_queue *queue);

/* capture.c */

gpuscope_capture gpuscope_hip_capture_of(const gpuscope_call *call, gpuscope_queue *queue);
/* Whether it is still in a capture that is over. It then counts as not capturing. */
bool gpuscope_hip_is_stuck(const gpuscope_call *call, const gpuscope_queue *queue);
bool gpuscope_hip_blocking_stream_captures(const gpuscope_call *call, const gpuscope_domain *domain);
/* hipStreamEndCapture, whose error it returns unreported. A capture that cannot give a graph is over too. */
int gpuscope_hip_finish_capture(const gpuscope_call *call, gpuscope_queue *queue, hipGraph_t *graph);
/* Ends any capture of the stream, and keeps no graph. `begun` is NULL if the program began it. */
void gpuscope_hip_drop_capture(const gpuscope_call *call, gpuscope_queue *queue,
                               const gpuscope_hip_capture *begun);

#endif
