#include "spares.h"

#include <string.h>

#include "../grow.h"

enum {
    GRAIN = 8,
    SIZES = 64,
#ifdef __SANITIZE_ADDRESS__
    MOST_SPARES = 0, /* so that it sees the checker's own mistakes */
#else
    MOST_SPARES = 256,
#endif
};

typedef struct spare {
    struct spare *next;
} spare;

static struct {
    spare *first;
    int count;
} shelves[SIZES];

static size_t grains(size_t size)
{
    return (size + GRAIN - 1) / GRAIN;
}

void *spare_take(size_t size)
{
    size_t shelf = grains(size);
    if (shelf >= SIZES || !shelves[shelf].first)
        return must_have(malloc(shelf * GRAIN));
    spare *taken = shelves[shelf].first;
    shelves[shelf].first = taken->next;
    shelves[shelf].count--;
    return taken;
}

void spare_give(void *memory, size_t size)
{
    if (!memory)
        return;
    size_t shelf = grains(size);
    if (shelf >= SIZES || shelves[shelf].count >= MOST_SPARES) {
        free(memory);
        return;
    }
    spare *given = memory;
    given->next = shelves[shelf].first;
    shelves[shelf].first = given;
    shelves[shelf].count++;
}

void *spare_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 1;
    void *larger = spare_take(*capacity * item_size);
    if (count)
        memcpy(larger, items, count * item_size);
    spare_give(items, count * item_size);
    return larger;
}
