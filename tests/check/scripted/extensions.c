/* Extensions that no driver at hand has, or not in every version. */
#include "driver.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

static void *new_usm(void)
{
    void *(CL_API_CALL * allocate)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    fetch("clDeviceMemAllocINTEL", &allocate);
    return allocate(context, device, NULL, BYTES, 0, NULL);
}

static cl_int free_usm(const char *name, void *usm)
{
    cl_int(CL_API_CALL * function)(cl_context, void *);
    fetch(name, &function);
    return function(context, usm);
}

static void launch_on_usm(void *usm)
{
    cl_int(CL_API_CALL * set)(cl_kernel, cl_uint, const void *);
    fetch("clSetKernelArgMemPointerINTEL", &set);
    cl_kernel kernel = new_kernel();
    OK(set(kernel, 0, usm));
    OK(launch(queue, kernel));
    OK(clReleaseKernel(kernel));
}

SCENARIO(usm_leak)
{
    void *usm = new_usm();
    if (!broken)
        OK(free_usm("clMemFreeINTEL", usm));
}

SCENARIO(usm_freed_under_a_launch)
{
    void *usm = new_usm();
    launch_on_usm(usm);
    OK(free_usm(broken ? "clMemFreeINTEL" : "clMemBlockingFreeINTEL", usm));
}

SCENARIO(usm_goes_back_by_its_own_call)
{
    cue = (script){.name = "clMemFreeINTEL"};
    OK(free_usm("clMemFreeINTEL", new_usm()));
    EXPECT(cue.calls == 0);
    cl_uint references;
    OK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof references, &references, NULL));
    EXPECT(cue.calls == 1);
}

static void expect_real_free(void *svm)
{
    cue = (script){.name = "clSVMFree"};
    clSVMFree(context, svm);
    EXPECT(cue.calls == 1);
}

/* A kernel might reach each of them through a pointer that it has not declared. */
SCENARIO(frees_that_could_hide_a_crash)
{
    void *blocks[] = {new_svm(), new_svm(), new_svm(), new_svm()};
    cl_kernel kernel = new_kernel();
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(void *), &blocks[0], NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof(void *), &blocks[1], 0, NULL, NULL));
    OK(clSetKernelArg(kernel, 0, 2 * sizeof(void *), (void *[]){NULL, blocks[2]}));
    for (size_t i = 0; i < 3; i++)
        expect_real_free(blocks[i]);
    OK(launch(queue, kernel));
    expect_real_free(blocks[3]);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

/* Before 0.9.5 the call has no properties, so its buffer is the third argument. */
SCENARIO(early_command_buffers)
{
    cl_int(CL_API_CALL * fill)(void *, cl_command_queue, cl_mem, const void *, size_t, size_t, size_t,
                               cl_uint, const cl_uint *, cl_uint *, void *);
    command_buffer_version = CL_MAKE_VERSION(0, 9, 4);
    fetch("clCommandFillBufferKHR", &fill);
    void *commands = new_command_buffer();
    cl_mem buffer = new_buffer();
    if (broken)
        OK(clReleaseMemObject(buffer));
    EXPECT((fill(commands, NULL, buffer, "", 1, 0, 1, 0, NULL, NULL, NULL) == CL_SUCCESS) == !broken);
    /* The command buffer has retained this one. */
    if (!broken)
        OK(clReleaseMemObject(buffer));
    OK(replay(commands));
    OK(call_on_command_buffer("clReleaseCommandBufferKHR", commands));
}

SCENARIO(command_buffer_leak)
{
    void *commands = new_command_buffer();
    if (!broken)
        OK(call_on_command_buffer("clReleaseCommandBufferKHR", commands));
}

static void replay_after_the_free(void (*meanwhile)(void *commands))
{
    void *svm = new_svm();
    void *commands = new_command_buffer();
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArgSVMPointer(kernel, 0, svm));
    record_launch(commands, kernel);
    if (meanwhile)
        meanwhile(commands);
    clSVMFree(context, svm);
    OK(replay(commands));
    OK(clReleaseKernel(kernel));
    OK(call_on_command_buffer("clReleaseCommandBufferKHR", commands));
}

static void update(void *commands)
{
    cl_int(CL_API_CALL * function)(void *, cl_uint, const void *, const void *);
    fetch("clUpdateMutableCommandsKHR", &function);
    OK(function(commands, 0, NULL, NULL));
}

SCENARIO(updated_command_buffer)
{
    replay_after_the_free(update);
}

SCENARIO(command_buffer_of_no_version)
{
    command_buffer_version = 0;
    replay_after_the_free(NULL);
}

SCENARIO(kernel_that_may_use_any_pointer)
{
    cl_kernel kernel = new_kernel();
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, sizeof(cl_bool),
                           &(cl_bool){CL_TRUE}));
    clSVMFree(context, new_svm());
    OK(clReleaseKernel(kernel));
}

static void find_in_layer(const char *name, void *function)
{
    void *address = dlsym(layer_library, name);
    EXPECT(address != NULL);
    memcpy(function, &address, sizeof address);
}

/* As Khronos's loader does when a program closes it, and then opens it again. */
SCENARIO(loader_unloads_the_layer)
{
    cl_int(CL_API_CALL * start)(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **,
                                const cl_ulong *);
    cl_int(CL_API_CALL * stop)(void);
    find_in_layer("clInitLayerWithProperties", &start);
    find_in_layer("clDeinitLayer", &stop);
    cl_program program = new_program();
    if (!broken)
        OK(clReleaseProgram(program));
    OK(clReleaseMemObject(new_buffer()));

    cue = (script){.name = "clReleaseMemObject"};
    OK(stop());
    OK(dlclose(layer_library));
    cl_uint count = sizeof played / sizeof played.clFinish;
    layer = NULL;
    OK(start(count, &played, &count, &layer, NULL));
    OK(clReleaseContext(context));
    context = NULL;
    /* What it held back was the old driver's. */
    EXPECT(cue.calls == 0);
}

/* The checker reads the wait list under its lock. */
static void *stop_under_the_lock(void *unreadable)
{
    clWaitForEvents(1, unreadable);
    return NULL;
}

/* As Khronos's loader does at an exit. */
SCENARIO(loader_shuts_down_beside_a_stopped_call)
{
    cl_int(CL_API_CALL * stop)(void);
    find_in_layer("clDeinitLayer", &stop);
    void *unreadable = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(unreadable != MAP_FAILED);
    EXPECT(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_for_good}, NULL) == 0);
    pthread_t caller;
    EXPECT(pthread_create(&caller, NULL, stop_under_the_lock, unreadable) == 0);
    await_stop();
    OK(stop());
    exit(EXIT_SUCCESS);
}
