/* Finds functions, past the library's own dlsym. */
#ifndef CHECK_PRELOAD_LINKER_H
#define CHECK_PRELOAD_LINKER_H

#include <stdatomic.h>

#include "preload.h"

typedef void *symbol_finder(void *, const char *);
symbol_finder *linker_real_dlsym(void);

bool linker_share_a_module(any_function one, any_function other);
/* Whether the caller is ahead of this library, and no library between them has the name. */
bool linker_is_next_after(const void *caller, const char *name);
any_function linker_function(void *handle, const char *name);
/* A function of the checker proper. If that cannot be opened, it says so once and gives NULL. */
any_function linker_checker_function(const char *name);

#endif
