/* Cells come in slabs, since malloc's header and rounding would add a fifth to each record. */
#include "cell.h"
#include "lock.h"

#include <stdlib.h>
#include <string.h>

/* Builds for sanitizers and fault injection set 1, so that each cell is an allocation of its own. */
#ifndef CELLS_PER_SLAB
#define CELLS_PER_SLAB 128
#endif

typedef union {
    gpuscope_free_cell free;
    uint64_t words[CELL_SIZE / sizeof(uint64_t)];
} cell;

typedef struct {
    gpuscope_list link, *list; /* linked while it has room */
    gpuscope_free_cell *free;
    unsigned used, touched;
    cell cells[CELLS_PER_SLAB];
} slab;

static gpuscope_lock slabs_lock;
/* Neighbouring cells share cache lines, so threads fill different slabs. */
static gpuscope_list slabs_with_room[64];
#define LIST_COUNT (sizeof slabs_with_room / sizeof *slabs_with_room)
static size_t slab_count;

static bool add_slab(gpuscope_list *list)
{
    slab *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return false;
    fresh->used = fresh->touched = 0;
    fresh->free = NULL;
    list_add_newest(fresh->list = list, &fresh->link);
    slab_count++;
    return true;
}

void *gpuscope_take_cell(void)
{
    gpuscope_free_cell *taken = NULL;
    gpuscope_list *list = &slabs_with_room[this_thread() % LIST_COUNT];
    lock(&slabs_lock, RANK_LEAF);
    if (!list->next)
        list_init(list);
    if (!list_empty(list) || add_slab(list)) {
        slab *from = CONTAINER_OF(list->prev, slab, link);
        if ((taken = from->free)) {
            from->free = taken->next;
        } else {
            taken = &from->cells[from->touched++].free;
            taken->place = (uint8_t)from->touched;
        }
        if (++from->used == CELLS_PER_SLAB)
            list_remove(&from->link);
    }
    unlock(&slabs_lock);
    return taken;
}

void gpuscope_give_cell(void *pointer)
{
    cell *given = pointer;
    if (given->free.place == 0) {
        free(given);
        return;
    }
    slab *to = CONTAINER_OF(given - (given->free.place - 1), slab, cells);
    lock(&slabs_lock, RANK_LEAF);
    given->free.next = to->free;
    to->free = &given->free;
    if (to->used-- == CELLS_PER_SLAB)
        list_add_newest(to->list, &to->link);
    /* The only slab with room stays, or one cell coming and going would cost a malloc each time. */
    const bool stays = CELLS_PER_SLAB > 1 && to->link.next == to->link.prev;
    if (to->used == 0 && !stays) {
        list_remove(&to->link);
        free(to);
        slab_count--;
    }
    unlock(&slabs_lock);
}

void gpuscope_give_spares(gpuscope_spares *spares)
{
    while (spares->first)
        gpuscope_give_cell(take_cell(spares));
}

void gpuscope_close_cells(bool forked)
{
    if (forked)
        break_lock(&slabs_lock);
    if (slab_count == 0 && !forked)
        return;
    for (gpuscope_list *list = slabs_with_room; !forked && list < slabs_with_room + LIST_COUNT; list++) {
        /* Any other is still in use. That is a leak of ours, and leak checkers should see it. */
        for (gpuscope_list *at = list->next, *next; at && at != list; at = next) {
            next = at->next;
            if (CONTAINER_OF(at, slab, link)->used == 0)
                free(CONTAINER_OF(at, slab, link));
        }
    }
    memset(slabs_with_room, 0, sizeof slabs_with_room);
    slab_count = 0;
}
