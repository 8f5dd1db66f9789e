#include "site.h"
#include "lock.h"
#include "table.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gpuscope_node node;
    char text[];
} copy;

enum {
    RECENT_SITE_BITS = 8
};

static _Atomic(const char *) recent_sites[1 << RECENT_SITE_BITS];
gpuscope_span gpuscope_constant_sites;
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

static const char *find_or_add(const char *site)
{
    const size_t size = strlen(site) + 1;
    lock(&copies_lock, RANK_LEAF);
    copy *found = (copy *)*chain_for(&copies, hash_of_text(site));
    while (found && strcmp(found->text, site) != 0)
        found = (copy *)found->node.next;
    if (!found && (found = malloc(sizeof *found + size))) {
        memcpy(found->text, site, size);
        table_add(&copies, &found->node, hash_of);
    }
    unlock(&copies_lock);
    return found ? found->text : NULL;
}

const char *gpuscope_copy_site(const char *site)
{
    _Atomic(const char *) *recent = &recent_sites[hash_of_word((uintptr_t)site) >> (64 - RECENT_SITE_BITS)];
    const char *known = atomic_load_explicit(recent, memory_order_acquire);
    if (!site || (known && strcmp(known, site) == 0))
        return site ? known : NULL;
    known = find_or_add(site);
    atomic_store_explicit(recent, known, memory_order_release);
    return known;
}

void gpuscope_close_sites(bool forked)
{
    if (forked) {
        break_lock(&copies_lock);
        copies = (gpuscope_table){0};
    }
    gpuscope_table_clear(&copies, free);
    for (size_t i = 0; i < 1 << RECENT_SITE_BITS; i++)
        atomic_store_explicit(&recent_sites[i], NULL, memory_order_relaxed);
}
