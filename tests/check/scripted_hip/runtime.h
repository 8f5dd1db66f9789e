/* A HIP runtime for what no real one does on request, and for the calls that the one at hand lacks. It runs
 * nothing: it hands out addresses, and fails as the scenario says. */
#ifndef SCRIPTED_RUNTIME_H
#define SCRIPTED_RUNTIME_H

#include "../../../lib/check/hip/call.h"
#include "../scripted/each.h"
#include "../subject/scenario.h"

typedef struct {
    size_t size;
    unsigned char bytes[256];
} argument_bytes;

/* What the runtime does with one function. All others succeed. */
typedef struct {
    const char *name;
    int error; /* for the first `failures` calls */
    int failures;
    void *result; /* in place of a new address */
    bool exits;   /* as a signal handler may */

    /* What it saw. */
    int calls;
    argument_bytes arguments;
    hipHostFn_t callback;
    void *data;
} script;

extern script cue;
extern int runtime_version;
/* The block that hipMemGetAddressRange finds any address in, or NULL. */
extern void *known_block;

void add_argument(argument_bytes *list, const void *argument, size_t size);

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier): the table brings both
#define HIP_CALL(function, parameters, ...) hipError_t function parameters;
#include "../../../lib/check/hip/calls.h"
#undef HIP_CALL
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier)

#endif
