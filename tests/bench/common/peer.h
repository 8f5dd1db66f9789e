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
    const char *name;
    unsigned types; /* a bit for each memory_type */
    bool caches;
    /* Takes the cl_context, or NULL on HIP. False if the peer cannot work here. */
    bool (*open)(void *context);
    void *(*take)(const peer_request *request);
    void (*give)(const peer_request *request, void *block);
    /* Gives cached memory back to the driver. May be NULL. */
    void (*trim)(void);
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
