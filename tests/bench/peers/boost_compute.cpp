// Boost.Compute, which creates and releases the driver's object for each block.
#include "peer.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <boost/compute/buffer.hpp>
#include <boost/compute/image/image2d.hpp>
#include <boost/compute/svm.hpp>

namespace
{
namespace compute = boost::compute;

compute::context context;
compute::buffer buffers[PEER_SLOTS];
compute::image2d images[PEER_SLOTS];

const char *open_context(void *handle)
{
    context = compute::context(static_cast<cl_context>(handle));
    return nullptr;
}

void *take(const peer_request *request)
{
    const size_t size = request->size;
    if (request->type == BUFFER)
        return (buffers[request->slot] = compute::buffer(context, size)).get();
    if (request->type == IMAGE) {
        const compute::image_format format(CL_RGBA, CL_UNSIGNED_INT8);
        return (images[request->slot] =
                    compute::image2d(context, image_width(size), image_height(size), format))
            .get();
    }
    const cl_svm_mem_flags grain = request->type == FINE_SVM ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0;
    return compute::svm_alloc<char>(context, size, CL_MEM_READ_WRITE | grain).get();
}

void give(const peer_request *request, void *block)
{
    if (request->type == BUFFER)
        buffers[request->slot] = compute::buffer();
    else if (request->type == IMAGE)
        images[request->slot] = compute::image2d();
    else
        compute::svm_free(compute::svm_ptr<char>(block, context));
}
} // namespace

const peer bench_peer = {open_context, take, give, nullptr, nullptr, nullptr};
