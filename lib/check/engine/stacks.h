/* Finds out where the program called from. */
#ifndef CHECK_STACKS_H
#define CHECK_STACKS_H

#include "../ledger.h"

typedef struct {
    const char *call_name;
    const void *return_address;
    const char *frame; /* of the layer's outermost function */
} call_origin;

site_id stacks_site(const call_origin *origin);

#endif
