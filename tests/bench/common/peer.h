/* Another library's way to get and give back a frame's blocks. Each is a module that exports `bench_peer`,
 * since some need another language or another CUDA than the benchmark. A peer aborts on failure. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    BUFFER,
    IMAGE,
    COARSE_SVM,
    FINE_SVM,
    DEVICE_MEMORY,
    PINNED_MEMORY
} memory_type;

/* The blocks that a peer with no cache must be able to hold. */
enum {
    PEER_SLOTS = 16
};

typedef struct {
    memory_type type;
    void *queue;
    size_t size;
    size_t slot; /* for a peer that keeps an object of its own for each block */
} peer_request;

typedef struct {
    size_t held;        /* bytes, in use or idle */
    size_t allocations; /* from the driver, so far */
} peer_usage;

/* The last three may be NULL, except that a peer that caches must have `trim`. */
typedef struct {
    /* Takes the cl_context, or NULL on HIP. Returns why the peer cannot work here, or NULL. */
    const char *(*open)(void *context);
    void *(*take)(const peer_request *request);
    void (*give)(const peer_request *request, void *block);
    /* Gives cached memory back to the driver. */
    void (*trim)(void);
    peer_usage (*usage)(void);
    /* For a peer in another language: calls into it as often as a take and a give do, for no work. */
    void (*cross_binding)(void);
} peer;

extern const peer bench_peer;

/* Images have 4 bytes a pixel, and are square where their size allows. */
static inline size_t image_width(size_t size)
{
    size_t width = 1;
    while (width * width * 4 < size)
        width *= 2;
    return width;
}

static inline size_t image_height(size_t size)
{
    return size / 4 / image_width(size);
}

#ifdef __cplusplus
}
#endif

#endif
