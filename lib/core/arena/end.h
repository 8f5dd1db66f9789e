/* How scopes end: now, later, or after a graph. */
#ifndef GPUSCOPE_END_H
#define GPUSCOPE_END_H

#include "retire.h"

/* pending.c */

/* Leaves a claimed scope with its parent. */
void gpuscope_leave_pending(gpuscope_scope *scope, bool as_oldest);
/* For one that is about to go. Returns its parent, if that counts it. It must do so until the child has left
 * the tree, or it could end while another thread completes the child. */
gpuscope_scope *gpuscope_forget_pending_scope(gpuscope_scope *scope);
void gpuscope_count_child_out(gpuscope_scope *parent);
/* These claim the oldest child, the first if the children weigh at least that much. */
gpuscope_scope *gpuscope_claim_pending(gpuscope_scope *parent, size_t least_weight);
gpuscope_scope *gpuscope_claim_kept(gpuscope_scope *parent);

typedef struct {
    size_t weight, pending_count;
    bool has_kept;
} gpuscope_children;

gpuscope_children gpuscope_ended_children(gpuscope_scope *parent);

/* The pending scopes of any parent that hold memory: under a budget, or else on a device. */
typedef struct {
    const gpuscope_scope *root; /* only its scopes may have clean-ups */
    const gpuscope_meter *meter;
    const gpuscope_device *device;
    size_t left;     /* to look at; SIZE_MAX at first */
    bool met_others; /* another thread is completing one */
} gpuscope_search;

gpuscope_scope *gpuscope_claim_holder(gpuscope_search *search);
size_t gpuscope_pending_bytes_on(const gpuscope_device *device);
void gpuscope_forget_pending_scopes(void);

/* end.c */

typedef enum {
    END_DONE,
    END_LEFT,   /* it is pending or kept, or still is */
    END_REFUSED /* the caller is a clean-up of a descendant */
} gpuscope_result;

/* Ends the children of a scope that is claimed, or that goes on living. */
gpuscope_result gpuscope_end_children(gpuscope_retirement *retirement, gpuscope_scope *top);
/* Ends a claimed scope, all but leaving it with its parent or disposing of it. */
gpuscope_result gpuscope_end_tree(gpuscope_retirement *retirement, gpuscope_scope *top);
void gpuscope_leave_or_dispose(gpuscope_scope *scope, gpuscope_result result, bool as_oldest);
/* Fails the user events and abandons the captures of the records, and of the live scopes under `top` if that
 * is not NULL. */
void gpuscope_unblock(gpuscope_retirement *retirement, gpuscope_list *records, gpuscope_scope *top);
void gpuscope_unblock_one(gpuscope_retirement *retirement, const gpuscope_call *call,
                          gpuscope_record *record);
/* Releases what does not wait for the rest of the records at hand: settings, and with `is_kept` prompt
 * clean-ups. */
void gpuscope_leave_behind(gpuscope_retirement *retirement, bool is_kept);
/* Whether a wait for the scope's queues or records, or for those of its descendants, might hang on a user
 * event. */
bool gpuscope_is_behind_gate(gpuscope_retirement *retirement, bool with_descendants);
void gpuscope_empty_spare_slot(const gpuscope_call *call, gpuscope_scope *scope);

/* collect.c */

void gpuscope_count_root(void);
void gpuscope_forget_roots(void);
int gpuscope_end_with_code(const gpuscope_call *call);
/* Completes the scopes that the search finds, and returns whether there were any. */
bool gpuscope_complete_holders(const gpuscope_call *call, gpuscope_search search);

#endif
