/* Which arguments of a kernel are pointers. A launch does not say, but its code object does. Needs no lock.
 */
#ifndef CHECK_HIP_METADATA_H
#define CHECK_HIP_METADATA_H

#include <stdbool.h>
#include <stddef.h>

/* One that is a pointer, or large enough to hide one. */
typedef struct {
    size_t index, offset, size;
    bool is_pointer;
} kernel_argument;

typedef struct {
    char *name;
    kernel_argument *arguments;
    size_t count;
} signature;

typedef struct signatures signatures;

/* Both take a code object or a bundle that the runtime has accepted. They give NULL for one that is
 * compressed, or has no metadata. */
signatures *signatures_from_image(const void *image);
signatures *signatures_from_file(const char *path);

/* Both take NULL. */
const signature *signatures_find(const signatures *all, const char *name);
void signatures_free(signatures *all);

#endif
