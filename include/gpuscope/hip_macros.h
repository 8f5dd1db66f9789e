/* What the macros of hip.h expand to. Nothing here is for programs to name. */
#ifndef GPUSCOPE_HIP_MACROS_H
#define GPUSCOPE_HIP_MACROS_H

#include <gpuscope/core.h>

#include <hip/hip_runtime_api.h>
#include <string.h>

#ifdef __cplusplus
extern "C"
#endif
    GPUSCOPE_API_ bool
    gpuscope_hip_tried_(const char *site, gpuscope_arena *arena, long long code, const char *text);

/* A status is HIP's, unless its type is another enumeration. */
#ifdef __cplusplus
extern "C++" {
template <class Status>
inline bool gpuscope_hip_judge_(const char *site, gpuscope_arena *arena, Status status, const char *text)
{
    const bool is_foreign = std::is_enum<Status>::value && !std::is_same<Status, hipError_t>::value;
    return (is_foreign ? gpuscope_tried_ : gpuscope_hip_tried_)(site, arena, gpuscope_code_(status), text);
}
}
#define GPUSCOPE_HIP_JUDGE_(arena, text, ...) gpuscope_hip_judge_(GPUSCOPE_HERE, arena, (__VA_ARGS__), text)
#else
#ifdef __GNUC__
/* `int` is compatible with this, and `unsigned` with hipError_t. No other enumeration is with either. */
enum gpuscope_signed_ {
    GPUSCOPE_SIGNED_ = -1
};
#define GPUSCOPE_IS_FOREIGN_(call)                                                                           \
    (GPUSCOPE_IS_STATUS_(call) && !GPUSCOPE_IS_(call, hipError_t) &&                                         \
     !GPUSCOPE_IS_(call, enum gpuscope_signed_))
#else
#define GPUSCOPE_IS_FOREIGN_(call) false
#endif
#define GPUSCOPE_HIP_JUDGE_(arena, text, ...)                                                                \
    (GPUSCOPE_IS_FOREIGN_((__VA_ARGS__)) ? gpuscope_tried_ : gpuscope_hip_tried_)(                           \
        GPUSCOPE_HERE, arena, GPUSCOPE_CODE_(__VA_ARGS__), text)
#endif

#define GPUSCOPE_HIP_TRY_(arena, text, ...)                                                                  \
    GPUSCOPE_TRY_(arena, GPUSCOPE_HIP_JUDGE_(arena, text, __VA_ARGS__))

/* hipLaunchKernelGGL is a statement. An error that the program has dealt with may still be the last one. */
#define GPUSCOPE_HIP_LAUNCH_(arena, text, ...)                                                               \
    GPUSCOPE_TRY_(arena, __extension__({                                                                     \
                      (void)hipGetLastError();                                                               \
                      __VA_ARGS__;                                                                           \
                      gpuscope_hip_launched_(GPUSCOPE_HERE, arena, hipGetLastError(), text);                 \
                  }))

#define GPUSCOPE_HIP_OWN_(arena, ...)                                                                        \
    gpuscope_hip_own_(GPUSCOPE_HERE, arena, GPUSCOPE_CUSTOM_(struct gpuscope_no_context_ *, __VA_ARGS__))

static inline bool gpuscope_clear_unless_(bool is_owned, void *handle, size_t size)
{
    if (!is_owned)
        memset(handle, 0, size);
    return is_owned;
}

#define GPUSCOPE_HIP_CREATE_(arena, handle, text, call, ...)                                                 \
    gpuscope_clear_unless_(GPUSCOPE_HIP_TRY_(arena, text, call) &&                                           \
                               (!(handle) || GPUSCOPE_HIP_OWN_(arena, handle, __VA_ARGS__)),                 \
                           &(handle), sizeof(__typeof__(handle)))

#endif
