/* One call on its way through the checker, as far as both runtimes have it in common. */
#ifndef CHECK_VISIT_H
#define CHECK_VISIT_H

#include "objects.h"
#include "stacks.h"

typedef struct {
    call_origin origin;
    site_id site;
    bool from_driver;
    bool is_recorded;    /* into a graph or a command buffer, to run later */
    object_kind stale;   /* of the last object that it was found to use after its release */
    object *device;      /* a HIP call's: its stream's, or the current one */
    object_list reached; /* what the command uses, if that will matter later */
    history past;        /* what the command follows, or what the call waits for */
} visit;

/* For the function that the program calls. */
#define ORIGIN(name) ((call_origin){name, __builtin_return_address(0), __builtin_frame_address(0)})

site_id visit_site(visit *current);
void visit_report(visit *current, const object *item, problem found, site_id earlier);

/* Reports the object if it is gone. Takes NULL. */
void visit_use(visit *current, const object *item);
/* The same for what a command uses, and for all that is under it. */
void visit_reach(visit *current, object *item);

/* Adds what was reached to a graph or a command buffer. */
void visit_record(const visit *current, object *recording);
/* Reaches all that was recorded. */
void visit_replay(visit *current, const object *recording);

void visit_clear(visit *current);

#endif
