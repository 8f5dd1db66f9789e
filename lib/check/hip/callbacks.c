#include "callbacks.h"

#include "../engine/state.h"
#include "../grow.h"
#include "graphs.h"

typedef struct {
    hipHostFn_t plain;
    hipStreamCallback_t with_status;
    void *data;
    history past;
} stream_callback;

static void discard(stream_callback *record)
{
    history_clear(&record->past);
    free(record);
}

static void run_with_status(hipStream_t stream, hipError_t status, void *data)
{
    const stream_callback copy = *(stream_callback *)data;
    state_lock();
    history_complete(&copy.past);
    discard(data);
    state_unlock();
    const unsigned depth = driver_depth;
    driver_depth = 0;
    if (copy.plain)
        copy.plain(copy.data);
    else
        copy.with_status(stream, status, copy.data);
    driver_depth = depth;
}

static void run_plain(void *data)
{
    run_with_status(NULL, hipSuccess, data);
}

void stream_callback_wrap(hip_visit *current)
{
    hipHostFn_t *plain = current->facts->callback.plain;
    hipStreamCallback_t *with_status = current->facts->callback.with_status;
    void **data = current->facts->callback.data;
    /* A graph may run its callback any number of times. */
    const bool may_be_recorded = current->common.is_recorded || (!current->stream && graphs_may_capture());
    if (may_be_recorded || !(plain ? *plain != NULL : *with_status != NULL))
        return;
    stream_callback *record = must_have(malloc(sizeof *record));
    *record = (stream_callback){plain ? *plain : NULL, plain ? NULL : *with_status, *data, {0}};
    history_join(&record->past, &current->common.past);
    if (plain)
        *plain = run_plain;
    else
        *with_status = run_with_status;
    *data = current->callback = record;
}

void stream_callback_discard(hip_visit *current)
{
    if (current->callback)
        discard(current->callback);
}
