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

/* Fibonacci hashing: only the high bits are mixed. */
static inline uint64_t hash_of_word(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint64_t hash_of_pair(uint64_t key, uint64_t salt)
{
    const uint64_t hash = hash_of_word(key + hash_of_word(salt));
    return hash_of_word(hash ^ hash >> 32);
}

static inline void chain_push(gpuscope_node **chain, gpuscope_node *node)
{
    node->next = *chain;
    *chain = node;
}

static inline gpuscope_node **chain_for(gpuscope_table *table, uint64_t hash)
{
    return table->bits ? &table->buckets[hash >> (64 - table->bits)] : &table->only_chain;
}

#define FOR_EACH_IN_CHAIN(node, table, hash)                                                                 \
    for (gpuscope_node * (node) = *chain_for(table, hash); (node); (node) = (node)->next)

enum {
    MOST_IN_ONE_CHAIN = 8,
    FIRST_TABLE_BITS = 6,
    SHRINK_BITS = 4
};

void gpuscope_resize_table(gpuscope_table *table, unsigned bits, gpuscope_hasher *hash_of);

static inline void table_add(gpuscope_table *table, gpuscope_node *node, gpuscope_hasher *hash_of)
{
    chain_push(chain_for(table, hash_of(node)), node);
    /* Growing at a load of 4/3 keeps the table under 12 bytes a member. */
    if (++table->count > (table->bits ? ((size_t)4 << table->bits) / 3 : MOST_IN_ONE_CHAIN))
        gpuscope_resize_table(table, table->bits ? table->bits + 1 : FIRST_TABLE_BITS, hash_of);
}

static inline void table_remove(gpuscope_table *table, gpuscope_node *node, gpuscope_hasher *hash_of)
{
    gpuscope_node **at = chain_for(table, hash_of(node));
    while (*at != node)
        at = &(*at)->next;
    *at = node->next;
    if (--table->count < (size_t)1 << table->bits >> (SHRINK_BITS + 1) &&
        table->bits >= FIRST_TABLE_BITS + SHRINK_BITS)
        gpuscope_resize_table(table, table->bits - SHRINK_BITS, hash_of);
}

/* Empties it, and gives each member to `dispose` unless that is NULL. */
void gpuscope_table_clear(gpuscope_table *table, void (*dispose)(void *node));

#endif
