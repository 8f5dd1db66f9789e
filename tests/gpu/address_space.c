#include "address_space.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>

enum {
    REMEMBERED_FREES = 4096,
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
};

typedef struct entry {
    region region;
    LIST_ENTRY(entry) link;
} entry;

typedef struct {
    region latest[REMEMBERED_FREES];
    size_t count;
} history;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, entry) entries; /* the last one used comes first */
static history removed, unmapped;

/* Returns what it forgets for that. */
static region remember(history *past, region newest)
{
    region *slot = &past->latest[past->count++ % REMEMBERED_FREES];
    const region oldest = *slot;
    *slot = newest;
    return oldest;
}

static bool contains(const region *outer, uintptr_t address)
{
    return address - (uintptr_t)outer->base < outer->size;
}

/* A device sees whole pages. */
static region pages_of(region exact)
{
    const size_t lead = (uintptr_t)exact.base % PAGE;
    return (region){.base = exact.base - lead, .size = whole_pages(lead + exact.size)};
}

void add_region(region added)
{
    entry *made = allocate(sizeof *made);
    made->region = added;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&entries, made, link);
    pthread_mutex_unlock(&lock);
}

region remove_region(region_kind kind, const void *base)
{
    pthread_mutex_lock(&lock);
    entry *found = LIST_FIRST(&entries);
    while (found && (found->region.kind != kind || found->region.base != base))
        found = LIST_NEXT(found, link);
    const region gone = found ? found->region : (region){0};
    if (found) {
        LIST_REMOVE(found, link);
        remember(&removed, gone);
    }
    pthread_mutex_unlock(&lock);
    free(found);
    return gone;
}

region region_at(const void *address)
{
    pthread_mutex_lock(&lock);
    entry *found = LIST_FIRST(&entries);
    while (found && !contains(&found->region, (uintptr_t)address & ~LOCKED_ALIAS))
        found = LIST_NEXT(found, link);
    const region result = found ? found->region : (region){0};
    pthread_mutex_unlock(&lock);
    return result;
}

void *map_pages(size_t size, int protection)
{
    char *base = mmap(NULL, whole_pages(size) + PAGE, PROT_NONE, ANONYMOUS, -1, 0);
    if (base == MAP_FAILED || mprotect(base, size, protection) != 0)
        stop("the host cannot map %zu bytes", size);
    return base;
}

void unmap_pages(void *base, size_t size)
{
    if (mmap(base, size, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        stop("cannot unmap %zu bytes", size);
    pthread_mutex_lock(&lock);
    const region oldest = remember(&unmapped, (region){.base = base, .size = size});
    pthread_mutex_unlock(&lock);
    if (oldest.base)
        munmap(oldest.base, whole_pages(oldest.size) + PAGE);
}

void begin_access(void)
{
    pthread_mutex_lock(&lock);
}

void end_access(void)
{
    pthread_mutex_unlock(&lock);
}

/* Returns the end of the pages around the address. */
static uintptr_t reach_pages(uintptr_t address, const char *accessor)
{
    for (entry *each = LIST_FIRST(&entries); each; each = LIST_NEXT(each, link)) {
        const region pages = pages_of(each->region);
        if (contains(&pages, address)) {
            LIST_REMOVE(each, link);
            LIST_INSERT_HEAD(&entries, each, link);
            return (uintptr_t)pages.base + pages.size;
        }
    }
    for (const region *gone = removed.latest; gone < removed.latest + REMEMBERED_FREES; gone++) {
        if (contains(gone, address))
            stop("%s touched freed memory: %#" PRIxPTR ", in the %zu bytes that were at %p", accessor,
                 address, gone->size, (void *)gone->base);
    }
    stop("%s touched %#" PRIxPTR ", where the device has no memory", accessor, address);
}

void *reach(uint64_t address, size_t size, const char *accessor)
{
    const uintptr_t first = address & ~LOCKED_ALIAS;
    for (uintptr_t next = first; next - first < size;)
        next = reach_pages(next, accessor);
    return (void *)first;
}
