// PyTorch's caching allocator with its default settings, through its raw calls: no tensor and no Python.
#include "peer.h"

#include <c10/cuda/CUDACachingAllocator.h>

namespace
{
namespace allocator = c10::cuda::CUDACachingAllocator;

bool open_device(void *)
{
    const int devices = c10::cuda::device_count();
    if (devices > 0)
        allocator::init(devices);
    return devices > 0;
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
} // namespace

const peer bench_peer = {"PyTorch", 1U << DEVICE_MEMORY, true, open_device, take, give, trim};
