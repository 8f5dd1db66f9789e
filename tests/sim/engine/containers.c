#include "containers.h"

#include <stdio.h>
#include <stdlib.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("sim: out of host memory\n", stderr);
        abort();
    }
    return memory;
}

void *engine_allocate(size_t bytes)
{
    return or_abort(calloc(1, bytes));
}

void *engine_reallocate(void *memory, size_t bytes)
{
    return or_abort(realloc(memory, bytes));
}

/* The tree is a treap. Hashing the start keeps it balanced although addresses arrive in order. */
static uint64_t priority(const range *node)
{
    uint64_t hash = node->start * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

void engine_tree_insert(range **tree, range *added)
{
    while (*tree && priority(*tree) > priority(added))
        tree = added->start < (*tree)->start ? &(*tree)->lower : &(*tree)->higher;

    range **lower = &added->lower, **higher = &added->higher;
    for (range *rest = *tree; rest;) {
        if (rest->start < added->start) {
            *lower = rest;
            lower = &rest->higher;
            rest = rest->higher;
        } else {
            *higher = rest;
            higher = &rest->lower;
            rest = rest->lower;
        }
    }
    *lower = *higher = NULL;
    *tree = added;
}

void engine_tree_remove(range **tree, range *removed)
{
    while (*tree != removed)
        tree = removed->start < (*tree)->start ? &(*tree)->lower : &(*tree)->higher;

    range *lower = removed->lower, *higher = removed->higher;
    while (lower && higher) {
        if (priority(lower) > priority(higher)) {
            *tree = lower;
            tree = &lower->higher;
            lower = lower->higher;
        } else {
            *tree = higher;
            tree = &higher->lower;
            higher = higher->lower;
        }
    }
    *tree = lower ? lower : higher;
}

range *engine_tree_floor(range *tree, uintptr_t address)
{
    range *best = NULL;
    while (tree) {
        if (tree->start <= address)
            best = tree;
        tree = tree->start <= address ? tree->higher : tree->lower;
    }
    return best;
}

range *engine_tree_find(range *tree, uintptr_t address)
{
    range *floor = engine_tree_floor(tree, address);
    return floor && address - floor->start < floor->size ? floor : NULL;
}
