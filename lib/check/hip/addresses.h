/* What an address is to HIP. */
#ifndef CHECK_HIP_ADDRESSES_H
#define CHECK_HIP_ADDRESSES_H

#include "../engine/ranges.h"
#include "call.h"

/* Blocks, registrations and the globals of modules, also for a while after they are gone. */
extern range_set hip_addresses;

/* The object around an address, which may be gone. */
object *addresses_find(hip_place place);
/* The same for a kernel's argument, which may be a texture or a surface too. */
object *addresses_find_argument(const void *pointer);
/* Makes it the newest of the freed blocks that are remembered, and forgets the oldest. */
void addresses_note_free(object *block);
/* Forgets what is gone: a graph has got addresses that the runtime does not tell of. */
void addresses_forget_freed(void);

#endif
