/* Each kind of thing that a HIP program can forget. */
#include "subject.h"

#include <stdlib.h>

/* The example of that name, with raw calls. */
SCENARIO(module_api_global)
{
    float value = 42, a = 1, b = 0;
    void *device_a = new_block(), *device_b = new_block();
    OK(hipMemcpy(device_a, &a, sizeof a, hipMemcpyHostToDevice));
    hipModule_t module = new_module();
    hipDeviceptr_t global = NULL;
    size_t size = 0;
    OK(hipModuleGetGlobal(&global, &size, module, "global_value"));
    OK(hipMemcpyHtoD(global, &value, size));
    hipFunction_t kernel = NULL;
    OK(hipModuleGetFunction(&kernel, module, "add_globals"));
    OK(launch_copy(kernel, device_a, device_b, NULL));
    OK(hipMemcpy(&b, device_b, sizeof b, hipMemcpyDeviceToHost));
    EXPECT(b == a + value);
    if (!broken)
        OK(hipModuleUnload(module));
    OK(hipFree(device_a));
    OK(hipFree(device_b));
}

#define LEAK(name, type, make, destroy)                                                                      \
    SCENARIO(name)                                                                                           \
    {                                                                                                        \
        type made;                                                                                           \
        OK(make);                                                                                            \
        if (!broken)                                                                                         \
            OK(destroy(made));                                                                               \
    }

static const hipChannelFormatDesc floats = {32, 0, 0, 0, hipChannelFormatKindFloat};

LEAK(block_leak, void *, hipMalloc(&made, BYTES), hipFree)
LEAK(managed_leak, void *, hipMallocManaged(&made, BYTES, hipMemAttachGlobal), hipFree)
LEAK(pitched_leak, void *, hipMallocPitch(&made, &(size_t){0}, BYTES, 2), hipFree)
LEAK(pinned_leak, void *, hipHostMalloc(&made, BYTES, 0), hipHostFree)
LEAK(stream_leak, hipStream_t, hipStreamCreate(&made), hipStreamDestroy)
LEAK(event_leak, hipEvent_t, hipEventCreate(&made), hipEventDestroy)
LEAK(graph_leak, hipGraph_t, hipGraphCreate(&made, 0), hipGraphDestroy)
LEAK(array_leak, hipArray_t, hipMallocArray(&made, &floats, 16, 16, 0), hipFreeArray)

SCENARIO(registration_leak)
{
    static char memory[BYTES];
    OK(hipHostRegister(memory, sizeof memory, 0));
    if (!broken)
        OK(hipHostUnregister(memory));
}

SCENARIO(texture_leak)
{
    void *block = new_block();
    const hipResourceDesc resource = {hipResourceTypeLinear, .res.linear = {block, floats, BYTES}};
    hipTextureObject_t texture = NULL;
    OK(hipCreateTextureObject(&texture, &resource, &(hipTextureDesc){0}, NULL));
    if (!broken)
        OK(hipDestroyTextureObject(texture));
    OK(hipFree(block));
}

SCENARIO(reset_frees_all)
{
    need(hipSetDevice(1) == hipSuccess, "second device");
    void *other = new_block();
    OK(hipSetDevice(0));
    new_block();
    OK(hipFree(new_block()));
    new_stream(0);
    OK(hipDeviceReset());
    if (!broken)
        OK(hipFree(other));
}

SCENARIO(failed_calls_make_nothing)
{
    void *block = &block;
    hipModule_t module = NULL;
    EXPECT(hipMalloc(&block, (size_t)1 << 50) == hipErrorOutOfMemory);
    EXPECT(hipModuleLoad(&module, "/absent") != hipSuccess);
    OK(hipMalloc(&block, 0));
    OK(hipFree(NULL));
}
