#include "site.h"
#include "lock.h"
#include "table.h"

#include <stdlib.h>

typedef struct {
    gpuscope_node node;
    char text[];
} copy;

_Atomic(const char *) gpuscope_recent_sites[1 << RECENT_SITE_BITS];
static gpuscope_lock copies_lock;
static gpuscope_table copies;

static uint64_t hash_of_text(const char *text)
{
    uint64_t hash = 0;
    while (*text)
        hash = hash * 131 + (unsigned char)*text++;
    return hash_of_pair(hash, 0);
}

static uint64_t hash_of(gpuscope_node *node)
{
    return hash_of_text(((copy *)node)->text);
}

const char *gpuscope_copy_site(const char *site)
{
    const size_t size = strlen(site) + 1;
    lock(&copies_lock, RANK_LEAF);
    copy *found = (copy *)*chain_for(&copies, hash_of_text(site));
    while (found && strcmp(found->text, site) != 0)
        found = (copy *)found->node.next;
    if (!found && (found = malloc(sizeof *found + size))) {
        memcpy(found->text, site, size);
        gpuscope_table_add(&copies, &found->node, hash_of);
    }
    unlock(&copies_lock);
    return found ? found->text : NULL;
}

void gpuscope_close_sites(bool forked)
{
    if (forked) {
        break_lock(&copies_lock);
        copies = (gpuscope_table){0};
    }
    gpuscope_table_clear(&copies, free);
    for (size_t i = 0; i < 1 << RECENT_SITE_BITS; i++)
        atomic_store_explicit(&gpuscope_recent_sites[i], NULL, memory_order_relaxed);
}
