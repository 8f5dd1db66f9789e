#ifndef GPU_DISPATCH_H
#define GPU_DISPATCH_H

#include "instruction.h"

void run_dispatch(const hsa_kernel_dispatch_packet_t *packet, const void *queue);

#endif
