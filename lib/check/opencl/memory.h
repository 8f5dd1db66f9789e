/* What an address is, and the memory that is held back from the driver. */
#ifndef CHECK_OPENCL_MEMORY_H
#define CHECK_OPENCL_MEMORY_H

#include "../engine/quarantine.h"

/* SVM and USM blocks whose address nothing else can have: live ones, and those in quarantine. */
extern range_set shared_blocks;
/* Memory objects, by the addresses that they are mapped at. */
extern range_set mapped_objects;
/* Launches and replays that were enqueued while there was a block. */
extern history launches_beside_blocks;
extern quarantine opencl_quarantine;

/* The block around an address, or else the host memory at it. NULL if it is the driver's own. */
object *memory_at(const void *pointer);

/* Whether an object that is freed in good time goes into quarantine. */
bool memory_has_room(const object *item, const object *context);
/* Takes over the program's last reference to a buffer, or its free of a block. */
void memory_hold_back(object *item, const object *context);

#endif
