/* What a forked child does with its parent's arenas. A program links inherited.c, and inherited_opencl.c or
 * inherited_hip.c. */
#ifndef INHERITED_H
#define INHERITED_H

#include <gpuscope/core.h>

typedef struct {
    gpuscope_arena *root, *child;
    void *queue;
    void *block; /* owned by `child` */
} estate;

/* Begins a root with a bit of everything in it, and guarded clean-ups. Ends with GPUSCOPE_USER_ERROR. */
estate build_estate(void);

/* For the child: makes every public call on the estate, its end included, and requires a refusal of each. */
void try_every_call(const estate *inherited);
void try_every_runtime_call(gpuscope_arena *arena, void *queue, void *block);

#endif
