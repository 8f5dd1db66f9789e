/* Shows the checker the program's frees, once a device has some of its memory. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "linker.h"

static free_watcher *_Atomic watcher;

void gpuscope_preload_watch_frees(free_watcher *chosen)
{
    atomic_store_explicit(&watcher, chosen, memory_order_release);
}

/* NULL while this thread is looking one up already, since that frees too. */
__attribute__((cold)) static any_function look_up(const char *name)
{
    static _Thread_local volatile bool is_looking;
    if (is_looking)
        return NULL;
    is_looking = true;
    const any_function found = linker_function(RTLD_NEXT, name);
    is_looking = false;
    return found;
}

static inline any_function next_in_line(_Atomic(any_function) *known, const char *name)
{
    any_function next = *known;
    if (!next && (next = look_up(name)))
        *known = next;
    return next;
}

#define IS_TAKEN_OVER(name, start, size, is_mapping)                                                         \
    (watcher && (start) &&                                                                                   \
     watcher(&(host_free){name, start, size, is_mapping, __builtin_return_address(0),                        \
                          __builtin_frame_address(0)}))

EXPORTED void free(void *memory)
{
    static _Atomic(any_function) known;
    void (*next)(void *) = (void (*)(void *))next_in_line(&known, "free");
    if (next && !IS_TAKEN_OVER("free", memory, malloc_usable_size(memory), false))
        next(memory);
}

/* Whether it moves the block is luck, so it counts as a free. */
EXPORTED void *realloc(void *memory, size_t size)
{
    static _Atomic(any_function) known;
    void *(*next)(void *, size_t) = (void *(*)(void *, size_t))next_in_line(&known, "realloc");
    if (!next)
        return NULL;
    if (!IS_TAKEN_OVER("realloc", memory, malloc_usable_size(memory), false))
        return next(memory, size);
    const size_t old_size = malloc_usable_size(memory);
    void *moved = next(NULL, size);
    return moved ? memcpy(moved, memory, size < old_size ? size : old_size) : NULL;
}

EXPORTED int munmap(void *start, size_t size)
{
    static _Atomic(any_function) known;
    int (*next)(void *, size_t) = (int (*)(void *, size_t))next_in_line(&known, "munmap");
    return !next || IS_TAKEN_OVER("munmap", start, size, true) ? 0 : next(start, size);
}
