/* A graph owns nothing that it uses. */
#include "subject.h"

#include <stdlib.h>

static hipGraph_t new_graph(void)
{
    hipGraph_t graph = NULL;
    OK(hipGraphCreate(&graph, 0));
    return graph;
}

static hipGraphExec_t instantiate(hipGraph_t graph)
{
    hipGraphExec_t exec = NULL;
    OK(hipGraphInstantiate(&exec, graph, NULL, NULL, 0));
    OK(hipGraphDestroy(graph));
    return exec;
}

static hipGraphNode_t add_fill(hipGraph_t graph, void *block)
{
    hipGraphNode_t node = NULL;
    const hipMemsetParams fill = {.dst = block, .elementSize = 1, .width = 4, .height = 1};
    OK(hipGraphAddMemsetNode(&node, graph, NULL, 0, &fill));
    return node;
}

static void launch_and_destroy(hipGraphExec_t exec, bool succeeds)
{
    hipStream_t stream = new_stream(0);
    EXPECT((hipGraphLaunch(exec, stream) == hipSuccess) == succeeds); /* line: launch_graph */
    OK(hipStreamSynchronize(stream));
    OK(hipGraphExecDestroy(exec));
    OK(hipStreamDestroy(stream));
}

static void launch_around_free(hipGraphExec_t exec, void *block)
{
    if (broken)
        OK(hipFree(block)); /* line: early_free */
    launch_and_destroy(exec, !broken);
    if (!broken)
        OK(hipFree(block));
}

SCENARIO(exec_leak)
{
    void *block = new_block();
    hipGraph_t graph = new_graph();
    add_fill(graph, block);
    hipGraphExec_t exec = instantiate(graph);
    if (!broken)
        OK(hipGraphExecDestroy(exec));
    OK(hipFree(block));
}

/* The block is used on a stream that joined the capture. */
SCENARIO(captured_memory)
{
    void *block = new_block(), *other = new_block();
    hipStream_t origin = new_stream(hipStreamNonBlocking), fork = new_stream(hipStreamNonBlocking);
    hipEvent_t forked = new_event(), joined = new_event();
    hipGraph_t graph = NULL;
    OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
    OK(fill(other, origin));
    OK(hipEventRecord(forked, origin));
    OK(hipStreamWaitEvent(fork, forked, 0));
    OK(fill(block, fork));
    OK(hipEventRecord(joined, fork));
    OK(hipStreamWaitEvent(origin, joined, 0));
    OK(hipStreamEndCapture(origin, &graph));
    launch_around_free(instantiate(graph), block);
    OK(hipEventDestroy(forked));
    OK(hipEventDestroy(joined));
    OK(hipStreamDestroy(fork));
    OK(hipStreamDestroy(origin));
    OK(hipFree(other));
}

SCENARIO(memory_of_a_clone)
{
    void *block = new_block();
    hipGraph_t graph = new_graph(), clone = NULL;
    add_fill(graph, block);
    OK(hipGraphClone(&clone, graph));
    launch_around_free(instantiate(clone), block);
    OK(hipGraphDestroy(graph));
}

static hipGraphExec_t new_copy_from(const void *host, void *block)
{
    hipGraph_t graph = new_graph();
    hipGraphNode_t node = NULL;
    OK(hipGraphAddMemcpyNode1D(&node, graph, NULL, 0, block, host, BYTES, hipMemcpyHostToDevice));
    return instantiate(graph);
}

SCENARIO(host_memory_before_a_launch)
{
    const bool is_early = broken;
    void *block = new_block(), *host = calloc(1, BYTES);
    hipGraphExec_t exec = new_copy_from(host, block);
    if (is_early)
        free(host);
    launch_and_destroy(exec, !is_early);
    if (!is_early)
        free(host);
    OK(hipFree(block));
}

SCENARIO(host_memory_under_a_launch)
{
    void *block = new_block(), *host = calloc(1, BYTES);
    hipGraphExec_t exec = new_copy_from(host, block);
    hipStream_t stream = new_stream(0);
    OK(hipGraphLaunch(exec, stream));
    if (!broken)
        OK(hipStreamSynchronize(stream));
    free(host);
    OK(hipFree(block));
    OK(hipGraphExecDestroy(exec));
    OK(hipStreamDestroy(stream));
}

SCENARIO(registered_anew)
{
    static char host[BYTES];
    void *block = new_block();
    OK(hipHostRegister(host, BYTES, 0));
    hipGraph_t graph = new_graph();
    OK(hipGraphAddMemcpyNode1D(&(hipGraphNode_t){NULL}, graph, NULL, 0, block, host, BYTES,
                               hipMemcpyHostToDevice));
    OK(hipHostUnregister(host));
    OK(hipHostRegister(host, BYTES, 0));
    launch_and_destroy(instantiate(graph), true);
    OK(hipHostUnregister(host));
    OK(hipFree(block));
}

SCENARIO(changed_node)
{
    void *old = new_block(), *block = new_block();
    hipGraph_t graph = new_graph();
    hipGraphNode_t node = add_fill(graph, old);
    OK(hipGraphMemsetNodeSetParams(
        node, &(hipMemsetParams){.dst = block, .elementSize = 1, .width = 4, .height = 1}));
    OK(hipFree(old));
    launch_and_destroy(instantiate(graph), true);
    OK(hipFree(block));
}

SCENARIO(updated_exec)
{
    void *old = new_block(), *block = new_block();
    hipGraph_t first = new_graph(), second = new_graph();
    add_fill(first, old);
    add_fill(second, block);
    hipGraphExec_t exec = NULL;
    hipGraphNode_t at_fault = NULL;
    hipGraphExecUpdateResult outcome;
    OK(hipGraphInstantiate(&exec, first, NULL, NULL, 0));
    OK(hipGraphExecUpdate(exec, second, &at_fault, &outcome));
    OK(hipFree(old));
    launch_around_free(exec, block);
    OK(hipGraphDestroy(first));
    OK(hipGraphDestroy(second));
}

/* A wait in its place would break the capture. */
SCENARIO(free_beside_a_capture)
{
    void *block = new_block(), *other = new_block();
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    hipGraph_t graph = NULL;
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    OK(fill(other, stream));
    OK(hipFree(block));
    EXPECT(!is_allocated(block));
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphDestroy(graph));
    OK(hipStreamDestroy(stream));
    OK(hipFree(other));
}
