/* How resources come to a scope, and leave it while it lives. Most of these are as in gpuscope_core. */
#ifndef GPUSCOPE_ACQUIRE_H
#define GPUSCOPE_ACQUIRE_H

#include "base/observer.h"
#include "end.h"
#include "lot.h"

/* Notes what a record that the scope has got means for its queues. The scope is not locked. */
static inline void note_reliance(gpuscope_scope *scope, const gpuscope_kind *kind, unsigned flags)
{
    if (kind->needs & (NEED_AROUND | NEED_JOIN) || flags & (RECORD_POOLED | RECORD_CONFINED))
        mark(scope, MARK_RELIES);
}

/* own.c */

void *gpuscope_own_resource(const gpuscope_call *call, const gpuscope_resource *resource);
/* For bytes that have been charged. */
void *gpuscope_own_paid(const gpuscope_call *call, const gpuscope_resource *resource);
void *gpuscope_own_shared(const gpuscope_call *call, const gpuscope_resource *reference);
bool gpuscope_can_adopt(const gpuscope_call *call, const gpuscope_resource *resource);
void gpuscope_release_at_once(const gpuscope_call *call, const gpuscope_resource *resource);
void **gpuscope_spare_slot(const gpuscope_call *call, const gpuscope_kind *kind);
/* Finds the scope's newest setting again, after one has come or gone. */
void gpuscope_update_setting(gpuscope_scope *scope);
int gpuscope_setting(const gpuscope_arena *arena);

/* custom.c */

void *gpuscope_own_custom(const gpuscope_call *call, const gpuscope_custom *custom, gpuscope_record *domain);
bool gpuscope_run_destroy(const gpuscope_call *call, const gpuscope_object *object);
void gpuscope_close_custom_kinds(bool forked);

/* open.c */

gpuscope_record *gpuscope_open_domain(const gpuscope_call *call, const gpuscope_opening *opening,
                                      gpuscope_domain_facts facts);
gpuscope_record *gpuscope_open_queue(const gpuscope_call *call, const gpuscope_opening *opening,
                                     gpuscope_queue_facts facts, gpuscope_record *domain);
gpuscope_record *gpuscope_open_foreign(const gpuscope_call *call, const gpuscope_kind *kind, void *handle,
                                       gpuscope_record *needs);
void *gpuscope_borrow(const gpuscope_call *call, const gpuscope_backend *backend, gpuscope_queue_key key);
void *gpuscope_borrow_for_root(const gpuscope_call *call, const gpuscope_backend *backend,
                               gpuscope_queue_key key);
void gpuscope_each_queue(const gpuscope_call *call, gpuscope_record *domain, gpuscope_queue_visitor *visitor,
                         void *data);

/* allocate.c */

/* Charges, if need be after completing pending ends, or fails the call. */
bool gpuscope_afford(const gpuscope_call *call, gpuscope_scope *scope, size_t bytes);
/* Checks the size against the limit, which it returns. 0 means that there is nothing to make. */
size_t gpuscope_admit(const gpuscope_call *call, gpuscope_known_domain *domain, void *queue,
                      const gpuscope_request *request);
/* Creates `*size` bytes, giving up cached and pending memory and then all but request->size if it must. */
void *gpuscope_create(const gpuscope_call *call, gpuscope_known_domain *domain,
                      const gpuscope_request *request, size_t *size);
void *gpuscope_allocate(const gpuscope_call *call, gpuscope_record *needs, void *queue,
                        const gpuscope_request *request);
/* Frees all that is idle or pending on a device, or with NULL on any. */
void gpuscope_trim_pools(const gpuscope_call *call, gpuscope_scope *scope, const gpuscope_device *device);

/* scratch.c */

/* It changes only while there is no root. */
extern bool gpuscope_is_pooling;

void *gpuscope_warm_scratch(const gpuscope_call *call, gpuscope_queue_key key,
                            const gpuscope_request *request);
void *gpuscope_scratch(const gpuscope_call *call, gpuscope_queue_key key, const gpuscope_request *request);
void gpuscope_prepare_capture(const gpuscope_call *call, gpuscope_record *queue);

/* checker.c */

/* NULL outside gpuscope-check. */
const gpuscope_checker *gpuscope_find_checker(void);
void gpuscope_tell_checker(gpuscope_scope *scope, const gpuscope_known_queue *home, void *block, size_t size);

/* next.c */

void *gpuscope_next_block(const char *site, gpuscope_arena *arena, void *queue, size_t size,
                          const gpuscope_shortcut *shortcut);
void *gpuscope_next_object(const char *site, gpuscope_arena *arena, void *queue, size_t size,
                           const gpuscope_kind *kind, const gpuscope_shape *shape);

/* transfer.c */

gpuscope_status gpuscope_not_owned(const gpuscope_call *call, const void *handle);
gpuscope_status gpuscope_release_match(const gpuscope_call *call, gpuscope_query query);

/* tie.c */

gpuscope_status gpuscope_tie(const gpuscope_call *call, gpuscope_record *graph);
/* What graphs have taken over from the arena is no part of its later ties. The records are locked. */
void gpuscope_forget_ties(const gpuscope_arena *arena);

#endif
