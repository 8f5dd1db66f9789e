/* What the OpenCL scenarios share. */
#ifndef SUBJECT_H
#define SUBJECT_H

#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "scenario.h"

extern cl_platform_id platform;
extern cl_device_id device;
/* Released after the scenario, unless it sets them to NULL. */
extern cl_context context;
extern cl_command_queue queue;

/* These skip the scenario on a device without the feature. */
void *new_svm(void);
cl_command_queue new_queue(cl_command_queue_properties properties);

cl_mem new_buffer(void);
cl_program new_program(void);
/* Its one argument is a global pointer. It alone keeps its program alive. */
cl_kernel new_kernel(void);

/* The address of an extension function, or the scenario is skipped. */
void fetch(const char *name, void *function);
void *new_command_buffer(void);
/* For those calls that take nothing else. */
cl_int call_on_command_buffer(const char *name, void *commands);
void record_launch(void *commands, cl_kernel kernel);
cl_int replay(void *commands);

cl_int launch(cl_command_queue target, cl_kernel kernel);
void fill_svm(cl_command_queue target, void *svm, cl_event *event);
void finish_unless_broken(void);
void wait_and_release(cl_event event);

#endif
