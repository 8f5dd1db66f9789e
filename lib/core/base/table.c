#include "table.h"

#include <stdlib.h>

enum {
    MOST_IN_ONE_CHAIN = 8,
    FIRST_BITS = 6,
    SHRINK_BITS = 4
};

static void push(gpuscope_node **chain, gpuscope_node *node)
{
    node->next = *chain;
    *chain = node;
}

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

static void resize(gpuscope_table *table, unsigned bits, gpuscope_hasher *hash_of)
{
    gpuscope_table old = *table;
    gpuscope_node **buckets = calloc((size_t)1 << bits, sizeof(gpuscope_node *));
    if (!buckets)
        return;
    *table = (gpuscope_table){buckets, NULL, bits, old.count};
    for (size_t i = 0; i < (size_t)1 << old.bits; i++) {
        gpuscope_node *oldest_first = NULL;
        for (gpuscope_node *node; (node = pop(chain_at(&old, i)));)
            push(&oldest_first, node);
        for (gpuscope_node *node; (node = pop(&oldest_first));)
            push(chain_for(table, hash_of(node)), node);
    }
    free((void *)old.buckets);
}

void gpuscope_table_add(gpuscope_table *table, gpuscope_node *node, gpuscope_hasher *hash_of)
{
    push(chain_for(table, hash_of(node)), node);
    /* Growing at a load of 4/3 keeps the table under 12 bytes a member. */
    if (++table->count > (table->bits ? ((size_t)4 << table->bits) / 3 : MOST_IN_ONE_CHAIN))
        resize(table, table->bits ? table->bits + 1 : FIRST_BITS, hash_of);
}

void gpuscope_table_remove(gpuscope_table *table, gpuscope_node *node, gpuscope_hasher *hash_of)
{
    gpuscope_node **at = chain_for(table, hash_of(node));
    while (*at != node)
        at = &(*at)->next;
    pop(at);
    if (--table->count < (size_t)1 << table->bits >> (SHRINK_BITS + 1) &&
        table->bits >= FIRST_BITS + SHRINK_BITS)
        resize(table, table->bits - SHRINK_BITS, hash_of);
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
