/* Takes a HIP call through the checks. These take the lock themselves. */
#ifndef CHECK_HIP_PASSAGE_H
#define CHECK_HIP_PASSAGE_H

#include "hip_visit.h"

/* True if the call goes on to the runtime; hip_passage_end must then follow. */
bool hip_passage_begin(hip_visit *current);
/* True if the call is to be made again, with another hip_passage_end. */
bool hip_passage_end(hip_visit *current, hipError_t status);

#endif
