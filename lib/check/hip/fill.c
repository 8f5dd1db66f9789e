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
    /* ROCm 5.5 to 6.0 refuse a wait beside a capture. */
    if (stream &&
        runtime.hipMemsetAsync(scratch->block, SCRATCH_PATTERN, scratch->size, stream) == hipSuccess)
        while (runtime.hipStreamQuery(stream) == hipErrorNotReady)
            sched_yield();
    runtime.hipThreadExchangeStreamCaptureMode(&mode);
    runtime_leave(before);
}
