/* Code objects: host shared objects, loaded once per device and shared by all modules with their bytes. */
#ifndef SIM_HIP_CODE_H
#define SIM_HIP_CODE_H

#include "../kernel/table.h"
#include "front.h"

#pragma GCC visibility push(hidden)

typedef struct code code;

/* The size of the code object that starts here, or 0 if it is none. `limit` bytes may be read. */
size_t code_size(const void *image, size_t limit);
/* NULL if the image does not load. The first user finds the globals at their initial values. */
code *code_acquire(const void *image, size_t size, int device);
/* The last user takes the globals along, which must be idle by then. */
void code_release(code *);
const sim_kernel *code_kernel(const code *, const char *name);
object *code_global(code *, const char *name);

#pragma GCC visibility pop

#endif
