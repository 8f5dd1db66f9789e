/* Stands in for glibc's allocator. A block that the library asked for is marked at its end, because a tail
 * call hides who frees it. */
#include "heap.h"

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void glibc_free(void *block) __asm__("__libc_free");

typedef struct {
    uintptr_t signature;
    size_t bytes;
} mark;

heap_counts library_heap;

static struct {
    uintptr_t start, size;
} code[8];
static size_t code_count;

static int note_code(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size, (void)data;
    for (size_t i = 0; strstr(module->dlpi_name, "/libgpuscope-") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            code_count < sizeof code / sizeof *code) {
            code[code_count].start = module->dlpi_addr + segment->p_vaddr;
            code[code_count++].size = segment->p_memsz;
        }
    }
    return 0;
}

__attribute__((constructor)) static void find_library(void)
{
    dl_iterate_phdr(note_code, NULL);
}

static bool is_library(const void *caller)
{
    for (size_t i = 0; i < code_count; i++) {
        if ((uintptr_t)caller - code[i].start < code[i].size)
            return true;
    }
    return false;
}

static mark *mark_of(void *block)
{
    return (mark *)((char *)block + malloc_usable_size(block)) - 1;
}

static uintptr_t signature_of(const void *block)
{
    return (uintptr_t)block ^ (uintptr_t)0x9e3779b97f4a7c15U;
}

static void *charge(void *block, size_t size)
{
    if (block) {
        const size_t bytes = size < 24 ? 32 : (size + 8 + 15) & ~(size_t)15;
        *mark_of(block) = (mark){signature_of(block), bytes};
        library_heap.allocations++;
        library_heap.live_bytes += bytes;
    }
    return block;
}

static void refund(void *block)
{
    if (block && mark_of(block)->signature == signature_of(block)) {
        library_heap.live_bytes -= mark_of(block)->bytes;
        mark_of(block)->signature = 0;
    }
}

#define FROM_LIBRARY is_library(__builtin_return_address(0))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved. */
void *malloc(size_t size)
{
    return FROM_LIBRARY ? charge(glibc_malloc(size + sizeof(mark)), size) : glibc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return FROM_LIBRARY ? charge(glibc_calloc(1, count * size + sizeof(mark)), count * size)
                        : glibc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    refund(block);
    return FROM_LIBRARY ? charge(glibc_realloc(block, size + sizeof(mark)), size)
                        : glibc_realloc(block, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = FROM_LIBRARY ? charge(glibc_memalign(alignment, size + sizeof(mark)), size)
                          : glibc_memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}

void free(void *block)
{
    refund(block);
    glibc_free(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
