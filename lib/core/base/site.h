/* Call sites are copied, since the plugin that one points into may be unloaded before its resource goes. */
#ifndef GPUSCOPE_SITE_H
#define GPUSCOPE_SITE_H

#include "system.h"

/* Sites in here need no copy. It is set before the first root. */
extern gpuscope_span gpuscope_constant_sites;

const char *gpuscope_copy_site(const char *site);
void gpuscope_close_sites(bool forked);

static inline bool is_constant_site(const char *site)
{
    return (uintptr_t)site - gpuscope_constant_sites.start < gpuscope_constant_sites.size;
}

/* The same text, in a place that lasts until the last root ends. NULL for NULL, or without memory. */
static inline const char *keep_site(const char *site)
{
    return is_constant_site(site) ? site : gpuscope_copy_site(site);
}

#endif
