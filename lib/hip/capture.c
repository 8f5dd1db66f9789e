/* Whether a stream is capturing, and how to get it out of a capture.
 *
 * On AMD a hipStreamEndCapture that fails leaves the stream in the capture, and a second one can crash. */
#include "hip.h"

#include <stdlib.h>
#include <string.h>

static gpuscope_capture capture_of(hipStreamCaptureStatus status)
{
    if (status == hipStreamCaptureStatusNone)
        return CAPTURE_NONE;
    return status == hipStreamCaptureStatusActive ? CAPTURE_ACTIVE : CAPTURE_INVALIDATED;
}

/* The one driver call of a warm scope, so it goes without a visit. */
static bool is_surely_answered(hipStream_t stream, hipStreamCaptureStatus *status)
{
#ifdef __HIP_PLATFORM_NVIDIA__
    /* Unlike the runtime's call, this never creates a context or sets the last error. */
    return cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)status) == CUDA_SUCCESS;
#else
    const bool answered = DRIVER(hipStreamIsCapturing)(stream, status) == hipSuccess;
    if (!answered)
        (void)DRIVER(hipGetLastError)();
    return answered;
#endif
}

static gpuscope_capture ask(const gpuscope_call *call, const known_context *domain, hipStream_t stream)
{
    gpuscope_hip_visit visit;
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const int error = UNDER(call, domain, hipStreamIsCapturing, (stream, &status));
    /* While a blocking stream captures, any use of the null stream would join it. */
    if (error == hipErrorStreamCaptureImplicit)
        return CAPTURE_NEARBY;
    return core.check(call, BACKEND, error, "hipStreamIsCapturing") ? capture_of(status) : CAPTURE_NONE;
}

bool gpuscope_hip_blocking_stream_captures(const gpuscope_call *call, const known_context *domain)
{
    return ask(call, domain, NULL) != CAPTURE_NONE;
}

static int end_capture(const gpuscope_call *call, known_stream *queue, hipGraph_t *graph)
{
    gpuscope_hip_visit visit;
    return UNDER(call, queue->domain, hipStreamEndCapture, (queue->stream, graph));
}

#ifdef __HIP_PLATFORM_NVIDIA__
/* Here any end of a capture ends it, for all of its streams. */
#define is_stuck(call, queue) ((void)(call), (void)(queue), false)
#define end_despite_forks end_capture
#define end_origin_or_fork (void)end_capture
#define note_stuck_forks(call, queue, graph) (void)0
#define leave_capture(call, queue) (void)0
#define may_crash_at_end(queue, capture, begun) false
#else
typedef struct {
    hipStreamCaptureStatus status;
    unsigned long long id;
    /* These only while it is active. */
    hipGraph_t graph;
    const hipGraphNode_t *dependencies;
    size_t dependency_count;
} capture_info;

static capture_info info_of(const gpuscope_call *call, const known_stream *queue)
{
    gpuscope_hip_visit visit;
    capture_info info = {.status = hipStreamCaptureStatusNone};
    /* The null stream has no capture of its own. */
    if (queue->stream)
        TRY(call, queue->domain, hipStreamGetCaptureInfo_v2,
            (queue->stream, &info.status, &info.id, &info.graph, &info.dependencies, &info.dependency_count));
    return info;
}

static void note_if_stuck(const gpuscope_call *call, void *state, void *graph)
{
    known_stream *queue = state;
    const capture_info info = info_of(call, queue);
    if (info.graph == graph)
        queue->stuck_in = info.id + 1;
}

/* ROCm before 5.5 never takes a fork out of its capture. Nothing runs on it again, so it must hold nothing
 * up. */
static void note_stuck_forks(const gpuscope_call *call, known_stream *origin, hipGraph_t graph)
{
    if (graph && is_older_than(origin->domain, ROCM_FIRST_ENDING_FORKS))
        core.each_queue(call, origin->domain->id.record, note_if_stuck, graph);
}

static bool is_stuck(const gpuscope_call *call, const known_stream *queue)
{
    const unsigned long long stuck_in = queue->stuck_in;
    return stuck_in && stuck_in == info_of(call, queue).id + 1;
}

/* Where nothing can invalidate a capture, an end that finds a fork not joined is beyond repair. It does not
 * look for one once a leaf has been taken out of the stream's dependencies, and the newest node is a leaf. */
static void excuse_forks(const gpuscope_call *call, known_stream *queue)
{
    const known_context *domain = queue->domain;
    hipGraph_t graph = info_of(call, queue).graph;
    gpuscope_hip_visit visit;
    size_t count = 0;
    if (!graph || !TRY(call, domain, hipGraphGetNodes, (graph, NULL, &count)) || count == 0)
        return;
    hipGraphNode_t *nodes = core.calloc(call, count * sizeof(hipGraphNode_t));
    if (nodes && TRY(call, domain, hipGraphGetNodes, (graph, nodes, &count)) &&
        TRY(call, domain, hipStreamUpdateCaptureDependencies,
            (queue->stream, &nodes[count - 1], 1, hipStreamSetCaptureDependencies)))
        TRY(call, domain, hipStreamUpdateCaptureDependencies,
            (queue->stream, NULL, 0, hipStreamSetCaptureDependencies));
    free((void *)nodes);
}

static int end_despite_forks(const gpuscope_call *call, known_stream *queue, hipGraph_t *graph)
{
    /* The graph that a stuck fork names may be destroyed. */
    if (!is_older_than(queue->domain, ROCM_FIRST_INVALIDATING_WAITS) || is_stuck(call, queue))
        return end_capture(call, queue, graph);
    gpuscope_hip_visit visit;
    const capture_info info = info_of(call, queue);
    const size_t size = info.dependency_count * sizeof(hipGraphNode_t);
    hipGraphNode_t *before = size ? core.calloc(call, size) : NULL;
    if (before)
        memcpy((void *)before, (const void *)info.dependencies, size);
    excuse_forks(call, queue);
    const int error = end_capture(call, queue, graph);
    /* The capture goes on, and its next node must still follow the earlier ones. */
    if (before && (error == hipErrorStreamCaptureWrongThread || error == hipErrorStreamCaptureUnmatched))
        TRY(call, queue->domain, hipStreamUpdateCaptureDependencies,
            (queue->stream, before, info.dependency_count, hipStreamSetCaptureDependencies));
    free((void *)before);
    return error;
}

/* Where forks stay, one of a capture that the program has ended looks like an origin, and its graph may be
 * destroyed. So nothing is excused, and what the end leaves in the capture counts as stuck. */
static void end_origin_or_fork(const gpuscope_call *call, known_stream *queue, hipGraph_t *graph)
{
    hipGraph_t named = info_of(call, queue).graph;
    const int error = end_capture(call, queue, graph);
    if (error == hipErrorStreamCaptureUnmatched)
        note_if_stuck(call, queue, named);
    else if (error == hipErrorStreamCaptureUnjoined || error == hipSuccess)
        note_stuck_forks(call, queue, named);
}

/* A new capture can take the place of an invalidated one, and then be ended. */
static void leave_capture(const gpuscope_call *call, known_stream *queue)
{
    gpuscope_hip_visit visit;
    hipStream_t stream = queue->stream;
    const capture_info old = info_of(call, queue);
    hipGraph_t empty = NULL;
    if (old.status == hipStreamCaptureStatusActive)
        (void)UNDER(call, queue->domain, hipStreamSynchronize, (stream));
    if (info_of(call, queue).status != hipStreamCaptureStatusInvalidated ||
        !TRY(call, queue->domain, hipStreamBeginCapture, (stream, hipStreamCaptureModeRelaxed)))
        return;
    if (TRY(call, queue->domain, hipStreamEndCapture, (stream, &empty)))
        TRY(call, queue->domain, hipGraphDestroy, (empty));
    if (old.graph)
        TRY(call, queue->domain, hipGraphDestroy, (old.graph));
}

/* The program may have tried an end of its own, and a relaxed capture does not survive two. */
static bool may_crash_at_end(const known_stream *queue, gpuscope_capture capture,
                             const gpuscope_hip_capture *begun)
{
    if (begun && begun->mode != hipStreamCaptureModeRelaxed)
        return false;
    /* An active capture that the program began may be a fork of another, which only an end can tell. */
    return capture == CAPTURE_INVALIDATED ||
           (begun && !is_older_than(queue->domain, ROCM_FIRST_INVALIDATING_WAITS));
}
#endif

bool gpuscope_hip_is_stuck(const gpuscope_call *call, const known_stream *queue)
{
    return is_stuck(call, queue);
}

gpuscope_capture gpuscope_hip_capture_of(const gpuscope_call *call, void *state)
{
    const known_stream *queue = state;
    hipStream_t stream = queue->stream;
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    if (gpuscope_hip_is_elsewhere(queue))
        return CAPTURE_NONE;
    const gpuscope_capture capture = (void *)stream == queue->id.handle && is_surely_answered(stream, &status)
                                         ? capture_of(status)
                                         : ask(call, queue->domain, stream);
    return capture == CAPTURE_ACTIVE && is_stuck(call, queue) ? CAPTURE_NONE : capture;
}

int gpuscope_hip_finish_capture(const gpuscope_call *call, known_stream *queue, hipGraph_t *graph)
{
    const int error = end_despite_forks(call, queue, graph);
    if (error != hipSuccess)
        *graph = NULL;
    if (error == hipErrorStreamCaptureInvalidated || error == hipErrorStreamCaptureUnjoined)
        leave_capture(call, queue);
    note_stuck_forks(call, queue, *graph);
    return error;
}

void gpuscope_hip_drop_capture(const gpuscope_call *call, known_stream *queue,
                               const gpuscope_hip_capture *begun)
{
    gpuscope_hip_visit visit;
    hipGraph_t graph = NULL;
    const gpuscope_capture capture = gpuscope_hip_capture_of(call, queue);
    if (capture == CAPTURE_NONE || capture == CAPTURE_NEARBY)
        return;
    if (!begun && is_older_than(queue->domain, ROCM_FIRST_ENDING_FORKS))
        end_origin_or_fork(call, queue, &graph);
    /* The thread that began it is the wrong one only after an end that failed. */
    else if (may_crash_at_end(queue, capture, begun) ||
             (gpuscope_hip_finish_capture(call, queue, &graph) == hipErrorStreamCaptureWrongThread && begun &&
              begun->thread == core.this_thread()))
        leave_capture(call, queue);
    if (graph)
        TRY(call, queue->domain, hipGraphDestroy, (graph));
}
