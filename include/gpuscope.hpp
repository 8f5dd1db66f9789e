/* gpuscope for C++11 and later: an arena with a destructor, typed allocation, temporaries for Thrust and
 * rocPRIM, and scratch in a cl::Buffer. It brings in <gpuscope.h>, whose calls all take such an arena.
 *
 * Only hip_allocator throws. Every other failure sticks to the arena, as in C. */
#ifndef GPUSCOPE_HPP
#define GPUSCOPE_HPP

#include <gpuscope.h>

#include <cstring>
#include <new>
#include <type_traits>

namespace gpuscope
{

/** The caller's file and line, for messages and reports. A wrapper can take one by default, and pass it on.
 */
struct site {
    const char *file;
    unsigned line;

    static site here(const char *caller = __builtin_FILE(), unsigned at = __builtin_LINE()) noexcept
    {
        return {caller, at};
    }
};

namespace detail
{
/* A site as the C calls take it. They copy the text. A long path loses its start. */
class site_text
{
  public:
    explicit site_text(site where) noexcept
    {
        text[--start] = '\0';
        do
            text[--start] = static_cast<char>('0' + where.line % 10);
        while ((where.line /= 10) > 0);
        text[--start] = ':';
        const size_t length = std::strlen(where.file), kept = length < start ? length : start;
        start -= kept;
        std::memcpy(text + start, where.file + (length - kept), kept);
    }
    operator const char *() const noexcept
    {
        return text + start;
    }

  private:
    char text[256];
    size_t start = sizeof text;
};

/* A product that overflows becomes a size that every call refuses. */
template <class T>
constexpr size_t bytes_of(size_t count) noexcept
{
    static_assert(std::is_trivially_destructible<T>::value, "an arena runs no constructor or destructor");
    return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
}
} // namespace detail

/** An `ARENA_SCOPE` that can be moved, returned and be a member. Its destructor ends it, unless a call or an
 * ancestor's end came first. A failure that no end has returned then goes to the parent. The failure stays
 * readable until the destructor. One that was moved from is NULL. */
class arena
{
  public:
    /** A root. */
    arena(site where = site::here()) noexcept : arena(nullptr, where)
    {
    }
    /** A child of `parent`, or a root if that is NULL. */
    explicit arena(gpuscope_arena *parent, site where = site::here()) noexcept
        : handle(gpuscope_scope_begin_(detail::site_text(where), parent, "arena"))
    {
    }
    arena(const arena &) = delete;
    arena(arena &&other) noexcept : handle(other.handle)
    {
        other.handle = nullptr;
    }
    /** Ends what this one was, as the destructor would. */
    arena &operator=(arena &&other) noexcept
    {
        arena old(static_cast<arena &&>(other));
        gpuscope_arena *const taken = old.handle;
        old.handle = handle;
        handle = taken;
        return *this;
    }
    ~arena()
    {
        gpuscope_scope_exit_(&handle);
    }

    /** No constructor takes an `arena`, or a lambda's `[=]` would begin a child. */
    arena child(site where = site::here()) const noexcept
    {
        return arena(handle, where);
    }
    gpuscope_arena *get() const noexcept
    {
        return handle;
    }
    operator gpuscope_arena *() const &noexcept
    {
        return handle;
    }
    /* A temporary would have ended by the time that the pointer is used. */
    operator gpuscope_arena *() const && = delete;

  private:
    gpuscope_arena *handle;
};

/* Each `x<T>` below is `arena_x`, with counts of `T` in place of bytes. */

#ifdef GPUSCOPE_OPENCL_H
template <class T>
cl_mem cl_buffer(gpuscope_arena *owner, cl_command_queue queue, cl_mem_flags flags, size_t count,
                 const T *host = nullptr, site where = site::here()) noexcept
{
    return gpuscope_cl_buffer(detail::site_text(where), owner, queue, flags, detail::bytes_of<T>(count),
                              host);
}

template <class T>
cl_mem cl_scratch(gpuscope_arena *owner, cl_command_queue queue, size_t count,
                  site where = site::here()) noexcept
{
    return gpuscope_cl_scratch(detail::site_text(where), owner, queue, detail::bytes_of<T>(count));
}

template <class T>
T *cl_svm(gpuscope_arena *owner, cl_command_queue queue, cl_bitfield flags, size_t count,
          site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_cl_svm(detail::site_text(where), owner, queue, flags, detail::bytes_of<T>(count)));
}

template <class T>
T *cl_host(gpuscope_arena *owner, cl_command_queue queue, size_t count, site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_cl_host(detail::site_text(where), owner, queue, detail::bytes_of<T>(count)));
}

template <class T>
T *cl_svm_scratch(gpuscope_arena *owner, cl_command_queue queue, size_t count,
                  site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_cl_svm_scratch(detail::site_text(where), owner, queue, detail::bytes_of<T>(count)));
}

template <class T>
T *cl_fine_svm_scratch(gpuscope_arena *owner, cl_command_queue queue, size_t count,
                       site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_cl_fine_svm_scratch(detail::site_text(where), owner, queue, detail::bytes_of<T>(count)));
}

template <class T>
T *cl_map(gpuscope_arena *owner, cl_command_queue queue, cl_mem buffer, cl_map_flags flags, size_t first,
          size_t count, site where = site::here()) noexcept
{
    return static_cast<T *>(gpuscope_cl_map(detail::site_text(where), owner, queue, buffer, flags,
                                            detail::bytes_of<T>(first), detail::bytes_of<T>(count)));
}

namespace detail
{
/* The data of a clean-up that is newer than the scratch, and so runs while the arena still has that. */
template <class Buffer>
struct wrapped_scratch {
    cl_mem memory;
    Buffer buffer;

    static void end(void *data) noexcept
    {
        const wrapped_scratch *own = static_cast<wrapped_scratch *>(data);
        const cl_uint of_pool_and_wrapper = 2;
        cl_uint references = 0;
        clGetMemObjectInfo(own->memory, CL_MEM_REFERENCE_COUNT, sizeof references, &references, nullptr);
        if (references != of_pool_and_wrapper)
            gpuscope_cl_never_reuse_(own->memory);
        delete own;
    }
};
} // namespace detail

/** `size` bytes of scratch as a `cl::Buffer`, or any class whose constructor from `(cl_mem, true)` retains.
 * The result lasts as long as the arena, and is empty on failure. Copies may outlive the arena: if the driver
 * counts another reference at the end, the buffer leaves the pool and is theirs. Some drivers count queued
 * commands too, so there only an idle buffer is pooled. */
template <class Buffer>
const Buffer &cl_scratch_as(gpuscope_arena *owner, cl_command_queue queue, size_t size,
                            site where = site::here())
{
    typedef detail::wrapped_scratch<Buffer> wrapped;
    static const Buffer none{};
    const detail::site_text text(where);
    cl_mem memory = gpuscope_cl_scratch(text, owner, queue, size);
    if (!memory)
        return none;
    wrapped *made = new (std::nothrow) wrapped{memory, Buffer(memory, true)};
    if (made && gpuscope_defer_nowait(text, owner, wrapped::end, made) == GPUSCOPE_OK)
        return made->buffer;
    gpuscope_cl_tried_(text, owner, CL_OUT_OF_HOST_MEMORY, "gpuscope::cl_scratch_as");
    return none;
}
#endif

#ifdef GPUSCOPE_HIP_H
/* Stream 0 differs between these two, so the linker must not take one file's functions for another's. */
#if defined(HIP_API_PER_THREAD_DEFAULT_STREAM) || defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
inline namespace per_thread_stream
#else
inline namespace legacy_stream
#endif
{
template <class T>
T *hip_malloc(gpuscope_arena *owner, size_t count, site where = site::here()) noexcept
{
    return static_cast<T *>(gpuscope_hip_malloc(detail::site_text(where), owner, detail::bytes_of<T>(count)));
}

template <class T>
T *hip_managed(gpuscope_arena *owner, size_t count, site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_hip_managed(detail::site_text(where), owner, detail::bytes_of<T>(count)));
}

/** `pitch` is still in bytes. */
template <class T>
T *hip_pitched(gpuscope_arena *owner, size_t *pitch, size_t width, size_t height,
               site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_hip_pitched(detail::site_text(where), owner, pitch, detail::bytes_of<T>(width), height));
}

template <class T>
T *hip_pinned(gpuscope_arena *owner, size_t count, unsigned flags = hipHostMallocDefault,
              site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_hip_pinned(detail::site_text(where), owner, detail::bytes_of<T>(count), flags));
}

template <class T>
T *hip_malloc_async(gpuscope_arena *owner, hipStream_t stream, size_t count,
                    site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_hip_malloc_async(detail::site_text(where), owner, stream, detail::bytes_of<T>(count)));
}

template <class T>
T *hip_scratch(gpuscope_arena *owner, hipStream_t stream, size_t count, site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_hip_scratch(detail::site_text(where), owner, stream, detail::bytes_of<T>(count)));
}

template <class T>
T *hip_pinned_scratch(gpuscope_arena *owner, hipStream_t stream, size_t count,
                      site where = site::here()) noexcept
{
    return static_cast<T *>(
        gpuscope_hip_pinned_scratch(detail::site_text(where), owner, stream, detail::bytes_of<T>(count)));
}

/** The two calls of rocPRIM and hipCUB: `call(nullptr, size)` sets the size, and `call(scratch, size)` does
 * the work. Each is an `arena_hip_try`. The scratch goes back to the pool at once, with no wait. */
template <class Call>
bool hip_with_scratch(gpuscope_arena *owner, hipStream_t stream, Call &&call, site where = site::here())
{
    const detail::site_text text(where);
    size_t size = 0;
    if (!gpuscope_may_try_(text, owner) ||
        !gpuscope_hip_judge_(text, owner, call(static_cast<void *>(nullptr), size), "the query of the size"))
        return false;
    /* With NULL, the second call would be another query. */
    void *scratch = gpuscope_hip_scratch(text, owner, stream, size > 0 ? size : 1);
    const bool is_done = gpuscope_may_try_(text, owner) &&
                         gpuscope_hip_judge_(text, owner, call(scratch, size), "the call on scratch");
    return gpuscope_release(text, owner, scratch) == GPUSCOPE_OK && is_done;
}

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
/** Scratch for Thrust's temporaries, as in `thrust::hip::par(allocator).on(stream)`. It borrows the stream.
 * Its blocks are for the arena's own streams. Neither it nor a block may be used after the arena's end. */
class hip_allocator
{
  public:
    typedef char value_type;

    hip_allocator(gpuscope_arena *in, hipStream_t on, site at = site::here()) noexcept
        : owner(in), stream(on), where(at)
    {
        gpuscope_hip_borrow(detail::site_text(where), owner, stream);
    }

    /** Never NULL, even for 0 bytes. Throws `std::bad_alloc`, also on a failed arena. A lack of memory or
     * budget leaves the arena as it was. Any other failure is also returned by the arena's end. */
    char *allocate(size_t size) const
    {
        /* In a child, since clearing the arena's failure could clear another thread's. */
        const detail::site_text text(where);
        const arena attempt(owner, where);
        /* Or it would take only blocks that are idle, for the sake of the owner's other streams. */
        gpuscope_set_flags(attempt, GPUSCOPE_CONFINE_SCRATCH);
        void *block = owner ? gpuscope_hip_scratch(text, attempt, stream, size > 0 ? size : 1) : nullptr;
        if (block && gpuscope_move(text, attempt, owner, block) == GPUSCOPE_OK)
            return static_cast<char *>(block);
        const gpuscope_status status = gpuscope_status_of(attempt);
        if (status == GPUSCOPE_OUT_OF_MEMORY || status == GPUSCOPE_OVER_BUDGET)
            gpuscope_clear_error(attempt);
        throw std::bad_alloc();
    }

    /** Gives the block back to the pool, with no wait. */
    void deallocate(char *block, size_t) const noexcept
    {
        gpuscope_release(detail::site_text(where), owner, block);
    }

  private:
    gpuscope_arena *owner;
    hipStream_t stream;
    site where;
};
#endif
} // namespace
#endif

} // namespace gpuscope

#endif
