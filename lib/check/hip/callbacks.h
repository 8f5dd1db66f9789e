/* Gets between the runtime and a stream's callback, which shows that the work before it is done. */
#ifndef CHECK_HIP_CALLBACKS_H
#define CHECK_HIP_CALLBACKS_H

#include "hip_visit.h"

void stream_callback_wrap(hip_visit *current);
/* After the call has failed. */
void stream_callback_discard(hip_visit *current);

#endif
