// Instantiates all of gpuscope.hpp and each macro that has a form of its own in C++. It is only compiled.
#define GPUSCOPE_NO_SHORT_NAMES
#include <gpuscope.hpp>

#include <cstdlib>
#include <utility>

enum class status {
    success
};

template <class First, class Second>
status call(First, Second);

struct member {
    gpuscope::arena arena;
};

bool use_the_core(gpuscope_arena *parent)
{
    member first;
    gpuscope::arena child = first.arena.child(), other(parent);
    member second = std::move(first);
    other = std::move(child);
    gpuscope_own(other, malloc(1), free);
    gpuscope_own(other, malloc(1), free, .size = 1, .after = GPUSCOPE_AFTER_NOTHING);
    gpuscope_own(other, 1, [](int) { return status::success; });
    return gpuscope_try(second.arena, call<int, int>(1, 2));
}

#ifdef GPUSCOPE_OPENCL
struct buffer {
    buffer() = default;
    buffer(cl_mem, bool);
};

bool use_opencl(const gpuscope::arena &arena, cl_command_queue queue, cl_kernel kernel)
{
    cl_mem memory = gpuscope::cl_buffer<float>(arena, queue, CL_MEM_READ_WRITE, 1);
    gpuscope_cl_own(arena, queue, memory, clReleaseMemObject, .name = "buffer");
    return gpuscope_cl_try(arena, call<int, int>(1, 2)) &&
           gpuscope_cl_launch(arena, queue, kernel, gpuscope_cl_1d(1, 0)) &&
           gpuscope_cl_launch(
               arena, queue, kernel, gpuscope_cl_1d(1, 0), 1, nullptr, gpuscope_cl_local(4),
               gpuscope::cl_scratch<float>(arena, queue, 1), gpuscope::cl_scratch_as<buffer>(arena, queue, 4),
               gpuscope::cl_svm<float>(arena, queue, 0, 1), gpuscope::cl_host<float>(arena, queue, 1),
               gpuscope::cl_svm_scratch<float>(arena, queue, 1),
               gpuscope::cl_fine_svm_scratch<float>(arena, queue, 1),
               gpuscope::cl_map<float>(arena, queue, memory, CL_MAP_READ, 0, 1));
}
#endif

#ifdef GPUSCOPE_HIP
bool use_hip(const gpuscope::arena &arena, hipStream_t stream)
{
    size_t pitch = 0;
    hipEvent_t event;
    float *blocks[] = {gpuscope::hip_malloc<float>(arena, 1),
                       gpuscope::hip_managed<float>(arena, 1),
                       gpuscope::hip_pitched<float>(arena, &pitch, 1, 1),
                       gpuscope::hip_pinned<float>(arena, 1),
                       gpuscope::hip_malloc_async<float>(arena, stream, 1),
                       gpuscope::hip_scratch<float>(arena, stream, 1),
                       gpuscope::hip_pinned_scratch<float>(arena, stream, 1)};
    gpuscope_hip_own(arena, blocks[0], hipFree, .stream = stream);
#ifdef __cpp_exceptions
    const gpuscope::hip_allocator allocator(arena, stream);
    allocator.deallocate(allocator.allocate(1), 1);
#endif
    return gpuscope_hip_try(arena, call<int, int>(1, 2)) &&
           gpuscope_hip_launch(arena, call<int, int>(1, 2)) &&
           gpuscope_hip_create(arena, event, hipEventCreate(&event), hipEventDestroy) &&
           gpuscope::hip_with_scratch(arena, stream, [](void *, size_t &) { return hipSuccess; });
}
#endif
