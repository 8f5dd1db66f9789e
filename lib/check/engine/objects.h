/* One record for each object that the program made, kept for a while after its release. */
#ifndef CHECK_OBJECTS_H
#define CHECK_OBJECTS_H

#include <sys/queue.h>

#include "../../check_hook.h"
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

typedef struct {
    gpuscope_scratch_facts facts;
    bool is_released; /* by the library, which can then no longer be asked */
    site_id released;
} scratch_state;

struct object {
    const void *handle;
    object_kind kind;
    size_t size;

    size_t references; /* the program's */
    size_t keepers;    /* objects and callbacks that keep it alive without one */
    size_t pins;       /* pointers to this record */
    object_list kept;
    object *context; /* reached through `kept`, or a HIP device */

    site_id made;
    site_id released;
    tally_id leak;

    /* A queue's commands, what an event follows, or the commands that use memory or a module. */
    history commands;
    /* What every later command must follow: a queue's barriers, or a stream-ordered allocation. */
    history barriers;
    bool out_of_order;

    object_list arguments;       /* of a kernel, by index; or all that a graph or command buffer uses */
    object_list indirect;        /* SVM that a kernel reaches through pointers */
    const object *last_recorder; /* that has it among its `arguments` */

    mapping *mappings; /* of a memory object or an SVM block */
    size_t mapping_count;
    object *under;         /* the memory that it is a view of; pinned */
    size_t views;          /* over it */
    site_id last_view;     /* where the newest of them was made */
    bool is_registered;    /* the newest is a HIP registration */
    bool needs_wait;       /* before its free; a device block has it only if it is stream-ordered */
    bool can_be_held_back; /* a buffer whose release nothing can see */
    bool has_escaped;      /* see escapes.h */
    bool quarantined;
    scratch_state *scratch;

    void *details; /* what one runtime alone keeps, until the object is gone */
    void (*drop_details)(void *);

    bool is_forgotten; /* while the program held it, so it may live on unseen */
    bool listed;
    object *next_in_bucket;
    TAILQ_ENTRY(object) grave;
};

static inline size_t hash_of_address(const void *address)
{
    return (uint64_t)(uintptr_t)address * 0x9e3779b97f4a7c15U >> 32;
}

/* For the driver, which takes no handle as const. */
static inline void *handle_of(const object *item)
{
    return (void *)(uintptr_t)item->handle;
}

static inline bool object_is_gone(const object *item)
{
    return item->references == 0 && item->keepers == 0;
}

/* Whether its free needs a wait for a command on this HIP device, or with NULL on an OpenCL queue. hipFree
 * waits for the memory's own device alone, and from ROCm 5.3 so does hipHostFree. */
static inline bool object_needs_wait(const object *item, const object *device)
{
    return item->needs_wait || (is_hip_block(item->kind) && item->context != device);
}

/* NULL for a handle that the checker did not see made, or no longer remembers. */
object *object_find(object_kind kind, const void *handle);
object *object_find_alive(object_kind kind, const void *handle);
object *object_create(object_kind kind, const void *handle, size_t size, site_id site);
/* One that the program does not hold, and so cannot leak. It has one keeper. */
object *object_create_implicit(object_kind kind, const void *handle);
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

/* Releases all that the program holds on a HIP device. */
void objects_release_all_in(const object *context, site_id site);

/* Its `details`, which start as `size` bytes of zeros. `drop` gives them back to the spares. */
void *object_details(object *item, size_t size, void (*drop)(void *));

/* Takes NULL for `under`. */
void object_set_under(object *view, object *under);
void object_keep(object *keeper, object *kept);
void object_add_keeper(object *item);
void object_drop_keeper(object *item);

/* Both take NULL. */
object *object_pin(object *item);
void object_unpin(object *item);

void object_list_set(object_list *list, size_t position, object *item);
void object_list_add(object_list *list, object *item);
void object_list_clear(object_list *list);

/* For the `arguments` of a graph or a command buffer. */
void recording_add(object *recording, object *item);
void recording_add_all(object *recording, const object *source);
void recording_clear(object *recording);

#endif
