/* Small raw OpenCL programs for the checker to judge. `subject NAME` runs one as it should be written, and
 * `subject NAME broken` with its bug. A comment "line: TAG" marks a line that a report must name. */
#ifndef SUBJECT_H
#define SUBJECT_H

#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <stdbool.h>

enum {
    BYTES = 4096
};

extern bool broken;
extern cl_platform_id platform;
extern cl_device_id device;
/* Released after the scenario, unless it sets them to NULL. */
extern cl_context context;
extern cl_command_queue queue;

void add_scenario(const char *name, void (*run)(void));
#define SCENARIO(name)                                                                                       \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void add_##name(void)                                                \
    {                                                                                                        \
        add_scenario(#name, name);                                                                           \
    }                                                                                                        \
    static void name(void)

/* Aborts unless it holds: no exit status survives a finding, but a signal is reported. */
void expect(bool holds, const char *text, int line);
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == CL_SUCCESS)

/* Unless `present`, prints what is missing and exits with 77. */
void need(bool present, const char *what);

/* These skip the scenario on a device without the feature. */
void *new_svm(void);
cl_command_queue new_queue(cl_command_queue_properties properties);

cl_mem new_buffer(void);
cl_program new_program(void);
/* Its one argument is a global pointer. It alone keeps its program alive. */
cl_kernel new_kernel(void);

cl_int launch(cl_command_queue target, cl_kernel kernel);
void fill_svm(cl_command_queue target, void *svm, cl_event *event);
void wait_and_release(cl_event event);

#endif
