/* The memory that the devices can reach. All of it is the host's, at the same address. */
#ifndef GPU_ADDRESS_SPACE_H
#define GPU_ADDRESS_SPACE_H

#include "gpu.h"

enum {
    PAGE = 4096
};

/* Locked memory has a second address with this bit, as on a real device. ROCm 5.2 needs the two to differ. */
#define LOCKED_ALIAS (UINT64_C(1) << 47)

typedef enum {
    REGION_ALLOCATED,
    REGION_LOCKED, /* the program's own memory; these can overlap */
    REGION_MAPPED, /* into a reserved range */
    REGION_INTERNAL
} region_kind;

typedef struct {
    region_kind kind;
    char *base;
    size_t size;
    hsa_amd_memory_pool_t pool;
    void *backing; /* of a mapped one */
} region;

static inline size_t whole_pages(size_t size)
{
    return (size + PAGE - 1) / PAGE * PAGE;
}

void add_region(region added);
/* Each returns a region with no base if there is none. */
region remove_region(region_kind kind, const void *base);
region region_at(const void *address);

/* Fresh pages, with a gap behind them. */
void *map_pages(size_t size, int protection);
/* The addresses stay out of use for a long while, so that a stale pointer is known for one. */
void unmap_pages(void *base, size_t size);

/* No region goes between these two. */
void begin_access(void);
void end_access(void);
/* The host's pointer to these bytes. If a device has no such memory, it stops, and names the accessor. */
void *reach(uint64_t address, size_t size, const char *accessor);

#endif
