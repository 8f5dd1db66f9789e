/* The small library that is preloaded into every process. It brings no other library into the program's
 * sight, and opens the checker proper only when HIP or gpuscope is used. */
#ifndef CHECK_PRELOAD_H
#define CHECK_PRELOAD_H

#include <stdbool.h>
#include <stddef.h>

#include "../export.h"
#include "../hip/call.h"

/* What it offers the checker. */

/* The HIP function of that name that the program would get without the checker, or NULL. */
EXPORTED any_function gpuscope_preload_find_next(const char *name);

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

/* What it expects of the checker. */

typedef enum {
#define HIP_CALL(function, ...) NUMBER_OF_##function,
#include "../hip/calls.h"
#undef HIP_CALL
    HIP_CALL_COUNT
} hip_call_number;

/* Puts its wrappers in the place of the runtime's functions, of which some may be NULL. */
EXPORTED void gpuscope_check_attach_hip(any_function functions[HIP_CALL_COUNT]);
EXPORTED void gpuscope_check_note_binary(const void *handle, const void *wrapper);
EXPORTED void gpuscope_check_note_function(const void *binary, const void *handle, const char *name);

#endif
