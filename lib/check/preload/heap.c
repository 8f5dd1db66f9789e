/* Shows the checker the program's frees, once a device has some of its memory. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "linker.h"

static free_watcher *_Atomic watcher;

void gpuscope_preload_watch_frees(free_watcher *chosen)
{
    atomic_store_explicit(&watcher, chosen, memory_order_release);
}

static struct {
    void (*_Atomic free)(void *);
    void *(*_Atomic realloc)(void *, size_t);
    int (*_Atomic munmap)(void *, size_t);
    size_t (*_Atomic size_of)(void *); /* NULL if the allocator has no malloc_usable_size of its own */
} next;

/* All at once and early, since dlsym frees the last error, which a caller such as dlerror may be working on.
 * Another library's constructor can still come first, and what this frees itself then stays allocated. */
__attribute__((constructor, cold)) static void find_next(void)
{
    static _Thread_local volatile bool is_looking;
    if (is_looking || next.free)
        return;
    is_looking = true;
    next.realloc = (void *(*)(void *, size_t))linker_function(RTLD_NEXT, "realloc");
    next.munmap = (int (*)(void *, size_t))linker_function(RTLD_NEXT, "munmap");
    const any_function size_of = linker_function(RTLD_NEXT, "malloc_usable_size");
    const any_function next_free = linker_function(RTLD_NEXT, "free");
    next.size_of = linker_share_a_module(size_of, next_free) ? (size_t(*)(void *))size_of : NULL;
    next.free = (void (*)(void *))next_free;
    is_looking = false;
}

static bool has_next(void)
{
    if (!next.free)
        find_next();
    return next.free != NULL;
}

#define IS_TAKEN_OVER(name, start, size, is_mapping)                                                         \
    (watcher && (start) &&                                                                                   \
     watcher(&(host_free){name, start, size, is_mapping, __builtin_return_address(0),                        \
                          __builtin_frame_address(0)}))

EXPORTED void free(void *memory)
{
    if (has_next() && !IS_TAKEN_OVER("free", memory, next.size_of ? next.size_of(memory) : 1, false))
        next.free(memory);
}

/* Whether it moves the block is luck, so it counts as a free. */
EXPORTED void *realloc(void *memory, size_t size)
{
    if (!has_next())
        return NULL;
    if (!next.size_of || !IS_TAKEN_OVER("realloc", memory, next.size_of(memory), false))
        return next.realloc(memory, size);
    const size_t old_size = next.size_of(memory);
    void *moved = next.realloc(NULL, size);
    return moved ? memcpy(moved, memory, size < old_size ? size : old_size) : NULL;
}

EXPORTED int munmap(void *start, size_t size)
{
    return !has_next() || IS_TAKEN_OVER("munmap", start, size, true) ? 0 : next.munmap(start, size);
}

/* AddressSanitizer insists on being loaded first, and works as well behind this library. The launcher sets
 * the same in ASAN_OPTIONS, which a script may replace, as a program may this. */
// NOLINTBEGIN(bugprone-reserved-identifier)
EXPORTED const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier)
