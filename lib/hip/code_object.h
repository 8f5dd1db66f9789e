/* Looks into a code object before AMD's runtime does. */
#ifndef GPUSCOPE_HIP_CODE_OBJECT_H
#define GPUSCOPE_HIP_CODE_OBJECT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *file; /* or else `image` */
    const char *image;
    uint64_t size;      /* UINT64_MAX if it is not known */
    const char *device; /* its target, such as gfx90a:sramecc+:xnack- */
    int runtime;        /* as from hipRuntimeGetVersion */

    /* What was found. */
    bool is_compressed;
    char targets[256]; /* printable, and "" if there are none */
} gpuscope_hip_code;

/* Returns why the runtime must not be given it, or NULL. */
const char *gpuscope_hip_inspect(gpuscope_hip_code *code);

#endif
