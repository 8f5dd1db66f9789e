#include "opencl_device.h"

#include <CL/cl_ext.h>
#include <stdlib.h>

cl_device_id device;
cl_context context;
bool has_images, has_out_of_order, has_slow_launches;
bool is_amd, is_old_rusticl, is_simulated_gpu;
const bool has_spy = true;
const char *const wait_call = "clFinish", *const fence_call = "clEnqueueMarkerWithWaitList",
                  *const order_call = "clEnqueueBarrierWithWaitList", *const poll_call = "clGetEventInfo",
                  *const destroy_queue_call = "clReleaseCommandQueue";

const char kernel_source[] = "kernel void write_late(global volatile int *to, int value, int spins) {\n"
                             "    volatile int spun = 0;\n"
                             "    while (spun < spins) spun++;\n"
                             "    *to = value;\n"
                             "}\n";

static void *make_buffer(gpuscope_arena *arena, void *on, size_t size)
{
    return arena_cl_buffer(arena, on, CL_MEM_READ_WRITE, size, NULL);
}

static void *make_svm(gpuscope_arena *arena, void *on, size_t size)
{
    return arena_cl_svm(arena, on, 0, size);
}

static void *make_scratch(gpuscope_arena *arena, void *on, size_t size)
{
    return arena_cl_scratch(arena, on, size);
}

static void *make_svm_scratch(gpuscope_arena *arena, void *on, size_t size)
{
    return arena_cl_svm_scratch(arena, on, size);
}

static void *make_fine_scratch(gpuscope_arena *arena, void *on, size_t size)
{
    return arena_cl_fine_svm_scratch(arena, on, size);
}

memory_type memory_types[] = {
    {"buffer", PLAIN, make_buffer, "clReleaseMemObject", false, false},
    {"SVM", PLAIN | WAITS, make_svm, "clSVMFree", true, false},
    {"scratch buffer", SCRATCH | DEVICE_ONLY, make_scratch, "clReleaseMemObject", false, false},
    {"scratch SVM", SCRATCH | DEVICE_ONLY, make_svm_scratch, "clSVMFree", true, false},
    {"scratch fine SVM", SCRATCH | HOST_TOUCHES, make_fine_scratch, "clSVMFree", true, false},
    {0},
};

#ifndef SIMULATED
static void close_context(void)
{
    close_work();
    clReleaseContext(context);
}
#endif

const char *open_device(void)
{
#ifndef SIMULATED
    if (context)
        return NULL;
#endif
    gpuscope_arena *finder = arena_begin(NULL);
    device = arena_cl_device(finder);
    if (arena_end(finder) != GPUSCOPE_OK)
        return "there is no OpenCL device";
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_device_svm_capabilities svm = 0;
    cl_command_queue_properties properties = 0;
    cl_bool images = CL_FALSE;
    clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
    clGetDeviceInfo(device, CL_DEVICE_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    clGetDeviceInfo(device, CL_DEVICE_IMAGE_SUPPORT, sizeof images, &images, NULL);
    char board[256] = "";
    is_amd = clGetDeviceInfo(device, CL_DEVICE_BOARD_NAME_AMD, sizeof board - 1, board, NULL) == CL_SUCCESS;
    is_simulated_gpu = strstr(board, "Simulated");
    cl_platform_id platform = NULL;
    char platform_name[256] = "";
    clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name, NULL);
    char driver[256] = "";
    clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof driver - 1, driver, NULL);
    is_old_rusticl = strstr(platform_name, "rusticl") && strtol(driver, NULL, 10) < 25;
    has_images = images;
    has_out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    for (memory_type *type = memory_types; type->name; type++) {
        if (type->traits & SCRATCH && type->is_pointer && !strstr(platform_name, "AMD"))
            type->traits |= CARVED;
        type->is_missing =
            type->is_pointer && !(svm & (type->traits & HOST_TOUCHES ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                                                                     : CL_DEVICE_SVM_COARSE_GRAIN_BUFFER));
    }
#ifndef SIMULATED
    after_all = close_context;
    prepare_work();
#endif
    return NULL;
}

void *new_queue(gpuscope_arena *arena)
{
    return arena_cl_queue(arena, context, NULL, 0);
}

void *adopt_queue(gpuscope_arena *arena, void *raw)
{
    return arena_cl_adopt_queue(arena, raw);
}

void borrow(gpuscope_arena *arena, void *any_queue)
{
    arena_cl_borrow(arena, any_queue);
}

void *raw_queue(void)
{
    return clCreateCommandQueue(context, device, 0, NULL);
}

void destroy_raw_queue(void *raw)
{
    finish(raw);
    clReleaseCommandQueue(raw);
}

void *raw_memory(size_t size)
{
    return clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
}

void free_raw_memory(void *memory)
{
    clSVMFree(context, memory);
}

void *adopt_memory(gpuscope_arena *arena, void *memory, size_t size)
{
    return arena_cl_adopt_svm(arena, queue, memory, size);
}

void make_memory_at(const char *site, gpuscope_arena *arena, void *on)
{
    CHECK(gpuscope_cl_host(site, arena, on, KiB) && gpuscope_cl_scratch(site, arena, on, KiB));
    CHECK(SVM->is_missing || gpuscope_cl_svm(site, arena, on, 0, KiB));
}

void finish(void *on)
{
    clEnqueueMarkerWithWaitList(on, 0, NULL, NULL);
    clFinish(on);
}

bool try_and_fail(gpuscope_arena *arena)
{
    return arena_cl_try(arena, CL_INVALID_VALUE);
}

bool try_to_finish(gpuscope_arena *arena, void *on)
{
    return arena_cl_try(arena, clFinish(on));
}

void mark(void)
{
    spy_reset();
}

size_t waits_since_mark(void)
{
    return spy_count("clFinish") + spy_count("clWaitForEvents");
}

size_t calls_since_mark(void)
{
    return spy_count(NULL);
}

bool is_marker_after_flush(size_t position)
{
    return is_old_rusticl && position > 0 && strcmp(spy_at(position).name, fence_call) == 0 &&
           strcmp(spy_at(position - 1).name, "clFlush") == 0 &&
           spy_at(position - 1).subject == spy_at(position).subject;
}

size_t fences_since_mark(void)
{
    size_t fences = spy_count(fence_call);
    for (size_t i = 0; i < spy_length(); i++)
        fences -= is_marker_after_flush(i);
    return fences;
}

bool came_before(const char *first, const void *its_subject, const char *second, const void *subject)
{
    const long position = spy_find(first, its_subject, 0);
    return position >= 0 && position < spy_find(second, subject, 0);
}
