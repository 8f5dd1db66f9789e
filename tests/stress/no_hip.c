/* Takes the place of hip.c in a build without the HIP double. */
#include "stress.h"

const hip_calls *const hip = NULL;
