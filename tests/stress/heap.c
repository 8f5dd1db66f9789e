#include "heap.h"

#include <errno.h>
#include <stdatomic.h>

static atomic_size_t calls, failing;
static atomic_bool keeps_failing, failing_is_staged;
static atomic_long blocks;
static _Atomic(void *) aligned[64];

void heap_fail(size_t nth, bool forever)
{
    calls = 0;
    failing = nth;
    keeps_failing = forever;
    failing_is_staged = true;
}

bool heap_has_failed(void)
{
    return failing > 0 && calls >= failing;
}

long heap_blocks(void)
{
    return blocks;
}

/* Relaxed, so that the counting does not hide races from ThreadSanitizer. */
static bool fails(void)
{
    const size_t call = atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed) + 1, nth = failing;
    return nth > 0 && (keeps_failing ? call >= nth : call == nth);
}

static void *counted(void *block, long change)
{
    atomic_fetch_add_explicit(&blocks, block ? change : 0, memory_order_relaxed);
    return block;
}

/* The linker's --wrap chooses these names. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t),
    __real_free(void *);
int __real_posix_memalign(void **, size_t, size_t);

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : counted(__real_malloc(size), 1);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : counted(__real_calloc(count, size), 1);
}

void *__wrap_realloc(void *block, size_t size)
{
    return fails() ? NULL : counted(__real_realloc(block, size), !block);
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    const int error = fails() ? ENOMEM : __real_posix_memalign(block, alignment, size);
    counted(error ? NULL : *block, 1);
    for (size_t i = 0; !error && failing_is_staged && i < sizeof aligned / sizeof *aligned; i++) {
        if (atomic_compare_exchange_strong(&aligned[i], &(void *){NULL}, *block))
            break;
    }
    return error;
}

void __wrap_free(void *block)
{
    for (size_t i = 0; block && failing_is_staged && i < sizeof aligned / sizeof *aligned; i++)
        atomic_compare_exchange_strong(&aligned[i], &(void *){block}, NULL);
    __real_free(counted(block, -1));
}

void heap_free_abandoned(void)
{
    for (size_t i = 0; i < sizeof aligned / sizeof *aligned; i++)
        __real_free(counted(atomic_exchange(&aligned[i], NULL), -1));
    failing_is_staged = false;
}
/* NOLINTEND(bugprone-reserved-identifier) */
