#include "fill.h"

#include "../engine/scratch.h"
#include "../grow.h"
#include "driver.h"

static size_t ask_image(cl_mem image, cl_image_info what)
{
    size_t answer = 0;
    driver.clGetImageInfo(image, what, sizeof answer, &answer, NULL);
    return answer;
}

/* Not clEnqueueFillImage, which turns NaN into 0 for a normalised format. */
static cl_int fill_image(cl_command_queue queue, cl_mem image, cl_event *done)
{
    size_t region[3] = {ask_image(image, CL_IMAGE_WIDTH), 1, 1};
    const size_t others[] = {ask_image(image, CL_IMAGE_HEIGHT), ask_image(image, CL_IMAGE_DEPTH),
                             ask_image(image, CL_IMAGE_ARRAY_SIZE)};
    for (size_t i = 0, dimensions = 1; i < sizeof others / sizeof *others && dimensions < 3; i++)
        if (others[i] > 0)
            region[dimensions++] = others[i];
    const size_t size = ask_image(image, CL_IMAGE_ELEMENT_SIZE) * region[0] * region[1] * region[2];
    void *pixels = memset(must_have(malloc(size + 1)), SCRATCH_PATTERN, size);
    const cl_int status = driver.clEnqueueWriteImage(queue, image, CL_TRUE, (const size_t[3]){0}, region, 0,
                                                     0, pixels, 0, NULL, done);
    free(pixels);
    return status;
}

static cl_int fill(cl_command_queue queue, const gpuscope_scratch_facts *scratch, object_kind kind,
                   cl_event *done)
{
    const cl_uchar pattern = SCRATCH_PATTERN;
    if (kind == KIND_SVM)
        return driver.clEnqueueSVMMemFill(queue, scratch->block, &pattern, 1, scratch->size, 0, NULL, done);
    cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
    driver.clGetMemObjectInfo(scratch->block, CL_MEM_TYPE, sizeof type, &type, NULL);
    return type == CL_MEM_OBJECT_BUFFER ? driver.clEnqueueFillBuffer(queue, scratch->block, &pattern, 1, 0,
                                                                     scratch->size, 0, NULL, done)
                                        : fill_image(queue, scratch->block, done);
}

/* On a queue of its own: the program's may be behind a user event, and its other queues do not follow it. */
void opencl_fill(const gpuscope_scratch_facts *scratch, object_kind kind)
{
    cl_context context = NULL;
    cl_device_id device = NULL;
    driver.clGetCommandQueueInfo(scratch->home, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    driver.clGetCommandQueueInfo(scratch->home, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    cl_command_queue queue = driver.clCreateCommandQueue(context, device, 0, NULL);
    if (!queue)
        return;
    cl_event done = NULL;
    if (fill(queue, scratch, kind, &done) == CL_SUCCESS) {
        driver.clWaitForEvents(1, &done);
        driver.clReleaseEvent(done);
    }
    driver.clReleaseCommandQueue(queue);
}
