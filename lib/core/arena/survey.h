/* All that the reports may ask of the arenas. */
#ifndef GPUSCOPE_SURVEY_H
#define GPUSCOPE_SURVEY_H

#include "backend.h"

/* For GPUSCOPE_CALL: the core's own calls belong to no runtime. */
#define BACKEND NULL

typedef struct {
    size_t depth; /* 0 for the first */
    const char *name, *site;
    const char *state; /* "live", "failed", "ending" or "pending" */
} gpuscope_arena_facts;

typedef struct {
    const char *kind, *site, *label;
    size_t bytes;
} gpuscope_resource_facts;

/* These are called with a lock held, so they may only copy. A site, which may be NULL, and a kind last until
 * the last root ends, and a name or label only during the call. */
typedef struct {
    void (*arena)(void *data, const gpuscope_arena_facts *);
    void (*resource)(void *data, const gpuscope_resource_facts *);
    void *data;
} gpuscope_surveyor;

/* Tells of the call's arena and its descendants, parents first, each followed by its resources, oldest first.
 * The arena must be usable. */
void gpuscope_survey(const gpuscope_call *call, const gpuscope_surveyor *surveyor);

/* As in gpuscope_core. */
bool gpuscope_usable(const gpuscope_call *call);
bool gpuscope_given(const gpuscope_call *call, const void *argument, const char *what);
void *gpuscope_calloc(const gpuscope_call *call, size_t size);
gpuscope_status gpuscope_raise(const gpuscope_call *call, gpuscope_status status, int native,
                               const char *format, ...) GPUSCOPE_PRINTF_(4, 5);
gpuscope_status gpuscope_out_of_memory(const gpuscope_call *call);
/* What a call returns when its arena is not usable. */
gpuscope_status gpuscope_refusal(const gpuscope_arena *arena);

#endif
