/* One record for each object that the program made, kept for a while after its release. */
#ifndef CHECK_OBJECTS_H
#define CHECK_OBJECTS_H

#include <sys/queue.h>

#include "history.h"

typedef struct object object;

/* Pins its items, of which some may be NULL. */
typedef struct {
    object **items;
    size_t count;
    size_t capacity;
} object_list;

typedef struct {
    const void *pointer;
    tally_id leak;
} mapping;

struct object {
    const void *handle;
    object_kind kind;
    size_t size;

    size_t references; /* the program's */
    size_t keepers;    /* objects and callbacks that keep it alive without one */
    size_t pins;       /* pointers to this record */
    object_list kept;
    object *context; /* reached through `kept` */

    site_id made;
    site_id released;
    tally_id leak;

    /* A queue's commands, what an event follows, or the commands that use an SVM block. */
    history commands;

    history barriers; /* of a queue */
    bool out_of_order;

    object_list arguments; /* of a kernel, by index */
    object_list indirect;  /* SVM that it reaches through pointers */

    mapping *mappings; /* of a memory object or an SVM block */
    size_t mapping_count;
    object *svm;         /* the block under a memory object; pinned */
    size_t buffers;      /* over an SVM block */
    site_id last_buffer; /* where the newest of them was made */
    bool release_can_wait;
    bool quarantined;

    bool listed;
    object *next_in_bucket;
    TAILQ_ENTRY(object) grave;
};

static inline bool object_is_gone(const object *item)
{
    return item->references == 0 && item->keepers == 0;
}

/* NULL for a handle that the layer did not see made, or no longer remembers. */
object *object_find(object_kind kind, const void *handle);
object *object_create(object_kind kind, const void *handle, size_t size, site_id site);
void object_retain(object *item, site_id site);
void object_release(object *item, site_id site);
/* The record stays the same one, since kernels' arguments may point to it. */
void object_undo_release(object *item);

/* Makes a known handle unknown. */
void object_forget(object *item);
/* The driver handed this handle out, so it is valid whatever the record says. */
void object_vouch(object_kind kind, const void *handle);
/* Objects of this kind can now appear unseen, at the address of one that is gone. */
void objects_distrust(object_kind kind);
bool objects_are_distrusted(object_kind kind);

void object_keep(object *keeper, object *kept);
void object_add_keeper(object *item);
void object_drop_keeper(object *item);

/* Both take NULL. */
object *object_pin(object *item);
void object_unpin(object *item);

void object_list_set(object_list *list, size_t position, object *item);
void object_list_clear(object_list *list);

void object_report(const object *item, problem found, site_id earlier, site_id at_fault);
void objects_disown(void);

#endif
