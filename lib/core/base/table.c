#include "table.h"

#include <stdlib.h>

static gpuscope_node *pop(gpuscope_node **chain)
{
    gpuscope_node *first = *chain;
    if (first)
        *chain = first->next;
    return first;
}

static gpuscope_node **chain_at(gpuscope_table *table, size_t place)
{
    return table->bits ? &table->buckets[place] : &table->only_chain;
}

void gpuscope_resize_table(gpuscope_table *table, unsigned bits, gpuscope_hasher *hash_of)
{
    gpuscope_table old = *table;
    gpuscope_node **buckets = calloc((size_t)1 << bits, sizeof(gpuscope_node *));
    if (!buckets)
        return;
    *table = (gpuscope_table){buckets, NULL, bits, old.count};
    for (size_t i = 0; i < (size_t)1 << old.bits; i++) {
        gpuscope_node *oldest_first = NULL;
        for (gpuscope_node *node; (node = pop(chain_at(&old, i)));)
            chain_push(&oldest_first, node);
        for (gpuscope_node *node; (node = pop(&oldest_first));)
            chain_push(chain_for(table, hash_of(node)), node);
    }
    free((void *)old.buckets);
}

void gpuscope_table_clear(gpuscope_table *table, void (*dispose)(void *node))
{
    for (size_t i = 0; dispose && i < (size_t)1 << table->bits; i++) {
        for (gpuscope_node *node; (node = pop(chain_at(table, i)));)
            dispose(node);
    }
    free((void *)table->buckets);
    *table = (gpuscope_table){0};
}
