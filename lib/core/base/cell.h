/* Cells: the equal-sized pieces that records, uses and fences live in. The first byte of each is the
 * allocator's. */
#ifndef GPUSCOPE_CELL_H
#define GPUSCOPE_CELL_H

#include "list.h"

#include <stdint.h>

/* Builds for sanitizers and fault injection set 0, so that each cell has its true life. */
#ifndef MOST_SPARE_CELLS
#define MOST_SPARE_CELLS 2048
#endif

enum {
    CELL_SIZE = 80 /* a resource fits in 96 bytes, with its share of the index */
};

typedef struct gpuscope_free_cell {
    uint8_t place; /* 1 + its place in a slab, or 0 if it came from malloc */
    struct gpuscope_free_cell *next;
} gpuscope_free_cell;

/* Cells that one owner keeps at hand, under a lock of its own. All zero is empty. */
typedef struct {
    gpuscope_free_cell *first;
    size_t count;
} gpuscope_spares;

void *gpuscope_take_cell(void);
void gpuscope_give_cell(void *cell);
void gpuscope_give_spares(gpuscope_spares *spares);
void gpuscope_close_cells(bool forked);

static inline void *take_cell(gpuscope_spares *spares)
{
    gpuscope_free_cell *first = spares->first;
    if (!first)
        return gpuscope_take_cell();
    spares->first = first->next;
    spares->count--;
    return first;
}

/* `spares` may be NULL. */
static inline void give_cell(gpuscope_spares *spares, void *cell)
{
    gpuscope_free_cell *given = cell;
    if (!spares || given->place == 0 || spares->count + 1 > MOST_SPARE_CELLS) {
        gpuscope_give_cell(cell);
        return;
    }
    given->next = spares->first;
    spares->first = given;
    spares->count++;
}

#endif
