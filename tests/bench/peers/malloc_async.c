/* hipMallocAsync, with the release threshold raised so that the pool keeps its memory across waits. */
#include "peer.h"

#include <hip/hip_runtime_api.h>
#include <stdint.h>
#include <stdlib.h>

/* Older headers lack this name on NVIDIA. */
#if defined(__HIP_PLATFORM_NVIDIA__) && !defined(hipMemPoolAttrReleaseThreshold)
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#endif

static hipMemPool_t pool;

static const char *open_pool(void *context)
{
    (void)context;
    uint64_t threshold = UINT64_MAX;
    const bool works = hipDeviceGetDefaultMemPool(&pool, 0) == hipSuccess &&
                       hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold) == hipSuccess;
    return works ? NULL : "the device has no memory pools";
}

static void *take(const peer_request *request)
{
    void *block;
    if (hipMallocAsync(&block, request->size, request->queue) != hipSuccess)
        abort();
    return block;
}

static void give(const peer_request *request, void *block)
{
    if (hipFreeAsync(block, request->queue) != hipSuccess)
        abort();
}

static void trim(void)
{
    if (hipMemPoolTrimTo(pool, 0) != hipSuccess)
        abort();
}

const peer bench_peer = {.open = open_pool, .take = take, .give = give, .trim = trim};
