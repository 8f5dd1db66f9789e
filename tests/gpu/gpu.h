/* Two simulated gfx906 devices under AMD's own HIP and OpenCL runtimes.
 *
 * Those reach the hardware only through libhsa-runtime64, and this library takes its place. It runs real code
 * objects, one wave at a time. It shows what the runtimes do, and nothing of speed or cache coherence. */
#ifndef GPU_GPU_H
#define GPU_GPU_H

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define ISA_NAME "amdgcn-amd-amdhsa--gfx906"

/* The handles of agents. */
enum {
    CPU = 1,
    FIRST_GPU,
    AGENT_END = FIRST_GPU + 2
};

/* Defines an entry point apart from its declaration in the HSA headers, which older ones may lack. */
#define ENTRY_POINT(name, ...)                                                                               \
    hsa_status_t own_##name(__VA_ARGS__) __asm__(#name);                                                     \
    hsa_status_t own_##name(__VA_ARGS__)

/* Ends a query whose result goes to `value`. */
#define ANSWER(type, ...) return *(type *)value = (type){__VA_ARGS__}, HSA_STATUS_SUCCESS

/* Says why the device cannot go on, and aborts, as a fault on real hardware does. */
_Noreturn void stop(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Zeroed, and aligned as HSA's structures need. Never NULL. */
void *allocate(size_t size);
pthread_t start_thread(void *(*body)(void *), void *argument);
uint64_t nanoseconds(void);

#endif
