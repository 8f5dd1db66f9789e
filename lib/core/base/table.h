/* A hash table through its members. Adding never fails, since without memory the chains just get longer.
 * Chains run from the newest member to the oldest. All zero is empty. */
#ifndef GPUSCOPE_TABLE_H
#define GPUSCOPE_TABLE_H

#include <stddef.h>
#include <stdint.h>

typedef struct gpuscope_node {
    struct gpuscope_node *next;
} gpuscope_node;

typedef uint64_t gpuscope_hasher(gpuscope_node *);

typedef struct {
    gpuscope_node **buckets, *only_chain;
    unsigned bits;
    size_t count;
} gpuscope_table;

static inline uint64_t hash_of_pair(uint64_t key, uint64_t salt)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U, hash = (key + salt * golden) * golden;
    return (hash ^ hash >> 32) * golden;
}

static inline gpuscope_node **chain_for(gpuscope_table *table, uint64_t hash)
{
    return table->bits ? &table->buckets[hash >> (64 - table->bits)] : &table->only_chain;
}

#define FOR_EACH_IN_CHAIN(node, table, hash)                                                                 \
    for (gpuscope_node * (node) = *chain_for(table, hash); (node); (node) = (node)->next)

void gpuscope_table_add(gpuscope_table *table, gpuscope_node *node, gpuscope_hasher *hash_of);
void gpuscope_table_remove(gpuscope_table *table, gpuscope_node *node, gpuscope_hasher *hash_of);
/* Empties it, and gives each member to `dispose` unless that is NULL. */
void gpuscope_table_clear(gpuscope_table *table, void (*dispose)(void *node));

#endif
