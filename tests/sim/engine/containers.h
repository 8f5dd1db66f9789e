/* The engine's containers. All of them are empty when zeroed. */
#ifndef SIM_CONTAINERS_H
#define SIM_CONTAINERS_H

#include <stddef.h>
#include <stdint.h>

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Both abort when there is no memory. The first gives zeroed memory. */
void *engine_allocate(size_t bytes);
void *engine_reallocate(void *memory, size_t bytes);

typedef struct list_node {
    struct list_node *previous, *next;
} list_node;

typedef struct {
    list_node *first, *last;
} list;

static inline void list_append(list *to, list_node *node)
{
    *node = (list_node){.previous = to->last};
    *(to->last ? &to->last->next : &to->first) = node;
    to->last = node;
}

static inline void list_remove(list *from, list_node *node)
{
    *(node->previous ? &node->previous->next : &from->first) = node->next;
    *(node->next ? &node->next->previous : &from->last) = node->previous;
}

typedef struct {
    void **items;
    size_t count, capacity;
} vector;

static inline void vector_push(vector *to, void *item)
{
    if (to->count == to->capacity) {
        to->capacity = to->capacity ? to->capacity * 2 : 8;
        to->items = engine_reallocate(to->items, to->capacity * sizeof *to->items);
    }
    to->items[to->count++] = item;
}

/* A range of addresses in a search tree. No two in one tree have the same start. */
typedef struct range {
    uintptr_t start;
    size_t size;
    struct range *lower, *higher;
} range;

void engine_tree_insert(range **tree, range *added);
void engine_tree_remove(range **tree, range *removed);
/* The last range that starts at or below the address, or NULL. */
range *engine_tree_floor(range *tree, uintptr_t address);
/* That range, if it also holds the address. */
range *engine_tree_find(range *tree, uintptr_t address);

#endif
