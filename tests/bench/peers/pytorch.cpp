// PyTorch's caching allocator, through its raw calls: no tensor and no Python.
#include "peer.h"

#include <c10/cuda/CUDACachingAllocator.h>
#include <cstdlib>

namespace
{
namespace allocator = c10::cuda::CUDACachingAllocator;

// Where it has no expandable segments, PyTorch only warns.
bool expands()
{
    void *block = allocator::raw_alloc_with_stream(1, nullptr);
    const auto segments = allocator::snapshot().segments;
    allocator::raw_delete(block);
    allocator::emptyCache();
    return !segments.empty() && segments.front().is_expandable;
}

const char *open_device(void *)
{
    const int devices = c10::cuda::device_count();
    if (devices == 0)
        return "its CUDA finds no device";
    allocator::init(devices);
    const bool must_expand = std::getenv("PYTORCH_CUDA_ALLOC_CONF") != nullptr;
    return must_expand && !expands() ? "it ignores the setting" : nullptr;
}

void *take(const peer_request *request)
{
    return allocator::raw_alloc_with_stream(request->size, static_cast<cudaStream_t>(request->queue));
}

void give(const peer_request *, void *block)
{
    allocator::raw_delete(block);
}

void trim()
{
    allocator::emptyCache();
}

peer_usage usage()
{
    const auto stats = allocator::getDeviceStats(0);
    // The first of each array is the sum over its pools.
    return {static_cast<size_t>(stats.reserved_bytes[0].current),
            static_cast<size_t>(stats.num_device_alloc)};
}
} // namespace

const peer bench_peer = {open_device, take, give, trim, usage, nullptr};
