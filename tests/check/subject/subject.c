#include "subject.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SCENARIOS = 128,
    MOST_PLATFORMS = 16,
    EXIT_SKIPPED = 77,
};

bool broken;
cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

static struct {
    const char *name;
    void (*run)(void);
} scenarios[MOST_SCENARIOS];
static size_t scenario_count;

void add_scenario(const char *name, void (*run)(void))
{
    EXPECT(scenario_count < MOST_SCENARIOS);
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = run;
}

void expect(bool holds, const char *text, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "subject: line %d: expected %s\n", line, text);
    abort();
}

void need(bool present, const char *what)
{
    if (present)
        return;
    (void)fprintf(stderr, "skip: no %s\n", what);
    exit(EXIT_SKIPPED);
}

void *new_svm(void)
{
    cl_device_svm_capabilities svm = 0;
    clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
    need(svm != 0, "SVM");
    void *block = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0); /* line: new_svm */
    EXPECT(block != NULL);
    return block;
}

cl_command_queue new_queue(cl_command_queue_properties properties)
{
    cl_command_queue made = clCreateCommandQueue(context, device, properties, NULL);
    need(made != NULL, "such queue");
    return made;
}

cl_mem new_buffer(void)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL); /* line: new_buffer */
    EXPECT(buffer != NULL);
    return buffer;
}

cl_program new_program(void)
{
    const char *source =
        "kernel void touch(global int *data) { if (data) data[get_global_id(0) * 1024] = 1; }"
        "kernel void count(ulong number) {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL); /* line: new_program */
    EXPECT(program != NULL);
    return program;
}

cl_kernel new_kernel(void)
{
    cl_program program = new_program();
    OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "touch", NULL);
    OK(clReleaseProgram(program));
    return kernel;
}

cl_int launch(cl_command_queue target, cl_kernel kernel)
{
    const size_t one = 1;
    return clEnqueueNDRangeKernel(target, kernel, 1, NULL, &one, NULL, 0, NULL, NULL); /* line: launch */
}

void fill_svm(cl_command_queue target, void *svm, cl_event *event)
{
    const cl_int zero = 0;
    OK(clEnqueueSVMMemFill(target, svm, &zero, sizeof zero, sizeof zero, 0, NULL, event)); /* line: fill */
}

void wait_and_release(cl_event event)
{
    OK(clWaitForEvents(1, &event));
    OK(clReleaseEvent(event));
}

static void open_device(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS && !platform; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS)
            platform = platforms[i];
    need(platform != NULL, "OpenCL device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = new_queue(0);
}

int main(int count, char **arguments)
{
    broken = count > 2 && strcmp(arguments[2], "broken") == 0;
    for (size_t i = 0; count > 1 && i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, arguments[1]) != 0)
            continue;
        open_device();
        scenarios[i].run();
        if (queue) {
            OK(clFinish(queue));
            OK(clReleaseCommandQueue(queue));
        }
        if (context)
            OK(clReleaseContext(context));
        return EXIT_SUCCESS;
    }
    (void)fputs("usage: subject SCENARIO [broken]\n", stderr);
    return EXIT_FAILURE;
}
