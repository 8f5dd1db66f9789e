#include "fill.h"

#include <sched.h>
#include <string.h>

#include "../engine/scratch.h"
#include "runtime.h"

enum {
    MOST_DEVICES = 256,
    /* Streams of one priority share a few hardware queues, in which one that is held up holds the others. */
    LOW_PRIORITY = 1
};

/* The program's streams may be capturing or held up, and do not all follow each other. If two threads both
 * make one, one stays unused. */
static _Atomic(hipStream_t) own_streams[MOST_DEVICES];

void hip_fill_forget(int ordinal)
{
    own_streams[ordinal % MOST_DEVICES] = NULL;
}

/* Beside a capture, ROCm 5.5 to 6.0 refuse every wait, and the query of a stream too. */
static void await_stream(hipStream_t stream)
{
    hipEvent_t done = NULL;
    if (runtime.hipEventCreate(&done) != hipSuccess)
        return;
    if (runtime.hipEventRecord(done, stream) == hipSuccess)
        while (runtime.hipEventQuery(done) == hipErrorNotReady)
            sched_yield();
    runtime.hipEventDestroy(done);
}

void hip_fill(const gpuscope_scratch_facts *scratch, object_kind kind, int ordinal)
{
    if (kind == KIND_PINNED_BLOCK) {
        memset(scratch->block, SCRATCH_PATTERN, scratch->size);
        return;
    }
    const thread_state before = runtime_enter(ordinal);
    int mode = hipStreamCaptureModeRelaxed;
    runtime.hipThreadExchangeStreamCaptureMode(&mode);
    hipStream_t stream = own_streams[ordinal % MOST_DEVICES];
    if (!stream &&
        runtime.hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, LOW_PRIORITY) == hipSuccess)
        own_streams[ordinal % MOST_DEVICES] = stream;
    if (stream &&
        runtime.hipMemsetAsync(scratch->block, SCRATCH_PATTERN, scratch->size, stream) == hipSuccess)
        await_stream(stream);
    runtime.hipThreadExchangeStreamCaptureMode(&mode);
    runtime_leave(before);
}
