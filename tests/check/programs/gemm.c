/* Multiplies two matrices with CLBlast, and leaves its cache of programs to its destructor. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

enum {
    SIDE = 64,
    CELLS = SIDE * SIDE,
    MOST_PLATFORMS = 16,
};

static cl_device_id first_device(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    return device;
}

int main(void)
{
    static float cells[CELLS];
    for (int i = 0; i < CELLS; i++)
        cells[i] = 1;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem ones = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);
    cl_mem product = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);
    cl_event done = NULL;
    if (CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, SIDE, SIDE, SIDE, 1, ones,
                     0, SIDE, ones, 0, SIDE, 0, product, 0, SIDE, &queue, &done) == CLBlastSuccess) {
        clEnqueueReadBuffer(queue, product, CL_TRUE, 0, sizeof cells, cells, 1, &done, NULL);
        clReleaseEvent(done);
    }
    clReleaseMemObject(product);
    clReleaseMemObject(ones);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return cells[CELLS - 1] == SIDE ? 0 : 1;
}
