/* On the real runtime, with its devices hidden if it has any. */
#include "harness.h"

#include <gpuscope.h>

#define CHECK_NO_DEVICE(call)                                                                                \
    (CHECK(!(call)), CHECK_FAILURE(root, GPUSCOPE_NO_DEVICE, "Install the GPU's driver"))

TEST(without_a_device_each_constructor_says_what_to_install)
{
    static char host[64];
    const hipChannelFormatDesc format = {32, 0, 0, 0, hipChannelFormatKindFloat};
    const hipResourceDesc resource = {.resType = hipResourceTypeArray};
    gpuscope_arena *root = quiet_root();
    CHECK_NO_DEVICE(arena_hip_context(root, 0));
    CHECK_NO_DEVICE(arena_hip_device(root, 0) == GPUSCOPE_OK);
    CHECK_NO_DEVICE(arena_hip_stream(root, 0));
    CHECK_NO_DEVICE(arena_hip_event(root, 0));
    CHECK_NO_DEVICE(arena_hip_module(root, "kernels.co"));
    CHECK_NO_DEVICE(arena_hip_module_from_memory(root, host));
    CHECK_NO_DEVICE(arena_hip_malloc(root, 64));
    CHECK_NO_DEVICE(arena_hip_managed(root, 64));
    CHECK_NO_DEVICE(arena_hip_pitched(root, &(size_t){0}, 8, 8));
    CHECK_NO_DEVICE(arena_hip_pinned(root, 64, 0));
    CHECK_NO_DEVICE(arena_hip_register(root, host, 64, 0));
    CHECK_NO_DEVICE(arena_hip_malloc_async(root, NULL, 64));
    CHECK_NO_DEVICE(arena_hip_array(root, &format, 8, 8, 0));
    CHECK_NO_DEVICE(arena_hip_surface(root, &resource));
    CHECK_NO_DEVICE(arena_hip_scratch(root, NULL, 64));
    CHECK_NO_DEVICE(arena_hip_pinned_scratch(root, hipStreamPerThread, 64));
    CHECK_NO_DEVICE(arena_hip_graph(root));
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
}
