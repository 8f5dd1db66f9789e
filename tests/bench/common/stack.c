#include "stack.h"
#include "script.h"

const peer_source bare_stack = {
    .name = "Bare stack", .types = 1U << DEVICE_MEMORY | 1U << COARSE_SVM, .caches = true};

static struct {
    const memory_kind *kind;
    char *base, *top;
    size_t size;
} stack;

static void *take(const peer_request *request)
{
    char *block = stack.top;
    stack.top += round_up(request->size, BLOCK_ALIGNMENT);
    return block;
}

static void give(const peer_request *request, void *block)
{
    (void)request;
    stack.top = block;
}

static void trim(void)
{
    stack.kind->destroy(stack.base);
    stack.size = 0;
}

static peer_usage usage(void)
{
    return (peer_usage){.held = stack.size};
}

const peer *reserve_stack(const memory_kind *kind, void *queue, size_t size)
{
    static const peer as_peer = {.take = take, .give = give, .trim = trim, .usage = usage};
    stack.kind = kind;
    stack.base = stack.top = need(kind->create(size));
    stack.size = size;
    /* Some drivers allocate only on first use. */
    kind->fill(queue, stack.base, sizeof(uint32_t));
    backend.finish(queue);
    return &as_peer;
}
