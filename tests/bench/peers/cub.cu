// CUB's caching allocator, with a bin for each power of two from 256 B to 256 MiB and no limit on its cache.
#include "peer.h"

#include <cstdlib>
#include <cub/util_allocator.cuh>

namespace
{
cub::CachingDeviceAllocator allocator(2, 8, 28, cub::CachingDeviceAllocator::INVALID_SIZE, true);

void check(cudaError_t error)
{
    if (error != cudaSuccess)
        std::abort();
}

const char *open_device(void *)
{
    return cudaSetDevice(0) == cudaSuccess ? nullptr : "its CUDA finds no device";
}

void *take(const peer_request *request)
{
    void *block = nullptr;
    check(allocator.DeviceAllocate(0, &block, request->size, static_cast<cudaStream_t>(request->queue)));
    return block;
}

void give(const peer_request *, void *block)
{
    check(allocator.DeviceFree(0, block));
}

void trim()
{
    check(allocator.FreeAllCached());
}
} // namespace

const peer bench_peer = {open_device, take, give, trim, nullptr, nullptr};
