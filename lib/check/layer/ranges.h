/* Finds the SVM block around an address. It holds only blocks whose address nothing else can have: live ones,
 * and those in quarantine. */
#ifndef CHECK_RANGES_H
#define CHECK_RANGES_H

#include "objects.h"

object *ranges_find(const void *pointer);
void ranges_add(object *block);
void ranges_remove(object *block);
void ranges_disown(void);

#endif
