/* Tests the doubles themselves. Each scenario runs in a correct form, which must be silent and leak nothing,
 * and in a wrong one, which must be caught; both do so lazily and under several seeds. */
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS

#include "sim.h"
#include "spy.h"

#include <CL/cl.h>
#include <hip/hip_runtime_api.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == 0)

enum {
    BYTES = 1024,
    SEEDS = 8
};

static const char *code_path;
static const char *running;
static int failures;

static hipStream_t streams[2];
static hipEvent_t event;
static void *block;

static cl_device_id device;
static cl_context context;
static cl_command_queue queues[2], unordered;
static cl_mem buffer;

static void check(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s: line %d: %s (%s)\n", running, line, text, sim_last_violation());
    failures++;
}

static void set_up(const char *name, unsigned seed)
{
    running = name;
    sim_reset();
    sim_expect_violations(true);
    sim_seed(seed);
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    for (int i = 0; i < 2; i++) {
        OK(hipStreamCreateWithFlags(&streams[i], hipStreamNonBlocking));
        queues[i] = clCreateCommandQueue(context, device, 0, NULL);
    }
    unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    OK(hipEventCreate(&event));
    OK(hipMalloc(&block, BYTES));
}

static void drain(cl_command_queue queue)
{
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
    OK(clFinish(queue));
}

static void tear_down(void)
{
    OK(hipDeviceSynchronize());
    OK(hipFree(block));
    OK(hipEventDestroy(event));
    OK(clReleaseMemObject(buffer));
    for (int i = 0; i < 2; i++) {
        OK(hipStreamDestroy(streams[i]));
        drain(queues[i]);
        OK(clReleaseCommandQueue(queues[i]));
    }
    drain(unordered);
    OK(clReleaseCommandQueue(unordered));
    OK(clReleaseContext(context));
    CHECK(!sim_violations() && !sim_live() && !spy_live() && !sim_live_bytes(0));
}

static void order_streams(hipStream_t first, hipStream_t second)
{
    OK(hipEventRecord(event, first));
    OK(hipStreamWaitEvent(second, event, 0));
}

static cl_event marker_on(cl_command_queue queue)
{
    cl_event marker = NULL;
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    return marker;
}

static cl_int status_of(cl_event polled)
{
    cl_int status = CL_QUEUED;
    OK(clGetEventInfo(polled, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static void launch_add(hipModule_t module, void *values)
{
    hipFunction_t add = NULL;
    OK(hipModuleGetFunction(&add, module, "add"));
    void *arguments[] = {&values, &(char){5}, &(size_t){7}};
    OK(hipModuleLaunchKernel(add, 2, 1, 1, 4, 1, 1, 0, streams[0], arguments, NULL));
}

static void users_on_two_streams(bool wrong)
{
    sim_set_block(block, BYTES);
    sim_touch(streams[0], block, 1);
    sim_run_all();
    if (!wrong)
        order_streams(streams[0], streams[1]);
    sim_touch(streams[1], (char *)block + 8, 2);
}

static void null_stream_orders_blocking_streams(bool wrong)
{
    sim_touch(wrong ? streams[0] : hipStreamPerThread, block, 1);
    sim_touch(NULL, block, 2);
    sim_touch(hipStreamPerThread, block, 3);
}

static void host_after_device(bool wrong)
{
    int plain = 0;
    sim_touch(streams[0], &plain, 1);
    sim_touch(streams[0], &plain, 2);
    sim_run_all();
    if (!wrong)
        OK(hipStreamQuery(streams[0]));
    CHECK(sim_in_use(&plain) == wrong);
    sim_host_touch(&plain, 2);
}

static void free_in_use(bool wrong)
{
    void *other;
    OK(hipMalloc(&other, BYTES));
    OK(hipMemsetAsync(other, 0, BYTES, streams[0]));
    OK(hipStreamSynchronize(streams[wrong]));
    OK(hipFree(other));
}

static void use_after_free(bool wrong)
{
    void *other;
    OK(hipMalloc(&other, BYTES));
    OK(hipFree(other));
    sim_touch(streams[0], wrong ? other : block, 1);
}

static void matching_free(bool wrong)
{
    void *pinned;
    OK(hipHostMalloc(&pinned, BYTES, 0));
    (void)(wrong ? hipFree : hipHostFree)(pinned);
}

static void free_on_own_device(bool wrong)
{
    void *other;
    OK(hipSetDevice(1));
    OK(hipMalloc(&other, BYTES));
    OK(hipSetDevice(!wrong));
    OK(hipFree(other));
    OK(hipSetDevice(0));
}

static void async_free_after_uses(bool wrong)
{
    void *other;
    OK(hipMallocAsync(&other, BYTES, streams[0]));
    sim_touch(streams[0], other, 1);
    OK(hipFreeAsync(other, streams[wrong]));
}

static void event_outlives_stream(bool wrong)
{
    hipStream_t brief;
    OK(hipStreamCreate(&brief));
    OK(hipEventRecord(event, wrong ? brief : streams[0]));
    OK(hipStreamDestroy(brief));
    (void)hipEventQuery(event);
}

static void texture_before_array(bool wrong)
{
    hipChannelFormatDesc format = hipCreateChannelDesc(32, 0, 0, 0, hipChannelFormatKindFloat);
    hipResourceDesc resource = {.resType = hipResourceTypeArray};
    hipTextureObject_t texture;
    OK(hipMallocArray(&resource.res.array.array, &format, 8, 8, 0));
    OK(hipCreateTextureObject(&texture, &resource, &(hipTextureDesc){0}, NULL));
    if (!wrong)
        OK(hipDestroyTextureObject(texture));
    OK(hipFreeArray(resource.res.array.array));
}

static void unload_in_use(bool wrong)
{
    hipModule_t module;
    OK(hipModuleLoad(&module, code_path));
    launch_add(module, block);
    OK(hipStreamSynchronize(streams[wrong]));
    OK(hipModuleUnload(module));
}

static hipGraphExec_t capture_touch_of(void *memory)
{
    hipGraph_t graph = NULL;
    hipGraphExec_t exec = NULL;
    OK(hipStreamBeginCapture(streams[0], hipStreamCaptureModeGlobal));
    order_streams(streams[0], streams[1]);
    sim_touch(streams[1], memory, 1);
    order_streams(streams[1], streams[0]);
    OK(hipStreamEndCapture(streams[0], &graph));
    OK(hipGraphInstantiateWithFlags(&exec, graph, 0));
    OK(hipGraphDestroy(graph));
    CHECK(!sim_in_use(memory));
    return exec;
}

static void replay_onto_freed(bool wrong)
{
    void *other;
    OK(hipMalloc(&other, BYTES));
    hipGraphExec_t exec = capture_touch_of(wrong ? other : block);
    OK(hipFree(other));
    (void)hipGraphLaunch(exec, streams[0]);
    OK(hipDeviceSynchronize());
    OK(hipGraphExecDestroy(exec));
}

static void exec_in_use(bool wrong)
{
    hipGraphExec_t exec = capture_touch_of(block);
    OK(hipGraphLaunch(exec, streams[0]));
    OK(hipStreamSynchronize(streams[wrong]));
    OK(hipGraphExecDestroy(exec));
}

static void out_of_order_needs_barrier(bool wrong)
{
    cl_mem part =
        clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 128}, NULL);
    sim_touch(unordered, buffer, 1);
    OK((wrong ? clEnqueueMarkerWithWaitList : clEnqueueBarrierWithWaitList)(unordered, 0, NULL, NULL));
    sim_touch(unordered, part, 2);
    OK(clReleaseMemObject(part));
}

static void wait_needs_flush(bool wrong)
{
    sim_touch(queues[0], buffer, 1);
    cl_event fence = marker_on(queues[0]);
    if (!wrong)
        OK(clFlush(queues[0]));
    OK(clEnqueueBarrierWithWaitList(queues[1], 1, &fence, NULL));
    sim_touch(queues[1], buffer, 2);
    (void)clFinish(queues[1]);
    OK(clReleaseEvent(fence));
}

static void finish_after_flush(bool wrong)
{
    void *svm = clSVMAlloc(context, 0, BYTES, 0);
    sim_touch(queues[0], svm, 1);
    OK(clFlush(queues[0]));
    if (!wrong)
        OK(clEnqueueMarkerWithWaitList(queues[0], 0, NULL, NULL));
    OK(clFinish(queues[0]));
    clSVMFree(context, svm);
}

static void poll_is_no_wait(bool wrong)
{
    sim_touch(queues[0], buffer, 1);
    cl_event fence = marker_on(queues[0]);
    OK(clFlush(queues[0]));
    sim_run_all();
    CHECK(status_of(fence) == CL_COMPLETE);
    if (!wrong)
        OK(clWaitForEvents(1, &fence));
    sim_host_touch(buffer, 2);
    OK(clReleaseEvent(fence));
}

static void wrapper_before_svm(bool wrong)
{
    void *svm = clSVMAlloc(context, 0, BYTES, 0);
    cl_mem wrapper = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, svm, NULL);
    if (!wrong)
        OK(clReleaseMemObject(wrapper));
    clSVMFree(context, svm);
}

static void unmap_before_release(bool wrong)
{
    cl_mem other = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    void *mapped = clEnqueueMapBuffer(queues[0], other, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    if (!wrong)
        OK(clEnqueueUnmapMemObject(queues[0], other, mapped, 0, NULL, NULL));
    OK(clReleaseMemObject(other));
}

static void unmap_before_svm_free(bool wrong)
{
    void *svm = clSVMAlloc(context, 0, BYTES, 0);
    OK(clEnqueueSVMMap(queues[0], CL_TRUE, CL_MAP_READ, svm, BYTES, 0, NULL, NULL));
    if (!wrong)
        OK(clEnqueueSVMUnmap(queues[0], svm, 0, NULL, NULL));
    drain(queues[0]);
    clSVMFree(context, svm);
}

static void gate_queue(bool set)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueBarrierWithWaitList(queues[0], 1, &gate, NULL));
    if (set)
        OK(clSetUserEventStatus(gate, -1));
    OK(clReleaseEvent(gate));
}

static void wait_under_user_event(bool wrong)
{
    gate_queue(!wrong);
    (void)clFinish(queues[0]);
}

static void release_under_user_event(bool wrong)
{
    gate_queue(!wrong);
    OK(clReleaseSampler(clCreateSamplerWithProperties(context, NULL, NULL)));
}

static void context_with_work(bool wrong)
{
    cl_context brief = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(brief, device, 0, NULL);
    OK(clReleaseContext(brief));
    sim_touch(queue, &running, 1);
    if (!wrong)
        drain(queue);
    OK(clReleaseCommandQueue(queue));
}

static void buffers_freed_at_once(bool wrong)
{
    sim_free_buffers_at_once(wrong);
    cl_mem other = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    sim_touch(queues[0], other, 1);
    OK(clReleaseMemObject(other));
    CHECK(sim_live_bytes(0) == 3 * BYTES);
}

static void double_release(bool wrong)
{
    OK(clRetainContext(context));
    for (int i = 0; i < (wrong ? 3 : 1); i++)
        (void)clReleaseContext(context);
}

static void dead_kernel_argument(bool wrong)
{
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){"kernel void k(global int *p) {}"}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem other = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof other, wrong ? &other : &buffer));
    OK(clReleaseMemObject(other));
    (void)clEnqueueNDRangeKernel(queues[0], kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    OK(clReleaseProgram(program));
    OK(clReleaseKernel(kernel));
}

static void dead_handle(bool wrong)
{
    hipStream_t brief;
    OK(hipStreamCreate(&brief));
    OK(hipStreamDestroy(brief));
    (void)hipStreamSynchronize(wrong ? brief : streams[0]);
}

static void waits_run_only_their_dependencies(void)
{
    sim_touch(streams[0], block, 1);
    order_streams(streams[0], streams[1]);
    sim_touch(streams[0], block, 1);
    CHECK(hipEventQuery(event) == hipErrorNotReady && hipGetLastError() == hipErrorNotReady);
    CHECK(sim_pending(streams[0]) == 2);
    OK(hipStreamSynchronize(streams[1]));
    CHECK(sim_pending(streams[0]) == 1 && sim_in_use(block));
}

static void kernels_really_run(void)
{
    static char image[1 << 20];
    FILE *file = fopen(code_path, "rb");
    CHECK(file && fread(image, 1, sizeof image, file) > 0 && fclose(file) == 0);
    hipModule_t module;
    CHECK(hipModuleLoad(&module, "no such file") == hipErrorFileNotFound);
    CHECK(hipModuleLoadData(&module, "garbage") == hipErrorInvalidImage);
    for (int round = 0; round < 2; round++) {
        int values[8] = {1, 2, 3, 4, 5, 6, 7, 8};
        void *bias;
        size_t size;
        OK(hipModuleLoadData(&module, image));
        OK(hipMemcpyHtoD(block, values, sizeof values));
        launch_add(module, block);
        OK(hipMemcpyAsync(values, block, sizeof values, hipMemcpyDeviceToHost, streams[0]));
        CHECK(values[6] == 7);
        OK(hipStreamSynchronize(streams[0]));
        CHECK(values[0] == 106 && values[6] == 112 && values[7] == 8);
        OK(hipModuleGetGlobal(&bias, &size, module, "bias"));
        CHECK(size == sizeof(int));
        OK(hipMemcpyHtoD(bias, &(int){0}, sizeof(int)));
        OK(hipModuleUnload(module));
    }
}

static void *allocate_elsewhere(void *mode)
{
    void *other;
    OK(hipThreadExchangeStreamCaptureMode(mode));
    return hipHostMalloc(&other, 0, 0) == hipSuccess ? mode : NULL;
}

static void capture_restricts_other_threads(void)
{
    for (int relaxed = 0; relaxed < 2; relaxed++) {
        hipStreamCaptureMode mode = relaxed ? hipStreamCaptureModeRelaxed : hipStreamCaptureModeGlobal;
        hipGraph_t graph;
        pthread_t thread;
        void *allowed;
        OK(hipStreamBeginCapture(streams[0], hipStreamCaptureModeGlobal));
        OK(pthread_create(&thread, NULL, allocate_elsewhere, &mode));
        OK(pthread_join(thread, &allowed));
        CHECK((allowed != NULL) == relaxed);
        CHECK(hipStreamEndCapture(streams[0], &graph) ==
              (relaxed ? hipSuccess : hipErrorStreamCaptureInvalidated));
        if (graph)
            OK(hipGraphDestroy(graph));
    }
}

static void CL_CALLBACK note_destruction(cl_mem gone, void *flag)
{
    (void)gone;
    *(bool *)flag = true;
}

static void destructors_can_be_late(void)
{
    bool destroyed = false;
    int host[4] = {0};
    sim_delay_destructors(true);
    cl_mem other = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, NULL);
    OK(clSetMemObjectDestructorCallback(other, note_destruction, &destroyed));
    OK(clEnqueueFillBuffer(queues[0], other, &(int){9}, sizeof(int), 0, sizeof host, 0, NULL, NULL));
    OK(clReleaseMemObject(other));
    CHECK(sim_in_use(&host[1]));
    drain(queues[0]);
    CHECK(host[3] == 9 && !destroyed);
    sim_run_all();
    CHECK(destroyed);
}

static void limits_and_injected_failures(void)
{
    void *other;
    OK(hipMalloc(&other, (size_t)1 << 30));
    OK(hipFree(other));
    sim_set_capacity(0, 3 * BYTES);
    CHECK(hipMalloc(&other, BYTES + 1) == hipErrorOutOfMemory && !clSVMAlloc(context, 0, BYTES + 1, 0));
    spy_fail("clReleaseMemObject", 1, false, 0);
    CHECK(clReleaseMemObject(buffer) == CL_OUT_OF_HOST_MEMORY);

    hipStream_t old = streams[0];
    sim_reuse_handles(true);
    OK(hipStreamDestroy(old));
    OK(hipStreamCreate(&streams[0]));
    CHECK(streams[0] == old && !sim_device_initialised(1));
}

static void *churn(void *unused)
{
    for (int round = 0; round < 500; round++) {
        void *own;
        OK(hipMalloc(&own, BYTES));
        sim_touch(hipStreamPerThread, own, 1);
        sim_touch(NULL, own, 2);
        OK(hipStreamSynchronize(NULL));
        OK(hipFree(own));
        sim_touch(queues[0], buffer, round + 1);
        drain(queues[0]);
    }
    return unused;
}

static void threads_leave_a_flat_heap(void)
{
    size_t before = 0;
    for (int round = 0; round < 3; round++) {
        before = mallinfo2().uordblks;
        pthread_t thread;
        OK(pthread_create(&thread, NULL, churn, NULL));
        churn(NULL);
        OK(pthread_join(thread, NULL));
    }
    CHECK(mallinfo2().uordblks < before + 32 * 1024);
}

static void faults_spread(void)
{
    set_up(__func__, 0);
    sim_fail_next_command();
    sim_touch(queues[0], buffer, 1);
    cl_event fence = marker_on(queues[0]);
    CHECK(clWaitForEvents(1, &fence) != CL_SUCCESS && status_of(fence) < 0 && sim_in_use(buffer));
    drain(queues[0]);
    CHECK(!sim_in_use(buffer));

    sim_fail_next_command();
    sim_touch(streams[0], block, 1);
    CHECK(hipStreamSynchronize(streams[0]) == hipErrorIllegalAddress &&
          hipFree(block) == hipErrorIllegalAddress);

    sim_touch(queues[0], buffer, 1);
    OK(clFlush(queues[0]));
    sim_lose_device(0);
    sim_run_all();
    CHECK(clFinish(queues[0]) != CL_SUCCESS && sim_pending(queues[0]) == 1 && !sim_violations());
}

static void run_both_ways(const char *name, void (*scenario)(bool), const char *complaint)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        set_up(name, seed);
        scenario(false);
        tear_down();
        set_up(name, seed);
        scenario(true);
        CHECK(sim_violations() && strstr(sim_last_violation(), complaint));
    }
}

#define CAUGHT(scenario, complaint) run_both_ways(#scenario, scenario, complaint)
#define HOLDS(scenario) (set_up(#scenario, 0), scenario(), tear_down())

int main(int count, char **arguments)
{
    if (count != 2) {
        fprintf(stderr, "usage: %s CODE_OBJECT\n", arguments[0]);
        return EXIT_FAILURE;
    }
    code_path = arguments[1];

    CAUGHT(users_on_two_streams, "not ordered");
    CAUGHT(null_stream_orders_blocking_streams, "not ordered");
    CAUGHT(host_after_device, "the host, as user 2");
    CAUGHT(free_in_use, "in use");
    CAUGHT(use_after_free, "after it was freed");
    CAUGHT(matching_free, "wrong kind");
    CAUGHT(free_on_own_device, "is current");
    CAUGHT(async_free_after_uses, "not ordered");
    CAUGHT(event_outlives_stream, "destroyed");
    CAUGHT(texture_before_array, "texture");
    CAUGHT(unload_in_use, "in use");
    CAUGHT(replay_onto_freed, "gone");
    CAUGHT(exec_in_use, "in use");
    CAUGHT(dead_handle, "no live stream");
    CAUGHT(out_of_order_needs_barrier, "not ordered");
    CAUGHT(wait_needs_flush, "unflushed");
    CAUGHT(finish_after_flush, "in use");
    CAUGHT(poll_is_no_wait, "not synchronised");
    CAUGHT(wrapper_before_svm, "over it");
    CAUGHT(unmap_before_release, "mapped");
    CAUGHT(unmap_before_svm_free, "mapped");
    CAUGHT(wait_under_user_event, "would hang");
    CAUGHT(release_under_user_event, "unset user event");
    CAUGHT(context_with_work, "unfinished");
    CAUGHT(buffers_freed_at_once, "in use");
    CAUGHT(double_release, "more often");
    CAUGHT(dead_kernel_argument, "after it was freed");

    HOLDS(waits_run_only_their_dependencies);
    HOLDS(kernels_really_run);
    HOLDS(capture_restricts_other_threads);
    HOLDS(destructors_can_be_late);
    HOLDS(limits_and_injected_failures);
    HOLDS(threads_leave_a_flat_heap);
    faults_spread();

    sim_reset();
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
