/* Scenarios for the driver that odd_driver.c plays. */
#include "subject.h"

#include <string.h>

typedef cl_mem(CL_API_CALL *buffer_maker)(cl_context, const cl_ulong *, cl_mem_flags, size_t, void *,
                                          cl_int *);

static cl_mem buffer_from_extension(const char *name)
{
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    EXPECT(address != NULL);
    buffer_maker make;
    memcpy(&make, &address, sizeof make);
    cl_mem buffer = make(context, NULL, CL_MEM_READ_WRITE, BYTES, NULL, NULL); /* line: extension */
    EXPECT(buffer != NULL);
    return buffer;
}

SCENARIO(known_extension)
{
    cl_mem buffer = buffer_from_extension("clCreateBufferWithPropertiesINTEL");
    if (!broken)
        OK(clReleaseMemObject(buffer));
}

SCENARIO(unknown_extension)
{
    cl_mem first = new_buffer();
    OK(clReleaseMemObject(first));
    cl_mem second = buffer_from_extension("clCreateFromNowhere");
    EXPECT(second == first);
    OK(clRetainMemObject(second));
    OK(clReleaseMemObject(second));
    OK(clReleaseMemObject(second));
}

SCENARIO(one_buffer_at_a_time)
{
    for (int i = 0; i < 3; i++)
        OK(clReleaseMemObject(new_buffer()));
}
