/* A library that releases what it holds in its destructor. */
#include "subject/subject.h"

__attribute__((visibility("default"))) cl_mem kept_buffer;

__attribute__((destructor)) static void release_buffer(void)
{
    if (kept_buffer)
        clReleaseMemObject(kept_buffer);
}
