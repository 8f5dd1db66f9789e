/* Cells come in slabs, since malloc's header and rounding would add a fifth to each record. */
#include "core.h"

#include <stdlib.h>
#include <string.h>

/* Builds for sanitizers and fault injection set 1, so that each cell is an allocation of its own. */
#ifndef CELLS_PER_SLAB
#define CELLS_PER_SLAB 128
#endif

typedef union {
    struct {
        uint8_t place;
        gpuscope_list link;
    } free;
    gpuscope_record record;
    gpuscope_use use;
} cell;

_Static_assert(sizeof(cell) <= 80, "a resource must fit in 96 bytes, with its share of the index");

typedef struct {
    gpuscope_list link, *list; /* linked while it has room */
    gpuscope_list free;
    unsigned used, touched;
    cell cells[CELLS_PER_SLAB];
} slab;

static gpuscope_mutex lock;
/* Neighbouring cells share cache lines, so threads fill different slabs. A prime spreads evenly spaced ids.
 */
static gpuscope_list slabs_with_room[61];
#define LIST_COUNT (sizeof slabs_with_room / sizeof *slabs_with_room)
static size_t slab_count;

static cell *pop(gpuscope_list *cells)
{
    cell *newest = CONTAINER_OF(cells->prev, cell, free.link);
    list_remove(&newest->free.link);
    return newest;
}

static bool add_slab(gpuscope_list *list)
{
    slab *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return false;
    fresh->used = fresh->touched = 0;
    list_init(&fresh->free);
    list_add_newest(fresh->list = list, &fresh->link);
    slab_count++;
    return true;
}

void *gpuscope_take_cell(void)
{
    cell *taken = NULL;
    gpuscope_list *list = &slabs_with_room[this_thread() % LIST_COUNT];
    mutex_lock(&lock);
    if (!list->next)
        list_init(list);
    if (!list_empty(list) || add_slab(list)) {
        slab *from = CONTAINER_OF(list->prev, slab, link);
        if (list_empty(&from->free)) {
            taken = &from->cells[from->touched++];
            taken->free.place = (uint8_t)from->touched;
        } else {
            taken = pop(&from->free);
        }
        if (++from->used == CELLS_PER_SLAB)
            list_remove(&from->link);
    }
    mutex_unlock(&lock);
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
    mutex_lock(&lock);
    list_add_newest(&to->free, &given->free.link);
    if (to->used-- == CELLS_PER_SLAB)
        list_add_newest(to->list, &to->link);
    /* The only slab with room stays, or one cell coming and going would cost a malloc each time. */
    const bool stays = CELLS_PER_SLAB > 1 && to->link.next == to->link.prev;
    if (to->used == 0 && !stays) {
        list_remove(&to->link);
        free(to);
        slab_count--;
    }
    mutex_unlock(&lock);
}

void gpuscope_pass_spare_cells(gpuscope_arena *from, gpuscope_arena *to)
{
    const size_t room = to ? MOST_SPARE_CELLS - to->spare_count : 0;
    for (; from->spare_count > room; from->spare_count--)
        gpuscope_give_cell(pop(&from->spare_cells));
    if (to) {
        list_splice(&to->spare_cells, &from->spare_cells);
        to->spare_count += from->spare_count;
        from->spare_count = 0;
    }
}

void gpuscope_close_cells(bool forked)
{
    if (forked)
        mutex_init(&lock);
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
