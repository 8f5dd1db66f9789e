/* The small library that is preloaded into every process. It brings no other library into the program's
 * sight, and opens the checker proper only when HIP or gpuscope is used. */
#ifndef CHECK_PRELOAD_H
#define CHECK_PRELOAD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "../export.h"

typedef void (*any_function)(void);

/* What it offers the checker. */

/* The function of that name that the program would get without the checker, or NULL. */
EXPORTED any_function gpuscope_preload_find_next(const char *name);

static inline any_function next_function(_Atomic(any_function) *known, const char *name)
{
    const any_function function = *known;
    return function ? function : (*known = gpuscope_preload_find_next(name));
}

typedef struct {
    const char *call_name;
    void *start;
    size_t size;
    bool is_mapping;
    const void *return_address;
    const char *frame;
} host_free;

/* The watcher sees each free from now on, and returns true to take it over. */
typedef bool free_watcher(const host_free *);
EXPORTED void gpuscope_preload_watch_frees(free_watcher *watcher);

/* What it expects of the checker: each HIP call under this name, and these. */

#define CHECKED_HIP(name) gpuscope_check_##name
void CHECKED_HIP(note_binary)(const void *handle, const void *wrapper);
void CHECKED_HIP(note_function)(const void *binary, const void *handle, const char *name);

#endif
