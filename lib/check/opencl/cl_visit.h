/* One OpenCL call on its way through the layer. */
#ifndef CHECK_CL_VISIT_H
#define CHECK_CL_VISIT_H

#include "../engine/visit.h"
#include "call.h"

typedef struct callback callback_record;

typedef struct {
    visit common;
    const call *facts;
    cl_int status; /* for a call that is not passed on */
    bool became_marker;
    bool retried;
    bool done_unless_it_fails; /* spares the commonest calls a second turn at the lock */
    cl_uint created;
    callback_record *callback;
} cl_visit;

static inline site_id site_of(cl_visit *current)
{
    return visit_site(&current->common);
}

static inline object *find_subject(const call *facts)
{
    return object_find(facts->uses[0].kind, call_subject(facts));
}

#endif
