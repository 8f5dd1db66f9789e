#ifndef GPU_SIGNALS_H
#define GPU_SIGNALS_H

#include "gpu.h"

void await_zero(hsa_signal_t signal);
/* Reports the end of work that began at `start`. The signal may be null. */
void complete(hsa_signal_t signal, uint64_t start);

#endif
