#include "escapes.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "record.h"

enum {
    CHUNK = 512
};

static bool scan(const range_set *blocks, const char *bytes, size_t size, const char *call_name)
{
    bool has_address = false;
    for (size_t at = 0; at + sizeof(void *) <= size; at += sizeof(void *)) {
        const void *word;
        memcpy(&word, bytes + at, sizeof word);
        object *block = ranges_find_among(blocks, word, 1);
        if (!block)
            continue;
        has_address = block->has_escaped = true;
        if (block->quarantined)
            record_unfollowed_user(call_name);
    }
    return has_address;
}

void escapes_in_argument(const range_set *blocks, const void *bytes, size_t size, const char *call_name)
{
    if (bytes && blocks->count)
        scan(blocks, bytes, size, call_name);
}

void escapes_in_copy(const range_set *blocks, const void *source, size_t size, const char *call_name)
{
    char chunk[CHUNK];
    const int error = errno;
    for (size_t at = 0; source && blocks->count && at + sizeof(void *) <= size; at += CHUNK) {
        const struct iovec from = {(void *)((uintptr_t)source + at), size - at < CHUNK ? size - at : CHUNK};
        const ssize_t got =
            process_vm_readv(record_ledger()->process, &(struct iovec){chunk, CHUNK}, 1, &from, 1, 0);
        if (got <= 0 || !scan(blocks, chunk, (size_t)got, call_name))
            break;
    }
    errno = error;
}
