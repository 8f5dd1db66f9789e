/* Cells come in slabs, since malloc's header and rounding would add a fifth to each record. */
#include "core.h"

#include <stdlib.h>

/* Builds for sanitizers and fault injection set 1 and 0, so that each cell is an allocation of its own. */
#ifndef CELLS_PER_SLAB
#define CELLS_PER_SLAB 128
#endif
#ifndef MOST_SPARE_CELLS
#define MOST_SPARE_CELLS 2048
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
    gpuscope_list link; /* while it has room */
    gpuscope_list free;
    unsigned used, touched;
    cell cells[CELLS_PER_SLAB];
} slab;

static gpuscope_mutex lock = MUTEX_INITIALIZER;
static gpuscope_list slabs_with_room = {&slabs_with_room, &slabs_with_room};

static cell *pop(gpuscope_list *cells)
{
    cell *newest = CONTAINER_OF(cells->prev, cell, free.link);
    list_remove(&newest->free.link);
    return newest;
}

static bool add_slab(void)
{
    slab *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return false;
    fresh->used = fresh->touched = 0;
    list_init(&fresh->free);
    list_add_newest(&slabs_with_room, &fresh->link);
    return true;
}

static cell *take_from_slab(void)
{
    cell *taken = NULL;
    mutex_lock(&lock);
    if (!list_empty(&slabs_with_room) || add_slab()) {
        slab *from = CONTAINER_OF(slabs_with_room.prev, slab, link);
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

static void give_to_slab(cell *given)
{
    slab *to = CONTAINER_OF(given - (given->free.place - 1), slab, cells);
    mutex_lock(&lock);
    list_add_newest(&to->free, &given->free.link);
    if (to->used-- == CELLS_PER_SLAB)
        list_add_newest(&slabs_with_room, &to->link);
    /* The only slab with room stays, or one cell coming and going would cost a malloc each time. */
    const bool stays = CELLS_PER_SLAB > 1 && to->link.next == to->link.prev;
    if (to->used == 0 && !stays) {
        list_remove(&to->link);
        free(to);
    }
    mutex_unlock(&lock);
}

void *gpuscope_new_cell(gpuscope_arena *arena)
{
    if (!arena || arena->spare_count == 0)
        return take_from_slab();
    arena->spare_count--;
    return pop(&arena->spare_cells);
}

void gpuscope_free_cell(gpuscope_arena *arena, void *pointer)
{
    cell *freed = pointer;
    if (freed->free.place == 0) {
        free(freed);
    } else if (arena && arena->spare_count + 1 <= MOST_SPARE_CELLS) {
        list_add_newest(&arena->spare_cells, &freed->free.link);
        arena->spare_count++;
    } else {
        give_to_slab(freed);
    }
}

void gpuscope_pass_spare_cells(gpuscope_arena *from, gpuscope_arena *to)
{
    const size_t room = to ? MOST_SPARE_CELLS - to->spare_count : 0;
    for (; from->spare_count > room; from->spare_count--)
        give_to_slab(pop(&from->spare_cells));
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
    for (gpuscope_list *at = slabs_with_room.next, *next; !forked && at != &slabs_with_room; at = next) {
        next = at->next;
        /* One that is still in use is a leak of ours, and leak checkers should see it. */
        if (CONTAINER_OF(at, slab, link)->used == 0)
            free(CONTAINER_OF(at, slab, link));
    }
    list_init(&slabs_with_room);
}
