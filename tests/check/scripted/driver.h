/* A loader and a driver in one, for what no real driver does on request. The driver runs nothing: it hands
 * out addresses, and fails or calls back as the scenario says. The layer is the one in OPENCL_LAYERS. */
#ifndef SCRIPTED_DRIVER_H
#define SCRIPTED_DRIVER_H

#include "../../../lib/check/opencl/call.h"
#include "../subject/subject.h"
#include "each.h"

#include <CL/cl_icd.h>

#define WITH_PROPERTIES(parameter) parameter,

typedef struct {
    size_t count;
    uint64_t values[MOST_ARGUMENTS];
} argument_list;

/* What the driver does with one function. All others succeed. */
typedef struct {
    const char *name;
    cl_int error; /* for the first `failures` calls */
    int failures;
    void *result;       /* in place of a new address */
    const void *answer; /* to a query, of the size asked for */
    void (*meanwhile)(void);

    /* What it saw. */
    int calls;
    argument_list arguments;
    event_callback on_event;
    mem_callback on_mem;
    context_callback on_context;
    program_callback on_program;
    void *data;
} script;

extern script cue;
extern cl_command_queue_properties queue_properties;
extern cl_version command_buffer_version;

extern void *layer_library;
extern const cl_icd_dispatch *layer;
extern cl_icd_dispatch played; /* what the layer calls */

void fail_once(const char *name, cl_int error);
/* An address that no object has had, with room for an SVM block behind it. */
void *new_address(void);
void add_argument(argument_list *list, const void *argument, size_t size);

#endif
