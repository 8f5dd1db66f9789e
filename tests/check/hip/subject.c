#include "subject.h"

#include <dlfcn.h>
#include <stdlib.h>

void set_up(void)
{
    int count = 0;
    need(hipGetDeviceCount(&count) == hipSuccess && count > 0, "HIP device");
}

void tear_down(void)
{
}

/* The checker leaves dlvsym alone. */
void *find_directly(const char *name)
{
    Dl_info runtime;
    EXPECT(dladdr(__extension__(void *) hipGetDeviceCount, &runtime));
    return dlvsym(dlopen(runtime.dli_fname, RTLD_LAZY), name, "hip_4.2");
}

bool is_allocated(void *block)
{
    return DIRECT(hipMemGetAddressRange)(&(hipDeviceptr_t){NULL}, &(size_t){0}, block) == hipSuccess;
}

void *new_block(void)
{
    void *block = NULL;
    OK(hipMalloc(&block, BYTES)); /* line: new_block */
    return block;
}

hipStream_t new_stream(unsigned flags)
{
    hipStream_t stream = NULL;
    OK(hipStreamCreateWithFlags(&stream, flags));
    return stream;
}

hipEvent_t new_event(void)
{
    hipEvent_t event = NULL;
    OK(hipEventCreate(&event));
    return event;
}

void follow(hipStream_t later, hipStream_t earlier)
{
    hipEvent_t event = new_event();
    OK(hipEventRecord(event, earlier));
    OK(hipStreamWaitEvent(later, event, 0));
    OK(hipEventDestroy(event));
}

hipError_t fill(void *block, hipStream_t stream)
{
    return hipMemsetAsync(block, 0, sizeof(int), stream); /* line: fill */
}

hipModule_t new_module(void)
{
    hipModule_t module = NULL;
    OK(hipModuleLoad(&module, getenv("CODE_OBJECT"))); /* line: new_module */
    return module;
}

hipFunction_t copy_kernel_of(hipModule_t module)
{
    hipFunction_t kernel = NULL;
    OK(hipModuleGetFunction(&kernel, module, "copy"));
    return kernel;
}

hipError_t launch_copy(hipFunction_t kernel, void *from, void *to, hipStream_t stream)
{
    void *arguments[] = {&from, &to};
    return hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL); /* line: launch */
}
