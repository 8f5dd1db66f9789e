/* What the sections need of a runtime. A queue is a cl_command_queue or a hipStream_t. The `create` calls
 * return NULL on failure, and all others die of it. */
#ifndef BENCH_BACKEND_H
#define BENCH_BACKEND_H

#include "bench.h"
#include "peer.h"

typedef struct {
    const char *name;
    memory_type type;
    bool host_touches;
    void *(*scratch)(gpuscope_arena *arena, void *queue, size_t size);
    void *(*plain)(gpuscope_arena *arena, void *queue, size_t size);
    void *(*create)(size_t size);
    /* The flush or wait that must come before `destroy`. */
    void (*settle)(void *queue);
    void (*destroy)(void *block);
    /* Launches one work item that writes `value` to the block's first word. */
    void (*stamp)(void *queue, void *block, uint32_t value);
    /* Waits for the queue, and returns that word. */
    uint32_t (*read)(void *queue, void *block);
    /* Enqueues a write of the whole block, whose size is a multiple of 4. NULL where no workload runs. */
    void (*fill)(void *queue, void *block, size_t size);
} memory_kind;

/* What is known of a peer before its module is loaded. */
typedef struct {
    const char *name, *module;
    unsigned types; /* a bit for each memory_type */
    bool caches;
    const char *settings; /* of PyTorch's allocator; with them, the peer needs a process of its own */
} peer_source;

static inline bool serves(const peer_source *source, memory_type type)
{
    return source->types & 1U << type;
}

typedef struct {
    const char *name;
    char device[256];
    bool is_gpu, is_double;
    size_t memory;
    void *context;

    /* Those that the device has. The first is the usual kind. The core has none, and nothing below. */
    const memory_kind *kinds[4];
    size_t kind_count;
    /* These two are set before the back end is opened. */
    const memory_kind *workload_kinds[2];
    peer_source peers[4];

    /* The bytes in use on the whole device. NULL where the driver does not say. */
    size_t (*used_memory)(void);

    void (*enter)(gpuscope_arena *root);
    void *(*queue)(gpuscope_arena *arena);
    void *(*unordered_queue)(gpuscope_arena *arena); /* NULL where there are none */
    void (*borrow)(gpuscope_arena *arena, void *queue);
    void (*use_blocking_queues)(bool blocking); /* optional; by default, streams are non-blocking */
    void *(*create_queue)(void);
    void (*destroy_queue)(void *queue);
    void (*flush)(void *queue);
    void (*finish)(void *queue);

    /* Host memory for transfers: the everyday kind, and a kind that the device can copy from by itself. */
    void *(*host)(gpuscope_arena *arena, void *queue, size_t size);
    void *(*staging)(gpuscope_arena *arena, void *queue, size_t size);
    /* Enqueues a copy into a block of the usual kind. */
    void (*upload)(void *queue, void *block, const void *source, size_t size);

    void (*unset_user_event)(gpuscope_arena *arena); /* NULL where the runtime has none */

    /* Small images, with another shape for each number. Only where there is a kind for images. */

    void *(*shaped_scratch)(gpuscope_arena *arena, void *queue, size_t number);
    void *(*create_shaped)(size_t number);

    /* A kernel or a module. */
    void (*code)(gpuscope_arena *arena);
    void *(*create_code)(void);
    void (*destroy_code)(void *code);

    /* An event slot or an event. */
    void *(*event)(gpuscope_arena *arena);

    /* Sets a fence behind the queue's work. `await` waits for one and destroys it. */
    void *(*fence)(void *queue);
    bool (*has_passed)(void *fence);
    void (*await)(void *fence);

    /* One launch that stamps BLOCKS blocks of the usual kind with `value`, `value` + 1 and so on. */
    void (*stamp_all)(void *queue, void *const *blocks, uint32_t value);
    /* Keeps the queue busy, for a time in proportion to `steps`. `block` is of the usual kind. */
    void (*spin)(void *queue, void *block, uint32_t steps);
    /* Calls `freed` when the driver really frees a buffer. NULL on HIP, where a free is never put off. */
    void (*watch)(void *buffer, void (*freed)(void));
} bench_backend;

/* Each program links one of core/, opencl/ and hip/, which define these. */
extern bench_backend backend;
/* False if there is no device. */
bool open_backend(void);
void close_backend(void);

/* The back end's kind of this type, or NULL. */
static inline const memory_kind *find_kind(memory_type type)
{
    for (size_t i = 0; i < backend.kind_count; i++) {
        if (backend.kinds[i]->type == type)
            return backend.kinds[i];
    }
    return NULL;
}

#endif
