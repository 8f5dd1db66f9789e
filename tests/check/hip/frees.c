/* Frees that come twice or too soon. */
#include "subject.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PAST_THE_QUARANTINE = 65 << 20
};

static void free_block(void *block)
{
    OK(hipFree(block)); /* line: free_block */
}

SCENARIO(double_free)
{
    void *block = new_block();
    free_block(block);
    void *successor = new_block();
    if (broken)
        EXPECT(hipFree(block) == hipErrorInvalidValue); /* line: second_free */
    free_block(successor);
}

SCENARIO(double_destroy)
{
    hipEvent_t event = new_event();
    OK(hipEventDestroy(event));
    if (broken)
        EXPECT(hipEventDestroy(event) == hipErrorInvalidHandle);
}

SCENARIO(stale_stream)
{
    hipStream_t stream = new_stream(0);
    OK(hipStreamDestroy(stream));
    if (broken)
        EXPECT(hipStreamSynchronize(stream) == hipErrorInvalidHandle);
}

SCENARIO(copy_after_free)
{
    char *block = new_block();
    free_block(block);
    char *successor = new_block();
    int word = 0;
    const hipError_t status =
        hipMemcpy(&word, (broken ? block : successor) + 8, sizeof word, hipMemcpyDefault);
    EXPECT(status == (broken ? hipErrorInvalidValue : hipSuccess));
    free_block(successor);
}

SCENARIO(large_block_after_free)
{
    void *block = NULL;
    OK(hipMalloc(&block, PAST_THE_QUARANTINE));
    free_block(block);
    if (broken)
        EXPECT(fill(block, NULL) == hipErrorInvalidValue);
}

static void launch_after_free(hipModule_t module, bool is_packed)
{
    void *blocks[] = {new_block(), new_block()};
    if (broken)
        free_block(blocks[1]);
    size_t size = sizeof blocks;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, blocks, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     HIP_LAUNCH_PARAM_END};
    hipFunction_t kernel = copy_kernel_of(module);
    OK(is_packed ? hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra)
                 : launch_copy(kernel, blocks[0], blocks[1], NULL));
    free_block(blocks[0]);
    if (!broken)
        free_block(blocks[1]);
    OK(hipModuleUnload(module));
}

SCENARIO(argument_after_free)
{
    launch_after_free(new_module(), false);
}

SCENARIO(packed_argument_after_free)
{
    static char image[1 << 20];
    FILE *file = fopen(getenv("CODE_OBJECT"), "rb");
    EXPECT(file && fread(image, 1, sizeof image, file) > 0 && feof(file) && fclose(file) == 0);
    hipModule_t module = NULL;
    OK(hipModuleLoadData(&module, image));
    launch_after_free(module, true);
}

SCENARIO(launch_after_unload)
{
    void *block = new_block();
    hipModule_t module = new_module();
    hipFunction_t kernel = copy_kernel_of(module);
    OK(hipModuleUnload(module));
    if (broken)
        EXPECT(launch_copy(kernel, block, block, NULL) == hipErrorInvalidHandle);
    free_block(block);
}

SCENARIO(global_after_unload)
{
    hipModule_t module = new_module();
    hipDeviceptr_t global = NULL;
    OK(hipModuleGetGlobal(&global, &(size_t){0}, module, "global_value"));
    OK(hipModuleUnload(module));
    if (broken)
        EXPECT(hipMemcpyHtoD(global, &(float){1}, sizeof(float)) != hipSuccess);
}

SCENARIO(freed_while_registered)
{
    const bool is_early = broken;
    void *volatile memory = aligned_alloc(BYTES, BYTES);
    OK(hipHostRegister(memory, BYTES, 0)); /* line: register */
    if (is_early)
        free(memory);              /* line: free_host */
    OK(hipHostUnregister(memory)); // NOLINT(clang-analyzer-unix.Malloc): the bug
    if (!is_early)
        free(memory);
}

SCENARIO(pageable_copy_needs_no_wait)
{
    void *block = new_block();
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    void *memory = calloc(1, BYTES);
    OK(hipMemcpyAsync(block, memory, BYTES, hipMemcpyHostToDevice, stream));
    free(memory);
    OK(hipStreamDestroy(stream));
    free_block(block);
}

SCENARIO(free_under_another_device)
{
    void *block = new_block();
    need(hipSetDevice(1) == hipSuccess && hipDeviceEnablePeerAccess(0, 0) == hipSuccess, "peer device");
    hipModule_t module = new_module();
    OK(launch_copy(copy_kernel_of(module), block, block, NULL));
    if (!broken)
        OK(hipDeviceSynchronize());
    free_block(block);
    OK(hipDeviceSynchronize());
    OK(hipModuleUnload(module));
}

SCENARIO(host_free_under_another_device)
{
    void *block = NULL;
    OK(hipHostMalloc(&block, BYTES, hipHostMallocPortable));
    need(hipSetDevice(1) == hipSuccess, "second device");
    OK(fill(block, NULL));
    if (!broken)
        OK(hipDeviceSynchronize());
    OK(hipHostFree(block));
    OK(hipDeviceSynchronize());
}

SCENARIO(held_free_still_waits)
{
    enum {
        SLOW = 4 << 20
    };
    void *busy = NULL;
    OK(hipMalloc(&busy, SLOW));
    void *block = new_block();
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    OK(hipMemsetAsync(busy, 1, SLOW, stream));
    free_block(block);
    OK(hipStreamQuery(stream));
    OK(hipStreamDestroy(stream));
    free_block(busy);
}

/* On a device of 256 MiB. */
SCENARIO(quarantine_takes_no_room)
{
    size_t before = 0, after = 0, total = 0;
    void *block = NULL;
    OK(hipMemGetInfo(&before, &total));
    OK(hipMalloc(&block, (size_t)64 << 20));
    free_block(block);
    OK(hipMemGetInfo(&after, &total));
    EXPECT(after == before);
    OK(hipHostMalloc(&block, BYTES, 0));
    OK(hipHostFree(block));
    OK(hipMemGetInfo(&after, &total));
    EXPECT(after == before);

    void *filler = NULL;
    OK(hipMalloc(&block, (size_t)63 << 20));
    free_block(block);
    OK(hipMalloc(&filler, (size_t)128 << 20));
    OK(hipMalloc(&block, before - ((size_t)160 << 20)));
    free_block(filler);
    OK(hipGetLastError());
    free_block(block);
}

/* Kernels can reach it through the table, so holding it back could hide a crash. */
SCENARIO(block_in_a_table_is_really_freed)
{
    void *table = new_block(), *block = new_block(), *plain = new_block();
    OK(hipMemcpy(table, &block, sizeof block, hipMemcpyDefault));
    free_block(block);
    free_block(plain);
    EXPECT(!is_allocated(block) && is_allocated(plain));
    free_block(table);
}

SCENARIO(next_function)
{
    hipError_t (*next_free)(void *);
    *(void **)&next_free = dlsym(RTLD_NEXT, "hipFree");
    void *block = new_block();
    if (!broken)
        OK(next_free(block));
}

SCENARIO(query_after_free)
{
    void *block = new_block();
    free_block(block);
    EXPECT(is_allocated(block));
    EXPECT(hipMemGetAddressRange(&(hipDeviceptr_t){NULL}, &(size_t){0}, block) != hipSuccess);
    EXPECT(is_allocated(block));
}
