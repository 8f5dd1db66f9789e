/* What the macros of the public headers expand to. Nothing here is for programs to name. */
#ifndef GPUSCOPE_MACROS_H
#define GPUSCOPE_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A program may include a C header inside `extern "C"`. */
#ifdef __cplusplus
extern "C++" {
#include <cstddef>
#include <type_traits>
#include <utility>
#endif

#if defined(__GNUC__) && !defined(_WIN32) && !defined(GPUSCOPE_STATIC_BUILD_)
#define GPUSCOPE_API_ __attribute__((visibility("default")))
#else
#define GPUSCOPE_API_
#endif
#if defined(__GNUC__) && !defined(_WIN32)
#define GPUSCOPE_PRINTF_(text, first) __attribute__((format(printf, text, first)))
#else
#define GPUSCOPE_PRINTF_(text, first)
#endif
#define GPUSCOPE_QUOTE_(text) #text
#define GPUSCOPE_EXPAND_(text) GPUSCOPE_QUOTE_(text)

/* Without these, g++ warns of each field that a designated initialiser leaves out. */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define GPUSCOPE_ZERO_ = {}
#else
#define GPUSCOPE_ZERO_
#endif

/* Scopes */

/* gcc lets a `goto` or `switch` jump past a variable, and still runs its clean-up. C forbids a jump past a
 * variably modified type, and this one costs nothing. clang refuses such a jump by itself. */
/* clang-format off */
#if defined(__GNUC__) && !defined(__clang__)
#define GPUSCOPE_NO_JUMP_PAST_(name) \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"") \
    typedef char (*gpuscope_do_not_jump_past_##name)[((void)0, 1)] __attribute__((unused)); \
    _Pragma("GCC diagnostic pop")
#else
#define GPUSCOPE_NO_JUMP_PAST_(name)
#endif
/* clang-format on */

/* Tries */

/* Compilers warn of an unused `&&`, but not of an unused call. */
static inline bool gpuscope_truth_(bool value)
{
    return value;
}

#define GPUSCOPE_TRY_(arena, attempt) gpuscope_truth_(gpuscope_may_try_(GPUSCOPE_HERE, arena) && (attempt))

/* Any integer or enumeration, and no pointer. */
#ifdef __cplusplus
template <class Status>
inline long long gpuscope_code_(Status status)
{
    return static_cast<long long>(status);
}
#define GPUSCOPE_CODE_(...) gpuscope_code_((__VA_ARGS__))
#else
#define GPUSCOPE_CODE_(...) ((long long)+(__VA_ARGS__))
#endif

/* Destroy functions */

enum {
    GPUSCOPE_TAKES_HANDLE_ = 1,
    GPUSCOPE_TAKES_ADDRESS_,
    GPUSCOPE_TAKES_SIZE_,
    GPUSCOPE_TAKES_CONTEXT_
};

typedef struct gpuscope_destroyer_ {
    void (*function)(void);
    int form;
    bool gives_status;
} gpuscope_destroyer_;

struct gpuscope_no_context_;

/* GPUSCOPE_CUSTOM_ gives the last four arguments of an own call. `Context` is what a destroy function may
 * take before its handle. */
#ifdef __cplusplus
template <class Result, class... Parameters>
inline gpuscope_destroyer_ gpuscope_erase_(Result (*destroy)(Parameters...), int form)
{
    typedef typename std::conditional<std::is_void<Result>::value, int, Result>::type Status;
    static_assert((std::is_integral<Status>::value || std::is_enum<Status>::value) &&
                      sizeof(Status) == sizeof(int),
                  "a destroy function returns nothing, or a status as large as an int");
    return {reinterpret_cast<void (*)()>(destroy), form, !std::is_void<Result>::value};
}

template <class Pointer>
using gpuscope_pointee_ = typename std::remove_cv<typename std::remove_pointer<Pointer>::type>::type;

template <class Context, class Handle, class Result, class Parameter>
inline gpuscope_destroyer_ gpuscope_destroyer_of_(Result (*destroy)(Parameter))
{
    static_assert(std::is_convertible<Handle, Parameter>::value || std::is_same<Handle *, Parameter>::value,
                  "the destroy function takes neither the handle nor its address");
    static_assert(std::is_scalar<Parameter>::value, "a destroy function takes its handle by value");
    /* It gets the handle's bits, so a conversion that changes them would be left out. */
    static_assert((std::is_pointer<Parameter>::value || std::is_same<Parameter, Handle>::value) &&
                      (!std::is_class<gpuscope_pointee_<Parameter>>::value ||
                       std::is_same<gpuscope_pointee_<Parameter>, gpuscope_pointee_<Handle>>::value),
                  "convert the handle to the type that its destroy function takes");
    return gpuscope_erase_(destroy, std::is_same<Handle *, Parameter>::value ? GPUSCOPE_TAKES_ADDRESS_
                                                                             : GPUSCOPE_TAKES_HANDLE_);
}

template <class Context, class Handle, class Result, class Parameter>
inline gpuscope_destroyer_ gpuscope_destroyer_of_(Result (*destroy)(Parameter, size_t))
{
    static_assert(std::is_same<Parameter, Handle>::value ||
                      (std::is_same<Parameter, void *>::value && std::is_pointer<Handle>::value),
                  "convert the handle to the type that its destroy function takes");
    return gpuscope_erase_(destroy, GPUSCOPE_TAKES_SIZE_);
}

template <class Context, class Handle, class Result>
inline gpuscope_destroyer_ gpuscope_destroyer_of_(Result (*destroy)(Context, void *))
{
    return gpuscope_erase_(destroy, GPUSCOPE_TAKES_CONTEXT_);
}

/* Under hipcc `free` is overloaded, so nothing can be deduced from it. */
template <class Context, class Handle>
inline gpuscope_destroyer_ gpuscope_destroyer_of_(void (*destroy)(void *))
{
    return gpuscope_destroyer_of_<Context, Handle, void, void *>(destroy);
}

template <class Context, class Handle, class Lambda>
inline typename std::enable_if<std::is_class<Lambda>::value, gpuscope_destroyer_>::type
gpuscope_destroyer_of_(const Lambda &destroy)
{
    return gpuscope_destroyer_of_<Context, Handle>(+destroy);
}

template <class Pointee>
inline uintptr_t gpuscope_word_(Pointee *handle)
{
    return reinterpret_cast<uintptr_t>(handle);
}

template <class Integer>
inline uintptr_t gpuscope_word_(Integer handle)
{
    static_assert(sizeof handle <= sizeof(uintptr_t), "a handle must be no wider than a pointer");
    return static_cast<uintptr_t>(handle);
}

/* Designated initialisers are an extension before C++20, and C++11 cannot have GPUSCOPE_ZERO_. */
/* clang-format off */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__) && __cplusplus < 201402L
#define GPUSCOPE_OPTIONS_(...) \
    __extension__({ \
        _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
        const gpuscope_own_options gpuscope_options_{__VA_ARGS__}; \
        _Pragma("GCC diagnostic pop") \
        gpuscope_options_; \
    })
#elif defined(__GNUC__)
#define GPUSCOPE_OPTIONS_(...) __extension__ gpuscope_own_options{__VA_ARGS__}
#else
#define GPUSCOPE_OPTIONS_(...) gpuscope_own_options{__VA_ARGS__}
#endif
/* clang-format on */

#define GPUSCOPE_CUSTOM_(Context, handle, destroy, ...)                                                      \
    gpuscope_word_(handle),                                                                                  \
        gpuscope_destroyer_of_<Context, typename std::decay<decltype(handle)>::type>(destroy), #destroy,     \
        GPUSCOPE_OPTIONS_(__VA_ARGS__)
#else
/* The type of a value, without qualifiers, and with an array as a pointer. */
#define GPUSCOPE_TYPE_OF_(value) __typeof__(((void)0, (value)))
#define GPUSCOPE_IS_(value, ...) __builtin_types_compatible_p(GPUSCOPE_TYPE_OF_(value), __VA_ARGS__)
#define GPUSCOPE_IS_POINTER_(value) (__builtin_classify_type(value) == __builtin_classify_type((void *)0))
/* 0, or an error that shows `message`. */
#define GPUSCOPE_REQUIRE_(condition, message)                                                                \
    (0 * (int)sizeof(struct { int(message) : (condition) ? 1 : -1; }))

/* Each enumeration is compatible with `int` or with `unsigned`. */
#define GPUSCOPE_IS_STATUS_(value) (GPUSCOPE_IS_(value, int) || GPUSCOPE_IS_(value, unsigned))

/* The form of `destroy`, if it returns `Result`, or else 0. A pointer may gain a const, or lose its type. */
#define GPUSCOPE_POINTEE_(handle)                                                                            \
    __typeof__(*__builtin_choose_expr(GPUSCOPE_IS_POINTER_(handle) && !GPUSCOPE_IS_(handle, void *) &&       \
                                          !GPUSCOPE_IS_(handle, const void *),                               \
                                      handle, (gpuscope_destroyer_ *)0))
/* clang-format off */
#define GPUSCOPE_FORM_FOR_(Result, Context, handle, destroy) \
    (GPUSCOPE_IS_(destroy, Result (*)(GPUSCOPE_TYPE_OF_(handle)))   ? GPUSCOPE_TAKES_HANDLE_ : \
     GPUSCOPE_IS_(destroy, Result (*)(GPUSCOPE_TYPE_OF_(handle) *)) ? GPUSCOPE_TAKES_ADDRESS_ : \
     GPUSCOPE_IS_(destroy, Result (*)(GPUSCOPE_TYPE_OF_(handle), size_t)) ? GPUSCOPE_TAKES_SIZE_ : \
     !GPUSCOPE_IS_POINTER_(handle) ? 0 : \
     GPUSCOPE_IS_(destroy, Result (*)(void *)) || GPUSCOPE_IS_(destroy, Result (*)(const void *)) || \
     GPUSCOPE_IS_(destroy, Result (*)(const GPUSCOPE_POINTEE_(handle) *)) ? GPUSCOPE_TAKES_HANDLE_ : \
     GPUSCOPE_IS_(destroy, Result (*)(void *, size_t))  ? GPUSCOPE_TAKES_SIZE_ : \
     GPUSCOPE_IS_(destroy, Result (*)(Context, void *)) ? GPUSCOPE_TAKES_CONTEXT_ : 0)
#define GPUSCOPE_STATUS_FORM_(...) (GPUSCOPE_FORM_FOR_(int, __VA_ARGS__) | GPUSCOPE_FORM_FOR_(unsigned, __VA_ARGS__))
#define GPUSCOPE_DESTROYER_(destroy, status_form, void_form) \
    (gpuscope_destroyer_){(void (*)(void))(destroy), \
        ((status_form) | (void_form)) + \
            GPUSCOPE_REQUIRE_((status_form) | (void_form), destroy_function_has_no_known_form), \
        (status_form) != 0}
#define GPUSCOPE_CUSTOM_(Context, handle, destroy, ...) \
    (uintptr_t)((void)GPUSCOPE_REQUIRE_(sizeof(GPUSCOPE_TYPE_OF_(handle)) <= sizeof(uintptr_t), \
                                        handle_is_wider_than_a_pointer), (handle)), \
    GPUSCOPE_DESTROYER_(destroy, GPUSCOPE_STATUS_FORM_(Context, handle, destroy), \
                        GPUSCOPE_FORM_FOR_(void, Context, handle, destroy)), \
    #destroy, (gpuscope_own_options){.unused_ = 0, __VA_ARGS__}
/* clang-format on */
#endif

#ifdef __cplusplus
}
#endif

#endif
