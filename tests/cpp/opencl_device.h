/* A queue on the best device, for one test. */
#ifndef CPP_OPENCL_DEVICE_H
#define CPP_OPENCL_DEVICE_H

#include "common.h"

struct test_device : test_root {
    cl_context context = arena_cl_context(root, nullptr);
    cl_command_queue queue = arena_cl_queue(root, context, nullptr, 0);

    cl_kernel kernel(const char *source) const
    {
        return arena_cl_kernel(root, arena_cl_program(root, context, source, nullptr), "run");
    }

    /* For a test that is skipped then. */
    bool has_failed_with(gpuscope_status lack) const
    {
        if (arena_status(root) != lack)
            return false;
        arena_clear_error(root);
        return claim_failures() > 0;
    }
};

#define DEVICE(name)                                                                                         \
    const test_device name;                                                                                  \
    SKIP_UNLESS(!name.has_failed_with(GPUSCOPE_NO_DEVICE), "no OpenCL device")

#endif
