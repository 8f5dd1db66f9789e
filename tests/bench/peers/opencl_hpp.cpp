// Khronos's C++ bindings, which create and release the driver's object for each block.
#include "peer.h"

#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

namespace
{
using coarse_allocator = cl::SVMAllocator<char, cl::SVMTraitCoarse<>>;
using fine_allocator = cl::SVMAllocator<char, cl::SVMTraitFine<>>;

cl::Context context;
cl::Memory slots[PEER_SLOTS];

const char *open_context(void *handle)
{
    context = cl::Context(static_cast<cl_context>(handle), true);
    cl::CommandQueue::setDefault(cl::CommandQueue(context));
    return nullptr;
}

void *take(const peer_request *request)
{
    const size_t size = request->size;
    if (request->type == FINE_SVM)
        return fine_allocator(context).allocate(size);
    if (request->type == COARSE_SVM) {
        // The allocator hands it out mapped.
        char *svm = coarse_allocator(context).allocate(size);
        cl::CommandQueue(static_cast<cl_command_queue>(request->queue), true).enqueueUnmapSVM(svm);
        return svm;
    }
    cl::Memory &slot = slots[request->slot];
    if (request->type == BUFFER)
        slot = cl::Buffer(context, CL_MEM_READ_WRITE, size);
    else
        slot = cl::Image2D(context, CL_MEM_READ_WRITE, cl::ImageFormat(CL_RGBA, CL_UNSIGNED_INT8),
                           image_width(size), image_height(size));
    return slot.get();
}

void give(const peer_request *request, void *block)
{
    if (request->type == BUFFER || request->type == IMAGE)
        slots[request->slot] = cl::Memory();
    else
        coarse_allocator(context).deallocate(static_cast<char *>(block), request->size);
}
} // namespace

const peer bench_peer = {open_context, take, give, nullptr, nullptr, nullptr};
