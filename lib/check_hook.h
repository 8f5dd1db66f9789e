/* How the library tells gpuscope-check what is scratch. Neither needs the other: the library looks the symbol
 * up when its pools are off, and only the checker defines it. A change here needs a new symbol. */
#ifndef GPUSCOPE_CHECK_HOOK_H
#define GPUSCOPE_CHECK_HOOK_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    SCRATCH_COVERED,
    SCRATCH_UNCOVERED, /* the queue is neither its arena's own nor around it */
    SCRATCH_RETURNED   /* its scope has ended, and only its release is still to come */
} gpuscope_standing;

typedef struct gpuscope_scratch_facts gpuscope_scratch_facts;
struct gpuscope_scratch_facts {
    void *block;
    size_t size;
    void *home; /* the queue that it was asked for, as the program named it */
    /* Makes no driver call, and can be called until the block leaves. */
    gpuscope_standing (*standing_on)(const gpuscope_scratch_facts *, void *queue);

    /* The rest is the library's. */
    const void *backend;
    bool is_confined;
};

/* No lock is held in either. */
typedef struct {
    void (*scratch_taken)(const gpuscope_scratch_facts *);
    /* For any memory that the library forgets, just before the driver is told. What is detached is plain. */
    void (*memory_leaves)(const void *block, const char *call_name, bool is_detached);
} gpuscope_checker;

/* NULL if the checker cannot be loaded. */
typedef const gpuscope_checker *gpuscope_checker_source(void);
#define CHECKER_SOURCE gpuscope_checker_1

#endif
