#ifndef GPU_POOLS_H
#define GPU_POOLS_H

#include "gpu.h"

/* Counts bytes against the memory of the pool's agent. False if they do not fit. */
bool charge_pool(hsa_amd_memory_pool_t pool, size_t size);
void refund_pool(hsa_amd_memory_pool_t pool, size_t size);
size_t available_memory(hsa_agent_t agent);

#endif
