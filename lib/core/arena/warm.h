/* The short ways back for scratch that only its own queue can have used. Each does what gpuscope_retire
 * would, or returns false and leaves the rest to that. */
#ifndef GPUSCOPE_WARM_H
#define GPUSCOPE_WARM_H

#include "scope.h"

typedef enum {
    WARM_UNCLAIMED,
    WARM_CLAIMED, /* and something is left to do */
    WARM_EMPTIED  /* it is claimed, and only has to be removed */
} gpuscope_warm_end;

/* For a scope that is folded, or has nothing. */
gpuscope_warm_end gpuscope_end_warm(const gpuscope_call *call, gpuscope_scope *scope, bool may_block);
bool gpuscope_release_warm(const gpuscope_call *call, gpuscope_scope *scope, const void *handle);

#endif
