/* What orders an unload, or stream-ordered memory. */
#include "subject.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

static void *registered;

/* Unloads a module after a launch on a stream with these flags, and after `wait`. */
static void unload_after(unsigned flags, void (*wait)(hipStream_t))
{
    void *block = new_block();
    hipStream_t stream = new_stream(flags);
    hipModule_t module = new_module();
    OK(launch_copy(copy_kernel_of(module), block, block, stream));
    wait(stream);
    OK(hipModuleUnload(module)); /* line: unload */
    OK(registered ? hipHostUnregister(registered) : hipSuccess);
    OK(hipStreamDestroy(stream));
    OK(hipFree(block));
}

#define UNLOAD(name, flags)                                                                                  \
    static void wait_for_##name(hipStream_t stream);                                                         \
    SCENARIO(name)                                                                                           \
    {                                                                                                        \
        unload_after(flags, wait_for_##name);                                                                \
    }                                                                                                        \
    static void wait_for_##name(hipStream_t stream)

UNLOAD(stream_wait, hipStreamNonBlocking)
{
    OK(hipStreamSynchronize(broken ? NULL : stream));
}

UNLOAD(stream_query, hipStreamNonBlocking)
{
    while (!broken && hipStreamQuery(stream) == hipErrorNotReady)
        sched_yield();
}

UNLOAD(device_wait, hipStreamNonBlocking)
{
    (void)stream;
    need(hipSetDevice(broken) == hipSuccess, "second device");
    OK(hipDeviceSynchronize());
    OK(hipSetDevice(0));
}

UNLOAD(event_wait, hipStreamNonBlocking)
{
    hipEvent_t event = new_event();
    OK(hipEventRecord(event, stream));
    /* The latest record counts. */
    if (broken)
        OK(hipEventRecord(event, NULL));
    OK(hipEventSynchronize(event));
    OK(hipEventDestroy(event));
}

UNLOAD(wait_across_streams, hipStreamNonBlocking)
{
    hipStream_t other = new_stream(hipStreamNonBlocking);
    if (!broken)
        follow(other, stream);
    OK(hipStreamDestroy(other));
}

UNLOAD(null_stream_copy, broken ? hipStreamNonBlocking : hipStreamDefault)
{
    (void)stream;
    static int word;
    OK(hipMemcpy(&word, &(int){1}, sizeof word, hipMemcpyHostToHost));
}

UNLOAD(free_waits, hipStreamNonBlocking)
{
    (void)stream;
    OK(hipFree(broken ? NULL : new_block()));
}

UNLOAD(fill_of_an_alias, hipStreamNonBlocking)
{
    static char memory[BYTES];
    void *alias = NULL;
    OK(hipHostRegister(memory, sizeof memory, 0));
    OK(hipHostGetDevicePointer(&alias, memory, 0));
    OK(fill(alias, stream));
    if (!broken)
        OK(hipStreamSynchronize(stream));
    registered = memory;
}

static sem_t called;

static void call_back(hipStream_t stream, hipError_t status, void *data)
{
    (void)stream;
    EXPECT(status == hipSuccess && data == &called);
    OK(sem_post(&called));
}

UNLOAD(callback, hipStreamNonBlocking)
{
    OK(sem_init(&called, 0, 0));
    OK(hipStreamAddCallback(broken ? NULL : stream, call_back, &called, 0));
    OK(sem_wait(&called));
}

static void *wait_for_own_stream(void *unused)
{
    OK(hipStreamSynchronize(hipStreamPerThread));
    return unused;
}

SCENARIO(per_thread_stream)
{
    hipModule_t module = new_module();
    hipDeviceptr_t global = NULL;
    OK(hipModuleGetGlobal(&global, &(size_t){0}, module, "global_value"));
    OK(fill(global, hipStreamPerThread));
    pthread_t thread;
    OK(pthread_create(&thread, NULL, wait_for_own_stream, NULL));
    OK(pthread_join(thread, NULL));
    if (!broken)
        OK(hipStreamSynchronize_spt(NULL));
    OK(hipModuleUnload(module));
    OK(hipDeviceSynchronize());
}

/* ROCm 5.2 hangs in hipStreamDestroy after hipFreeAsync, so the scenarios below keep their streams. */
static hipStream_t lasting_stream(void)
{
    return new_stream(hipStreamNonBlocking);
}

static void *new_ordered_block(hipStream_t stream)
{
    void *block = NULL;
    OK(hipMallocAsync(&block, BYTES, stream)); /* line: new_ordered_block */
    return block;
}

static void free_in_order(void *block, hipStream_t stream)
{
    OK(hipFreeAsync(block, stream)); /* line: free_in_order */
    OK(hipDeviceSynchronize());
}

SCENARIO(ordered_use)
{
    hipStream_t home = lasting_stream(), other = lasting_stream();
    void *block = new_ordered_block(home);
    if (!broken)
        follow(other, home);
    OK(fill(block, other));
    follow(home, other);
    free_in_order(block, home);
}

SCENARIO(ordered_free)
{
    hipStream_t home = lasting_stream(), other = lasting_stream();
    void *block = new_ordered_block(home);
    follow(other, home);
    OK(fill(block, other));
    if (!broken)
        follow(home, other);
    free_in_order(block, home);
}

SCENARIO(ordered_free_elsewhere)
{
    hipStream_t home = lasting_stream(), other = lasting_stream();
    void *block = new_ordered_block(home);
    if (!broken)
        OK(hipStreamSynchronize(home));
    free_in_order(block, other);
}

SCENARIO(ordered_use_after_free)
{
    hipStream_t home = lasting_stream();
    /* The pool gives the same address out again. */
    OK(hipFreeAsync(new_ordered_block(home), home));
    void *block = new_ordered_block(home);
    OK(fill(block, home));
    OK(hipFreeAsync(block, home));
    if (broken)
        EXPECT(fill(block, home) == hipErrorInvalidValue);
    OK(hipDeviceSynchronize());
}
