/* The kernels that a launch can name: those of modules, and those that the compiler registered. A forked
 * child keeps them, since the compiler registers them before main. */
#ifndef CHECK_HIP_FUNCTIONS_H
#define CHECK_HIP_FUNCTIONS_H

#include "../engine/objects.h"
#include "metadata.h"

void functions_add_binary(const void *handle, const void *image);
/* `name` and the image last as long as the function can be launched. */
void functions_add_compiled(const void *handle, const void *binary, const char *name);
/* With no module, nothing is known of it. */
void functions_add_loaded(const void *handle, object *module, const char *name);

typedef struct {
    object *module;
    const signature *signature;
} function_facts;

/* Either may be NULL. */
function_facts functions_find(const void *handle);

#endif
