/* The library's first OpenCL call is the release of an event that the program put in a slot. */
#include <gpuscope.h>

int main(void)
{
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_uint references = 0;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_event event = clCreateUserEvent(context, NULL);
    clSetUserEventStatus(event, CL_COMPLETE);
    clRetainEvent(event);

    gpuscope_arena *arena = arena_begin(NULL);
    *arena_cl_event(arena) = event;
    const gpuscope_status status = arena_end(arena);

    clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL);
    clReleaseEvent(event);
    clReleaseContext(context);
    return status == GPUSCOPE_OK && references == 1 ? 0 : 1;
}
