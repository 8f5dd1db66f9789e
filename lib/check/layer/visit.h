/* One call on its way through the layer. These take the lock themselves, but for the last two. */
#ifndef CHECK_VISIT_H
#define CHECK_VISIT_H

#include "../call.h"
#include "objects.h"
#include "stacks.h"

typedef struct callback callback_record;

typedef struct {
    const call *facts;
    call_origin origin;
    cl_int status; /* for a call that is not passed on */
    bool from_driver;
    bool became_marker;
    bool retried;
    bool uses_svm;
    bool done_unless_it_fails; /* spares the commonest calls a second turn at the lock */
    site_id site;
    cl_uint created;
    history past;  /* what the command follows, or what the call waits for */
    point command; /* its own place, if it uses SVM */
    callback_record *callback;
} visit;

/* True if the call goes on to the driver; visit_end must then follow. */
bool visit_begin(visit *current);
/* True if the call is to be made again, with another visit_end. `result` may be replaced. */
bool visit_end(visit *current, cl_int status, void **result);

site_id visit_site(visit *current);
/* Reports the object and refuses the call if the object is gone. Takes NULL. */
void visit_use(visit *current, object *item);

#endif
