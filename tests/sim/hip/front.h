/* What the files of the HIP double share. */
#ifndef SIM_HIP_FRONT_H
#define SIM_HIP_FRONT_H

#include "../engine/engine.h"
#include "quirks.h"

#include <hip/hip_runtime_api.h>

#pragma GCC visibility push(hidden)

/* device.c */

typedef struct {
    unsigned generation;
    uint64_t id;
    int device;
    hipError_t last_error;
    hipStreamCaptureMode capture_mode;
    void *streams[DEVICE_COUNT]; /* the handles behind hipStreamPerThread */
} thread_state;

thread_state *this_thread(void);
/* Of the runtime that the double plays. */
const hip_quirks *quirks(void);
/* Records a failure as the thread's last error. */
hipError_t remember(hipError_t);
/* Success, or the error that every call on a lost or faulted device gets. */
hipError_t device_health(int device);
hipError_t enter_call(const char *call, const void *subject, hipError_t usual_error);
hipError_t enter_runtime(const char *call, const void *subject, hipError_t usual_error);

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        hipError_t failure = (call);                                                                         \
        if (failure != hipSuccess)                                                                           \
            return remember(failure);                                                                        \
    } while (0)
#define REQUIRE(condition, error) TRY((condition) ? hipSuccess : (error))

/* Begins a call that does not set the current device up. */
#define ENTER_LIGHTLY(subject, usual_error)                                                                  \
    ENGINE_LOCKED;                                                                                           \
    TRY(enter_call(__func__, subject, usual_error))
#define ENTER(subject, usual_error)                                                                          \
    ENGINE_LOCKED;                                                                                           \
    TRY(enter_runtime(__func__, subject, usual_error))

/* Declares `name` as the object behind a handle, or returns. */
#define LOOK_UP(type, name, handle, kind)                                                                    \
    type *name = engine_expect(handle, kind);                                                                \
    REQUIRE(name, hipErrorInvalidHandle);                                                                    \
    TRY(device_health(((object *)name)->device))

/* Frees and unloads must find the object idle, on the current device and with no texture over it. */
void check_can_free(const object *);

/* stream.c */

typedef struct capture capture;

typedef struct {
    queue queue;
    unsigned flags;
    bool is_null;
    capture *capture;
    list_node in_capture;
    uint64_t captured_steps, joined_steps; /* equal once another stream of the capture has waited for it */
    bool follows_node;                     /* so its next node in the capture is no root */
} stream;

/* Accepts the special handles too. */
stream *find_stream(hipStream_t);
#define LOOK_UP_STREAM(name, handle)                                                                         \
    stream *name = find_stream(handle);                                                                      \
    REQUIRE(name, hipErrorInvalidHandle);                                                                    \
    TRY(device_health(name->queue.base.device))

/* Submits the command, or adds it to the stream's capture. The caller keeps its reference. */
hipError_t enqueue(stream *, command *);
hipError_t wait_for(command *, int device);
/* A successful poll synchronises the host as a wait does. */
hipError_t poll_for(command *);
void release_thread_streams(thread_state *);

/* capture.c */

/* Each of these fails, and invalidates the captures in its way, if the call is illegal now. */
hipError_t check_unsafe_call(void);
hipError_t check_device_wait(int device);
hipError_t check_host_wait(void);
hipError_t check_stream_wait(stream *);
hipError_t check_async_memory_call(int device);
hipError_t check_null_stream_use(int device);

bool is_any_capture_on(void);
bool waits_are_refused(void);
hipStreamCaptureStatus capture_status_of(const stream *);
hipError_t begin_capture(stream *, hipStreamCaptureMode);
hipError_t capture_command(stream *, command *);
hipError_t invalidate(capture *, hipError_t why);
/* Orders `waiter` behind an event that `recorder` recorded in the capture after so many steps. */
hipError_t join_capture(stream *waiter, capture *, stream *recorder, uint64_t steps);
bool will_end(const capture *, const stream *origin);
void abandon_capture(stream *);

/* graph.c */

hipGraph_t new_graph(int device);
void discard_graph(hipGraph_t);
/* Takes the nodes over, and leaves the vector empty. */
void give_nodes(hipGraph_t, vector *nodes, size_t roots);
void drop_nodes(vector *nodes);
/* hipGraphGetNodes outside a capture, where the double lists only child nodes. */
hipError_t list_child_nodes(hipGraph_t, hipGraphNode_t *nodes, size_t *count);

/* memory.c */

typedef struct {
    object base;
    unsigned flags; /* of hipMalloc memory: non-zero if it is managed */
    bool returns_to_pool;
    hipChannelFormatDesc format; /* this and the next of an array */
    bool has_had_view;
} allocation;

extern const object_kind array_kind;
bool is_host_visible(const object *memory);
bool async_pool_holds_memory(int device);

#pragma GCC visibility pop

#endif
