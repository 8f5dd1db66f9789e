/* What differs between releases, calls that fail, and code objects that are damaged. */
#include "runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PAST_THE_QUARANTINE = 65 << 20
};

static void *new_block(size_t size)
{
    void *block = NULL;
    OK(hipMalloc(&block, size));
    return block;
}

static void *new_ordered_block(hipStream_t stream)
{
    void *block = NULL;
    OK(hipMallocAsync(&block, BYTES, stream));
    return block;
}

static hipStream_t new_stream(void)
{
    hipStream_t stream = NULL;
    OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

SCENARIO(plain_free_of_ordered_memory)
{
    runtime_version = broken ? 70000000 : 60400000;
    OK(hipFree(new_ordered_block(NULL)));
}

SCENARIO(early_ordered_free_is_put_off)
{
    hipStream_t other = new_stream();
    cue = (script){.name = "hipFreeAsync"};
    OK(hipFreeAsync(new_ordered_block(NULL), broken ? other : NULL));
    EXPECT(cue.calls == !broken);
    OK(hipStreamDestroy(other));
}

SCENARIO(failed_free)
{
    void *block = new_block(PAST_THE_QUARANTINE);
    cue = (script){.name = "hipFree", .error = hipErrorNotSupported, .failures = 1};
    EXPECT(hipFree(block) == hipErrorNotSupported);
    OK(hipMemset(block, 0, 1));
    if (!broken)
        OK(hipFree(block));
}

SCENARIO(address_goes_to_unseen_memory)
{
    void *block = new_block(PAST_THE_QUARANTINE);
    OK(hipFree(block));
    known_block = broken ? NULL : block;
    EXPECT((hipMemset(block, 0, 1) == hipSuccess) == !broken);
}

SCENARIO(address_goes_to_the_host)
{
    void *block = new_block(PAST_THE_QUARANTINE), *other = new_block(BYTES);
    OK(hipFree(block));
    OK(hipMemcpy(block, other, 1, hipMemcpyDefault));
    OK(hipFree(other));
}

SCENARIO(address_goes_to_a_graph)
{
    hipGraph_t graph = NULL;
    hipGraphNode_t node = NULL;
    void *block = new_block(PAST_THE_QUARANTINE), *given_away = new_ordered_block(NULL);
    OK(hipFree(block));
    OK(hipGraphCreate(&graph, 0));
    OK(hipGraphAddMemAllocNode(&node, graph, NULL, 0, NULL));
    OK(hipGraphAddMemsetNode(&node, graph, NULL, 0, &(hipMemsetParams){block}));
    OK(hipGraphAddMemFreeNode(&node, graph, NULL, 0, given_away));
    OK(hipGraphDestroy(graph));
}

SCENARIO(graph_frees_what_it_uses)
{
    hipStream_t stream = new_stream();
    hipGraph_t graph = NULL;
    hipGraphExec_t exec = NULL;
    void *block = new_ordered_block(stream);
    OK(hipStreamBeginCapture(stream, 0));
    OK(hipMemsetAsync(block, 0, 1, stream));
    OK(hipFreeAsync(block, stream));
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiateWithFlags(&exec, graph, 0));
    OK(hipGraphLaunch(exec, stream));
    OK(hipGraphExecDestroy(exec));
    OK(hipGraphDestroy(graph));
    OK(hipStreamDestroy(stream));
}

SCENARIO(leaked_block)
{
    OK(hipMalloc(&(void *){NULL}, 1));
}

SCENARIO(thousands_of_frees)
{
    enum {
        REMEMBERED = 2048
    };
    void *first = new_block(PAST_THE_QUARANTINE);
    OK(hipFree(first));
    for (int i = broken; i < REMEMBERED; i++)
        OK(hipFree(new_block(BYTES)));
    EXPECT((hipMemset(first, 0, 1) == hipSuccess) == !broken);
}

SCENARIO(failed_capture)
{
    hipStream_t stream = new_stream();
    hipGraph_t graph = NULL;
    OK(hipStreamBeginCapture(stream, 0));
    new_ordered_block(stream);
    cue = (script){.name = "hipStreamEndCapture", .error = hipErrorStreamCaptureInvalidated, .failures = 1};
    EXPECT(hipStreamEndCapture(stream, &graph) != hipSuccess);
    void *block = new_ordered_block(stream);
    if (!broken)
        OK(hipFreeAsync(block, stream));
    OK(hipStreamDestroy(stream));
}

static void free_on_the_null_stream(void *block)
{
    OK(hipFreeAsync(block, NULL));
}

SCENARIO(host_function)
{
    hipStream_t stream = new_stream();
    void *block = new_ordered_block(stream);
    cue = (script){.name = "hipLaunchHostFunc", .error = hipErrorInvalidValue, .failures = 1};
    EXPECT(hipLaunchHostFunc(stream, free_on_the_null_stream, block) == hipErrorInvalidValue);
    OK(hipLaunchHostFunc(broken ? NULL : stream, free_on_the_null_stream, block));
    cue.callback(cue.data);
    OK(hipStreamDestroy(stream));
}

static void count_call(void *count)
{
    ++*(int *)count;
}

/* As from a library whose calls the checker does not see. */
SCENARIO(capture_on_an_unseen_stream)
{
    int count = 0;
    hipStream_t stream = (hipStream_t)&count;
    hipGraph_t graph = NULL;
    OK(hipStreamBeginCapture(stream, 0));
    cue = (script){.name = "hipLaunchHostFunc"};
    OK(hipLaunchHostFunc(stream, count_call, &count));
    OK(hipStreamEndCapture(stream, &graph));
    for (int launches = 0; launches < 2; launches++)
        cue.callback(cue.data);
    EXPECT(count == 2);
    OK(hipGraphDestroy(graph));
}

SCENARIO(order_that_no_call_shows)
{
    hipStream_t stream = new_stream();
    hipEvent_t event = NULL;
    hipGraph_t graph = NULL;
    hipGraphExec_t exec = NULL;
    hipGraphNode_t node = NULL;
    OK(hipEventCreate(&event));
    OK(hipGraphCreate(&graph, 0));
    OK(hipGraphAddEventRecordNode(&node, graph, NULL, 0, event));
    OK(hipGraphAddEventWaitNode(&node, graph, NULL, 0, event));
    OK(hipGraphInstantiateWithFlags(&exec, graph, 0));

    void *block = new_ordered_block(stream);
    OK(hipStreamWaitValue32(NULL, &block, 1, 0, 1));
    free_on_the_null_stream(block);
    block = new_ordered_block(stream);
    OK(hipGraphLaunch(exec, NULL));
    free_on_the_null_stream(block);
    block = new_ordered_block(stream);
    OK(hipEventSynchronize(event));
    free_on_the_null_stream(block);

    OK(hipGraphExecDestroy(exec));
    OK(hipGraphDestroy(graph));
    OK(hipEventDestroy(event));
    OK(hipStreamDestroy(stream));
}

static void launch_copy(const char *path, void *argument)
{
    hipModule_t module = NULL;
    hipFunction_t kernel = NULL;
    OK(hipModuleLoad(&module, path));
    OK(hipModuleGetFunction(&kernel, module, "copy"));
    /* Damage can move an argument, but not past this many. */
    static void *values[BYTES];
    values[0] = values[1] = &argument;
    OK(hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, values, NULL));
    OK(hipDeviceSynchronize());
    OK(hipModuleUnload(module));
}

SCENARIO(unreadable_kernel)
{
    void *block = new_block(BYTES);
    OK(hipFree(block));
    launch_copy("/dev/null", block);
}

static const char *code_object(void)
{
    const char *path = getenv("CODE_OBJECT");
    need(path && *path, "code object");
    return path;
}

SCENARIO(texture_as_an_argument)
{
    void *block = new_block(BYTES);
    hipTextureObject_t texture = NULL;
    OK(hipCreateTextureObject(&texture, &(hipResourceDesc){hipResourceTypeMipmappedArray + 1, block}, NULL,
                              NULL));
    launch_copy(code_object(), texture);
    if (broken) {
        OK(hipFree(block));
        launch_copy(code_object(), texture);
    }
    OK(hipDestroyTextureObject(texture));
    if (!broken)
        OK(hipFree(block));
}

SCENARIO(destroyed_surface_as_an_argument)
{
    hipSurfaceObject_t surface = NULL;
    OK(hipCreateSurfaceObject(&surface, NULL));
    OK(hipDestroySurfaceObject(surface));
    launch_copy(code_object(), broken ? surface : NULL);
}

/* The checker must not crash on what the runtime has accepted. */
SCENARIO(damaged_code_objects)
{
    static char image[1 << 20];
    FILE *original = fopen(code_object(), "rb"), *copy = tmpfile();
    EXPECT(original && copy);
    const size_t size = fread(image, 1, sizeof image, original);
    EXPECT(fwrite(image, 1, size, copy) == size && fflush(copy) == 0 && fclose(original) == 0);
    char path[64];
    EXPECT(snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(copy)) > 0);
    for (size_t at = 0; at < size && at < (size_t)2 * BYTES; at++) {
        EXPECT(pwrite(fileno(copy), "\xdd", 1, (off_t)at) == 1);
        launch_copy(path, NULL);
        EXPECT(pwrite(fileno(copy), image + at, 1, (off_t)at) == 1);
    }
    for (size_t left = size; left > 0; left -= left < 97 ? left : 97) {
        OK(ftruncate(fileno(copy), (off_t)left));
        launch_copy(path, NULL);
    }
    OK(fclose(copy));
}
