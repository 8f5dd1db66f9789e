/* A failure has the code that the raw call would give, and another library's status is not HIP's. */
#include "hip_device.h"

#define CHECK_CODE(call, code)                                                                               \
    do {                                                                                                     \
        gpuscope_arena *scope = arena_begin(app);                                                            \
        call;                                                                                                \
        CHECK_EQUAL(arena_native_error(scope), code);                                                        \
        CHECK_EQUAL(arena_hip_end(scope), code);                                                             \
        CHECK_EQUAL(claim_failures(), (code) != hipSuccess);                                                 \
    } while (0)

static const hipChannelFormatDesc bytes = {8, 0, 0, 0, hipChannelFormatKindUnsigned};

TEST(a_hip_refusal_has_the_raw_calls_code)
{
    CHECK_CODE(arena_hip_scratch(scope, queue, KiB), hipSuccess);
    CHECK_CODE((arena_set_budget(scope, KiB), arena_hip_malloc(scope, MiB)), hipErrorOutOfMemory);
    CHECK_CODE(arena_hip_module(scope, "no such file.co"), hipErrorFileNotFound);
    CHECK_CODE(arena_hip_module(scope, NULL), hipErrorInvalidValue);
    CHECK_CODE(arena_hip_device(scope, 200), hipErrorInvalidDevice);
    CHECK_CODE(arena_hip_array(scope, &bytes, 0, 0, 0), hipErrorInvalidValue);
    CHECK_CODE(arena_hip_register(scope, &device_count, 0, 0), hipErrorInvalidValue);
    CHECK_CODE(arena_hip_try(scope, hipErrorLaunchFailure), hipErrorLaunchFailure);
}

TEST(an_empty_rank_goes_on)
{
    gpuscope_arena *scope = arena_begin(app);
    size_t pitch = 1;
    arena_set_budget(scope, 0);
    FOR_EACH_TYPE (0)
        CHECK(!type->make(scope, queue, 0));
    CHECK(!arena_hip_malloc_async(scope, queue, 0) && !arena_hip_pitched(scope, &pitch, 0, 8) && pitch == 0);
    CHECK(!arena_hip_pitched(scope, &pitch, 8, 0));
    CHECK_EQUAL(arena_hip_end(scope), hipSuccess);
}

typedef enum {
    SPARSE_SUCCESS,
    SPARSE_NOT_IMPLEMENTED = hipErrorOutOfMemory
} sparse_status;

typedef enum {
    SIGNED_FAILURE = -1,
    SIGNED_NOT_IMPLEMENTED = hipErrorOutOfMemory
} signed_status;

TEST(another_librarys_status_is_never_named_as_hips)
{
    const sparse_status sparse = SPARSE_NOT_IMPLEMENTED;
    const signed_status with_sign = SIGNED_NOT_IMPLEMENTED;
    for (int way = 0; way < 3; way++) {
        gpuscope_arena *scope = arena_begin(app);
        CHECK(arena_hip_try(scope, (sparse_status)SPARSE_SUCCESS));
        CHECK(!(way == 0   ? arena_try(scope, sparse)
                : way == 1 ? arena_hip_try(scope, sparse)
                           : arena_hip_try(scope, with_sign)));
        CHECK(arena_status(scope) == GPUSCOPE_LIBRARY_ERROR && !strstr(arena_message(scope), "hipError"));
        CHECK(arena_hip_end(scope) == hipErrorUnknown && claim_failures() == 1);
    }
    const hipError_t own = hipErrorOutOfMemory;
    CHECK_CODE(arena_hip_try(scope, own), hipErrorOutOfMemory);
    CHECK_CODE(arena_hip_try(scope, (int)own), hipErrorOutOfMemory);
    CHECK_CODE(arena_hip_try(scope, (unsigned)own), hipErrorOutOfMemory);
}

/* It stands for a launch, which also leaves its error for hipGetLastError. */
static void set_device_unchecked(int number, int *calls)
{
    (void)hipSetDevice(number);
    ++*calls;
}

TEST(a_hip_launch_is_checked_and_skipped_and_not_blamed_for_an_old_error)
{
    int calls = 0;
    gpuscope_arena *scope = arena_begin(app);
    set_device_unchecked(200, &calls);
    CHECK(arena_hip_launch(scope, calls++));
    CHECK(!arena_hip_launch(scope, set_device_unchecked(200, &calls)));
    CHECK_CONTAINS(arena_message(scope), "set_device_unchecked(200, &calls) failed with ");
    CHECK_CONTAINS(arena_message(scope), hipGetErrorName(hipErrorInvalidDevice));
    CHECK(!arena_hip_launch(scope, calls++) && calls == 3);
    CHECK(arena_hip_end(scope) == hipErrorInvalidDevice && claim_failures() == 1);
}
