/* What the HIP tests need beyond device.h. */
#ifndef HIP_DEVICE_H
#define HIP_DEVICE_H

#include "../sim/hip/quirks.h"
#include "device.h"

#define DEVICE_MEMORY (&memory_types[0])
#define MANAGED_MEMORY (&memory_types[1])
#define SCRATCH_MEMORY (&memory_types[3])

/* Of the runtime under test, or of the one that the double plays. */
extern hip_quirks runtime;
extern int device_count;
/* Whether device 1 can reach the memory of device 0. */
extern bool has_peer;

hipStreamCaptureStatus capture_status(hipStream_t stream);
enum {
    HALF = KiB / 2
};
/* Leads the origin's capture on to `fork`. The one fills a half of the memory's KiB with 1, the other with 2.
 */
void fork_capture(hipStream_t origin, hipStream_t fork, void *memory);
/* True also where calls cannot be observed. */
bool came_before(const char *first, const char *second);

/* Another thread captures the stream in global mode, from the one call to the other. The capture must stay
 * valid, and its graph is the arena's. */
void begin_capture_elsewhere(gpuscope_arena *arena, hipStream_t stream);
hipGraph_t end_capture_elsewhere(void);

#define NEEDS_TWO_DEVICES() SKIP_UNLESS(device_count > 1, "there is only one device")
#define NEEDS_INVALIDATION()                                                                                 \
    SKIP_UNLESS(runtime.invalidates_captures, "ROCm before 6.2 invalidates no capture")
#define NEEDS_ASYNC_MEMORY() SKIP_UNLESS(runtime.has_async_memory, "ROCm before 6.2 supports no async memory")

#endif
