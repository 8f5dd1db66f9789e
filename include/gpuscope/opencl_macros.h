/* What arena_cl_launch expands to. Nothing here is for programs to name. */
#ifndef GPUSCOPE_OPENCL_MACROS_H
#define GPUSCOPE_OPENCL_MACROS_H

#include <gpuscope/core.h>

#include <CL/cl.h>

typedef struct gpuscope_cl_local_ {
    size_t bytes;
} gpuscope_cl_local_;

enum {
    GPUSCOPE_CL_NO_MORE_,
    GPUSCOPE_CL_VALUE_,
    GPUSCOPE_CL_SVM_,
    GPUSCOPE_CL_LOCAL_
};

/* `value` points to the argument, whatever its sort. */
typedef struct gpuscope_cl_argument_ {
    int sort;
    size_t size;
    const void *value;
} gpuscope_cl_argument_;

#ifdef __cplusplus
extern "C++" {
template <class Value>
using gpuscope_cl_is_handle_ = std::integral_constant<bool, std::is_same<Value, cl_mem>::value ||
                                                                std::is_same<Value, cl_sampler>::value ||
                                                                std::is_same<Value, cl_command_queue>::value>;

/* Also for a class of opencl.hpp, which gives its handle when it is called. */
template <class Pointee>
auto gpuscope_cl_holds_handle_(int)
    -> gpuscope_cl_is_handle_<typename std::decay<decltype(std::declval<Pointee &>()())>::type>;
template <class Pointee>
gpuscope_cl_is_handle_<Pointee> gpuscope_cl_holds_handle_(long);

/* The habit of clSetKernelArg would make the kernel write to the variable, as SVM. */
template <class Value>
struct gpuscope_cl_is_address_ : std::false_type {
};
template <class Pointee>
struct gpuscope_cl_is_address_<Pointee *>
    : decltype(gpuscope_cl_holds_handle_<typename std::remove_cv<Pointee>::type>(0)) {
};

template <class Value>
inline gpuscope_cl_argument_ gpuscope_cl_argument_of_(const Value &value)
{
    const int sort = std::is_same<Value, gpuscope_cl_local_>::value ? GPUSCOPE_CL_LOCAL_
                     : std::is_pointer<Value>::value && !gpuscope_cl_is_handle_<Value>::value
                         ? GPUSCOPE_CL_SVM_
                         : GPUSCOPE_CL_VALUE_;
    return {sort, sizeof(Value), &value};
}

template <bool...>
struct gpuscope_cl_truths_;

/* An array and nullptr become pointers, and nothing else is copied: a copy of a cl::Buffer would retain it.
 */
template <class Value>
using gpuscope_cl_passed_ =
    typename std::conditional<std::is_array<Value>::value || std::is_same<Value, std::nullptr_t>::value,
                              const void *, Value>::type;

template <class Range, class... Values>
inline bool gpuscope_cl_launch_passed_(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                       cl_kernel kernel, const Range &range, const Values &...values)
{
    const gpuscope_cl_argument_ arguments[] = {gpuscope_cl_argument_of_(values)...,
                                               {GPUSCOPE_CL_NO_MORE_, 0, nullptr}};
    return gpuscope_cl_launch_(site, arena, queue, kernel, range, arguments);
}

template <class Range, class... Values>
inline bool gpuscope_cl_launch_with_(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                     cl_kernel kernel, const Range &range, const Values &...values)
{
    static_assert(
        std::is_same<
            gpuscope_cl_truths_<gpuscope_cl_is_address_<typename std::decay<Values>::type>::value...>,
            gpuscope_cl_truths_<(sizeof(Values) == 0)...>>::value,
        "pass the handle and not its address");
    return gpuscope_cl_launch_passed_<Range, gpuscope_cl_passed_<Values>...>(site, arena, queue, kernel,
                                                                             range, values...);
}
}

#define GPUSCOPE_CL_LAUNCH_(arena, ...)                                                                      \
    GPUSCOPE_TRY_(arena, gpuscope_cl_launch_with_(GPUSCOPE_HERE, arena, __VA_ARGS__))
#else
#define GPUSCOPE_CL_IS_HANDLE_(value)                                                                        \
    (GPUSCOPE_IS_(value, cl_mem) || GPUSCOPE_IS_(value, cl_sampler) || GPUSCOPE_IS_(value, cl_command_queue))
/* The habit of clSetKernelArg would make the kernel write to the variable, as SVM. */
#define GPUSCOPE_CL_IS_ADDRESS_(value)                                                                       \
    (GPUSCOPE_IS_(value, cl_mem *) || GPUSCOPE_IS_(value, const cl_mem *) ||                                 \
     GPUSCOPE_IS_(value, cl_sampler *) || GPUSCOPE_IS_(value, const cl_sampler *) ||                         \
     GPUSCOPE_IS_(value, cl_command_queue *) || GPUSCOPE_IS_(value, const cl_command_queue *))
#define GPUSCOPE_CL_SORT_(value)                                                                             \
    (GPUSCOPE_IS_(value, gpuscope_cl_local_)                         ? GPUSCOPE_CL_LOCAL_                    \
     : GPUSCOPE_IS_POINTER_(value) && !GPUSCOPE_CL_IS_HANDLE_(value) ? GPUSCOPE_CL_SVM_                      \
                                                                     : GPUSCOPE_CL_VALUE_)
#define GPUSCOPE_CL_ARGUMENT_(value)                                                                         \
    {                                                                                                        \
        GPUSCOPE_CL_SORT_(value) +                                                                           \
            GPUSCOPE_REQUIRE_(!GPUSCOPE_CL_IS_ADDRESS_(value), pass_the_handle_and_not_its_address),         \
            sizeof(GPUSCOPE_TYPE_OF_(value)), (GPUSCOPE_TYPE_OF_(value)[1])                                  \
        {                                                                                                    \
            value                                                                                            \
        }                                                                                                    \
    }

/* Each lists that many arguments after its first. */
/* clang-format off */
#define GPUSCOPE_CL_AFTER_0_(none)
#define GPUSCOPE_CL_AFTER_1_(done, next) GPUSCOPE_CL_ARGUMENT_(next),
#define GPUSCOPE_CL_AFTER_2_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_1_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_3_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_2_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_4_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_3_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_5_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_4_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_6_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_5_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_7_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_6_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_8_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_7_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_9_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_8_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_10_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_9_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_11_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_10_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_12_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_11_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_13_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_12_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_14_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_13_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_15_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_14_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_16_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_15_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_17_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_16_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_18_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_17_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_19_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_18_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_20_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_19_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_21_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_20_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_22_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_21_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_23_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_22_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_24_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_23_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_25_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_24_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_26_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_25_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_27_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_26_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_28_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_27_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_29_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_28_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_30_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_29_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_31_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_30_(, __VA_ARGS__)
#define GPUSCOPE_CL_AFTER_32_(done, next, ...) GPUSCOPE_CL_ARGUMENT_(next), GPUSCOPE_CL_AFTER_31_(, __VA_ARGS__)
#define GPUSCOPE_CL_COUNT_(range, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, \
    _17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, count, ...) \
    GPUSCOPE_CL_AFTER_##count##_
#define GPUSCOPE_CL_ARGUMENTS_(...) \
    GPUSCOPE_CL_COUNT_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, \
                       16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, )(__VA_ARGS__)
#define GPUSCOPE_FIRST_(first, ...) first
#define GPUSCOPE_CL_LAUNCH_(arena, queue, kernel, ...) \
    GPUSCOPE_TRY_(arena, gpuscope_cl_launch_( \
        GPUSCOPE_HERE, arena, queue, kernel, GPUSCOPE_FIRST_(__VA_ARGS__, ), \
        (const gpuscope_cl_argument_[]){GPUSCOPE_CL_ARGUMENTS_(__VA_ARGS__) {GPUSCOPE_CL_NO_MORE_, 0, NULL}}))
/* clang-format on */
#endif

#endif
