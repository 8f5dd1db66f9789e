/* Call sites are copied, since the plugin that one points into may be unloaded before its resource goes. */
#ifndef GPUSCOPE_SITE_H
#define GPUSCOPE_SITE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    RECENT_SITE_BITS = 8
};

extern _Atomic(const char *) gpuscope_recent_sites[1 << RECENT_SITE_BITS];

const char *gpuscope_copy_site(const char *site);
void gpuscope_close_sites(bool forked);

/* The one copy of the text, which lasts until the last root ends. NULL for NULL, or without memory. */
static inline const char *keep_site(const char *site)
{
    _Atomic(const char *) *recent =
        &gpuscope_recent_sites[(uintptr_t)site * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_SITE_BITS)];
    const char *copy = atomic_load_explicit(recent, memory_order_acquire);
    if (!site || (copy && strcmp(copy, site) == 0))
        return site ? copy : NULL;
    copy = gpuscope_copy_site(site);
    atomic_store_explicit(recent, copy, memory_order_release);
    return copy;
}

#endif
