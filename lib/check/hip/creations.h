/* Follows what a HIP call that succeeded has made or handed out. */
#ifndef CHECK_HIP_CREATIONS_H
#define CHECK_HIP_CREATIONS_H

#include "hip_visit.h"

void creations_note(hip_visit *current);

#endif
